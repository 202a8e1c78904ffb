"""Tune the gate to the task at hand, where there is enough of it to learn from."""

from collections import deque

import numpy as np

from annest._types import Ints
from annest.forecasting._mixture._features import concatenate, standardize
from annest.forecasting._mixture._gate import Samples, Weights, descend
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
    positions = np.arange(len(tables.latest))
    ages = positions - tables.first[positions // tables.width]
    readings = np.flatnonzero((tables.latest == positions) & (ages > 0))
    # A forecast is at least six steps long, and at most a quarter of its series.
    lengths = ages[tables.latest[tables.width - 1 :: tables.width]][readings // tables.width] + 1
    n_forecasts = np.sum(1 / np.clip(lengths // 4, 6, horizon))
    n_steps = min(int(n_forecasts) // FORECASTS_PER_STEP, MAX_STEPS)
    if n_steps < MIN_STEPS or len(readings) < MIN_READINGS:
        return weights

    # Each series counts alike, and its late readings most, as they are the most like what follows.
    rng, chances = np.random.default_rng(0), ages[readings] / lengths**2
    drawn = np.sort(rng.choice(len(readings), n_steps * BATCH // EPOCHS, p=chances / chances.sum()))
    # Some leads are far, so that the gate does not forget those.
    farthest = np.minimum(
        lengths[drawn] / 4, rng.choice([horizon, np.inf], len(drawn), p=[0.85, 0.15])
    )
    ahead = (farthest * rng.random(len(drawn)) ** 1.5).astype(np.intp)
    series, steps = np.divmod(readings[drawn] - 1, tables.width)
    samples = make_samples(tables, series, np.maximum(steps - ahead, 0), steps)

    progress = np.arange(1, n_steps + 1) / n_steps
    batches = (samples.take(rng.integers(len(samples.actual), size=BATCH)) for _ in progress)
    rates = RATE * np.minimum(10 * progress, 1.02 - progress)
    return deque(descend(weights, batches, rates), maxlen=1).pop()


def make_samples(tables: Tables, series: Ints, origins: Ints, targets: Ints) -> Samples:
    """Pair the features of past forecasts with what happened at their targets.

    Each series counts alike, whatever its scale. Within one, an error counts by its own size, as it
    does for users, though less so for the largest.
    """
    places, groups = zip(*tables.ask(series, origins, targets), strict=True)
    series, targets = series[np.concatenate(places)], targets[np.concatenate(places)]
    features = concatenate([part for group in groups for _, part in described(tables, group)])
    center, scale = features.center, features.scale
    usual = (np.bincount(series, scale) / np.bincount(series).clip(min=1))[series]
    values = tables.values.reshape(-1, tables.width)[:, 1:]
    floors = np.where(values.min(axis=1) >= 0, 0, -np.inf)
    actual, floor = (
        standardize(v, center, scale) for v in (values[series, targets], floors[series])
    )
    return Samples(*features[:3], actual, floor, (2 * scale / (scale + usual)).astype(np.float32))
