"""Screen values in time order against one-step forecasts that earlier anomalies have not bent."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import rank_filter

from annest._types import Bools, Floats, Ints
from annest.forecasting._blend import has_warmed_up, reach_of, run
from annest.forecasting._engine import floor_of
from annest.forecasting._history import History, quantiles
from annest.forecasting._uncertainty import PastErrors

#: Limits widen with this quantile of the errors over this many steps, and never narrow. Unlike
#: their mean, it does not let an attack raise the limit that it is judged by.
_BULK, _SPAN = 0.8, 240
#: An anomaly at the same moment of this many cycles in a row has become the rule.
_REPEATS = 3
#: The extreme errors that the tail is fitted to, and how many of them may be anomalies themselves.
_TAIL, _SUSPECT = 20, 3
#: An error of this many times the bulk is a shock: for normal errors, thirteen deviations.
_SHOCK = 10
#: For this many times ``patience``, a return from a new level to the old one is no anomaly.
_GRACE = 12
#: Steps are forecast in batches that an anomaly cuts short, each twice what the last came to.
_FIRST_BATCH, _LARGEST_BATCH = 32, 4096


@dataclass(frozen=True)
class Rules:
    """What is flagged, and when a change is taken to last."""

    #: The share of normal values to flag on each side.
    tail_rate: float
    patience: int
    seasons: list[int]


@dataclass(frozen=True)
class Screened:
    """Arrays of steps x series."""

    expected: Floats
    #: The error as a multiple of its limit: beyond 1 or -1 is an anomaly.
    score: Floats
    #: Anomalies that turned out to start a lasting change.
    lasting: Bools


def screen(past: PastErrors, history: History, start: int, stop: int, rules: Rules) -> Screened:
    """Screen the steps from ``start`` to ``stop``."""
    screener = _Screener(past, history, start, rules)
    step, batch = start, _FIRST_BATCH
    while step < stop:
        flagged = screener.judge(step, min(step + batch, stop))
        if flagged is None:
            step, batch = step + batch, min(2 * batch, _LARGEST_BATCH)
        else:
            for series in np.flatnonzero(np.abs(screener.score[flagged]) > 1):
                screener.react(flagged, int(series))
            step, batch = flagged + 1, min(2 * (flagged + 1 - step), _LARGEST_BATCH)
    return Screened(screener.expected, screener.score, screener.lasting)


class _Screener:
    """The state of a pass through the data.

    The models read ``seen``: the values less ``offset``, the sum of the lasting changes so far, and
    with each anomaly replaced by its forecast. So they go on seeing the series that they learned.
    """

    def __init__(self, past: PastErrors, history: History, start: int, rules: Rules) -> None:
        self.past, self.history, self.rules = past, history, rules
        self.reach = reach_of(past.models)
        self.growth = _growth(past, rules.patience)
        normal = np.array([_without_shocks(column, self.reach) for column in past.one_step.T]).T
        self.least_scale = np.maximum(quantiles(np.abs(normal), [_BULK])[0], past.mean_size(normal))
        scaled = normal / self._scales(normal)
        self.up = np.array([_tail_limit(column, rules.tail_rate) for column in scaled.T])
        self.down = np.array([_tail_limit(-column, rules.tail_rate) for column in scaled.T])

        shape = history.values.shape
        self.seen = history.values.copy()
        self.expected, self.score, self.errors = np.full((3, *shape), np.nan)
        self.errors[: min(start, len(normal))] = normal[:start]
        self.lasting = np.zeros(shape, dtype=bool)
        self.offset, self.last_change = np.zeros(shape), np.zeros(shape[1])
        self.changed_at = np.full(shape[1], -np.inf)
        #: How many values in a row have been replaced.
        self.streak = np.zeros(shape[1], dtype=np.intp)

    def judge(self, start: int, stop: int) -> int | None:
        """Record the steps up to the first anomaly, and return its step, if there is one."""
        expected = self._forecast(start, stop)
        errors = self.past.warp(self.history.values[start:stop]) - self.past.warp(expected)
        errors[~has_warmed_up(self.past.models, self.history, np.arange(start, stop))] = np.nan

        earlier = self.errors[max(0, start - _SPAN) : start]
        scales = self._scales(np.vstack([earlier, errors]))[len(earlier) :]
        # After missing or replaced values a forecast is in truth one of several steps.
        steps = np.arange(start, stop)
        ahead = steps[:, None] - 1 - self.history.latest_before(steps)
        ahead[0] += self.streak
        scales *= np.take_along_axis(self.growth, ahead.clip(max=len(self.growth) - 1), axis=0)
        score = errors / (scales * np.where(errors > 0, self.up, self.down))
        alarms = np.flatnonzero((np.abs(score) > 1).any(axis=1))
        count = int(alarms[0]) + 1 if len(alarms) else len(score)

        done = slice(start, start + count)
        self.expected[done], self.score[done] = expected[:count], score[:count]
        self.errors[done] = errors[:count]
        self.streak = np.where(np.abs(score[count - 1]) > 1, self.streak * (count == 1) + 1, 0)
        return start + count - 1 if len(alarms) else None

    def react(self, step: int, series: int) -> None:
        """Replace an anomaly by its forecast, unless it shows that a change lasts or has ended."""
        patience, scores = self.rules.patience, self.score[:, series]
        error, change = self.errors[step, series], self.last_change[series]
        score_if_back = scores[step] * (error + change) / error
        if step - self.changed_at[series] <= _GRACE * patience and abs(score_if_back) <= 1:
            scores[step], self.changed_at[series] = score_if_back, -np.inf
            self._accept(np.array([step]), series, -change)
            return

        recent = np.arange(max(0, step + 1 - 2 * patience), step + 1)
        pending = recent[(np.abs(scores[recent]) > 1) & ~self.lasting[recent, series]]
        if len(pending) >= patience:
            change = np.median(self.errors[pending, series])
            self.last_change[series], self.changed_at[series] = change, step
            self._accept(pending, series, change)
            return

        # What returns in every cycle, such as a new nightly backup, is part of the season. A run
        # that is itself a season long is left to the rule above.
        for season in self.rules.seasons:
            repeats = step - season * np.arange(_REPEATS)[::-1]
            if repeats[0] < 0 or self.streak[series] >= season:
                continue
            if ((scores[repeats] * np.sign(error) > 1) & ~self.lasting[repeats, series]).all():
                self._accept(repeats, series, np.median(self.errors[repeats, series]), season)
                return
        self.seen[step, series] = self._shifted(self.expected[step], -self.offset[step])[series]

    def _accept(self, steps: Ints, series: int, change: float, every: int = 1) -> None:
        """Take the errors at some steps for a change, which holds ``every`` so many steps on."""
        self.offset[steps[0] :: every, series] += change
        self.errors[steps, series] -= change
        actual = self._shifted(self.history.values[steps], -self.offset[steps])
        self.seen[steps, series] = actual[:, series]
        self.lasting[steps, series] = True
        self.streak[series] = 0

    def _forecast(self, start: int, stop: int) -> Floats:
        """Return one-step forecasts, as they are if none of these steps is an anomaly."""
        offset = self.offset[start:stop]
        self.seen[start:stop] = self._shifted(self.history.values[start:stop], -offset)
        # Only the steps within reach are handed over, so the cost does not grow with the history.
        needed = start - self.reach - max(self.rules.seasons, default=0)
        latest = self.history.latest_before(np.array([needed + 1]))
        oldest = max(0, int(np.where(latest < 0, needed, latest).min()))
        window = History(self.seen[oldest:stop], self.history.filled_inputs[oldest:stop])
        origins = np.arange(start, stop) - oldest
        expected = self._shifted(run(self.past.models, window, origins, 1)[:, 0], offset)
        return np.maximum(expected, floor_of(self.past.models[0], window, origins))

    def _shifted(self, values: Floats, offset: Floats) -> Floats:
        return np.where(offset != 0, self.past.unwarp(self.past.warp(values) + offset), values)

    def _scales(self, errors: Floats) -> Floats:
        """Return, before each step, the size that the bulk of recent errors stayed within."""
        sizes = np.vstack([np.zeros((_SPAN, errors.shape[1])), np.nan_to_num(np.abs(errors[:-1]))])
        rank = int(_BULK * _SPAN)
        bulk = np.array([rank_filter(column, rank, _SPAN) for column in sizes.T]).T
        return np.asarray(np.maximum(bulk[_SPAN // 2 :][: len(errors)], self.least_scale))


def _growth(past: PastErrors, patience: int) -> Floats:
    """Return how much larger errors are at each step ahead than at the first: steps x series."""
    limits = [model["recipe"]["direct"] or patience for model in past.models]
    horizon = max(1, min(*limits, len(past.history) // 8))
    sizes = quantiles(np.abs(past.paths(horizon, 10)[0]), [0.8])[0] + 1e-3
    return np.asarray(np.maximum.accumulate(sizes / sizes[0]))


def _without_shocks(errors: Floats, reach: int) -> Floats:
    """Blank a few huge errors, and their echoes in the forecasts that read the values behind them.

    More than a few are the way of the series, and stay.
    """
    sizes = np.abs(errors)
    bulk = quantiles(sizes[:, None], [_BULK])[0, 0]
    wake = min(reach, len(errors) // 8) + 1
    kept, huge = errors.copy(), np.flatnonzero(sizes > _SHOCK * bulk)
    for _ in range(_SUSPECT):
        if len(huge):
            span = slice(huge[0], huge[0] + wake)
            kept[span][sizes[span] > 2 * bulk] = np.nan
            huge = huge[huge >= span.stop]
    return errors if len(huge) else kept


def _tail_limit(errors: Floats, rate: float) -> float:
    """Return the size that errors exceed at ``rate``, extrapolating by an exponential tail."""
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
