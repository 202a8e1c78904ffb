"""How unsure a model is between its experiments, for choosing the next ones.

An interval mixes noise, which no experiment removes, with ignorance, which one does; and many
models have none. So ignorance is measured by a Gaussian process. Its variance depends only on where
experiments were made, so it can count those that are planned but not yet run.

The process is the sum of two. One is the trend that the model has found, with length scales fitted
to its predictions. The other is detail that it may have missed. That is as large as its errors,
since a model with few rows takes what it cannot explain for noise, and as fine as their spacing.
"""

import numpy as np
from scipy.linalg import solve_triangular

from annest._solvers.gaussian import Distances
from annest._solvers.layers.relevance import length_scales
from annest._solvers.prepare.scaling import standard_scaling
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats

# The costs are cubic in these numbers of rows: those that shape the process, and those it knows.
_SHAPING_ROWS, _MAX_ROWS = 200, 500
# The detail is at least this share of the trend, for a model that has no errors to show.
_LEAST_DETAIL = 0.2
# Added to the covariance's diagonal, as a share of it, to keep it positive definite.
_JITTER = 1e-6


class Uncertainty:
    """The standard deviation of the true response, after experiments at the ``rows``.

    ``spans`` are the ranges being searched, ``predictions`` are the model's for the rows, and
    ``error`` is the standard deviation of its errors on new rows.
    """

    def __init__(
        self, rows: Floats, is_category: Bools, spans: Floats, predictions: Floats, error: float
    ) -> None:
        self._is_category = is_category
        self._levels = {j: np.unique(rows[:, j]) for j in np.flatnonzero(is_category)}
        features, order = self._features(rows), np.argsort(predictions, kind="stable")
        self._origin, spread = standard_scaling(features, np.ones(len(rows)))
        few = order[spread_rows(len(rows), _SHAPING_ROWS)]
        standard = (features[few] - self._origin) / spread
        trend_lengths = spread * length_scales(standard, predictions[few, None], np.ones(len(few)))

        # The detail's lengths are the spacing that the rows would have on a grid.
        widths = np.ptp(features, axis=0)
        n_numbers = np.count_nonzero(~is_category)
        widths[:n_numbers] = np.maximum(widths[:n_numbers], spans[~is_category])
        n_varying = int(np.count_nonzero(widths[:n_numbers]))
        spacing = min(len(rows), _MAX_ROWS) ** (-1 / max(n_varying, 1))
        detail_lengths = spacing * np.where(widths > 0, widths, 1.0)

        trend = float(predictions.std())
        detail = max(error, _LEAST_DETAIL * trend) or 1.0
        self._parts = [(trend**2, trend_lengths), (detail**2, detail_lengths)]
        self._variance = trend**2 + detail**2
        self._known = np.empty((0, len(spread)))
        self.add(rows[order[spread_rows(len(rows), _MAX_ROWS)]])

    def add(self, rows: Floats) -> None:
        """Count further experiments as made."""
        self._known = np.vstack([self._known, self._features(rows) - self._origin])
        self._to_known = [Distances(self._known / lengths) for _, lengths in self._parts]
        jitter = _JITTER * self._variance * np.eye(len(self._known))
        self._factor = np.linalg.cholesky(self._covariance(self._known) + jitter)

    def __call__(self, rows: Floats) -> Floats:
        """Return the standard deviation at each row."""
        covariance = self._covariance(self._features(rows) - self._origin)
        explained = solve_triangular(self._factor, covariance.T, lower=True, check_finite=False)
        return np.asarray(np.sqrt(np.maximum(self._variance - (explained**2).sum(axis=0), 0)))

    def _features(self, rows: Floats) -> Floats:
        """Return the numbers, and then a flag for each level of a category."""
        flags = [rows[:, [j]] == levels for j, levels in self._levels.items()]
        return np.hstack([rows[:, ~self._is_category], *flags])

    def _covariance(self, centred: Floats) -> Floats:
        """Return the prior covariance of some rows with the experiments."""
        trend, detail = (
            variance * to_known.kernel(centred / lengths)
            for (variance, lengths), to_known in zip(self._parts, self._to_known, strict=True)
        )
        return trend + detail
