"""Score readings by their forecast errors, against the errors that their series has had before.

Several *checks* run on each series, upwards and downwards. Real errors are heavy-tailed and come
in runs, so no check has a fixed limit. Each remembers its peak in every block of steps, and
extends the largest peaks by an exponential tail to the rate of false alarms that is wanted.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from annest._types import Bools, Floats

#: The checks are: one error, over the forecast's spread; one error, in the series' own units; the
#: running mean of errors; and the running mean of their log size. Each has a share of the false
#: alarms. Those of the running means are small, since their alarms last for several steps.
_SHARES = np.array([0.25, 0.5, 0.1, 0.03])[:, None]
#: The weight of the latest step in the running means, which so span 16 and 64 steps.
_WEIGHTS = 2 / np.array([[17], [65]])
#: Each check's standard deviation if errors are normal and unrelated. That of the second is in
#: units of the typical error.
_DEVIATIONS = np.array([1, 1.25, 0.25, 0.08])[:, None]
#: The blocks that are remembered, and how many of their peaks make the tail.
_MEMORY, _TAIL = 256, 8
#: An anomaly counts towards later limits as at most this multiple of its own, so that one attack
#: does not hide the next. But what has happened in more than this many blocks is normal.
_CENSOR, _RARE = 1.25, 6


class Verdict(NamedTuple):
    """One step's result, with an entry for each series."""

    expected: Floats
    #: The furthest that a single reading may lie above and below that: 2 x series.
    margins: Floats
    #: Beyond 1 or -1 is an anomaly.
    score: Floats
    #: Whether the reading is an anomaly alone, without those before it.
    is_sudden: Bools


