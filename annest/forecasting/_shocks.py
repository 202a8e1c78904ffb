"""Find spikes, floods and outages by their edges: jumps that no earlier cycle had.

This needs no model, and judges each step from earlier ones only.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np

from annest._types import Floats, Ints
from annest.forecasting._history import History, quantiles

#: A jump is this many times the size that nearly all changes stay within: about six of their
#: deviations, if they are normal. Where jumps are commoner than that quantile, models learn them.
_JUMP, _USUAL = 2.5, 0.98
#: Fewer changes than this do not show what is usual.
_MIN_CHANGES = 48
#: After this many jumps in this many steps, a series is restless and no further one is a shock.
_RESTLESS, _LATELY = 4, 48


class Norms(TypedDict):
    """What is usual in each series."""

    seasons: list[int]
    #: Changes are those of ``asinh(value / knee)``: relative ones, unless the knee is far out.
    knee: Floats
    limit: Floats
    #: A change of an input by more than this accounts for any jump at its step.
    input_limit: Floats


class Shock(NamedTuple):
    """Steps from a jump away, up to the jump back or, if it ``lasted``, until none is expected."""

    series: int
    start: int
    stop: int
    lasted: bool


def find_norms(history: History, seasons: list[int]) -> Norms:
    """Measure the usual changes of each series."""
    values = history.values
    low, high = quantiles(values, [0.05, 0.95])
    knee = np.where(low > 0, low / 10, np.maximum(high, -low) / 100) + 1e-100
    knee[np.fmin.reduce(values) < 0] = 1e6 * np.fmax.reduce(np.abs(values)).max()
    changes = _changes(values, knee)
    sizes = [np.abs(changes[lag:] - changes[:-lag]) for lag in seasons if lag < len(changes)]
    usual = np.fmin.reduce([quantiles(size, [_USUAL])[0] for size in (np.abs(changes), *sizes)])
    # Where a cycle repeats exactly, a departure must still be large beside the cycle itself.
    limit = np.maximum(_JUMP * usual, (np.arcsinh(high / knee) - np.arcsinh(low / knee)) / 4)
    enough = np.sum(~np.isnan(changes), axis=0) >= _MIN_CHANGES
    return Norms(
        seasons=seasons,
        knee=knee,
        limit=np.where(enough, limit, np.inf),
        input_limit=3 * np.abs(np.diff(history.filled_inputs, axis=0)).mean(axis=0),
    )


def find_shocks(history: History, norms: Norms) -> Iterator[Shock]:
    """Yield the shocks of each series in time order."""
    changes, seasons = _changes(history.values, norms["knee"]), norms["seasons"]
    steps, series = np.nonzero(np.abs(changes) > norms["limit"])
    sizes, limit = changes[steps, series], norms["limit"][series]
    # In the first cycle there is nothing to compare with.
    is_new = steps > history.first[series] + max(seasons, default=0)
    inputs = history.filled_inputs
    is_new &= ~np.any(np.abs(inputs[steps] - inputs[steps - 1]) > norms["input_limit"], axis=1)
    for lag in {cycles * season for season in seasons for cycles in (1, 2)}:
        earlier = changes[np.maximum(steps - lag, 0), series]
        is_new &= ~(np.abs(sizes - earlier) <= np.maximum(limit, np.abs(sizes) / 2))
    longest = max([_LATELY, *seasons, *(7 * season for season in seasons[:1])])
    for column in np.unique(series[is_new]).tolist():
        own = is_new & (series == column)
        yield from _paired(column, steps[own], sizes[own], longest)


def _changes(values: Floats, knee: Floats) -> Floats:
    return np.diff(np.arcsinh(values / knee), axis=0, prepend=np.nan)


def _paired(series: int, steps: Ints, sizes: Floats, longest: int) -> Iterator[Shock]:
    """Pair each jump away with the one that brings the series more than halfway back."""
    free = 0
    for index, start in enumerate(steps.tolist()):
        if start < free or (index >= _RESTLESS and start - steps[index - _RESTLESS] <= _LATELY):
            continue
        away = np.abs(np.cumsum(sizes[index : np.searchsorted(steps, start + longest)]))
        back = np.flatnonzero(away < np.maximum.accumulate(away) / 2)
        stop = int(steps[index + back[0]]) if len(back) else start + longest - 1
        yield Shock(series, start, stop, lasted=not len(back))
        free = stop + 1
