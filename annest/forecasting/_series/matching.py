"""Match observations to the grid, the series and the inputs that were fitted."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from annest._types import Floats, Ints
from annest.forecasting._series.grid import Grid, distinct
from annest.forecasting._series.labels import time_labels
from annest.forecasting._series.reading import Observations
from annest.forecasting._series.roles import Layout
from annest.forecasting._series.rows import Rows, check_size, lay_out, refuse_repeats

#: So many values in a row, found only once in a history, tell where they belong in it.
_TELLING = 8


def rows_of(
    found: Observations, grid: Grid, fitted: Layout, duplicates: str, first_step: int
) -> Rows:
    """Find each row's step and each cell's series. Untimed rows start at ``first_step``."""
    names, columns = _columns(found, fitted)
    values, series, width = found.values, found.series, len(names or columns)
    inputs = ordered_inputs(found.inputs, found.layout.input_names, fitted)
    if found.times is None:
        steps: Ints = first_step + np.arange(len(values))
        times, is_timed = grid.ticks(steps), np.ones(len(values), dtype=bool)
    else:
        times, is_timed = found.times, ~np.isnan(found.times)
        if not is_timed.all():
            values, inputs, times = values[is_timed], inputs[is_timed], times[is_timed]
            series = None if series is None else series[is_timed]
        steps = steps_of(found, times, grid)
        if duplicates == "raise":
            refuse_repeats(grid, values, steps, times, series)

    labels, numbers = found.labels, np.flatnonzero(is_timed)
    if series is not None:  # Pivot.
        ranks, steps = distinct(steps).searchsorted(steps), distinct(steps)
        check_size(len(steps), width)
        values = lay_out(values, ranks, len(steps), duplicates, columns[series], width)
        latest, order = np.empty(len(steps), dtype=np.intp), times.argsort(kind="stable")
        latest[ranks[order]] = order
        numbers, times = numbers[latest], times[latest]
        inputs, is_timed = np.empty((len(steps), 0)), np.ones(len(steps), dtype=bool)
        labels = None if labels is None else time_labels(grid, found.layout, steps)
    elif not np.array_equal(columns, np.arange(width)):
        values, given = np.full((len(values), width), np.nan), values
        values[:, columns] = given
    named = {} if labels is None else {found.layout.time_name: labels}
    return Rows(
        duplicates,
        numbers,
        steps,
        times,
        values,
        inputs,
        names,
        found.layout.library,
        named,
        is_timed,
    )


def first_step(found: Observations, grid: Grid, history: Floats) -> int:
    """Return where values without times start: after the history, unless they plainly do not."""
    new = found.values
    if found.times is not None:
        return 0
    # pandas numbers rows from 0. Before a history that is so numbered, those are their times.
    if found.labels is not None and grid.unit == "number" and grid.step == 1:
        zero = int(grid.steps(np.zeros(1))[0])
        if zero + len(new) <= 0:
            return zero
    if not np.array_equal(new[: len(history)], history[: len(new)], equal_nan=True):
        return len(history)
    if len(new) >= len(history):
        return 0
    # Zeros, or an exact cycle, may equal the history's start by chance. But then they recur.
    windows = sliding_window_view(history[:, 0], min(len(new), _TELLING))
    is_unique = len(new) >= _TELLING and np.sum((windows == windows[0]).all(axis=1)) <= 1
    return 0 if is_unique else len(history)


def steps_of(found: Observations, times: Floats, grid: Grid) -> Ints:
    """Return the steps of some of the times found, if they are of the grid's kind."""
    if found.is_dated != (grid.unit != "number"):
        given, fitted = ("dates", "numbers") if found.is_dated else ("numbers", "dates")
        raise ValueError(f"These times are {given}, but the forecaster was fitted on {fitted}.")
    if (found.zone is None) != (grid.zone is None):
        raise ValueError(
            f"These times have the time zone {found.zone}, but the fitted ones had {grid.zone}. "
            "Give both a time zone, or neither."
        )
    return grid.steps(times)


def ordered_inputs(table: Floats, given: list[Any] | None, fitted: Layout) -> Floats:
    """Put inputs in the fitted order."""
    names = fitted.input_names
    if table.shape[1] != fitted.n_inputs or (given and names and set(given) != set(names)):
        raise ValueError(
            f"The forecaster was fitted with the input columns {names or fitted.n_inputs}, but "
            f"this data has {given or table.shape[1]}."
        )
    return table[:, [given.index(name) for name in names]] if given and names else table


def _columns(found: Observations, fitted: Layout) -> tuple[list[Any] | None, Ints]:
    """Return the names of the series, with new ones last, and the column of each one found."""
    given, names, is_long = found.layout.names, fitted.names, found.series is not None
    # One series may go by any name, and those without names go by their order.
    by_order = not (given and names) or (fitted.n_series == 1 and not is_long)
    if found.layout.n_series == fitted.n_series and (by_order or given == names):
        return names, np.arange(fitted.n_series)
    if given and names:
        is_part = found.times is not None and not set(names).isdisjoint(given)
        if is_long or is_part or set(names) <= set(given):
            columns = {name: j for j, name in enumerate(dict.fromkeys([*names, *given]))}
            return list(columns), np.array([columns[name] for name in given])
    raise ValueError(
        f"The forecaster was fitted with the series columns {names or fitted.n_series}, but this "
        f"data has {given or found.layout.n_series}."
    )
