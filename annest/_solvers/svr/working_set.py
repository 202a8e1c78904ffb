"""Solve one epsilon-SVR of any size, a block of rows at a time.

libsvm moves two coefficients at a time, which takes ever longer as C grows. Here hundreds move at
once: a block is solved exactly, by the interior-point method, while the rest stay fixed. A small
problem is a single block.

A coefficient is *free* if it is neither zero nor at its limit. Each free one pins the function to
its row, so progress is quickest when a block holds them all.
"""

from typing import NamedTuple

import numpy as np

from annest._solvers.blas import product
from annest._solvers.blocks import Tick, no_tick
from annest._solvers.gaussian import Distances, kernel_sums
from annest._solvers.svr.interior import solve_dual
from annest._solvers.svr.ridge import level_and_unit
from annest._types import Bools, Floats, Ints

# Up to this many rows are solved as one block.
_WHOLE = 800
# The usual block has this share of the rows, within these sizes. Solving it then costs about as
# much as passing its result on to all rows.
_BLOCK_SHARE, _SMALLEST_BLOCK = 0.04, 256
# The largest blocks: for every round (about 2 s), and for the last few.
_LARGE, _LARGEST = 2400, 4000
# The work allowed, in arithmetic operations: half a minute's, and twelve passes over the kernel.
_BASE_WORK, _PASSES = 1e12, 12
# What it costs to solve a block, over its size cubed, and to evaluate the kernel once.
_SOLVE_WORK, _KERNEL_WORK = 7, 200
# libsvm's stopping rule and its default tolerance, here in units of y's spread.
_TOL = 1e-3
# An interior point never reaches a bound. A coefficient this near to one belongs on it.
_SNAP = 1e-6


class Svr(NamedTuple):
    """A solution. ``violation`` is how far from optimal it is, over the tolerance for that."""

    coef: Floats
    intercept: float
    violation: float


def solve_svr(
    X: Floats, y: Floats, limit: Floats, gamma: float, epsilon: float, tick: Tick = no_tick
) -> Svr:
    """Fit an SVR in which row i's coefficient is at most ``limit[i]``: C times its weight."""
    level, unit = level_and_unit(y)
    coef, residual, tol = np.zeros(len(y)), y - level, _TOL * unit
    work_left = _BASE_WORK + _PASSES * _KERNEL_WORK * len(y) ** 2
    chooser = _Chooser(X)
    while True:
        # A coefficient would gain by rising if `rise` is above the intercept, and by falling if
        # `fall` is below it. At the optimum, the intercept lies between all of them.
        rise = np.where(coef < limit, residual - np.where(coef >= 0, epsilon, -epsilon), -np.inf)
        fall = np.where(coef > -limit, residual - np.where(coef > 0, epsilon, -epsilon), np.inf)
        violation = float(rise.max() - fall.min()) / tol
        if not violation > 1 or work_left <= 0:
            return Svr(coef, level + _balance(rise, fall), violation)

        block = chooser.next_block(rise / tol, fall / tol, (coef != 0) & (np.abs(coef) < limit))
        rows, old = X[block], coef[block]
        kernel = Distances(rows, product).kernel(rows, gamma)
        target = residual[block] + np.einsum("ij,j->i", kernel, old)
        coef[block] = new = _solve_block(kernel, target, limit[block], epsilon, old.sum(), unit)
        moved = new != old
        residual -= kernel_sums(X, rows[moved], (new - old)[moved], gamma)
        work_left -= _SOLVE_WORK * len(block) ** 3 + _KERNEL_WORK * len(block) * len(y)
        tick()
        if len(block) == len(y):  # Solving it again would give the same.
            work_left = 0


def _balance(rise: Floats, fall: Floats) -> float:
    """Return the intercept at which as many coefficients would rise as fall."""
    rise, fall = np.sort(rise)[::-1], np.sort(fall)
    first_content = np.argmax(rise <= fall)
    # Past the last pair that would move, one side may have no coefficient left that can.
    if not np.isfinite(rise[first_content] - fall[first_content]):
        first_content -= 1
    return float(rise[first_content] + fall[first_content]) / 2


class _Chooser:
    """Chooses one block after another."""

    def __init__(self, X: Floats) -> None:
        self.X, self.round = X, 0
        self.usual = int(np.clip(_BLOCK_SHARE * len(X), _SMALLEST_BLOCK, _WHOLE))
        self.rng = np.random.default_rng(0)  # It changes the path, but not the solution.

    def next_block(self, rise: Floats, fall: Floats, free: Bools) -> Ints:
        """Choose a block, given ``rise`` and ``fall`` in units of the tolerance."""
        if len(free) <= _WHOLE:
            return np.arange(len(free))
        self.round += 1
        intercept = _balance(rise, fall)
        urge = np.maximum(rise - intercept, intercept - fall)
        unhappy, worst_pair = urge > 0.5, [rise.argmax(), fall.argmin()]
        n_free, n_waiting = int(free.sum()), int(np.sum(unhappy & ~free))

        # The margin is for rows that the block's solution would push over the edge.
        everything, roomy = n_free + n_waiting + self.usual // 2, n_free + self.usual // 2
        is_last = n_waiting <= max(self.usual, n_free) // 2 and everything <= _LARGEST
        if is_last or roomy <= _LARGE:
            size, priority = everything if is_last else roomy, np.where(free, np.inf, urge)
        elif self.round % 2:
            # Too many are free. A neighbourhood settles the function's fine detail...
            centre = self.X[[worst_pair[self.round // 2 % 2]]]
            distances = Distances(centre, product)(self.X)[:, 0]
            size, priority = _WHOLE, (unhappy | free) - distances / (distances.max() + 1)
        else:
            # ...and rows from everywhere settle its broad shape.
            size, priority = _WHOLE, unhappy + self.rng.random(len(free))
        priority[worst_pair] = np.inf  # With these two in it, a block always makes progress.
        return np.argsort(-priority)[: max(size, self.usual)]


def _solve_block(
    kernel: Floats, target: Floats, limit: Floats, epsilon: float, total: float, unit: float
) -> Floats:
    """Solve a block, and put on its bound each coefficient that is left just beside one."""
    near = _SNAP * np.minimum(limit, unit)
    # A coefficient that is further from its bound then presses on it by far less than _TOL.
    gap = near * _TOL * unit / 100
    coef = solve_dual(kernel, target, limit, epsilon, total=total, gap=gap)
    size = np.abs(coef)
    coef[size < near] = 0.0
    return np.where(size > limit - near, np.sign(coef) * limit, coef)
