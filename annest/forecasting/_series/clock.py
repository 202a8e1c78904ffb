"""Convert between UTC and a local clock. Times are *ticks*: microseconds since 1970, as floats."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from annest._types import Floats

SECOND = 1e6
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
WEEK, YEAR = 7 * DAY, 365.25 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_dates(ticks: Any, unit: str) -> Any:
    """Return ticks as ``datetime64``, rounded down to a unit such as "D"."""
    return np.rint(ticks).astype(np.int64).astype("datetime64[us]").astype(f"datetime64[{unit}]")


def time_zone(zone: str) -> tzinfo | None:
    """Return the zone for a name such as "Europe/Berlin", or for an offset such as "+05:30"."""
    return datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)


def to_local(ticks: Floats, zone: str | None) -> Floats:
    """Return what the local clock shows at UTC ticks."""
    if zone is None:
        return ticks
    # Clocks change on a quarter hour, and not twice in a week. So only the quarter hours of a week
    # that ends with another offset than it began with are looked up one by one.
    weeks = ticks // WEEK * WEEK
    offsets = _offsets(weeks, zone)
    changing = offsets != _offsets(weeks + WEEK, zone)
    offsets[changing] = _offsets(ticks[changing] // (HOUR / 4) * (HOUR / 4), zone)
    return ticks + offsets


def to_utc(local: Floats, zone: str | None) -> Floats:
    """Undo `to_local`. A repeated time is the first of the two; a skipped one moves forward."""
    # Try the offsets of a day before and a day after.
    early, late = (local - (to_local(near, zone) - near) for near in (local - DAY, local + DAY))
    is_late = (to_local(early, zone) != local) & (to_local(late, zone) == local)
    return np.where(is_late, late, early)


def zone_of_offsets(ticks: Floats, offsets: Floats) -> str:
    """Name a zone that has the offsets with which some times were written; else the last offset."""
    order = np.argsort(ticks)
    changes = np.flatnonzero(np.diff(offsets[order]))
    telling = order[np.r_[0, changes, changes + 1, -1]]
    for zone in sorted(available_timezones()) if len(changes) else ():
        if np.array_equal(to_local(ticks[telling], zone), (ticks + offsets)[telling]):
            return zone
    hours, minutes = divmod(int(abs(offsets[order[-1]]) / MINUTE), 60)
    return f"{'-' if offsets[order[-1]] < 0 else '+'}{hours:02}:{minutes:02}"


def _offsets(ticks: Floats, zone: str) -> Floats:
    (distinct, where), local = np.unique(ticks, return_inverse=True), time_zone(zone)
    moments = (_EPOCH + timedelta(microseconds=tick) for tick in distinct.tolist())
    offsets = [moment.astimezone(local).utcoffset() for moment in moments]
    return np.array(offsets, dtype="timedelta64[us]").astype(np.float64)[where]
