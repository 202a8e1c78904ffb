"""Decide which column of a table is the time, which name its series, and which hold values."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from annest._checks import is_auto
from annest._frames import Column, Frame, TimeType, holds_dates, holds_numbers, phrase, read_times
from annest._frames.clock import DAY, SECOND, zone_of_offsets
from annest._frames.dates import read_clock
from annest._types import Floats
from annest.forecasting._series.long import find_keys

# These match a name as `phrase` writes it.
_TIME_NAME = re.compile(r"date|date ?time|ds|epoch|time|time ?stamp|year")
_CLOCK_NAME = re.compile(r"time|stamp|clock|epoch|unix|date|\b(t|ts|ds)\b")
_TIME_OF_DAY = re.compile(r"(?i)\d\d?:\d\d(:[\d.]+)? ?([ap]m)?")


@dataclass(frozen=True)
class Layout:
    """How the caller's data looked, so that later rows are read alike and answers look the same."""

    library: str = "numpy"
    n_series: int = 0
    n_inputs: int = 0
    #: The names of the series and of the inputs, if they had any.
    names: list[Any] | None = None
    input_names: list[Any] | None = None
    #: The columns that name the series of a long table.
    series_columns: list[Any] = field(default_factory=list)
    spellings: dict[Any, Any] = field(default_factory=dict)
    time_name: Any = None
    #: The type of dates, and the order of their day and month; None for numbers.
    time_type: TimeType | None = None
    date_order: str = ""
    #: The ticks in one unit of numbers that count from 1970; else 0.
    epoch_unit: float = 0.0


class Stamps(NamedTuple):
    """A column of times: numbers or ticks, with NaN for a missing one. See also `Layout`."""

    column: Column
    times: Floats
    #: The zone whose clock they follow, if they have one.
    zone: str | None = None
    time_type: TimeType | None = None
    date_order: str = ""
    epoch_unit: float = 0.0


class Roles(NamedTuple):
    """A table's times, if it has any; the columns that name its series; and those of values."""

    stamps: Stamps | None
    keys: list[Column]
    values: list[Column]


def find_roles(
    frame: Frame,
    time_column: Any = "auto",
    series_columns: Any = "auto",
    fitted: Layout | None = None,
) -> Roles:
    """Find the roles in a wide or long table. Later rows keep those that were ``fitted``."""
    columns = [column for column in frame.columns if not _is_filler(column)]
    series = set(fitted.names or ()) if fitted else ()
    time = given_time(frame, time_column, fitted)
    time = time or _find_time(frame.index, [c for c in columns if c.label not in series])
    if time is None:
        return Roles(None, [], columns)
    stamps = read_stamps(time, fitted)
    columns = [
        c for c in columns if c is not time and not (c.time_type or (c.words and holds_dates(c)))
    ]
    clocks = [c for c in columns if c.words and all(map(_TIME_OF_DAY.fullmatch, c.words))]
    if len(clocks) == 1 and stamps.time_type:  # The date and the time of day have a column each.
        since_midnight = np.array([*map(read_clock, clocks[0].words), np.nan])[clocks[0].codes]
        time_type = stamps.time_type | {"unit": "us"}
        stamps = stamps._replace(times=stamps.times + since_midnight, time_type=time_type)
        columns.remove(clocks[0])

    if fitted:
        is_alike = fitted.series_columns and all(_find(frame, n) for n in fitted.series_columns)
        series_columns = fitted.series_columns if is_alike else "auto"
    if is_auto(series_columns):
        levels = [level for level in frame.index if level is not time and len(frame.index) > 1]
        keys = find_keys([*levels, *filter(_is_text, columns)], columns, stamps.times)
    else:
        is_list = isinstance(series_columns, list | tuple)
        names = series_columns if is_list else [series_columns] * (series_columns is not None)
        keys = [_named(frame, "series_columns", name) for name in names]
    # Beside columns that name the series, other text only describes them.
    if keys or not is_auto(series_columns):
        columns = [column for column in columns if column not in keys and not _is_text(column)]
    return Roles(stamps, keys, columns)


