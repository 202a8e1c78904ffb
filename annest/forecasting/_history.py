"""Series on their grid, and what can be known of them before each forecast origin."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from annest._types import Floats, Ints


@dataclass(frozen=True)
class History:
    """Values (steps x series) and inputs (steps x inputs), with NaN where they are missing.

    An *origin* is the first step that a forecast does not know. Inputs may run past the values.
    """

    values: Floats
    inputs: Floats

    def __len__(self) -> int:
        return len(self.values)

    def between(self, start: int, stop: int) -> "History":
        """Return a stretch of steps, as views."""
        return History(self.values[start:stop], self.inputs[start:stop])

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """A place for what many models would each work out from these values."""
        return {}

    @cached_property
    def complete(self) -> bool:
        """Whether no value is missing."""
        return not np.isnan(self.values).any()

    @cached_property
    def first(self) -> Ints:
        """The step of each series' first observation."""
        if self.complete:
            return np.zeros(self.values.shape[1], dtype=np.intp)
        return np.asarray(np.isnan(self.values).argmin(axis=0))

    @cached_property
    def filled(self) -> Floats:
        """The values with every gap interpolated. Read them through `recall`, or look ahead."""
        return self.values if self.complete else interpolated(self.values)

    @cached_property
    def filled_inputs(self) -> Floats:
        """The inputs with every gap interpolated."""
        return interpolated(self.inputs)

    @cached_property
    def _latest(self) -> Ints:
        steps = np.where(np.isnan(self.values), -1, np.arange(len(self))[:, None])
        return np.vstack([np.full_like(steps[:1], -1), np.maximum.accumulate(steps)])

    def latest_before(self, origins: Ints) -> Ints:
        """Return the last observed step before each origin, per series; -1 if there is none."""
        origins = np.clip(origins, 0, len(self))
        if self.complete:
            return np.broadcast_to(origins[:, None] - 1, (len(origins), self.values.shape[1]))
        return self._latest[origins]

    def range_before(self, origins: Ints) -> tuple[Floats, Floats]:
        """Return the least and greatest value before each origin, per series."""
        steps = np.clip(origins - 1, 0, len(self) - 1)
        shared, rest = self.values[: steps.min() + 1], self.values[steps.min() : steps.max() + 1]
        low, high = (
            extreme(extreme.reduce(shared), extreme.accumulate(rest)[steps - steps.min()])
            for extreme in (np.fmin, np.fmax)
        )
        return low, high

    def mean_change(self, lag: int, n_latest: int) -> Floats:
        """Return each series' mean absolute change over ``lag`` steps, in its latest steps."""
        values = self.values[-n_latest - lag :]
        changes = np.abs(values[lag:] - values[:-lag])
        return np.asarray(np.nansum(changes, axis=0) / np.maximum((changes >= 0).sum(axis=0), 1))

    def recall(self, filled: Floats, origins: Ints, lags: Ints, wrap: int = 1) -> Floats:
        """Look back from each origin; the result is lags x origins x series.

        ``filled`` is `filled` or a transform of it. No step after the latest observation is read,
        so a gap that is still open at the origin shows the last value, and only a closed one is
        interpolated. Steps before a series starts repeat its first ``wrap`` values.
        """
        earliest, oldest = int(self.first.min()), origins - lags.max()
        steps = origins - lags[:, None]
        if oldest.min() < earliest or origins.max() > len(self):
            steps = self._wrapped(steps, origins, earliest, wrap)
        values = filled.take(steps, axis=0)
        if self.complete:
            return values
        # That holds but for a series that starts later, or whose latest steps are still open.
        unsettled = self.unsettled_from(origins)
        is_late = (self.first > earliest) & (oldest[:, None] < self.first)
        rows, series = np.nonzero(is_late | (unsettled < np.minimum(origins, len(self))[:, None]))
        steps = self._wrapped(
            origins[rows] - lags[:, None], origins[rows], self.first[series], wrap
        )
        values[:, rows, series] = filled[self._stand_ins(steps, unsettled[rows, series]), series]
        return values

    def unsettled_from(self, origins: Ints) -> Ints:
        """Return the first step of any gap that is open at each origin; else the origin."""
        return self.latest_before(origins) + 1

    def _stand_ins(self, steps: Ints, unsettled: Ints) -> Ints:
        """Return the rows of `filled` to read for some steps, while those from one on are open."""
        return np.minimum(steps, unsettled - 1)

    def _wrapped(self, steps: Ints, origins: Ints, first: Ints | int, wrap: int) -> Ints:
        steps = np.where(steps < first, first + (steps - first) % wrap, steps)
        return np.minimum(steps, np.clip(origins, 0, len(self)) - 1)

    def ahead(self, origins: Ints, horizon: int) -> Floats:
        """Return what happened from each origin on: origins x horizon x series."""
        steps = origins[:, None] + np.arange(horizon)
        actual = self.values.take(steps, axis=0, mode="clip")
        actual[steps >= len(self)] = np.nan
        return actual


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


def quantiles(values: Floats, levels: list[float]) -> Floats:
    """Return quantiles along the first axis, passing over NaN.

    The rank is ``level * (n + 1)``, at which a new value falls below with just that probability.
    """
    ordered, counts = np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0)
    ranks = np.clip(np.multiply.outer(levels, counts + 1) - 1, 0, counts - 1)
    below, above = (
        np.take_along_axis(ordered, rounded(ranks).astype(np.intp), axis=0)
        for rounded in (np.floor, np.ceil)
    )
    return np.asarray(below + (ranks % 1) * (above - below))
