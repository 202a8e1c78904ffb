"""Judge forecasts a fixed number of steps ahead, as the test values arrive."""

from collections.abc import Callable

import numpy as np

from annest.forecasting._engine import Model, run
from annest.forecasting._placing import Known, place
from annest.forecasting._reading import Observations
from annest._solvers.blocks import row_blocks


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
