"""Solve an epsilon-SVR exactly, by a primal-dual interior-point method.

The problem is the dual that libsvm solves, with coefficients β = a⁺ - a⁻::

    minimise   ½ βᵀKβ - yᵀβ + ε Σ(a⁺ + a⁻)
    subject to 0 ≤ a⁺, a⁻ ≤ limit  and  Σβ = total (zero, for a whole SVR).

libsvm's work grows with C, without bound. Mehrotra's predictor-corrector method takes 10 to 30
steps whatever C is, and each step is one Cholesky factorisation of K plus a diagonal.

References
----------
Mehrotra, "On the implementation of a primal-dual interior point method", SIAM Journal on
Optimization 2(4), 1992.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annest._solvers.svr.ridge import KernelRidge, level_and_unit
from annest._types import Floats

# Twice what the hardest problems need: the cap only ends those that rounding has stalled.
_MAX_STEPS = 60
# A step goes this share of the way to the nearest bound, so that the iterate stays inside.
_REACH = 0.995
# The least price to start from, in units of y's spread. Much less costs a step or two.
_FIRST_PRICE = 0.3

_SIDE = np.array([[1.0], [-1.0]])


def solve_dual(
    kernel: Floats, y: Floats, limit: Floats, epsilon: float, *, total: float, gap: Floats
) -> Floats:
    """Return the coefficients; NaN if a factorisation fails.

    ``gap`` is the duality gap that each row may keep: its coefficient's distance to a bound, times
    how hard it presses on that bound.
    """
    level, unit = level_and_unit(y)
    y, limit, epsilon, total = (y - level) / unit, limit / unit, epsilon / unit, total / unit
    gap = gap / unit / unit
    # The start is the middle of the box, where β = 0, with prices that cancel the gradient.
    gradient = epsilon - _SIDE * y
    price = np.maximum([gradient, -gradient], 0) + _FIRST_PRICE
    point = _Point(np.tile(limit / 2, (2, 2, 1)), price, residual=y.copy())
    with np.errstate(all="ignore"):
        for _ in range(_MAX_STEPS):
            if not np.any(point.room * point.price > gap):
                break
            _advance(point, _Newton(point, kernel, total), epsilon)
    return point.coef * unit


@dataclass
class _Point:
    """The iterate.

    ``room`` is each variable's distance to its bounds, and ``price`` holds the Lagrange
    multipliers of those bounds; at the solution, their product is zero. Both have the axes
    (lower or upper bound, a⁺ or a⁻, row). ``residual`` is y - Kβ - intercept.
    """

    room: Floats
    price: Floats
    residual: Floats

    @property
    def coef(self) -> Floats:
        coef: Floats = self.room[0, 0] - self.room[0, 1]
        return coef


class _Direction(NamedTuple):
    room: Floats
    fit: Floats


class _Newton:
    """Newton's equations at a point, factorised once for the predictor and the corrector.

    Eliminating the prices and the two sides leaves a ridge regression with a penalty per row:
    (K + D) Δβ + Δintercept = D h, with ΣΔβ given.
    """

    def __init__(self, point: _Point, kernel: Floats, total: float) -> None:
        self.stiffness = point.price / point.room
        self.give = 1 / self.stiffness.sum(axis=0)
        self.penalty = 1 / self.give.sum(axis=0)
        self.shortfall = total - point.coef.sum()
        self.ridge = KernelRidge(kernel, self.penalty)

    def direction(self, force: Floats) -> _Direction:
        """Return how the point moves under a force on each of a⁺ and a⁻."""
        unchecked = force * self.give
        h = unchecked[0] - unchecked[1]
        coef = self.penalty * h
        self.ridge.divide(coef)
        intercept = (coef.sum() - self.shortfall) / self.ridge.ones.sum()
        fit = self.penalty * (h - coef + intercept * self.ridge.ones)
        move = unchecked - _SIDE * fit * self.give
        return _Direction(np.array([move, -move]), fit)


def _advance(point: _Point, newton: _Newton, epsilon: float) -> None:
    """Take one predictor-corrector step, in place."""
    product = point.room * point.price
    downhill = _SIDE * point.residual - epsilon

    # The predictor aims at a gap of zero. Where room grows by a share g, price falls by 1 + g.
    growth = newton.direction(downhill).room / point.room
    length = _step_length(np.minimum(growth, -1 - growth), reach=1.0)
    curvature = product * growth * (-1 - growth)
    gap_left = 1 - length + length**2 * curvature.sum() / product.sum()

    # The further the predictor got, the lower the corrector aims.
    aim = (gap_left**3 * product.mean() - curvature) / point.room
    step = newton.direction(downhill + aim[0] - aim[1])
    price_step = aim - point.price - newton.stiffness * step.room
    length = _step_length(np.minimum(step.room / point.room, price_step / point.price), _REACH)

    point.room += length * step.room
    point.price += length * price_step
    point.residual -= length * step.fit


def _step_length(growth: Floats, reach: float) -> float:
    """Return the longest step, up to 1, in which nothing shrinks by a share over ``reach``."""
    return reach / max(reach, -float(growth.min()))
