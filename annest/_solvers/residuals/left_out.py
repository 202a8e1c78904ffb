"""The errors that a penalised least-squares fit would make on rows left out of it, with no refit.

Let H be the hat matrix, which maps targets to fitted values, and r the residuals, both with each
row multiplied by the root of its weight. Leaving out the rows g turns their residuals into

    (I - H_gg)⁻¹ r_g,

which for a single row is r / (1 - h). It is exact for a model that is linear in its weights.
"""

from collections.abc import Callable, Iterator

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.prepare.replicates import group_members
from annest._types import Floats, Ints

# Where 1 - h is below this, the fit passes through the row, and its residual is only rounding.
_LEAST_SLACK = 1e-7
_BLOCK_ROWS = 2048


def left_out_errors(
    linearised: Callable[[Ints], Iterator[tuple[Floats, Floats]]],
    Y: Floats,
    weight: Floats,
    groups: Ints | None,
    rows: Ints,
    *,
    is_complement: bool = False,
) -> Floats:
    """Return the errors of ``rows``, each left out with its group.

    ``linearised(some_rows)`` yields, for each output, their weighted residuals and a matrix F with
    a row for each. FFᵀ is their block of H or, if ``is_complement``, of I - H.
    """
    if groups is None:
        parts = [rows[block] for block in row_blocks(len(rows), 1, _BLOCK_ROWS)]
    else:
        wanted = np.flatnonzero(np.isin(groups, groups[rows]))
        wanted = wanted[np.argsort(groups[wanted], kind="stable")]
        firsts = np.flatnonzero(np.diff(groups[wanted], prepend=-1))
        parts = np.split(wanted, firsts[1:][np.diff(firsts // _BLOCK_ROWS) > 0])

    errors, mean = np.empty_like(Y), weight @ Y / weight.sum()
    for part in parts:
        root = np.sqrt(weight[part])
        for output, (residual, factor) in enumerate(linearised(part)):
            # A row that the others say nothing about is left with the error of the mean.
            residual = residual + _LEAST_SLACK * root * (Y[part, output] - mean[output])
            labels = None if groups is None else groups[part]
            errors[part, output] = _inflate(residual, factor, labels, is_complement) / root
    # Rounding aside, no sane prediction misses by more than this.
    span = 2 * np.ptp(Y, axis=0)
    return errors[rows].clip(-span, span)


def _inflate(residual: Floats, factor: Floats, groups: Ints | None, is_complement: bool) -> Floats:
    """Return (I - H_gg)⁻¹ r_g for each group."""
    factor = factor.astype(np.float64, copy=False)

    def slack(values: Floats) -> Floats:
        return np.maximum(values if is_complement else 1 - values, 0) + _LEAST_SLACK

    errors = residual / slack(np.einsum("ij,ij->i", factor, factor))
    for members in [] if groups is None else group_members(groups):
        if len(members) > 1:
            basis, singular, _ = np.linalg.svd(factor[members], full_matrices=False)
            along = residual[members] @ basis
            errors[members] = residual[members] + basis @ (along / slack(singular**2) - along)
    return errors
