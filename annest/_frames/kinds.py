"""Decide what a column holds, from its type, its cells and its name."""

import re
from typing import Literal

import numpy as np

from annest._frames.column import Column
from annest._frames.dates import is_date
from annest._frames.numbers import find_quantities
from annest._frames.times import read_digits
from annest._frames.words import phrase
from annest._types import Floats

type Kind = Literal["number", "date", "category", "identifier", "text", "empty"]

# These match a name as `phrase` writes it.
_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|key|uuid)|unnamed \d+|index|no|nr|#|"
    r"(.* )?(project|proj|record|row|serial|case|job|ticket|task|issue|order|invoice|sample|run"
    r"|customer|client|account|contract|request|item|part|ref|reference)"
    r" ?(id|no|nr|num|number|code|#)"
    r"|project|proj|record|row|serial|case|job|ticket"
)
_COUNTER_NAME = re.compile(
    r"(run|trial|experiment)( ?(id|no|nr|num|number|#))?|(run|std|standard) order|sample|specimen"
)
_CODE_NAME = re.compile(r"(.* )?(type|category|language|platform|domain|sector|department)")
_DATE_NAME = re.compile(
    r"\b(date|begin|due|kickoff|(start|end|finish|deliver)(ed)?|c(los|reat|omplet)ed)\b"
)
_LONGEST_CATEGORY = 60  # Characters; longer cells are remarks.
_MOST_REPLICATES = 8  # With more rows to each number, runs are batches that may differ.
_SAMPLE = 200  # Rows that suffice to tell whether most cells are dates.


def find_kind(column: Column, *, is_measure: bool = False) -> Kind:
    """Tell what a column holds. Refuse one of numbers with a cell that cannot be read.

    A column that ``is_measure``, as its name may say, is never taken for serial numbers or codes.
    """
    if not column.is_filled.any():
        return "empty"
    if holds_dates(column):
        return "date"
    name, is_whole = phrase(column.label), column.is_whole
    if _COUNTER_NAME.fullmatch(name) and is_whole and not column.words:
        counted = np.unique(column.numbers[column.is_filled])
        if np.ptp(counted) < 2 * len(counted):
            is_batch = column.is_filled.sum() > _MOST_REPLICATES * len(counted)
            return "category" if is_batch else "identifier"
    is_named_id = is_whole and _IDENTIFIER_NAME.fullmatch(name)
    if column.order or column.is_categorical or is_named_id or not holds_numbers(column):
        return _kind_of_words(column.as_words())
    values = column.as_numbers("If the column holds categories, name it in categorical=.")
    refuse_misread_thousands(column)
    values = values[column.is_filled]
    if is_measure:
        return "number"
    # Days as a spreadsheet counts them, which passed 25,000 in 1968, or seconds since 1970.
    if _DATE_NAME.search(name) and values.min() > 25_000 and values.max() < 2 * values.min():
        return "date"
    if is_whole and _counts_rows(values) and not re.fullmatch(r"x?\d*", name):
        return "identifier"
    # Under a name such as "site code" numbers repeat, and under "new code" they count lines.
    if is_whole and name.endswith(" code") and _kind_of_words(column.as_words()) == "category":
        return "category"
    return "category" if is_whole and _CODE_NAME.fullmatch(name) else "number"


def holds_dates(column: Column) -> bool:
    """Tell whether a column is typed as times, or most of its cells are dates in text or digits."""
    if column.time_type:
        return True
    if not column.words:
        return read_digits(column) is not None
    filled = np.flatnonzero(column.is_filled)
    sample = map(column.cell, filled[:: len(filled) // _SAMPLE + 1].tolist())
    return bool(np.mean([isinstance(cell, str) and is_date(cell) for cell in sample]) > 0.5)


def holds_numbers(column: Column) -> bool:
    """Tell whether most cells are meant as numbers, even if some cannot be read as such."""
    quantities = find_quantities(column.words)
    return not column.time_type and column.share(quantities.__contains__, numbers=True) > 0.5


def refuse_misread_thousands(column: Column) -> None:
    """Refuse floats like 2.563 and 12.407 beside 850: a reader took thousands for decimals.

    Numbers that were really measured to three decimals would have some in the hundreds too.
    """
    if column.cells.dtype.kind != "f" or not np.nanmax(column.numbers, initial=0) < 1000:
        return
    values = np.unique(column.numbers[column.numbers > 0])
    hundreds, thousandths = values[values >= 100], np.round(1000 * values, 6)
    has_three_decimals = np.round(1000 * column.numbers, 6) % 10 > 0
    if (
        min(len(hundreds), int(has_three_decimals.sum())) >= 5
        and values[0] >= 1
        and not np.any(hundreds % 1)
        and not np.any(thousandths % 1)
    ):
        column.refuse(
            has_three_decimals,
            f"stands beside whole numbers such as {hundreds[-1]:g}, so its point seems to mark "
            'thousands. Read the file with thousands="." and decimal=",".',
        )


def _kind_of_words(column: Column) -> Kind:
    if column.order or _CODE_NAME.fullmatch(phrase(column.label)):
        return "category"
    if column.share(lambda word: len(word) > _LONGEST_CATEGORY) > 0.5:
        return "text"
    counts = column.count_keys()
    if sum(count == 1 for count in counts.values()) > counts.total() / 2:
        return "text" if column.share(lambda word: word.count(" ") > 2) > 0.5 else "identifier"
    return "category"


def _counts_rows(values: Floats) -> bool:
    """Tell whether whole numbers run on like serial numbers, with few left out."""
    is_dense = len(values) >= 10 and float(np.ptp(values)) < 1.3 * len(values)
    return is_dense and len(np.unique(values)) == len(values)
