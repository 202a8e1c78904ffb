"""Robust Bayesian regression on linear terms plus analogy with similar rows.

The model is a Gaussian process, ``y = F w + f(P) + noise``. Weights are normal, with a variance for
each group of columns of F. ``f`` has the covariance ``exp(-|p - p'|₁)``, so that rows at nearby
positions P share what the linear terms leave over. The noise is Student's t.

The variances follow MacKay's updates, ``sum of squares / effective number of parameters``, with
imagined observations added to both sums. These keep a few rows from settling a variance alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from annest._solvers.blocks import row_blocks
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

#: Variances are learned on this many rows at most, which are also the centres of ``f``.
MAX_CENTERS = 500

_N_UPDATES = 12  # Estimates hardly move after about ten.
_NOISE_DEGREES = 4  # The usual choice for robust regression.
# Imagined observations behind the noise, the analogy and the groups' common variance; and behind
# each group's belief that its own variance is the common one.
_BELIEF = 2.0
_GROUP_BELIEF = 3.0


@dataclass(frozen=True)
class Solution:
    """Posterior means, for ``F @ weights + similarity(P, centers) @ center_weights``."""

    weights: Floats
    centers: Floats
    center_weights: Floats


def similarity(positions: Floats, centers: Floats) -> Floats:
    """Return the covariance of ``f`` between two sets of rows."""
    distances: Floats = cdist(positions, centers, "cityblock")
    return np.exp(np.negative(distances, out=distances), out=distances)


def solve(F: Floats, P: Floats, y: Floats, groups: Ints, ratio: float) -> Solution:
    """Fit the model.

    F and y are scaled so that weights and noise are expected to be about 1, and ``ratio`` is the
    expected variance of ``f`` over that of the noise. ``groups`` numbers the columns that share a
    learned variance, from 0; columns of group -1 keep a variance of 1.
    """
    rows = spread_rows(len(y), MAX_CENTERS)
    first, variances, analogy, noise = _learn_variances(F[rows], P[rows], y[rows], groups, ratio)
    if len(rows) == len(y):
        return first

    # One pass over all rows, with f confined to the centres and outliers judged by the first fit.
    n_weights = F.shape[1]
    guess = np.append(first.weights, first.center_weights)
    precision = np.diag(np.append(1 / variances, np.full(len(rows), 1e-6)))
    precision[n_weights:, n_weights:] += similarity(first.centers, first.centers) / analogy
    moments = np.zeros(len(guess))
    for block in row_blocks(len(y), len(guess), 2**20):
        basis = np.hstack([F[block], similarity(P[block], first.centers)])
        root = np.sqrt(_trust((y[block] - basis @ guess) ** 2, noise) / noise)
        basis *= root[:, None]
        precision += basis.T @ basis
        moments += basis.T @ (root * y[block])
    mean = np.linalg.solve(precision, moments)
    return Solution(mean[:n_weights], first.centers, mean[n_weights:])


def _learn_variances(
    F: Floats, P: Floats, y: Floats, groups: Ints, ratio: float
) -> tuple[Solution, Floats, float, float]:
    """Return the fit, and the variances of the weights, of ``f`` and of the noise."""
    K = similarity(P, P)
    is_learned = groups >= 0
    by_group, common = np.ones(groups.max() + 1), 1.0
    noise, analogy = 1.0, ratio
    trust: Floats = np.ones(len(y))
    for _ in range(_N_UPDATES):
        variances, row_noise = np.append(by_group, 1.0)[groups], noise / trust
        inverse = np.linalg.inv((F * variances) @ F.T + analogy * K + np.diag(row_noise))
        dual = inverse @ y
        weights = variances * (F.T @ dual)
        fit = Solution(weights, P, analogy * dual), variances, analogy, noise

        squares = np.bincount(groups[is_learned], weights[is_learned] ** 2)
        used = variances * np.sum(F * (inverse @ F), axis=0)
        used = np.bincount(groups[is_learned], used[is_learned])
        common = (common * np.sum(squares / by_group) + _BELIEF) / (used.sum() + _BELIEF)
        by_group = (squares + _GROUP_BELIEF * common) / (used + _GROUP_BELIEF)

        residuals, unused = row_noise * dual, row_noise * np.diag(inverse)
        noise = (trust @ residuals**2 + _BELIEF) / (unused.sum() + _BELIEF)
        analogy = (analogy**2 * (dual @ K @ dual) + _BELIEF * ratio * noise) / (
            analogy * np.vdot(inverse, K) + _BELIEF
        )
        trust = _trust(residuals**2 + row_noise * (1 - unused), noise)
    return fit


def _trust(squared_errors: Floats, noise: float) -> Floats:
    """Return the weights by which Student's t discounts outliers."""
    return (_NOISE_DEGREES + 1) / (_NOISE_DEGREES + squared_errors / noise)
