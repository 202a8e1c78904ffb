"""Solve a batch of epsilon-SVRs closely enough to compare them, by repeated ridge regression.

An SVR's coefficients minimise a smooth part and a separable one::

    ½ βᵀKβ - yᵀβ  with  Σβ = 0,        plus        ε Σ|β|  with  |β| ≤ C.

The alternating direction method of multipliers (ADMM) takes them in turn. The first is kernel ridge
regression with a penalty ρ, so one Cholesky factor serves every iteration. The second shrinks and
clips each coefficient. When ρ is a typical residual over a typical coefficient, some 30 iterations
give the test error to 0.1%, whatever C is, for a third of an interior-point method's work.

Problems of a batch share numpy's calls and nothing else: each has its own penalty and stops by
itself, so that its solution does not depend on its company.

References
----------
Boyd, Parikh, Chu, Peleato and Eckstein, "Distributed optimization and statistical learning via the
alternating direction method of multipliers", 2011.
"""

from typing import NamedTuple

import numpy as np

from annest._solvers.svr.ridge import KernelRidge
from annest._types import Floats

# Iterations go in rounds, after each of which finished problems leave the batch.
_ROUND, _MAX_ROUNDS = 5, 30
# A problem is finished when an iteration moves it by this share of its size.
_TOL = 1e-3
# Overshooting by this factor, which must be under 2, saves nearly half of the iterations.
_RELAXATION = 1.8
# After these rounds, a penalty that is off by more than _MISFIT times is replaced.
_REVIEWS, _MISFIT = (0, 3, 10), 2.0
# Bounds the change of penalty where no coefficient is left, or no residual.
_MAX_MISFIT = 1e3
_TINY = np.finfo(np.float64).tiny


class Estimates(NamedTuple):
    """Solutions, a row each, and the penalty that would best suit each on similar data."""

    coef: Floats
    intercept: Floats
    penalty: Floats


def estimate_svrs(
    kernels: Floats, y: Floats, weight: Floats, C: Floats, epsilon: Floats, penalty: Floats
) -> Estimates:
    """Solve each problem approximately, in bounded work.

    Parameters
    ----------
    kernels : ndarray of shape (n_problems, n_rows, n_rows)
    y, weight : ndarray of shape (n_rows,)
        The targets, and each row's factor on C, with a mean near one.
    C, epsilon, penalty : ndarray of shape (n_problems,)
        The parameters, and a first guess at ρ.
    """
    found = Estimates(np.empty(kernels.shape[:2]), np.empty(len(C)), np.empty(len(C)))
    going, rho = np.arange(len(C)), penalty[:, None].copy()
    ridges = [KernelRidge(kernel, r / weight) for kernel, r in zip(kernels, rho, strict=True)]
    # ADMM's two variables, times ρ: the clipped coefficients, and the residuals that they imply.
    clipped, residual = np.zeros((2, *found.coef.shape))
    for round_ in range(_MAX_ROUNDS):
        ones = np.array([ridge.ones for ridge in ridges])
        balance = ones / ones.sum(axis=1, keepdims=True)
        stretch, limit, tube = rho / weight, rho * C[going, None], epsilon[going, None]
        for _ in range(_ROUND):
            coef = (y + clipped - residual).astype(kernels.dtype, copy=False)
            for ridge, target in zip(ridges, coef, strict=True):
                ridge.divide(target)
            excess = coef.sum(axis=1, keepdims=True)
            coef -= excess * balance
            move = stretch * coef - clipped
            total = clipped + residual + _RELAXATION * move
            clipped = _within(total - _within(total, tube), limit)
            residual = total - clipped

        misfit = _ratio(np.abs(residual) * weight, np.abs(clipped) * weight)
        found.coef[going], found.intercept[going] = coef, excess[:, 0] / ones.sum(axis=1)
        found.penalty[going] = rho[:, 0] * misfit
        moved, size = (np.square([move, total]) * weight).sum(axis=2)
        keep = np.flatnonzero(moved > _TOL**2 * size)
        if not len(keep):
            break
        if round_ in _REVIEWS:
            for index in keep[np.abs(np.log(misfit[keep])) > np.log(_MISFIT)]:
                rho[index] *= misfit[index]
                clipped[index] *= misfit[index]
                ridges[index] = KernelRidge(kernels[going[index]], rho[index] / weight)
        going, rho, clipped, residual = going[keep], rho[keep], clipped[keep], residual[keep]
        ridges = [ridges[index] for index in keep]
    return found


def _within(values: Floats, bound: Floats) -> Floats:
    """Clip to ±bound, at a third of the cost of ``np.clip`` on small arrays."""
    return np.minimum(np.maximum(values, -bound), bound)


def _ratio(above: Floats, below: Floats) -> Floats:
    """Return the ratio of two arrays' row sums, kept within _MAX_MISFIT of one."""
    top, bottom = above.sum(axis=1) + _TINY, below.sum(axis=1) + _TINY
    ratio: Floats = (top + bottom / _MAX_MISFIT) / (bottom + top / _MAX_MISFIT)
    return ratio
