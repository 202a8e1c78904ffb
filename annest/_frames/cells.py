"""Turn a typed series, or an array of cells of any type, into a `Column`."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from annest._frames.column import Column, Spelling, TimeType
from annest._frames.numbers import read_numbers, shared_unit, split_unit, without_tolerance
from annest._frames.words import BLANKS, fold, split_rank

# Only a text like this can be a number. Dates and names are passed over without further tests.
_NUMBER_LIKE = re.compile(r"[^\w]*\d[\d\s.,'’]*([eE][+-]?\d+)?[^\w:/-]*")


def read_series(label: Any, series: nw.Series[Any], rows: NDArray[Any], usual: Spelling) -> Column:
    """Read a series, by its type where that tells enough."""
    dtype, native = series.dtype, getattr(series.to_native(), "dtype", None)
    if dtype in (nw.Datetime, nw.Date) or getattr(native, "tz", None):
        return _read_typed_times(label, series, rows)
    if period := re.fullmatch(r"period\[(.+)\]", str(native)):  # Narwhals has no type for these.
        column = read_cells(label, series.to_native().dt.to_timestamp().to_numpy(), rows, usual)
        return replace(column, time_type=TimeType(unit="us", zone=None, period=period[1]))
    # With an empty cell among them, 64-bit integers would be rounded to floats.
    is_plain = dtype.is_float() or dtype == nw.Duration
    if is_plain or ((dtype.is_integer() or dtype == nw.Boolean) and not series.null_count()):
        return read_cells(label, series.to_numpy(), rows, usual)
    column = read_cells(label, np.fromiter(series.to_list(), object, len(series)), rows, usual)
    if dtype not in (nw.Categorical, nw.Enum):
        return column
    if getattr(native, "ordered", False):
        levels = np.asarray(series.to_native().cat.categories, dtype=object)
        named = read_cells(label, levels, levels, usual).as_words()
        column = replace(column, order=[named.keys[code] for code in named.codes if code >= 0])
    return replace(column, is_categorical=True)


def read_cells(label: Any, cells: NDArray[Any], rows: NDArray[Any], usual: Spelling) -> Column:
    """Read an array. What its own cells leave in doubt is taken to be spelled as ``usual``."""
    no_words = np.broadcast_to(-1, len(cells))
    match cells.dtype.kind:
        case "b" | "i" | "u" | "f":
            return Column(label, rows, cells, cells.astype(np.float64, copy=False), no_words)
        case "m":
            return Column(label, rows, cells, cells / np.timedelta64(1, "D"), no_words)
        case "M":
            unit = np.datetime_data(cells.dtype)[0]
            unit = "D" if unit in "YMWD" else unit if unit in ("s", "ms", "ns") else "us"
            stamps = cells.astype("datetime64[us]")
            # Floats hold every microsecond until the year 2255 exactly.
            numbers = np.where(np.isnat(stamps), np.nan, stamps.view(np.int64))
            kind = TimeType(unit=unit, zone=None, period=None)
            return Column(label, rows, cells, numbers, no_words, time_type=kind)
        case "c":
            raise ValueError(f"Complex data not supported, as in column {label!r}.")
    return _read_objects(label, cells, rows, usual)


def _read_typed_times(label: Any, series: nw.Series[Any], rows: NDArray[Any]) -> Column:
    dtype, native = series.dtype, series.to_native()
    unit: str
    # Asking pandas itself is three times as fast, and narwhals does not know dateutil's zones.
    if zone := getattr(getattr(native, "dtype", None), "tz", None):
        unit, stamps = native.dtype.unit, native.array.tz_convert(None).to_numpy()
    elif isinstance(dtype, nw.Datetime):
        unit, zone, stamps = dtype.time_unit, dtype.time_zone, series.to_numpy()
    else:
        unit, stamps = "D", series.cast(nw.Datetime("us")).to_numpy()
    column = read_cells(label, stamps.astype("datetime64[us]"), rows, {})
    return replace(column, time_type=TimeType(unit=unit, zone=_zone_name(zone), period=None))


def _zone_name(zone: str | tzinfo | None) -> str | None:
    """Return a name such as "Europe/Berlin", or else an offset such as "+05:30"."""
    if zone is None or isinstance(zone, str):
        return zone and re.sub(r"^UTC(?=[+-])", "", zone)
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo's, or pytz's.
        return str(name)
    if path := re.search(r"zoneinfo/([\w/+-]+)", repr(zone)):
        return path[1]
    return datetime.now(zone).strftime("%:z").replace("+00:00", "UTC")


def _read_objects(label: Any, cells: NDArray[Any], rows: NDArray[Any], usual: Spelling) -> Column:
    """Read cells of mixed types, each distinct one once."""
    listed = cells.tolist()
    try:
        position = dict.fromkeys(listed, 0)
    except TypeError:  # Lists of tags, say.
        listed = list(map(str, listed))
        position = dict.fromkeys(listed, 0)
    numbers, codes = np.full(len(position), np.nan), np.full(len(position), -1)
    texts: dict[int, str] = {}
    for index, cell in enumerate(position):
        position[cell] = index
        match cell:
            case str() | None:  # First, as it is the commonest, and the next test is slow.
                texts[index] = (cell or "").strip()
            case Real() | Decimal() | np.bool_():
                numbers[index] = cell
            case timedelta():
                numbers[index] = cell / timedelta(days=1)
            case _:
                texts[index] = str(cell).strip()
    texts = {index: text for index, text in texts.items() if text.lower() not in BLANKS}

    has_whole_numbers = usual.get("is_whole") or np.any(
        (numbers >= 10) & (numbers == np.floor(numbers))
    )
    values, spelling = _read_texts(set(texts.values()), bool(has_whole_numbers), usual)
    words: list[str] = []
    for index, text in texts.items():
        if text in values:
            numbers[index] = values[text]
        else:
            codes[index] = len(words)
            words.append(text)
    where = np.fromiter(map(position.__getitem__, listed), np.intp, len(listed))
    column = Column(label, rows, cells, numbers[where], codes[where], words, spelling)
    if words and all(type(listed[row]) is date for row in np.flatnonzero(column.is_filled)):
        days = np.array([*words, "NaT"], dtype="datetime64[D]")[column.codes]
        return read_cells(label, days, rows, usual)
    return replace(column, order=_numbered_order(words))


def _read_texts(
    texts: set[str], has_whole_numbers: bool, usual: Spelling
) -> tuple[dict[str, float], Spelling]:
    """Return the value of each text that is a number, and the spelling of the column."""
    spelling, digits = usual.copy(), {text: without_tolerance(text) for text in texts}
    # New rows may have only the unit that the history had.
    if unit := usual.get("unit", "") if "is_whole" in usual else shared_unit(set(digits.values())):
        spelling["unit"] = unit
        parts = {text: split_unit(bare) for text, bare in digits.items()}
        digits |= {text: number for text, (number, own) in parts.items() if own == unit}
    candidates = set(filter(_NUMBER_LIKE.fullmatch, digits.values()))
    values, mark = read_numbers(candidates, has_whole_numbers, usual.get("decimal_mark", ""))
    if mark:
        spelling["decimal_mark"] = mark
    return {text: values[bare] for text, bare in digits.items() if bare in values}, spelling


def _numbered_order(words: list[str]) -> list[str]:
    """Return the folded words in the order of their numbers, if all are like "1 - Low"."""
    if not all(split_rank(word)[0] is not None for word in words):
        return []
    return list(dict.fromkeys(map(fold, sorted(words, key=split_rank))))
