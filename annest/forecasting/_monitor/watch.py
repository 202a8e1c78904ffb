"""Take readings one step at a time: forecast, judge, record, and keep the history clean.

The model reads a history in which each anomaly is replaced by its forecast, and from which lasting
changes of level are taken out, by a gain and an offset. So it goes on seeing the series that it
learned. Forecasts and limits are renewed at fixed steps, so nothing depends on how the readings
are cut into calls.
"""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from annest._types import Floats, Ints
from annest.forecasting._lagged import Lagged
from annest.forecasting._model import History, Model
from annest.forecasting._monitor.detector import Detector
from annest.forecasting._monitor.events import BRIDGE, Event, EventLog
from annest.forecasting._series import Panel

#: The steps between renewals. A short history gets shorter blocks, so as to have this many.
_BLOCK, _FEWEST_BLOCKS = 24, 12
#: Limits start from the errors over this many past steps; in a large fleet, this many values.
_REPLAYED_STEPS, _REPLAYED_VALUES = 2400, 200_000
#: The median, and one standard deviation to either side of it in a normal distribution.
_LEVELS = np.array([0.16, 0.5, 0.84])
#: A reading below this share of its forecast is silence.
_SILENT = 0.02
_LEAST_OUTAGE_SCORE = 1.1
#: For this many times ``patience``, a return from a new level to the old one is no anomaly.
_GRACE = 12
#: What is kept for each series, and its value at first.
_FRESH = {
    "gain": 1.0,
    "offset": 0.0,
    # The other of the last two levels, and the step until which a return to it is no anomaly.
    "old_gain": 1.0,
    "old_offset": 0.0,
    "grace": -np.inf,
    # During an outage, the reading up to which it goes on.
    "silence": np.nan,
    # The step of the latest reading, and the shortest gap that is an event.
    "last_seen": np.nan,
    "long_gap": 1.0,
}


