"""Fit loss = floor + scale * size ** -exponent to a learning curve, with a bootstrap.

For a fixed exponent the law is linear in the other two, so a grid of exponents and a closed form
find the best law with no start to choose and no way to diverge.
"""

from typing import NamedTuple

import numpy as np

from annest._types import Floats

# Measured curves mostly have exponents from 0.1 to 1; faster falls are the end of overfitting.
_EXPONENTS = np.geomspace(0.05, 4, 80)
_N_RESAMPLES = 1000


class Laws(NamedTuple):
    """Power laws, in which sizes count as shares of the largest one measured."""

    floor: Floats
    scale: Floats
    exponent: Floats

    def at(self, sizes: Floats) -> Floats:
        """Return the losses, of shape (n_laws, n_sizes)."""
        return self.floor[:, None] + self.scale[:, None] * sizes ** -self.exponent[:, None]


class Fit(NamedTuple):
    """The best law, followed by one for each resample; and the share of variance it explains."""

    laws: Laws
    explained: float


def fit_power_law(sizes: Floats, losses: Floats) -> Fit:
    """Fit the mean of positive ``losses``, of shape (n_sizes, n_runs), over at least four sizes."""
    mean = losses.mean(axis=1)
    # A loss varies in proportion to itself, and the more so the fewer rows it was trained on.
    precision = sizes / mean**2
    precision /= precision.sum()
    fitted = _least_squares(sizes, mean[None], precision).at(sizes)[0]
    explained = 1 - precision @ (mean - fitted) ** 2 / (precision @ (mean - precision @ mean) ** 2)

    # Two things are uncertain: the runs could have been others, and the curve is not quite a power
    # law. Student's t widens each by how few runs, and how few sizes, it is judged from.
    rng = np.random.default_rng(0)
    n_sizes, n_runs = losses.shape
    misfit = np.sqrt(precision @ (mean - fitted) ** 2 / (n_sizes - 3) / precision)
    curves = fitted + misfit * _student(rng, n_sizes, n_sizes - 3)
    if n_runs > 1:
        deviations = (losses.T - mean) / np.sqrt(n_runs * (n_runs - 1))
        curves += _student(rng, n_runs, n_runs - 1) @ deviations
    curves = np.vstack([mean, np.maximum(curves, 1e-3 * fitted)])
    return Fit(_least_squares(sizes, curves, precision), float(explained))


def _student(rng: np.random.Generator, n_dims: int, freedom: int) -> Floats:
    spread = np.sqrt(freedom / rng.chisquare(freedom, (_N_RESAMPLES, 1)))
    return rng.standard_normal((_N_RESAMPLES, n_dims)) * spread


def _least_squares(sizes: Floats, curves: Floats, precision: Floats) -> Laws:
    """Fit each row of ``curves``, with neither floor nor scale below zero."""
    basis = sizes ** -_EXPONENTS[:, None]
    mean, basis_mean, basis_square = curves @ precision, basis @ precision, basis**2 @ precision
    product = (curves * precision) @ basis.T
    covariance = product - np.outer(mean, basis_mean)
    scale = np.maximum(covariance / (basis_square - basis_mean**2), 0)
    floor = mean[:, None] - scale * basis_mean
    scale, floor = np.where(floor < 0, product / basis_square, scale), np.maximum(floor, 0)
    # At a least-squares solution, the error is a constant less this.
    best = np.argmax(floor * mean[:, None] + scale * product, axis=1)
    each = np.arange(len(curves))
    return Laws(floor[each, best], scale[each, best], _EXPONENTS[best])
