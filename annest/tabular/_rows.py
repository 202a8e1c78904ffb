"""Arrange the training rows of one output: merge copies, and deal groups out into folds."""

from dataclasses import dataclass

import numpy as np

from annest._solvers.prepare.distinct import distinct_rows
from annest._solvers.prepare.replicates import find_twins, group_folds
from annest._solvers.prepare.scaling import minmax_scaling
from annest._types import Floats, Ints

_N_FOLDS = 5
# Folds are held out until this many rows have been, and a larger table gets more, smaller folds.
_ENOUGH_HELD_OUT, _LARGEST_FOLD = 4_000, 10_000


@dataclass(frozen=True)
class TrainingRows:
    """Distinct rows with a known target, sorted by it, so that the order given does not matter.

    ``position`` tells where each given row went; -1 for one with no target or no weight. ``twins``
    are labels shared by rows with the same inputs, if there are any and the user gave no groups.
    """

    values: Floats
    y: Floats
    weight: Floats
    group: Ints
    position: Ints
    twins: Ints | None


def training_rows(values: Floats, y: Floats, weight: Floats, groups: Ints | None) -> TrainingRows:
    """Merge repeated rows, and group the rest as the user did, or else by their replicates."""
    is_known = ~np.isnan(y)
    # NaN equals nothing, so while rows are compared a value below all the others stands for it.
    least = np.fmin.reduce(values, initial=0.0)
    blank = 2 * least - 1
    comparable = np.where(np.isnan(values), blank, values)
    if groups is not None:
        comparable = np.column_stack([comparable, groups])
    rows = distinct_rows(comparable, np.where(is_known, y, 0.0)[:, None], weight * is_known)

    values = rows.X[:, : values.shape[1]]
    values[values == blank] = np.nan
    group: Ints = np.arange(len(values))
    twins = None
    if groups is not None and np.ptp(rows.X[:, -1]):
        group = np.unique(rows.X[:, -1], return_inverse=True)[1]
    elif values.size:
        filled = np.where(np.isnan(values), np.fmax.reduce(values, initial=0.0), values)
        centre, scale = minmax_scaling(filled)
        specimen, setting = find_twins((filled - centre) / scale)
        group, twins = (group, setting) if specimen is None else (specimen, specimen)
    return TrainingRows(values, rows.Y[:, 0], rows.weight, group, rows.position, twins)


def deal_folds(group: Ints) -> tuple[Ints, Ints]:
    """Return one of five parts for each row, and the fold that holds it out, or -1 if none does."""
    if np.ptp(group) == 0:
        group = np.arange(len(group))
    fold = group_folds(group, _N_FOLDS * max(len(group) // (_N_FOLDS * _LARGEST_FOLD), 1))
    n_held = 1 + np.searchsorted(np.bincount(fold).cumsum(), _ENOUGH_HELD_OUT)
    return fold % _N_FOLDS, np.where(fold < n_held, fold, -1)
