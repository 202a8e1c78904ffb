"""Find a pinned file in the data folder, downloading it the first time."""

import os
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

from sklearn.datasets import fetch_file, get_data_home

_HOST = "https://raw.githubusercontent.com"
_PATIENCE = 120.0  # Seconds. The largest file has 340 kB.


def local_copy(address: str, sha256: str, data_home: str | os.PathLike[str] | None) -> Path:
    """Return the path of the file at ``address`` (repository, commit and path), verified."""
    home = data_home or os.environ.get("ANNEST_DATA") or Path(get_data_home()) / "annest"
    folder = Path(home).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    url, filename = f"{_HOST}/{address}", address.rpartition("/")[2]
    path: Future[Path] = Future()

    def fetch() -> None:
        try:
            path.set_result(fetch_file(url, folder, filename, sha256, n_retries=1))
        except Exception as error:
            path.set_exception(error)

    # fetch_file has no timeout, and would wait for ever on a server that does not answer.
    Thread(target=fetch, daemon=True).start()
    try:
        return path.result(_PATIENCE)
    except OSError as error:
        raise OSError(
            f"Could not fetch {url}: {str(error) or 'no answer in time'}. Without a network, put "
            f"{filename} in {folder}, or point data_home or ANNEST_DATA at a folder that has it."
        ) from error
