"""The centre and spread of each column."""

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.prepare.weights import shares
from annest._solvers.subsample import outline
from annest._types import Bools, Floats

# Values that differ by less than this share of their size differ by rounding alone.
ROUNDING = 16 * np.finfo(np.float64).eps
# A value is wild if it lies this many times the range of nearly all the others beyond them.
_WILD = 10
_SCREENED_ROWS = 200


def standard_scaling(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return weighted means and standard deviations; a constant column gets its value and 1."""
    share = shares(weight)
    blocks = row_blocks(*values.shape)
    # Sums are taken about the first row, which is exact for a constant column, and in units of
    # the summed deviations, so that squares neither overflow nor vanish.
    origin = values[0].astype(np.float64)
    mean, reach, variance = np.zeros((3, values.shape[1]))
    for rows in blocks:
        shifted = values[rows] - origin
        mean += share[rows] @ shifted
        reach += np.ones(len(shifted)) @ np.abs(shifted, out=shifted)
    mean += origin
    constant = reach <= ROUNDING * np.abs(origin) * len(values)
    reach[constant] = 1.0
    for rows in blocks:
        shifted = values[rows] - mean
        shifted /= reach
        variance += share[rows] @ np.square(shifted, out=shifted)
    return mean, np.where(constant, 1.0, reach * np.sqrt(variance))


def input_scaling(X: Floats, Y: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Do as `standard_scaling` does, but pass over wild values, such as 9999 for "unknown".

    One of those would squeeze the rest of its column into a point. A far value whose target is
    far out too is taken to be real.
    """
    mean, spread = standard_scaling(X, weight)
    for column in np.flatnonzero(_has_wide_gap(X)):
        tame = _is_tame(X[:, column])
        if not tame.all() and np.all(np.ptp(Y, axis=0) <= 2 * np.ptp(Y[tame], axis=0)):
            mean[[column]], spread[[column]] = standard_scaling(X[tame, column, None], weight[tame])
    return mean, spread


def has_wild_value(X: Floats) -> Bools:
    """Mark the rows that hold a value far beyond nearly all the others of its column."""
    is_wild = np.zeros(len(X), dtype=bool)
    for column in np.flatnonzero(_has_wide_gap(X)):
        is_wild |= ~_is_tame(X[:, column])
    return is_wild


def _has_wide_gap(X: Floats) -> Bools:
    """Screen for columns whose range is largely one empty stretch, but that are no mere flags."""
    ordered = outline(X, _SCREENED_ROWS)
    widest, whole = np.diff(ordered, axis=0).max(axis=0, initial=0), ordered[-1] - ordered[0]
    return np.asarray((4 * widest > whole) & (widest < whole))


def _is_tame(column: Floats) -> Bools:
    """Mark the cells that are near the narrowest range that holds all but a few of the values.

    A value counts once however often it occurs, as a code for "unknown" may fill many cells.
    """
    values = np.unique(column).astype(np.float64)
    few = int(np.clip(len(values) // 10, 1, 3 + len(values) // 100))
    first = np.argmin(values[-few - 1 :] - values[: few + 1])
    low, high = values[first], values[first - few - 1]
    if high - low <= 1e-9 * (abs(low) + abs(high)):  # These are one value, rounded in two ways.
        return np.ones(len(column), dtype=bool)
    return np.asarray(np.abs(column - (low + high) / 2) <= (_WILD + 0.5) * (high - low))


def minmax_scaling(values: Floats) -> tuple[Floats, Floats]:
    """Return the midpoints and half ranges that map each column onto [-1, 1]."""
    low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    half = (high - low) / 2
    return low + half, np.where(half <= ROUNDING * np.abs(low), 1.0, half)
