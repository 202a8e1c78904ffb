"""The linear system at the heart of both SVR solvers: kernel ridge with a penalty per row."""

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from annest._types import Floats

# A Gaussian kernel is singular to rounding. This much on its diagonal makes it positive definite.
_JITTER = 1e-11


class KernelRidge:
    """A = kernel + diag(penalty), factorised once for many targets.

    Only the kernel's upper triangle is read, and its precision is that of the solutions.

    With a free intercept b, targets t have the coefficients A⁻¹t - b A⁻¹1. Their sum decides b.

    Attributes
    ----------
    ones : ndarray of shape (n_rows,)
        A⁻¹1; NaN if A has no Cholesky factor, which then spreads to every solution.
    """

    def __init__(self, kernel: Floats, penalty: Floats) -> None:
        matrix = kernel.copy()
        matrix.flat[:: len(matrix) + 1] += penalty + _JITTER
        factorise = get_lapack_funcs("potrf", dtype=matrix.dtype)
        self._factor, failed = factorise(matrix.T, lower=1, clean=0, overwrite_a=1)
        self._substitute = get_blas_funcs("trsv", dtype=matrix.dtype)
        self.ones = np.full(len(matrix), np.nan if failed else 1.0, matrix.dtype)
        self.divide(self.ones)

    def divide(self, vector: Floats) -> None:
        """Multiply a contiguous vector by A⁻¹, in place, in half the time of LAPACK's ``potrs``."""
        # incx, offx, lower, trans, diag, overwrite: keywords would cost a third of each call.
        self._substitute(self._factor, vector, 1, 0, 1, 0, 0, 1)
        self._substitute(self._factor, vector, 1, 0, 1, 1, 0, 1)


def level_and_unit(y: Floats) -> tuple[float, float]:
    """Return the median and the mean distance from it; a constant y gets its value and 1."""
    level = float(np.sort(y)[len(y) // 2])
    return level, float(np.abs(y - level).mean()) or 1.0
