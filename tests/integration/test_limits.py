"""Work past a limit is refused before its memory is asked for."""

import json
import subprocess
import sys

import pytest

# The cap leaves room for the data, but for none of the arrays that the calls would need.
SCRIPT = """
import json, resource, sys
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from annest import *
from annest.datasets import *
from annest.effort import *
from annest.forecasting import *
from annest.model_selection import *

def table(n_rows, n_columns=2):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return X, np.exp(X[:, 0])

def categories(n_rows, n_columns):
    column = pd.Categorical.from_codes(np.arange(n_rows) % 50, [f"team {i}" for i in range(50)])
    return pd.DataFrame({f"c{i}": column for i in range(n_columns)}, copy=False)

def sparse_links(n_rows, n_links):
    times = np.cumsum(np.where(np.arange(n_rows) % 5, 23, 1))
    return times[:, None], np.broadcast_to(1.0, (n_rows, n_links))

series = make_traffic(200_000, random_state=0)
forecaster = SlidingWindowForecaster(Ridge(), window=3).fit(series[:500])
if sys.platform == "linux":
    with open("/proc/self/statm") as status:
        cap = int(status.read().split()[0]) * resource.getpagesize() + 2**29
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

outcomes = {}
for call in sys.argv[1:]:
    try:
        eval(call)
        outcomes[call] = "accepted"
    except Exception as error:
        outcomes[call] = f"{type(error).__name__}: {error}"
print(json.dumps(outcomes))
"""

REFUSALS = {
    "LMMLPRegressor(2_500).fit(*table(10_000))": "Lower hidden_layer_sizes",
    "LMMLPRegressor((10**5, 10**5)).fit(*table(20))": "Lower hidden_layer_sizes",
    "ELMRegressor(11_000).fit(*table(11_000))": "Lower n_hidden",
    "ELMRegressor(10**9).partial_fit(*table(20))": "Lower n_hidden",
    "RBFNetworkRegressor(6_000).fit(*table(12_000))": "Lower n_centers",
    "PSOSVR().fit(*table(100_001))": "at most 100,000 distinct rows",
    "PSOSVR(max_samples=5_001).fit(*table(10_000))": "Lower max_samples",
    "PSOSVR(10**9).fit(*table(20))": "Lower n_particles",
    "EffortRegressor().fit(*table(5, 12_000))": "12,000 columns",
    "EffortEncoder().fit(categories(500, 100)).transform(categories(120_000, 100))": "Split X",
    "make_windows(series, list(range(1, 20_000, 2)))": "shorter window",
    "SlidingWindowForecaster(Ridge(), window=50_000).fit(series)": "shorter window",
    "SlidingWindowForecaster().fit(*sparse_links(4_000, 8_000))": "Use a coarser step",
    "forecaster.forecast(10**9)": "shorten the horizon",
    "forecaster.forecast_interval(10**10)": "shorten the horizon",
    "forecaster.predict([[10**10]])": "shorten the horizon",
    "forecaster.forecast_samples(24, n_samples=10**9)": "Ask for fewer",
    "backtest(forecaster, series, horizon=10_000)": "Ask for fewer",
    "forecaster.update([[10**10]], [1.0])": "Drop or correct",
    "SlidingWindowForecaster().fit(np.c_[[*range(99), 10**10]], series[:100])": "Drop or correct",
    "make_projects(10**9)": "Lower n_samples",
    "make_traffic(10**9)": "Lower n_samples",
    "make_mackey_glass(10**9)": "Lower n_samples",
}


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


@pytest.fixture(scope="module")
def outcomes():
    pytest.importorskip("resource")
    finished = python("-c", SCRIPT, *REFUSALS)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_each_limit_is_refused_under_a_memory_cap(outcomes):
    wrong = {
        call: outcome
        for call, outcome in outcomes.items()
        if not (outcome.startswith("ValueError") and REFUSALS[call] in outcome)
    }
    assert (wrong, len(outcomes)) == ({}, len(REFUSALS))


def test_importing_prints_nothing():
    finished = python("-c", "from annest import datasets, effort, metrics, model_selection")
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
