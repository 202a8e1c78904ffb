"""Long tables, in which some columns, the *keys*, name the series that each row belongs to."""

import re
from typing import Any

import numpy as np

from annest._frames import Column, phrase
from annest._types import Bools, Floats, Ints

_ID_NAME = re.compile(r"(.* )?(id|index|key|series)")
_PART_OF_DATE = re.compile(r"quarter|month|week|day|hour|minute|second")


def find_keys(texts: list[Column], columns: list[Column], times: Floats) -> list[Column]:
    """Choose the keys among ``texts`` and the whole numbers in ``columns``; none if it is wide."""
    numbers = [column for column in columns if column not in texts]
    wholes = [c for c in numbers if c.cells.dtype.kind in "iu"][: len(numbers) - 1]
    if not texts + wholes:
        return []
    timed = ~np.isnan(times)
    distinct, moments = np.unique(times[timed], return_inverse=True)

    def n_series(keys: list[Column]) -> int:
        return len(np.unique(_groups(keys, timed)))

    def n_repeats(keys: list[Column]) -> int:
        return len(moments) - len(np.unique(_groups(keys, timed) * len(distinct) + moments))

    # A column that is the same in every row, such as a unit, is a name only if there is no other.
    keys = [column for column in texts if n_series([column]) > 1] or texts[:1]
    left = n_repeats(keys)
    for column in wholes:
        name, more = phrase(column.label), [*keys, column]
        if _ID_NAME.fullmatch(name):
            is_key = n_series(more) <= len(moments) / 2 or len(distinct) == 1
        else:  # It must tell apart the rows of a time, and keep its values from time to time.
            is_key = left > len(moments) / 4 and not _PART_OF_DATE.fullmatch(name)
            is_key = is_key and n_series(more) * len(distinct) <= 3 * len(moments)
            is_key = is_key and n_repeats(more) < left
        if is_key:
            keys, left = more, n_repeats(more)

    if len(distinct) < len(moments):
        # A key that is not needed, and changes within a series, is a remark such as a status.
        for column in keys[::-1] if len(keys) > 1 else []:
            others = [key for key in keys if key is not column]
            if n_series(others) < n_series(keys) and n_repeats(others) == left:
                keys = others
    elif n_series(keys) > 1 and not _take_turns(
        _groups(keys, timed)[np.argsort(moments)], distinct
    ):
        raise ValueError(
            f"{[key.label for key in keys]} may name several series, or describe the rows of one. "
            "Name the columns that tell series apart with series_columns=, or pass [] for none."
        )
    return keys


def name_rows(keys: list[Column], has_value: Bools) -> tuple[list[tuple[Any, ...]], Ints]:
    """Return the names of the series that have rows, sorted, and the position of each row's."""
    is_named = np.ones(len(has_value), dtype=bool)
    for key in keys:
        is_empty = ~key.is_filled  # Yet "NA" may be a region, and "unknown" a host.
        is_empty[is_empty] = [not (isinstance(c, str) and c.strip()) for c in key.cells[is_empty]]
        key.refuse(is_empty & has_value, "names no series. Fill it in, or drop the row.")
        is_named &= ~is_empty
    _, first, groups = np.unique(_groups(keys, is_named), return_index=True, return_inverse=True)
    cells = [map(_tidy, key.cells[is_named][first].tolist()) for key in keys]
    names = list(zip(*cells, strict=True))
    distinct = sorted(set(names), key=lambda name: [(isinstance(c, str), c) for c in name])
    ranks = {name: rank for rank, name in enumerate(distinct)}
    positions = np.zeros(len(has_value), dtype=np.intp)
    positions[is_named] = np.array([ranks[name] for name in names], dtype=np.intp)[groups]
    return distinct, positions


def _tidy(cell: Any) -> Any:
    return cell if isinstance(cell, int | float) else str(cell).strip()


def _groups(keys: list[Column], rows: Bools) -> Ints:
    """Give some rows a number each, the same wherever all keys are the same."""
    groups = np.zeros(rows.sum(), dtype=np.intp)
    for key in keys:
        codes = key.codes[rows].copy()
        rest = key.cells[rows][codes < 0]
        rest = rest.astype(str) if rest.dtype == object else rest
        codes[codes < 0] = len(key.words) + np.unique(rest, return_inverse=True)[1]
        groups = groups * (codes.max(initial=0) + 1) + codes
    return groups


def _take_turns(groups: Ints, times: Floats) -> bool:
    """Tell series that are polled one after another from one series with a label on each row.

    Their rows alternate, and lie unevenly in time, where a weekday's name marks even steps.
    """
    gaps = np.diff(times)
    is_even = np.mean(gaps == gaps.min()) > 0.5 and gaps.min() >= 60e6  # A minute, in ticks.
    return bool(np.mean(np.diff(groups) != 0) > 0.5 and not is_even)
