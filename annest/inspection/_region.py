"""The region in which a table has data.

A row is inside if each of its cells is in range, and some training row is near. Distances are
taken after whitening, so a small step counts for much along a direction in which the data hardly
varies, as off a mixture's total or across two columns that rise together. "Near" is as near as
training rows are to their own neighbours.
"""

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import Distances, squared_norms
from annest._solvers.prepare.scaling import standard_scaling
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats

# The radius is the distance within which this share of the training rows have this many others.
# Several neighbours keep replicates from shrinking it, and about 1% of new rows then lie beyond.
_SHARE, _NEIGHBOURS = 0.95, 5
# In standard deviations: the least radius, and the least spread of any direction.
_LEAST_RADIUS, _LEAST_SPREAD = 0.25, 0.01
# A direction whose spread is below this is a relation among columns: a correlation above 0.9.
_THIN = 0.3
# A column of numbers with this few levels was set by design, and the gaps between are no holes.
_DESIGN_LEVELS = 10
# A category with more levels than this is only checked for being known.
_MAX_LEVELS = 30
# A value this many times the middle 80% of its column from the median does not shape the region.
_WILD = 5
# Distances are taken to this many rows, and to those that these leave uncovered.
_MAX_ROWS = 2000
# Enough for imputed cells to settle, though each sweep moves one column at a time.
_IMPUTING_SWEEPS = 10


