"""Lay rows of observations out on their grid, and settle those that share a step."""

import numpy as np

from annest._checks import check_memory
from annest._types import Bools, Floats, Ints
from annest.forecasting._grid import Grid, check_span, counting_grid, find_grid, positions_of
from annest.forecasting._history import History
from annest.forecasting._reading import Observations

DUPLICATES = ("raise", "mean", "sum", "max", "first", "last")


def put_on_grid(found: Observations, duplicates: str) -> tuple[Grid, History]:
    """Find the grid of some observations, and lay them out on it from position 0."""
    if found.times is None:
        return counting_grid(), History(found.values.copy(), found.inputs.copy())
    found = found.where(found.timed())
    assert found.times is not None
    grid = find_grid(found.times.where(_pacing_rows(found.values)))
    positions = positions_of(grid, found.times)
    check_span(found.times, positions)
    grid["origin"] += int(positions.min()) * grid["step"]
    return grid, lay_out(found, positions, duplicates)


def _pacing_rows(values: Floats) -> Bools:
    """Mark the rows whose times set the step.

    Links that are polled one after another each have rows of their own, a few seconds apart. The
    fullest series then sets it alone.
    """
    is_known = ~np.isnan(values)
    fullest = is_known[:, is_known.sum(axis=0).argmax()]
    is_staggered = 2 < fullest.sum() < 0.75 * is_known.any(axis=1).sum()
    return np.asarray(fullest | ~is_staggered)


def lay_out(found: Observations, positions: Ints, duplicates: str) -> History:
    """Put each row at its position, counted from the least, and settle repeated positions."""
    steps = positions - positions.min()
    n_steps = int(steps.max()) + 1
    width = found.values.shape[1] + found.inputs.shape[1]
    check_memory(8.0 * n_steps * width, f"A grid of {n_steps:,} steps", "Use a coarser step.")
    counts = np.bincount(steps)
    if counts.max() > 1 and duplicates == "raise" and len(repeated := _clashes(found, steps)):
        assert found.times is not None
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


def _clashes(found: Observations, steps: Ints) -> Ints:
    """Return the steps at which some series has more than one value."""
    rows, series = np.nonzero(~np.isnan(found.values))
    cells, counts = np.unique(steps[rows] * found.values.shape[1] + series, return_counts=True)
    return np.unique(cells[counts > 1] // found.values.shape[1])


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
