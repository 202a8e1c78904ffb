"""Whether the rows around a large error bear it out, as they do on a real peak."""

import numpy as np
from scipy.special import bdtrc, ndtri

from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import Distances
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

# Two of a row's nearest few neighbours bear it out, if they err its way by this share of its error.
_N_NEIGHBOURS, _N_NEAREST, _LIKEWISE = 9, 5, 1 / 3
# Beyond the other rows, y may change by this many of its ranges for each range of an input.
_STEEPEST = 2.0
# The most distances to take, and the fewest rows to search among.
_MAX_PAIRS, _SAMPLE_ROWS = 3e7, 2_000
# Runs of this many large errors along one input are real, if chance would give one this seldom.
_RUNS, _BY_CHANCE = (3, 6), 0.003


def borne_out(X: Floats, y: Floats, errors: Floats, suspects: Ints) -> Bools:
    """Tell which of the ``suspects`` may well be right, however large their errors are."""
    spread = _robust_spread(X)
    near = _nearest((X - X[len(X) // 2]) / np.where(spread > 0, spread, np.inf), suspects)
    size, sign = np.abs(errors[suspects]), np.sign(errors[suspects])
    # Where y is steep, or the row is far out, no model could have done much better.
    variation = np.median(np.abs(y[near] - np.median(y[near], axis=1, keepdims=True)), axis=1)
    is_explained = size <= 2 * variation + _by_extrapolation(X, y, suspects)
    for side in (sign > 0, sign < 0):
        is_explained[side] |= _in_a_run(X, suspects[side])

    # Wrong rows that lie together by chance must not vouch for each other, so one that is not borne
    # out loses its say.
    verdict, errors = np.ones(len(suspects), dtype=bool), errors.copy()
    while True:
        likewise = np.sort(errors[near[:, :_N_NEAREST]] * sign[:, None])[:, -2]
        failing = verdict & ~is_explained & (likewise < _LIKEWISE * size)
        if not failing.any():
            return verdict
        verdict[failing], errors[suspects[failing]] = False, 0.0


def _by_extrapolation(X: Floats, y: Floats, suspects: Ints) -> Floats:
    """Return the error explained by inputs that lie outside those of the other rows."""
    others = np.delete(X, suspects, axis=0)
    low, high = others.min(axis=0), others.max(axis=0)
    outside = np.abs(X[suspects] - X[suspects].clip(low, high))
    # A category that no other row has lies one range out.
    ranges = np.divide(outside, high - low, out=np.sign(outside), where=high > low)
    explained: Floats = _STEEPEST * np.ptp(np.delete(y, suspects)) * ranges.max(axis=1)
    return explained


def _nearest(places: Floats, rows: Ints) -> Ints:
    """Return each row's neighbours, nearest first."""
    pool = spread_rows(len(places), max(int(_MAX_PAIRS / len(rows)), _SAMPLE_ROWS))
    count, to_pool = min(_N_NEIGHBOURS, len(pool) - 1), Distances(places[pool])
    near = np.empty((len(rows), count), dtype=np.intp)
    for block in row_blocks(len(rows), len(pool), 2**18):
        squares = to_pool(places[rows[block]])
        squares[rows[block, None] == pool] = np.inf
        found = np.argpartition(squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, found, axis=1)
        near[block] = pool[np.take_along_axis(found, squares.argsort(axis=1), axis=1)]
    return near


def _in_a_run(X: Floats, suspects: Ints) -> Bools:
    """Mark suspects that fill a stretch of one input, such as a rare category or past a threshold.

    Among many inputs, such rows are seldom each other's nearest neighbours.
    """
    in_run, rate = np.zeros(len(suspects), dtype=bool), len(suspects) / len(X)
    for column in X.T if len(suspects) >= min(_RUNS) else []:
        order = np.argsort(column[suspects])
        own, every = column[suspects[order]], np.sort(column)
        for length in _RUNS:
            low, high = own[: 1 - length], own[length - 1 :]
            n_own, n_all = (
                np.searchsorted(values, high, "right") - np.searchsorted(values, low)
                for values in (own, every)
            )
            chance = X.shape[1] * length * bdtrc(n_own - 2, n_all - 1, rate)
            firsts = np.flatnonzero((2 * n_own >= n_all) & (chance < _BY_CHANCE))
            in_run[order[firsts[:, None] + np.arange(length)]] = True
    return in_run


def _robust_spread(X: Floats) -> Floats:
    """Return the standard deviation that each column's deciles imply; a rare flag's range."""
    sample = X[spread_rows(len(X), _SAMPLE_ROWS)].astype(np.float64)
    least, low, high, most = np.quantile(sample, [0, 0.1, 0.9, 1], axis=0)
    return np.asarray(np.where(high > low, (high - low) / (2 * ndtri(0.9)), most - least))
