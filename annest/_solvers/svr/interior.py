"""Solve a batch of epsilon-SVR problems by a primal-dual interior-point method.

Each problem is the dual that libsvm solves, with coefficients β = a⁺ - a⁻::

    minimise   ½ βᵀKβ - yᵀβ + ε Σ(a⁺ + a⁻)
    subject to 0 ≤ a⁺, a⁻ ≤ limit  and  Σβ = total (zero, for a whole SVR).

libsvm's work grows with C, without bound. Mehrotra's predictor-corrector method takes 5 to 25
steps whatever C is, and each step is one Cholesky factorisation of K plus a diagonal.

Problems of a batch share numpy's calls and nothing else: each takes its own steps and stops by
itself, so that its solution does not depend on its company.

References
----------
Mehrotra, "On the implementation of a primal-dual interior point method", SIAM Journal on
Optimization 2(4), 1992.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from annest._types import Bools, Floats

# Twice what the hardest problems need: the cap only ends those that rounding has stalled.
_MAX_STEPS = 60
# A step goes this share of the way to the nearest bound, so that the iterate stays inside.
_REACH = 0.995
# The least price to start from, in units of y's spread. Much less costs a step or two.
_FIRST_PRICE = 0.3
# A Gaussian kernel is singular to rounding. This much on its diagonal makes it positive definite.
_JITTER = 1e-11
# If the tube holds every row the objective is zero, and the gap is measured against this instead.
_LEAST_OBJECTIVE = 1e-6

_SIDE = np.array([1.0, -1.0]).reshape(2, 1, 1)


def solve_svrs(
    kernels: Floats, y: Floats, limit: Floats, epsilon: Floats, *, tol: float, total: float = 0.0
) -> tuple[Floats, Floats]:
    """Solve each problem, until its duality gap is ``tol`` of its objective.

    Parameters
    ----------
    kernels : ndarray of shape (n_problems, n_rows, n_rows)
    y : ndarray of shape (n_rows,)
    limit : ndarray of shape (n_problems, n_rows)
        C times the weight of each row.
    epsilon : ndarray of shape (n_problems,)
    tol : float
    total : float
        What the coefficients sum to.

    Returns
    -------
    coef : ndarray of shape (n_problems, n_rows)
        NaN for a problem whose factorisation failed.
    intercept : ndarray of shape (n_problems,)
    """
    level, unit = level_and_unit(y)
    y, total = (y - level) / unit, total / unit
    point = _Point.centre(y, limit / unit, epsilon / unit)
    coef, intercept = np.empty(limit.shape), np.empty(len(limit))
    unsolved = np.arange(len(limit))
    workspace = np.empty_like(kernels)
    with np.errstate(all="ignore"):
        for step in range(_MAX_STEPS + 1):
            going = point.relative_gap(y) > (tol if step < _MAX_STEPS else np.inf)
            if not going.all():
                coef[unsolved], intercept[unsolved] = point.coef, point.intercept[:, 0]
                if not going.any():
                    break
                unsolved, point = unsolved[going], point.select(going)
            # Without mode="clip", take would copy twice.
            matrices = kernels.take(unsolved, axis=0, out=workspace[: len(unsolved)], mode="clip")
            _advance(point, _Newton(point, matrices, total))
    return coef * unit, intercept * unit + level


def level_and_unit(y: Floats) -> tuple[float, float]:
    """Return the median and the mean distance from it; a constant y gets its value and 1."""
    level = float(np.sort(y)[len(y) // 2])
    return level, float(np.abs(y - level).mean()) or 1.0


@dataclass
class _Point:
    """The iterates of a batch.

    ``room`` is each variable's distance to its bounds, and ``price`` holds the Lagrange
    multipliers of those bounds; at the solution, their product is zero. Both have the axes
    (lower or upper bound, a⁺ or a⁻, problem, row). The rest have the last two of those axes.
    """

    room: Floats
    price: Floats
    residual: Floats
    intercept: Floats
    epsilon: Floats

    @classmethod
    def centre(cls, y: Floats, limit: Floats, epsilon: Floats) -> "_Point":
        """Start in the middle of the box, where β = 0, with prices that cancel the gradient."""
        residual = np.tile(y, (len(limit), 1))
        gradient = epsilon[:, None] - _SIDE * residual
        price = np.maximum([gradient, -gradient], 0) + _FIRST_PRICE
        room = np.tile(limit / 2, (2, 2, 1, 1))
        return cls(room, price, residual, np.zeros((len(limit), 1)), epsilon[:, None])

    @property
    def coef(self) -> Floats:
        coef: Floats = self.room[0, 0] - self.room[0, 1]
        return coef

    def relative_gap(self, y: Floats) -> Floats:
        coef = self.coef
        # The residual is y - Kβ - intercept, which spares the objective a product with K.
        terms = coef * (y + self.residual - self.intercept) / 2 - self.epsilon * np.abs(coef)
        # As one block of a larger SVR, a problem has a large constant in its objective. The
        # weighted error does not, so the smaller of the two measures the gap.
        error = (self.room[0, 0] + self.room[1, 0]) * np.abs(self.residual)
        size = np.minimum(np.abs(terms.sum(axis=1)), error.sum(axis=1))
        gap: Floats = _sum(self.room * self.price)[:, 0] / np.maximum(size, _LEAST_OBJECTIVE)
        return gap

    def select(self, problems: Bools) -> "_Point":
        return _Point(*(values.compress(problems, axis=-2) for values in vars(self).values()))


class _Direction(NamedTuple):
    room: Floats
    fit: Floats
    intercept: Floats


class _Newton:
    """Newton's equations at a point, factorised once for the predictor and the corrector.

    Eliminating the prices and the two sides leaves (K + D) Δβ + Δintercept = D h, with D diagonal
    and ΣΔβ given. LAPACK is called a problem at a time: numpy's batched Cholesky is slower, and
    has no triangular solve to go with it.
    """

    def __init__(self, point: _Point, matrices: Floats, total: float) -> None:
        self.stiffness = point.price / point.room
        self.give = 1 / (self.stiffness[0] + self.stiffness[1])
        self.diagonal = 1 / (self.give[0] + self.give[1])
        self.shortfall = total - point.coef.sum(axis=1)

        matrices.reshape(len(matrices), -1)[:, :: matrices.shape[1] + 1] += self.diagonal + _JITTER
        self.factors = list(matrices.transpose(0, 2, 1))  # Fortran's order, to work in place.
        for factor in self.factors:
            if dpotrf(factor, lower=1, clean=0, overwrite_a=1)[1]:
                factor[:] = np.nan
        self.ones = self._substitute(np.ones_like(self.diagonal), back=False)
        self.ones_norm = np.square(self.ones).sum(axis=1)

    def direction(self, force: Floats) -> _Direction:
        """Return how the point moves under a force on each of a⁺ and a⁻."""
        unchecked = force * self.give
        h = unchecked[0] - unchecked[1]
        half = self._substitute(self.diagonal * h, back=False)
        intercept = (((half * self.ones).sum(axis=1) - self.shortfall) / self.ones_norm)[:, None]
        fit = self.diagonal * (h - self._substitute(half - intercept * self.ones, back=True))
        move = unchecked - _SIDE * fit * self.give
        return _Direction(np.array([move, -move]), fit, intercept)

    def _substitute(self, vectors: Floats, *, back: bool) -> Floats:
        """Divide each vector, in place, by its triangular factor or that factor's transpose."""
        for factor, vector in zip(self.factors, vectors, strict=True):
            # incx, offx, lower, trans, diag, overwrite: keywords would cost a third of the call.
            dtrsv(factor, vector, 1, 0, 1, back, 0, 1)
        return vectors


