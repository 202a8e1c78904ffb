"""Whether the rows around a large error bear it out, as they do on a real peak."""

import numpy as np
from scipy.special import bdtrc, ndtri

from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import Distances
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

# Two of a row's nearest few neighbours bear it out, if they err its way by this share of its error.
_N_NEIGHBOURS, _N_NEAREST, _LIKEWISE = 9, 5, 1 / 3
# Beyond the data, y may rise this steeply, in standard deviations of y for each one of X.
_STEEPEST = 3.0
# The most distances to take, and the fewest rows to search among.
_MAX_PAIRS, _SAMPLE_ROWS = 3e7, 2_000
# Runs of this many large errors along one input are real, if chance would give one this seldom.
_RUNS, _BY_CHANCE = (3, 6), 0.003


def borne_out(X: Floats, y: Floats, errors: Floats, suspects: Ints) -> Bools:
    """Tell which of the ``suspects`` may well be right, however large their errors are."""
    verdict = _explained(X, y, errors, suspects) >= np.abs(errors[suspects])
    for side in (errors[suspects] > 0, errors[suspects] < 0):
        verdict[side] |= _in_a_run(X, suspects[side])
    return verdict


def _explained(X: Floats, y: Floats, errors: Floats, suspects: Ints) -> Floats:
    """Return the error explained by neighbours that err likewise, differ widely, or lie far off."""
    spread = _robust_spread(X)
    places = (X - X[len(X) // 2]) / np.where(spread > 0, spread, np.inf)
    near, distance = _nearest(places, suspects)
    likewise = np.sort(errors[near[:, :_N_NEAREST]] * np.sign(errors[suspects, None]))[:, -2]
    variation = np.median(np.abs(y[near] - np.median(y[near], axis=1, keepdims=True)), axis=1)
    apart = places[near] - places[near].mean(axis=1, keepdims=True)
    remoteness = np.maximum(distance - 2 * np.sqrt(np.sum(apart**2, axis=2).mean(axis=1)), 0)
    by_distance = _STEEPEST * _robust_spread(y[:, None])[0] * remoteness
    explained: Floats = np.maximum(likewise / _LIKEWISE, 2 * variation + by_distance)
    return explained


def _nearest(places: Floats, rows: Ints) -> tuple[Ints, Floats]:
    """Return each row's neighbours, nearest first, and the distance to the nearest."""
    pool = spread_rows(len(places), max(int(_MAX_PAIRS / len(rows)), _SAMPLE_ROWS))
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
    return np.where(high > low, (high - low) / (2 * ndtri(0.9)), most - least)
