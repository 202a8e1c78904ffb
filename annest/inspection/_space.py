"""The rows that a search may try, as points of the unit cube."""

from collections.abc import Collection, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from annest._checks import check_number, is_auto
from annest._frames import fold
from annest._types import Bools, Floats
from annest.inspection._inputs import Inputs

# The coded levels of a three-level design, which stand for a continuous factor.
_CODED = (-1, 0, 1)


@dataclass(frozen=True, eq=False)
class Space:
    """A range or a list of choices for each column of `Inputs.values`.

    Attributes
    ----------
    low, high : ndarray of shape (n_columns,)
        The ends of each range. They are equal for a column that is held, and 0 for one of choices.
    is_whole : ndarray of shape (n_columns,)
        Which ranges hold only whole numbers.
    choices : dict of ndarray
        The sorted choices of some columns, by position.
    follows_data : ndarray of shape (n_columns,)
        Which columns should stay where X has data. The caller has sent the rest beyond it.
    """

    low: Floats
    high: Floats
    is_whole: Bools
    choices: dict[int, Floats]
    follows_data: Bools

    def rows(self, points: Floats) -> Floats:
        """Return the rows at points of the unit cube, before whole numbers are rounded."""
        rows = np.minimum(self.low + points * (self.high - self.low), self.high)
        for j, choices in self.choices.items():
            rows[:, j] = choices.take((points[:, j] * len(choices)).astype(np.intp), mode="clip")
        return rows

    def points(self, rows: Floats) -> Floats:
        """Return the points nearest to rows; the middle of its range for a missing cell."""
        points = (rows - self.low) / np.where(self.high > self.low, self.high - self.low, np.inf)
        for j, choices in self.choices.items():
            points[:, j] = (np.searchsorted(choices, rows[:, j]) + 0.5) / len(choices)
        return np.asarray(np.nan_to_num(points, nan=0.5).clip(0, 1))

    def gaps(self, rows: Floats, other: Floats) -> Floats:
        """Return each row's largest difference from another row, as a share of the column's range.

        Another choice counts as the full range.
        """
        differences, has_range = np.abs(rows - other), self.high > self.low
        shares = differences / np.where(has_range, self.high - self.low, 1.0)
        return np.asarray(np.where(has_range, shares, differences > 0).max(axis=1))


def make_space(inputs: Inputs, bounds: Any, fixed: Any, whole_numbers: Any) -> Space:
    """Start from what X holds in each column, and apply what the caller has asked for."""
    bounds, fixed = _by_position(inputs, "bounds", bounds), _by_position(inputs, "fixed", fixed)
    if twice := bounds.keys() & fixed.keys():
        label = inputs.frame.labels[min(twice)]
        raise ValueError(f"{label!r} is in both bounds and fixed. Leave it out of one.")
    named_whole = inputs.frame.all_named_by("whole_numbers", whole_numbers)
    n_columns = len(inputs.roles)
    (low, high), (is_whole, follows_data) = np.zeros((2, n_columns)), np.zeros((2, n_columns), bool)
    choices = {}
    for j, (column, role) in enumerate(zip(inputs.frame.columns, inputs.roles, strict=True)):
        seen = np.unique(inputs.values[column.is_filled, j])
        name = f"{'fixed' if j in fixed else 'bounds'}[{column.label!r}]"
        if j in fixed or isinstance(bounds.get(j), Set) or (j in bounds and role != "number"):
            given = [fixed[j]] if j in fixed else bounds[j]
            if isinstance(given, str) or not isinstance(given, Collection) or not len(given):
                raise ValueError(f"{name} must list the values to choose from, got {given!r}.")
            choices[j] = np.unique([_value(inputs, j, name, value) for value in given])
            leaves_data = role == "number" and (
                choices[j][0] < seen[0] or choices[j][-1] > seen[-1]
            )
        elif role == "number":
            low[j], high[j] = _range(name, bounds.get(j), seen)
            # Bounds that narrow nothing, or that reach past the data, ask for their whole range.
            narrows = seen[0] <= low[j] and high[j] <= seen[-1] and high[j] - low[j] < np.ptp(seen)
            leaves_data = bounds.get(j) is not None and not narrows
            looks_whole = column.is_whole and len(seen) > 1 and not np.array_equal(seen, _CODED)
            is_whole[j] = looks_whole if is_auto(whole_numbers) else column in named_whole
        else:
            # A date or an identifier is nothing to choose, and stays as in the last row.
            choices[j], leaves_data = seen if role == "category" else inputs.values[-1:, j], False
        follows_data[j] = role != "other" and not leaves_data

    low, high = np.where(is_whole, np.ceil(low), low), np.where(is_whole, np.floor(high), high)
    if np.any(low > high):
        raise ValueError(
            f"The bounds of {inputs.frame.labels[np.argmax(low > high)]!r} hold no whole number. "
            "If it may take fractions, list the columns that may not in whole_numbers."
        )
    return Space(low, high, is_whole, choices, follows_data)


def _by_position(inputs: Inputs, parameter: str, given: Any) -> dict[int, Any]:
    n_columns = len(inputs.roles)
    if given is None:
        return {}
    if hasattr(given, "items"):
        return {inputs.position(parameter, name): value for name, value in given.items()}
    if parameter == "bounds":
        if isinstance(given, Bounds):
            return dict(enumerate(np.broadcast_to(np.c_[given.lb, given.ub], (n_columns, 2))))
        if isinstance(given, Collection) and len(given) == n_columns:
            return {j: ends for j, ends in enumerate(given) if ends is not None}
    raise ValueError(f"{parameter} must be a dict by column name or position, got {given!r}.")


def _range(name: str, given: Any, seen: Floats) -> tuple[float, float]:
    """Return the ends of a column's range. One that is None or infinite is the data's own."""
    if given is None:
        return seen[0], seen[-1]
    if isinstance(given, str) or np.shape(given) != (2,):
        raise ValueError(f"{name} must be (low, high), or a set of values; got {given!r}.")
    low, high = (
        own if end is None or end in (-np.inf, np.inf) else check_number(f"Each end of {name}", end)
        for end, own in zip(given, seen[[0, -1]], strict=True)
    )
    if low > high:
        raise ValueError(f"{name} runs from {low:g} down to {high:g}. Give both ends, low first.")
    return low, high


def _value(inputs: Inputs, j: int, name: str, cell: Any) -> float:
    """Return what stands for a given cell in `Inputs.values`."""
    if inputs.roles[j] == "number":
        return check_number(name, cell)
    column = inputs.frame.columns[j]
    levels, first = np.unique(inputs.values[column.is_filled, j], return_index=True)
    cells = column.cells[column.is_filled][first]
    for is_same in (lambda own: own == cell, lambda own: fold(own) == fold(cell)):
        for level, own in zip(levels, cells, strict=True):
            if is_same(own):
                return float(level)
    raise ValueError(f"{name} has {cell!r}, but X has only {', '.join(map(str, cells[:20]))}.")
