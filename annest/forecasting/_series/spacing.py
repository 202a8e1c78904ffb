"""Find the grid behind a column of times, through gaps, jitter and closing hours."""

from dataclasses import replace
from itertools import product

import numpy as np

from annest._frames.clock import DAY, HOUR, MINUTE, SECOND, WEEK, as_dates, to_local
from annest._types import Bools, Floats, Ints
from annest.forecasting._series.grid import Grid, distinct
from annest.forecasting._series.reading import Observations

#: The steps that people set pollers to. A poller that sleeps between polls runs a little slow, yet
#: its cycles are those of the clock. So a step within `_DRIFT` of one of these is taken to be it.
_ROUND_STEPS = np.r_[
    np.outer([SECOND, MINUTE], [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30]).ravel(),
    HOUR * np.array([1, 2, 3, 4, 6, 8, 12, 24, 168]),
]
_DRIFT = {"steady": 0.02, "jittered": 0.08}
#: A series that is closed for less of the time than this just has missing values.
_LEAST_CLOSED = 1 / 8


def find_grid(found: Observations, *, must_be_even: bool) -> Grid:
    """Return the grid that the times lie on, or near."""
    if found.times is None:
        return Grid()
    grid = Grid("tick" if found.is_dated else "number", zone=found.zone)
    ticks = distinct(found.times)
    if len(ticks) < 2:
        raise ValueError(
            f"A series needs at least 2 different times, but all {len(found.times)} sample(s) are "
            f"at {grid.show(ticks[0])}."
        )
    # Links that are polled one after another have stamps of their own. The fullest sets the step.
    fullest = found.times[_rows_of_fullest(found)]
    pacing = distinct(fullest) if len(fullest) < 0.75 * len(ticks) else ticks
    pacing = pacing if len(pacing) > 2 else ticks
    grid = _dated(grid, ticks, pacing) if found.is_dated else _spaced(grid, pacing, 1.0)

    # Most gaps are about one step, or nearly whole steps. Those of random times are not.
    gaps = np.diff(pacing) / grid.step
    whole = np.rint(gaps)
    is_whole = (whole > 0) & (abs(gaps - whole) < 0.25)
    if must_be_even and grid.unit != "month" and max(is_whole.mean(), np.mean(whole == 1)) < 0.6:
        raise ValueError(
            f"The times are not evenly spaced: {np.sum(~is_whole)} of {len(pacing)}, such as "
            f"{grid.show(pacing[is_whole.argmin() + 1])}, fall between steps of "
            f"{grid.describe_step()}. Put them on a grid, as series.resample('5min').mean() does, "
            "or pass duplicates='mean' to use the nearest of these steps."
        )
    return grid


def _rows_of_fullest(found: Observations) -> Bools:
    is_known = ~np.isnan(found.values)
    if found.series is None:
        return np.asarray(is_known[:, is_known.sum(axis=0).argmax()])
    fullest = np.bincount(found.series[is_known], minlength=1).argmax()
    return np.asarray((found.series == fullest).any(axis=1))


def _dated(grid: Grid, ticks: Floats, pacing: Floats) -> Grid:
    on_wall, local = replace(grid, is_local=grid.zone is not None), to_local(pacing, grid.zone)
    gaps, local_pacing = np.diff(pacing), distinct(local)
    found = _monthly(on_wall, local_pacing)
    if not found and gaps.max() > 1.2 * gaps.min():
        found = _with_closings(on_wall, to_local(ticks, grid.zone), local_pacing)
    if not found and grid.zone and _follows_local_clock(pacing, local):
        found = _spaced(on_wall, local_pacing, SECOND)
    return found or _spaced(grid, pacing, SECOND)


