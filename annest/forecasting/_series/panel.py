"""Series on their grid: read them, add later rows, and label answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from annest._frames import holds_dates, make_frame, make_labels, read_frame
from annest._types import Floats, Ints
from annest.forecasting._model import Calendar, History
from annest.forecasting._series import matching
from annest.forecasting._series.calendar import (
    DatedCalendar,
    check_horizon,
    read_holidays,
    steps_in,
)
from annest.forecasting._series.grid import Grid
from annest.forecasting._series.labels import series_frame, time_labels, written
from annest.forecasting._series.reading import Observations, column_names, read_inputs, read_rows
from annest.forecasting._series.roles import Layout
from annest.forecasting._series.rows import Rows, check_size, lay_out, refuse_strays
from annest.forecasting._series.spacing import find_grid


@dataclass(frozen=True)
class Panel:
    """Values (steps x series) and inputs (steps x inputs), and what is known of their table."""

    grid: Grid
    layout: Layout
    values: Floats
    inputs: Floats
    #: Sorted days since 1970.
    holidays: Ints
    duplicates: str
    #: The latest time that a row has had. A later one is a new reading, even within the same step.
    latest: float = -np.inf

    @classmethod
    def of(cls, found: Observations, duplicates: str = "raise", holidays: Any = None) -> Self:
        """Find the grid of some observations, and lay them out on it."""
        grid = find_grid(found, must_be_even=duplicates == "raise")
        rows = matching.rows_of(found, grid, found.layout, duplicates, first_step=0)
        refuse_strays(grid, rows)
        first, values, inputs = rows.merged()
        grid = replace(grid, start=first)
        days = read_holidays(holidays, grid, len(values))
        return cls(grid, found.layout, values, inputs, days, duplicates, float(rows.times.max()))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[Any]:
        """The series' names, or their numbers if they have none."""
        return self.layout.names or list(range(self.values.shape[1]))

    @property
    def single(self) -> bool:
        """Whether there is one series, which has no axis of its own in answers."""
        return bool(self.values.shape[1] == 1)

    @cached_property
    def calendar(self) -> Calendar:
        """What models may know of the dates."""
        return Calendar() if self.grid.unit == "number" else DatedCalendar(self.grid, self.holidays)

    @property
    def history(self) -> History:
        """What a model is given."""
        return History(self.values, self.inputs, self.calendar)

    def head(self, n_steps: int) -> Self:
        """Return the first steps."""
        latest = self.grid.tick(n_steps - 1)
        return replace(
            self, values=self.values[:n_steps], inputs=self.inputs[:n_steps], latest=latest
        )

    def tail(self, n_steps: int) -> Self:
        """Return the last steps, which then count from 0."""
        cut = max(0, len(self) - n_steps)
        grid = replace(self.grid, start=self.grid.start + cut)
        return replace(self, grid=grid, values=self.values[cut:], inputs=self.inputs[cut:])

    def column(self, series: Any) -> int:
        """Return the column of the series that is named, or of the first."""
        if series is not None and series not in self.names:
            raise ValueError(f"series must be one of {self.names}, got {series!r}.")
        return 0 if series is None else self.names.index(series)

    def n_steps(self, horizon: Any, name: str = "horizon") -> int:
        """Return the steps in a count of them or a duration, given as the argument ``name``."""
        count, ticks = check_horizon(horizon, name)
        if ticks and self.grid.unit == "number":
            raise ValueError(
                f"The series has no dates, so {name} must count steps, got {horizon!r}."
            )
        return count or steps_in(ticks, self.grid, len(self))

    # Later rows

    def align(self, X: Any, y: Any = None, *, after: int | None = None) -> Rows:
        """Read later rows, and find their steps and series.

        Values without times start at the step ``after``. Without that they follow the history,
        unless they plainly are its start.
        """
        found = read_rows(X, y, fitted=self.layout)
        if after is None:
            after = matching.first_step(found, self.grid, self.values)
        return matching.rows_of(found, self.grid, self.layout, self.duplicates, after)

    def place(self, rows: Rows) -> tuple[Self, int]:
        """Write rows over the history. Also return the steps by which they precede it."""
        refuse_strays(self.grid, rows, len(self))
        first, *parts = rows.merged()
        shift = max(0, -first)
        n_steps = shift + max(len(self), first + len(parts[0]))
        check_size(n_steps, sum(part.shape[1] for part in parts))
        tables = []
        for old, new in zip((self.values, self.inputs), parts, strict=True):
            table = np.full((n_steps, new.shape[1]), np.nan)
            table[shift : shift + len(old), : old.shape[1]] = old
            np.copyto(table[shift + first :][: len(new)], new, where=~np.isnan(new))
            tables.append(table)
        grid = replace(self.grid, start=self.grid.start - shift)
        layout = replace(self.layout, names=rows.names, n_series=tables[0].shape[1])
        latest = max(self.latest, float(rows.times.max()))
        panel = replace(self, values=tables[0], inputs=tables[1], latest=latest)
        return replace(panel, grid=grid, layout=layout), shift

    def append(self, rows: Rows) -> Self:
        """Add new rows to the history. They may also fill its gaps."""
        panel, shift = self.place(rows)
        if shift:
            start = self.grid.show(self.grid.tick(0))
            raise ValueError(f"Some of these times precede the history, which starts at {start}.")
        inside, n_series = rows.steps < len(self), self.values.shape[1]
        steps = rows.steps[inside]
        meets = ~np.isnan(self.values[steps] + rows.values[inside, :n_series]).all(axis=1)
        repeated = rows.times[inside][meets & (rows.times[inside] <= self.latest)]
        if len(repeated) and self.duplicates == "raise":
            raise ValueError(
                f"The history already has {len(repeated):,} of these times, from "
                f"{self.grid.show(float(repeated.min()))}. Pass later ones only, or set "
                "duplicates='last' to replace the old values."
            )
        if len(met := np.unique(steps[meets])):
            is_met = np.isin(rows.steps, met)
            both = np.vstack([self.values[met], rows.values[is_met, :n_series]])
            ranks = met.searchsorted(np.append(met, rows.steps[is_met]))
            panel.values[met, :n_series] = lay_out(both, ranks, len(met), self.duplicates)
        return panel

    def with_times(self, X: Any) -> tuple[History, Ints]:
        """Return the history with the inputs in ``X`` added, and the step of each of its rows."""
        found = read_inputs(X, "auto", self.layout)
        assert found.times is not None
        if (is_missing := np.isnan(found.times)).any():
            raise ValueError(f"The time in row {is_missing.argmax()} of X is missing (NaN).")
        inputs = matching.ordered_inputs(found.inputs, found.layout.input_names, self.layout)
        steps = matching.steps_of(found, found.times, self.grid)
        n_steps = max(len(self), int(steps.max()) + 1)
        check_size(n_steps, inputs.shape[1])
        table = np.full((n_steps, inputs.shape[1]), np.nan)
        table[: len(self)] = self.inputs
        table[steps[steps >= 0]] = inputs[steps >= 0]
        return replace(self.history, inputs=table), steps

    def future(self, X: Any, horizon: int) -> History:
        """Return the history with the inputs of the next steps, given with or without times."""
        names, n_inputs = self.layout.input_names, self.inputs.shape[1]
        if X is None and n_inputs:
            raise ValueError(
                f"The forecaster was fitted with inputs ({names or n_inputs}): pass X with their "
                f"values for the next {horizon} steps."
            )
        if X is None:
            return self.history
        frame = read_frame(X, self.layout.spellings)
        if not n_inputs and len(frame.columns) > 1:
            raise ValueError(
                "The forecaster was fitted without inputs, so leave X out. New observations go to "
                "update; inputs known in advance go to fit(X, y)."
            )
        given = column_names(frame, frame.columns)
        has_times = (
            not set(given) <= set(names) if given and names else len(frame.columns) != n_inputs
        )
        if has_times or any(map(holds_dates, frame.index)):
            history, steps = self.with_times(X)
            if steps.min() < len(self):
                start = self.grid.show(self.grid.tick(len(self)))
                raise ValueError(f"X has past times: the forecast starts at {start}.")
        else:
            inputs = matching.ordered_inputs(frame.as_numbers(), given, self.layout)
            history = replace(self.history, inputs=np.vstack([self.inputs, inputs]))
            steps = len(self) + np.arange(len(inputs))
        if (n_rows := len(np.unique(steps[steps < len(self) + horizon]))) < horizon:
            raise ValueError(f"X has rows for only {n_rows} of the next {horizon} steps.")
        if (is_missing := np.isnan(history.inputs[len(self) :][:horizon])).any():
            step, column = np.argwhere(is_missing)[0]
            name = (names or range(1, n_inputs + 1))[column]
            raise ValueError(
                f"The input {name!r} is missing (NaN) at step {step + 1} of the forecast."
            )
        return history

    # Answers

    def times(self, steps: Ints) -> Any:
        """Return the times of steps: an index for pandas, a series for polars, else an array."""
        times = time_labels(self.grid, self.layout, steps)
        return make_labels(self.layout.library, self.layout.time_name, times)

    def label(self, values: Floats, steps: Ints, last_axis: Sequence[Any] | None = None) -> Any:
        """Label an array of steps x series, or of steps x series x ``last_axis``.

        A frame has two axes only, so in the second case it has a row per time and series.
        """
        library, n_series = self.layout.library, values.shape[1]
        if library == "numpy" or (library != "pandas" and self.layout.time_name is None):
            return values[:, 0] if self.single else values
        rows = steps if last_axis is None else np.repeat(steps, n_series)
        keys = {self.layout.time_name: time_labels(self.grid, self.layout, rows)}
        if last_axis is None:
            return series_frame(library, values, self.layout.names, keys)
        if not self.single:
            names = self.names if library == "pandas" else written(self.names, n_series)
            keys["series"] = names * len(steps)
        return make_frame(library, values.reshape(-1, len(last_axis)), last_axis, keys)
