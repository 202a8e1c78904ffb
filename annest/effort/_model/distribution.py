"""The predictive distribution of effort around its median, from out-of-sample errors.

    log effort = log median + scale * error

A project's *scale* is the model's own standard deviation for it, which grows outside the history,
times a factor that follows how errors change with size. The *error* has one distribution for all
projects: that of the past errors, each divided by its scale.
"""

from typing import TypedDict

import numpy as np
from scipy.special import ndtr, stdtrit

from annest._solvers.blocks import row_blocks
from annest._types import Floats

# Prior deviations of the log scale's slope per deviation of size, and of its bend.
_SIZE_PRIOR = np.array([0.2, 0.15])
_N_STEPS = 20  # Of Fisher scoring, which needs about five.
# Up to about this many errors, their skew is mostly chance, and half of it is ignored.
_SKEW_PRIOR_COUNT = 20
_LEAST_LIMIT = 3.0  # Scales, which are mean absolute errors: 2.4 deviations of a normal error.
_MAX_LEVELS = 200  # Of the table of quantiles, on each side of the median.
#: Normal scores at which the distribution is integrated and sampled. Beyond lies one in 10,000.
SCORES = np.linspace(-3.9, 3.9, 157)


class Spread(TypedDict):
    """How effort is spread around its median."""

    #: The lowest, mean and highest log median in the history, and their deviation.
    sizes: Floats
    #: The log of the scale's factor, as weights of `_size_terms`.
    by_size: Floats
    #: The error's quantile at each of some levels, between which it is interpolated.
    levels: Floats
    quantiles: Floats
    #: Beyond those, quantiles grow as Student's t does with these degrees of freedom.
    freedom: int
    #: Errors, with their probabilities, over which a mean is taken.
    nodes: Floats
    masses: Floats
    #: In means and totals no log error exceeds the worst past overrun, or so many scales if more.
    limits: Floats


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

    # A new error exceeds the k-th smallest of n in all but k cases of n + 1: Weibull's positions.
    coverages = np.linspace(1, n, min(n, _MAX_LEVELS)) / (n + 1)
    widths = np.quantile(np.abs(standard), coverages, method="weibull")
    levels = 0.5 + np.concatenate([-coverages[::-1], [0], coverages]) / 2
    symmetric = np.concatenate([-widths[::-1], [0], widths])
    skewed = np.quantile(standard, levels, method="weibull")
    skewed = np.where(skewed * (levels - 0.5) > 0, skewed, 0)  # The median stays where it is.
    quantiles = symmetric + (skewed - symmetric) * n / (n + _SKEW_PRIOR_COUNT)

    masses = np.exp(-(SCORES**2) / 2)
    spread = Spread(
        sizes=sizes,
        by_size=by_size,
        levels=levels,
        quantiles=quantiles,
        freedom=max(n, 4),  # With fewer, the far tail would be all of the mean.
        nodes=SCORES,
        masses=masses / masses.sum(),
        limits=np.array([errors.max(), _LEAST_LIMIT]),
    )
    spread["nodes"] = error_quantiles(spread, ndtr(SCORES))
    return spread


def scales(spread: Spread, log_medians: Floats, variances: Floats) -> Floats:
    """Return the scale of each project's error."""
    factors = np.exp(_size_terms(spread["sizes"], log_medians) @ spread["by_size"])
    scaled: Floats = factors * np.sqrt(variances)
    return scaled


def error_quantiles(spread: Spread, levels: Floats) -> Floats:
    """Return the error at some levels between 0 and 1, for a scale of 1."""
    known, freedom = spread["levels"], spread["freedom"]
    stretch = np.maximum(np.abs(stdtrit(freedom, levels)) / stdtrit(freedom, known[-1]), 1)
    found: Floats = stretch * np.interp(levels, known, spread["quantiles"])
    return found


def ratios(spread: Spread, scale: Floats, errors: Floats) -> Floats:
    """Return effort over its median, as projects x errors.

    The ratios have a limit, since the tail of a wide distribution would otherwise decide its mean.
    """
    worst, n_scales = spread["limits"]
    logs = np.minimum(scale[:, None] * errors, np.maximum(worst, n_scales * scale)[:, None])
    return np.exp(logs, out=logs)


def mean_factors(spread: Spread, scale: Floats) -> Floats:
    """Return each project's mean as a multiple of its median."""
    nodes, masses = spread["nodes"], spread["masses"]
    blocks = row_blocks(len(scale), len(nodes))
    return np.concatenate([ratios(spread, scale[rows], nodes) @ masses for rows in blocks])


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
