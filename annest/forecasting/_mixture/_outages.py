"""Brief outages, which say nothing about the traffic that will follow them."""

import numpy as np

from annest._types import Bools, Floats

#: Zeros are an outage in a series of this many readings so far, with at most this share of zeros,
_FEWEST_READINGS, _RARE = 20, 0.03
#: and whose mean is this many times its mean change in a step, which small counts never are.
_STEADY = 2.5


def in_outage(values: Floats, longest: int) -> Bools:
    """Mark the first ``longest`` of each run of zeros that earlier readings give no reason for."""
    marked = np.zeros(values.shape, dtype=bool)
    for series in np.flatnonzero((values == 0).any(axis=0)):
        steps = np.flatnonzero(~np.isnan(values[:, series]))
        readings, count = values[steps, series], np.arange(len(steps))
        is_zero = readings == 0
        before = np.maximum.accumulate(count * ~is_zero)  # The last reading that was not zero.
        travelled = np.cumsum(np.abs(np.diff(readings, prepend=readings[0])))
        is_busy = (np.cumsum(is_zero) <= _RARE * count) & (count >= _FEWEST_READINGS)
        is_busy &= (np.cumsum(readings) > _STEADY * travelled) & (
            np.minimum.accumulate(readings) >= 0
        )
        marked[steps, series] = is_zero & is_busy[before] & (count - before <= longest)
    return marked
