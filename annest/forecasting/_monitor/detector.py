"""Score readings by their forecast errors, against what their series has done before.

Four *checks* run on each series, upwards and downwards: the error over the forecast's spread, the
error in the series' own units, and two running means of errors. Each weighs more where the level
is beyond its past range, and has a limit of its own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from annest._types import Bools, Floats
from annest.forecasting._monitor.limits import commonplace, descending, tail_limits

#: The spans of the running means: of the four checks, and then of the level.
_SPANS = np.array([1, 1, 16, 64, 1, 4, 16, 64])[:, None]
#: Each check's share of the false alarms. They add up to more than 1, as the first two overlap.
_SHARES = np.array([0.6, 0.5, 0.05, 0.02])[:, None]
#: The parts of what is remembered of a block: the peaks of the checks, of the level, and of the
#: checks outside incidents.
_CHECKS, _LEVELS, _ORDINARY = slice(0, 4), slice(4, 8), slice(8, 12)
#: The blocks that are remembered.
_MEMORY = 256
#: An error beyond this multiple of its limit corrects no forecast, and joins no mean.
_GROSS = 1.3
#: A reading beyond this multiple of its limit is an incident, and is left out of later limits, so
#: that one attack does not hide the next.
_INCIDENT = 2.5
#: A check weighs up to this much more, once the level is beyond its past range by this share.
_EXTRA_WEIGHT, _FAR_BEYOND = 0.5, 0.08


class Verdict(NamedTuple):
    """One step's result, with an entry for each series."""

    #: The expected value, and the upper and lower limits for a single reading: 3 x series.
    band: Floats
    #: Beyond 1 or -1 is an anomaly.
    score: Floats
    #: Whether the reading is an anomaly alone, without those before it.
    is_sudden: Bools


