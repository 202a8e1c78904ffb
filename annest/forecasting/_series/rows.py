"""Rows of observations at their steps: merge those that share one, and label answers like them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annest._checks import check_memory
from annest._frames.clock import DAY
from annest._types import Bools, Floats, Ints
from annest.forecasting._series.grid import Grid, distinct
from annest.forecasting._series.labels import series_frame

DUPLICATES = ("raise", "mean", "sum", "max", "first", "last")
#: The rows that show that a series has resumed, and a jump that suggests a mistyped year.
_RESUMED, _WRONG_YEAR = 3, 300 * DAY


@dataclass(frozen=True)
class Rows:
    """The rows that have a time, in the caller's order. A long table has been pivoted."""

    duplicates: str
    #: Each row's number in the caller's table, its step, and its time, which may be off the grid.
    numbers: Ints
    steps: Ints
    times: Floats
    #: Rows x series, in the panel's order, with any new series last; and rows x inputs.
    values: Floats
    inputs: Floats
    names: list[Any] | None
    #: The caller's library, its labels of rows by their name, and which rows had a time.
    library: str
    labels: dict[Any, Any]
    is_timed: Bools

    def merged(self) -> tuple[int, Floats, Floats]:
        """Return the first step, and the values and inputs of every step from it to the last."""
        first, n_steps = int(self.steps.min()), int(np.ptp(self.steps)) + 1
        check_size(n_steps, self.values.shape[1] + self.inputs.shape[1])
        steps = self.steps - first
        values = lay_out(self.values, steps, n_steps, self.duplicates)
        return first, values, lay_out(self.inputs, steps, n_steps, "mean")

    def label(self, values: Any, with_times: bool = False) -> Any:
        """Label rows x series as the caller's rows were, with NaN or False where one had no time.

        Only pandas has an index. Other frames come back, with their times, only ``with_times``.
        """
        table = np.full((len(self.is_timed), values.shape[1]), values.dtype != bool and np.nan)
        table[self.is_timed] = values
        if not self.labels or not (self.library == "pandas" or with_times):
            return table[:, 0] if table.shape[1] == 1 else table
        return series_frame(self.library, table, self.names, self.labels)


def check_size(n_steps: int, n_columns: int) -> None:
    """Refuse a grid that is too large, before it is allocated."""
    check_memory(8.0 * n_steps * n_columns, f"A grid of {n_steps:,} steps", "Use a coarser step.")


def lay_out(
    values: Floats, steps: Ints, n_steps: int, rule: str, series: Ints | None = None, width: int = 0
) -> Floats:
    """Put rows at their steps, and combine values that meet by one of the `DUPLICATES` rules.

    Cells keep their columns, or go to those in ``series`` of a table of that ``width``. Under
    "raise", values meet only as two polls within one step, and are averaged.
    """
    table = np.full((n_steps, width or values.shape[1]), np.nan)
    if series is None and np.bincount(steps).max() == 1:
        table[steps] = values
        return table
    cells, known = _cells(values, steps, series, table.shape[1])
    flat, found = table.reshape(-1), values[known]
    if rule == "max":
        np.fmax.at(flat, cells, found)
    elif rule in ("first", "last"):
        direction = 1 if rule == "first" else -1
        taken, chosen = np.unique(cells[::direction], return_index=True)
        flat[taken] = found[::direction][chosen]
    else:
        counts, sums = (np.bincount(cells, weights, flat.size) for weights in (None, found))
        np.divide(sums, 1 if rule == "sum" else counts, out=flat, where=counts > 0)
    return table


def refuse_repeats(
    grid: Grid, values: Floats, steps: Ints, times: Floats, series: Ints | None
) -> None:
    """Refuse a series with two values at one time, or with several in most steps."""
    if len(taken := distinct(steps)) == len(steps):
        return
    width = values.shape[1] if series is None else int(series.max()) + 1
    check_size(len(taken), width)
    cells, known = _cells(values, taken.searchsorted(steps), series, width)
    if not (is_shared := np.bincount(cells)[cells] > 1).any():
        return
    times = np.broadcast_to(times[:, None], known.shape)[known]
    pairs, counts = np.unique(np.c_[times[is_shared], cells[is_shared]], axis=0, return_counts=True)
    advice = "merge them with duplicates='mean', 'sum', 'max', 'first' or 'last'"
    if len(repeated := np.unique(pairs[counts > 1, 0])):
        n_rows = [np.sum(steps == step) for step in grid.steps(repeated[:3])]
        shown = [f"{grid.show(time)} ({n} rows)" for time, n in zip(repeated, n_rows, strict=False)]
        raise ValueError(
            f"{len(repeated):,} time(s) are repeated, such as {', '.join(shown)}. Drop the extra "
            f"rows, or {advice}. If the clocks changed, give the times their time zone. If the "
            "rows are different series, name their column with series_columns=."
        )
    # Even a poller that is half a step off the grid puts only half of its rows in shared steps.
    if len(taken) > 3 and is_shared.mean() > 0.75:
        raise ValueError(
            f"These rows come more often than the steps of {grid.describe_step()}. Resample "
            f"them, or {advice}."
        )


def refuse_strays(grid: Grid, rows: Rows, n_known: int = 0) -> None:
    """Refuse a few times that lie far from all others, and from ``n_known`` steps from step 0.

    Such a time is likelier a wrong date than the end of an outage, after which rows keep coming.
    """
    if np.ptp(steps := np.append(rows.steps, [0, n_known - 1][: 2 * n_known])) <= 100 + n_known:
        return
    steps = distinct(steps)
    gaps = np.where((steps[:-1] >= 0) & (steps[1:] < n_known), 1, np.diff(steps))
    widest = int(gaps.argmax())
    gap, rest = gaps[widest], np.ptp(steps) - gaps[widest]
    # The strays lie on the side of the gap away from the known steps, or else with fewer rows.
    are_late = steps[widest] >= 0 if n_known else 2 * widest + 2 >= len(steps)
    n_strays = len(gaps) - widest if are_late else widest + 1
    is_far = gap > rest or (grid.unit != "number" and gap * grid.mean_step > _WRONG_YEAR)
    is_few = n_strays < _RESUMED or (100 * n_strays < rest < gap / 20)
    if (gap > 100 and is_far and is_few) or gap > max(1_000_000, 20 * rest):
        row = np.argmax(rows.steps == steps[widest + are_late])
        raise ValueError(
            f"{n_strays:,} time(s), from {grid.show(rows.times[row])} (row {rows.numbers[row]}), "
            f"lie {gap:,} steps from the {rest + 1:,} that the rest span. Drop or correct them. If "
            f"the series does resume after an outage, pass {_RESUMED} or more rows of it together."
        )


def _cells(values: Floats, steps: Ints, series: Ints | None, width: int) -> tuple[Ints, Bools]:
    """Return the place in a flattened table of each value that is known, and mark those values."""
    known = ~np.isnan(values)
    columns = np.arange(width) if series is None else series
    return (steps[:, None] * width + columns)[known], known
