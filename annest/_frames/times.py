"""Read a column of dates and times, however it is typed or written, as numbers on one clock."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from annest._frames import dates
from annest._frames.clock import DAY, to_local
from annest._frames.column import Column, TimeType
from annest._types import Bools, Floats, Ints

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
_CLOCK_NAME = re.compile(r"(?i)time|stamp|clock|epoch|unix|date|hour|(^|[^a-z])(t|ts|ds)($|[^a-z])")
_CALENDAR_NAME = re.compile(r"(?i)date|day|month|period")
# A spreadsheet counts days from this one, which is so many days before 1970.
_SPREADSHEET_EPOCH = 25_569


@dataclass(frozen=True, eq=False)
class Times:
    """Times as microseconds since 1970: in UTC if they have a zone. NaN marks a missing one."""

    ticks: Floats
    type: TimeType
    #: How far ahead of UTC each was written, for text with offsets. Its zone is "UTC".
    offsets: Floats | None = None
    #: The order of day and month, if the text had to be read in one. Keep it for later rows.
    date_order: str = ""

    def local_ticks(self) -> Floats:
        """Return what the local clock showed, from which the hour and the weekday follow."""
        if self.offsets is not None:
            return self.ticks + self.offsets
        local, known = self.ticks.copy(), ~np.isnan(self.ticks)
        local[known] = to_local(self.ticks[known], self.type["zone"])
        return local

    def take(self, rows: Bools | Ints) -> Self:
        """Return some of the times."""
        offsets = None if self.offsets is None else self.offsets[rows]
        return replace(self, ticks=self.ticks[rows], offsets=offsets)


def read_times(column: Column, date_order: str = "", *, is_series: bool = False) -> Times:
    """Read a column of dates. Refuse a cell that is none, and days that could be months.

    Where all days are 12 or less, ``date_order`` is the one that earlier rows had. Failing that,
    the times of a series are read in the order that leaves no long gaps, if only one does.
    """
    if column.time_type:
        return Times(column.numbers, column.time_type)
    if not column.words:
        return Times(_read_counts(column), _untyped())
    ticks, offsets, date_order = _read_words(column, date_order, is_series)
    column.refuse(
        column.is_filled & np.isnan(ticks),
        "cannot be read as a time. Write all times alike, as 2024-03-31 14:05, or convert them "
        "first with pandas.to_datetime(column, format=...). If that is a whole line of a file, "
        "or its title or header, give read_csv its sep= or skiprows=.",
    )
    return Times(ticks, _untyped(None if offsets is None else "UTC"), offsets, date_order)


def _untyped(zone: str | None = None) -> TimeType:
    return TimeType(unit="us", zone=zone, period=None)


def read_digits(column: Column) -> Floats | None:
    """Read numbers like 202401, 20240131 or 202401311405, if all are times and the name agrees."""
    name = str(column.label)
    if not (_CALENDAR_NAME.search(name) or _CLOCK_NAME.search(name)) or not column.is_whole:
        return None
    numbers, position = np.unique(column.numbers[column.is_filled], return_inverse=True)
    n_digits = len(f"{numbers[0]:.0f}") if len(numbers) else 0
    if n_digits not in (6, 8, 10, 12, 14):
        return None
    digits = numbers * 10 ** (14 - n_digits) + (1e6 if n_digits == 6 else 0)
    if not 1900e10 < digits[0] <= digits[-1] < 2200e10:
        return None
    form = "{0}{1}{2}{3}-{4}{5}-{6}{7}T{8}{9}:{10}{11}:{12}{13}"
    try:
        stamps = np.array([form.format(*f"{d:.0f}") for d in digits], dtype="datetime64[us]")
    except ValueError:
        return None
    # Six digits under a name such as "time" may be a count of seconds, if they show no new year.
    if (
        n_digits == 6
        and not _CALENDAR_NAME.search(name)
        and len(numbers) > 1 > np.ptp(numbers // 100)
    ):
        return None
    ticks = column.numbers.copy()
    ticks[column.is_filled] = stamps.view(np.int64)[position]
    return ticks


def _read_counts(column: Column) -> Floats:
    """Read digits, a spreadsheet's count of days, or a count of seconds or finer since 1970."""
    numbers, ticks = column.as_numbers(), read_digits(column)
    if ticks is not None or not column.is_filled.any():
        return numbers if ticks is None else ticks
    typical = np.nanmedian(numbers)
    if 1e4 < typical < 1e5:
        return np.round((numbers - _SPREADSHEET_EPOCH) * DAY, -3)
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 < typical / per_second < 1e10:  # From 1973 to 2286.
            return np.round(numbers * (1e6 / per_second))
    raise ValueError(f"{column.locate(column.is_filled)} is a number, and no date.")


def _read_words(column: Column, order: str, is_series: bool) -> tuple[Floats, Floats | None, str]:
    """Return each row's time, its offset from UTC if the rows have any, and the order of dates."""
    if all(map(_ISO_TIME.fullmatch, column.words)):
        try:
            stamps = np.array(column.words, dtype="datetime64[us]").view(np.int64)
            return np.append(stamps, np.nan)[column.codes], None, ""
        except ValueError:  # The slower way names the cell.
            pass
    days, clocks, zones = zip(*map(dates.split_clock, column.words), strict=True)
    day_starts, order = _read_days(column, days, order, is_series)
    ticks = day_starts + _each_once(dates.read_clock, clocks)
    if not any(zones):
        return np.append(ticks, np.nan)[column.codes], None, order
    offsets = _each_once(dates.read_offset, zones)
    ticks, offsets = (np.append(part, np.nan)[column.codes] for part in (ticks - offsets, offsets))
    return ticks, offsets, order


def _read_days(
    column: Column, days: tuple[str, ...], usual: str, is_series: bool
) -> tuple[Floats, str]:
    """Read the days in the order that the column allows, and name it if it makes a difference."""
    readings = {
        order: _each_once(partial(dates.read_day, order=order), days)
        for order in (dates.DAY_FIRST, dates.MONTH_FIRST)
    }
    day_first, month_first = readings.values()
    if np.array_equal(day_first, month_first, equal_nan=True):
        return day_first, ""
    n_unread = {order: np.isnan(ticks).sum() for order, ticks in readings.items()}
    if usual:
        order = usual
    elif len(set(n_unread.values())) > 1:
        order = min(n_unread, key=n_unread.__getitem__)
    elif all(day.count(".") >= 2 for day in days):  # Those who write 03.04.2024 put the day first.
        order = dates.DAY_FIRST
    else:
        gaps = {order: _longest_gap(ticks) for order, ticks in readings.items()}
        order = min(gaps, key=gaps.__getitem__)
        if not (is_series and 3 * gaps[order] < max(gaps.values())):
            column.refuse(
                np.append(day_first != month_first, False)[column.codes],
                "has the day or the month first, and no other cell tells which. Write the year "
                "first, or convert the dates with pandas.to_datetime(column, format=...).",
            )
    return readings[order], order


def _longest_gap(days: Floats) -> float:
    """Return the longest gap between days, as a multiple of the shortest."""
    gaps = np.diff(np.unique(days[~np.isnan(days)]))
    return float(gaps.max() / gaps.min()) if len(gaps) else 1.0


def _each_once(read: Callable[[str], float], texts: tuple[str, ...]) -> Floats:
    values = {text: read(text) for text in set(texts)}
    return np.fromiter(map(values.__getitem__, texts), float, len(texts))
