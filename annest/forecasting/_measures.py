"""Score a backtest's forecasts for every step and series at once, passing over missing values."""

import numpy as np

from annest._types import Floats
from annest.metrics import _ratio


def measures(
    actual: Floats, forecast: Floats, naive_mae: Floats, bounds: tuple[Floats, Floats] | None = None
) -> dict[str, Floats]:
    """Reduce arrays of origins x steps x series to a score per step, averaged over the series.

    ``naive_mae`` is each series' naive error in training, which MASE divides by.
    """
    forecast = np.where(np.isnan(actual), np.nan, forecast)
    errors = np.abs(actual - forecast)
    mae, mse = _mean(errors), _mean(errors**2)
    swing, forecast_swing = actual - _mean(actual), forecast - _mean(forecast)
    variance = _mean(swing**2)
    spread = np.sqrt(variance) * np.sqrt(_mean(forecast_swing**2))
    scores = {
        "mae": mae,
        "rmse": np.sqrt(mse),
        "mape": _mean(_ratio(errors, np.abs(actual))),
        "mase": _ratio(mae, naive_mae),
        "pearson_r": _ratio(_mean(swing * forecast_swing), spread),
        "r2": 1 - _ratio(mse, variance),
    }
    if bounds is not None:
        inside = (bounds[0] <= actual) & (actual <= bounds[1])
        scores["coverage"] = _mean(np.where(np.isnan(actual), np.nan, inside))
    return {name: _mean(score.T) for name, score in scores.items()}


def _mean(values: Floats) -> Floats:
    """Average along the first axis; unlike numpy's nanmean, silently where all is missing."""
    return _ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0, dtype=np.float64))
