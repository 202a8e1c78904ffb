"""Warn of series that can be forecast, but probably not as their owner means."""

import numpy as np

from annest._checks import warn
from annest._types import Bools, Floats
from annest.forecasting._series.panel import Panel

#: The latest steps that are searched for a counter, and the fewest changes that show one.
_LOOKED_AT, _FEWEST_CHANGES = 2_000, 48
_DAY = 86_400  # Seconds.


def warn_of_counters(panel: Panel) -> None:
    """Point out series that count events since some start, as an interface's octets do."""
    if (panel.calendar.step_seconds or 0) > _DAY:  # A population also only grows.
        return
    values = panel.values[-_LOOKED_AT:]
    changes = np.diff(values, axis=0)
    rises, falls = np.sum(changes > 0, axis=0), np.sum(changes < 0, axis=0)
    is_counter = (rises >= _FEWEST_CHANGES) & (rises > 2 * falls)
    for series in np.flatnonzero(is_counter):
        is_counter[series] = _is_counter(changes[:, series], float(np.nanmax(values[:, series])))
    if is_counter.any():
        warn(
            f"{_listed(panel, is_counter)} only rises, but for wraps or resets, as a raw counter "
            "does. To forecast its rate, convert it with annest.forecasting.counter_to_rate."
        )


def warn_of_silence(panel: Panel, season: int) -> None:
    """Point out series that stopped a season or more before the others, and 24 steps at least."""
    is_silent = np.isnan(panel.values[-max(season, 24) :]).all(axis=0)
    is_silent[is_silent] = ~np.isnan(panel.values[:, is_silent]).all(axis=0)
    if is_silent.any() and not panel.single:
        warn(
            f"{_listed(panel, is_silent)} has had no value for {max(season, 24):,} steps or more, "
            "and is forecast as if it were still in use. If it is retired, drop it."
        )


def _is_counter(changes: Floats, top: float) -> bool:
    rises, falls = changes[changes > 0], -changes[changes < 0]
    # A line or a smooth curve is a trend. What a counter counts comes unevenly.
    is_uneven = 0.2 < np.mean(np.diff(rises) > 1e-6 * rises[1:]) < 0.8
    # Its falls are large, and rare unless it wraps at 32 bits.
    is_rare = len(falls) <= len(rises) / 50 or 0.9 * 2**32 < top < 2**32
    return bool(is_uneven and is_rare and np.all(falls > np.median(rises)))


def _listed(panel: Panel, marked: Bools) -> str:
    if panel.single:
        return "The series"
    names = [repr(panel.names[series]) for series in np.flatnonzero(marked)]
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return f"{'Each of the series' if len(names) > 1 else 'Series'} {', '.join(names[:5])}{more}"
