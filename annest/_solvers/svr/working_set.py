"""Solve one epsilon-SVR of any size, a block of rows at a time.

libsvm moves two coefficients at a time, which takes ever longer as C grows. Here hundreds move at
once: those that most violate the conditions for an optimum are solved for exactly, by the
interior-point method, while the rest stay fixed. A small problem is a single block.
"""

from typing import NamedTuple

import numpy as np

from annest._solvers.svr.interior import solve_dual
from annest._solvers.svr.kernel import Distances, gaussian, kernel_sums
from annest._solvers.svr.ridge import level_and_unit
from annest._types import Bools, Floats, Ints

# At this size, solving a block costs about as much as passing its result on to 20,000 rows.
_BLOCK = 800
# The last few blocks hold every free coefficient, up to this many: 220 MB and a few seconds.
_MAX_BLOCK = 3000
# The work allowed, in large blocks and in passes over the rows with small ones.
_MAX_LARGE_BLOCKS, _MAX_PASSES = 12, 12
# libsvm's stopping rule and its default tolerance, here in units of y's spread.
_TOL = 1e-3
# A block is solved so closely that a coefficient this near to a bound belongs on it.
_SNAP = 1e-6


class Svr(NamedTuple):
    """A solution. ``violation`` is how far from optimal it is, over the tolerance for that."""

    coef: Floats
    intercept: float
    violation: float


def solve_svr(X: Floats, y: Floats, limit: Floats, gamma: float, epsilon: float) -> Svr:
    """Fit an SVR in which row i's coefficient is at most ``limit[i]``: C times its weight."""
    level, unit = level_and_unit(y)
    coef, residual, tol = np.zeros(len(y)), y - level, _TOL * unit
    intercept, work = 0.0, 0.0
    while True:
        # A coefficient would gain by rising if `rise` is above the intercept, and by falling if
        # `fall` is below it. At the optimum, the intercept lies between all of them.
        rise = np.where(coef < limit, residual - np.where(coef >= 0, epsilon, -epsilon), -np.inf)
        fall = np.where(coef > -limit, residual - np.where(coef > 0, epsilon, -epsilon), np.inf)
        violation = float(rise.max() - fall.min()) / tol
        if not violation > 1 or work >= 1:
            return Svr(coef, level + float(rise.max() + fall.min()) / 2, violation)

        urge = np.maximum(rise - intercept, intercept - fall) / tol
        # With the worst pair in it, a block always makes progress.
        urge[[rise.argmax(), fall.argmin()]] = np.inf
        block = _next_block(urge, free=(coef != 0) & (np.abs(coef) < limit))
        rows, old = X[block], coef[block]
        new, intercept = _solve_block(rows, residual[block], old, limit[block], gamma, epsilon)
        new = _snapped(new, limit[block], unit)
        moved = new != old
        coef[block] = new
        residual -= kernel_sums(X, rows[moved], (new - old)[moved], gamma)
        work += max(
            min(len(block), _BLOCK) / (_MAX_PASSES * len(y)),
            (len(block) / _MAX_BLOCK) ** 3 / _MAX_LARGE_BLOCKS,
        )


def _next_block(urge: Floats, free: Bools) -> Ints:
    """Choose the rows with the most ``urge`` to move, and free rows to make room for them."""
    if len(urge) <= 2 * _BLOCK:
        return np.arange(len(urge))
    n_free, n_waiting = int(free.sum()), int(np.sum((urge > 1) & ~free))
    if n_waiting > max(_BLOCK, n_free) // 2:
        size, places = _BLOCK, _BLOCK // 2
    else:
        # Once few are left to leave their bounds, one large block settles nearly everything.
        # The margin is for rows that its solution would push over the edge.
        size = min(n_free + n_waiting + _BLOCK // 2, _MAX_BLOCK)
        places = size - size // 10
    by_urge = np.argsort(-urge)
    first = by_urge[free[by_urge]][:places]
    rest = by_urge[~np.isin(by_urge, first)]
    return np.concatenate([first, rest[: size - len(first)]])


def _solve_block(
    rows: Floats, residual: Floats, old: Floats, limit: Floats, gamma: float, epsilon: float
) -> tuple[Floats, float]:
    """Return the best coefficients for a block, with their sum unchanged, and the intercept."""
    kernel = Distances(rows)(rows)
    gaussian(kernel, gamma, out=kernel)
    target = residual + np.einsum("ij,j->i", kernel, old)
    return solve_dual(kernel, target, limit, epsilon, total=old.sum())


def _snapped(coef: Floats, limit: Floats, unit: float) -> Floats:
    """Put on zero, or on its limit, each coefficient that an interior point left just beside it."""
    near, size = _SNAP * np.minimum(limit, unit), np.abs(coef)
    return np.where(size < near, 0.0, np.where(size > limit - near, np.sign(coef) * limit, coef))
