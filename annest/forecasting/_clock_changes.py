"""Find where the clocks changed under a counter whose polls have local times and no zone."""

import numpy as np

from annest._types import Bools, Floats

_HOUR, _DAY = 3600, 86_400
#: The usual rate at a poll is the median of this many on either side.
_NEIGHBOURS = 4


def stretches(seconds: Floats, gains: Floats, span: float) -> Floats:
    """Give each poll the number of its stretch of sound times, or NaN in a repeated hour.

    ``seconds`` are the polls' times, in order. ``gains`` lie between them, modulo ``span``.
    """
    gaps, numbers = np.diff(seconds), np.zeros(len(seconds))
    if not (gaps > 0).any():
        return numbers
    step = float(np.median(gaps[gaps > 0]))
    is_regular = np.abs(gaps - step) < 0.2 * step
    if step > 1.2 * _HOUR or is_regular.all() or is_regular.mean() < 0.25:
        return numbers
    # Neither a repeated hour nor its edges may set the usual rate.
    is_close = gaps < 0.6 * step
    sound = np.flatnonzero(is_regular & (gains >= 0) & ~_beside(is_close))
    if not len(sound):
        return numbers
    odd = np.flatnonzero(~is_regular)
    nearest = sound.searchsorted(odd)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS)
    around = sound.take(nearest, mode="clip")
    usual = np.median(gains[around] / gaps[around], axis=1)
    gap, gain = gaps[odd], gains[odd]

    # In spring, a gap in the night is an hour too long for what the counter gained in it.
    is_skipped = (gap > _HOUR + step / 2) & (gap < _HOUR + 3.5 * step)
    is_skipped &= (seconds[odd + 1] % _DAY < 5 * _HOUR) & (gain > 0)
    is_skipped &= gain**2 < usual**2 * gap * (gap - _HOUR)
    starts = np.zeros(len(seconds))
    starts[odd[is_skipped] + 1] = 1

    # In autumn, polls that seem close together differ by what the counter gains in an hour.
    # A counter that wraps shows only a part of that.
    too_much = np.maximum(4 * usual * gap, np.minimum(usual * _HOUR / 4, span / 16))
    twins = seconds[odd[is_close[odd] & (np.abs(gain) > too_much)]]
    for hour in np.split(twins, np.flatnonzero(np.diff(twins) > _HOUR) + 1):
        # A lone pair among many polls an hour is a burst or a reset.
        if len(hour) >= _HOUR / step / 4:
            first = min(hour[0], hour[-1] - _HOUR + step / 2)
            last = max(hour[-1] + 0.6 * step, hour[0] + _HOUR - step / 2)
            inside = slice(seconds.searchsorted(first), seconds.searchsorted(last, "right"))
            numbers[inside], starts[inside] = np.nan, 1
    return numbers + starts.cumsum()


def _beside(marks: Bools) -> Bools:
    return np.r_[False, marks[:-1]] | np.r_[marks[1:], False]
