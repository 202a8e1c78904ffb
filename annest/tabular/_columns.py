"""Give each of a user's columns a role, and read it as *variables*: floats, with NaN for gaps.

A number or a rank is one variable. So is a category, as the position of its level. A date is
several: the time itself, and its place in each cycle that the training rows go round.
"""

from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from annest._checks import warn
from annest._frames import (
    Column,
    DurationForm,
    Frame,
    find_duration_form,
    find_kind,
    holds_dates,
    holds_numbers,
    read_durations,
    read_times,
    refuse_unread_measures,
)
from annest._types import Bools, Floats, Ints

type Role = Literal[
    "number", "ordinal", "category", "date", "identifier", "text", "constant", "empty"
]

_DAY = 86_400e6  # Microseconds.
_YEAR = 365.2425
# A cycle is used if the dates span this many of it. With less, it only repeats the time itself.
_FEWEST_CYCLES = 1.5
_CYCLE_DAYS = {"hour": 1, "weekday": 7, "season_sine": _YEAR, "season_cosine": _YEAR}
_MOST_SCALE_LEVELS = 20


class Reading(TypedDict):
    """How to read one column."""

    label: Any
    role: Role
    #: The number that stands for each folded word of a category or an ordinal.
    levels: NotRequired[dict[str, float]]
    #: Whether numbers came as text, and were so few that a new word may be one more level.
    is_scale: NotRequired[bool]
    #: How numbers are written, if they are durations in text.
    duration_form: NotRequired[DurationForm]
    date_order: NotRequired[str]
    #: The variables of a date.
    parts: NotRequired[list[str]]


def choose_readings(table: Frame, categorical: Any) -> list[Reading]:
    """Decide how to read each column. Those that ``categorical`` names are categories."""
    named = table.all_named_by("categorical", categorical)
    return [_reading(column, is_category=column in named) for column in table.columns]


def read_variables(table: Frame, readings: list[Reading]) -> Floats:
    """Return rows x variables. An empty cell of a category is -1, and an unseen level is NaN."""
    variables = []
    for reading in readings:
        if _n_variables(reading):
            variables += _read(table.needed(reading["label"]), reading)
    return np.reshape(variables, (len(variables), len(table.rows))).T


def variable_sources(readings: list[Reading]) -> Ints:
    """Return the position of each variable's column."""
    return np.repeat(np.arange(len(readings)), [_n_variables(reading) for reading in readings])


def are_categories(readings: list[Reading]) -> Bools:
    """Tell which variables are categories."""
    is_category = np.array([reading["role"] == "category" for reading in readings])
    return is_category[variable_sources(readings)]


def _n_variables(reading: Reading) -> int:
    return len(reading.get("parts", ())) or int(
        reading["role"] in ("number", "ordinal", "category")
    )


def _reading(column: Column, *, is_category: bool) -> Reading:
    if not is_category and (form := find_duration_form(column)):
        return Reading(label=column.label, role="number", duration_form=form)
    is_scale = _is_scale(column)
    kind = "category" if is_category or (is_scale and column.words) else find_kind(column)
    if kind == "identifier":
        # Whole numbers that run on may as well be temperatures or years, so the name must agree.
        kind = find_kind(column, is_measure=True)
    if kind in ("identifier", "text"):
        refuse_unread_measures(column)
    reading = Reading(label=column.label, role=kind)
    if kind == "category":
        levels = column.order or sorted(column.as_words().count_keys())
        reading["levels"] = {level: float(position) for position, level in enumerate(levels)}
        reading["role"] = "ordinal" if column.order and not is_category else "category"
    elif kind == "number":
        reading["is_scale"] = is_scale
    elif kind == "date":
        times = read_times(column)
        span = (np.nanmax(times.ticks) - np.nanmin(times.ticks)) / _DAY
        cycles = [name for name, days in _CYCLE_DAYS.items() if span >= _FEWEST_CYCLES * days]
        reading |= {"date_order": times.date_order, "parts": ["time", *cycles]}
    if _n_variables(reading):
        values = _read(column, reading)[0]
        if np.all(values == values[0]):
            return Reading(label=column.label, role="constant")
    return reading


def _is_scale(column: Column) -> bool:
    """Tell whether text holds a few numbers that recur. Words among them, as "3+", are no typos."""
    if column.cells.dtype.kind not in "OUT" or not holds_numbers(column) or holds_dates(column):
        return False
    counts = column.as_words().count_keys()
    return len(counts) <= min(_MOST_SCALE_LEVELS, counts.total() / 2)


def _read(column: Column, reading: Reading) -> list[Floats]:
    match reading["role"]:
        case "number":
            column.refuse(column.is_filled & bool(column.time_type), "is a time, and no number.")
            if "duration_form" in reading:
                return [read_durations(column, reading["duration_form"])]
            if reading["is_scale"] and (is_word := column.codes >= 0).any():
                warn(f"{column.locate(is_word)} is not a number, and is taken for an empty cell.")
                return [column.numbers]
            return [column.as_numbers()]
        case "ordinal" | "category" as role:
            codes = column.as_words().look_up(reading["levels"])
            if (is_new := column.is_filled & np.isnan(codes)).any():
                warn(f"{column.locate(is_new)} is a new category, and is taken as unknown.")
            return [codes if role == "ordinal" else np.where(column.is_filled, codes, -1.0)]
    times = read_times(column, reading["date_order"])
    days = times.local_ticks() / _DAY
    angle = 2 * np.pi * days / _YEAR
    parts = {
        "time": days,
        "hour": np.round(24 * (days % 1), 6),
        "weekday": (np.floor(days) + 3) % 7,  # 1970 began on a Thursday, and Monday is 0.
        "season_sine": np.sin(angle),
        "season_cosine": np.cos(angle),
    }
    return [parts[name] for name in reading["parts"]]
