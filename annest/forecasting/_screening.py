"""Screen values in time order against one-step forecasts that earlier anomalies have not bent."""

from dataclasses import dataclass

import numpy as np

from annest._types import Bools, Floats, Ints
from annest.forecasting._engine import floor_of, run
from annest.forecasting._history import History
from annest.forecasting._uncertainty import PastErrors, quantiles, recent_size

#: Limits widen with the mean error over this many steps, and never narrow.
_SPAN = 240
#: The extreme errors that the tail is fitted to, and how many of them may be anomalies themselves.
_TAIL, _SUSPECT = 20, 3
#: For this many times ``patience``, a return from a new level to the old one is no anomaly.
_GRACE = 12
#: Steps are forecast in batches, which an anomaly cuts short.
_FIRST_BATCH, _LARGEST_BATCH = 32, 4096


@dataclass(frozen=True)
class Screened:
    """Arrays of steps x series."""

    expected: Floats
    #: The error as a multiple of its limit: beyond 1 or -1 is an anomaly.
    score: Floats
    #: Anomalies that turned out to start a lasting change.
    lasting: Bools


def screen(
    past: PastErrors, history: History, start: int, stop: int, tail_rate: float, patience: int
) -> Screened:
    """Screen the steps from ``start`` to ``stop``, with ``tail_rate`` false alarms on each side."""
    screener = _Screener(past, history, start, tail_rate, patience)
    step, batch = start, _FIRST_BATCH
    while step < stop:
        flagged = screener.judge(step, min(step + batch, stop))
        if flagged is None:
            step, batch = step + batch, min(2 * batch, _LARGEST_BATCH)
        else:
            screener.react(flagged)
            step, batch = flagged + 1, _FIRST_BATCH
    return Screened(screener.expected, screener.score, screener.lasting)


