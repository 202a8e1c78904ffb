"""Score readings by their forecast errors, against what their series has done before.

Several *checks* run on each series, upwards and downwards. Real errors are heavy-tailed and come
in runs, so no check has a fixed limit. Each remembers its peak in every block of steps, and its
largest peaks are extended by a power law to the rate of false alarms that is wanted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from annest._types import Bools, Floats

#: Each check is a running mean over this span. The first two read the error, in spreads and in the
#: series' own units; the next two the error bounded to three spreads; and the rest the value.
_SPANS = np.array([1, 1, 16, 4, 1, 4, 16])[:, None]
#: The first three raise alarms, with these shares of the false ones. The others only rank them.
_SHARES = np.array([0.35, 0.2, 0.1])[:, None]
#: The blocks that are remembered, and how many of their peaks make the tail.
_MEMORY, _TAIL = 256, 8
#: A reading beyond this multiple of its limit is an incident, and is left out of later limits, so
#: that one attack does not hide the next. But what has happened in more blocks than this is normal.
_INCIDENT, _RARE = 2, 6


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
        #: The latest error, if it was a sudden anomaly; else 0.
        self.alarmed = np.zeros(n_series)
        self.means = np.zeros((len(_SPANS), n_series))
        #: Up and down x checks x series: the peaks of this block, the usual largest, the limits.
        self.peak = np.full((2, len(_SPANS) + len(_SHARES), n_series), np.nan)
        self.records = np.full((2, len(_SPANS), n_series), np.nan)
        self.limits = np.full((2, len(_SHARES), n_series), np.nan)
        #: The peaks of past blocks, followed by the censored ones of the checks that have limits.
        self.peaks = np.full((_MEMORY, 2, len(_SPANS) + len(_SHARES), n_series), np.nan, np.float32)
        self.n_blocks = np.zeros(n_series, dtype=np.intp)
        #: The count of normal readings, the size of their errors, and the product and square that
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
        latest = np.array([error / unit, error / widening, bounded, bounded, level, level, level])
        means = ((_SPANS - 1) * self.means + 2 * latest) / (_SPANS + 1)

        checks = np.array([means, -means])
        novelty, ratios = checks / self.records, checks[:, : len(_SHARES)] / self.limits
        # The mean of errors outlasts their cause, so it counts only while they go on.
        ratios[:, 2] *= np.where(bounded * means[2] > means[2] ** 2 / 3, 1, 0.5)
        alone = ratios[:, :2].max(axis=(0, 1))
        # Errors weigh more where the level is beyond its past range, which a ramp soon is; and in
        # an incident, so that it does not fall apart where they dip.
        weight = np.fmax(novelty[:, -2:].max(axis=1).clip(max=1.25), 1) ** 2
        weight0 = weight[:, None]
        weight = weight * np.where(error * self.alarmed > self.alarmed**2 / 2, 2, 1)
        up, down = weight * ratios.max(axis=1)
        score, is_sudden = np.where(up >= down, up, -down), alone * weight.max(axis=0) > 1
        for series in np.flatnonzero(np.abs(score) > 1).tolist():
            if is_sudden[series] and precedent(series) < 0.3 * abs(error[series]):
                # A habit, such as a nightly job, that the model has yet to learn.
                score[series], checks[:, :4, series] = np.sign(score[series]), 0
            else:  # An anomaly ranks mostly by how far it goes beyond what the series has done.
                rank = max(0, novelty[:, 3:, series].max()) + 0.05 * np.log(abs(score[series]))
                score[series] = np.copysign(1 + rank, score[series])
        margins = np.minimum(self.limits[:, 0] * unit, self.limits[:, 1] * widening) / weight

        is_normal = ~(is_sudden | np.isnan(error))
        terms = [is_normal, np.abs(error), bounded * self.previous, self.previous**2]
        self.sums = self.sums + np.where(is_normal, terms, 0)
        ordinary = np.where(ratios > _INCIDENT, 0, checks[:, : len(_SHARES)] * weight0)
        self.peak = np.fmax(self.peak, np.hstack([checks, ordinary]))
        # A gross error stays out of the means, which would take long to forget it.
        self.means = np.where(np.isnan(means) | (alone > 1.25), self.means, means)
        self.alarmed = np.where(np.isnan(error), self.alarmed, error * is_sudden)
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

    def _set_limits(self) -> None:
        n, typical = self.n_blocks.clip(1, _MEMORY), self.usual[1] + self.negligible
        largest = -np.sort(-self.peaks[: n.max()], axis=0)[: n.max() // 2 + 3]
        raw, censored = np.split(largest.astype(float), [len(_SPANS)], axis=2)
        due = n * self.block * self.rate  # The false alarms that are due in so many blocks.

        def ranked(peaks: Floats, rank: Floats) -> Floats:
            rank = np.minimum(rank, n // 2).astype(np.intp)
            return np.take_along_axis(peaks[:, :, : len(_SHARES)], rank[None, None, None], 0)[0]

        count = np.clip(np.maximum(_TAIL, 2 * due), 1, np.maximum(n // 2, 1)).astype(np.intp)
        tail = ranked(np.cumsum(censored, axis=0), count - 1) / count + 1e-300
        # The tail is a normal one, made heavier by half of what the few peaks show of a power law.
        # So few are trusted for a factor of 100 in rarity, at most.
        rarity = np.log(count / (np.e * due * _SHARES))
        power = (1 - ranked(censored, count) / tail - 0.09) / 2
        learned = tail * np.sqrt((1 + 0.22 * rarity).clip(min=0.1))
        learned *= np.exp(power * rarity.clip(max=np.log(100)))

        # The first blocks lean on the limits of normal errors, made generous.
        lasting = np.sqrt((1 + self.correlation) / (1.2 - self.correlation) / _SPANS[2])
        normal = -ndtri(self.rate * _SHARES) * [np.ones(len(n)), 1.25 * typical, lasting]
        trust = n**2 / (n**2 + 16)
        limits = np.maximum(trust * learned + (1 - trust) * 1.5 * normal, 0.5 * normal)
        usual = 1.2 * ranked(raw, np.maximum(_RARE, 4 * due)) * (due < n / 8)
        self.limits = np.where(self.n_blocks > 1, np.maximum(limits, usual), np.nan)
        least = [0.3 + 0 * typical] * 4 + [typical] * 3
        self.records = np.fmax(np.nansum(raw[:3], axis=0) / np.minimum(n, 3), least)
