"""A layer of Gaussian units: which rows to centre them on, and their output weights."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import islice
from operator import add

import numpy as np

from annest._solvers.blocks import Tick, no_tick, row_blocks
from annest._solvers.gaussian import Distances
from annest._solvers.layers.forward_selection import forward_selection
from annest._solvers.layers.ladder import climb
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.replicates import group_folds
from annest._solvers.prepare.weights import relative
from annest._solvers.ridge import Moments, Ridge, fit_ridge, joint_log_error, solve_ridge
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

#: Centres are selected on about this many rows at most. Their weights are fitted on all.
MAX_ROWS = 10_000

# Selection costs rows x candidates². This much lets each of 2,000 rows be a candidate.
_MAX_WORK = 2_000**3
_BLOCK_ROWS = 2048
# A chosen centre fits more noise than a fixed one, so cross-validation counts it twice.
_CENTER_COST = 2.0
# The search for the best number of centres goes this far past the best so far.
_PATIENCE = 30
# Centres added beyond the best number. A penalty can only straighten a fit with some to spare.
_SPARE = 3
# A residual of this share of the target's variance is rounding error.
_EXACT = 1e-10
# Added to the diagonal of the centres' kernel matrix, which wide units make singular.
_JITTER = 1e-10
# The rows that a plane is fitted to, and the bandwidths to try if it wins, over the inputs' spread.
_PLANE_ROWS, _VERY_WIDE = 500, (30, 300)


def select_centers(
    Z: Floats, Y: Floats, weight: Floats, count: int | None, goal: Floats | None, work: float = 1.0
) -> Ints:
    """Return the rows of Z, which is in bandwidths, to centre units on, in the order chosen.

    Selection stops at ``count`` centres, or once the mean squared error of every output is within
    its ``goal``. With neither, the number is the one of least generalised cross-validation error.
    ``work`` is the share of the usual effort to spend.
    """
    sample, candidates = _sample_and_candidates(Z, count or 0, work)
    units = Distances(Z[candidates]).kernel
    weight = relative(weight[sample])
    moments = _moments(units, len(candidates), Z[sample], Y[sample], weight)
    steps = forward_selection(moments.scatter, Y.shape[1])
    if count is None and goal is None:
        total = moments.scatter.diagonal()[-Y.shape[1] :]
        return candidates[_cross_validated(steps, len(sample), total + 1e-150)]
    chosen = []
    for column, residual in islice(steps, count):
        chosen.append(column)
        if goal is not None and np.all(residual <= goal * moments.weight):
            break
    return candidates[chosen]


def _cross_validated(steps: Iterator[tuple[int, Floats]], n_rows: int, total: Floats) -> list[int]:
    """Return the first columns, as many as give the least generalised cross-validation error."""
    chosen: list[int] = []
    best, lowest = 1, np.inf
    for column, residual in steps:
        chosen.append(column)
        left = 1 - (1 + _CENTER_COST * len(chosen)) / n_rows
        if left <= 0 or len(chosen) > best + _PATIENCE:
            break
        if np.all(residual <= _EXACT * total):
            return chosen
        score = joint_log_error(residual / total + _EXACT) - 2 * np.log(left)
        if score < lowest:
            best, lowest = len(chosen), score
    return chosen[: best + _SPARE]


def _sample_and_candidates(Z: Floats, count: int, work: float) -> tuple[Ints, Ints]:
    """Return the rows to select on, and those among them, all different, that may be centres."""
    sample = spread_rows(len(Z), max(MAX_ROWS, 4 * count))
    distinct = sample[np.sort(np.unique(Z[sample], axis=0, return_index=True)[1])]
    affordable = round(np.sqrt(work * _MAX_WORK / len(sample)))
    return sample, distinct[spread_rows(len(distinct), max(affordable, 2 * count))]


def choose_bandwidth(
    rows: Rows,
    start: float,
    count: int | None,
    goal: Floats | None,
    alpha: float | None,
    tick: Tick,
) -> float:
    """Return the bandwidth of least error on every fourth row or group, held out.

    Generalised cross-validation cannot compare bandwidths: narrow units flatter it, because each
    can be placed on one large error.
    """
    held = group_folds(np.arange(len(rows.X)) if rows.group is None else rows.group, 4) == 1
    train, margin = rows.take(np.flatnonzero(~held)), 2 / np.sqrt(rows.n_independent)

    def log_error(predictions: Floats) -> float:
        squares = relative(rows.weight)[held] @ (predictions - rows.Y[held]) ** 2
        return joint_log_error(squares / (rows.Y.var(axis=0) + 1e-150) + 1e-150)

    @cache
    def error(bandwidth: float) -> float:
        tick()
        Z = train.X / bandwidth
        centers = Z[select_centers(Z, train.Y, train.weight, count, goal, work=0.125)]
        ridge, basis = output_weights(replace(train, X=Z), centers, alpha)
        units = Distances(centers).kernel(rows.X[held] / bandwidth)
        return log_error(units @ (basis @ ridge.coef) + ridge.intercept)

    best = climb(error, start, 0.6, 6, margin)
    # Very wide units act as a plane, which chases no noise, and can read the faint directions of
    # inputs that move together, such as a spectrum's. No gradual widening leads there, so a plane
    # shows if it pays. It is the simpler model, and so wins a close call.
    few = train.take(spread_rows(len(train.X), _PLANE_ROWS))
    plane = solve_ridge(Moments.of(np.hstack([few.X, few.Y]), few.weight), few.Y.shape[1])
    enough = error(best) + margin / 2
    if log_error(rows.X[held] @ plane.coef + plane.intercept) < enough:
        spread = float(np.sqrt(rows.X.var(axis=0).sum())) or start
        wide = min((times * spread for times in _VERY_WIDE), key=error)
        if error(wide) < enough:
            return wide
    return best


def output_weights(
    rows: Rows, centers: Floats, alpha: float | Floats | None, tick: Tick = no_tick
) -> tuple[Ridge, Floats]:
    """Solve for the weights w under the penalty ``alpha * wᵀKw``, K being the centres' kernel.

    That is kernel ridge regression's penalty. It measures how rough the function is, whereas wᵀw
    would forbid the large, cancelling weights with which wide units make a smooth one.

    Returns a plain ridge regression on ``units @ basis``, and the basis: w is ``basis @ coef``.
    """
    units = Distances(centers).kernel
    values, vectors = np.linalg.eigh(units(centers))
    basis = vectors / np.sqrt(np.maximum(values, 0) + _JITTER)

    def design(Z: Floats) -> Floats:
        return np.asarray(units(Z) @ basis)

    def moments_of(part: Ints | slice) -> Moments:
        return _moments(design, len(centers), rows.X[part], rows.Y[part], rows.weight[part], tick)

    return fit_ridge(moments_of, rows.Y.shape[1], alpha, rows.group), basis


def _moments(
    units: Callable[[Floats], Floats],
    n_units: int,
    Z: Floats,
    Y: Floats,
    weight: Floats,
    tick: Tick = no_tick,
) -> Moments:
    def block_moments(rows: slice) -> Moments:
        inputs = Z[rows]
        design = np.empty((len(inputs), n_units + Y.shape[1]))
        for tile in row_blocks(len(inputs), min(n_units, 256)):
            design[tile, :n_units] = units(inputs[tile])
        design[:, n_units:] = Y[rows]
        tick()
        return Moments.of(design, weight[rows])

    return reduce(add, map(block_moments, row_blocks(len(Z), 1, _BLOCK_ROWS)))
