"""Find a floor or a ceiling that a series plainly rests on, such as 100% or a port's speed."""

from collections.abc import Sequence

import numpy as np

from annest._types import Floats, Ints

#: An extreme is a bound if this share of the readings equal it, and at least `_MIN_COUNT` do.
_MIN_SHARE, _MIN_COUNT = 0.005, 4
#: They must also outnumber those at the next value this many times. Otherwise it is just the most
#: extreme of a few values that all recur, as in small counts.
_PILE_UP = 3


def find_bounds(values: Floats) -> tuple[Floats, Floats]:
    """Return each series' floor and ceiling, or infinity where it has none."""
    return -_ceiling(-values), _ceiling(values)


def range_before(values: Floats, origins: Ints) -> tuple[Floats, Floats]:
    """Return the lowest and the highest value before each origin: origins x series."""
    steps = np.maximum(origins - 1, 0)
    shared, rest = values[: steps.min() + 1], values[steps.min() : steps.max() + 1]
    low, high = (
        extreme(extreme.reduce(shared), extreme.accumulate(rest)[steps - steps.min()])
        for extreme in (np.fmin, np.fmax)
    )
    return low, high


def within_bounds(bounds: Sequence[Floats], low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return the bounds that still hold, given the lowest and highest value of each series so far.

    Series are on the last axis, and may outnumber the bounds. Zero is a floor for any series that
    has never been negative.
    """
    floor, ceiling = (
        np.pad(bound, (0, low.shape[-1] - len(bound)), constant_values=np.nan) for bound in bounds
    )
    floor = np.maximum(np.where(low >= floor, floor, -np.inf), np.where(low >= 0, 0, -np.inf))
    return floor, np.where(high <= ceiling, ceiling, np.inf)


def _ceiling(values: Floats) -> Floats:
    top = np.fmax.reduce(values)
    count = np.sum(values == top, axis=0)
    ceiling = np.full(len(top), np.inf)
    for series in np.flatnonzero(count >= _MIN_COUNT):
        below = values[values[:, series] < top[series], series]
        piled = below.size and count[series] > _PILE_UP * np.sum(below == below.max())
        if piled and count[series] >= _MIN_SHARE * len(below):
            ceiling[series] = top[series]
    return ceiling
