"""Lags, and the windows of past values that turn forecasting into regression."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from annest._checks import check_integer, check_memory
from annest._solvers.blocks import row_blocks
from annest._types import Bools, Floats, Ints


@dataclass(frozen=True)
class Past:
    """Values (steps x series, NaN where missing), as they look from each forecast origin."""

    values: Floats

    @cached_property
    def complete(self) -> bool:
        """Whether no value is missing."""
        return not np.isnan(self.values).any()

    @cached_property
    def _filled(self) -> Floats:
        return interpolated(self.values)

    @cached_property
    def _latest(self) -> Ints:
        steps = np.where(np.isnan(self.values), -1, np.arange(len(self.values))[:, None])
        return np.vstack([np.full_like(steps[:1], -1), np.maximum.accumulate(steps)])

    def latest_before(self, origins: Ints) -> Ints:
        """Return the last observed step before each origin, per series; -1 if there is none."""
        origins = np.clip(origins, 0, len(self.values))
        if self.complete:
            return np.broadcast_to(origins[:, None] - 1, (len(origins), self.values.shape[1]))
        return self._latest[origins]

    def recall(self, origins: Ints, lags: Ints) -> Floats:
        """Look back from each origin: lags x origins x series, NaN for a series not yet seen.

        A gap is interpolated only if it closed before the origin. One that is still open shows the
        last value, and the steps before a series starts show its first.
        """
        steps = origins - lags[:, None]
        values = self._filled.take(steps, axis=0, mode="clip")
        if self.complete and origins.min() > 0:
            return values
        latest = self.latest_before(origins)
        rows, series = np.nonzero(latest < np.maximum(origins - 1, 0)[:, None])
        latest = latest[rows, series]
        seen = self._filled[np.maximum(np.minimum(steps[:, rows], latest), 0), series]
        values[:, rows, series] = np.where(latest < 0, np.nan, seen)
        return values

    def repeat(self, origins: Ints, season: int, horizon: int) -> Floats:
        """Return the naive forecasts that repeat the last season: horizon x origins x series."""
        return self.recall(origins, season - np.arange(horizon) % season)

    def ahead(self, origins: Ints, horizon: int) -> Floats:
        """Return what happened from each origin on: origins x horizon x series."""
        steps = origins[:, None] + np.arange(horizon)
        actual = self.values.take(steps, axis=0, mode="clip")
        actual[steps >= len(self.values)] = np.nan
        return actual

    def has_window(self, origins: Ints, length: int) -> Bools:
        """Mark the origins and series that began at least ``length`` steps before."""
        return self.latest_before(origins - length + 1) >= 0

    def table(self, origins: Ints, lags: Ints, spare: int = 0) -> Floats:
        """Return a row per origin and series: a column per lag, then ``spare`` unset columns."""
        n_series, width = self.values.shape[1], len(lags) + spare
        check_memory(
            8.0 * len(origins) * n_series * width,
            f"A table of {len(origins) * n_series:,} windows of {width:,} values",
            "Pass a shorter window, or a list of the lags that matter.",
        )
        table = np.empty((width, len(origins), n_series))
        for block in row_blocks(len(lags), len(origins) * n_series):
            table[block] = self.recall(origins, lags[block])
        return table.reshape(width, -1).T


def interpolated(table: Floats) -> Floats:
    """Fill each column's gaps linearly, and its ends with the nearest value."""
    missing = np.isnan(table)
    if not missing.any():
        return table
    table = table.copy()
    for column in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
        holes, known = np.flatnonzero(missing[:, column]), np.flatnonzero(~missing[:, column])
        table[holes, column] = np.interp(holes, known, table[known, column])
    return table


def check_lags(name: str, lags: Any, n_steps: int, horizon: int = 1) -> Ints:
    """Return the sorted lags that a length or a list stands for, if the steps give a full row."""
    is_length = isinstance(lags, Integral)
    if not is_length and (np.ndim(lags) != 1 or not len(lags)):
        raise ValueError(f"{name} must be a length or a list of lags, got {lags!r}.")
    given = [check_integer(name, lag) for lag in ([lags] if is_length else lags)]
    if n_steps < max(given) + horizon:
        raise ValueError(
            f"A {name} of {max(given)} and {horizon} step(s) ahead need at least "
            f"{max(given) + horizon} points, but the series has {n_steps}."
        )
    return np.arange(1, given[0] + 1) if is_length else np.unique(given)


def seasonal_lags(seasons: list[int], n_steps: int, horizon: int) -> list[int]:
    """Return recent lags, and those around each season for every step of a direct horizon.

    No lag is over half of the series, so that at least half of it is left to learn from.
    """
    recent = np.clip(min(seasons, default=12), 7, 24)
    lags = set(range(1, max(1, min(recent, n_steps // 5)) + 1))
    for season in seasons:
        if 2 * season <= n_steps:
            lags.update(range(max(1, season - horizon), season + 2))
    return sorted(lags)
