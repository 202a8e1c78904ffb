"""Correct an expert, or overrule one, as far as projects that are left out call for it."""

from typing import Self

import numpy as np
from scipy.special import softmax

from annest._types import Floats
from annest.effort._model.correction import Correction, LeftOut

# The shares that a model may get in an estimate, and their prior: mostly none, or else all.
_SHARES = np.linspace(0, 1, 11)
_SHARE_PRIOR = np.array([0.7, *[0.1 / 9] * 9, 0.2])
# A second opinion must earn more, as it gives up what only the expert knows. A blend is often best.
_OVERRULING_PRIOR = np.array([0.95, *[0.05 / 10] * 10])


class ExpertCorrection(Correction):
    """A `Correction` to an expert, blended with a second opinion that has never heard the expert.

    A correction can remove an expert's bias, but it passes on the expert's noise.

    Parameters
    ----------
    roles, inputs, baseline, covered
        As for `Correction`.
    column : int
        The column of the encoding that holds the expert's log estimates.

    Attributes
    ----------
    second_opinion_ : Correction
        A model of log effort itself, from the other columns.
    overruled_ : float
        Its share in the estimates.
    """

    second_opinion_: Correction

    def __init__(
        self,
        roles: list[str],
        inputs: list[int],
        baseline: str | None,
        covered: list[bool],
        column: int,
    ) -> None:
        super().__init__(roles, inputs, baseline, covered)
        self.column = column

    def fit(self, X: Floats, y: Floats, start: Self | None = None) -> Self:
        """Fit both models, and weigh them."""
        second = Correction(self.roles, self.inputs, None, [False] * len(self.roles))
        rows = self._distinct(X, y)
        own, level = self._learn(rows.X, rows.Y[:, 0], rows.weight, start)
        other, _ = second._learn(
            self._unadvised(rows.X),
            rows.Y[:, 0] + rows.X[:, -1],
            rows.weight,
            start.second_opinion_ if start else None,
        )
        share, self.overruled_ = _earned_shares(rows.Y[own.rows, 0] - level, own, other.errors)
        self.coef_, self.intercept_ = share * self.coef_, level + share * (self.intercept_ - level)
        self.second_opinion_ = second
        return self

    def predict(self, X: Floats) -> Floats:
        """Return the median of log(effort / expert's estimate) for each project."""
        second = self.second_opinion_.predict(self._unadvised(X)) - X[:, -1]
        return self._blend(super().predict(X), second)

    def variance(self, X: Floats) -> Floats:
        """Blend the two models' variances."""
        return self._blend(super().variance(X), self.second_opinion_.variance(self._unadvised(X)))

    def covariance(self, X: Floats, others: Floats) -> Floats:
        """Blend the two models' covariances."""
        second = self.second_opinion_.covariance(self._unadvised(X), self._unadvised(others))
        return self._blend(super().covariance(X, others), second)

    def _blend(self, own: Floats, second: Floats) -> Floats:
        return own + self.overruled_ * (second - own)

    def _unadvised(self, X: Floats) -> Floats:
        X = X.copy()
        X[:, [self.column, -1]] = 0  # A constant column has no effect.
        return X


def _earned_shares(uncorrected: Floats, corrected: LeftOut, second: Floats) -> tuple[float, float]:
    """Return the shares of the correction and of the second opinion, given the three's errors.

    A model that is fitted to a good expert's luck makes estimates worse. So each pair of shares is
    weighed by how well it does on left-out projects, under Laplace errors of unknown size.
    """
    advised = uncorrected + _SHARES[:, None] * (corrected.errors - uncorrected)
    errors = advised + _SHARES[:, None, None] * (second - advised)
    log_likelihood = -len(second) * np.log(np.abs(errors) @ corrected.weight + 1e-12)
    belief = softmax(log_likelihood + np.log(np.outer(_OVERRULING_PRIOR, _SHARE_PRIOR)))
    return float(belief.sum(axis=0) @ _SHARES), float(belief.sum(axis=1) @ _SHARES)
