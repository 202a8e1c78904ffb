"""The regular grid behind a column of times: find it, and convert times to steps and back."""

from typing import Any, Literal, TypedDict

import numpy as np

from annest._types import Floats, Ints
from annest.forecasting._times import Times

SECOND = 1e6
HOUR = 3600 * SECOND
DAY = 24 * HOUR

#: A series may span this many steps for each observation. Sparser ones come from misread dates.
_MAX_SPARSITY = 20


class Grid(TypedDict):
    """Position ``p`` is ``origin + p * step``, counted in ``unit``."""

    unit: Literal["number", "microsecond", "business day", "month"]
    origin: float
    step: float
    zone: str | None
    #: Whether steps follow the local clock, as days do, rather than elapsed time, as hours do.
    local: bool
    #: For months and business days: the day of the month (31 is the last) and the time of day.
    day: int
    time_of_day: float


def counting_grid() -> Grid:
    """Return the grid 0, 1, 2, ... of values that come without times."""
    return Grid(unit="number", origin=0, step=1, zone=None, local=False, day=1, time_of_day=0)


def find_grid(times: Times) -> Grid:
    """Return the grid that the times lie on, with the earliest at position 0."""
    grid = counting_grid()
    grid["zone"] = times.zone
    ticks = np.unique(times.ticks)
    if len(ticks) < 2:
        raise ValueError(
            f"A series needs at least 2 different times, but all {len(times.ticks)} sample(s) "
            f"are at {times.show(0)}."
        )
    if times.wall is not None and _follows_local_clock(times.ticks, times.wall):
        grid["local"], ticks = True, np.unique(times.wall)
    if times.dated:
        grid["unit"] = "microsecond"
        _adopt_calendar(grid, ticks)
    counts = _counts(grid, ticks)
    grid["origin"], grid["step"] = _spacing(counts, SECOND if grid["unit"] == "microsecond" else 1)
    return grid


def positions_of(grid: Grid, times: Times) -> Ints:
    """Return the position on the grid that is nearest to each time."""
    if times.dated != (grid["unit"] != "number"):
        given, fitted = ("dates", "numbers") if times.dated else ("numbers", "dates")
        raise ValueError(f"These times are {given}, but the forecaster was fitted on {fitted}.")
    if (times.zone is None) != (grid["zone"] is None):
        raise ValueError(
            f"These times have the time zone {times.zone}, but the fitted ones had "
            f"{grid['zone']}. Give both a time zone, or neither."
        )
    ticks = times.wall if grid["local"] and times.wall is not None else times.ticks
    if grid["unit"] == "business day" and not (open_ := np.is_busday(_dates(ticks, "D"))).all():
        raise ValueError(
            f"{times.show(int(open_.argmin()))} is on a weekend, but the forecaster was fitted on "
            "business days."
        )
    exact = (_counts(grid, ticks) - grid["origin"]) / grid["step"]
    positions = np.rint(np.clip(exact, -(2.0**60), 2.0**60))
    # Times drawn at random lie further than a quarter of a step from the grid half of the time.
    astray = np.abs(exact - positions) > 0.25
    if astray.mean() > 0.25:
        raise ValueError(
            f"The times are not evenly spaced: {astray.sum()} of {len(astray)}, such as "
            f"{times.show(int(astray.argmax()))}, fall between steps of {describe_step(grid)}. "
            "Put them on a grid first, as series.resample('5min').mean() does."
        )
    return positions.astype(np.int64)


def times_at(grid: Grid, positions: Ints) -> Any:
    """Return numbers or ``datetime64`` values: local ones if the grid is local, else in UTC."""
    counts = grid["origin"] + positions * float(grid["step"])
    if grid["unit"] == "number":
        whole = grid["origin"] % 1 == 0 and grid["step"] % 1 == 0
        return counts.astype(np.int64) if whole else counts
    if grid["unit"] == "microsecond":
        return _dates(np.rint(counts), "us")
    if grid["unit"] == "business day":
        days = np.busday_offset("1970-01-01", counts.astype(np.int64))
    else:
        months = counts.astype(np.int64).astype("datetime64[M]")
        wanted = months.astype("datetime64[D]") + np.timedelta64(grid["day"] - 1, "D")
        days = np.minimum(wanted, _last_days(months))
    return days + np.timedelta64(int(grid["time_of_day"]), "us")


