"""Decide what a column of a project table holds."""

import re
from typing import Literal

import numpy as np

from annest._types import Floats
from annest.effort import _constants as cocomo
from annest.effort._sheet import Column
from annest.effort._spelling import (
    MODE_CODES,
    SCALES,
    TICKS,
    fold,
    is_date,
    is_quantity,
    is_span,
    names_a_size,
    names_an_effort,
    nearest_rank,
    phrase,
)

#: Roles of the columns that say nothing of a new project's effort.
UNUSED = ("identifier", "text", "date", "constant", "empty")
#: Names of COCOMO drivers that could as well be those of ordinary columns.
EVERYDAY_NAMES = frozenset({"data", "flex", "site", "team", "time", "tool", "turn"})
_DRIVERS = {*cocomo.MULTIPLIERS_81, *cocomo.MULTIPLIERS_II, *cocomo.SCALE_FACTORS_II}

_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|key|uuid)|unnamed \d+|index|#"
    r"|(project|proj|record|row|serial|case|job|ticket) ?(id|no|nr|num|number|code|#)?|no|nr"
)
_CODE_NAME = re.compile(r"(.* )?(type|category|language|platform|domain|sector|department)")
_DATE_NAME = re.compile(
    r"\b(date|begin|due|kickoff|(start|end|finish|deliver)(ed)?|c(los|reat|omplet)ed)\b"
)
_LONGEST_CATEGORY = 60  # Characters; longer cells are remarks.
_CODES_FOR_UNKNOWN = (-1, -9, -99, -999)
_LARGEST_SCORE = 10  # Whole numbers up to here are scores or small counts, with equal steps.


def find_role(column: Column) -> str:
    """Return the role that a column's type, cells and name point to."""
    if not column.is_filled.any():
        return "empty"
    if column.is_dated or column.share(is_date) > 0.5:
        return "date"
    if scale := _find_scale(column):
        return scale
    if column.order:
        return "ordered category"
    is_identifying = _IDENTIFIER_NAME.fullmatch(phrase(column.label))
    is_numeric = column.share(is_quantity, numbers=True) > 0.5
    if column.is_categorical or (is_identifying and column.is_whole) or not is_numeric:
        role = _role_of_words(column.as_words())
        is_measure = names_a_size(column.label) or names_an_effort(column.label)
        if role == "identifier" and is_measure and column.share(is_span) > 0.5:
            column.refuse(column.codes >= 0, "is not one number. Write a bare one, such as 801.5.")
        return role
    return _role_of_numbers(column)


def read_ranks(column: Column, kind: Literal["rating", "mode"]) -> Floats:
    """Return the rank of each word, with NaN for other cells. Refuse a word of another kind."""
    ranks, names = (SCALES[kind], cocomo.LEVELS) if kind == "rating" else (MODE_CODES, cocomo.MODES)
    values = column.look_up(ranks)
    is_unknown = np.isnan(values) & (column.codes >= 0)
    if is_unknown.any():
        guess = nearest_rank(str(column.cell(int(is_unknown.argmax()))), ranks)
        hint = (
            f"Use one of {names}." if guess is None else f"Did you mean {names[max(guess, 0)]!r}?"
        )
        column.refuse(is_unknown, f"is not a known {kind}. {hint}")
    return values


def _find_scale(column: Column) -> str | None:
    if not column.words:
        return None
    if np.isnan(column.numbers).all():
        for name, ranks in SCALES.items():
            if ranks.keys() >= set(column.keys):
                return name
        if set(column.keys) <= {*TICKS, "yes", "no"}:  # Beside "y" or "n", an "x" may be a name.
            return "yes or no"
    # A slip must not turn ratings into unordered categories. Encoding them will name the cell.
    ratings = SCALES["rating"]
    if column.share(lambda word: fold(word) in ratings) <= 0.5:
        return None
    name = fold(column.label)
    if name in _DRIVERS - EVERYDAY_NAMES:
        return "rating"
    has_levels = len(ratings.keys() & set(column.keys)) > 1
    are_slips = all(nearest_rank(word, ratings) is not None for word in column.words)
    return "rating" if has_levels and (are_slips or name in _DRIVERS) else None


def _role_of_words(column: Column) -> str:
    if _CODE_NAME.fullmatch(phrase(column.label)):
        return "category"
    counts = column.count_keys()
    if column.share(lambda word: len(word) > _LONGEST_CATEGORY) > 0.5:
        return "text"
    if sum(count == 1 for count in counts.values()) > counts.total() / 2:
        return "text" if column.share(lambda word: word.count(" ") > 2) > 0.5 else "identifier"
    return "category"


def _role_of_numbers(column: Column) -> str:
    values = column.as_numbers()[column.is_filled]
    name, is_whole = phrase(column.label), column.is_whole
    low, high = values.min(), values.max()
    if names_a_size(column.label):
        is_flag = np.isin(column.numbers, _CODES_FOR_UNKNOWN) & (len(set(values[values < 0])) == 1)
        column.refuse(is_flag, "is a negative size. If it means unknown, leave the cell empty.")
        if low >= 0:
            return "logged number"
    # Dates such as 20240131, or a spreadsheet's count of days, which passed 25,000 in 1968.
    if _DATE_NAME.search(name) and low > 25_000 and high < 2 * low:
        return "date"
    if is_whole and _counts_rows(values) and not re.fullmatch(r"x?\d*", name):
        return "identifier"
    if is_whole and _CODE_NAME.fullmatch(name):
        return "category"
    if low < 0 or (is_whole and high <= _LARGEST_SCORE):
        return "number"
    # Quantities act on effort by their ratios. With zeros, only a long tail marks a quantity.
    return "logged number" if low > 0 or values.mean() > 1.2 * np.median(values) else "number"


def _counts_rows(values: Floats) -> bool:
    """Tell whether whole numbers run on like serial numbers, with few left out."""
    return 10 <= len(values) == len(np.unique(values)) and bool(np.ptp(values) < 1.3 * len(values))