class Detector:
    """The checks of some series. The last axis of every array is the series.

    Arrays are replaced and never changed, so a shallow copy is a snapshot.
    """

    def __init__(self, n_series: int, rate: float, block: int) -> None:
        #: The false alarms wanted in each direction, and the steps between calls of `learn`.
        self.rate, self.block = rate, block
        shape = 2, len(_SHARES), n_series  # Up and down x checks x series.
        self.limits, self.records, self.peak = np.full((3, *shape), np.nan)
        #: The peaks of past blocks, as they were and censored; and how many blocks there were.
        self.peaks = np.full((2, _MEMORY, *shape), np.nan, dtype=np.float32)
        self.n_blocks = np.zeros(n_series, dtype=np.intp)
        self.means = np.zeros((len(_WEIGHTS), n_series))
        #: Sums over this block, and their means over past ones: of 1, the error's size, its log
        #: size, and the product and square from which the errors' correlation follows.
        self.sums, self.usual = np.zeros((2, 5, n_series))
        self.correlation = np.zeros(n_series)
        self.restart()

    def restart(self) -> None:
        """Note that the next reading is the first of a new forecast."""
        self.carried, self.previous = np.zeros((2, len(self.n_blocks)))
        #: The variance of the next error with and without the last ones known, in one-step units.
        self.variance, self.blind_variance = np.ones((2, len(self.n_blocks)))

    def widen(self, n_series: int) -> None:
        """Make room for series that have joined."""
        joined = Detector(n_series - len(self.n_blocks), self.rate, self.block)
        for name, array in vars(joined).items():
            if isinstance(array, np.ndarray):
                setattr(self, name, np.concatenate([getattr(self, name), array], axis=-1))

    def judge(self, values: Floats, median: Floats, spread: Floats) -> Verdict:
        """Score one step, given the median and standard deviation that were forecast for it."""
        # A forecast serves many steps. Its errors so far correct it, as in an AR(1) process.
        expected = median + self.carried
        error, widening = values - expected, np.sqrt(self.variance)
        # A band can shrink to nothing in a calm spell, or on a series that repeats itself exactly.
        typical = self.usual[1] + 1e-6 * np.abs(median) + 1e-30
        spread = spread + 0.3 * typical
        unit = spread * widening / np.sqrt(self.blind_variance)
        bounded = ((values - median) / spread).clip(-3, 3)
        log_size = np.log(np.abs(error) / unit + 0.1).clip(max=2)
        means = self.means + _WEIGHTS * (np.array([bounded, log_size - self.usual[2]]) - self.means)

        checks = np.array([error / unit, error / widening, *means])
        checks = np.array([checks, -checks])
        ratios = checks / self.limits
        up, down = ratios.max(axis=1)
        score = np.where(up >= down, up, -down)
        is_sudden = ratios[:, :2].max(axis=(0, 1)) > 1
        if (is_anomaly := np.abs(score) > 1).any():
            # Anomalies rank by how far they go beyond all that the series has done before.
            novelty = (checks / self.records).max(axis=(0, 1))
            score = np.where(is_anomaly, np.copysign(1 + novelty.clip(min=1e-6), score), score)
        margins = np.minimum(self.limits[:, 0] * unit, self.limits[:, 1] * widening)

        is_normal = ~(is_sudden | np.isnan(error))
        terms = [is_normal, np.abs(error), log_size, bounded * self.previous, self.previous**2]
        self.sums = self.sums + np.where(is_normal, terms, 0)
        self.peak = np.fmax(self.peak, checks)
        self.means = np.where(is_normal, means, self.means)
        self.previous = np.where(is_normal, bounded, 0)
        self.carried = self.correlation * np.where(is_normal, values - median, self.carried)
        self.variance = 1 + self.correlation**2 * self.variance * ~is_normal
        self.blind_variance = 1 + self.correlation**2 * self.blind_variance
        return Verdict(expected, margins, score, is_sudden)

    def forget(self, series: int) -> None:
        """Drop the latest errors of a series, once a change of level has explained them."""
        is_kept = np.arange(len(self.n_blocks)) != series
        self.means, self.carried = self.means * is_kept, self.carried * is_kept

    def learn(self) -> None:
        """End a block: remember its peaks, and set the limits for the next."""
        seen = np.flatnonzero(~np.isnan(self.peak[0, 0]))
        if not len(seen):
            return
        peak = np.array([self.peak, np.fmin(self.peak, _CENSOR * self.limits)]).clip(0, 1e38)
        self.peaks = self.peaks.copy()
        self.peaks[:, self.n_blocks[seen] % _MEMORY, :, :, seen] = np.moveaxis(
            peak[..., seen], -1, 0
        )
        self.n_blocks = self.n_blocks + ~np.isnan(self.peak[0, 0])

        count = self.usual[0] * (1 - 2 / _MEMORY) + self.sums[0]
        change = (self.sums[1:] - self.sums[0] * self.usual[1:]) / np.maximum(count, 1)
        self.usual = np.vstack([count, self.usual[1:] + change])
        self.correlation = (self.usual[3] / (self.usual[4] + 1e-9)).clip(0, 1)
        self.peak, self.sums = np.full_like(self.peak, np.nan), np.zeros_like(self.sums)
        self._set_limits()

    def _set_limits(self) -> None:
        n = np.clip(self.n_blocks, 1, _MEMORY)
        raw, censored = -np.sort(-self.peaks[:, : n.max()], axis=1).astype(float)
        due = n * self.block * self.rate  # The false alarms that are due in so many blocks.

        def ranked(peaks: Floats, rank: Floats) -> Floats:
            rank = np.minimum(rank, n // 2).astype(np.intp)
            return np.take_along_axis(peaks, rank[None, None, None], axis=0)[0]

        count = np.minimum(np.maximum(_TAIL, 2 * due), n // 2).astype(np.intp).clip(min=1)
        tail = ranked(np.cumsum(censored, axis=0), count - 1) / count
        # Few peaks say little about the pace at which the tail falls off, so their own is averaged
        # with a normal tail's, which is a tenth of their size.
        pace = (tail - ranked(censored, count) + 0.1 * tail) / 2
        learned = tail + pace * (np.log(count / (due * _SHARES)) - 1)

        deviations = np.tile(_DEVIATIONS, len(n))
        deviations[1] *= self.usual[1] + 1e-30
        normal = -ndtri(self.rate * _SHARES) * deviations
        # The first blocks lean on a limit that is generous for normal errors.
        trust = n**2 / (n**2 + 16)
        limits = np.maximum(trust * learned + (1 - trust) * 1.5 * normal, 0.6 * normal)
        limits = np.maximum(limits, 1.2 * ranked(raw, np.maximum(_RARE, 4 * due)) * (due < n / 8))
        self.limits = np.where(self.n_blocks > 1, limits, np.nan)
        self.records = np.fmax(np.mean(raw[:2], axis=0), 0.8 * self.limits)
