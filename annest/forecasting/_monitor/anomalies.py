"""What a monitor found in some readings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from annest._display import Report, Table
from annest._types import Axes, Bools, Floats, Ints
from annest.forecasting._monitor.events import Event
from annest.forecasting._plots import time_axes, with_legend
from annest.forecasting._series import Panel, Rows


class Trace(NamedTuple):
    """Arrays of steps x series. Their last row is no step: it answers for late readings."""

    values: Floats
    expected: Floats
    upper: Floats
    lower: Floats
    score: Floats
    flags: Bools
    #: The flags that were not taken for a lasting change.
    replaced: Bools


@dataclass(frozen=True, repr=False, eq=False)
class Anomalies(Report):
    """The result of `Monitor.observe` and `find_anomalies`.

    ``is_anomaly``, ``expected``, ``score`` and ``cleaned`` have a row for each row given, in the
    same order; a long table answers as its pivot would. They are pandas objects for pandas data,
    and otherwise arrays.

    Attributes
    ----------
    events : list of Event
        The incidents that these readings are part of, in time order: named tuples of ``start``,
        ``end``, ``n_points``, ``direction``, ``value``, ``expected``, ``score``, ``lasting``,
        ``series``, ``kind``, ``size`` and ``ongoing``.
    """

    events: list[Event]
    _trace: Trace
    #: The rows given, the place of each in the trace, and the step at which the trace starts.
    _rows: Rows
    _places: Ints
    _first_step: int
    _panel: Panel

    # Labelling costs more than judging a reading does, so it waits until it is wanted.

    @cached_property
    def is_anomaly(self) -> Any:
        """Whether each reading is flagged. A missing one is not, but is part of an event."""
        return self._rows.label(self._trace.flags[self._places])

    @cached_property
    def expected(self) -> Any:
        """Each reading's forecast, from the readings before it."""
        return self._rows.label(self._trace.expected[self._places])

    @cached_property
    def score(self) -> Any:
        """Up to 1, how near each reading came to a limit, in the direction asked for.

        Above 1 is an anomaly, and above about 2 one beyond what the series has done before. NaN
        where the reading is missing, or too near the start of the series to be judged.
        """
        return self._rows.label(self._trace.score[self._places])

    @cached_property
    def cleaned(self) -> Any:
        """The readings with anomalies replaced by their forecasts. Lasting changes stay."""
        rows, places, trace = self._rows, self._places, self._trace
        shares = np.bincount(places)[places, None] if rows.duplicates == "sum" else 1
        cleaned = np.where(trace.replaced[places], trace.expected[places] / shares, rows.values)
        return rows.label(cleaned, with_times=True)

    def plot(self, ax: Axes | None = None, *, series: Any = None) -> Axes:
        """Plot the readings with their forecasts and limits, and ring the anomalies.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw.
        series : optional
            The name of the series to draw; by default the first.

        Returns
        -------
        matplotlib Axes
        """
        column = self._panel.column(series)
        values, expected, upper, lower = (array[:-1, column] for array in self._trace[:4])
        flags = self._trace.flags[:-1, column]
        times = self._panel.grid.times(self._first_step + np.arange(len(values)))
        ax = time_axes(ax, self._panel, column)
        ax.plot(times, values, color="0.25", linewidth=0.9, label="observed")
        ax.plot(times, expected, color="C0", linewidth=0.9, alpha=0.8, label="expected")
        ax.fill_between(times, lower, upper, color="C0", alpha=0.2, linewidth=0, label="limits")
        rings: dict[str, Any] = {"facecolor": "none", "edgecolor": "C3", "zorder": 3}
        ax.scatter(times[flags], values[flags], label="anomaly", **rings)
        # On a linear axis, an attack a hundred times the usual traffic would flatten all the rest.
        known = values[~np.isnan(values)]
        if len(known) and known.min() > 0 and known.max() > 50 * np.median(known):
            ax.set_yscale("log")
        return with_legend(ax)

    def _table(self) -> Table:
        names = [name for name in Event._fields if name != "series" or not self._panel.single]
        columns = {name: [getattr(event, name) for event in self.events] for name in names}
        flags = self._trace.flags[:-1]
        title = f"{len(self.events):,} event(s): {flags.sum():,} of {flags.size:,} values flagged"
        return Table(columns, title)
