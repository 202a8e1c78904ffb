"""Forecast with a weighted blend of models, and fall back on a naive one while it is lost."""

import numpy as np

from annest._checks import check_memory
from annest._solvers.blocks import row_blocks
from annest._types import Bools, Floats, Ints
from annest.forecasting._engine import Model, run_model
from annest.forecasting._history import History

#: The furthest forecast. Each step is a call of ``predict``, so this bounds the time.
MAX_STEPS = 100_000

#: Models are compared on this many of the latest one-step errors, less the largest two: a spike
#: and its echo.
_WATCHED, _EXCUSED = 12, 2
#: The standby starts to take over when the blend errs this many times as much, which chance rarely
#: makes it do, and has taken over at one more.
_LOST = 1.5


def run(models: list[Model], history: History, origins: Ints, horizon: int) -> Floats:
    """Return forecasts, origins x horizon x series, each from earlier values only."""
    check_horizon(models, horizon, len(origins) * history.values.shape[1])
    forecasts = _weighted(models, history, origins, horizon)
    if not (standby := models[-1])["weight"]:
        share = _standby_share(models, history, origins)
        if (rows := share.any(axis=1)).any():
            naive = run_model(standby, history, origins[rows], horizon)
            forecasts[rows] += share[rows, None] * (naive - forecasts[rows])
    return forecasts


def reach_of(models: list[Model]) -> int:
    """Return how many steps before an origin can affect its forecast."""
    return max(int(model["recipe"]["lags"][-1]) for model in models) + _WATCHED


def check_horizon(models: list[Model], horizon: int, n_paths: int) -> None:
    """Refuse a forecast that the models cannot make, or that is too large."""
    for model in models:
        if horizon > (limit := model["recipe"]["direct"] or horizon):
            raise ValueError(
                f"This asks for {horizon:,} steps ahead, but the direct strategy was fitted with "
                f"max_horizon={limit}. Raise that, or use strategy='recursive'."
            )
    if horizon > MAX_STEPS:
        raise ValueError(
            f"This asks for {horizon:,} steps ahead, over the limit of {MAX_STEPS:,}. Check the "
            "times, or resample the series to a coarser step."
        )
    # The factor allows for the actual values, bounds and errors that go with forecasts.
    what = f"{n_paths:,} forecasts of {horizon:,} steps"
    check_memory(4 * 8.0 * n_paths * horizon, what, "Ask for fewer, or shorten the horizon.")


def has_warmed_up(models: list[Model], history: History, origins: Ints) -> Bools:
    """Mark the origins and series that have as much history as every training row had."""
    warm_up = max(model["recipe"]["warm_up"] for model in models)
    return origins[:, None] >= history.first + warm_up


def _weighted(models: list[Model], history: History, origins: Ints, horizon: int) -> Floats:
    first, *others = (
        model["weight"] * run_model(model, history, origins, horizon)
        for model in models
        if model["weight"]
    )
    return sum(others, first)


def _standby_share(models: list[Model], history: History, origins: Ints) -> Floats:
    """Return the share that the last model, a naive one, takes at each origin and series.

    After a change of level or pattern, models that average over the past stay wrong for as long
    as their memory. A naive forecast has the shortest, so it bridges that time.
    """
    standby = models[-1]
    watched = np.clip(origins[:, None] - np.arange(1, _WATCHED + 1), -1, len(history))
    steps, where = np.unique(watched, return_inverse=True)
    forecasts = [_weighted(models, history, steps, 1), run_model(standby, history, steps, 1)]
    errors = np.abs(np.array(forecasts) - history.ahead(steps, 1))[:, :, 0]
    errors = np.where(has_warmed_up(models, history, steps), np.nan_to_num(errors), 0.0)

    where = where.reshape(watched.shape)
    blend, naive = np.concatenate(
        [
            np.sort(errors[:, where[block]], axis=2)[:, :, :-_EXCUSED].mean(axis=2)
            for block in row_blocks(len(origins), _WATCHED * errors[:, 0].size, 2**20)
        ],
        axis=1,
    )
    # A naive forecast that is exact for a while, as on a silent link, proves nothing.
    naive = np.maximum(naive, standby["change"] / 2) + 1e-12 * np.abs(standby["level"]) + 1e-100
    return np.asarray(np.clip(blend / naive - _LOST, 0, 1))
