"""Read a column of times, however it is typed, as numbers on one clock."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any, Self

import numpy as np

from annest._types import Bools, Floats

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d[\d:.]*( ?(Z|[+-][\d:]+))?)?)?$")
_UTC_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")
_ANY_DATE = re.compile(
    r"\d+[-/.]\w+[-/.]\d+|\d{4}-\d\d$|\d:\d\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d{4}",
    re.IGNORECASE,
)
_CLOCK_NAME = re.compile(
    r"time|stamp|clock|epoch|unix|date|(^|[^a-z])(t|ts|ds)($|[^a-z])", re.IGNORECASE
)
_CALENDAR_NAME = re.compile(r"date|day|month|period", re.IGNORECASE)


@dataclass(frozen=True)
class Times:
    """Plain numbers, or dates as microseconds since 1970. NaN marks a missing time."""

    ticks: Floats
    dated: bool = False
    zone: str | None = None
    #: What the clock on the wall showed, if the dates have a time zone.
    wall: Floats | None = None

    def where(self, keep: Bools) -> Self:
        """Return the times that ``keep`` marks."""
        wall = None if self.wall is None else self.wall[keep]
        return replace(self, ticks=self.ticks[keep], wall=wall)

    def show(self, row: int) -> str:
        """Write one time as its owner would recognise it."""
        tick = (self.ticks if self.wall is None else self.wall)[row]
        if not self.dated:
            return f"{tick:.15g}"
        return str(np.datetime64(int(tick), "us").astype("datetime64[s]")).replace("T", " ")


def library_of(data: object) -> str:
    """Name the package that an object comes from, without importing any."""
    if hasattr(data, "iloc"):
        return "pandas"
    return type(data).__module__.partition(".")[0]


def holds_dates(column: Any) -> bool:
    """Tell whether a column is typed as dates, or starts with something that looks like one."""
    kind = str(getattr(column, "dtype", "")).lower()
    if kind.startswith(("date", "period", "timestamp")):
        return True
    if kind.startswith(("float", "int", "uint", "bool")):
        return False
    first = next((cell for cell in np.asarray(column) if not is_blank(cell)), None)
    if isinstance(first, str):
        return bool(_ANY_DATE.search(first))
    return isinstance(first, date | np.datetime64)


def holds_stamps(column: Any) -> bool:
    """Tell whether numbers are dates such as 20240131, or count seconds or finer since 1970.

    A byte counter can be as large, so the name must say so too, or the steps must be even.
    """
    cells = np.asarray(column)
    if cells.dtype.kind not in "iuf" or len(cells := cells[np.isfinite(cells)]) < 3:
        return False
    if _compact_dates(cells.astype(np.float64), str(column.name)):
        return True
    low, high = float(cells.min()), float(cells.max())
    if not any(3e8 * unit < low < high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        return False
    gaps = np.diff(np.unique(cells))
    slack = 0.25 if _CLOCK_NAME.search(str(column.name)) else 0.0
    return bool(np.mean(np.abs(gaps / np.median(gaps) - 1) <= slack) > 0.75)


def is_blank(cell: Any) -> bool:
    """Tell whether a cell of a text or object column is empty."""
    return str(cell).strip() in ("", "None", "nan", "NaT", "<NA>")


def read_times(column: Any) -> Times:
    """Read an index, a column or an array of numbers, dates or ISO 8601 text."""
    dtype = getattr(column, "dtype", None)
    if str(dtype).startswith("period"):
        column = column.array.to_timestamp()
    elif getattr(dtype, "tz", None) is not None:
        dates = column.array
        utc, wall = dates.tz_convert(None), dates.tz_localize(None)
        return Times(_microseconds(utc), True, _zone_name(dates.tz), _microseconds(wall))
    elif zone := getattr(dtype, "time_zone", None):
        wall = column.dt.replace_time_zone(None)
        return Times(_microseconds(column), True, zone, _microseconds(wall))

    cells = np.asarray(column)
    if cells.dtype.kind == "M":
        return Times(_microseconds(cells), dated=True)
    if cells.dtype.kind in "OUT" and holds_dates(cells):
        return _parse_dates(cells)
    try:
        ticks = cells.astype(np.float64, casting="unsafe" if cells.dtype.kind in "OU" else "safe")
    except (TypeError, ValueError):
        raise ValueError(
            f"Times must be numbers or dates, but they start with {cells[:3].tolist()}."
        ) from None
    if np.isinf(ticks).any():
        raise ValueError(f"The time in row {np.isinf(ticks).argmax()} is infinity.")
    return _compact_dates(ticks, str(getattr(column, "name", ""))) or Times(ticks)


def _compact_dates(numbers: Floats, name: str) -> Times | None:
    """Read numbers such as 20240131 or 202401 as dates, if all are, and their name agrees."""
    known = ~np.isnan(numbers)
    is_monthly = np.all(numbers[known] < 1e6)
    if not (_CALENDAR_NAME.search(name) or (_CLOCK_NAME.search(name) and not is_monthly)):
        return None
    digits = numbers[known] * 100 + 1 if is_monthly else numbers[known]
    if not np.all((digits > 1900_0000) & (digits < 2200_0000) & (digits % 1 == 0)):
        return None
    ticks = numbers.copy()
    try:
        texts = [f"{d // 10_000}-{d // 100 % 100:02}-{d % 100:02}" for d in digits.astype(int)]
        ticks[known] = _microseconds(np.array(texts, dtype="datetime64[D]"))
    except ValueError:
        return None
    return Times(ticks, dated=True)


def _microseconds(dates: Any) -> Floats:
    """Count in floats, which hold every microsecond until the year 2255 exactly."""
    stamps = np.asarray(dates).astype("datetime64[us]")
    return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64))


def _zone_name(zone: Any) -> str:
    """Return a name from which pandas can rebuild the time zone."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if path := getattr(zone, "_filename", None):
        return f"dateutil/{path.rpartition('zoneinfo/')[2]}"
    offset = datetime.now(zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:]}"


def _parse_dates(cells: Any) -> Times:
    """Read dates that put the year first. In any other order, day and month can be confused."""
    texts = ["NaT" if is_blank(cell) else str(cell).strip().replace("/", "-") for cell in cells]
    zoned = any(_UTC_OFFSET.search(text) for text in texts[:100])
    stamps = np.full(len(texts), "NaT", dtype="datetime64[us]")
    for row, text in enumerate(texts):
        if text == "NaT":
            continue
        try:
            if not _ISO_DATE.match(text) or zoned != bool(_UTC_OFFSET.search(text)):
                raise ValueError(text)
            if zoned:
                stamps[row] = datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
            else:
                stamps[row] = text
        except ValueError:
            raise ValueError(
                f"Cannot read the time {str(cells[row])!r} in row {row}. Write all times alike, as "
                "2024-03-31 14:05, or convert them first with "
                "pandas.to_datetime(column, format=...). If that is a whole line of a file, give "
                "read_csv its sep=."
            ) from None
    ticks = _microseconds(stamps)
    return Times(ticks, True, "UTC", ticks) if zoned else Times(ticks, dated=True)
