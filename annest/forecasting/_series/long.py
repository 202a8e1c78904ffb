"""Long tables, in which some columns, the *keys*, name the series that each row belongs to."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np

from annest._checks import warn
from annest._frames import Column, phrase
from annest._types import Bools, Floats, Ints
from annest.forecasting._series.grid import distinct

#: The columns of whole numbers that are tried as keys. They come first in a long table.
_MOST_KEYS = 8
_ID_NAME = re.compile(r"(.* )?(id|index|key|series)")
_PART_OF_DATE = re.compile(r"quarter|month|week|day|hour|minute|second")


def find_keys(texts: list[Column], columns: list[Column], times: Floats) -> list[Column]:
    """Choose the keys among ``texts``, and the other ``columns``; none if the table is wide."""
    timed = ~np.isnan(times)
    moments = distinct(times[timed])
    n_rows, numbers = timed.sum(), [column for column in columns if column not in texts]
    if not texts and len(moments) == n_rows and len(numbers) != 2:
        return []
    moment = moments.searchsorted(times[timed])

    @cache
    def count(*keys: Column) -> tuple[int, int]:
        """Count the series that some keys name, and the rows that repeat a time in theirs."""
        groups = _groups(keys, timed)
        return len(distinct(groups)), int(n_rows) - len(distinct(groups * len(moments) + moment))

    # A column that is the same in every row, such as a unit, is a name only if there is no other.
    keys = [column for column in texts if count(column)[0] > 1] or texts[:1]
    # Whole numbers are names if they are called an id, or tell apart the rows of each time.
    wholes = [column for column in numbers if column.is_whole][:_MOST_KEYS]
    for column in sorted(wholes, key=lambda c: count(*keys, c)[::-1])[: len(numbers) - 1]:
        (n_series, n_repeats), name = count(*keys, column), phrase(column.label)
        is_id = _ID_NAME.fullmatch(name) and (n_series <= n_rows / 2 or len(moments) == 1)
        tells_apart = count(*keys)[1] > max(n_rows / 4, n_repeats)
        if is_id or (tells_apart and n_series * len(moments) <= 3 * n_rows):
            keys.append(column)

    if len(moments) < n_rows:
        # A key that is not needed, and changes within a series, is a remark such as a status.
        for column in keys[::-1] if len(keys) > 1 else []:
            others = [key for key in keys if key is not column]
            if count(*others)[0] < count(*keys)[0] and count(*others)[1] == count(*keys)[1]:
                keys = others
        if parts := [key.label for key in keys if _PART_OF_DATE.fullmatch(phrase(key.label))]:
            raise ValueError(
                f"{parts} seem to be parts of the time. Join them into one column of dates, as "
                "pandas.to_datetime does, or name them in series_columns= if they name series."
            )
    elif count(*keys)[0] > 1 and not _take_turns(_groups(keys, timed)[moment.argsort()], moments):
        if not texts:  # An index of heat, say.
            return []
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
    groups = _groups(keys, is_named)
    examples = np.empty(len(numbers := distinct(groups)), dtype=np.intp)
    groups = numbers.searchsorted(groups)
    examples[groups] = np.flatnonzero(is_named)
    cells = [map(_tidy, key.cells[examples].tolist()) for key in keys]
    names = list(zip(*cells, strict=True))
    ordered = sorted(set(names), key=lambda name: [(isinstance(c, str), c) for c in name])
    spellings: dict[Any, Any] = {}
    for name in ordered:
        folded = tuple(normalize("NFKC", str(part)).casefold().rstrip(".") for part in name)
        if (twin := spellings.setdefault(folded, name)) != name:
            warn(f"{twin} and {name} are read as two series. If they are one, spell them alike.")
    ranks = {name: rank for rank, name in enumerate(ordered)}
    positions = np.zeros(len(has_value), dtype=np.intp)
    positions[is_named] = np.array([ranks[name] for name in names], dtype=np.intp)[groups]
    return ordered, positions


def _tidy(cell: Any) -> Any:
    return cell if isinstance(cell, int | float) else normalize("NFC", str(cell).strip())


def _groups(keys: Sequence[Column], rows: Bools) -> Ints:
    """Give some rows a number each, the same wherever all keys are the same."""
    groups = np.zeros(rows.sum(), dtype=np.intp)
    for key in keys:
        codes, rest = key.codes[rows], key.cells[rows & (key.codes < 0)]
        rest = rest.astype(str) if rest.dtype == object else rest
        codes[codes < 0] = len(key.words) + np.unique(rest).searchsorted(rest)
        groups = groups * (codes.max(initial=0) + 1) + codes
    return groups


def _take_turns(groups: Ints, times: Floats) -> bool:
    """Tell series that are polled one after another from one series with a label on each row.

    Their rows alternate, and lie unevenly in time, where a weekday's name marks even steps.
    """
    gaps = np.diff(times)
    is_even = np.mean(gaps == gaps.min()) > 0.5 and gaps.min() >= 60e6  # A minute, in ticks.
    return bool(np.mean(np.diff(groups) != 0) > 0.5 and not is_even)
