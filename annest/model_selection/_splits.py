"""The splits of repeated cross-validation, and which rows they must keep together."""

from collections.abc import Iterator, Sequence
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.model_selection import GroupKFold, KFold, check_cv

from annest._checks import check_integer, warn
from annest._frames import read_frame, read_table
from annest._solvers.prepare.replicates import group_codes, replicate_labels
from annest._types import Ints

type Split = tuple[Ints, Ints]


def read_groups(groups: ArrayLike | None, X: Any, n_rows: int) -> Ints | None:
    """Number the groups, which are given as labels or as the name of a column of X."""
    if isinstance(groups, str):
        groups = read_table(X).named_by("groups", groups).cells
    return None if groups is None else group_codes(groups, n_rows)


def is_fold_count(cv: Any) -> bool:
    """Tell whether ``cv`` leaves the choice of splits to us."""
    return cv is None or isinstance(cv, Integral)


def repeated_splits(
    cv: Any, X: Any, y: Any, groups: Ints | None, rng: np.random.RandomState
) -> Iterator[list[Split]]:
    """Yield the splits of one repeat after another.

    A number is that many shuffled folds, or one for each group if there are fewer.
    """
    if is_fold_count(cv):
        n_folds = 5 if cv is None else check_integer("cv", cv, at_least=2)
        if groups is not None:
            n_folds = min(n_folds, len(np.unique(groups)))
            if n_folds < 2:
                raise ValueError(
                    "groups names one group only, so none can be left out. Omit groups."
                )
        cv = (KFold if groups is None else GroupKFold)(n_folds, shuffle=True, random_state=rng)
    splitter, rows = check_cv(cv), np.arange(len(y))
    if getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", 0) is None:
        splitter = copy(splitter)
        splitter.random_state = rng
    while splits := [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]:
        if not all(len(train) and len(test) for train, test in splits):
            raise ValueError("cv gave a split with no rows to train on, or none to test on.")
        yield splits
    raise ValueError("cv gives no splits.")


def splits_of_related_rows(
    cv: Any, X: Any, y: Any, groups: Ints | None, n_repeats: int, rng: np.random.RandomState
) -> tuple[list[list[Split]], Ints | None]:
    """Return each repeat's splits, and the labels of related rows: ``groups``, or replicates.

    A number of folds keeps replicates together. Given splits are used as they are, with a warning
    if they test a model on replicates of its training rows.
    """
    replicates = find_replicates(X) if groups is None else None
    if replicates is not None and is_fold_count(cv):
        groups = replicates
    repeats = repeated_splits(cv, X, y, groups, rng)
    runs = [next(repeats) for _ in range(n_repeats)]
    if groups is None and replicates is not None and not is_time_ordered(runs[0]):
        leaked = np.concatenate([np.isin(replicates[b], replicates[a]) for a, b in runs[0]]).mean()
        if leaked > 0.1:
            warn(
                f"{leaked:.0%} of the test rows have a replicate, a row with the same inputs, "
                "among the training rows, so the scores may be too good. Pass groups= with a "
                "splitter that keeps groups whole, or a number as cv."
            )
    return runs, replicates if groups is None else groups


def is_time_ordered(splits: Sequence[Split]) -> bool:
    """Tell whether several splits all test on rows after their training rows."""
    return len(splits) > 1 and all(train.max() < test.min() for train, test in splits)


def find_replicates(X: Any) -> Ints | None:
    """Number the specimens, if some rows of X repeat the inputs of others, exactly or nearly."""
    shape = X.shape if hasattr(X, "shape") else np.array(X, dtype=object).shape
    if issparse(X) or len(shape) != 2:
        return None
    columns = []
    for column in read_frame(X).columns:
        values = np.where(column.codes < 0, column.numbers, column.codes)
        # Replicates have names of their own, though they are measurements of one thing.
        if len(column.words) < len(values):
            columns.append(np.where(np.isfinite(values), values, -1))
    if not columns:
        return None
    labels = replicate_labels(np.column_stack(columns))
    return labels if labels.max() + 1 < len(labels) else None
