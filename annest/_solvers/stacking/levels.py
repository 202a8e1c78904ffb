"""Predict between the levels of a number that was only ever set to a few, as in an experiment.

Held-out rows all lie on the levels, so they cannot show what a model does in between: trees step,
ramps cut corners, and networks wander. A model is therefore trusted only on the levels. Along each
column in which a row lies between two, its prediction is moved onto a smooth curve through the
model's answers at the nearest four. The curve is exact for a parabola (Catmull and Rom, 1974).
"""

from collections.abc import Callable, Sequence
from typing import TypedDict

import numpy as np

from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

# A column has levels if they number at most this, with this many rows to each on average.
_MAX_LEVELS, _ROWS_PER_LEVEL = 12, 2
# Settings that were measured scatter about their level, by at most this share of a gap beside it.
_SCATTER = 0.25
# This many rows are enough to rule out most columns.
_GLANCE = 500
# A bend that is read off a narrow gap is carried in full across one up to this many times as wide.
_CARRIED = 2.5
# In the middle of a gap, the curve may be off by these shares of its bulge and of its rise. Where a
# level on each side checks it, those are halved, and their disagreement is added.
_DOUBT_OF_BULGE, _DOUBT_OF_RISE = 0.2, 0.1


class Levels(TypedDict):
    """The least and the greatest value at each of a column's levels, in rising order."""

    column: int
    low: Floats
    high: Floats


def find_levels(X: Floats, columns: Ints) -> list[Levels]:
    """Return the levels of those ``columns`` that have any. X may hold NaN."""
    glance = X[spread_rows(len(X), _GLANCE)]
    likely = [j for j in columns.tolist() if len(X) <= _GLANCE or _levels_of(glance[:, j], j)]
    return [levels for j in likely if (levels := _levels_of(X[:, j], j))]


def _levels_of(cells: Floats, column: int) -> Levels | None:
    cells = cells[~np.isnan(cells)]
    values, most = np.unique(cells), min(_MAX_LEVELS, len(cells) / _ROWS_PER_LEVEL)
    if len(values) < 2:
        return None
    steps = np.diff(values)
    ends = np.flatnonzero(steps > _SCATTER * steps.max())
    low, high = values[np.append(0, ends + 1)], values[np.append(ends, -1)]
    # Two clusters are more often a column and its code for "unknown" than a setting.
    if 3 <= len(low) <= most and np.max(high - low) <= _SCATTER * steps[ends].min():
        counts = np.bincount(np.searchsorted(high, cells))
        if counts.min() >= _ROWS_PER_LEVEL and counts.max() <= 2 * counts.mean():
            return Levels(column=column, low=low, high=high)
    return Levels(column=column, low=values, high=values) if len(values) <= most else None


def interpolate(
    predict: Callable[[Floats], Floats], all_levels: Sequence[Levels], X: Floats
) -> tuple[Floats, Floats]:
    """Return a prediction for each row, and the standard deviation that lying off levels adds."""
    own = predict(X)
    predictions, doubt = own.copy(), np.zeros(len(X))
    for levels in all_levels:
        rows, gap = _between(levels, X)
        if not len(rows):
            continue
        # The gap's two ends, and the middle of the level beyond each, or NaN if there is none.
        low, high = levels["low"], levels["high"]
        beyond = np.r_[np.nan, (low + high) / 2, np.nan]
        knots = np.array([beyond[gap], high[gap], low[gap + 1], beyond[gap + 3]])
        exists, answers = ~np.isnan(knots), np.full(knots.shape, np.nan)
        moved = X[rows[np.nonzero(exists)[1]]]
        moved[:, levels["column"]] = knots[exists]
        answers[exists] = predict(moved)
        x = X[rows, levels["column"]]
        curve, spread, bend = _curve(knots, answers, x)
        if _is_geometric(low):
            # The scale on which the answers lie straighter has the greater say.
            in_logs = _curve(np.log(knots), answers, np.log(x))
            say = (bend / (np.hypot(bend, in_logs[2]) + 1e-300)) ** 2
            curve, spread = (1 - say) * np.array([curve, spread]) + say * in_logs[:2]
        predictions[rows] += curve - own[rows]
        doubt[rows] = np.hypot(doubt[rows], spread)
    return predictions, doubt


def onto_levels(all_levels: Sequence[Levels], X: Floats) -> Floats:
    """Return X with each cell that lies between two levels moved to the nearer one."""
    X = X.copy()
    for levels in all_levels:
        rows, gap = _between(levels, X)
        x, below, above = X[rows, levels["column"]], levels["high"][gap], levels["low"][gap + 1]
        X[rows, levels["column"]] = np.where(x - below < above - x, below, above)
    return X


def _between(levels: Levels, X: Floats) -> tuple[Ints, Ints]:
    """Return the rows that lie between two levels, and the number of the lower one for each."""
    x = X[:, levels["column"]]
    gap = np.searchsorted(levels["low"][1:-1], x, side="right")
    rows = np.flatnonzero((levels["high"][gap] < x) & (x < levels["low"][gap + 1]))
    return rows, gap[rows]


def _is_geometric(values: Floats) -> bool:
    """Tell whether rising values are spaced far more evenly in logarithms, as dilutions are."""
    if values[0] <= 0:
        return False
    steps, ratios = np.diff(values), np.diff(np.log(values))
    return bool(steps.max() / steps.min() * ratios.min() > 2 * ratios.max())


def _curve(knots: Floats, answers: Floats, x: Floats) -> Floats:
    """Return the curve at x, between the middle two of four knots; its doubt; and how it bends."""
    widths, rises = np.diff(knots, axis=0), np.diff(answers, axis=0)
    along, widths = (x - knots[1]) / widths[1], widths / widths[1]
    # How far the parabola through each three knots passes above the middle of the gap's chord.
    bulges = np.nan_to_num(-np.diff(rises / widths, axis=0) / (widths[:-1] + widths[1:]) / 4)
    trust = np.nan_to_num(np.minimum(_CARRIED * widths[::2], 1.0) ** 2)
    say = trust * [1 - along, along]
    bulge = np.sum(say * bulges, axis=0) / (say.sum(axis=0) + 1e-300)
    checked, carried = np.sort(trust, axis=0)
    usual = np.hypot(_DOUBT_OF_BULGE * carried * bulge, _DOUBT_OF_RISE * rises[1])
    disagreement = checked * (bulges[0] - bulges[1]) / 2
    withheld = 2 * (np.sqrt(carried) - carried) * bulge
    doubt = np.hypot.reduce([usual * (1 - checked / 2), disagreement, withheld])
    arch = 4 * along * (1 - along)
    curve = answers[1] + along * rises[1] + arch * carried * bulge
    return np.array([curve, arch * doubt, np.abs(bulges).sum(axis=0)])
