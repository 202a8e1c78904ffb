"""The default model of log effort: what is known of projects in general, stated as priors."""

from typing import Self

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.base import RegressorMixin

from annest._checks import check_memory
from annest._estimator import Estimator
from annest._solvers import analogy
from annest._solvers.blocks import row_blocks
from annest._solvers.prepare.distinct import distinct_rows
from annest._solvers.subsample import spread_rows
from annest._types import Floats

# Prior standard deviations in log effort. The data rescales the first four.
_NOISE = 0.4  # Estimates are typically off by a factor of about 1.5.
_PER_DEVIATION = 0.1  # Of any input: about one step of a COCOMO driver.
_PER_CATEGORY = 0.2
_ELASTICITY = 0.15  # Of any logged input.
_SIZE_ELASTICITY = 1.0  # Of overall size, unless a baseline has accounted for it.
_ANY_LEVEL = 10.0
_EXPERT_BIAS = 0.2
# An expert has seen the inputs too, so what is left is mostly luck: effects shrink by this factor.
_BEYOND_EXPERT = 0.3

_ANALOGY_TO_NOISE = 2.0  # In variance.
_REACH = 1 / 3  # Of an analogy, as a share of the mean distance between projects.


class Correction(RegressorMixin, Estimator):
    """Bayesian regression with analogy, for the output of `EffortEncoder`.

    Parameters
    ----------
    roles : list of str
        The role of the input behind each column.
    inputs : list of int
        The number of that input, from 0. Columns of one input are shrunk together.
    baseline : {"cocomo", "expert", None}
        What the target is a correction to.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The linear part's effects on log effort.
    """

    def __init__(self, roles: list[str], inputs: list[int], baseline: str | None) -> None:
        self.roles = roles
        self.inputs = inputs
        self.baseline = baseline

    def fit(self, X: Floats, y: Floats) -> Self:
        """Fit to encoded projects."""
        width = X.shape[1]
        check_width(width)
        rows = distinct_rows(X, y[:, None], np.ones(len(y)))
        X, y = rows.X, rows.Y[:, 0]
        roles = np.array(self.roles, dtype=str)
        is_logged, is_category = roles == "logged number", roles == "category"
        self.mean_ = X.mean(axis=0)
        X = X - self.mean_
        span = np.ptp(X, axis=0)
        # A trend in sizes goes on. Any other is followed for one more width of the history.
        margin = np.where(is_logged & (span > np.log(1.5)), np.inf, span)
        self.bounds_ = np.array([X.min(axis=0) - margin, X.max(axis=0) + margin])
        per_deviation = 1 / np.where(span > 0, X.std(axis=0), np.inf)
        self.metric_ = _metric(X, np.where(is_category, 0.5, per_deviation))

        # Each column has an effect of its own, and the logged ones a joint effect too: that of
        # overall size, the direction in which they vary most.
        doubt = _BEYOND_EXPERT if self.baseline == "expert" else 1.0
        own = np.hypot(_PER_DEVIATION * per_deviation, _ELASTICITY * is_logged)
        own = doubt * np.where(is_category, _PER_CATEGORY, own)
        logs = X[:, is_logged]
        overall = logs.T @ logs
        overall /= np.linalg.norm(overall) or 1.0
        overall *= doubt * _ELASTICITY if self.baseline else _SIZE_ELASTICITY
        level, bias, unit = self._scale_of(y)

        F = np.column_stack([X * own, logs @ overall, np.full(len(X), bias)]) / _NOISE
        groups = np.array([*self.inputs, *[-1] * (F.shape[1] - width)])
        ratio = _ANALOGY_TO_NOISE * doubt**2
        solution = analogy.solve(F, X * self.metric_, (y - level) / unit, groups, ratio)
        weights = solution.weights * unit / _NOISE
        self.coef_ = own * weights[:width]
        self.coef_[is_logged] += overall @ weights[width:-1]
        self.intercept_ = float(level + bias * weights[-1])
        self.centers_, self.center_weights_ = solution.centers, solution.center_weights * unit
        return self

    def predict(self, X: Floats) -> Floats:
        """Predict for encoded projects."""
        predictions = np.empty(len(X))
        for rows in row_blocks(len(X), len(self.centers_)):
            centred = (X[rows] - self.mean_).clip(*self.bounds_)
            likeness = analogy.similarity(centred * self.metric_, self.centers_)
            predictions[rows] = centred @ self.coef_ + likeness @ self.center_weights_
        return predictions + self.intercept_

    def _scale_of(self, y: Floats) -> tuple[float, float, float]:
        """Return the prior mean and deviation of the intercept, and the expected noise."""
        mean = float(y.mean())
        if self.baseline != "expert":
            return mean, _ANY_LEVEL, _NOISE
        # An expert is presumed about right, unless so far off that the units must differ.
        level, bias = (0.0, _EXPERT_BIAS) if abs(mean) < np.log(3) else (mean, _ANY_LEVEL)
        # Experts differ too much in skill for one prior, so effects are relative to their errors.
        return level, bias, max(float(np.sqrt(np.mean((y - level) ** 2))), 1e-9)


def check_width(n_columns: int) -> None:
    """Refuse more columns than `Correction` can hold."""
    check_memory(32 * n_columns**2, f"A model of {n_columns:,} columns", "Drop some.")


def _metric(X: Floats, scales: Floats) -> Floats:
    """Stretch the columns' scales so that a distance of 1 is the reach of an analogy."""
    sample = X[spread_rows(len(X), analogy.MAX_CENTERS)] * scales
    distances = pdist(sample, "cityblock")
    return scales / (_REACH * float(distances.mean())) if distances.any() else scales
