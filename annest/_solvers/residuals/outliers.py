"""Keep gross errors in y from bending a fit, without losing real peaks or a skewed target's mean.

A row's *error* is its target less what a model expects without having seen it. A large one is
treated in one of three ways:

- It stays, if the row's neighbours bear it out: they err the same way, as on a peak, or are as
  noisy, or the row lies far from them all.
- It is *gross*, and the row is left out, if the tail of the other errors could not have reached it.
- Otherwise it is the far end of a real, heavy tail. It is pulled in, so that the model does not
  chase it, and what it loses is spread over the other errors on its side, so that the mean stays.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import exprel, ndtr, ndtri

from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import Distances
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

#: Gives out-of-sample predictions for the rows named, of shape (n_named, n_outputs).
type OutOfSample = Callable[[Ints], Floats]

# With fewer rows than this, an error cannot be told from the signal.
_FEWEST_ROWS = 10
# A tail's shape is read at this normal score and at twice it. Beyond those lie 23% and 7% of the
# rows on each side, so a few percent of gross errors hardly move them.
_SCORE = 0.75
# The chance that a table with such a tail has any row beyond the limit.
_FALSE_ALARM = 0.003
# A tail's skew and its heaviness are believed by half at these numbers of rows.
_ROWS_FOR_SKEW, _ROWS_FOR_HEAVINESS = 15, 150
# A real error is pulled in to this many times the root mean square of them all.
_PULL = 4.5
# Two of a row's nearest few neighbours bear it out, if they err by this share of its error.
_N_NEIGHBOURS, _N_NEAREST, _BORNE_OUT = 9, 5, 1 / 3
# The most distances to take in the search for neighbours.
_MAX_PAIRS = 3e7
# A fit is judged on this many rows, and on all only if it has to be repeated.
_JUDGED_ROWS = 2_000
# It is repeated, at most this often, if cleaning would change this share of its squared error.
_MAX_REFITS, _WORTH_REFITTING = 3, 0.25


class Cleaned(NamedTuple):
    """Which rows to leave out, and the targets to fit the others to."""

    gross: Bools
    Y: Floats


class Judged(NamedTuple):
    """Which rows are gross errors, and the last fit's out-of-sample predictions for some `rows`."""

    gross: Bools
    rows: Ints
    expected: Floats


def fit_resistant(
    X: Floats, Y: Floats, weight: Floats, fit: Callable[[Bools, Floats], OutOfSample]
) -> Judged:
    """Call ``fit(kept_rows, targets)`` until its errors call for no more cleaning.

    That takes one call on clean data, and on data whose wrong targets are plain without a model.
    """
    used, sample = clean_targets(X, Y, None, weight), spread_rows(len(X), _JUDGED_ROWS)
    for refits_left in range(_MAX_REFITS, -1, -1):
        out_of_sample = fit(~used.gross, used.Y)
        expected = out_of_sample(sample)
        found = clean_targets(X[sample], Y[sample], expected, weight[sample])
        fitted = Cleaned(used.gross[sample], used.Y[sample])
        if not (refits_left and _differ(fitted, found, expected, weight[sample])):
            break
        if len(sample) < len(X):
            found = clean_targets(X, Y, out_of_sample(np.arange(len(X))), weight)
        used = found
    gross = used.gross.copy()
    gross[sample] = found.gross if len(sample) == len(X) else gross[sample] | found.gross
    return Judged(gross, sample, expected)


def _differ(old: Cleaned, new: Cleaned, expected: Floats, weight: Floats) -> bool:
    """Tell whether two cleanings are far enough apart to give noticeably different fits."""
    old_errors, new_errors = ((c.Y - expected) * ~c.gross[:, None] for c in (old, new))
    unit = np.abs([old_errors, new_errors]).max(axis=(0, 1)) + np.finfo(np.float64).tiny
    change = weight @ ((old_errors - new_errors) / unit) ** 2
    return bool(np.any(change > _WORTH_REFITTING * (weight @ (new_errors / unit) ** 2)))


def clean_targets(X: Floats, Y: Floats, expected: Floats | None, weight: Floats) -> Cleaned:
    """Judge each target by its out-of-sample prediction or, with None, by the others alone."""
    gross, cleaned = np.zeros(len(Y), dtype=bool), Y.copy()
    if len(Y) < _FEWEST_ROWS:
        return Cleaned(gross, cleaned)
    for output, y in enumerate(Y.T):
        guess = None if expected is None else expected[:, output]
        wrong, cleaned[:, output] = _clean_output(X, y, guess, weight)
        gross |= wrong
    # Many outputs, each with a few errors of its own, must not use up the rows.
    return Cleaned(gross & (gross.mean() < 0.5), cleaned)


def _clean_output(
    X: Floats, y: Floats, expected: Floats | None, weight: Floats
) -> tuple[Bools, Floats]:
    errors = y if expected is None else y - expected
    errors = errors - np.median(errors)
    # Where most targets are one value, as with claims or rainfall, the rest make the tail.
    is_other = y != np.median(y)
    telling = errors if is_other.mean() >= 0.5 else errors[is_other]
    if len(telling) < _FEWEST_ROWS:
        return np.zeros(len(y), dtype=bool), y
    size, (below, above) = np.abs(errors), _tail_limits(telling)
    limit = np.where(errors > 0, above, below)
    # Before any fit the errors hold the signal too, and must not be pulled in.
    pull = np.inf if expected is None else _pull_limit(np.abs(telling), max(below, above))

    suspects = np.flatnonzero(size > np.minimum(limit, pull))
    gross = np.zeros(len(y), dtype=bool)
    if not len(suspects):
        return gross, y
    noisiness, explained = _ask_neighbours(X, y, expected, errors, suspects)
    suspects, noisiness = (part[size[suspects] > explained] for part in (suspects, noisiness))
    gross[suspects] = size[suspects] > noisiness * limit[suspects]

    excess = np.zeros(len(y))
    excess[suspects] = np.sign(errors[suspects]) * np.maximum(size[suspects] - noisiness * pull, 0)
    excess[gross] = 0.0
    lost = weight @ excess
    # The errors on the side that lost most all grow by one factor, which gives the loss back.
    same_side = np.where(~gross & (errors * np.sign(lost) > 0), errors - excess, 0.0)
    return gross, y - excess + (same_side * (lost / (weight @ same_side)) if lost else 0.0)


