import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from annest.datasets import _download, _effort, fetch_effort, fetch_traffic

ARFF = b"""% a comment
@relation toy
@attribute id numeric % another
@attribute rely {l,h}
@attribute site numeric
@attribute kloc numeric
@class effort numeric
@data
1,l,2,?,10
2 h 1 3.5 20
"""


@pytest.fixture
def server(monkeypatch):
    """A server on loopback that stands in for the real host, and offers one data set, "toy"."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests.append(self.path)
            host.answering.wait(10)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(host.body)

        def log_message(self, *args):
            pass

    host = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    host.requests, host.body, host.answering = [], ARFF, threading.Event()
    host.answering.set()
    threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
    sha256 = hashlib.sha256(ARFF).hexdigest()
    toy = _effort._Source("repo", sha256, "", "nobody", "effort", "days", ("id",), ("site",))
    monkeypatch.setitem(_effort._SOURCES, "toy", toy)
    monkeypatch.setattr(_download, "_HOST", f"http://127.0.0.1:{host.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield host
    host.answering.set()
    host.shutdown()
    host.server_close()


def test_a_file_is_downloaded_once(server, tmp_path):
    for _ in range(2):
        toy = fetch_effort("toy", data_home=tmp_path / "new" / "folder")
    assert server.requests == ["/repo/toy.arff"]
    expected = {"rely": ["l", "h"], "site": pd.Categorical([2, 1]), "kloc": [np.nan, 3.5]}
    pd.testing.assert_frame_equal(toy.data, pd.DataFrame(expected))
    assert toy.frame["effort"].tolist() == toy.target.tolist() == [10, 20]
    assert "nobody" in toy.DESCR
    assert "days" in toy.DESCR


def test_the_folder_is_the_argument_or_the_variable_or_scikit_learns(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "sklearn"))
    monkeypatch.setenv("ANNEST_DATA", str(tmp_path / "variable"))
    fetch_effort("toy", data_home=tmp_path / "argument")
    assert not (tmp_path / "variable").exists()
    fetch_effort("toy")
    monkeypatch.delenv("ANNEST_DATA")
    fetch_effort("toy")
    for folder in ("argument", "variable", "sklearn/annest"):
        assert (tmp_path / folder / "toy.arff").read_bytes() == ARFF


def test_a_changed_file_is_refused_and_not_kept(server, tmp_path):
    server.body = ARFF.replace(b"20", b"21")
    with pytest.raises(OSError, match=r"SHA256.*ANNEST_DATA"):
        fetch_effort("toy", data_home=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_silent_server_does_not_hang_the_call(server, tmp_path, monkeypatch):
    server.answering.clear()
    monkeypatch.setattr(_download, "_PATIENCE", 0.05)
    with pytest.raises(OSError, match="no answer in time"):
        fetch_effort("toy", data_home=tmp_path)


@pytest.mark.parametrize(("fetch", "known"), [(fetch_effort, "china"), (fetch_traffic, "cloud")])
def test_an_unknown_name_lists_the_known_ones(fetch, known):
    with pytest.raises(ValueError, match=known):
        fetch("nasa")


@pytest.mark.parametrize(
    ("name", "shape", "first_effort"),
    [
        ("nasa93", (93, 22), 117.6),
        ("coc81", (63, 17), 2040),
        ("nasa93-dem", (93, 23), 117.6),
        ("coc81-dem", (63, 23), 2040),
        ("desharnais", (81, 9), 5152),
        ("maxwell", (62, 24), 7871),
        ("china", (499, 11), 7490),
        ("albrecht", (24, 7), 102.4),
    ],
)
def test_effort_sets(data_home, name, shape, first_effort):
    X, y = fetch_effort(name, data_home=data_home, return_X_y=True)
    plain = fetch_effort(name, data_home=data_home, as_frame=False)
    assert X.shape == plain.data.shape == shape
    assert y[0] == plain.target[0] == first_effort
    assert list(X) == plain.feature_names


def test_quirks_are_mended(data_home):
    assert fetch_effort("coc81-dem", data_home=data_home).data["kloc"][39] == 3
    X = fetch_effort("desharnais", data_home=data_home).data
    assert (X["PointsNonAjust"] == X["Transactions"] + X["Entities"]).mean() > 0.9
    assert X.isna().any(axis=1).sum() == 4
    assert X["Language"].dtype == "category"


@pytest.mark.parametrize(
    ("name", "length", "step"),
    [
        ("backbone-5min", 19888, "5min"),
        ("backbone-hourly", 1657, "1h"),
        ("backbone-daily", 69, "1D"),
        ("cloud-server", 4032, "5min"),
        ("wikipedia-daily", 2863, "1D"),
    ],
)
def test_traffic_series(data_home, name, length, step):
    series = fetch_traffic(name, data_home=data_home)
    assert series.count() == len(series) == length
    assert series.index.to_series().diff().min() == pd.Timedelta(step)
    assert "Credit" in series.attrs["DESCR"]
