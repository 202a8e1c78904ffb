"""What the calendar says about a grid: its cycles, its holidays, and the steps in a duration."""

import math
import re
import warnings
from collections.abc import Container
from copy import deepcopy
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np

from annest._checks import check_integer
from annest._frames import read_frame, read_times
from annest._frames.clock import DAY, HOUR, MINUTE, SECOND, WEEK, YEAR, as_dates, to_local, to_utc
from annest._types import Ints
from annest.forecasting._model import Calendar, Dates
from annest.forecasting._series.grid import Grid

#: A calendar that computes its holidays is asked about this many years after the training data.
_HOLIDAY_YEARS = 15
#: How pandas, polars and people write the units of a duration; "m" is a minute and "M" a month.
_UNITS = {
    "ns|nanoseconds?": 1e-3,
    "us|microseconds?": 1.0,
    "ms|milliseconds?": SECOND / 1000,
    "(?i:s|secs?|seconds?)": SECOND,
    "m|T|(?i:mins?|minutes?)": MINUTE,
    "(?i:h|hrs?|hours?)": HOUR,
    "(?i:d|days?)": DAY,
    "(?i:w|weeks?)": WEEK,
    "M[SE]?|(?i:mo|months?)": YEAR / 12,
    "(?i:q[se]?|quarters?)": YEAR / 4,
    "(?i:y[se]?|yrs?|years?)": YEAR,
}
_DURATION = r"\s*(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*"


class DatedCalendar(Calendar):
    """The calendar of a grid of dates. ``holidays`` are sorted days since 1970."""

    def __init__(self, grid: Grid, holidays: Ints) -> None:
        self.grid, self.holidays = grid, holidays
        self.step_seconds = (grid.mean_step if grid.unit == "month" else grid.step) / SECOND
        self.steps_per_year = YEAR / grid.mean_step
        is_open = grid.is_open
        # A day counts only its open steps, and only if it has any.
        n_days = 7.0
        if is_open is not None and grid.step < DAY:
            n_days = len(np.unique((grid.origin + np.flatnonzero(is_open) * grid.step) // DAY % 7))
        week = WEEK / grid.mean_step
        lengths = [week / n_days, week] if week > 1.01 else [52 * week, self.steps_per_year]
        self.seasons = tuple(sorted({round(n) for n in lengths if n > 1.5 and _is_whole(n)}))

    def at(self, steps: Ints) -> Dates:
        """Describe any steps, past or future."""
        grid = self.grid
        ticks = grid.ticks(np.append(0, steps))
        local = to_local(ticks, grid.zone)
        offsets = np.zeros(len(ticks)) if grid.is_local else local - ticks
        shift = np.rint((offsets[1:] - offsets[0]) / grid.mean_step).astype(np.intp)
        day = (local[1:] // DAY).astype(np.int64)
        # A step of several days is a holiday if it holds one.
        before, after = (self.holidays.searchsorted(day + n) for n in (0, max(1, grid.step // DAY)))
        return Dates(shift, day, after > before)


def read_holidays(holidays: Any, grid: Grid, n_steps: int) -> Ints:
    """Return holidays as sorted days since 1970."""
    if holidays is None:
        return np.arange(0)
    if grid.unit == "number":
        raise ValueError("holidays needs a series with dates, but this one has none.")
    if isinstance(holidays, str) or not (isinstance(holidays, Container) or np.iterable(holidays)):
        raise ValueError(f"holidays must be a container of dates, got {holidays!r}.")
    # A subclass of dict, as in the holidays package, may work out a year only when it is asked.
    if not np.iterable(holidays) or (isinstance(holidays, dict) and type(holidays) is not dict):
        first, last = grid.ticks(np.array([0, n_steps])) + np.array([-YEAR, _HOLIDAY_YEARS * YEAR])
        days = as_dates(np.arange(first, last, DAY), "D")
        calendar = deepcopy(holidays)
        with warnings.catch_warnings(action="ignore"):  # It may warn of years that it lacks.
            return np.asarray(days[[day in calendar for day in days.tolist()]], dtype=np.int64)
    if not (listed := list(holidays)):
        return np.arange(0)
    times = read_times(read_frame({"holidays": list(map(str, listed))}).columns[0])
    local = times.ticks + (0 if times.offsets is None else times.offsets)
    return np.unique(local[~np.isnan(local)] // DAY).astype(np.int64)


def steps_in(ticks: float, grid: Grid, origin: int) -> int:
    """Return the steps from ``origin`` that cover a duration after the step before it."""
    if grid.unit == "month":
        return max(1, round(ticks / grid.mean_step))
    last = grid.tick(origin - 1)
    if ticks % (YEAR / 12) == 0:  # Months have the lengths that the calendar gives them.
        month = as_dates(last, "M")
        ticks = (month + np.timedelta64(round(12 * ticks / YEAR), "M")).astype("M8[us]") - month
        ticks = float(ticks.astype(float))
    if grid.is_open is None:
        return math.ceil(ticks / grid.step - 1e-9)
    end = to_utc(to_local(np.array([last]), grid.zone) + ticks, grid.zone)[0]
    return max(1, grid.steps_until(end) - origin)


def check_horizon(horizon: Any, name: str = "horizon") -> tuple[int, float]:
    """Return the steps in a count and the ticks in a duration; the other of the two is 0."""
    if isinstance(horizon, Integral) and not isinstance(horizon, np.timedelta64):
        return check_integer(name, horizon), 0.0
    ticks, text = np.nan, str(horizon)
    if kwds := getattr(horizon, "kwds", None):  # pandas.DateOffset(months=3)
        text = "".join(f"{count * horizon.n}{unit}" for unit, count in kwds.items())
    if isinstance(horizon, timedelta):
        ticks = horizon.total_seconds() * SECOND
    elif re.fullmatch(f"(?:{_DURATION})+", text):  # That is how numpy writes its own, too.
        ticks = sum(float(count) * _unit(unit) for count, unit in re.findall(_DURATION, text))
    if not ticks > 0:
        raise ValueError(
            f"{name} must be an integer of at least 1, or a duration such as '36h', '90D', "
            f"'6 months' or a timedelta; got {horizon!r}."
        )
    return 0, ticks


def _unit(word: str) -> float:
    return next((ticks for name, ticks in _UNITS.items() if re.fullmatch(name, word)), np.nan)


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < 1e-6
