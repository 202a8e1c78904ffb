"""The regressors as the forecaster's model, fed their own forecasts."""

import numpy as np
import pytest

from annest import LMMLPRegressor, SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import backtest

SERIES = make_traffic(240, samples_per_day=12, random_state=0)


def test_each_regressor_beats_the_last_value_over_24_steps(regressor):
    scores = backtest(SlidingWindowForecaster(regressor, window=12), SERIES, horizon=24).scores
    ours, naive, *_ = scores.values()
    assert ours["mae"] < naive["mae"]


# The margin allowed beyond the range seen is in the model's units, so it is wider in logarithms.
@pytest.mark.parametrize(("transform", "margin"), [("auto", 2), ("log", 3)])
@pytest.mark.parametrize("seed", range(3))
def test_an_overfitted_network_does_not_run_away(transform, margin, seed):
    network = LMMLPRegressor(20, alpha=0, max_iter=30, random_state=seed)
    model = SlidingWindowForecaster(network, window=12, target_transform=transform)
    forecasts = np.asarray(backtest(model, SERIES, horizon=24).y_pred)
    assert 0 <= forecasts.min() < forecasts.max() < margin * SERIES.max()
