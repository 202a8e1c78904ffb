"""Merge repeated rows into weighted ones, so that a copy is never taken for fresh evidence."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array

from annest._solvers.prepare.replicates import find_twins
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
        Where each of the given rows went; -1 for one that was dropped, or has no weight.
    source : ndarray of shape (n_rows,)
        A given row that each came from.
    replicate, group : ndarray of shape (n_rows,) or None
        Labels shared by the replicates of a specimen, and by the rows of a user's group. None if
        each row stands alone.
    is_truth_table : bool
        Whether some copies of a row were kept apart; see `_is_full_table`.
    setting : ndarray of shape (n_rows,) or None
        Labels shared by the rows at each of a design's few numeric settings; see `Twins`.
    """

    X: Floats
    Y: Floats
    weight: Floats
    position: Ints
    source: Ints
    replicate: Ints | None = None
    group: Ints | None = None
    is_truth_table: bool = False
    setting: Ints | None = None

    @property
    def labels(self) -> Ints | None:
        """Labels shared by the rows that must be left out together."""
        return self.replicate if self.group is None else self.group

    @property
    def n_independent(self) -> int:
        """The number of groups, specimens or rows, whichever is the unit that is left out."""
        return len(self.X) if self.labels is None else int(self.labels.max()) + 1

    def take(self, rows: Ints) -> Rows:
        """Return some of the rows, named in rising order."""
        if len(rows) == len(self.X):
            return self
        # The last place is the one that the position -1 reads.
        place = np.full(len(self.X) + 1, -1)
        place[rows] = np.arange(len(rows))
        return Rows(
            self.X[rows],
            self.Y[rows],
            self.weight[rows],
            place[self.position],
            self.source[rows],
            None if self.replicate is None else shared(self.replicate[rows]),
            None if self.group is None else shared(self.group[rows]),
            self.is_truth_table,
            None if self.setting is None else shared(self.setting[rows]),
        )

    def labelled(self, groups: Ints | None, *, find_replicates: bool) -> Rows:
        """Return these rows with the ``groups`` of the given rows, and with their replicates."""
        group = replicate = setting = None
        if groups is not None:
            # A row that was given in several groups joins the first of them.
            lowest = np.full(len(self.X) + 1, groups.max())
            np.minimum.at(lowest, self.position, groups)
            if self.is_truth_table:  # Only the first of the copies that stay apart has a position.
                lowest = lowest[self.position[self.source]]
            group = lowest[: len(self.X)]
        if find_replicates and not self.is_truth_table:
            replicate, setting = find_twins(self.X)
        if group is not None:
            replicate = None if replicate is None else shared(group * len(group) + replicate)
            group, setting = shared(group), None
        return replace(self, replicate=replicate, group=group, setting=setting)

    def merged(self) -> tuple[Rows, Ints]:
        """Return a row for each specimen, the mean of its replicates, and where each row went."""
        if self.replicate is None:
            return self, np.arange(len(self.X))
        label, first = self.replicate, np.unique(self.replicate, return_index=True)[1]
        weight = np.bincount(label, self.weight)
        averaging = coo_array((self.weight / weight[label], (label, np.arange(len(label)))))
        # Taken about the first replicate, the mean of equal values is exact.
        X, Y = (part[first] + averaging @ (part - part[first[label]]) for part in (self.X, self.Y))
        means = distinct_rows(X.astype(self.X.dtype), Y, weight)
        went, first = means.position[label], first[means.source]
        group = None if self.group is None else shared(self.group[first])
        position = np.append(went, -1)[self.position]
        return replace(means, position=position, source=self.source[first], group=group), went


def shared(labels: Ints) -> Ints | None:
    """Renumber labels from 0, or return None if they tie no rows together, or all of them."""
    distinct, codes = np.unique(labels, return_inverse=True)
    return codes if 1 < len(distinct) < len(labels) else None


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
    if is_table := bool(summed.max() >= 4 and _is_full_table(X, Y, kept)):
        copies = np.clip(summed // 2, 1, _MAX_COPIES).astype(np.intp)
        group = (np.cumsum(copies) - copies)[group]
        kept, summed = np.repeat(kept, copies), np.repeat(summed / copies, copies)
    position = np.full(len(X), -1)
    position[order] = group
    X, Y = X.take(kept, axis=0), Y.take(kept, axis=0)
    return Rows(X, Y, summed, position, kept, is_truth_table=is_table)


def _is_full_table(X: Floats, Y: Floats, rows: Ints) -> bool:
    """Tell whether all columns are discrete, with rows for half of the inputs' combinations.

    In such a table, a truth table for one, independent observations repeat exactly. Many copies
    of a row then do show that it is free of noise, and some must stay apart to say so.
    """
    combinations = 1
    for index, column in enumerate((*Y.T, *X.T)):
        levels = len(np.unique(column[rows]))
        if index >= Y.shape[1]:
            combinations *= levels
        if 2 * levels > len(rows) or combinations > 2 * len(rows):
            return False
    return True
