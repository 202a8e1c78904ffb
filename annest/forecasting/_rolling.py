"""Forecast given steps from what preceded each, as scikit-learn's predict and score ask."""

from collections.abc import Callable

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints
from annest.forecasting._lagged import Lagged, Past, mean_of_known
from annest.forecasting._model import History, Model


def forecast_steps(model: Model, history: History, steps: Ints) -> Floats:
    """Forecast each step from the latest observation before it: steps x series."""
    latest = Past(history.values).latest_before(steps)
    origins = np.where(steps[:, None] >= len(history), len(history), latest + 1)
    ahead = steps[:, None] - origins
    # Origins go together, in groups that need the same number of steps within a factor of 2.
    furthest = np.zeros(len(history) + 1, dtype=np.intp)
    np.maximum.at(furthest, origins[latest >= 0], ahead[latest >= 0])
    groups = np.where(latest >= 0, np.frexp(furthest[origins])[1], -1)
    # With nothing before it, a step gets its series' mean.
    forecasts = np.tile(mean_of_known(history.values), (len(steps), 1))
    for group in np.unique(groups[groups >= 0]):
        rows, series = np.nonzero(groups == group)
        starts, which = np.unique(origins[rows, series], return_inverse=True)
        paths = model.forecast(history, starts, int(ahead[rows, series].max()) + 1)
        forecasts[rows, series] = paths[which, ahead[rows, series], series]
    return forecasts


def rolling_score(
    model: Model,
    history: History,
    steps: Ints,
    trained: range,
    metric: Callable[..., float],
    horizon: int,
) -> float:
    """Apply a metric to the forecasts of some steps, each from ``horizon`` steps before it."""
    origins, actual = steps - (horizon - 1), history.values[steps]
    forecasts = np.concatenate(
        [
            model.forecast(history, np.maximum(origins[block], 0), horizon)[:, -1]
            for block in row_blocks(len(origins), horizon * actual.shape[1], 2**22)
        ]
    )

    # Leave out what would not be a fair forecast, unless nothing else is left: one with no history,
    # one from the start of the training data, whose window is not full, and one of a later value
    # from an origin that the model was trained beyond.
    warm_up = model.warm_up if isinstance(model, Lagged) else min(model.seasons_, default=1)
    is_unfair = np.where(
        steps < trained.stop,
        (steps >= trained.start) & (origins < trained.start + warm_up),
        origins < trained.stop,
    )
    is_fair = ~is_unfair[:, None] & ~np.isnan(forecasts)
    forecasts = np.where(np.isnan(forecasts), mean_of_known(history.values), forecasts)

    scores = []
    for series, is_observed in enumerate(~np.isnan(actual.T)):
        rows = is_observed & is_fair[:, series]
        if (rows := rows if rows.any() else is_observed).any():
            scores.append(metric(actual[rows, series], forecasts[rows, series]))
    if not scores:
        raise ValueError("Every test value is missing, so there is nothing to score.")
    return float(np.mean(scores))