def check_span(times: Times, positions: Ints) -> None:
    """Refuse stray times, before a grid that reaches them is allocated."""
    if len(positions) < 3:
        return
    order = np.argsort(positions, kind="stable")
    gaps = np.diff(positions[order])
    widest, span = int(gaps.argmax()), int(gaps.sum())
    beyond = min(widest + 1, len(gaps) - widest)
    stray = gaps[widest] > max(100, span / 2) and beyond <= max(1, len(gaps) // 100)
    if stray or too_sparse(span, len(positions)):
        raise ValueError(
            f"The times jump by {gaps[widest]:,} steps, from {times.show(order[widest])} (row "
            f"{order[widest]}) to {times.show(order[widest + 1])} (row {order[widest + 1]}), in a "
            f"series of {len(positions):,} rows. Drop or correct the stray times, and check that "
            "day and month were read in the right order."
        )


def too_sparse(span: int, n_rows: int) -> bool:
    """Tell whether ``n_rows`` observations are too few for a grid of ``span`` steps."""
    return span > max(1000, _MAX_SPARSITY * n_rows)


def calendar_periods(grid: Grid) -> dict[str, int]:
    """Return the steps in each cycle of the calendar that is a whole number of them."""
    lengths: dict[str, float] = {
        "number": {},
        "microsecond": {"hour": HOUR, "day": DAY, "week": 7 * DAY, "year": 364 * DAY},
        "business day": {"day": 1.0, "week": 5.0, "year": 260.0},
        "month": {"year": 12.0},
    }[grid["unit"]]
    steps = {name: length / grid["step"] for name, length in lengths.items()}
    return {name: int(count) for name, count in steps.items() if count % 1 == 0}


def describe_step(grid: Grid) -> str:
    """Write the step in words, such as "5 minutes"."""
    count, unit = grid["step"], str(grid["unit"])
    if unit == "number":
        return f"{count:g}"
    if unit == "microsecond":
        sizes = {"day": DAY, "hour": HOUR, "minute": 60 * SECOND}
        unit = next((name for name, size in sizes.items() if count % size == 0), "second")
        count /= sizes.get(unit, SECOND)
    return f"{count:g} {unit}{'' if count == 1 else 's'}"


def _dates(ticks: Floats, unit: str) -> Any:
    return ticks.astype(np.int64).view("datetime64[us]").astype(f"datetime64[{unit}]")


def _last_days(months: Any) -> Any:
    return (months + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")


def _counts(grid: Grid, ticks: Floats) -> Floats:
    """Convert ticks to the grid's unit."""
    if grid["unit"] == "month":
        return np.asarray(_dates(ticks, "M").view(np.int64), dtype=np.float64)
    if grid["unit"] == "business day":
        return np.asarray(np.busday_count("1970-01-01", _dates(ticks, "D")), dtype=np.float64)
    return ticks


def _follows_local_clock(elapsed: Floats, wall: Floats) -> bool:
    """Tell which clock keeps the steps even when summer time starts or ends."""
    order = np.argsort(elapsed, kind="stable")
    gaps, wall_gaps = np.diff(elapsed[order]), np.diff(wall[order])
    usual = max(float(np.median(gaps)), 1.0)
    changed = gaps != wall_gaps
    if not changed.any():
        return usual > 0.9 * DAY
    misfits = [np.abs(g[changed] / usual - np.rint(g[changed] / usual)) for g in (wall_gaps, gaps)]
    return bool(usual > 1.5 * HOUR and misfits[0].sum() < misfits[1].sum())


def _adopt_calendar(grid: Grid, ticks: Floats) -> None:
    """Count in months or business days, if the sorted ticks do."""
    gaps = np.diff(ticks)
    if np.median(gaps) < 0.9 * DAY:
        return
    days, months = _dates(ticks, "D"), _dates(ticks, "M")
    day_of_month = (days - months).astype(np.int64) + 1
    near_end = (_last_days(months) - days).astype(np.int64) <= 3
    # The slack of three days admits the first or last business day of each month.
    if gaps.min() > 27 * DAY and (near_end.all() or np.ptp(day_of_month) <= 3):
        ends = near_end.all() and np.ptp(day_of_month) > 0
        grid["unit"], grid["day"] = "month", 31 if ends else int(np.median(day_of_month))
    elif np.median(gaps) < 1.1 * DAY and np.ptp(ticks) >= 7 * DAY and np.is_busday(days).all():
        grid["unit"] = "business day"
    grid["time_of_day"] = float(np.median(ticks % DAY))


def _spacing(counts: Floats, unit: float) -> tuple[float, float]:
    """Return the origin and step of sorted counts that may have gaps and jitter."""
    gaps = np.diff(counts)
    gaps = gaps[gaps > 0]
    # The shortest gap that is common: longer ones are missing rows, rarer ones are accidents.
    short = np.quantile(gaps, 0.1, method="lower")
    step = float(np.median(gaps[(gaps >= short) & (gaps < 1.5 * short)]))
    if not (gaps % step).any():
        return float(counts[0]), step

    if np.mean(gaps == step) < 0.5:
        single = gaps[np.abs(gaps - step) < 0.5 * step]
        step = float(single.mean())
        # Prefer a round step, if over the whole series it drifts by no more than jitter explains.
        slack = 0.25 * step / len(single) + 3 * single.std() * np.sqrt(
            1 + len(gaps) - len(single)
        ) / len(single)
        rounded = (round(step / size) * size for size in (3600 * unit, 60 * unit, unit))
        step = next((r for r in rounded if r and abs(r - step) <= min(slack, 0.05 * step)), step)
    offsets = (counts - counts[0] + step / 2) % step - step / 2
    origin = float(counts[0] + np.quantile(offsets, 0.5, method="lower"))
    # Likewise prefer a round origin: a poll that is due at 12:05:00 is stamped a little later.
    jitter = 3 * np.median(np.abs(offsets - np.median(offsets)))
    rounded = (round(origin / size) * size for size in (step, 60 * unit, unit))
    return next((r for r in rounded if abs(r - origin) <= min(jitter, 0.1 * step)), origin), step