def _spaced(grid: Grid, counts: Floats, unit: float) -> Grid:
    """Give a grid the origin and step of sorted counts, where ``unit`` is a second or 1."""
    gaps = np.diff(counts)
    step = float(gaps.min())
    if step < gaps.max():
        # The shortest gap that is common: longer ones are missing rows, rarer ones are accidents.
        short = np.quantile(gaps, 0.1, method="lower")
        step = float(np.median(gaps[(gaps >= short) & (gaps < 1.5 * short)]))
    kind = "steady" if np.mean(gaps[np.abs(gaps - step) < step / 2] == step) >= 0.6 else "jittered"
    if kind == "jittered":
        for _ in range(5):  # Move to the middle of the gaps of one step.
            single = gaps[np.abs(gaps - step) < step / 2]
            step = float(single.mean())
        # Prefer whole minutes or seconds, if the jitter explains the difference.
        slack = min(3 * single.std() / np.sqrt(len(single)), 0.1 * step)
        step = _rounded(step, (60 * unit, unit), slack)
    nearest = float(_ROUND_STEPS[np.abs(_ROUND_STEPS / step - 1).argmin()])
    if grid.unit == "tick" and abs(nearest / step - 1) <= _DRIFT[kind]:
        step = nearest

    # The latest stamps set the origin, since later rows will continue them.
    offsets = np.sort((counts[-100:] - counts[-1] + step / 2) % step - step / 2)
    origin = float(counts[-1] + offsets[len(offsets) // 2])
    if offsets[0] < offsets[-1]:  # A poll that is due at 12:05:00 is stamped a little later.
        slack = min(3 * np.median(np.abs(offsets - np.median(offsets))), 0.1 * step)
        origin = _rounded(origin, (step, 60 * unit, unit), slack)
    return replace(grid, origin=origin, step=step)


def _rounded(value: float, sizes: tuple[float, ...], slack: float) -> float:
    """Round to the first of some sizes that moves a value by no more than ``slack``."""
    candidates = (round(value / size) * size for size in sizes)
    return next((near for near in candidates if abs(near - value) <= slack), value)


def _follows_local_clock(elapsed: Floats, local: Floats) -> bool:
    """Tell which clock keeps the steps even when summer time starts or ends."""
    gaps, local_gaps = np.diff(elapsed), np.diff(local)
    usual, changed = float(np.median(gaps)), gaps != local_gaps
    if not changed.any():
        return usual > 0.9 * DAY
    misfits = [np.abs(g[changed] / usual - np.rint(g[changed] / usual)) for g in (local_gaps, gaps)]
    return bool(usual > 1.5 * HOUR and misfits[0].sum() < misfits[1].sum())


def _monthly(grid: Grid, local: Floats) -> Grid | None:
    """Return the rule for one or two days a month that fits best, if the times keep to one.

    A day may move to the next or last working day, or to a weekday, as "the third Friday" does.
    """
    gaps = np.rint(np.diff(local) / DAY)
    if np.mean(gaps > 10) <= 0.5:
        return None
    dates = as_dates(local[-60:], "D")
    days = (dates - dates.astype("datetime64[M]")).astype(int) + 1
    if np.median(gaps) > 25:
        choices = [[day] for day in (31, *range(1, 31))]
    else:
        choices = [[15, 31], [1, 15], sorted(np.argsort(-np.bincount(days))[:2].tolist())]
    # Times that are a fixed number of days apart keep to a weekday by chance.
    is_fixed = gaps.min() == 0 or not (gaps % gaps.min()).any()
    weekday = "".join("01"[day == dates[-1].item().weekday()] for day in range(7))
    masks = ["1111111"] if is_fixed else ["1111111", "1111100", weekday]
    grid = replace(grid, unit="month", time_of_day=float(np.median(local % DAY)))
    rules = [
        replace(grid, days=days, weekmask=mask, roll=roll)
        for mask, days, roll in product(masks, choices, ("forward", "backward"))
    ]

    def days_off(rule: Grid) -> Floats:
        found: Floats = np.abs(
            rule.month_ticks(rule.month_counts(local[-60:])) // DAY - dates.astype(int)
        )
        return found

    best = min(rules, key=lambda rule: np.sqrt(days_off(rule)).sum())
    # Monthly readings may be taken a few days early or late.
    slack = 0 if is_fixed or len(best.days) > 1 else 4
    counts = np.unique(best.month_counts(local))
    if np.mean(days_off(best) <= slack) < 0.9 or len(counts) < 2:
        return None
    step = np.gcd.reduce(np.diff(counts).astype(int))
    return replace(best, origin=float(counts[0]), step=float(step))


def _with_closings(grid: Grid, local: Floats, pacing: Floats) -> Grid | None:
    """Return a grid without the nights, weekends or other times that never have a row, if any."""
    grid, gaps = _spaced(grid, pacing, SECOND), np.diff(pacing)
    # Times such as 08:00, 12:00 and 18:00 lie on a finer grid than their shortest gap.
    finer = float(np.gcd.reduce(gaps.astype(np.int64)))
    if finer >= grid.step / 12 and np.mean(gaps % grid.step > 0) > 0.25:
        grid = replace(grid, origin=float(pacing[0]), step=finer)
    # Twelve weeks hold the cycles of every second, third or fourth working day.
    periods = [DAY, WEEK] if grid.step < DAY else [n * WEEK for n in (1, 2, 3, 4, 12)]
    cycles = [int(p / grid.step) for p in periods if p % grid.step == 0]
    if not cycles or grid.step < SECOND:
        return None
    points = distinct(replace(grid, is_local=False).steps(local))
    is_open = np.ones(cycles[-1], dtype=bool)
    for cycle in cycles:
        is_open &= np.resize(
            _open_points(points, cycle, 3 if cycle * grid.step > WEEK else 2), len(is_open)
        )
    # One weekend without rows, from a Friday to a Monday, is enough to show a working week.
    days = distinct(as_dates(local, "D").astype(int))
    is_weekday = np.is_busday(as_dates(grid.origin + np.arange(len(is_open)) * grid.step, "D"))
    skips_weekend = np.any((days[:-1] % 7 == 1) & (np.diff(days) == 3))  # Day 1 was a Friday.
    if skips_weekend and len(days) > 5 and is_weekday[points % len(is_open)].all():
        is_open &= is_weekday
    return replace(grid, is_open=is_open) if is_open.mean() <= 1 - _LEAST_CLOSED else None


def _open_points(points: Ints, cycle: int, n_sightings: int) -> Bools:
    """Mark the points of a cycle, less those that are skipped too regularly for lost rows."""
    seen = distinct(points % cycle)
    jumps = np.diff(seen, append=seen[0] + cycle)
    rank = seen.searchsorted(points[:-1] % cycle)
    is_next = np.diff(points) == jumps[rank]
    # A closing must be seen from end to end, and be unlikely at the rate that rows are lost.
    loss = (np.sum(~is_next) + 1) / (len(is_next) + 2)
    chance = cycle * loss ** ((jumps - 1) * (np.ptp(points) / cycle))
    is_closing = (np.bincount(rank, is_next, len(seen)) >= n_sightings) & (chance < 0.02)
    is_open = np.roll(np.repeat(~is_closing, jumps), seen[0])
    is_open[seen] = True
    return is_open
