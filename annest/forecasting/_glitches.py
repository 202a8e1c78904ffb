"""Find lone readings so far from all others that no model should see them."""

import numpy as np

from annest._types import Bools, Floats

#: A glitch lies this many times the range of the other readings outside that range.
_GROSS = 3
#: At most one reading in this many is a glitch on each side, and none in a very short series.
_RARITY, _FEWEST_READINGS = 150, 50
#: How far the range grows over this many more readings tells how heavy its tails are.
_TAIL = 8


def glitches_in_training(values: Floats, seasons: list[int]) -> Bools:
    """Mark the glitches among steps x series, judged by the readings before and after them."""
    low, high = ordinary_range(values)
    found = glitches(values, low, high, seasons)
    return found & glitches(values[::-1], low, high, seasons)[::-1] if found.any() else found


def glitches(values: Floats, low: Floats, high: Floats, seasons: list[int]) -> Bools:
    """Mark the readings far outside each series' range, judged only by those before them.

    A reading that repeats the one before it, or the one a season before, is real, and widens the
    range. So a lasting change loses only its first reading. A range of NaN marks nothing.
    """
    found = _is_gross(values, low, high)
    if not found.any():
        return found
    earlier = np.full((1 + len(seasons), *values.shape), np.nan)
    latest = np.maximum.accumulate(~np.isnan(values) * np.arange(len(values))[:, None])
    earlier[0, 1:] = np.take_along_axis(values, latest[:-1], axis=0)
    for shifted, season in zip(earlier[1:], seasons, strict=True):
        shifted[season:] = values[:-season]
    least, most = np.fmin.reduce(earlier), np.fmax.reduce(earlier)
    # How low and how high the series has been twice.
    twice_low, twice_high = np.maximum(values, least), np.minimum(values, most)
    low = np.fmin(low, np.fmin.accumulate(twice_low))
    high = np.fmax(high, np.fmax.accumulate(twice_high))
    return found & _is_gross(values, low, high)


def _is_gross(values: Floats, low: Floats, high: Floats) -> Bools:
    margin = _GROSS * _size(low, high)
    return np.asarray((values < low - margin) | (values > high + margin))


def _size(low: Floats, high: Floats) -> Floats:
    """Return the range; for a constant its level; and NaN for zeros, which set no scale."""
    return np.where(high > low, high - low, np.where(high != 0, np.abs(high), np.nan))


def ordinary_range(values: Floats) -> tuple[Floats, Floats]:
    """Return each series' least and greatest value, short of a few that a wide gap sets apart."""
    ordered, series = np.sort(values, axis=0), np.arange(values.shape[1])  # NaN sorts last.
    last = np.maximum(np.sum(~np.isnan(values), axis=0) - 1, 0)
    # Zeros do not count: the few events of an intermittent series are all that it has.
    counts = last + 1 - np.sum(values == 0, axis=0)
    most = np.where(counts < _FEWEST_READINGS, 0, np.maximum(counts // _RARITY, 1))
    # From the innermost reading that may be a glitch, outwards.
    ranks = np.maximum(most - np.arange(most.max() + 2)[:, None], 0)
    lows, highs = ordered[ranks, series], ordered[last - ranks, series]
    inner = np.minimum(most + _TAIL, last // 2)
    core = _size(ordered[inner, series], ordered[last - inner, series])
    ends = []
    for side, size in (lows, _size(lows, highs[0])), (highs, _size(lows[0], highs)):
        # Wide gaps are natural in a heavy tail, so there they must be wider still.
        is_gap = np.abs(np.diff(side, axis=0)) / size[:-1] > _GROSS * size[:-1] / core
        ends.append(side[np.where(is_gap.any(axis=0), is_gap.argmax(axis=0), -1), series])
    return ends[0], ends[1]
