"""A length scale per input, from the evidence of a Gaussian process on a few hundred rows.

Networks of Gaussian or random units tend to a Gaussian process as they widen, so its length scales
tell them which inputs matter. With C = K + noise, K the Gaussian kernel, and the signal's variance
at its best value, minus twice the log evidence of one output y is

    n log(yᵀC⁻¹y) + log det C,

and its derivative is the sum of ``(C⁻¹ - n aaᵀ / yᵀa) ∘ ∂C``, where a = C⁻¹y. If the rows come in
groups, a part of the noise is shared within each, so that it is not taken for signal.
"""

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from annest._solvers.blas import product
from annest._solvers.gaussian import Distances
from annest._solvers.prepare.weights import relative, shares
from annest._types import Floats, Ints

#: The most rows worth passing: the cost is cubic in them.
MAX_ROWS = 500
# The prior standard deviation of a log length about their mean.
_PRIOR_SPREAD = 1.0
_LENGTHS = (1e-2, 1e3)
_NOISES = (1e-7, 1e2)
# Outputs are judged one by one, or in this many batches if there are more.
_MAX_BATCHES = 6
# An output has a say if the process lowers its surprise by this much a row: an R² of about a fifth.
_CLEAR = 0.2


def length_scales(X: Floats, Y: Floats, weight: Floats, groups: Ints | None = None) -> Floats:
    """Return a length for each column of X, whose columns are centred, with a spread of one."""
    Y, weight = _varying_outputs(Y, weight), relative(weight)
    if not Y.size:
        return np.full(X.shape[1], np.sqrt(X.shape[1]))
    # An input matters if any output needs it. Judged together, the least noisy would decide alone.
    batches = np.array_split(Y, min(Y.shape[1], _MAX_BATCHES), axis=1)
    judged = [_judged(X, batch, weight, groups) for batch in batches]
    lengths, gains = map(np.array, zip(*judged, strict=True))
    # The lengths of an output that is nearly all noise are a matter of chance.
    return np.asarray(lengths[gains >= min(_CLEAR * len(X), gains.max())].min(axis=0))


def likeliest_weights(X: Floats, Y: Floats, choices: list[Floats]) -> int:
    """Tell which choice of weights, read as precisions, best describes the noise in Y.

    X is as for `length_scales`. Y is centred under the first choice, and judged as one.
    """
    Y = _varying_outputs(Y, choices[0])
    if not (X.size and Y.size):
        return 0
    return int(np.argmin([_least_surprise(X, Y, relative(w))[1] for w in choices]))


def _varying_outputs(Y: Floats, weight: Floats) -> Floats:
    """Return the outputs that are not constant, centred and scaled to within one."""
    Y = Y[:, np.ptp(Y, axis=0) > 0]
    centred: Floats = Y - shares(weight) @ Y
    centred /= np.abs(centred).max(axis=0)
    return centred


def _judged(X: Floats, Y: Floats, weight: Floats, groups: Ints | None) -> tuple[Floats, float]:
    """Return the best lengths, and how much less surprising Y is with them than as noise."""
    lengths, least = _least_surprise(X, Y, weight, groups)
    as_noise = len(X) * np.log(weight @ Y**2).mean() - np.log(np.maximum(weight, 1e-12)).sum()
    # Noise that does not follow the weights would otherwise pass for a signal of tiny length.
    as_even_noise = len(X) * np.log(np.sum((Y - Y.mean(axis=0)) ** 2, axis=0)).mean()
    return lengths, float(min(as_noise, as_even_noise) - least)


def _least_surprise(
    X: Floats, Y: Floats, weight: Floats, groups: Ints | None = None
) -> tuple[Floats, float]:
    """Return the best lengths, and the `surprise` of Y with them, their prior's included."""
    n_features, n_noises = X.shape[1], 1 if groups is None else 2

    def objective(point: Floats) -> tuple[float, Floats]:
        value, gradient = surprise(point, X, Y, weight, groups)
        apart = (point[:n_features] - point[:n_features].mean()) / _PRIOR_SPREAD
        gradient[:n_features] += 2 * apart / _PRIOR_SPREAD
        return (value + apart @ apart) / len(X), gradient / len(X)

    starts = [
        np.log([share * np.sqrt(n_features)] * n_features + [0.1] * n_noises)
        for share in (1, 1 / 8)
    ]
    bounds = np.log([_LENGTHS] * n_features + [_NOISES] * n_noises)
    options = {"maxfun": 30, "ftol": 1e-3, "gtol": 1e-3}
    with np.errstate(under="ignore"):
        start = min(starts, key=lambda point: objective(point)[0])
        found = minimize(objective, start, jac=True, bounds=bounds, options=options)
    return np.exp(found.x[:n_features]), float(len(X) * found.fun)


def surprise(
    point: Floats, X: Floats, Y: Floats, weight: Floats, groups: Ints | None = None
) -> tuple[float, Floats]:
    """Return minus twice the log evidence per output, and its gradient.

    ``point`` holds the logarithms of the lengths, of the variance that each of any ``groups``
    shares, and of the noise's; both variances are over the signal's. All products go through
    scipy's BLAS, as the inverse must: taking turns with numpy's thread pool is far slower.
    """
    n_rows, n_outputs = Y.shape
    Z, noise = X * np.exp(-point[: X.shape[1]]), np.exp(point[-1]) / np.maximum(weight, 1e-12)
    # Symmetric, so its transpose is the same matrix in the Fortran order that LAPACK wants.
    kernel = Distances(Z, product).kernel(Z).T

    covariance = kernel.copy(order="F")
    covariance[np.diag_indices(n_rows)] += noise
    if groups is not None:
        shared = np.exp(point[-2]) * (groups[:, None] == groups)
        covariance += shared
    factor, failed = lapack.dpotrf(covariance, lower=True, overwrite_a=True)
    if failed:
        return np.inf, np.zeros_like(point)
    solved = lapack.dpotrs(factor, Y, lower=True)[0]
    misfit = np.einsum("ij,ij->j", Y, solved)
    value = n_rows * np.log(misfit).mean() + 2 * np.log(factor.diagonal()).sum()

    # From here on, only lower triangles are filled.
    slope = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    slope = blas.dsyrk(-n_rows / n_outputs, solved / np.sqrt(misfit), 1.0, slope, lower=True)
    by_noise = [slope.diagonal() @ noise]
    if groups is not None:
        by_noise.insert(0, 2 * np.sum(slope * shared) - slope.diagonal() @ shared.diagonal())
    slope *= kernel
    sums = blas.dsymm(1.0, slope, np.column_stack([Z, np.ones(n_rows)]), lower=True)
    by_length = 2 * np.einsum("ij,ij->j", Z, Z * sums[:, -1:] - sums[:, :-1])
    return float(value), np.append(by_length, by_noise)
