import os
from pathlib import Path

import pytest

# The tests run a process per core, on data too small to gain from threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"

import matplotlib.pyplot as plt


@pytest.fixture(scope="session")
def data_home():
    """The folder that holds the public data sets."""
    folder = os.environ.get("ANNEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data: set ANNEST_DATA to a folder that holds it")
    return Path(folder)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
