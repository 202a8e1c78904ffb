"""Fill missing numbers with what the rest of their row makes likely.

Columns are taken to be jointly normal, with a precision matrix P. Given the others, the missing
cells m of a centred row x then have the mean -(P_mm)⁻¹ (P x)_m, where x has zeros in those cells.
A column's mean would do for unrelated columns, but it breaks the pattern of related ones, such as
the channels of a spectrum, on which a model may rest.
"""

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.subsample import spread_rows
from annest._types import Floats

_MAX_ROWS, _MAX_COLUMNS = 2_000, 500
# What is tried as an addition to each column's variance of one.
_SHRINKAGES = np.logspace(-8, 2, 11)
# Filled cells sharpen the covariance, which fills them better. This many rounds do most of that.
_ROUNDS = 3


def learn_precision(Z: Floats) -> Floats | None:
    """Return the precision of standardised columns with NaN in them; None if there is no use."""
    if not 1 < Z.shape[1] <= _MAX_COLUMNS or len(Z) < 4:
        return None
    Z = Z[spread_rows(len(Z), _MAX_ROWS)]
    is_known = ~np.isnan(Z)
    filled = np.where(is_known, Z, 0.0)
    for _ in range(1 if is_known.all() else _ROUNDS):
        # The shrinkage is the one under which half of the rows best predict the others' cells.
        errors = [
            np.abs(filled[1::2] @ P / P.diagonal())[is_known[1::2]].sum()
            for P in _precisions(filled[::2], _SHRINKAGES)
        ]
        [precision] = _precisions(filled, _SHRINKAGES[[np.argmin(errors)]])
        filled = fill_gaps(Z, precision)
    return precision


def fill_gaps(Z: Floats, precision: Floats | None) -> Floats:
    """Return Z with each NaN replaced by its expected value."""
    is_missing = np.isnan(Z)
    filled = np.where(is_missing, 0.0, Z)
    if precision is None:
        return filled
    n_missing = is_missing.sum(axis=1)
    # Rows with equally many gaps have systems of one size, which are solved together.
    for count in np.unique(n_missing[n_missing > 0]):
        alike = np.flatnonzero(n_missing == count)
        for block in row_blocks(len(alike), count**2 + Z.shape[1]):
            rows = alike[block]
            gaps = np.nonzero(is_missing[rows])[1].reshape(len(rows), count)
            pull = np.take_along_axis(filled[rows] @ precision, gaps, axis=1)
            systems = precision[gaps[:, :, None], gaps[:, None]]
            filled[rows[:, None], gaps] = -np.linalg.solve(systems, pull[..., None])[..., 0]
    return filled


def _precisions(Z: Floats, shrinkages: Floats) -> list[Floats]:
    values, vectors = np.linalg.eigh(Z.T @ Z / len(Z))
    return [vectors / (np.maximum(values, 0) + extra) @ vectors.T for extra in shrinkages]
