"""The Gaussian kernel, exp(-gamma |a - b|²).

Products go through scipy's BLAS, as the solver's factorisations do. numpy brings a second pool of
threads, and a loop that alternates between the two runs several times slower.
"""

from functools import partial

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.spatial.distance import cdist

from annest._solvers.blocks import row_blocks
from annest._types import Floats

# Exponents are raised to this: lower ones add nothing, and subnormal results are slow.
_FLOOR = -50.0
# Coordinates are cut to this, which is as far away as any other and still has a square.
_FAR = 1e100
# For fewer queries than this, preparing a matrix product costs more than it saves.
_FEW_QUERIES = 8
# Between rows further out than this, as wild values are, the product would cancel away the digits.
_WILD = 100.0


class Distances:
    """Squared distances to fixed rows, each batch of them by one matrix product."""

    def __init__(self, rows: Floats) -> None:
        # About the origin, |a|² - 2 a·b + |b|² would cancel away the digits of unscaled data.
        self.origin = rows[len(rows) // 2]
        self.rows, rows = rows, rows - self.origin
        self.is_wild = np.abs(rows).max(initial=0) > _WILD
        self.keys = np.column_stack([-2 * rows, np.ones(len(rows)), _squared_norms(rows)])

    def __call__(self, queries: Floats) -> Floats:
        """Return an array of shape (n_queries, n_rows)."""
        if self.is_wild:
            return np.asarray(cdist(queries.clip(-_FAR, _FAR), self.rows, "sqeuclidean"))
        padded = np.ones((len(queries), self.keys.shape[1]))
        shifted = (queries - self.origin).clip(-_FAR, _FAR, out=padded[:, :-2])
        padded[:, -2] = _squared_norms(shifted)
        # Given no array to fill, scipy would first clear a new one.
        out = np.empty((len(queries), len(self.keys)))
        dgemm(1.0, self.keys.T, padded.T, c=out.T, trans_a=1, overwrite_c=1)
        return out


def gaussian(distances: Floats, gamma: float | Floats, out: Floats | None = None) -> Floats:
    """Return the kernel of squared ``distances``."""
    exponent = np.multiply(distances, -gamma, out=out)
    exponent.clip(_FLOOR, 0.0, out=exponent)
    np.exp(exponent, out=exponent)
    return exponent


def kernel_sums(queries: Floats, rows: Floats, coef: Floats, gamma: float) -> Floats:
    """Return ``kernel(queries, rows) @ coef``, in tiles that stay in cache."""
    sums = np.zeros(len(queries))
    if len(rows):
        few = len(queries) < _FEW_QUERIES
        distances = partial(cdist, XB=rows, metric="sqeuclidean") if few else Distances(rows)
        # A tile of very few queries would make a slow matrix product.
        for block in row_blocks(len(queries), min(len(rows), 2**11)):
            tile = distances(queries[block])
            sums[block] = np.einsum("ij,j->i", gaussian(tile, gamma, out=tile), coef)
    return sums


def _squared_norms(rows: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", rows, rows)
    return norms