class Detector:
    """The checks of some series. The last axis of every array is the series.

    Arrays are replaced and never changed, so a shallow copy is a snapshot.
    """

    def __init__(self, history: Floats, rate: float, block: int) -> None:
        #: The false alarms wanted in each direction, and the steps between calls of `learn`.
        self.rate, self.block = rate, block
        ranks = np.outer([0.05, 0.5, 0.95], np.sum(~np.isnan(history), axis=0)).astype(np.intp)
        low, self.center, high = np.nan_to_num(np.take_along_axis(np.sort(history, 0), ranks, 0))
        #: An error too small to matter, even in a series that repeats itself exactly.
        self.negligible = 0.002 * (high - low) + 1e-6 * np.abs(high) + 1e-30

        n_series = history.shape[1]
        #: The latest error, if it was gross; else 0.
        self.alarmed = np.zeros(n_series)
        self.means = np.zeros((len(_SPANS), n_series))
        #: Up and down x parts x series: the peaks of this block, and the same for past blocks.
        self.peak = np.full((2, _ORDINARY.stop, n_series), np.nan)
        self.peaks = np.full((_MEMORY, *self.peak.shape), np.nan, np.float32)
        #: Up and down x 4 x series: the ends of the level's range, and the checks' limits.
        self.records, self.limits = np.full((2, 2, 4, n_series), np.nan)
        self.n_blocks = np.zeros(n_series, dtype=np.intp)
        #: The count of readings, the size of their errors, and the product and square that
        #: give the errors' correlation: as sums over this block, and as means over past ones.
        self.sums, self.usual = np.zeros((2, 4, n_series))
        self.correlation = np.zeros(n_series)
        self.restart()

    def restart(self) -> None:
        """Note that the next reading is the first of a new forecast."""
        self.carried, self.previous = np.zeros((2, len(self.center)))
        #: The variance of the next error with and without the last ones known, in one-step units.
        self.variance, self.blind_variance = np.ones((2, len(self.center)))

    def widen(self, n_series: int) -> None:
        """Make room for series that have joined."""
        joined = Detector(np.zeros((1, n_series - len(self.center))), self.rate, self.block)
        for name, array in vars(joined).items():
            if isinstance(array, np.ndarray):
                setattr(self, name, np.concatenate([getattr(self, name), array], axis=-1))

    def judge(
        self, values: Floats, median: Floats, spread: Floats, precedent: Callable[[int], float]
    ) -> Verdict:
        """Score one step, given the median and standard deviation that were forecast for it.

        ``precedent`` tells how near a series' reading is to those of its last cycles.
        """
        # A forecast serves many steps. Its errors so far correct it, as in an AR(1) process.
        expected = median + self.carried
        error, widening = values - expected, np.sqrt(self.variance)
        # A band can shrink to nothing in a calm spell.
        spread = spread + 0.6 * self.usual[1] + 2 * self.negligible
        unit = spread * widening / np.sqrt(self.blind_variance)
        bounded, level = ((values - median) / spread).clip(-3, 3), values - self.center
        latest = np.array([error / unit, error / widening, bounded, bounded, *[level] * 4])
        means = ((_SPANS - 1) * self.means + 2 * latest) / (_SPANS + 1)

        checks, levels = np.split(np.array([means, -means]), 2, axis=1)
        width = self.records.sum(axis=0) + 4 * self.usual[1] + self.negligible
        novelty = np.fmax((levels - self.records) / width, 0)
        # Each check goes with the level over its own span.
        weights = 1 + _EXTRA_WEIGHT * np.minimum(novelty[:, [0, 0, 2, 3]] / _FAR_BEYOND, 1)
        checks = checks * weights
        ratios = checks / self.limits
        # A mean of errors outlasts their cause, so it counts only while they go on.
        ratios[:, 2:] *= np.where(
            np.array([bounded, means[2]]) * means[2:4] > means[2:4] ** 2 / 3, 1, 0.25
        )
        alone = ratios[:, :2].max(axis=(0, 1))
        # An incident goes on at a lower limit, so that it does not fall apart where errors dip.
        held = np.where(error * self.alarmed > self.alarmed**2 / 2, 1.5, 1)
        up, down = held * ratios.max(axis=1)
        score, is_sudden = np.where(up >= down, up, -down), held * alone > 1
        for series in np.flatnonzero(np.abs(score) > 1).tolist():
            if is_sudden[series] and precedent(series) < 0.3 * abs(error[series]):
                # A habit, such as a nightly job, that the model has yet to learn.
                score[series], checks[..., series] = np.sign(score[series]), 0
            else:  # An anomaly ranks mostly by how far it goes beyond what the series has done.
                rank = novelty[..., series].sum(axis=1).max() + 0.05 * np.log(abs(score[series]))
                score[series] = np.copysign(1 + rank, score[series])
        margins = np.minimum(self.limits[:, 0] * unit, self.limits[:, 1] * widening)
        margins /= held * weights[:, 0]

        # Most readings just beyond their limit are false alarms, so only gross ones are set aside.
        is_normal = ~((held * alone > _GROSS) | np.isnan(error))
        previous = self.previous * is_normal
        size = np.abs(error) / np.fmax(alone, 1)  # An anomaly counts as if it were at its limit.
        terms = [np.ones(len(size)), size, bounded * previous, previous**2]
        self.sums = self.sums + np.where(np.isnan(error), 0, terms)
        ordinary = np.where(ratios > _INCIDENT, 0, checks)
        self.peak = np.fmax(self.peak, np.hstack([checks, levels, ordinary]))
        self.means = np.where(np.isnan(means) | (alone > _GROSS), self.means, means)
        self.alarmed = np.where(np.isnan(error), self.alarmed, error * ~is_normal)
        self.previous = np.where(is_normal, bounded, 0)
        self.carried = self.correlation * np.where(is_normal, bounded * spread, self.carried)
        self.variance = 1 + self.correlation**2 * self.variance * ~is_normal
        self.blind_variance = 1 + self.correlation**2 * self.blind_variance
        band = np.array([expected, expected + margins[0], expected - margins[1]])
        return Verdict(band, score, alone > 1)

    def forget(self, series: int) -> None:
        """Drop the latest errors of a series, once a change of level has explained them."""
        is_kept = np.arange(len(self.center)) != series
        self.means, self.carried = self.means * is_kept, self.carried * is_kept
        self.alarmed = self.alarmed * is_kept

    def learn(self) -> None:
        """End a block: remember its peaks, and set the limits for the next."""
        is_seen = ~np.isnan(self.peak[0, 0])
        peak = self.peak[..., is_seen].clip(0, 1e38)
        self.peaks = self.peaks.copy()
        self.peaks[self.n_blocks[is_seen] % _MEMORY, :, :, is_seen] = np.moveaxis(peak, -1, 0)
        self.n_blocks, self.peak = self.n_blocks + is_seen, np.where(is_seen, np.nan, self.peak)

        count = self.usual[0] * (1 - 2 / _MEMORY) + self.sums[0]
        change = (self.sums[1:] - self.sums[0] * self.usual[1:]) / np.maximum(count, 1)
        self.usual, self.sums = np.vstack([count, self.usual[1:] + change]), 0 * self.sums
        self.correlation = (self.usual[2] / (self.usual[3] + 1e-9)).clip(0, 1)
        self._set_limits()

    def accept_past(self) -> None:
        """Take for normal what has happened in three blocks so far, as those were fitted on."""
        peaks = self.peaks = self.peaks.copy()
        thrice = np.minimum(peaks[:, :, _CHECKS], descending(peaks[:, :, _CHECKS])[2])
        peaks[:, :, _ORDINARY] = np.fmax(peaks[:, :, _ORDINARY], thrice)
        self._set_limits()

    def _set_limits(self) -> None:
        n = self.n_blocks.clip(1, _MEMORY)
        peaks = self.peaks[: n.max()]
        due = n * self.block * self.rate  # The false alarms that are due in so many blocks.
        # Correlated errors pass a limit in runs, so they may pass it less often.
        in_runs = 1 + self.correlation**2
        learned = tail_limits(peaks[:, :, _ORDINARY], n, due * _SHARES / in_runs)

        # The first blocks lean on the limits of normal errors, made generous.
        lasting = np.sqrt((1 + self.correlation) / (1.2 - self.correlation) / _SPANS[2:4])
        deviations = [np.ones(len(n)), 1.25 * (self.usual[1] + self.negligible), *lasting]
        normal, trust = -ndtri(self.rate * _SHARES) * deviations, n**2 / (n**2 + 16)
        limits = np.maximum(trust * learned + (1 - trust) * 1.5 * normal, 0.7 * normal)
        limits = np.maximum(limits, commonplace(peaks[:, :, _CHECKS], n, due))
        self.limits = np.where(self.n_blocks > 1, limits, np.nan)
        self.records = np.fmax.reduce(peaks[:, :, _LEVELS]).astype(float)
