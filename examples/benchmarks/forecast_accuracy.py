"""Measure the automatic forecaster's accuracy, coverage and anomaly flags on the public series.

python examples/benchmarks/forecast_accuracy.py [accuracy] [mstl] [anomalies]

Each model is fitted on the first two thirds of a series, and forecasts from every later origin.
"""

import numpy as np
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from timing import header, row, run_sections

from annest import SlidingWindowForecaster
from annest.datasets import fetch_traffic
from annest.forecasting import backtest, find_anomalies

#: The step, the horizon, and the seasons that the peers are told.
SERIES = {
    "backbone-5min": ("5min", 24, [288, 2016]),
    "backbone-hourly": ("h", 24, [24, 168]),
    "backbone-daily": ("D", 7, [7]),
    "cloud-server": ("5min", 24, [288]),
    "wikipedia-daily": ("D", 7, [7]),
}


def mae(actual, forecast):
    return float(np.nanmean(np.abs(actual - forecast)))


def skforecast_backtest(regressor, series, step, horizon, seasons):
    """Give skforecast's forecasts from every origin.

    It would take minutes to step through thousands of origins, so annest's engine does that with
    the same regressor and lags, and the first origin is checked against skforecast itself.
    """
    from skforecast.recursive import ForecasterRecursive

    lags = sorted({*range(1, horizon + 1), *(s + k for s in seasons for k in (-1, 0, 1))})
    model = SlidingWindowForecaster(regressor, window=lags, seasons=seasons, target_transform=None)
    result = backtest(model, series, horizon=horizon)
    past = series.asfreq(step)[: result.origins[0]].iloc[:-1]
    if past.notna().all():  # skforecast would learn from filled gaps, which annest never does.
        peer = ForecasterRecursive(regressor, lags=lags)
        peer.fit(past)
        np.testing.assert_allclose(result.y_pred[0], peer.predict(horizon), rtol=1e-8)
    return result


def accuracy():
    header(
        *("Series", "annest", "Naive", "Seasonal naive", "Ridge", "Boosting", "annest / best"),
        *("MAPE %, 1 step", "MAPE %, all", "90% band covers"),
    )
    ratios, covered = [], []
    for name, (step, horizon, seasons) in SERIES.items():
        series = fetch_traffic(name)
        ours = backtest(SlidingWindowForecaster(), series, horizon=horizon, coverage=0.9)
        ridge, boosting = (
            skforecast_backtest(regressor, series, step, horizon, seasons)
            for regressor in (Ridge(), HistGradientBoostingRegressor(random_state=0))
        )
        seasonal = [s["mae"] for r in (ours, ridge) for k, s in r.scores.items() if "season" in k]
        peers = [ours.scores["naive"]["mae"], min(seasonal)]
        peers += [result.scores["forecast"]["mae"] for result in (ridge, boosting)]
        scores, first = ours.scores["forecast"], ours.step_scores["forecast"]["mape"][0]
        ratios.append(scores["mae"] / min(peers))
        covered.append((scores["coverage"], np.isfinite(ours.y_true).sum()))
        mapes = 100 * first, 100 * scores["mape"]
        row(name, scores["mae"], *peers, ratios[-1], *mapes, scores["coverage"])
    coverage, counts = zip(*covered, strict=True)
    print(f"\nGeometric mean of annest / best: {gmean(ratios):.3f}")
    print(f"Coverage, pooled: {np.average(coverage, weights=counts):.3f}")

    hourly = fetch_traffic("backbone-hourly")
    for max_horizon in (None, 168):
        print(f"\nA week ahead, max_horizon={max_horizon}")
        model = SlidingWindowForecaster(max_horizon=max_horizon)
        print(backtest(model, hourly, horizon=168, coverage=0.9))


def mstl():
    """MSTL has to be refitted at each origin, so it is compared on about twenty of them.

    backbone-5min is left out: with a season of 2,016 steps, those fits take many minutes.
    """
    from statsforecast.models import MSTL

    header("Series", "Origins", "annest", "MSTL, refitted", "Ratio")
    for name, (step, horizon, seasons) in list(SERIES.items())[1:]:
        series = fetch_traffic(name).asfreq(step)
        stride = len(series) // 60 | 1
        ours = backtest(SlidingWindowForecaster(), series, horizon=horizon, step=stride)
        pasts = [series[:origin].iloc[:-1].interpolate().to_numpy() for origin in ours.origins]
        theirs = [MSTL(seasons).forecast(past, horizon)["mean"] for past in pasts]
        errors = [mae(ours.y_true, forecast) for forecast in (ours.y_pred, np.array(theirs))]
        row(name, len(pasts), *errors, errors[0] / errors[1])


def anomalies():
    series = fetch_traffic("cloud-server")
    model = SlidingWindowForecaster().fit(series[:"2014-04-13"])
    flags = find_anomalies(model, series["2014-04-14":]).is_anomaly
    labelled = (flags.index >= "2014-04-14 23:59") & (flags.index <= "2014-04-16 09:29")
    header("cloud-server", "Points", "Flagged")
    for name, points in {"Labelled anomaly": flags[labelled], "Others": flags[~labelled]}.items():
        row(name, len(points), points.sum())


if __name__ == "__main__":
    run_sections(accuracy, mstl, anomalies)
