"""Turn cumulative counters, as SNMP and Prometheus export them, into rates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from annest._checks import check_number, check_option
from annest._frames import Column
from annest._types import Floats, Ints
from annest.forecasting._clock_changes import stretches
from annest.forecasting._series import read_rows

#: A doubtful rate is compared with this many plain ones on either side.
_NEIGHBOURS = 4


def counter_to_rate(
    counters: Any, *, width: int | str = "auto", scale: float = 1, max_rate: float | None = None
) -> Any:
    """Turn cumulative counters into rates per second, by the true time between polls.

    A wrap is undone exactly. A reset is a missing value, never a spike: a fall counts as a wrap
    only if the rate that it implies is in keeping with the rates around it. Rates are also
    missing across polls that failed as 0, and where the clocks changed under times with no zone.

    Parameters
    ----------
    counters : Series, DataFrame or array-like
        One counter, or a wide or long table of them, as `SlidingWindowForecaster.fit` takes
        series. Rows may come in any order. Without times, the rates are per row.
    width : {"auto", 32, 64}, default="auto"
        The counters' bits. "auto" takes 32 for each counter that never needs more.
    scale : float, default=1
        Multiplies the rates: 8 turns octets into bits.
    max_rate : float, optional
        The link's speed, after scaling. Any rate above it is missing.

    Returns
    -------
    Series, DataFrame or ndarray
        The same table with rates in place of the counters. Each is the mean since the poll
        before, so a counter's first is missing.

    Examples
    --------
    >>> counter_to_rate([2**32 - 250, 2**32 - 150, 2**32 - 50, 50, 150, 7, 107]).tolist()
    [nan, 100.0, 100.0, 100.0, 100.0, nan, 100.0]
    """
    check_option("width", width, ("auto", 32, 64))
    scale = check_number("scale", scale, above=0)
    limit = np.inf if max_rate is None else check_number("max_rate", max_rate, above=0)
    found = read_rows(counters)
    n_rows = len(found.values)
    times = np.arange(n_rows, dtype=float) if found.times is None else found.times
    series = np.zeros(n_rows) if found.series is None else found.series[:, 0]
    order = np.lexsort([times, series])
    groups = np.split(order, np.flatnonzero(np.diff(series[order])) + 1)

    per_second = 1e6 if found.is_dated else 1
    is_local = found.is_dated and found.zone is None and not found.layout.epoch_unit

    rates = np.full(found.values.shape, np.nan)
    for column, column_rates in zip(found.columns, rates.T, strict=True):
        if width == 32:
            column.refuse(column.numbers >= 2**32, "does not fit in width=32 bits.")
        integers = _as_unsigned(column)
        # Pollers write -1 where a poll failed.
        is_polled = column.is_filled & (column.numbers != -1) & ~np.isnan(times)
        for group in groups:
            polls = group[is_polled[group]]
            if len(polls) < 2:
                continue
            counter = _Counter(column.numbers, integers, _bits(column.numbers[polls], width))
            parts = [polls]
            if is_local:
                stretch = stretches(times[polls] / per_second, counter.gains(polls), counter.span)
                # NaN differs even from itself, so polls in a repeated hour each stand alone.
                parts = np.split(polls, np.flatnonzero(np.diff(stretch)) + 1)
            for part in parts:
                rows = part[np.diff(times[part], prepend=-np.inf) > 0]  # A repeat counts once.
                if len(rows) > 1:
                    seconds = np.diff(times[rows]) / per_second
                    column_rates[rows[1:]] = scale * _rates(counter, rows, seconds)
    rates[rates > limit] = np.nan
    return _with_rates(counters, [column.label for column in found.columns], rates)


@dataclass(frozen=True)
class _Counter:
    """A column's readings: as floats, and exactly if they are integers."""

    counts: Floats
    exact: NDArray[np.uint64] | None
    bits: int

    @property
    def span(self) -> float:
        """What a wrap takes away."""
        return np.inf if self.exact is None else 2.0**self.bits

    def gains(self, rows: Ints) -> Floats:
        """Return the change from each row to the next, with every fall taken for a wrap."""
        if self.exact is None:
            return np.diff(self.counts[rows])
        return np.asarray(np.diff(self.exact[rows]) & np.uint64(2**self.bits - 1), dtype=float)


def _bits(counts: Floats, width: int | str) -> int:
    return 32 if width != 64 and np.abs(counts).max() < 2**32 else 64


def _as_unsigned(column: Column) -> NDArray[np.uint64] | None:
    """Return the cells exactly, modulo 2**64; or None if they have fractions, and so never wrap."""
    if column.cells.dtype.kind in "iu":
        return column.cells.astype(np.uint64)
    if not column.is_whole:
        return None
    numbers = np.nan_to_num(column.numbers)
    if np.abs(numbers).max() < 2**53:
        return numbers.astype(np.int64).astype(np.uint64)
    return np.array([(cell or 0) % 2**64 for cell in column.as_integers()], dtype=np.uint64)