class _Screener:
    """The state of a pass through the data.

    The models read ``seen``: the values less ``offset``, the sum of the lasting changes so far, and
    with each anomaly replaced by its forecast. So they go on seeing the series that they learned.
    """

    def __init__(
        self, past: PastErrors, history: History, start: int, tail_rate: float, patience: int
    ) -> None:
        self.past, self.history, self.patience = past, history, patience
        self.reach = max(int(model["recipe"]["lags"][-1]) for model in past.models)
        self.warm_up = max(model["recipe"]["warm_up"] for model in past.models)
        self.growth = _growth(past, patience)
        scaled = past.one_step / _scales(past.one_step, past.usual)[:-1]
        self.up, self.down = (
            np.array([_tail_limit(sign * column, tail_rate) for column in scaled.T])
            for sign in (1, -1)
        )

        shape = history.values.shape
        self.seen = history.values.copy()
        self.expected, self.score = np.full(shape, np.nan), np.full(shape, np.nan)
        self.lasting = np.zeros(shape, dtype=bool)
        #: Errors in full, and cut down to their limits for measuring the local scale.
        self.errors, self.tamed = np.full(shape, np.nan), np.full(shape, np.nan)
        self.tamed[: min(start, len(past.one_step))] = past.one_step[:start]
        self.offset, self.last_change = np.zeros(shape[1]), np.zeros(shape[1])
        self.changed_at = np.full(shape[1], -np.inf)
        #: How many values in a row have been replaced.
        self.streak = np.zeros(shape[1], dtype=np.intp)

    def judge(self, start: int, stop: int) -> int | None:
        """Record the steps up to the first anomaly, and return its step, if there is one."""
        past, actual, steps = self.past, self.history.values[start:stop], np.arange(start, stop)
        self.seen[start:stop] = self._shifted(actual, -self.offset)
        oldest = max(0, min(start - self.reach, int(self.history.latest_before(steps[:1]).min())))
        window = History(self.seen[oldest:stop], self.history.filled_inputs[oldest:stop])
        expected = self._shifted(run(past.models, window, steps - oldest, 1)[:, 0], self.offset)
        if self.offset.any():
            expected = np.maximum(expected, floor_of(past.models[0], window, steps - oldest))
        errors = past.warp(actual) - past.warp(expected)
        errors[steps[:, None] < self.history.first + self.warm_up] = np.nan

        earlier = self.tamed[max(0, start - _SPAN) : start]
        scales = _scales(np.vstack([earlier, errors]), past.usual)[len(earlier) : -1]
        # After replaced values the forecast is in truth one of several steps, and less sure.
        scales[0] *= self.growth[
            np.minimum(self.streak, len(self.growth) - 1), np.arange(len(self.up))
        ]
        score = errors / (scales * np.where(errors > 0, self.up, self.down))
        alarms = np.flatnonzero((np.abs(score) > 1).any(axis=1))
        count = int(alarms[0]) + 1 if len(alarms) else len(steps)

        done = slice(start, start + count)
        self.expected[done], self.score[done] = expected[:count], score[:count]
        self.errors[done] = errors[:count]
        self.tamed[done] = errors[:count] / np.maximum(1, np.abs(score[:count]))
        self.streak = np.where(np.abs(score[count - 1]) > 1, self.streak * (count == 1) + 1, 0)
        return start + count - 1 if len(alarms) else None

    def react(self, step: int) -> None:
        """Replace the anomalies at a step, or take them as the start or end of a change."""
        recent = slice(max(0, step + 1 - 2 * self.patience), step + 1)
        for series in np.flatnonzero(np.abs(self.score[step]) > 1):
            error, change = self.errors[step, series], self.last_change[series]
            score_if_back = self.score[step, series] * (error + change) / error
            if step - self.changed_at[series] <= _GRACE * self.patience and abs(score_if_back) <= 1:
                self.score[step, series], self.tamed[step, series] = score_if_back, error + change
                self._change_level(series, -change, np.array([step]))
                self.changed_at[series] = -np.inf
                continue
            self.seen[step, series] = self._shifted(self.expected[step], -self.offset)[series]
            pending = (np.abs(self.score[recent, series]) > 1) & ~self.lasting[recent, series]
            if pending.sum() >= self.patience:
                steps = recent.start + np.flatnonzero(pending)
                self.lasting[steps, series] = True
                self._change_level(series, float(np.median(self.errors[steps, series])), steps)

    def _change_level(self, series: int, change: float, steps: Ints) -> None:
        self.offset[series] += change
        self.last_change[series], self.changed_at[series], self.streak[series] = (
            change,
            steps[-1],
            0,
        )
        self.seen[steps, series] = self._shifted(self.history.values[steps], -self.offset)[
            :, series
        ]

    def _shifted(self, values: Floats, offset: Floats) -> Floats:
        return np.where(offset != 0, self.past.unwarp(self.past.warp(values) + offset), values)


def _scales(errors: Floats, usual: Floats) -> Floats:
    return np.maximum(recent_size(errors, _SPAN, usual), usual)


def _growth(past: PastErrors, patience: int) -> Floats:
    """Return how much larger errors are at each step ahead than at the first: steps x series."""
    limits = [model["recipe"]["direct"] or patience for model in past.models]
    horizon = max(1, min(*limits, len(past.history) // 8))
    sizes = quantiles(np.abs(past.paths(horizon, 10)), [0.8])[0] + 1e-3
    return np.maximum.accumulate(sizes / sizes[0])


def _tail_limit(errors: Floats, rate: float) -> float:
    """Return the size that errors exceed at ``rate``, going on past the data by an exponential tail."""
    ordered = np.sort(errors[~np.isnan(errors)])[::-1]
    count = min(_TAIL, len(ordered) // 4)
    rank = rate * (len(ordered) + 1)
    if rank >= count:
        return max(float(ordered[min(int(rank), len(ordered) - 1)]), 1e-3)
    suspect = min(_SUSPECT, count // 5)
    excess = np.minimum(ordered[:count], ordered[suspect]) - ordered[count]
    # The mean excess of an exponential sample whose largest values are known only to be large.
    pace = excess.sum() / (count - suspect)
    return max(float(ordered[count] + pace * np.log(count / rank)), 1.0)
