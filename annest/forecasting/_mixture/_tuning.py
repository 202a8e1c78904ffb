"""Tune the gate to the task at hand, where there is enough of it to learn from."""

from collections import deque

import numpy as np

from annest.forecasting._mixture._features import concatenate
from annest.forecasting._mixture._gate import Weights, descend, make_samples
from annest.forecasting._mixture._quantiles import described
from annest.forecasting._mixture._tables import Tables

#: The gate takes a step for this many separate forecasts that the history holds. On one series of
#: a few weeks, any tuning learns its accidents; hundreds of series gain several percent.
FORECASTS_PER_STEP = 3
MIN_STEPS, MAX_STEPS, MIN_READINGS = 40, 500, 6000
BATCH, RATE = 128, 6e-4
#: Each sample is used this often, on average.
EPOCHS = 2


def tuned(weights: Weights, tables: Tables, horizon: int) -> Weights:
    """Return the weights after some steps on the series' own past, about ``horizon`` ahead."""
    readings = np.flatnonzero(tables.latest == np.arange(len(tables.latest)))
    series = readings // tables.width
    readings = readings[readings > tables.first[series]]
    series = readings // tables.width
    ages = tables.latest[tables.width - 1 :: tables.width] - tables.first + 1
    horizons = np.clip(ages // 4, 1, horizon)
    n_steps = min(int(np.sum(1 / np.maximum(horizons[series], 6))) // FORECASTS_PER_STEP, MAX_STEPS)
    if n_steps < MIN_STEPS or len(readings) < MIN_READINGS:
        return weights

    rng = np.random.default_rng(0)
    # Late readings are the most like what is to come.
    chances = (readings - tables.first[series]) / ages[series] ** 2
    targets = np.sort(rng.choice(readings, n_steps * BATCH // EPOCHS, p=chances / chances.sum()))
    series = targets // tables.width
    # Some leads are far, so that the gate does not forget those.
    farthest = np.where(rng.random(len(series)) < 0.15, ages[series] / 4, horizons[series])
    origins = (
        targets % tables.width - 1 - (farthest * rng.random(len(series)) ** 1.5).astype(np.intp)
    )
    groups = list(tables.ask(series, origins.clip(min=0), targets % tables.width - 1))
    order = np.concatenate([places for places, _ in groups])
    features = concatenate(
        [part for _, queries in groups for _, part in described(tables, queries)]
    )
    floors = np.where(tables.values.reshape(len(ages), -1).min(axis=1) >= 0, 0, -np.inf)
    samples = make_samples(
        features, tables.values[targets[order]], floors[series[order]], series[order]
    )

    progress = np.arange(1, n_steps + 1) / n_steps
    batches = (samples.take(rng.integers(len(order), size=BATCH)) for _ in progress)
    rates = RATE * np.minimum(10 * progress, 1.02 - progress)
    return deque(descend(weights, batches, rates), maxlen=1).pop()
