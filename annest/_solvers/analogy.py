"""Robust Bayesian regression on linear terms plus analogy with similar rows.

The model is a Gaussian process, ``y = F w + f(P) + noise``. Weights are normal, with a variance for
each group of columns of F. ``f`` lets rows at nearby positions P share what the linear terms leave
over: a level, and a slope along P's last column. The noise is Student's t.

The variances follow MacKay's updates, ``sum of squares / effective number of parameters``, with
prior observations added to both sums. These keep a few rows from settling a variance alone.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from annest._solvers.blocks import row_blocks
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

#: Variances are learned on this many rows at most, which are also the centres of ``f``.
MAX_CENTERS = 300

_N_UPDATES = 8  # Predictions hardly move after about six.
_N_WARM_UPDATES = 3  # From known variances, only the outliers remain to be found.
_NOISE_DEGREES = 5  # Of Student's t; four to six are the usual choices for robust regression.
# Prior observations behind the variance of the noise; of f; of a typical group; and of each group,
# which they pull towards the typical one.
_NOISE_COUNT, _ANALOGY_COUNT, _COMMON_COUNT, _GROUP_COUNT = 2, 3, 6, 3
_MAX_LEFT_OUT = 2000  # Rows whose leave-one-out errors are reported.


@dataclass(frozen=True)
class Problem:
    """Rows to learn from, scaled so that the weights and the noise are expected to be about 1."""

    F: Floats
    P: Floats
    y: Floats
    #: How much each row counts, with a mean of 1.
    weight: Floats

    def take(self, rows: Ints | slice) -> Self:
        """Return some of the rows."""
        return type(self)(self.F[rows], self.P[rows], self.y[rows], self.weight[rows])


@dataclass(frozen=True)
class Variances:
    """The variances of each group's weights, of those of a typical group, of f and of the noise."""

    by_group: Floats
    common: float
    analogy: float
    noise: float

    def by_column(self, groups: Ints) -> Floats:
        """Return the prior variance of each weight."""
        return np.asarray(np.append(self.by_group, 1.0)[groups])


@dataclass(frozen=True)
class Solution:
    """The posterior of ``F w + f(P)``, in terms of the basis ``B = [F, similarity(P, centers)]``.

    Its mean is ``B @ coef``, and its covariance is the prior's less ``B @ explained @ B.T``.
    """

    coef: Floats
    explained: Floats
    centers: Floats
    variances: Variances
    #: Some evenly spread rows; and when each is left out, its error and the variance of its fit.
    checked: Ints
    left_out_errors: Floats
    left_out_variances: Floats


def similarity(positions: Floats, centers: Floats) -> Floats:
    """Return the covariance of ``f`` between two sets of rows, for a variance of 1.

    It is ``exp(-|p - p'|₁) (1 + t t')``, where t is the last column and p the others.
    """
    likeness: Floats = cdist(positions[:, :-1], centers[:, :-1], "cityblock")
    np.exp(np.negative(likeness, out=likeness), out=likeness)
    likeness *= 1 + positions[:, -1:] * centers[:, -1]
    return likeness


def solve(problem: Problem, groups: Ints, ratio: float, start: Variances | None = None) -> Solution:
    """Fit the model.

    ``groups`` numbers the columns of F that share a learned variance, from 0; columns of group -1
    keep a variance of 1. ``ratio`` is the expected variance of ``f`` over that of the noise.
    ``start`` holds the variances of a fit to similar rows, which saves most of the work.
    """
    rows = spread_rows(len(problem.y), MAX_CENTERS)
    first = _solve_exactly(problem.take(rows), groups, ratio, start)
    return first if len(rows) == len(problem.y) else _add_all_rows(problem, groups, first)


