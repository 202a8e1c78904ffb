"""Series on their grid, and what can be known of them before each forecast origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annest._checks import check_memory
from annest._types import Floats, Ints
from annest.forecasting._grid import Grid, check_span, counting_grid, find_grid, positions_of
from annest.forecasting._reading import Observations

DUPLICATES = ("raise", "mean", "sum", "max", "first", "last")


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
        steps = origins - lags[:, None]
        if self.complete:
            if origins.min() < lags.max() or origins.max() > len(self):
                steps = np.where(steps < 0, steps % wrap, steps)
                steps = np.minimum(steps, self.latest_before(origins)[:, 0])
            return filled.take(steps, axis=0)
        steps = steps[:, :, None] - self.first
        if steps.min() < 0:
            steps = np.where(steps < 0, steps % wrap, steps)
        steps = np.minimum(steps + self.first, self.latest_before(origins))
        return filled[steps, np.arange(filled.shape[1])]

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


def put_on_grid(found: Observations, duplicates: str) -> tuple[Grid, History]:
    """Find the grid of some observations, and lay them out on it from position 0."""
    if found.times is None:
        return counting_grid(), History(found.values.copy(), found.inputs.copy())
    found = found.where(found.timed())
    assert found.times is not None
    grid = find_grid(found.times)
    positions = positions_of(grid, found.times)
    check_span(found.times, positions)
    return grid, lay_out(found, positions, duplicates)


def lay_out(found: Observations, positions: Ints, duplicates: str) -> History:
    """Put each row at its position, counted from the least, and settle repeated positions."""
    steps = positions - positions.min()
    n_steps = int(steps.max()) + 1
    width = found.values.shape[1] + found.inputs.shape[1]
    check_memory(8.0 * n_steps * width, f"A grid of {n_steps:,} steps", "Use a coarser step.")
    counts = np.bincount(steps)
    if counts.max() > 1 and duplicates == "raise":
        assert found.times is not None
        repeated = np.flatnonzero(counts > 1)
        shown = ", ".join(
            f"{found.times.show(int(np.argmax(steps == step)))} ({counts[step]} rows)"
            for step in repeated[:3]
        )
        raise ValueError(
            f"{len(repeated):,} time(s) are repeated: {shown}{', ...' * (len(repeated) > 3)}. "
            "Drop the extra rows, or merge them with duplicates='mean', 'sum', 'max', 'first' or "
            "'last'. If the clocks changed, give the times their time zone. If the rows are "
            "different series, give each a column."
        )
    if counts.max() == 1:
        return History(*(_spread(part, steps, n_steps) for part in (found.values, found.inputs)))
    return History(
        merged(found.values, steps, n_steps, duplicates),
        merged(found.inputs, steps, n_steps, "mean"),
    )


def _spread(rows: Floats, steps: Ints, n_steps: int) -> Floats:
    table = np.full((n_steps, rows.shape[1]), np.nan)
    table[steps] = rows
    return table


def merged(rows: Floats, steps: Ints, n_steps: int, rule: str) -> Floats:
    """Combine the rows at each step by one of the `DUPLICATES` rules, passing over NaN."""
    table = np.full((n_steps, rows.shape[1]), np.nan)
    for result, column in zip(table.T, rows.T, strict=True):
        at, values = steps[~np.isnan(column)], column[~np.isnan(column)]
        if rule == "max":
            np.fmax.at(result, at, values)
        elif rule in ("first", "last"):
            direction = 1 if rule == "first" else -1
            taken, chosen = np.unique(at[::direction], return_index=True)
            result[taken] = values[::direction][chosen]
        else:
            taken, group, counts = np.unique(at, return_inverse=True, return_counts=True)
            result[taken] = np.bincount(group, values) / (counts if rule == "mean" else 1)
    return table


def overlaid(old: History, new: History, start: int) -> tuple[History, int]:
    """Write ``new`` over ``old`` from step ``start``, which may be negative.

    Return the result, and the step at which ``old`` starts in it.
    """
    shift = max(0, -start)
    n_steps = shift + max(len(old), start + len(new))
    if n_steps > max(100_000, 20 * (len(old) + len(new))):
        raise ValueError(
            f"These times lie {max(-start, start - len(old)):,} steps from the {len(old):,} that "
            "the forecaster knows. Correct them, or fit it again."
        )
    tables = []
    for before, after in ((old.values, new.values), (old.inputs, new.inputs)):
        table = np.full((n_steps, before.shape[1]), np.nan)
        table[shift : shift + len(old)] = before
        np.copyto(table[shift + start :][: len(new)], after, where=~np.isnan(after))
        tables.append(table)
    return History(*tables), shift
