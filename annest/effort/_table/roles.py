"""Decide what a column of a project table holds."""

import re
from typing import Literal

import numpy as np

from annest._frames import Column, find_kind, fold, phrase
from annest._types import Floats
from annest.effort import _constants as cocomo
from annest.effort._table.vocabulary import (
    MODE_CODES,
    SCALES,
    TICKS,
    names_a_size,
    names_an_effort,
    nearest_rank,
)

#: Roles of the columns that say nothing of a new project's effort, but for the start date.
UNUSED = ("identifier", "text", "date", "constant", "empty")
#: Names of COCOMO drivers that could as well be those of ordinary columns.
EVERYDAY_NAMES = frozenset({"data", "flex", "site", "team", "time", "tool", "turn"})
_DRIVERS = {*cocomo.MULTIPLIERS_81, *cocomo.MULTIPLIERS_II, *cocomo.SCALE_FACTORS_II}
_RATED_DRIVERS = _DRIVERS - EVERYDAY_NAMES

_CODES_FOR_UNKNOWN = (-1, -9, -99, -999)
_LARGEST_SCORE = 10  # Whole numbers up to here are scores or small counts, with equal steps.


def find_role(column: Column) -> str:
    """Return the role that a column's type, cells and name point to."""
    if scale := _find_scale(column):
        return scale
    is_size = names_a_size(column.label)
    kind = find_kind(column, is_measure=is_size)
    if kind == "number":
        return _role_of_numbers(column)
    if kind == "identifier" and (is_size or names_an_effort(column.label)):
        _refuse_unread_quantities(column)
    return "ordered category" if kind == "category" and column.order else kind


def _refuse_unread_quantities(column: Column) -> None:
    """Refuse cells like "801:30", "100-120" or "SP 13", which would be dropped as identifiers."""
    if column.share(lambda word: bool(re.search(r"\d", word))) > 0.5 and not re.search(
        r"\b(id|no|nr|code|key|name)$", phrase(column.label)
    ):
        column.refuse(column.codes >= 0, "is not one number. Write a bare one, such as 801.5.")


def scale_ranks(column: Column, role: str) -> dict[str, int]:
    """Return the rank of each word that a column of ratings, size classes or ticks may hold."""
    ranks = SCALES[role] | (TICKS if role == "yes or no" else {})
    # On a form "None" is the lowest level. COCOMO has no such rating, so there it is a gap.
    if role != "yes or no" and column.says_none.any() and fold(column.label) not in _RATED_DRIVERS:
        ranks["none"] = int(np.nanmin(column.look_up(ranks))) - 1
    return ranks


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
            if ranks.keys() >= set(column.levels):
                return name
        if set(column.levels) <= {*TICKS, "yes", "no"}:  # Beside "y" or "n", an "x" may be a name.
            return "yes or no"
    # A slip must not turn ratings into unordered categories. Encoding them will name the cell.
    ratings = SCALES["rating"]
    if np.isfinite(column.look_up(ratings)).sum() <= column.is_filled.sum() / 2:
        return None
    name = fold(column.label)
    if name in _RATED_DRIVERS:
        return "rating"
    has_levels = len(ratings.keys() & set(column.levels)) > 1
    are_slips = all(nearest_rank(word, ratings) is not None for word in column.levels)
    return "rating" if has_levels and (are_slips or name in _DRIVERS) else None


def _role_of_numbers(column: Column) -> str:
    values = column.numbers[column.is_filled]
    low, high = values.min(), values.max()
    if names_a_size(column.label):
        is_flag = np.isin(column.numbers, _CODES_FOR_UNKNOWN) & (len(set(values[values < 0])) == 1)
        column.refuse(is_flag, "is a negative size. If it means unknown, leave the cell empty.")
        if low >= 0:
            return "logged number"
    if low < 0 or (column.is_whole and high <= _LARGEST_SCORE):
        return "number"
    # Quantities act on effort by their ratios. With zeros, only a long tail marks a quantity.
    return "logged number" if low > 0 or values.mean() > 1.2 * np.median(values) else "number"
