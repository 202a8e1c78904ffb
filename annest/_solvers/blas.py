"""Matrix products and factorisations, all through scipy's BLAS.

numpy and scipy each bring a pool of threads that spin after a call, and a loop that alternates
between them runs several times slower. A solver that needs LAPACK routines that only scipy exposes
takes its products from here too. Symmetric matrices are Fortran-ordered and hold their lower
triangle, with zeros above it.
"""

import numpy as np
from scipy.linalg import blas, lapack

from annest._types import Floats

_GEMM = {4: blas.sgemm, 8: blas.dgemm}
_SYRK = {4: blas.ssyrk, 8: blas.dsyrk}
_POTRF = {4: lapack.spotrf, 8: lapack.dpotrf}
_TRTRI = {4: lapack.strtri, 8: lapack.dtrtri}
_TRSV = {4: blas.strsv, 8: blas.dtrsv}


def product(a: Floats, b: Floats, out: Floats | None = None) -> Floats:
    """Return ``a @ b`` in C order, copying neither if each is contiguous in some order."""
    flip_a, flip_b = not a.flags.c_contiguous, not b.flags.c_contiguous
    left, right = b if flip_b else b.T, a if flip_a else a.T
    # Given no array to fill, scipy would first clear a new one.
    out = np.empty((len(a), b.shape[1]), a.dtype) if out is None else out
    result: Floats = _GEMM[a.itemsize](1.0, left, right, 0.0, out.T, flip_b, flip_a, True)
    return result.T


def gram(a: Floats, factor: float = 1.0, add_to: Floats | None = None) -> Floats:
    """Return the lower triangle of ``factor * a @ a.T``, at half the cost of the full product."""
    flip, keep = a.flags.c_contiguous, float(add_to is not None)
    result: Floats = _SYRK[a.itemsize](factor, a.T if flip else a, keep, add_to, flip, True, True)
    return result


def cholesky(matrix: Floats, diagonal: Floats | float) -> Floats | None:
    """Factorise ``matrix + diag(diagonal)``; None if rounding has left it indefinite."""
    total = matrix.copy(order="F")
    total.ravel("F")[:: len(total) + 1] += diagonal
    factor, failed = _POTRF[total.itemsize](total, lower=1, clean=0, overwrite_a=1)
    return None if failed else factor


def solve(factor: Floats, vector: Floats) -> Floats:
    """Solve a system from its Cholesky factor."""
    substitute = _TRSV[factor.itemsize]
    half = substitute(factor, vector, lower=1)
    solution: Floats = substitute(factor, half, lower=1, trans=1, overwrite_x=1)
    return solution


def invert(factor: Floats) -> Floats:
    """Return the inverse of a Cholesky factor."""
    inverse: Floats = _TRTRI[factor.itemsize](factor, lower=1)[0]
    return inverse