def _solve_exactly(
    problem: Problem, groups: Ints, ratio: float, start: Variances | None
) -> Solution:
    """Learn the variances and the outliers together, with every row as a centre."""
    F, y, K = problem.F, problem.y, similarity(problem.P, problem.P)
    learned = start or Variances(np.ones(groups.max() + 1), 1.0, ratio, 1.0)
    weight = problem.weight
    for _ in range(_N_WARM_UPDATES if start else _N_UPDATES):
        variances, row_noise = learned, learned.noise / weight
        cross = F * variances.by_column(groups)
        inverse = np.linalg.inv(cross @ F.T + variances.analogy * K + np.diag(row_noise))
        dual = inverse @ y
        residuals, unfitted = row_noise * dual, row_noise * np.diag(inverse)

        noise = _updated(weight @ residuals**2, unfitted.sum(), 1, _NOISE_COUNT)
        analogy = _updated(
            variances.analogy**2 * (dual @ K @ dual),
            variances.analogy * np.vdot(inverse, K),
            ratio * noise,
            _ANALOGY_COUNT,
        )
        is_learned = groups >= 0
        squares = np.bincount(groups[is_learned], (dual @ cross)[is_learned] ** 2)
        counts = np.bincount(groups[is_learned], np.sum(cross * (inverse @ F), axis=0)[is_learned])
        pooled = variances.common * np.sum(squares / variances.by_group)
        common = _updated(pooled, counts.sum(), 1, _COMMON_COUNT)
        by_group = _updated(squares, counts, common, _GROUP_COUNT)
        learned = Variances(by_group, common, analogy, noise)
        weight = problem.weight * _robust_weights(residuals**2 + row_noise * (1 - unfitted), noise)

    to_basis = np.hstack([cross, variances.analogy * np.eye(len(y))])
    explained = to_basis.T @ inverse @ to_basis
    left_out = np.arange(len(y)), residuals / unfitted, row_noise / unfitted - row_noise
    return Solution(dual @ to_basis, explained, problem.P, variances, *left_out)


def _updated(squares: Any, count: Any, expected: float, prior_count: float) -> Any:
    """Return a variance, or several, by MacKay's update with prior observations."""
    return (squares + prior_count * expected) / (count + prior_count)


def _add_all_rows(problem: Problem, groups: Ints, first: Solution) -> Solution:
    """Make one pass over all rows, with f confined to the centres and outliers as first judged."""
    variances, centers, n_terms = first.variances, first.centers, len(groups)

    def weighted_basis(rows: Ints | slice) -> tuple[Floats, Floats]:
        part = problem.take(rows)
        basis = np.hstack([part.F, similarity(part.P, centers)])
        robust = _robust_weights((part.y - basis @ first.coef) ** 2, variances.noise)
        return basis, np.sqrt(part.weight * robust / variances.noise)

    # The jitter of 1e-6 keeps centres that coincide from making the matrices singular.
    kernel = (similarity(centers, centers) + 1e-6 * np.eye(len(centers))) / variances.analogy
    precision = np.diag(np.append(1 / variances.by_column(groups), np.zeros(len(centers))))
    prior = np.diag(np.append(variances.by_column(groups), np.zeros(len(centers))))
    precision[n_terms:, n_terms:], prior[n_terms:, n_terms:] = kernel, np.linalg.inv(kernel)
    moments = np.zeros(len(precision))
    for block in row_blocks(len(problem.y), len(precision), 2**20):
        basis, root = weighted_basis(block)
        basis *= root[:, None]
        precision += basis.T @ basis
        moments += basis.T @ (root * problem.y[block])
    posterior = np.linalg.inv(precision)
    coef = posterior @ moments

    checked = spread_rows(len(problem.y), _MAX_LEFT_OUT)
    basis, root = weighted_basis(checked)
    of_fit = np.sum(basis @ posterior * basis, axis=1)
    unfitted = 1 - root**2 * of_fit
    left_out = checked, (problem.y[checked] - basis @ coef) / unfitted, of_fit / unfitted
    prior -= posterior
    return Solution(coef, prior, centers, variances, *left_out)


def _robust_weights(squared_errors: Floats, noise: float) -> Floats:
    """Return the weights by which Student's t discounts outliers."""
    return (_NOISE_DEGREES + 1) / (_NOISE_DEGREES + squared_errors / noise)