class Region:
    """Where the rows of ``values`` lie. NaN is missing, and categories are any numeric codes."""

    def __init__(self, values: Floats, is_category: Bools) -> None:
        values = np.where(is_category & np.isnan(values), np.inf, values)  # One more level.
        self._is_category, self._has_gaps = is_category, np.isnan(values).any(axis=0)
        self._levels = [np.unique(column[~np.isnan(column)]) for column in values.T]
        counts = np.array([len(levels) for levels in self._levels], dtype=np.intp)
        self._numbers = np.flatnonzero(~is_category & (counts > 1))
        self._categories = np.flatnonzero(is_category & (counts > 1) & (counts <= _MAX_LEVELS))
        self._designed = self._numbers[
            counts[self._numbers] <= min(_DESIGN_LEVELS, len(values) / 2)
        ]

        self._tame = values[_is_tame(values[:, self._numbers])]
        self._learn_whitening(self._features(self._tame))
        rows = np.unique(self._whitened(values), axis=0)
        self._reach = float(squared_norms(self._whitened(self._tame)).max())
        kept = rows[spread_rows(len(rows), _MAX_ROWS)]
        spacing = _nearest(Distances(kept), kept, min(_NEIGHBOURS, len(kept) - 1))
        self._radius = max(float(np.quantile(spacing, _SHARE)), _LEAST_RADIUS)
        if len(kept) < len(rows):
            kept = np.vstack([kept, rows[_nearest(Distances(kept), rows) > 0.99 * self._radius]])
        self._to_rows = Distances(kept)

    def remoteness(self, values: Floats) -> Floats:
        """Return each row's distance from the data, in radii: above 1 is outside."""
        values = np.where(self._is_category & np.isnan(values), np.inf, values)
        whitened = self._whitened(values)
        distance = _nearest(self._to_rows, whitened)
        if len(self._designed):
            # Between the levels of a design, a row may stand on the nearest ones. That could carry
            # it onto a mixture's total, so it must be no further from the centre than the data is.
            snapped = values.copy()
            for j in self._designed:
                levels = self._levels[j]
                nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values[:, j])]
                snapped[:, j] = np.where(np.isnan(values[:, j]), np.nan, nearest)
            on_levels = np.minimum(distance, _nearest(self._to_rows, self._whitened(snapped)))
            distance = np.where(squared_norms(whitened) <= self._reach, on_levels, distance)
        return np.where(self._is_in_range(values), distance / self._radius, np.inf)

    def relations(self) -> tuple[Floats, Floats, Floats]:
        """Return the sums of columns that hardly vary: a row of weights for each, and its range."""
        complete, n_columns = self._tame[:, self._numbers], len(self._levels)
        complete = complete[~np.isnan(complete).any(axis=1)]
        if len(complete) <= len(self._numbers) + 1 or not complete.size:
            return np.empty((0, n_columns)), np.empty(0), np.empty(0)
        mean, spread = standard_scaling(complete, np.ones(len(complete)))
        variances, axes = _principal_axes((complete - mean) / spread)
        weights = np.zeros((np.count_nonzero(variances < _THIN**2), n_columns))
        weights[:, self._numbers] = axes.T[: len(weights)] / spread
        sums = complete @ weights[:, self._numbers].T
        return weights, sums.min(axis=0), sums.max(axis=0)

    def _is_in_range(self, values: Floats) -> Bools:
        inside = ~(np.isnan(values) & ~self._has_gaps).any(axis=1)
        for column, levels, is_category in zip(
            values.T, self._levels, self._is_category, strict=True
        ):
            if is_category:
                inside &= np.isin(column, levels)
            else:
                slack = 1e-7 * np.abs(levels[[0, -1]])  # The rounding of float32.
                inside &= ~((column < levels[0] - slack[0]) | (column > levels[-1] + slack[1]))
        return inside

    def _features(self, values: Floats) -> Floats:
        """Return the numbers, a flag for each level of a category, and a 0 so that there is one."""
        flags = [values[:, [j]] == self._levels[j] for j in self._categories]
        return np.hstack([values[:, self._numbers], *flags, np.zeros((len(values), 1))])

    def _learn_whitening(self, features: Floats) -> None:
        missing = np.isnan(features)
        scalings = [
            standard_scaling(x[~gaps, None], np.ones(len(x))[~gaps])
            for x, gaps in zip(features.T, missing.T, strict=True)
        ]
        self._mean, self._spread = np.array(scalings)[..., 0].T
        standard = np.where(missing, 0.0, (features - self._mean) / self._spread)
        # Missing cells and the covariance are estimated in turn, each from the other.
        for _ in range(_IMPUTING_SWEEPS if missing.any() else 1):
            variances, axes = _principal_axes(standard)
            self._whitening = axes / np.sqrt(np.maximum(variances, _LEAST_SPREAD**2))
            self._impute(standard, missing)

    def _whitened(self, values: Floats) -> Floats:
        standard = (self._features(values) - self._mean) / self._spread
        missing = np.isnan(standard)
        standard[missing] = 0.0
        self._impute(standard, missing)
        return np.asarray(standard @ self._whitening)

    def _impute(self, standard: Floats, missing: Bools) -> None:
        """Move each missing cell, in place, to its likeliest value given the rest of its row."""
        if not missing.any():
            return
        precision = self._whitening @ self._whitening.T
        gaps = [(j, np.flatnonzero(missing[:, j])) for j in np.flatnonzero(missing.any(axis=0))]
        for _ in range(_IMPUTING_SWEEPS):
            for j, rows in gaps:
                standard[rows, j] -= standard[rows] @ precision[j] / precision[j, j]


def _is_tame(numbers: Floats) -> Bools:
    """Mark the rows with no wild value, such as a typing error, to squeeze the rest together."""
    low, median, high = np.nanquantile(numbers, [0.1, 0.5, 0.9], axis=0).reshape(3, -1)
    is_tame: Bools = ~((np.abs(numbers - median) > _WILD * (high - low)) & (high > low)).any(axis=1)
    # Among many long-tailed columns, most rows are far out in one.
    return is_tame if is_tame.mean() > 0.8 else np.ones(len(numbers), dtype=bool)


def _principal_axes(standard: Floats) -> tuple[Floats, Floats]:
    """Return the variances along the principal axes, smallest first, and the axes as columns."""
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    return variances, axes


def _nearest(to_rows: Distances, queries: Floats, skipped: int = 0) -> Floats:
    """Return the distance from each query to the nearest row after the ``skipped`` nearest."""
    squares = np.empty(len(queries))
    for block in row_blocks(len(queries), _MAX_ROWS, 2**17):
        tile = to_rows(queries[block])
        squares[block] = np.partition(tile, skipped)[:, skipped] if skipped else tile.min(axis=1)
    return np.sqrt(np.maximum(squares, 0))