def _tail_limits(errors: Floats) -> tuple[float, float]:
    """Return how far below and above zero errors like these may lie.

    Each side is taken to be Tukey's g distribution, in which the normal score z becomes
    (exp(g z) - 1) / g: normal at g = 0, and log-normal above. A side's g is the skew towards it,
    plus the heaviness that both sides share.
    """
    n_rows = len(errors)
    quantiles = np.quantile(errors, ndtr(_SCORE * np.array([-2, -1, 0, 1, 2])))
    centre = quantiles[2]
    inner, outer = np.abs(quantiles[[[1, 3], [0, 4]]] - centre)
    if not outer.any():
        return np.inf, np.inf
    # Targets that come in steps, such as grades, can leave a side with no spread at all.
    outer = np.maximum(outer, outer.max() / 100)
    inner = np.maximum(inner, outer / 10)
    skew = np.log(outer / outer[::-1]) / (2 * _SCORE)
    heaviness = np.log(max(np.sqrt(np.prod(outer / inner)) - 1, 1)) / _SCORE
    g = np.maximum(skew, 0) * n_rows / (n_rows + _ROWS_FOR_SKEW)
    g += heaviness * n_rows / (n_rows + _ROWS_FOR_HEAVINESS)
    z = -ndtri(_FALSE_ALARM / 2 / n_rows)
    # The short side of a skewed distribution gets no less than a normal tail of the mean spread.
    reach = np.maximum(outer, outer.mean()) * z * exprel(g * z)
    reach /= 2 * _SCORE * exprel(g * 2 * _SCORE)
    return float(reach[0] - centre), float(reach[1] + centre)


def _pull_limit(size: Floats, gross_limit: float) -> float:
    """Return `_PULL` times the root mean square of the errors, once they are pulled in to that."""
    size = size[size <= gross_limit]
    limit = float(size.max(initial=0)) or np.inf
    for _ in range(4):  # A few rounds come close enough to the fixed point.
        if np.isfinite(limit):
            limit *= _PULL * np.sqrt(np.mean(np.minimum(size / limit, 1) ** 2))
    return limit


def _ask_neighbours(
    X: Floats, y: Floats, expected: Floats | None, errors: Floats, suspects: Ints
) -> tuple[Floats, Floats]:
    """Return how many times noisier than usual it is about each suspect, and the error explained.

    An error is explained by neighbours that err likewise, by the steepness of y among them, or by
    the distance to them.
    """
    pool = spread_rows(len(X), max(int(_MAX_PAIRS / len(suspects)), _JUDGED_ROWS))
    places = _in_robust_units(X)
    near, distance = _nearest(places, suspects, pool)
    likewise = np.sort(errors[near[:, :_N_NEAREST]] * np.sign(errors[suspects, None]))[:, -2]
    apart = places[near] - places[near].mean(axis=1, keepdims=True)
    remoteness = np.maximum(distance - 2 * np.sqrt(np.sum(apart**2, axis=2).mean(axis=1)), 0)
    by_distance = 3 * _robust_spread(y[:, None])[0] * remoteness

    if expected is not None:
        # Noise mostly follows the prediction, which therefore counts as much as all the inputs.
        level = np.sqrt(X.shape[1]) * _in_robust_units(expected[:, None])
        near = _nearest(np.hstack([places, level]), suspects, pool)[0]
    steepness = np.median(np.abs(y[near] - np.median(y[near], axis=1, keepdims=True)), axis=1)
    usual = np.median(np.abs(errors)) or np.inf
    noisiness = np.maximum(np.median(np.abs(errors[near]), axis=1) / usual, 1)
    return noisiness, np.maximum(likewise / _BORNE_OUT, 2 * steepness + by_distance)


def _nearest(places: Floats, rows: Ints, pool: Ints) -> tuple[Ints, Floats]:
    """Return each row's neighbours in ``pool``, nearest first, and the distance to the nearest."""
    count, to_pool = min(_N_NEIGHBOURS, len(pool) - 1), Distances(places[pool])
    near, least = np.empty((len(rows), count), dtype=np.intp), np.empty(len(rows))
    for block in row_blocks(len(rows), len(pool), 2**18):
        squares = to_pool(places[rows[block]])
        squares[rows[block, None] == pool] = np.inf
        found = np.argpartition(squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, found, axis=1)
        near[block] = pool[np.take_along_axis(found, squares.argsort(axis=1), axis=1)]
        least[block] = squares.min(axis=1)
    return near, np.sqrt(np.maximum(least, 0))


def _in_robust_units(X: Floats) -> Floats:
    spread = _robust_spread(X)
    scaled: Floats = (X - X[len(X) // 2]) / np.where(spread > 0, spread, np.inf)
    return scaled


def _robust_spread(X: Floats) -> Floats:
    """Return the standard deviation that each column's deciles imply; a rare flag's range."""
    sample = X[spread_rows(len(X), _JUDGED_ROWS)].astype(np.float64)
    least, low, high, most = np.quantile(sample, [0, 0.1, 0.9, 1], axis=0)
    return np.where(high > low, (high - low) / (2 * ndtri(0.9)), most - least)