def _advance(point: _Point, newton: _Newton) -> None:
    """Take one predictor-corrector step, in place."""
    product = point.room * point.price
    gap = _sum(product)
    downhill = _SIDE * point.residual - point.epsilon

    # The predictor aims at a gap of zero. Where room grows by a share g, price falls by 1 + g.
    growth = newton.direction(downhill).room / point.room
    length = _step_length(np.minimum(growth, -1 - growth), reach=1.0)
    curvature = product * growth * (-1 - growth)
    gap_left = 1 - length + length**2 * _sum(curvature) / gap

    # The further the predictor got, the lower the corrector aims.
    aim = (gap_left**3 * gap / (4 * product.shape[-1]) - curvature) / point.room
    step = newton.direction(downhill + aim[0] - aim[1])
    price_step = aim - point.price - newton.stiffness * step.room
    length = _step_length(np.minimum(step.room / point.room, price_step / point.price), _REACH)

    point.room += length * step.room
    point.price += length * price_step
    point.residual -= length * step.fit
    point.intercept += length * step.intercept


def _step_length(growth: Floats, reach: float) -> Floats:
    """Return each problem's longest step, up to 1, in which nothing shrinks by over ``reach``."""
    length: Floats = reach / np.maximum(reach, -growth.min(axis=(0, 1, 3)))
    return length[:, None]


def _sum(values: Floats) -> Floats:
    """Sum over all axes but the problem's, in an order that the size of the batch cannot change."""
    sums: Floats = values.sum(axis=(0, 1)).sum(axis=1, keepdims=True)
    return sums
