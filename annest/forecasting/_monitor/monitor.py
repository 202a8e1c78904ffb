"""Watch series for readings that a fitted forecaster cannot explain."""

from typing import Any

import numpy as np

from annest._checks import check_integer, check_number, check_option, warn
from annest._estimator import Saved, atomic
from annest._types import Floats, Ints
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._monitor.anomalies import Anomalies, Trace
from annest.forecasting._monitor.events import Event
from annest.forecasting._monitor.watch import Watch
from annest.forecasting._scorer import unwrapped
from annest.forecasting._series import Rows
from annest.forecasting._series.rows import check_size, lay_out, refuse_strays

#: A gap of more steps than this may be a mistyped date, and is looked into.
_LONGEST_PLAIN_GAP = 5000
_SIGNS = {"up": 1, "down": -1}


class Monitor(Saved):
    """Watch one series or a fleet, and turn what the forecasts cannot explain into events.

    Each reading is judged from earlier ones only: alone, and together with those before it. The
    limits come from the errors that its own series has had. However the readings are cut into
    calls, and across a save, scores and events are the same.

    Parameters
    ----------
    fitted : SlidingWindowForecaster
        A forecaster fitted on mostly normal data. It is left as it is.
    false_alarm_rate : float, default=0.001
        The share of normal readings to flag.
    direction : {"both", "up", "down"}, default="both"
        Whether to report readings above the forecast, below it, or both. "up" leaves out outages
        and missing readings too.
    min_duration : int, default=1
        Report only events with at least this many affected steps in a row.
    patience : int, default=24
        After this many anomalies in one event, the change is taken to last: the alarm ends, and
        the new level is the normal one. It is at least ``min_duration``. An outage never ends so.

    Examples
    --------
    >>> from annest.datasets import make_traffic
    >>> traffic = make_traffic(700, random_state=0)
    >>> monitor = Monitor(SlidingWindowForecaster().fit(traffic[:690]))
    >>> for reading in [*traffic[690:], 0, 0, 0]:
    ...     found = monitor.observe([reading])
    >>> [(event.kind, event.n_points, event.ongoing) for event in monitor.events]
    [('outage', 3, True)]
    """

    def __init__(
        self,
        fitted: SlidingWindowForecaster,
        *,
        false_alarm_rate: float = 0.001,
        direction: str = "both",
        min_duration: int = 1,
        patience: int = 24,
    ) -> None:
        rate = check_number("false_alarm_rate", false_alarm_rate, above=0, at_most=0.25)
        check_option("direction", direction, ("both", "up", "down"))
        self._direction, self._min_duration = direction, check_integer("min_duration", min_duration)
        patience = max(check_integer("patience", patience), self._min_duration)
        fitted, _ = unwrapped(fitted, None)
        panel = fitted._panel()
        # Both directions are always judged: a dip that went unreplaced would bend later forecasts.
        self._watch = Watch(
            fitted.model_, panel, rate / (2 if direction == "both" else 1), patience
        )
        self._fitted = fitted._with_panel(panel.tail(1))
        #: The state before the latest step, and its rows. More of them may come, from other series.
        self._open: tuple[Watch, Floats] | None = None
        #: The two above as they were before the latest step, if that came alone after a long gap.
        self._before_leap: tuple[Watch, tuple[Watch, Floats] | None] | None = None

    @property
    def events(self) -> list[Event]:
        """All events so far, in the order in which they began. See `Anomalies`."""
        return self._labelled([*filter(self._is_reported, range(len(self._watch.log.events)))])

    @property
    def forecaster(self) -> SlidingWindowForecaster:
        """The forecaster, with the latest readings as its history.

        Anomalies are replaced by their forecasts, and older readings are restated at the new level
        after a lasting change.
        """
        panel = self._watch.history()
        return self._fitted._with_panel(panel.head(len(panel)))

    @atomic
    def observe(self, X: Any, y: Any = None) -> Anomalies:
        """Judge new readings, and take them in.

        Parameters
        ----------
        X, y
            The readings, in either form that `SlidingWindowForecaster.fit` takes. Those from
            before the latest step that was judged are not judged again.

        Returns
        -------
        Anomalies
            A flag for each reading, and the events that these readings began or added to.
        """
        watch, is_first = self._watch.copy(), self._open is None
        rows = watch.panel.align(X, y, after=None if is_first else watch.step - watch.dropped)
        steps = rows.steps + watch.dropped
        if self._before_leap and self._before_leap[0].step <= steps.max() < watch.step - 1:
            (time,) = watch.panel.times(np.array([watch.step - 1 - watch.dropped]))
            warn(
                f"Readings go on from long before the last one, of {time}, which is therefore "
                "dropped. If its time was right, pass it again in its turn."
            )
            (self._watch, self._open), self._before_leap = self._before_leap, None
            return self.observe(X, y)
        if (new := np.unique(steps[steps >= watch.step])).size:
            is_leap = len(new) == 1 and new[0] > watch.step + watch.block
            self._before_leap = (self._watch, self._open) if is_leap else None
        if steps.max() > watch.step + _LONGEST_PLAIN_GAP:
            refuse_strays(watch.panel.grid, rows, watch.step - watch.dropped)
        # A row holds the inputs and then the values, so that series can join at its end.
        table, n_inputs = np.hstack([rows.inputs, rows.values]), rows.inputs.shape[1]
        all_steps = steps
        if is_first and steps.min() < watch.step:  # The history itself is being screened.
            panel, shift = watch.panel.place(rows)
            all_steps = steps = steps + shift
            watch.start(panel.head(int(steps.min())))
        elif self._open and (steps == watch.step - 1).any():
            before, earlier = self._open
            watch, all_steps = before.copy(), np.append(np.full(len(earlier), before.step), steps)
            joined = np.full((len(earlier), table.shape[1] - earlier.shape[1]), np.nan)
            table = np.vstack([np.hstack([earlier, joined]), table])
        if rows.values.shape[1] > watch.panel.values.shape[1]:
            watch.widen(rows.names or [])

        first, is_late = watch.step, steps < watch.step
        if is_late.any() and watch.fill(steps[is_late], rows.values[is_late]):
            warn(
                "Some readings came after later ones, and fill gaps in the history without being "
                "judged. Pass readings in time order, with all series together."
            )
        # Late rows go to an extra last step, which is not judged.
        n_steps = max(0, int(steps.max()) + 1 - first)
        check_size(n_steps, 6 * table.shape[1])
        places = np.where(all_steps < first, n_steps, all_steps - first)
        inputs = lay_out(table[:, :n_inputs], places, n_steps + 1, "mean")
        values = lay_out(table[:, n_inputs:], places, n_steps + 1, rows.duplicates)

        results = np.full((n_steps + 1, 4, values.shape[1]), np.nan)
        positions = np.full(values.shape, -1)
        for row in range(n_steps):
            watch.prepare(values[row:-1], inputs[row:-1])
            if row == n_steps - 1:
                self._open = watch.copy(), table[places == row]
            results[row], positions[row] = watch.judge(values[row], inputs[row])
        self._watch = watch
        return self._result(rows, places[-len(steps) :], values, results, positions)

    def _result(
        self, rows: Rows, places: Ints, values: Floats, results: Floats, positions: Ints
    ) -> Anomalies:
        """Label the results of the steps just judged. ``places`` has the step of each row."""
        watch, n_steps = self._watch, len(values) - 1
        expected, upper, lower, score = results.swapaxes(0, 1)
        score = np.abs(score) if self._direction == "both" else _SIGNS[self._direction] * score
        touched = [p for p in watch.log.since(watch.step - n_steps) if self._is_reported(p)]
        passing = [p for p in touched if not watch.log.events[p]["lasting"]]
        flags, replaced = (np.isin(positions, some) & (score > 1) for some in (touched, passing))
        trace = Trace(values, expected, upper, lower, score, flags, replaced)
        first_step = watch.step - watch.dropped - n_steps
        return Anomalies(self._labelled(touched), trace, rows, places, first_step, watch.panel)

    def _is_reported(self, position: int) -> bool:
        event = self._watch.log.events[position]
        is_wanted = self._direction in ("both", event["direction"])
        return bool(is_wanted and event["longest"] >= self._min_duration)

    def _labelled(self, positions: list[int]) -> list[Event]:
        """Return events of the log with times and names, in the order in which they began."""
        watch, events = self._watch, self._watch.log.events
        if not positions:
            return []
        positions = sorted(positions, key=lambda p: (events[p]["start"], events[p]["series"]))
        steps = np.array([[events[p]["start"], events[p]["end"]] for p in positions]).ravel()
        times, names = list(watch.panel.times(steps - watch.dropped)), watch.panel.names
        labelled = []
        for position, start, end in zip(positions, times[::2], times[1::2], strict=True):
            event, series = events[position], events[position]["series"]
            is_latest = watch.log.latest[series] == position and event["pending"] > 0
            ongoing = bool(is_latest and event["end"] >= watch.state["last_seen"][series])
            event = event | {
                "start": start,
                "end": end,
                "series": names[series],
                "ongoing": ongoing,
            }
            labelled.append(Event(*(event[name] for name in Event._fields)))
        return labelled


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
    """Flag the readings that a forecaster cannot explain, by one call of a new `Monitor`.

    Parameters
    ----------
    fitted : SlidingWindowForecaster
        A forecaster fitted on mostly normal data. It is left as it is.
    X, y
        The readings, in either form that `SlidingWindowForecaster.fit` takes. Usually they follow
        the history; they may also repeat it.
    false_alarm_rate, direction, min_duration, patience
        As for `Monitor`.

    Returns
    -------
    Anomalies
        The flags, and the events that they form. It prints as a table of events.

    Examples
    --------
    >>> from annest.datasets import make_traffic
    >>> traffic = make_traffic(700, random_state=0)
    >>> traffic[650] *= 3
    >>> found = find_anomalies(SlidingWindowForecaster().fit(traffic[:600]), traffic[600:])
    >>> int(found.score.argmax()), bool(found.is_anomaly[50])
    (50, True)
    """
    fitted, X = unwrapped(fitted, X)
    return Monitor(
        fitted,
        false_alarm_rate=false_alarm_rate,
        direction=direction,
        min_duration=min_duration,
        patience=patience,
    ).observe(X, y)
