"""What a monitor found in some readings."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from annest._display import Report, Table
from annest._types import Axes, Bools, Floats, Ints
from annest.forecasting._monitor.events import Event
from annest.forecasting._plots import time_axes, with_legend
from annest.forecasting._series import Panel


class Trace(NamedTuple):
    """The steps that were judged, and arrays of steps x series for drawing them."""

    steps: Ints
    values: Floats
    expected: Floats
    lower: Floats
    upper: Floats
    flags: Bools


@dataclass(frozen=True, repr=False, eq=False)
class Anomalies(Report):
    """The result of `Monitor.observe` and `find_anomalies`.

    The first four attributes have a row for each row given, in the same order; a long table
    answers as its pivot would. They are pandas objects for pandas data, and otherwise arrays.

    Attributes
    ----------
    is_anomaly : Series, DataFrame or ndarray
        Whether each reading is flagged. A missing one is not, but is part of an event.
    expected : Series, DataFrame or ndarray
        Its forecast from the readings before it.
    score : Series, DataFrame or ndarray
        Up to 1, how near it came to a limit, in the direction asked for. Above 1 is an anomaly, and
        above 2 one beyond all that the series has done before. NaN where the reading is missing,
        or too near the start of the series to be judged.
    cleaned : Series, DataFrame or ndarray
        The readings with anomalies replaced by their forecasts. Lasting changes stay.
    events : list of Event
        The incidents that these readings are part of, in time order: named tuples of ``start``,
        ``end``, ``n_points``, ``direction``, ``value``, ``expected``, ``score``, ``lasting``,
        ``series``, ``kind``, ``size`` and ``ongoing``.
    """

    is_anomaly: Any
    expected: Any
    score: Any
    cleaned: Any
    events: list[Event]
    _panel: Panel = field(kw_only=True)
    _trace: Trace = field(kw_only=True)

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
        column, times = self._panel.column(series), self._panel.grid.times(self._trace.steps)
        values, expected, lower, upper, flags = (array[:, column] for array in self._trace[1:])
        ax = time_axes(ax, self._panel, column)
        ax.plot(times, values, color="0.25", linewidth=0.9, label="observed")
        ax.plot(times, expected, color="C0", linewidth=0.9, alpha=0.8, label="expected")
        ax.fill_between(times, lower, upper, color="C0", alpha=0.2, linewidth=0, label="limits")
        rings = {"facecolor": "none", "edgecolor": "C3", "zorder": 3}
        ax.scatter(times[flags], values[flags], label="anomaly", **rings)
        # On a linear axis, an attack a hundred times the usual traffic would flatten all the rest.
        known = values[~np.isnan(values)]
        if len(known) and known.min() > 0 and known.max() > 50 * np.median(known):
            ax.set_yscale("log")
        return with_legend(ax)

    def _table(self) -> Table:
        names = [name for name in Event._fields if name != "series" or not self._panel.single]
        columns = {name: [getattr(event, name) for event in self.events] for name in names}
        flags = self._trace.flags
        title = f"{len(self.events):,} event(s): {flags.sum():,} of {flags.size:,} values flagged"
        return Table(columns, title)
