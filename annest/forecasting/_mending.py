"""Show the automatic models a history with its seasons carried across gaps, and without shocks.

A straight line through a missing day, or an outage of zeros, is a shape that no model has learned.
Each step therefore has two values: an *interim* one, from what came before it, and a *final* one,
which a forecast may read once the gap or shock around that step has ended.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annest._types import Floats, Ints
from annest.forecasting._history import History, interpolated
from annest.forecasting._shocks import Norms, Shock, find_norms, find_shocks

#: Across more than this share of the shortest season, its shape is a better guide than a line.
_SHORT = 1 / 8
#: A shock that goes on for this many more steps is a new level, which that many measure.
_LEVEL_STEPS = 5
#: Zeros at the start are a link that was not yet in use, if both they and its use last this long.
_IDLE = 24
#: Up to this many shocks are accidents. More are the way of the series, to be planned for.
_RARE = 3


@dataclass(frozen=True)
class Mended(History):
    """A history whose `filled` table holds the final values, and below them the interim ones.

    A shock's first value is missing from ``values``: alone, it is likelier a spike than a new
    level. Its later values show until it ends.
    """

    norms: Norms
    shocks: list[Shock]

    @cached_property
    def filled(self) -> Floats:
        """The final values of all steps, and then their interim values."""
        passed = _blanked(self.values, self.shocks)
        final = interpolated(passed)
        for series, start, stop, season in self._long_gaps(passed):
            if stop < len(self):
                _bridge(final[:, series], start, stop, season)
        latest = self.latest_before(np.arange(1, len(self) + 1))
        interim = np.take_along_axis(self.values, np.maximum(latest, self.first), axis=0)
        for series, start, stop, season in self._long_gaps(self.values):
            cycle = np.resize(interim[start - season : start, series], stop - start)
            interim[start + self._short : stop, series] = cycle[self._short :]
        return np.vstack([final, interim])

    @cached_property
    def _unsettled(self) -> Ints:
        steps = self.latest_before(np.arange(len(self) + 1)) + 1
        for series, start, stop, _ in self.shocks:
            steps[start + 1 : stop + 1, series] = start
        return steps

    def recall(self, filled: Floats, origins: Ints, lags: Ints, wrap: int = 1) -> Floats:
        """Do as `History.recall` does, and move what came before a new level up or down to it."""
        values = super().recall(filled, origins, lags, wrap)
        starts, latest = self.unsettled_from(origins), self.latest_before(origins)
        rows, series = np.nonzero(latest - starts >= _LEVEL_STEPS)
        if len(rows):
            starts, season = starts[rows, series], max(self.seasons, default=1)
            steps = latest[rows, series] - np.arange(_LEVEL_STEPS)[:, None]
            pairs = np.array([starts - season + (steps - starts) % season, steps + len(self)])
            old, new = np.arcsinh(self.filled[pairs, series] / self.norms["knee"][series])
            # A burst may have died away with no jump back.
            still_away = np.abs(np.median(new - old, axis=0)) > self.norms["limit"][series] / 2
            old, new = filled[pairs, series]
            change = still_away * np.median(new - old, axis=0)
            values[:, rows, series] += change * (origins[rows] - lags[:, None] <= starts)
        return values

    def unsettled_from(self, origins: Ints) -> Ints:
        """Return the first step of any gap or shock that has not ended; else the origin."""
        return self._unsettled[np.clip(origins, 0, len(self))]

    def _stand_ins(self, steps: Ints, unsettled: Ints) -> Ints:
        return np.where(steps < unsettled, steps, steps + len(self))

    @property
    def seasons(self) -> list[int]:
        """The seasons to mend by, shortest first."""
        return self.norms["seasons"]

    @property
    def _short(self) -> int:
        return int(_SHORT * self.seasons[0])

    def _long_gaps(self, values: Floats) -> list[tuple[int, int, int, int]]:
        """List the series, start and stop of each, with the longest season that precedes it."""
        if not self.seasons:
            return []
        series, edges = np.nonzero(np.diff(np.isnan(values.T), prepend=False, append=False))
        series, starts, stops = series[::2], edges[::2], edges[1::2]
        known = np.searchsorted(self.seasons, starts - self.first[series])
        long = (known > 0) & (stops - starts > self._short)
        gaps = series, starts, stops, np.take(self.seasons, known - 1)
        return list(zip(*(part[long].tolist() for part in gaps), strict=True))


def mended(history: History, norms: Norms | None) -> History:
    """Return the history as models with these norms read it. Without norms it stays as it is."""
    if norms is None:
        return history
    key = (*norms["seasons"], norms["limit"].tobytes())
    kept, found = history.derived.get("mended", (None, None))
    if kept != key:
        shocks = list(find_shocks(history, norms))
        values = history.values.copy()
        for shock in shocks:
            values[shock.start, shock.series] = np.nan
        is_needed = shocks or not history.complete
        found = Mended(values, history.inputs, norms, shocks) if is_needed else None
        history.derived["mended"] = key, found  # The latest only: each refit has its own norms.
    return found or history


def without_idle_start(history: History, least_use: int = _IDLE) -> History:
    """Mark as missing the zeros before a series came into use, which hide its seasons."""
    is_live = np.nan_to_num(history.values) != 0
    start, n_live = is_live.argmax(axis=0), is_live.sum(axis=0)
    is_steady = (n_live >= least_use) & (n_live > 0.9 * (len(history) - start))
    start = np.where(is_steady & (start - history.first >= _IDLE), start, 0)
    if not start.any():
        return history
    is_idle = np.arange(len(history))[:, None] < start
    return History(np.where(is_idle, np.nan, history.values), history.inputs)


def without_rare_shocks(history: History, seasons: list[int]) -> History:
    """Mark as missing the shocks of each series that has had only a few."""
    shocks = list(find_shocks(history, find_norms(history, seasons)))
    counts = Counter(shock.series for shock in shocks)
    rare = [shock for shock in shocks if counts[shock.series] <= _RARE]
    return History(_blanked(history.values, rare), history.inputs) if rare else history


def _blanked(values: Floats, shocks: list[Shock]) -> Floats:
    """Return a copy without the shocks that ended, nor the first value of those that lasted."""
    values = values.copy()
    for series, start, stop, lasted in shocks:
        values[start : start + 1 if lasted else stop, series] = np.nan
    return values


def _bridge(column: Floats, start: int, stop: int, season: int) -> None:
    """Fill a gap with the cycle before it, tilted to meet the values at both ends."""
    cycle = np.resize(column[start - season : start], stop - start + 1)
    offsets = column[start - 1] - column[start - 1 - season], column[stop] - cycle[-1]
    bridge = cycle[:-1] + np.linspace(*offsets, len(cycle) + 1)[1:-1]
    lowest = min(cycle.min(), column[start - 1], column[stop])
    column[start:stop] = bridge if lowest < 0 else np.maximum(bridge, lowest / 2)