class Watch:
    """A monitor's state between two steps, which count from the fitted history's first."""

    def __init__(self, model: Model, panel: Panel, rate: float, patience: int) -> None:
        self.model, self.patience = model, patience
        self.block = int(np.clip(len(panel) // _FEWEST_BLOCKS, 1, _BLOCK))
        # The default model forecasts a block at little more cost than a step. But inputs come only
        # with their readings, and a given regressor is at its best one step ahead.
        self.stride = 1 if panel.inputs.size or isinstance(model, Lagged) else self.block
        #: Forecasts from fewer steps than this are too poor to judge by.
        self.warm_up = min(max(model.seasons_, default=0) + self.block, len(panel) // 3)
        self.detector, self.log = Detector(panel.values, rate, self.block), EventLog(patience)
        #: The cycles in which to look for habits, whether or not the model has found them.
        self.cycles = sorted({*model.seasons_, *panel.calendar.seasons} - {1, 2, 3, 4})
        self._replay(panel.history)
        self.start(panel)
        if self.stride > 1:  # The first reading should not have to wait for its forecasts.
            self.prepare(np.zeros((1, panel.values.shape[1])), panel.inputs[:1])

    def start(self, panel: Panel) -> None:
        """Make ready for the step after a history."""
        #: The history, the steps that were dropped from its start, and the rows to be added to it.
        self.panel, self.dropped = panel, 0
        self.recent: list[tuple[Floats, Floats]] = []
        self.step = self.first_step = self.renewed_at = len(panel)
        #: The step at which the forecasts start, and their steps x (median, spread) x series.
        self.origin = 0
        self.forecasts: Floats = np.empty((0, 2, panel.values.shape[1]))
        self.state = {name: np.full(panel.values.shape[1], value) for name, value in _FRESH.items()}
        self.state["last_seen"][~np.isnan(panel.values).all(axis=0)] = self.step - 1
        #: For each series, a row of step, value and forecast for each of its latest anomalies.
        self.hidden: dict[int, Floats] = {}
        self._set_long_gaps()

    def copy(self) -> Self:
        """Return a state that later steps leave alone."""
        twin = copy(self)
        twin.detector, twin.log = copy(self.detector), self.log.copy()
        twin.recent, twin.hidden = self.recent.copy(), self.hidden.copy()
        twin.state = {name: array.copy() for name, array in self.state.items()}
        return twin

    def widen(self, names: list[Any]) -> None:
        """Make room for series that have joined."""

        def padded(array: Floats, fill: float = np.nan) -> Floats:
            joined = np.full((*array.shape[:-1], len(names) - array.shape[-1]), fill)
            return np.concatenate([array, joined], axis=-1)

        panel = self._folded()
        layout = replace(panel.layout, names=names)
        self.panel = replace(panel, values=padded(panel.values), layout=layout)
        self.forecasts = padded(self.forecasts)
        self.state = {name: padded(self.state[name], fill) for name, fill in _FRESH.items()}
        self.detector.widen(len(names))

    def history(self) -> Panel:
        """Return the history without its anomalies, and restated at each series' present level."""
        panel = self.copy()._folded()
        return replace(panel, values=self._to_user(panel.values))

    def prepare(self, values: Floats, inputs: Floats) -> None:
        """Renew the limits and forecasts, if that is due. The rows are those about to be judged."""
        if self.step == self.renewed_at + self.block:
            self.renewed_at = self.step
            self.detector.learn()
            self.panel = self._folded().tail(max(self.model.reach, _FEWEST_BLOCKS * self.block))
            self.dropped = self.step - len(self.panel)
            self._set_long_gaps()
        n_ahead = (self.step - self.first_step) % self.stride
        if not n_ahead:
            self.detector.restart()
        is_idle = (
            np.isnan(values[0]).all() and not (self.state["last_seen"] >= self.renewed_at - 1).any()
        )
        if self.step < self.origin + len(self.forecasts) or self.step < self.warm_up or is_idle:
            return
        self.origin, panel = self.step - n_ahead, self._folded()
        # One-step forecasts are made for many rows at once, and dropped at the first anomaly.
        n_origins = min(len(values), 1 + 64 // values.shape[1]) if self.stride == 1 else 1
        history = History(
            np.vstack([panel.values, self._to_model(values[: n_origins - 1])]),
            np.vstack([panel.inputs, inputs[:n_origins]]),
            panel.calendar,
        )
        self.forecasts = self._forecast(history, self.origin - self.dropped + np.arange(n_origins))

    def judge(self, values: Floats, inputs: Floats) -> tuple[Floats, Ints]:
        """Take in one step.

        Return the expected values, the upper and lower limits, and the scores; and the position of
        the event that each reading is in, or -1.
        """
        state, row = self.state, self.step - self.origin
        median, spread = self.forecasts[row] if row < len(self.forecasts) else [values * np.nan] * 2
        if (state["grace"] >= self.step).any():
            self._allow_return(values, median, spread)
        is_missing, is_silent = np.isnan(values), np.abs(values) <= state["silence"]
        state["silence"][~(is_missing | is_silent)] = np.nan
        seen = self._to_model(values)
        judged = np.where(is_silent, np.nan, seen)
        verdict = self.detector.judge(
            judged, median, spread, lambda j: self._precedent(self._as_read(j), seen[j])
        )
        results = np.vstack([self._to_user(verdict.band), verdict.score])
        expected, score = results[0], results[3]

        positions = np.full(len(values), -1)
        # On a noisy series even a zero may lie within the limits of an error.
        is_low = (np.abs(values) < _SILENT * expected) & (np.abs(score) <= 1)
        for series in np.flatnonzero(is_low).tolist():
            if self._is_never_so_low(series, seen[series]):
                score[series] = -_LEAST_OUTAGE_SCORE
        flagged = np.flatnonzero((np.abs(score) > 1) | is_silent).tolist()
        kept = seen.copy()
        kept[flagged] = verdict.band[0, flagged]
        self.recent.append((kept, inputs))
        for series in flagged:
            if is_silent[series]:
                score[series], kind = -self.log.last(series)["score"], "outage"
            else:
                kind = self._kind(
                    series, values[series], expected[series], verdict.is_sudden[series]
                )
            self._record(series, kind, values[series], expected[series], score[series])
            positions[series] = self.log.latest[series]
            if kind != "outage":
                self._hide(series, seen[series], median[series])
        if flagged and self.stride == 1:
            self.forecasts = self.forecasts[:0]

        gaps = self.step - state["last_seen"]
        for series in np.flatnonzero(is_missing & (gaps >= state["long_gap"])).tolist():
            self.log.add_gap(series, self.step + 1 - int(gaps[series]), self.step)
        state["last_seen"][~is_missing] = self.step
        self.step += 1
        return results, positions

    def fill(self, steps: Ints, values: Floats) -> int:
        """Write late readings into the gaps of the history, and return how many did fill one."""
        panel, is_kept = self._folded(), steps >= self.dropped
        rows, late = steps[is_kept] - self.dropped, self._to_model(values[is_kept])
        table = panel.values.copy()
        table[rows] = np.where(np.isnan(table[rows]), late, table[rows])
        self.panel = replace(panel, values=table)
        return int(np.isnan(panel.values).sum() - np.isnan(table).sum())

    def _replay(self, history: History) -> None:
        """Learn the first limits from the errors over the latest part of a history."""
        most = np.clip(_REPLAYED_VALUES // history.values.shape[1], 4 * self.block, _REPLAYED_STEPS)
        n_steps = min(len(history) - self.warm_up, int(most)) // self.block * self.block
        origins = np.arange(len(history) - n_steps, len(history), self.stride)
        values = history.values[origins[0] :]
        medians, spreads = self._forecast(history, origins).swapaxes(0, 1)
        if isinstance(self.model, Lagged):
            # A regressor errs less on the rows that it has learned than its bands say that it will
            # on new ones. Noise makes up the difference.
            squares = np.ma.masked_invalid((values - medians) ** 2 / (spreads**2 + 1e-200))
            lacking = np.sqrt(1 - squares.mean(axis=0).clip(max=1).filled(1))
            noise = np.random.default_rng(0).standard_normal((n_steps, 1))
            medians = medians + lacking * spreads * noise
        unknown = np.full(values.shape[1], np.nan)
        for row in history.values[max(0, len(history) - int(most)) : origins[0]]:
            self.detector.judge(row, unknown, unknown, float)  # These values only set records.
        self.detector.restart()
        for step, row in enumerate(values):
            precedent = partial(self._precedent_in, history.values[: origins[0] + step + 1])
            self.detector.judge(row, medians[step], spreads[step], precedent)
            if (step + 1) % self.stride == 0:
                self.detector.restart()
            if (step + 1) % self.block == 0:
                self.detector.learn()
        self.detector.accept_past()

    def _forecast(self, history: History, origins: Ints) -> Floats:
        quantiles = self.model.quantiles(history, origins, self.stride, _LEVELS)
        low, median, high = np.moveaxis(np.concatenate(quantiles), -1, 0)
        return np.stack([median, (high - low) / 2], axis=1)

    def _folded(self) -> Panel:
        """Move the recent rows into the history, and return it."""
        if self.recent:
            values, inputs = map(np.array, zip(*self.recent, strict=True))
            values = np.vstack([self.panel.values, values])
            inputs = np.vstack([self.panel.inputs, inputs])
            self.panel, self.recent = replace(self.panel, values=values, inputs=inputs), []
        return self.panel

    def _to_model(self, values: Floats) -> Floats:
        return np.asarray((values - self.state["offset"]) / self.state["gain"])

    def _to_user(self, values: Floats) -> Floats:
        return np.asarray(values * self.state["gain"] + self.state["offset"])

    def _set_long_gaps(self) -> None:
        """Find the gap that polls lost at random, as often as in the past, would seldom leave."""
        is_seen = ~np.isnan(self.panel.values[-_FEWEST_BLOCKS * _BLOCK :])
        n_gaps = (is_seen[:-1] & ~is_seen[1:]).sum(axis=0)
        # Counting gaps rather than their steps keeps one long gap from excusing the next.
        chance = (n_gaps / (is_seen.sum(axis=0) + 1)).clip(1e-12, 0.99)
        self.state["long_gap"] = np.log(self.detector.rate) / np.log(chance)

    def _is_never_so_low(self, series: int, value: float) -> bool:
        """Tell whether a value stands clear below a series' lowest, by the gaps among those."""
        past = self.panel.values[:, series]
        if value >= np.fmin.reduce(past):
            return False
        lowest = np.unique(past[~np.isnan(past)])[:6]
        return len(lowest) == 6 and bool(lowest[0] - value > 3 * np.diff(lowest).mean())

    def _kind(self, series: int, value: float, expected: float, is_sudden: bool) -> str:
        """Tell what kind of event an anomaly would be on its own. Silence starts an outage."""
        if abs(value) < _SILENT * expected:
            # A series that is often idle around this point of its cycle has only gone quiet.
            season = min(self.model.seasons_, default=1)
            past = self._folded().values[-2::-1, series]
            past = past[(np.arange(len(past)) + 3) % season <= 4] * self.state["gain"][series]
            past = past[~np.isnan(past)] + self.state["offset"][series]
            if np.sum(np.abs(past) < _SILENT * expected) <= len(past) / 4:
                self.state["silence"][series] = _SILENT * expected
                return "outage"
        return "drift" if not is_sudden else "spike" if value > expected else "drop"

    def _record(self, series: int, kind: str, value: float, expected: float, score: float) -> None:
        direction, step = "up" if score > 0 else "down", self.step
        value, expected, score = float(value), float(expected), abs(float(score))
        point = Event(step, step, 1, direction, value, expected, score, False, series, kind)
        gap = int(np.nan_to_num(step - 1 - self.state["last_seen"][series]))
        self.log.add(point._replace(size=value - expected), gap)

    def _precedent_in(self, values: Floats, series: int) -> float:
        return self._precedent(values[:-1, series], values[-1, series])

    def _precedent(self, past: Floats, value: float) -> float:
        """Return how near a value is to one at about this point of each of the last cycles."""
        distances, reach = [np.inf], min(self.cycles, default=0) // 48  # Half an hour in a day.
        slack = np.arange(-reach, reach + 1)
        for cycle in self.cycles:
            n_cycles = min(3, (len(past) - reach) // cycle)
            if n_cycles >= 2:
                earlier = past[slack - cycle * np.arange(1, n_cycles + 1)[:, None]]
                distances.append(float(np.fmin.reduce(np.abs(earlier - value), axis=1).max()))
        return float(np.nanmin(distances))

    def _as_read(self, series: int) -> Floats:
        """Return a series' history with its latest anomalies in place."""
        past = np.append(self.panel.values[:, series], [row[series] for row, _ in self.recent])
        steps, values, _ = self.hidden.get(series, np.empty((0, 3))).T
        is_kept = steps >= self.dropped
        past[steps[is_kept].astype(np.intp) - self.dropped] = values[is_kept]
        return past

    def _hide(self, series: int, value: float, median: float) -> None:
        """Keep an anomaly aside, until enough of them show a lasting change."""
        earlier = self.hidden.get(series, np.empty((0, 3)))[-max(self.patience, 256) :]
        self.hidden[series] = np.vstack([earlier, [self.step, value, median]])
        if self.log.last(series)["pending"] >= self.patience:
            self._accept(series, *self.hidden[series][-self.patience :].T)

    def _accept(self, series: int, steps: Floats, values: Floats, medians: Floats) -> None:
        """Take some anomalies for a lasting change of level."""
        # Anomalies that are strewn among normal readings show a new habit, but no new level.
        is_dense = np.ptp(steps) < 2 * self.patience
        gain, offset = _fit_change(values, medians) if is_dense else (1.0, 0.0)
        state, event = self.state, self.log.last(series)
        if state["grace"][series] < self.step:
            state["old_gain"][series] = state["gain"][series]
            state["old_offset"][series] = state["offset"][series]
        state["grace"][series] = self.step + _GRACE * self.patience
        state["offset"][series] += offset * state["gain"][series]
        state["gain"][series] *= gain
        values = (values - offset) / gain
        panel, rows = self._folded(), steps.astype(np.intp) - self.dropped
        self.panel = replace(panel, values=panel.values.copy())
        self.panel.values[rows[rows >= 0], series] = values[rows >= 0]
        self.detector.forget(series)
        del self.hidden[series]
        # A drift has moved the level before, or is still moving it.
        is_drift = event["lasting"] or _is_rising((values - medians) * np.sign(event["size"]))
        self.log.amend(series, lasting=True, pending=0, kind="drift" if is_drift else "shift")

    def _allow_return(self, values: Floats, median: Floats, spread: Floats) -> None:
        """Go back to the old level, where that explains a reading and the new one does not."""
        state = self.state
        old = (values - state["old_offset"]) / state["old_gain"]
        new_error, old_error = np.abs([self._to_model(values), old] - median)
        is_back = (
            (state["grace"] >= self.step) & (old_error < 3 * spread) & (new_error > 3 * spread)
        )
        for name in "gain", "offset":
            pair = state[name], state[f"old_{name}"]
            state[name], state[f"old_{name}"] = np.where(is_back, pair[::-1], pair)
        # One reading may have misled, so the next few can undo the return.
        left = np.where(state["grace"] - self.step > BRIDGE, BRIDGE, _GRACE * self.patience)
        state["grace"] = np.where(is_back, self.step + left, state["grace"])
        if is_back.any() and self.stride == 1:
            self.forecasts = self.forecasts[:0]


def _fit_change(values: Floats, forecasts: Floats) -> tuple[float, float]:
    """Return the gain, or else the offset, that best turns forecasts into the values that came."""
    changes = [(1.0, float(np.median(values - forecasts)))]
    if min(values.min(), forecasts.min()) > 0:
        changes.insert(0, (float(np.median(values / forecasts)), 0.0))
    errors = [np.abs(values - gain * forecasts - offset).sum() for gain, offset in changes]
    # A change that explains little is none: the series has only become rougher.
    is_clear = min(errors) < 0.75 * np.abs(values - forecasts).sum()
    return changes[np.argmin(errors)] if is_clear else (1.0, 0.0)


def _is_rising(errors: Floats) -> bool:
    """Tell whether errors rise with time by more than two and a half standard errors."""
    times = np.arange(len(errors)) - (len(errors) - 1) / 2
    return bool(times @ errors > 2.5 * errors.std() * np.linalg.norm(times))
