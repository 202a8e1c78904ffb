"""Orthogonal least squares: add, one at a time, the column that lowers the error most.

Making every column orthogonal to the chosen ones is a Cholesky factorisation of the scatter matrix
with the choices as pivots. So a step costs one new row of the factor, and never touches the data:
it updates each column's remaining squared length d and its product c with the residual, and the
next column is the one with the largest c² / d.
"""

from collections.abc import Iterator

import numpy as np

from annest._types import Floats

# This share of the longest column's squared length is added to every column's. It is a little
# above the factorisation's rounding error, which could otherwise pass for a new direction.
_JITTER = 1e-12


def forward_selection(scatter: Floats, n_outputs: int) -> Iterator[tuple[int, Floats]]:
    """Yield each column as it is chosen, and each output's residual sum of squares with it.

    The last ``n_outputs`` columns of ``scatter`` are the targets, which count by their variance.
    """
    n_columns = len(scatter) - n_outputs
    length, residual = np.split(scatter.diagonal().copy(), [n_columns])
    jitter = _JITTER * length.max() + 1e-150
    length += jitter
    product = scatter[n_columns:, :n_columns].copy()
    importance = 1 / np.where(residual > 0, residual, np.inf)
    factor = np.empty((n_columns, n_columns))

    for step in range(n_columns):
        gain = importance @ product**2 / length
        gain[np.isinf(length)] = -1.0
        column = int(np.argmax(gain))
        pivot = np.sqrt(length[column])
        factor[step] = (scatter[column, :n_columns] - factor[:step, column] @ factor[:step]) / pivot
        explained = product[:, column] / pivot
        product -= explained[:, None] * factor[step]
        length = np.maximum(length - factor[step] ** 2, jitter)
        length[column] = np.inf
        residual = np.maximum(residual - explained**2, 0)
        yield column, residual
