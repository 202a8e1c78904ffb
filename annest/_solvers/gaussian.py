"""Squared distances between rows, and the Gaussian kernel exp(-gamma |a - b|²)."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from annest._solvers import blas
from annest._solvers.blocks import row_blocks
from annest._solvers.subsample import spread_rows
from annest._types import Floats

#: Exponents are raised to this: lower ones add nothing, and subnormal results are slow.
LOWEST_EXPONENT = -50.0
#: Coordinates are cut to this, which is as far away as any other and still has a finite square.
FARTHEST = 1e100
#: Further from the origin than this, |a|² - 2 a·b + |b|² is off by more than 1e-12.
WILD = 100.0
# For fewer queries than this, preparing a matrix product costs more than it saves.
_FEW_QUERIES = 8


class Distances:
    """Squared distances to fixed rows, each batch of them by one matrix product.

    The product expands the square about a point amid the rows. That cancels the digits of a row
    far from the rest, such as one with 1e9 for "unknown", so those few are measured directly.
    A loop that factorises with scipy should pass `blas.product`, whose module says why.
    """

    def __init__(
        self, rows: Floats, product: Callable[[Floats, Floats], Floats] = np.matmul
    ) -> None:
        self._product = product
        # The median of a few rows is tame even if some of them are wild.
        few = np.sort(rows[spread_rows(len(rows), 15)], axis=0)
        self._origin = few[len(few) // 2]
        shifted = (rows - self._origin).clip(-FARTHEST, FARTHEST)
        self._keys = np.column_stack([-2 * shifted, np.ones(len(rows)), squared_norms(shifted)])
        self._wild = np.flatnonzero(np.abs(shifted).max(axis=1, initial=0) > WILD)
        self._wild_rows = rows[self._wild].clip(-FARTHEST, FARTHEST)

    def __call__(self, queries: Floats) -> Floats:
        """Return an array of shape (n_queries, n_rows). Rounding may leave a zero just negative."""
        padded = np.ones((len(queries), self._keys.shape[1]))
        shifted = (queries - self._origin).clip(-FARTHEST, FARTHEST, out=padded[:, :-2])
        padded[:, -2] = squared_norms(shifted)
        distances = self._product(padded, self._keys.T)
        if len(self._wild):
            bounded = queries.clip(-FARTHEST, FARTHEST)
            distances[:, self._wild] = cdist(bounded, self._wild_rows, "sqeuclidean")
        return distances

    def kernel(self, queries: Floats, gamma: float = 0.5) -> Floats:
        """Return the Gaussian kernel; with the default ``gamma``, rows are in bandwidths."""
        distances = self(queries)
        return gaussian(distances, gamma, out=distances)


def gaussian(distances: Floats, gamma: float | Floats, out: Floats | None = None) -> Floats:
    """Return the kernel of squared ``distances``."""
    exponent = np.multiply(distances, -gamma, out=out)
    exponent.clip(LOWEST_EXPONENT, 0.0, out=exponent)
    np.exp(exponent, out=exponent)
    return exponent


def kernel_sums(queries: Floats, rows: Floats, coef: Floats, gamma: float = 0.5) -> Floats:
    """Return ``kernel(queries, rows) @ coef``, in tiles that stay in cache."""
    if len(queries) < _FEW_QUERIES or not len(rows):
        distances = cdist(queries.clip(-FARTHEST, FARTHEST), rows, "sqeuclidean")
        return np.asarray(gaussian(distances, gamma) @ coef)
    sums = np.empty((len(queries), *coef.shape[1:]))
    to_rows = Distances(rows, blas.product)
    # A tile of very few queries would make a slow matrix product.
    for block in row_blocks(len(queries), min(len(rows), 2**11)):
        tile = to_rows.kernel(queries[block], gamma)
        sums[block] = blas.product(tile, coef.reshape(len(rows), -1)).reshape(sums[block].shape)
    return sums


def squared_norms(rows: Floats) -> Floats:
    """Return the squared length of each row."""
    norms: Floats = np.einsum("ij,ij->i", rows, rows)
    return norms
