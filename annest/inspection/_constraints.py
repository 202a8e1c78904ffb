"""scipy's constraints on a row, and how to move rows until they meet them.

A swarm would never land on an equality by chance, so each row is moved there, by Newton's method
with the least step. Whole numbers are then rounded one column at a time, and the columns that are
still free make up the difference.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint
from scipy.sparse import issparse

from annest._types import Bools, Floats
from annest.inspection._inputs import Inputs
from annest.inspection._space import Space

# A constraint is met to this share of its function's spread over the space.
_TOLERANCE = 1e-10
_MAX_STEPS = 15
# The step of a forward difference, as a share of the column's range.
_DIFFERENCE = 1e-5


class Constraint(NamedTuple):
    """``low <= function(rows) <= high``, where the function gives a column for each condition."""

    function: Callable[[Floats], Floats]
    low: Any
    high: Any


def linear(weights: Floats, low: Any, high: Any) -> Constraint:
    """Return the constraint on weighted sums of the columns, with a row of weights for each."""
    return Constraint(lambda rows: np.nan_to_num(rows) @ weights.T, low, high)


def read_constraints(given: Any, inputs: Inputs) -> list[Constraint]:
    """Read one of scipy's constraints, or a list of them."""
    several = isinstance(given, list | tuple)
    return [_read(one, inputs) for one in (given if several else [] if given is None else [given])]


def _read(given: Any, inputs: Inputs) -> Constraint:
    def by_row(function: Callable[..., Any], *args: Any) -> Callable[[Floats], Floats]:
        return lambda rows: np.array(
            [function(row, *args) for row in inputs.cells(rows.copy())], dtype=np.float64
        ).reshape(len(rows), -1)

    match given:
        case LinearConstraint():
            return linear(_weights(given.A, inputs), given.lb, given.ub)
        case NonlinearConstraint():
            return Constraint(by_row(given.fun), given.lb, given.ub)
        case {"type": "eq" | "ineq" as kind, "fun": function}:
            return Constraint(
                by_row(function, *given.get("args", ())), 0, 0 if kind == "eq" else np.inf
            )
    raise ValueError(
        "Each of constraints must be scipy's LinearConstraint or NonlinearConstraint, or a dict "
        f"with 'type' ('eq' or 'ineq') and 'fun'; got {given!r}."
    )


def _weights(matrix: Any, inputs: Inputs) -> Floats:
    """Return a linear constraint's matrix, with a column for each of X's."""
    given = np.atleast_2d(matrix.toarray() if issparse(matrix) else matrix)
    is_numeric = inputs.is_numeric
    weights = np.zeros((len(given), len(is_numeric)))
    if given.shape[1] == is_numeric.sum():
        weights[:, is_numeric] = given
    elif given.shape[1] == len(is_numeric) and not given[:, ~is_numeric].any():
        weights[:] = given
    else:
        raise ValueError(
            f"A LinearConstraint needs a weight for each of X's {len(is_numeric)} columns, with 0 "
            f"for those that hold no numbers; got {given.shape[1]} weights: {given[0].tolist()}."
        )
    return weights


