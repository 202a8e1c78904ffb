"""Flag the values that a fitted forecaster cannot explain."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from annest._checks import check_integer, check_number, check_option
from annest._display import Report, Table
from annest._types import Bools, Floats, Ints
from annest.forecasting._grid import times_at
from annest.forecasting._labels import labelled_rows, labelled_times, series_names
from annest.forecasting._placing import Known, place
from annest.forecasting._plots import draw_anomalies, series_column, time_axes
from annest.forecasting._reading import read
from annest.forecasting._scorer import unwrapped
from annest.forecasting._screening import Rules, Screened, screen

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from annest.forecasting._forecaster import SlidingWindowForecaster


def find_anomalies(
    fitted: SlidingWindowForecaster,
    X: Any,
    y: Any = None,
    *,
    false_alarm_rate: float = 0.001,
    direction: str = "both",
    min_duration: int = 1,
    patience: int = 24,
) -> Anomalies:
    """Flag values that lie too far from their one-step forecasts.

    Values are judged in time order, each from earlier ones only. An anomaly is replaced by its
    forecast, so that it does not bend the forecasts after it.

    Parameters
    ----------
    fitted : SlidingWindowForecaster
        A forecaster fitted on mostly normal data. It is left as it is.
    X, y
        The values to judge, in either form that `SlidingWindowForecaster.fit` takes. Usually they
        follow the history; they may also repeat it.
    false_alarm_rate : float, default=0.001
        The share of normal values to flag, going by the out-of-sample errors in the history.
    direction : {"both", "up", "down"}, default="both"
        Whether to report values above the forecast, below it, or both.
    min_duration : int, default=1
        Report only runs of at least this many anomalies in a row.
    patience : int, default=24
        After this many anomalies within twice as many steps, the change is taken to last: the
        alarm ends, and the new level is the normal one. It is at least ``min_duration``. An
        anomaly at the same moment of three cycles in a row is likewise taken into the season.

    Returns
    -------
    Anomalies
        The flags, and the events that they form. It prints as a table of events.

    Examples
    --------
    >>> from annest import SlidingWindowForecaster
    >>> from annest.datasets import make_traffic
    >>> traffic = make_traffic(700, random_state=0)
    >>> traffic[650] *= 3
    >>> model = SlidingWindowForecaster().fit(traffic[:600])
    >>> found = find_anomalies(model, traffic[600:])
    >>> int(found.score.argmax()), bool(found.is_anomaly[50])
    (50, True)
    """
    check_number("false_alarm_rate", false_alarm_rate, above=0, at_most=0.25)
    check_option("direction", direction, ("both", "up", "down"))
    min_duration = check_integer("min_duration", min_duration)
    patience = max(check_integer("patience", patience), min_duration)
    fitted, X = unwrapped(fitted, X)
    known, found = fitted._known(), read(X, y)
    placed = place(known, found)
    steps, actual = placed.steps, placed.history.values

    # Both directions are always screened: a dip that went unreplaced would bend later forecasts.
    rules = Rules(false_alarm_rate / (2 if direction == "both" else 1), patience, fitted.seasons_)
    first, last = int(steps.min()), int(steps.max())
    screened = screen(fitted._past_errors(), placed.history, first, last + 1, rules)
    score = {"both": np.abs(screened.score), "up": screened.score, "down": -screened.score}[
        direction
    ]
    runs = _runs(score, min_duration)
    flags = np.zeros(actual.shape, dtype=bool)
    for series, run in runs:
        flags[run, series] = True

    shares = np.bincount(steps)[steps, None] if known.duplicates == "sum" else 1
    replaced = (flags & ~screened.lasting)[steps]
    cleaned = np.where(replaced, screened.expected[steps] / shares, placed.rows.values)
    positions = steps - placed.shift

    def rows(values: Any, *, with_times: bool = False) -> Any:
        return labelled_rows(values, found, known.layout, with_times=with_times)

    return Anomalies(
        is_anomaly=rows(flags[steps]),
        expected=rows(screened.expected[steps]),
        score=rows(score[steps]),
        cleaned=rows(cleaned, with_times=True),
        events=_events(runs, screened, actual, known, placed.shift),
        _known=known,
        _drawn=(positions, actual[steps], screened.expected[steps], flags[steps]),
    )


class Event(NamedTuple):
    """A run of anomalies in one series."""

    #: The times of its first and last anomalies, and how many it has.
    start: Any
    end: Any
    n_points: int
    #: The direction, value, forecast and score of its most extreme point.
    direction: str
    value: float
    expected: float
    score: float
    #: Whether it was taken for the start of a lasting change.
    lasting: bool
    series: Any


def _runs(score: Floats, min_duration: int) -> list[tuple[int, Ints]]:
    """Return the series and steps of each long enough run. A missing value does not end one."""
    runs = []
    for series, column in enumerate(score.T):
        judged = np.flatnonzero(~np.isnan(column))
        edges = np.flatnonzero(np.diff(column[judged] > 1, prepend=False, append=False))
        runs += [(series, judged[a:b]) for a, b in edges.reshape(-1, 2) if b - a >= min_duration]
    return sorted(runs, key=lambda run: (run[1][0], run[0]))


def _events(
    runs: list[tuple[int, Ints]], screened: Screened, actual: Floats, known: Known, shift: int
) -> list[Event]:
    names = series_names(known.layout, actual.shape[1])
    ends = np.array([run[[0, -1]] for _, run in runs], dtype=np.intp).ravel()
    times = list(labelled_times(known.grid, known.layout, ends - shift))
    events = []
    for (series, run), start, end in zip(runs, times[::2], times[1::2], strict=True):
        peak = run[np.abs(screened.score[run, series]).argmax()], series
        events.append(
            Event(
                start=start,
                end=end,
                n_points=len(run),
                direction="up" if screened.score[peak] > 0 else "down",
                value=float(actual[peak]),
                expected=float(screened.expected[peak]),
                score=float(abs(screened.score[peak])),
                lasting=bool(screened.lasting[run, series].any()),
                series=names[series],
            )
        )
    return events


@dataclass(frozen=True, repr=False, eq=False)
class Anomalies(Report):
    """The result of `find_anomalies`.

    The first four attributes have a row for each row given, in the same order. They are pandas
    objects for a pandas series, and otherwise arrays of shape (n_times,) or (n_times, n_series).

    Attributes
    ----------
    is_anomaly : Series, DataFrame or ndarray
        Whether each value is flagged.
    expected : Series, DataFrame or ndarray
        Its one-step forecast.
    score : Series, DataFrame or ndarray
        Its error in the direction asked for, as a multiple of the limit: above 1 is an anomaly.
        NaN where the value is missing, or too near the start of the series to be judged.
    cleaned : Series, DataFrame or ndarray
        The values with anomalies replaced by their forecasts, for ``update``. Lasting changes stay.
    events : list of Event
        The runs of anomalies in time order: named tuples of ``start``, ``end``, ``n_points``,
        ``direction``, ``value``, ``expected``, ``score``, ``lasting`` and ``series``.
    """

    is_anomaly: Any
    expected: Any
    score: Any
    cleaned: Any
    events: list[Event]
    _known: Known = field(kw_only=True)
    _drawn: tuple[Ints, Floats, Floats, Bools] = field(kw_only=True)

    def plot(self, ax: Axes | None = None, *, series: Any = None) -> Axes:
        """Plot the values with their forecasts, and ring the anomalies.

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
        grid, layout = self._known.grid, self._known.layout
        positions, actual, expected, flags = self._drawn
        column = series_column(layout, actual.shape[1], series)
        ax = time_axes(ax, grid, layout, column)
        times = times_at(grid, positions)
        return draw_anomalies(ax, times, actual[:, column], expected[:, column], flags[:, column])

    def _table(self) -> Table:
        names = Event._fields[: -1 if self._known.layout["single"] else None]
        columns = {name: [getattr(event, name) for event in self.events] for name in names}
        flags = self._drawn[3]
        title = f"{len(self.events):,} event(s): {flags.sum():,} of {flags.size:,} values flagged"
        return Table(columns, title)
