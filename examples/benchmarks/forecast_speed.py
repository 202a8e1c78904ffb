"""Time the forecaster beside skforecast and mlforecast, with the same regressor, lags and values.

python examples/benchmarks/forecast_speed.py [backtests] [single] [many]
"""

import numpy as np
import pandas as pd
from mlforecast import MLForecast
from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
from skforecast.recursive import ForecasterRecursive
from sklearn.base import clone
from sklearn.linear_model import Ridge
from timing import header, row, run_sections, timed

from annest import ELMRegressor, LMMLPRegressor, RBFNetworkRegressor, SlidingWindowForecaster
from annest.datasets import fetch_traffic, make_traffic
from annest.forecasting import backtest

COLUMNS = "Work", "Peer", "Peer, ms", "annest, ms", "Ratio", "Largest difference"
LAGS = 24
RIDGE = Ridge()
ELM = ELMRegressor(50, alpha=1.0, weight_scale=1.0, random_state=0)
LM = LMMLPRegressor(10, alpha=0.1, n_networks=1, max_iter=10, random_state=0)
RBF = RBFNetworkRegressor(50, bandwidth=5.0)


def ours(regressor):
    return SlidingWindowForecaster(regressor, window=LAGS, target_transform=None)


def compare(work, peer, theirs, mine, **timing):
    """Print both times, and the largest relative difference between the two sides' forecasts."""
    (slow, expected), (fast, found) = timed(theirs, **timing), timed(mine, repeats=15)
    gap = np.max(np.abs(np.ravel(found) / np.ravel(expected) - 1))
    row(work, peer, 1000 * slow, 1000 * fast, slow / fast, f"{gap:.0e}")


def backtests():
    header(*COLUMNS)
    series = fetch_traffic("backbone-hourly").asfreq("h")
    n_test = 250 + 23
    folds = TimeSeriesFold(
        24, len(series) - n_test, fold_stride=1, allow_incomplete_fold=False, verbose=False
    )
    for name, regressor in {"Ridge": RIDGE, "ELM": ELM, "LM": LM}.items():

        def mine(regressor=regressor):
            result = backtest(ours(regressor), series, horizon=24, test_size=n_test)
            return result.y_pred if result.scores else None  # The peer scores its forecasts too.

        def skforecast(regressor=regressor):
            model = ForecasterRecursive(regressor, lags=LAGS)
            return backtesting_forecaster(
                model, series, folds, "mean_absolute_error", show_progress=False
            )[1]["pred"]

        work = f"Backtest, 250 origins x 24 steps, {name}"
        compare(work, "skforecast", skforecast, mine)


def single():
    header(*COLUMNS)
    series = fetch_traffic("backbone-5min").asfreq("5min")
    others = {"LM of two layers": clone(LM).set_params(hidden_layer_sizes=(8, 6)), "RBF": RBF}
    for name, regressor in {"Ridge": RIDGE, "ELM": ELM, "LM": LM, **others}.items():
        peer, model = ForecasterRecursive(regressor, lags=LAGS), ours(regressor).fit(series)
        peer.fit(series)
        compare(
            f"One forecast of 288 steps, {name}",
            "skforecast",
            lambda peer=peer: peer.predict(288),
            lambda model=model: model.forecast(288),
            repeats=15,
        )


def many():
    header(*COLUMNS)
    times = pd.date_range("2024-01-01", periods=1000, freq="h")
    wide = pd.DataFrame({i: make_traffic(1000, random_state=i) for i in range(1000)}, times)
    long = wide.melt(var_name="unique_id", value_name="y", ignore_index=False)
    long = long.rename_axis("ds").reset_index().astype({"unique_id": int})

    def mlforecast():
        model = MLForecast({"pred": RIDGE}, freq="h", lags=range(1, LAGS + 1), num_threads=2)
        return model.fit(long, as_numpy=True).predict(24)["pred"]

    def mine():
        return ours(RIDGE).fit(wide).forecast(24).T

    compare("1,000 series x 1,000 points, fit and 24 steps, Ridge", "mlforecast", mlforecast, mine)


if __name__ == "__main__":
    run_sections(backtests, single, many)
