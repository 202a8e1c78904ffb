"""Read past projects and their efforts."""

from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from annest._frames import Column, Frame, read_table, read_targets, refuse_misread_thousands
from annest._types import Bools, Floats
from annest.effort._table.vocabulary import names_a_total


def read_history(X: Any, y: Any) -> tuple[Frame, Floats, Bools]:
    """Read past projects and their efforts without the empty rows; also say which rows stay."""
    table = read_table(X)
    targets = read_targets(y, table)
    if not targets.is_series:
        column_or_1d(np.asarray(y), warn=True)  # Refuses several columns, and warns of one.
    target = targets.columns[0]
    refuse_misread_thousands(target)
    effort = target.as_numbers()
    n_filled = sum(column.is_filled.astype(int) for column in table.columns) + target.is_filled
    kept = n_filled > 0
    if not kept.any():
        raise ValueError("Every row of X and y is empty.")
    target.refuse(kept & ~(effort > 0), "is no positive effort. Fill it in or drop the row.")
    if kept.sum() > 4:
        _refuse_totals(table, target, n_filled / np.median(n_filled[kept]))
    return (table if kept.all() else table.take(kept)), effort[kept], kept


def _refuse_totals(table: Frame, target: Column, fullness: Floats) -> None:
    """Refuse a line of totals, which leaves blank some cells that projects fill."""
    effort = target.numbers
    is_sum = (fullness < 1) & np.isclose(2 * effort, np.nansum(effort), rtol=1e-3)
    target.refuse(is_sum, "is the sum of all other efforts. Drop the line of totals.")
    is_mean = np.isclose(effort, np.nanmean(effort), rtol=0.01)
    is_bare = ((fullness <= 0.75) | is_mean) & target.is_filled
    if is_bare.any():
        is_titled = np.zeros_like(is_bare)
        is_titled[is_bare] = [names_a_total(label) for label in table.rows[is_bare]]
        # Among ratings, "average" is a level; a title is a word that no full row has.
        for column in table.columns:
            codes = np.setdiff1d(column.codes[is_bare], [-1, *column.codes[~is_bare]])
            is_titled |= np.isin(column.codes, [c for c in codes if names_a_total(column.words[c])])
        target.refuse(is_titled, "is on a line of totals or averages. Drop such lines.")
