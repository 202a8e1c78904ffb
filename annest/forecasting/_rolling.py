"""Forecast given times from what preceded each, as scikit-learn's predict and score ask."""

from collections.abc import Callable

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints
from annest.forecasting._blend import run
from annest.forecasting._engine import Model
from annest.forecasting._history import History
from annest.forecasting._placing import Known, place
from annest.forecasting._reading import Observations


def forecast_times(models: list[Model], history: History, steps: Ints) -> Floats:
    """Forecast each step from the latest observation before it: steps x series."""
    latest = history.latest_before(steps)
    origins = np.where(steps[:, None] >= len(history), len(history), latest + 1)
    ahead = np.where(latest < 0, 0, steps[:, None] - origins)
    # Origins are stepped together, in groups that need the same number of steps within a factor 2.
    furthest = np.zeros(len(history) + 1, dtype=np.intp)
    np.maximum.at(furthest, origins.ravel(), ahead.ravel())
    groups = np.frexp(furthest[origins])[1]
    forecasts = np.empty(ahead.shape)
    for group in np.unique(groups):
        rows, series = np.nonzero(groups == group)
        starts, which = np.unique(origins[rows, series], return_inverse=True)
        paths = run(models, history, starts, int(ahead[rows, series].max()) + 1)
        forecasts[rows, series] = paths[which, ahead[rows, series], series]
    return forecasts


def rolling_score(
    models: list[Model],
    known: Known,
    test: Observations,
    metric: Callable[..., float],
    horizon: int,
) -> float:
    """Apply a metric to the forecasts of each test value from ``horizon`` steps before it."""
    placed = place(known, test)
    history, steps = placed.history, placed.steps
    origins = steps - (horizon - 1)
    actual = history.values[steps]
    forecasts = np.concatenate(
        [
            run(models, history, origins[block], horizon)[:, -1]
            for block in row_blocks(len(origins), horizon * actual.shape[1], 2**22)
        ]
    )

    # Leave out what would not be a fair forecast, unless nothing else is left: one with no history,
    # one from the start of the training data, whose window is not full, and one of a later value
    # from an origin that the model was trained beyond.
    start, end = placed.shift, placed.shift + models[0]["n_steps"]
    warm_up = max(model["recipe"]["warm_up"] for model in models)
    unfair = (steps >= start) & (origins < start + warm_up) & (steps < end)
    unfair |= (steps >= end) & (origins < end)
    fair = ~unfair[:, None] & (history.latest_before(origins) >= 0)

    scores = []
    for series, observed in enumerate(~np.isnan(actual.T)):
        rows = observed & fair[:, series] if (observed & fair[:, series]).any() else observed
        if rows.any():
            scores.append(metric(actual[rows, series], forecasts[rows, series]))
    if not scores:
        raise ValueError("Every test value is missing, so there is nothing to score.")
    return float(np.mean(scores))
