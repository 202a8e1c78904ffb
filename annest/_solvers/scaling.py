"""The centre and spread of each column."""

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._types import Floats

# Values that differ by less than this share of their size differ by rounding alone.
ROUNDING = 16 * np.finfo(np.float64).eps


def standard_scaling(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return weighted means and standard deviations; a constant column gets its value and 1."""
    share = weight / weight.sum()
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


def minmax_scaling(values: Floats) -> tuple[Floats, Floats]:
    """Return the midpoints and half ranges that map each column onto [-1, 1]."""
    low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    half = (high - low) / 2
    return low + half, np.where(half <= ROUNDING * np.abs(low), 1.0, half)
