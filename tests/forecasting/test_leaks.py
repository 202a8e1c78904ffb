"""Nothing at or after an origin reaches its forecast."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import backtest

# The clocks change in the test period.
TIMES = pd.date_range("2024-03-28", periods=90, freq="h", tz="Europe/Berlin")
MODELS = {
    "default": {},
    "given": {"estimator": Ridge()},
    "logs": {"estimator": Ridge(), "target_transform": "log"},
    "raw": {"estimator": Ridge(), "target_transform": None, "window": [1, 12]},
    "direct": {"estimator": Ridge(), "strategy": "direct", "max_horizon": 4},
}


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=5, deadline=None, derandomize=True, database=None)
@given(
    gaps=st.sets(st.integers(1, 88), max_size=25),
    origin=st.integers(60, 86),
    second_starts=st.integers(40, 88),
    later=st.sampled_from([1e9, -1e9, 0.0, np.nan]),
)
def test_later_values_change_no_forecast_band_or_baseline(name, gaps, origin, second_starts, later):
    values = np.column_stack([make_traffic(90, samples_per_day=6, random_state=i) for i in (0, 1)])
    values[[*gaps, origin - 1], 0] = np.nan  # A gap that only the changed values close.
    values[:second_starts, 1] = np.nan
    changed = np.where(np.arange(90)[:, None] < origin, values, later)
    model, outcomes = SlidingWindowForecaster(**MODELS[name]), []
    for table in (values, changed):
        result = backtest(model, pd.DataFrame(table, TIMES), horizon=4, test_size=30, coverage=0.8)
        arrays = (result.y_pred, result.lower, result.upper, *result.baselines.values())
        outcomes.append(np.stack(arrays)[:, : origin - 59])
    assert_allclose(*outcomes, rtol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_backtest_gives_what_fitting_and_updating_would(name):
    series = pd.Series(make_traffic(90, samples_per_day=6, random_state=0), TIMES)
    model = SlidingWindowForecaster(**MODELS[name])
    result = backtest(model, series, horizon=4, test_size=30, step=13, coverage=0.8)
    model.fit(series[:60])
    for row, origin in enumerate(range(60, 87, 13)):
        found = np.c_[result.lower[row], result.y_pred[row], result.upper[row]]
        assert_allclose(found, model.forecast_quantiles(4), rtol=1e-5)
        model.update(series[origin : origin + 13])
