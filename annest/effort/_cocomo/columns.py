"""Find the columns that COCOMO needs in a table of projects, and read them."""

import re
from collections.abc import Sequence
from math import isnan

import numpy as np

from annest._frames import Column, Frame, fold, holds_numbers, phrase
from annest._types import Bools, Floats, Ints
from annest.effort import _constants as cocomo
from annest.effort._table.roles import EVERYDAY_NAMES, read_ranks
from annest.effort._table.vocabulary import MODE_CODES, SCALES, nearest_rank

DRIVERS = {
    "basic": {},
    "intermediate": cocomo.MULTIPLIERS_81,
    "II": cocomo.SCALE_FACTORS_II | cocomo.MULTIPLIERS_II,
}
_LINES_NAME = re.compile(r"k ?(s?loc|dsi)|\b(s?loc|dsi|lines)\b")


def suits_cocomo(table: Frame) -> bool:
    """Tell whether a table has one size in lines, and a mode or drivers that COCOMO can read."""
    drivers = find_drivers(table, find_version(table))
    return (
        len(_size_candidates(table)) == 1
        and bool(drivers or find_mode(table))
        and all(_holds_driver(column, name) for name, column in drivers.items())
    )


def _size_candidates(table: Frame) -> list[Column]:
    numeric = [column for column in table.columns if holds_numbers(column)]
    in_lines = [column for column in numeric if _LINES_NAME.search(phrase(column.label))]
    return in_lines or [c for c in numeric if fold(c.label) == "size" or len(table.columns) == 1]


def find_size(table: Frame) -> Column:
    """Return the one column of sizes in lines of code."""
    candidates = _size_candidates(table)
    if len(candidates) != 1:
        labels = [column.label for column in candidates or table.columns]
        raise ValueError(
            f"COCOMO needs one column of sizes in lines of code, such as 'kloc'. Pass size= to "
            f"say which of {labels} it is."
        )
    return candidates[0]


def find_mode(table: Frame) -> Column | None:
    """Return the column of COCOMO 81's modes, if there is one."""
    for column in table.columns:
        if fold(column.label).endswith("mode") and (
            column.share(lambda word: nearest_rank(word, MODE_CODES) is not None) > 0.5
        ):
            return column
    return None


def find_drivers(table: Frame, version: str) -> dict[str, Column]:
    """Return the column of each driver of a version that has one."""
    found = {}
    for name in DRIVERS[version]:
        column = table.find(name) or table.find(cocomo.OTHER_NAMES_II.get(name, name))
        if column and (name not in EVERYDAY_NAMES or _holds_driver(column, name)):
            found[name] = column
    return found


def find_version(table: Frame) -> str:
    """Name the version that can read the most columns."""
    n_81, n_ii = (len(find_drivers(table, version)) for version in ("intermediate", "II"))
    if n_ii > n_81 + bool(find_mode(table)):
        return "II"
    return "intermediate" if n_81 else "basic"


def _is_value(numbers: Floats, name: str) -> Bools:
    """Tell which numbers could be a driver's value. Real ones stray from the tables' own."""
    low, high = (0, 8) if name in cocomo.SCALE_FACTORS_II else (0.5, 1.99)
    return (numbers >= low) & (numbers <= high)


def _holds_driver(column: Column, name: str) -> bool:
    if column.is_whole and np.any(column.numbers > 1):
        return False  # Levels counted as 1, 2, 3 leave open which one is nominal.
    n_filled = column.is_filled.sum()
    rated = column.share(lambda word: nearest_rank(word, SCALES["rating"]) is not None)
    return bool(rated * n_filled + _is_value(column.numbers, name).sum() >= n_filled / 2)


def read_sizes(column: Column) -> Floats:
    """Return positive sizes, with NaN for empty cells."""
    sizes = column.as_numbers()
    column.refuse(sizes <= 0, "is no positive size.")
    return sizes


def read_driver(column: Column, name: str, version: str) -> Floats:
    """Return a driver's multipliers or scale factors."""
    table = DRIVERS[version][name]
    is_number = ~np.isnan(column.numbers)
    if (is_wrong := is_number & ~_is_value(column.numbers, name)).any():
        column.refuse(
            is_wrong,
            f"is no value of {name.upper()}, whose table runs from {np.nanmin(table):g} to "
            f"{np.nanmax(table):g}. Give such a value, or a rating in words such as 'high'.",
        )
    levels = nearest_defined(read_ranks(column, "rating"), table)
    return np.where(is_number, column.numbers, np.take(table, levels))


def nearest_defined(ranks: Floats, table: Sequence[float]) -> Ints:
    """Return the nearest level that has a value in a driver's table; nominal for NaN."""
    defined = [level for level, value in enumerate(table) if not isnan(value)]
    levels = np.where(np.isnan(ranks), cocomo.NOMINAL, ranks).astype(np.intp)
    return np.minimum(np.maximum(levels, defined[0]), defined[-1])
