"""Limits that keep a regressor which is fed its own forecasts from running away."""

from typing import TypedDict

import numpy as np

from annest._types import Bools, Floats, Ints
from annest.forecasting._bounds import find_bounds, range_before
from annest.forecasting._lagged.scaling import Scaling, encode, mean_of_known, padded
from annest.forecasting._lagged.windows import Past

#: The margin beyond the values seen, in units of their range: at the first step, and at most.
_FIRST_MARGIN, _WIDEST_MARGIN = 0.25, 0.75
#: The margin widens by this many ranges in as many steps as the training data had.
_WIDENING = 3.0
#: A steady trend moves its fence at this many times its own pace, so that it may speed up.
_TREND_ROOM = 2.0
_N_BLOCKS = 8


class Limits(TypedDict):
    """What the ``n_steps`` of training showed of each series."""

    n_steps: int
    low: Floats
    high: Floats
    #: The steady change per step, after scaling.
    trend: Floats
    #: The floor and the ceiling that the values rest on, or infinity.
    bounds: list[Floats]


def learn_limits(values: Floats, scaling: Scaling) -> Limits:
    """Measure the training values."""
    return Limits(
        n_steps=len(values),
        low=np.fmin.reduce(values),
        high=np.fmax.reduce(values),
        trend=_steady_trend(encode(scaling, values)),
        bounds=list(find_bounds(values)),
    )


def extremes(limits: Limits, past: Past, origins: Ints) -> tuple[Floats, Floats]:
    """Return the least and greatest value in training or before each origin: origins x series."""
    low, high = range_before(past.values, origins)
    return np.fmin(low, padded(limits["low"], low)), np.fmax(high, padded(limits["high"], high))


def fences(
    limits: Limits, scaling: Scaling, past: Past, origins: Ints, inputs: Floats
) -> tuple[Floats, Floats]:
    """Return the least and greatest scaled forecast, for ``inputs`` of horizon x origins x columns.

    Each is horizon x origins x series. The margin around the values seen is in the series' own
    units, since a margin in logarithms would allow many times the peak.
    """
    low, high = extremes(limits, past, origins)
    ahead = np.arange(1, len(inputs) + 1)[:, None, None]
    share = np.minimum(_FIRST_MARGIN + _WIDENING * ahead / limits["n_steps"], _WIDEST_MARGIN)
    margin = share * (high - low)
    drift = _TREND_ROOM * ahead * padded(limits["trend"], low, 0.0)
    # Unusual inputs may rightly give unusual values.
    room = 2 * np.abs(inputs).sum(axis=2, keepdims=True)
    lower = encode(scaling, low - margin) + np.minimum(drift, 0) - room
    upper = encode(scaling, high + margin) + np.maximum(drift, 0) + room
    # A series with no value yet is held at 0, since the regressor may not take NaN.
    return np.where(np.isnan(low), 0.0, lower), np.where(np.isnan(low), 0.0, upper)


def lost(limits: Limits, scaled: Floats, fences: tuple[Floats, Floats]) -> Bools:
    """Mark a forecast from the step at which it hits a fence, unless a trend leads that way."""
    trend = padded(limits["trend"], scaled, 0.0)
    hits = ((scaled <= fences[0]) & (trend >= 0)) | ((scaled >= fences[1]) & (trend <= 0))
    return np.logical_or.accumulate(hits) if hits.any() else hits


def _steady_trend(values: Floats) -> Floats:
    """Return the change per step that each series kept up for three quarters of its history.

    It is zero for noise, for seasons and for a single change of level.
    """
    n_blocks = min(_N_BLOCKS, len(values))
    length = len(values) // n_blocks
    blocks = values[-n_blocks * length :].reshape(n_blocks, length, -1).swapaxes(0, 1)
    paces = np.sort(np.diff(mean_of_known(blocks), axis=0), axis=0) / length  # NaN sorts last.
    last = np.maximum(np.sum(~np.isnan(paces), axis=0, keepdims=True) - 1, 0)
    slow, fast = (np.take_along_axis(paces, rank, 0)[0] for rank in (last // 4, last - last // 4))
    return np.asarray(np.fmax(slow, 0) + np.fmin(fast, 0))