def _rates(counter: _Counter, rows: Ints, seconds: Floats) -> Floats:
    """Return the rate from each of one counter's polls to the next."""
    counts, gains, span = counter.counts[rows], counter.gains(rows), counter.span
    fell = np.diff(counts) < 0
    if counter.exact is not None:
        fell |= np.diff(counter.exact[rows]).view(np.int64) < 0
    rates = np.where(gains < 0, np.nan, gains / seconds)

    # Polls that fail may read too low, often 0, and stay there until a leap back. They may also
    # come first of all, which counts as a fall before the first poll.
    moves = np.where(gains != 0, np.arange(len(gains)), -1)
    before = np.maximum.accumulate(np.r_[-1, moves[:-1]])  # The latest move before each.
    is_low = np.where(before < 0, counts[0] == 0, fell[before])
    is_stuck, rose = is_low & (gains == 0), is_low & (gains != 0)
    leapt = rose & (before >= 0) & (counts[1:] >= counts[before])
    resumed = rose & (counts[:-1] == 0)
    is_late = seconds > 1.5 * np.median(seconds)
    is_doubtful = fell | leapt | resumed | is_late
    plain, doubtful = np.flatnonzero(~(is_doubtful | is_stuck)), np.flatnonzero(is_doubtful)
    if not len(plain):  # With nothing to compare with, a wrap is from the top quarter of the range.
        return np.where(fell & (gains > span / 4), np.nan, rates)
    around = _nearest(rates, plain, doubtful)
    low, high = around.min(axis=1), around.max(axis=1)
    # Where most polls wrap, the plain ones are far away and slow, so wraps bear each other out.
    high = np.fmax(high, np.median(_nearest(rates, np.arange(len(rates)), doubtful), axis=1))

    # The rougher the rates around it, the further a doubtful one may exceed them.
    tolerance = np.clip((high / np.maximum(low, 1e-9 * high + 1e-100)) ** 2, 1.5, 10)
    # A counter that is often idle may rightly leave 0 with a burst.
    is_busy = np.median(around, axis=1) > 0
    is_suspect = (fell | leapt)[doubtful] | (resumed[doubtful] & is_busy)
    is_reset = is_suspect & (rates[doubtful] > tolerance * high)
    # Between polls that are far apart, a counter may wrap again. Only one count of wraps must fit.
    per_wrap = span / seconds[doubtful]
    fewest = np.ceil((low / 1.25 - rates[doubtful]) / per_wrap).clip(min=0)
    most = np.floor((1.25 * high - rates[doubtful]) / per_wrap)
    hides_wraps = is_late[doubtful] & (1.25 * high > per_wrap)
    rates[doubtful[hides_wraps]] += (
        np.where(fewest == most, most, np.nan)[hides_wraps] * per_wrap[hides_wraps]
    )
    rates[doubtful[is_reset]] = np.nan

    # Polls had failed if they end in a false leap, or if a busy counter fell to 0 and stayed there.
    # Such runs are named by the move before them.
    drops = doubtful[is_busy & fell[doubtful] & (counts[doubtful + 1] == 0)]
    drops = drops[np.append(is_stuck, False)[drops + 1]]
    failed = np.r_[drops, before[doubtful[is_reset & rose[doubtful]]]]
    if len(failed):
        rates[failed[failed >= 0]] = rates[np.isin(before, failed)] = np.nan
    return rates


def _nearest(rates: Floats, among: Ints, polls: Ints) -> Floats:
    """Return, in a row for each of some polls, the nearest rates from ``among`` others."""
    nearest = among.searchsorted(polls)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    return rates[among.take(nearest, mode="clip")]


def _with_rates(counters: Any, labels: list[Any], rates: Floats) -> Any:
    """Return the caller's container, with rates in the columns of these labels."""
    if nw.dependencies.is_pandas_series(counters):
        return type(counters)(rates[:, 0], counters.index, name=counters.name)
    if nw.dependencies.is_pandas_dataframe(counters):
        table = type(counters)(rates, counters.index, labels)
        for label in counters.columns.difference(labels, sort=False):
            table[label] = counters[label].array
        return table.reindex(columns=counters.columns)
    if isinstance(counters, Mapping):
        return {**counters, **dict(zip(labels, rates.T, strict=True))}
    data = nw.from_native(counters, allow_series=True, pass_through=True)
    if isinstance(data, nw.LazyFrame):
        data = data.collect()
    if isinstance(data, nw.Series):
        return nw.new_series(data.name, rates[:, 0], backend=data.implementation).to_native()
    if isinstance(data, nw.DataFrame):
        columns = zip(labels, rates.T, strict=True)
        new = [nw.new_series(*column, backend=data.implementation) for column in columns]
        return data.with_columns(new).to_native()
    return rates[:, 0] if np.ndim(counters) == 1 else rates
