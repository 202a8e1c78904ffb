"""Check later data against what a forecaster was fitted on, and place it on the same grid."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annest._types import Floats, Ints
from annest.forecasting._blend import MAX_STEPS
from annest.forecasting._grid import Grid, check_span, positions_of, times_at
from annest.forecasting._gridding import lay_out, merged, overlaid
from annest.forecasting._history import History
from annest.forecasting._reading import Layout, Observations, read_inputs, read_table
from annest.forecasting._times import holds_dates


@dataclass(frozen=True)
class Known:
    """What a forecaster knows of its data."""

    grid: Grid
    layout: Layout
    history: History
    duplicates: str


@dataclass(frozen=True)
class Placed:
    """A history with new rows written into it."""

    history: History
    #: The rows, in the caller's order, less any without a time; and the step of each.
    rows: Observations
    steps: Ints
    #: The step at which the old history starts: above 0 if some rows precede it.
    shift: int


def place(known: Known, found: Observations, *, append: bool = False) -> Placed:
    """Write observations into the history.

    Values without times follow the history. So do those numbered from 0 where the history has
    other values. Unless ``append`` is set, values that repeat its start are taken to be that.
    """
    found = found.where(found.timed())
    values = _matched(
        found.values, found.layout["names"], known.layout["names"], "series", known.history.values
    )
    found = replace(found, values=values, inputs=_matched_inputs(known, found))
    if found.times is None or found.numbered:
        steps = _counted_steps(known, found, append=append)
    else:
        steps = positions_of(known.grid, found.times)
        check_span(found.times, steps)
    new = lay_out(found, steps, known.duplicates)
    history, shift = overlaid(known.history, new, int(steps.min()))
    return Placed(history, found, steps + shift, shift)


def _counted_steps(known: Known, found: Observations, *, append: bool) -> Ints:
    counted, old = np.arange(len(found.values)), known.history.values
    if append:
        return counted + len(old)
    # Zeros from before a series came into use are held as missing.
    if np.array_equal(np.nan_to_num(found.values), np.nan_to_num(old[: len(counted)])):
        return counted
    if found.times is not None and known.grid["unit"] == "number" and known.grid["step"] == 1:
        steps = positions_of(known.grid, found.times)
        inside = (steps >= 0) & (steps < len(old))
        if not (np.abs(old[steps[inside]] - found.values[inside]) > 0).any():
            return steps
    return counted + len(old)


def appended(known: Known, found: Observations) -> History:
    """Return the history with new observations, which may also fill its gaps."""
    placed, old = place(known, found, append=True), known.history.values
    if placed.shift:
        first = times_at(known.grid, np.array([0]))[0]
        raise ValueError(f"Some of these times precede the history, which starts at {first}.")
    rows = np.flatnonzero(placed.steps < len(old))
    steps = placed.steps[rows]
    rows = rows[(~np.isnan(old[steps] + placed.rows.values[rows])).any(axis=1)]
    if len(rows) and known.duplicates == "raise":
        assert placed.rows.times is not None
        earliest = placed.rows.times.show(int(rows[placed.steps[rows].argmin()]))
        raise ValueError(
            f"The history already has {len(rows):,} of these times, from {earliest}. Pass later "
            "ones only, or set duplicates='last' to replace the old values."
        )
    if len(rows):
        steps, values = np.unique(placed.steps[rows]), placed.history.values
        new = lay_out(placed.rows, placed.steps, known.duplicates).values[
            steps - placed.steps.min()
        ]
        pairs = np.tile(np.arange(len(steps)), 2)
        values[steps] = merged(np.vstack([old[steps], new]), pairs, len(steps), known.duplicates)
    return placed.history


def place_times(known: Known, X: Any) -> tuple[History, Ints]:
    """Return the history with the inputs in ``X`` added, and the step of each of its rows."""
    found = read_table(X)
    assert found.times is not None
    if not found.timed().all():
        raise ValueError(f"The time in row {found.timed().argmin()} of X is missing (NaN).")
    inputs, history = _matched_inputs(known, found), known.history
    steps = positions_of(known.grid, found.times)
    if steps.max() >= len(history) + MAX_STEPS:
        raise ValueError(
            f"{found.times.show(int(steps.argmax()))} is {steps.max() - len(history) + 1:,} steps "
            f"after the history, over the limit of {MAX_STEPS:,}."
        )
    table = np.full((max(len(history), steps.max() + 1), inputs.shape[1]), np.nan)
    table[: len(history)] = history.inputs
    table[steps[steps >= 0]] = inputs[steps >= 0]
    return History(history.values, table), steps


def future_inputs(known: Known, X: Any, horizon: int) -> History:
    """Return the history with the inputs of the next ``horizon`` steps, with or without times."""
    history, n_inputs = known.history, known.history.inputs.shape[1]
    if X is None and not n_inputs:
        return history
    if X is None:
        raise ValueError(
            f"The forecaster was fitted with inputs ({known.layout['input_names'] or n_inputs}): "
            f"pass X with their values for the next {horizon} steps."
        )
    if not n_inputs and np.ndim(X) == 2 and np.shape(X)[1] > 1:
        raise ValueError(
            "The forecaster was fitted without inputs, so leave X out. New observations go to "
            "update; inputs known in advance go to fit(X, y)."
        )
    if _has_times(known, X):
        extended, steps = place_times(known, X)
        start = times_at(known.grid, np.array([len(history)]))[0]
        if steps.min() < len(history):
            raise ValueError(f"X has past times: the forecast starts at {start}.")
        n_rows = int(np.isin(len(history) + np.arange(horizon), steps).sum())
    else:
        inputs = _matched(*read_inputs(X), known.layout["input_names"], "input", history.inputs)
        extended, n_rows = History(history.values, np.vstack([history.inputs, inputs])), len(inputs)
    if n_rows < horizon:
        raise ValueError(f"X has rows for only {n_rows} of the next {horizon} steps.")
    if np.isnan(future := extended.inputs[len(history) :][:horizon]).any():
        step, column = np.argwhere(np.isnan(future))[0]
        name = (known.layout["input_names"] or range(1, n_inputs + 1))[column]
        raise ValueError(f"The input {name!r} is missing (NaN) at step {step + 1} of the forecast.")
    return extended


def _has_times(known: Known, X: Any) -> bool:
    """Tell a table that starts with times, or is indexed by dates, from one of inputs alone."""
    if hasattr(X, "iloc") and X.ndim == 2 and holds_dates(X.index):
        return True
    columns, names = list(getattr(X, "columns", [])), known.layout["input_names"]
    if columns and names:
        return columns[0] not in names
    return bool((np.shape(X)[1] if np.ndim(X) == 2 else 1) != known.history.inputs.shape[1])


def _matched_inputs(known: Known, found: Observations) -> Floats:
    names, fitted = found.layout["input_names"], known.layout["input_names"]
    return _matched(found.inputs, names, fitted, "input", known.history.inputs)


def _matched(
    table: Floats, names: list[Any] | None, fitted: list[Any] | None, kind: str, like: Floats
) -> Floats:
    """Put columns in the fitted order. One series may go by any name."""
    named = names and fitted and (kind == "input" or len(fitted) > 1)
    if table.shape[1] != like.shape[1] or (named and set(names or ()) != set(fitted or ())):
        raise ValueError(
            f"The forecaster was fitted with the {kind} columns {fitted or like.shape[1]}, but "
            f"this data has {names or table.shape[1]}."
        )
    if named and names and fitted and names != fitted:
        return table[:, [names.index(name) for name in fitted]]
    return table
