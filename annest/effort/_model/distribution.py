"""The predictive distribution of effort around its median, from out-of-sample errors.

    log effort = log median + scale * error

A project's *scale* is the model's own standard deviation for it, which grows outside the history,
times a factor that follows how errors change with size. The *error* is distributed as the past
errors are, each divided by its scale. A long history is cut into bands of size, since the errors of
small and large tasks also differ in shape. A project's distribution lies between the nearest two.

A project with unknown inputs is also off by one of its shifts; see `gaps.py`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
from scipy.special import ndtr, stdtrit

from annest._solvers.blocks import row_blocks
from annest._types import Floats
from annest.effort._model.gaps import NO_SHIFTS, Shifts

# Prior deviations of the log scale's slope per deviation of size, and of its bend.
_SIZE_PRIOR = np.array([0.2, 0.15])
_N_STEPS = 20  # Of Fisher scoring, which needs about five.
# Up to about this many errors, their skew is mostly chance, and half of it is ignored.
_SKEW_PRIOR_COUNT = 20
_LEAST_LIMIT = 3.0  # Scales, which are mean absolute errors: 2.4 deviations of a normal error.
_ERRORS_PER_BAND, _MAX_BANDS = 100, 10  # A hundred pin the coverage of a range to about 4%.
# Normal scores at which the distribution is integrated. Beyond them lies one case in 10,000.
_SCORES = np.linspace(-3.9, 3.9, 157)


class Spread(TypedDict):
    """How effort is spread around its median."""

    #: The lowest, mean and highest log median in the history, and their deviation.
    sizes: Floats
    #: The log of the scale's factor, as weights of `_size_terms`.
    by_size: Floats
    #: The median log median of each band.
    bands: Floats
    #: The error's quantiles, as bands x levels, between which it is interpolated.
    levels: Floats
    quantiles: Floats
    #: Beyond those, quantiles grow as Student's t does with these degrees of freedom.
    freedom: int
    #: Each band's errors, with their probabilities, over which a mean is taken.
    nodes: Floats
    masses: Floats
    #: In means and totals no log error exceeds its band's worst, or so many scales if that is more.
    worst: Floats
    least_limit: float


def fit_spread(errors: Floats, log_medians: Floats, variances: Floats) -> Spread:
    """Learn from the out-of-sample errors of projects, and what the model expected of each."""
    low, high, n = log_medians.min(), log_medians.max(), len(errors)
    sizes = np.array([low, log_medians.mean(), high, log_medians.std() or 1.0])
    standard, terms = errors / np.sqrt(variances), _size_terms(sizes, log_medians)
    # No error counts for more than the largest that n draws from a Laplace distribution would be,
    # so that one mistyped effort does not decide every mean.
    most = np.log(n) + 1
    by_size = _fit_log_scale(np.abs(standard), terms, most)
    standard = (standard / np.exp(terms @ by_size)).clip(-most, most)

    bands = np.array_split(np.argsort(log_medians), np.clip(n // _ERRORS_PER_BAND, 1, _MAX_BANDS))
    count = len(bands[-1])
    levels = np.arange(1, 2 * count + 2) / (2 * count + 2)
    quantiles = np.array([_empirical_quantiles(standard[band], levels) for band in bands])
    freedom = max(count, 4)  # With fewer, the far tail would be all of the mean.
    masses = np.exp(-(_SCORES**2) / 2)
    return Spread(
        sizes=sizes,
        by_size=by_size,
        bands=np.array([np.median(log_medians[band]) for band in bands]),
        levels=levels,
        quantiles=quantiles,
        freedom=freedom,
        nodes=_interpolate(ndtr(_SCORES), levels, quantiles, freedom),
        masses=masses / masses.sum(),
        worst=np.array([errors[band].max() for band in bands]),
        least_limit=_LEAST_LIMIT,
    )


@dataclass(frozen=True)
class Distribution:
    """The efforts of some projects, given their log medians and the model's variance for each."""

    spread: Spread
    log_medians: Floats
    variances: Floats
    shifts: Shifts = NO_SHIFTS

    def quantiles(self, levels: Floats) -> Floats:
        """Return the efforts at some levels between 0 and 1, as projects x levels."""
        log_ratios = self._scaled_shares @ self.errors(levels)
        rows, shifts = self.shifts
        if len(rows):
            # Independent errors add in squares. Each side is done apart, to keep median and skew.
            sides = np.sign(levels - 0.5)
            further = (sides * np.quantile(shifts, levels, axis=1).T).clip(min=0)
            log_ratios[rows] = sides * np.hypot(log_ratios[rows], further)
        efforts: Floats = np.exp(self.log_medians[:, None] + log_ratios)
        return efforts

    def errors(self, levels: Floats) -> Floats:
        """Return the errors at some levels, before they are scaled, as bands x levels."""
        spread = self.spread
        return _interpolate(levels, spread["levels"], spread["quantiles"], spread["freedom"])

    def means(self) -> Floats:
        """Return each project's expected effort."""
        nodes, masses = self.spread["nodes"], self.spread["masses"]
        blocks = row_blocks(len(self.log_medians), len(masses))
        means = np.concatenate([self.efforts(rows, nodes) @ masses for rows in blocks])
        return np.asarray(means * np.exp(self.shifts.log_means(len(means))))

    def efforts(self, rows: slice, errors: Floats) -> Floats:
        """Return what some projects take at each of some `errors`, before any shift.

        Overruns have a limit, or else the tail of a wide distribution would decide its mean.
        """
        spread, sizes, shares = self.spread, self.log_medians[rows, None], self._scaled_shares[rows]
        worst = np.interp(sizes, spread["bands"], spread["worst"])
        limit = np.maximum(worst, spread["least_limit"] * shares.sum(axis=1, keepdims=True))
        efforts: Floats = np.exp(sizes + np.minimum(shares @ errors, limit))
        return efforts

    @cached_property
    def _scaled_shares(self) -> Floats:
        """Each project's share in each band, times its scale."""
        sizes, bands = self.log_medians, self.spread["bands"]
        factors = np.exp(_size_terms(self.spread["sizes"], sizes) @ self.spread["by_size"])
        shares = np.column_stack([np.interp(sizes, bands, unit) for unit in np.eye(len(bands))])
        scaled: Floats = shares * (factors * np.sqrt(self.variances))[:, None]
        return scaled


