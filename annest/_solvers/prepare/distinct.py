"""Merge repeated rows into weighted ones, so that a copy is never taken for fresh evidence."""

from dataclasses import dataclass

import numpy as np

from annest._types import Floats, Ints

# Enough for every fold of a cross-validation to hold a twin of each row that it is tested on.
_MAX_COPIES = 8


@dataclass(frozen=True)
class Rows:
    """Distinct rows, sorted by target and then by inputs, whatever order they came in.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
    Y : ndarray of shape (n_rows, n_outputs)
    weight : ndarray of shape (n_rows,)
        The summed weight of each row's copies; always positive.
    position : ndarray of shape (n_given,)
        Where each of the given rows went; -1 for one of zero weight.
    """

    X: Floats
    Y: Floats
    weight: Floats
    position: Ints

    @property
    def relative_weight(self) -> Floats:
        """Weights with a mean of one, under which automatic smoothing counts distinct rows."""
        return self.weight / float(self.weight.mean())


def distinct_rows(X: Floats, Y: Floats, weight: Floats) -> Rows:
    """Return new arrays with the rows of positive weight, each once, in a canonical order."""
    order = np.argsort(Y[:, 0])
    order = order[weight[order] > 0]
    # Only rows that tie on the target need the costly comparison of every column.
    same = np.diff(Y[order, 0]) == 0
    is_new = np.ones(len(order), dtype=bool)
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    if len(tied):
        columns = [column[order[tied]] for column in (*Y.T, *X.T)]
        within = np.lexsort(columns[::-1])
        order[tied] = order[tied][within]
        is_new[tied[1:]] = np.any([np.diff(column[within]) != 0 for column in columns], axis=0)

    group = np.cumsum(is_new) - 1
    kept, summed = order[is_new], np.bincount(group, weight[order])
    if summed.max() >= 4 and _is_full_table(X, Y, kept):
        copies = np.clip(summed // 2, 1, _MAX_COPIES).astype(np.intp)
        group = (np.cumsum(copies) - copies)[group]
        kept, summed = np.repeat(kept, copies), np.repeat(summed / copies, copies)
    position = np.full(len(X), -1)
    position[order] = group
    return Rows(X.take(kept, axis=0), Y.take(kept, axis=0), summed, position)


def _is_full_table(X: Floats, Y: Floats, rows: Ints) -> bool:
    """Tell whether all columns are discrete, with rows enough for each combination of inputs.

    In such a table, a truth table for one, independent observations repeat exactly. Many copies
    of a row then do show that it is free of noise, and some must stay apart to say so.
    """
    combinations = 1
    for index, column in enumerate((*Y.T, *X.T)):
        levels = len(np.unique(column[rows]))
        if index >= Y.shape[1]:
            combinations *= levels
        if 2 * levels > len(rows) or combinations > len(rows):
            return False
    return True
