"""The past of many series as flat tables, so that any value or mean of it is one look-up.

Every entry depends only on the readings up to its own step. That is why one set of tables serves
all origins, and why nothing at or after an origin can reach its forecast.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from annest._types import Bools, Floats, Ints
from annest.forecasting._mixture._seasons import YEARLY, part_of, week_of

#: A value is a spike if it lies this many usual steps from the median of the latest three. For
#: white noise that is 2.7 standard deviations.
SPIKE = 6
#: The steps over which that usual step is measured.
SPIKE_SPAN = 32
#: What stands for the long season in a series that has none.
NO_SEASON = 4


class Queries(NamedTuple):
    """Forecasts to make, an entry for each. Positions count through the flat tables."""

    #: The positions of the series' first reading, and of its latest one before the origin.
    first: Ints
    last: Ints
    #: The steps of history up to ``last``, and from there to the target.
    age: Ints
    lead: Ints
    #: The two seasons that the experts use.
    short: int
    long: int

    def take(self, which: Ints | slice) -> Queries:
        """Return some of the queries."""
        first, last, age, lead = (column[which] for column in self[:4])
        return self._replace(first=first, last=last, age=age, lead=lead)


class RunningMean:
    """Means over any span of a table, from its running sum."""

    def __init__(self, series: Floats | Bools) -> None:
        self.sums = np.cumsum(series, axis=1).ravel()
        self.by_span: dict[int, Floats] = {}

    def __call__(self, queries: Queries, end: Ints, span: Ints | int) -> Floats:
        """Average the ``span`` steps up to ``end``.

        A span that would begin before the series does is moved later, so that it still covers
        whole seasons. It never passes the origin.
        """
        if isinstance(span, int) and span <= queries.age.min():
            # The experts ask for a few spans many times, so those get tables of their own.
            if span not in self.by_span:
                means = (self.sums[span:] - self.sums[:-span]) / span
                self.by_span[span] = np.concatenate([np.zeros(span), means])
            return np.asarray(self.by_span[span].take(np.maximum(end, queries.first + (span - 1))))
        span = np.minimum(span, queries.age)
        start = np.maximum(end - span, queries.first - 1)
        return np.asarray((self.sums.take(start + span) - self.sums.take(start)) / span)


class Tables:
    """Series laid end to end, with their gaps filled, and running means of them.

    Parameters
    ----------
    values : ndarray of shape (n_steps, n_series)
        Readings, with NaN where they are missing.
    seasons : list of int
        The seasons that the experts may use, shortest first.
    """

    def __init__(self, values: Floats, seasons: list[int]) -> None:
        # An empty step leads each series, since a span's sum starts from the step before it.
        series = np.hstack([np.full((values.shape[1], 1), np.nan), values.T])
        self.width, self.seasons = series.shape[1], seasons
        known = ~np.isnan(series)
        starts = self.width * np.arange(len(series))
        latest = np.maximum.accumulate(known * np.arange(self.width), axis=1)
        #: Each series' first reading, and the latest reading at or before each position.
        self.first = starts + known.argmax(axis=1)
        self.latest = (starts[:, None] + latest).ravel()

        filled = _fill(series, latest, seasons)
        clean = _clip_spikes(filled, np.arange(self.width) - (self.first - starts)[:, None])
        self.values, self.clean = filled.ravel(), clean.ravel()
        self.level = RunningMean(clean)
        #: Means of square roots give less weight to bursts.
        self.root = RunningMean(np.sqrt(np.abs(clean)))
        self.change = RunningMean(np.abs(clean - _delayed(clean, 1)))
        self.moves = RunningMean(filled != _delayed(filled, 1))
        self.spikes = RunningMean(np.sqrt(np.abs(filled - clean)))

    def ask(self, series: Ints, origins: Ints, targets: Ints) -> Iterator[tuple[Ints, Queries]]:
        """Yield queries for these targets, in groups that share seasons, each with its places.

        Those with no reading before their origin are left out.
        """
        start = series * self.width
        first, last = self.first[series], self.latest[start + origins]
        age, lead = last - first + 1, start + targets + 1 - last
        # The experts use the two longest seasons that the history holds.
        pairs = [(1, NO_SEASON)]
        choice = np.where(last > start, 0, -1)
        for index, season in enumerate(self.seasons):
            shorter = self.seasons[index - 1] if index else part_of(season)
            usable = (last > start) & (age > 1.03 * season + 1)
            if index > 1 and season > YEARLY * shorter:
                usable &= lead > 2 * shorter  # In the next two weeks, the day matters more.
            pairs.append((shorter, season))
            choice[usable] = index + 1
        for index, pair in enumerate(pairs):
            if (places := np.flatnonzero(choice == index)).size:
                yield places, Queries(first, last, age, lead, *pair).take(places)


def median3(a: Floats, b: Floats, c: Floats) -> Floats:
    """Return the middle of three arrays, far faster than sorting."""
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def remedian(rows: Floats) -> Floats:
    """Approximate the median of 3, 9 or 27 rows by medians of three (Rousseeuw and Bassett)."""
    while len(rows) > 1:
        third = len(rows) // 3
        rows = median3(rows[:third], rows[third : 2 * third], rows[2 * third :])
    return np.asarray(rows[0])


def golden(count: int) -> Floats:
    """Return multiples of the golden ratio, which fill 0 to 1 evenly and follow no season."""
    return np.arange(count) * 0.6180339887 % 1


def _fill(series: Floats, latest: Ints, seasons: list[int]) -> Floats:
    """Fill the start of a gap with the latest reading, and the rest from a season before.

    A week is preferred to a day, but not a year to a week.
    """
    known, steps = ~np.isnan(series), np.arange(series.shape[1])
    source = np.maximum(latest, known.argmax(axis=1)[:, None])
    long_gap = steps - source > min(seasons, default=len(steps)) // 24
    for season in seasons:
        if season <= week_of(seasons) and long_gap.any():
            padded = np.pad(known * steps, [(0, 0), (0, -len(steps) % season)])
            cycles = np.maximum.accumulate(padded.reshape(len(series), -1, season), axis=1)
            in_phase = cycles.reshape(len(series), -1)[:, : len(steps)]
            source = np.where(long_gap & (in_phase > 0), in_phase, source)
    return np.take_along_axis(series, source, axis=1)


def _clip_spikes(series: Floats, ages: Ints) -> Floats:
    """Pull lone spikes in. A lasting change of level comes through one step late."""
    middle = median3(series, _delayed(series, 1), _delayed(series, 2))
    travelled = np.cumsum(np.abs(middle - _delayed(middle, 1)), axis=1)
    margin = (travelled - _delayed(travelled, SPIKE_SPAN)) * (
        SPIKE / (ages - 1).clip(1, SPIKE_SPAN)
    )
    margin[ages < 3] = np.inf  # Too early to tell.
    return np.minimum(np.maximum(series, middle - margin), middle + margin)


def _delayed(series: Floats, steps: int) -> Floats:
    """Move each series later, repeating its first value."""
    steps = min(steps, series.shape[1])
    return np.hstack([series[:, :1].repeat(steps, axis=1), series[:, :-steps]])