def _empirical_quantiles(errors: Floats, levels: Floats) -> Floats:
    """Return the quantiles of a new error, which keep its median at zero."""
    # A new error exceeds the k-th smallest of n in all but k cases of n + 1: Weibull's positions.
    sides = np.sign(levels - 0.5)
    symmetric = sides * np.quantile(np.abs(errors), np.abs(2 * levels - 1), method="weibull")
    skewed = np.quantile(errors, levels, method="weibull")
    skewed = np.where(skewed * sides > 0, skewed, 0)
    belief = len(errors) / (len(errors) + _SKEW_PRIOR_COUNT)
    blended: Floats = symmetric + belief * (skewed - symmetric)
    return blended


def _interpolate(wanted: Floats, levels: Floats, quantiles: Floats, freedom: int) -> Floats:
    """Return each band's quantiles at the ``wanted`` levels, with the tails of Student's t."""
    stretch = np.maximum(np.abs(stdtrit(freedom, wanted)) / stdtrit(freedom, levels[-1]), 1)
    found: Floats = stretch * np.array([np.interp(wanted, levels, band) for band in quantiles])
    return found


def _size_terms(sizes: Floats, log_medians: Floats) -> Floats:
    """Return a constant, a slope and a bend in size, which stop at the history's ends."""
    low, mean, high, deviation = sizes
    size = (log_medians.clip(low, high) - mean) / deviation
    return np.column_stack([np.ones(len(size)), size, np.hypot(1, size)])


def _fit_log_scale(sizes_of_errors: Floats, terms: Floats, most: float) -> Floats:
    """Fit the log of the mean absolute error, by Fisher scoring under a Laplace likelihood."""
    penalty = np.diag(np.append(0, _SIZE_PRIOR**-2))
    weights = np.array([np.log(sizes_of_errors.mean() + 1e-100), 0, 0])
    step = np.linalg.inv(terms.T @ terms + penalty)
    for _ in range(_N_STEPS):
        ratios = np.minimum(sizes_of_errors / np.exp(terms @ weights), most)
        weights = weights + step @ (terms.T @ (ratios - 1) - penalty @ weights)
    return weights