class Constraints:
    """Several constraints on the rows of a space. ``sample`` shows how far each function varies."""

    def __init__(self, parts: list[Constraint], space: Space, sample: Floats) -> None:
        self._parts, self._space = parts, space
        ends = [
            np.broadcast_arrays(part.low, part.high, part.function(sample[:1])[0])[:2]
            for part in parts
        ]
        self._low, self._high = np.hstack([np.empty((2, 0)), *ends])
        values = np.nan_to_num(self._values(sample), posinf=0, neginf=0)
        # The median size keeps the tolerance above rounding, for a function that hardly varies.
        spread = np.subtract(*np.quantile(values, [0.9, 0.1], axis=0))
        self._unit = spread + 1e-3 * np.median(np.abs(values), axis=0)
        self._unit[self._unit == 0] = 1.0

    def violation(self, rows: Floats) -> Floats:
        """Return how far each row is from meeting them all: 0 if it does."""
        misses = np.nan_to_num(np.abs(self._misses(self._values(rows))), nan=1.0).max(
            axis=1, initial=0
        )
        return np.where(misses > _TOLERANCE, np.minimum(misses, 1e3), 0.0)

    def repair(self, rows: Floats) -> Floats:
        """Return nearby rows, with whole numbers rounded, that meet the constraints if they can."""
        space, rows = self._space, rows.copy()
        is_free = space.high > space.low
        if len(self._unit):
            self._project(rows, is_free)
            # The coarsest columns go first, since finer ones can best make up for them.
            for j in sorted(
                np.flatnonzero(space.is_whole), key=(space.high - space.low).__getitem__
            ):
                rows[:, j], is_free[j] = rows[:, j].round(), False
                self._project(rows, is_free)
        rows[:, space.is_whole] = rows[:, space.is_whole].round() + 0.0  # Adding 0 turns -0 into 0.
        return rows

    def _values(self, rows: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.hstack(
                [np.empty((len(rows), 0)), *(part.function(rows) for part in self._parts)]
            )

    def _misses(self, values: Floats) -> Floats:
        return np.asarray((values - values.clip(self._low, self._high)) / self._unit)

    def _project(self, rows: Floats, is_free: Bools) -> None:
        """Move rows onto the constraints, in place, by changing only the free columns."""
        values = self._values(rows)
        at = np.flatnonzero(np.abs(self._misses(values)).max(axis=1) > _TOLERANCE)
        if not (len(at) and is_free.any()):
            return
        free, values = np.flatnonzero(is_free), values[at]
        low, high = self._space.low[free], self._space.high[free]
        slopes = self._slopes(rows[at], values, free)
        # A condition that a row has missed stays in force, and a column that has hit its bound
        # stays there. Otherwise the row could bounce between two of them.
        in_force, movable = np.zeros(values.shape, bool), np.ones((len(at), len(free)), bool)
        for _ in range(_MAX_STEPS):
            misses = np.nan_to_num(self._misses(values), posinf=0, neginf=0)
            unmet = np.abs(misses).max(axis=1) > _TOLERANCE / 10
            if not unmet.any():
                return
            at, values, misses, slopes = at[unmet], values[unmet], misses[unmet], slopes[unmet]
            in_force, movable = in_force[unmet] | (misses != 0), movable[unmet]

            before = rows[np.ix_(at, free)]
            step = _least_step(slopes * in_force[:, :, None] * movable[:, None], misses)
            wanted = before + step * (high - low)
            rows[np.ix_(at, free)] = after = wanted.clip(low, high)
            movable &= after == wanted

            # Broyden's update corrects the slopes by what the step showed, at no further cost.
            step, earlier, values = (after - before) / (high - low), values, self._values(rows[at])
            surprise = (values - earlier) / self._unit - np.matvec(slopes, step)
            direction = step / (np.vecdot(step, step)[:, None] + 1e-18)
            slopes += np.nan_to_num(surprise, posinf=0, neginf=0)[:, :, None] * direction[:, None]

    def _slopes(self, rows: Floats, values: Floats, free: Any) -> Floats:
        """Return each condition's slope along each free column, in spreads per range."""
        low, high = self._space.low, self._space.high
        slopes = np.empty((*values.shape, len(free)))
        for k, j in enumerate(free):
            inward = np.where(rows[:, j] < (low[j] + high[j]) / 2, _DIFFERENCE, -_DIFFERENCE)
            moved = rows.copy()
            moved[:, j] += inward * (high[j] - low[j])
            slopes[:, :, k] = (self._values(moved) - values) / self._unit / inward[:, None]
        return np.nan_to_num(slopes, posinf=0, neginf=0)


def _least_step(slopes: Floats, misses: Floats) -> Floats:
    """Return, for each row, the shortest step that would cancel its misses if all were linear."""
    gram = slopes @ slopes.mT
    # The ridge makes conditions that repeat one another, or that nothing can move, solvable.
    ridge = 1e-12 * (1 + np.trace(gram, axis1=1, axis2=2))
    gram += ridge[:, None, None] * np.eye(misses.shape[1])
    return np.asarray(-(slopes.mT @ np.linalg.solve(gram, misses[..., None]))[..., 0])
