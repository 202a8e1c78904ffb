"""How far the tail of some errors can reach, even if a few of them are wrong."""

import numpy as np
from scipy.special import exprel, fdtrc, ndtr, ndtri, stdtrit

from annest._types import Bools, Floats

# The chance that a table with such a tail has any row beyond the limit.
_FALSE_ALARM = 0.003
# The body's shape is read at this normal score and at twice it, with 23% and 7% of the rows beyond.
_SCORE = 0.75
# A tail's skew and its heaviness are believed by half at these numbers of rows.
_ROWS_FOR_SKEW, _ROWS_FOR_HEAVINESS = 15, 150
# At most this share of the rows can stand apart from the tail. They are compared with as many more.
_TOP, _FEWEST_COMPARED = 0.05, 10
# The p-value at which they do. It is exact for a power law, and cautious for lighter tails.
_STANDS_APART = 0.005


def tail_limits(errors: Floats) -> tuple[float, float]:
    """Return how far below and above zero errors like these may lie; their median is about zero."""
    ordered = np.sort(errors)
    below, above = _limits_from_body(ordered)
    return min(below, _limit_from_top(-ordered)), min(above, _limit_from_top(ordered[::-1]))


def stands_apart(values: Floats) -> Bools:
    """Mark a value that is farther from the others than those are from end to end (Dixon, 1950)."""
    least, low, high, most = np.sort(values)[[0, 1, -2, -1]]
    return np.asarray((values < low - (most - low)) | (values > high + (high - least)))


def _limits_from_body(ordered: Floats) -> tuple[float, float]:
    """Extend the shape of the middle 87% of the errors outward.

    Each side is taken to be Tukey's g distribution, in which the normal score z becomes
    (exp(g z) - 1) / g: normal at g = 0, and log-normal above. A side's g is the skew towards it,
    plus the heaviness that both sides share.
    """
    n_rows = len(ordered)
    # On a dozen rows the outer score is lowered, so that the last row on each side has no say.
    score = min(_SCORE, -ndtri(1 / (n_rows - 1)) / 2)
    ranks = (n_rows - 1) * ndtr(score * np.arange(-2, 3))
    quantiles = np.interp(ranks, np.arange(n_rows), ordered)
    centre = quantiles[2]
    inner, outer = np.abs(quantiles[[[1, 3], [0, 4]]] - centre)
    if not outer.any():
        return np.inf, np.inf
    # A floor or a ceiling can leave a side with no spread at all.
    outer = np.maximum(outer, outer.max() / 100)
    inner = np.maximum(inner, outer / 10)
    skew = np.log(outer / outer[::-1]) / (2 * score)
    heaviness = np.log(max(np.sqrt(np.prod(outer / inner)) - 1, 1)) / score
    g = np.maximum(skew, 0) * n_rows / (n_rows + _ROWS_FOR_SKEW)
    g += heaviness * n_rows / (n_rows + _ROWS_FOR_HEAVINESS)
    z = -stdtrit(n_rows, _FALSE_ALARM / 2 / n_rows)  # Student's t, as the spread is an estimate.
    # The short side of a skewed distribution gets no less than a normal tail of the mean spread.
    reach = np.maximum(outer, outer.mean()) * z * exprel(g * z)
    reach /= 2 * score * exprel(g * 2 * score)
    return float(reach[0] - centre), float(reach[1] + centre)


def _limit_from_top(falling: Floats) -> float:
    """Return the error above which the largest few stand apart from the tail below them, if any do.

    In a power-law tail, the heaviest that data have, the gap between the logarithms of the kth and
    the next largest value, times k, is exponential with one mean for all k (Hill, 1975). So the
    mean of the first few such gaps over the mean of the next has an F distribution.
    """
    most = int(_TOP * len(falling)) + 1
    n_compared = max(most, _FEWEST_COMPARED)
    top = falling[: most + n_compared + 1]
    if len(top) <= most + n_compared or top[-1] <= 0:
        return np.inf
    sums = np.cumsum(-np.diff(np.log(top)) * np.arange(1, len(top)))
    k = np.arange(1, most + 1)
    ratio = sums[:most] / k / np.maximum((sums[n_compared:] - sums[:most]) / n_compared, 1e-12)
    if fdtrc(2 * k, 2 * n_compared, ratio).min() > _STANDS_APART:
        return np.inf
    # The likelihood of one mean for the first k gaps and another for the rest tells where to cut.
    rest = len(sums) - k
    misfit = k * np.log(sums[:most] / k + 1e-12) + rest * np.log(
        (sums[-1] - sums[:most]) / rest + 1e-12
    )
    return float(top[1 + np.argmin(misfit)])