def given_time(frame: Frame, time_column: Any, fitted: Layout | None) -> Column | None:
    """Return the column that ``time_column`` names or, in later rows, the one that was fitted."""
    if fitted:
        return None if fitted.time_name is None else _find(frame, fitted.time_name)
    return None if is_auto(time_column) else _named(frame, "time_column", time_column)


def read_stamps(column: Column, fitted: Layout | None) -> Stamps:
    """Read a column of dates or numbers."""
    if holds_dates(column) or _counts_spreadsheet_days(column, fitted):
        found = read_times(column, fitted.date_order if fitted else "", is_series=True)
        zone, known = found.type["zone"], ~np.isnan(found.ticks)
        if found.offsets is not None and not fitted:
            zone = zone_of_offsets(found.ticks[known], found.offsets[known])
        return Stamps(column, found.ticks, zone, found.type, found.date_order)
    numbers = column.as_numbers("Times must be numbers or dates; time_column= names their column.")
    # Elapsed times, which are read in days, count from 1970 too.
    unit = DAY if column.cells.dtype.kind == "m" else _epoch_unit(numbers)
    unit = fitted.epoch_unit if fitted else unit
    return Stamps(column, np.rint(numbers * unit) if unit else numbers, epoch_unit=unit)


def _find(frame: Frame, label: Any) -> Column | None:
    return next((c for c in frame.columns + frame.index if c.label == label), None)


def _named(frame: Frame, parameter: str, name: Any) -> Column:
    return _find(frame, name) or frame.named_by(parameter, name)


def _is_text(column: Column) -> bool:
    """Tell names, also such as 10.0.0.1, from numbers with some cells that cannot be read."""
    recurs = 0 < len(column.words) <= len(column.codes) / 3 and column.codes.min() >= 0
    return bool(column.is_categorical or recurs or (column.words and not holds_numbers(column)))


def _is_filler(column: Column) -> bool:
    """Tell the nameless columns that a trailing comma or a saved row number leaves in a CSV."""
    if not (isinstance(column.label, str) and re.fullmatch(r"(Unnamed: \d+)?", column.label)):
        return False
    is_whole = column.cells.dtype.kind == "i"
    return not column.is_filled.any() or (is_whole and not _epoch_unit(column.numbers))


def _find_time(index: list[Column], columns: list[Column]) -> Column | None:
    """Take the column of dates; else an index of dates; else numbers that look like times."""
    dated = [c for c in columns if c.cells.dtype.kind != "f" and holds_dates(c)]
    dated = [c for c in dated if c.words or c.time_type] or dated  # Digits are the least sure.
    if len(dated) > 1:
        raise ValueError(
            f"The columns {[c.label for c in dated]} all hold times. Name one with time_column=."
        )
    if found := next(iter(dated), None) or next(filter(holds_dates, index), None):
        return found
    named = (c for c in index + columns if _TIME_NAME.fullmatch(phrase(c.label)))
    stamped = filter(_counts_from_1970, columns if len(columns) > 1 else [])
    return next(named, None) or next(stamped, None) or (index[-1] if index else None)


def _epoch_unit(numbers: Floats) -> float:
    """Return the ticks in a unit of numbers that count seconds or finer from 1970; else 0."""
    middle = np.sort(numbers)[np.sum(~np.isnan(numbers)) // 2]
    per_second = (n for n in (1, 1e3, 1e6, 1e9) if 3e8 < middle / n < 4e9)  # From 1979 to 2096.
    return SECOND / next(per_second, np.inf)


def _counts_spreadsheet_days(column: Column, fitted: Layout | None) -> bool:
    is_named = fitted.time_type if fitted else re.search("date|stamp", phrase(column.label))
    return bool(is_named and 25_000 < np.fmin.reduce(column.numbers) < 80_000)  # 1968 to 2119.


def _counts_from_1970(column: Column) -> bool:
    """Tell stamps from a counter of bytes that is as large: by their name, or their even steps."""
    if not column.numbers[-1] > 3e8 or not _epoch_unit(column.numbers):
        return False
    gaps = np.diff(np.unique(column.numbers[column.is_filled]))
    slack = 0.25 if _CLOCK_NAME.search(phrase(column.label)) else 0.0
    return len(gaps) > 1 and bool(np.mean(np.abs(gaps / np.median(gaps) - 1) <= slack) > 0.75)
