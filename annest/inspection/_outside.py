"""Tell which rows a model would have to extrapolate to."""

from typing import Any

import numpy as np

from annest._frames import (
    Column,
    Frame,
    find_duration_form,
    find_kind,
    read_durations,
    read_frame,
    read_table,
)
from annest._types import Bools
from annest.inspection._region import Region


def is_outside(X_train: Any, X: Any) -> Bools:
    """Tell which rows of X lie beyond the training data.

    A row is outside if a number is out of its column's range, a category is new, or a cell is
    missing that never was. It is also outside if its cells are each in range but were never seen
    together: if it is further from every training row than those are from their neighbours.
    Dates, identifiers and free text are not compared, and X need not have them.

    Parameters
    ----------
    X_train : table or array-like of shape (n_samples, n_features)
        The rows that a model was fitted on.
    X : table or array-like of shape (n_queries, n_features)
        The rows to judge. Columns are matched by name if both tables have names.

    Returns
    -------
    ndarray of bool of shape (n_queries,)
        True for a row that is outside. No training row is.

    Examples
    --------
    >>> from annest.inspection import is_outside
    >>> diagonal = [[x, x] for x in range(20)]
    >>> is_outside(diagonal, [[4.5, 4.5], [2, 17], [25, 25]]).tolist()
    [False, True, True]
    """
    train = read_table(X_train)
    queries = read_frame(X, train.spellings())
    by_name = train.is_named and queries.is_named
    if not by_name and len(queries.columns) != len(train.columns):
        raise ValueError(
            f"X has {len(queries.columns)} columns, but X_train has {len(train.columns)}. Give "
            "even a single row as a table."
        )

    pairs, is_category = [], []
    for j, known in enumerate(train.columns):
        form = find_duration_form(known)
        kind = "number" if form else find_kind(known, is_measure=True)
        if kind not in ("number", "category"):
            continue
        new = _namesake(known, queries) if by_name else queries.columns[j]
        if form:
            pairs.append(np.concatenate([read_durations(part, form) for part in (known, new)]))
        elif kind == "number":
            pairs.append(np.concatenate([known.numbers, new.as_numbers()]))
        else:
            words = known.as_words(), new.as_words()
            keys = np.concatenate([np.array([*part.keys, ""])[part.codes] for part in words])
            pairs.append(np.unique(keys, return_inverse=True)[1])
        is_category.append(kind == "category")
    if not pairs:
        raise ValueError("X_train has no column of numbers or categories to compare.")
    seen, asked = np.vsplit(np.column_stack(pairs).astype(np.float64), [len(train.rows)])
    return Region(seen, np.array(is_category)).remoteness(asked) > 1


def _namesake(known: Column, queries: Frame) -> Column:
    if (column := queries.find(known.label)) is None:
        raise ValueError(f"X lacks the column {known.label!r}, which X_train has.")
    return column
