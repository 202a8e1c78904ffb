"""Read dates and times that are written as text.

A text is split into its day and its clock. A column has few distinct days and few distinct clocks,
so each of them is read only once, and no order of day and month is ever guessed.
"""

import re
from calendar import Day, Month
from datetime import date, timedelta
from functools import lru_cache
from math import isnan, nan

#: Orders in which a day such as 03/04/2024 can be read.
DAY_FIRST, MONTH_FIRST = "day first", "month first"

_CLOCK = re.compile(
    r"(?i)(?:(?<=\d)[T_:]|(?<![\d:]))(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\b\.?)?)"
    r"\s*(Z\b|(?:UTC|GMT)?\s?[+-]\d\d?(?::?\d\d)?\b|[A-Z]{2,3}[TC]\b)?(?:\s\(.*\)|\s[A-Z]{3,4}$)?"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)[T _-]?(\d\d)(\d\d)(\d\d)?(Z?)")
_QUARTER = re.compile(r"(?=.{8}$)(\d{4})? ?q ([1-4]) ?(\d{4})?")
# Hours ahead of UTC, for those abbreviations that mean the same everywhere.
_ZONES = frozendict(
    Z=0, UTC=0, GMT=0, WET=0, WEST=1, CET=1, CEST=2, EET=2, EEST=3, JST=9, AEST=10, AEDT=11,
    EST=-5, EDT=-4, CDT=-5, MST=-7, MDT=-6, PST=-8, PDT=-7,
)  # fmt: skip
_MONTHS = {month.name.lower()[:n]: month.name[:3] for month in Month for n in (3, 4, 9)}
_FILLERS = {day.name.lower()[:n] for day in Day for n in (3, 4, 9)}
_FILLERS |= {"st", "nd", "rd", "th", "of", "at"}
_FORMATS = (
    *("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"),
    *("%Y %m", "%m %Y", "%Y %b", "%b %Y", "%G w %V %u"),
)
_ORDERED_FORMATS = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y")}
_EPOCH, _MICROSECOND = date(1970, 1, 1), timedelta(microseconds=1)
_YEARS = range(1600, 2300)


def split_clock(text: str) -> tuple[str, str, str]:
    """Return the day, the clock and the time zone in a text. The last two may be empty."""
    if match := _CLOCK.search(text):
        return f"{text[: match.start()]} {text[match.end() :]}".strip(), match[1], match[2] or ""
    if match := _COMPACT.fullmatch(text):
        return "-".join(match.group(1, 2, 3)), f"{match[4]}:{match[5]}:{match[6] or '00'}", match[7]
    return text, "", ""


@lru_cache(maxsize=4096)
def read_day(text: str, order: str) -> float:
    """Return the start of a day, month or quarter in microseconds since 1970; NaN for no date."""
    if len(text) > 40 or re.search(r"[^\w\s,./'-]", text):
        return nan
    parts = [part for part in re.findall(r"\d+|[^\W\d_]+", text.lower()) if part not in _FILLERS]
    if match := _QUARTER.fullmatch(" ".join(parts)):
        parts = [match[1] or match[3], str(3 * int(match[2]) - 2)]
    elif "w" in parts[1:2] and len(parts) == 3:
        parts.append("1")  # A week starts on Monday.
    written = " ".join(_MONTHS.get(part, part) for part in parts)
    for form in (*_FORMATS, *_ORDERED_FORMATS[order]) if 2 <= len(parts) <= 4 else ():
        try:
            day = date.strptime(written, form)
        except ValueError:
            continue
        if day.year in _YEARS:
            return float((day - _EPOCH) // _MICROSECOND)
    return nan


def read_clock(text: str) -> float:
    """Return the microseconds since midnight; NaN for no time of day."""
    digits = text.rstrip("apmAPM. \u00a0\u202f")
    hour, minute, second = map(float, f"{digits or 0}:0:0".replace(",", ".").split(":")[:3])
    if half := text[len(digits) :].strip().lower():
        hour = hour % 12 + 12 * half.startswith("p") if hour <= 12 else nan
    seconds = 3600 * hour + 60 * minute + second
    return round(1e6 * seconds, 0) if minute < 60 and second < 61 and seconds <= 86_400 else nan


def read_offset(text: str) -> float:
    """Return the microseconds by which a written time zone is ahead of UTC; NaN for none."""
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?$", text):
        return float(f"{match[1]}1") * 60e6 * (60 * int(match[2]) + int(match[3] or 0))
    return 3600e6 * _ZONES.get(text.upper(), nan)


def is_date(text: str) -> bool:
    """Tell whether a text is a date, with or without a time, in any common spelling."""
    day = split_clock(text)[0]
    return any(not isnan(read_day(day, order)) for order in _ORDERED_FORMATS)
