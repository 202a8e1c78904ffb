"""The default model of log(effort / baseline): a Gaussian process on the terms of `terms.py`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import RegressorMixin

from annest._checks import check_memory
from annest._estimator import Estimator
from annest._solvers import analogy
from annest._solvers.blocks import row_blocks
from annest._solvers.prepare.distinct import Rows, distinct_rows
from annest._types import Floats, Ints
from annest.effort._model.terms import BEYOND_BASELINE, expand, learn_terms, variance_groups

# Prior standard deviations, in log effort.
_NOISE = 0.4  # Estimates are typically off by a factor of about 1.5.
_ANY_LEVEL = 10.0
_EXPERT_BIAS = 0.2
_ANALOGY_TO_NOISE = 4.0  # In variance.

# The variance of the noise over its squared scale in Student's t: 1.2 if it is really normal, and
# 1.67 if it is really t.
_NOISE_VARIANCE = 1.4
# What this many projects say of the median, or against COCOMO, is believed by half.
_PRIOR_COUNT = 20
# COCOMO's estimate for a project unlike any past one is more likely too extreme than too mild. By
# Tweedie's formula, the log estimate is to move towards the usual by its variance times the slope
# of the log density of log efforts. These are logistic with a deviation of about 1.5.
_PULL, _MOST_PULLED = np.pi / np.sqrt(3) / 1.5, np.log(2)


class LeftOut(NamedTuple):
    """Some projects, the error of each when it is left out, and how much each counts."""

    rows: Ints
    errors: Floats
    weight: Floats


class Correction(RegressorMixin, Estimator):
    """Bayesian regression with analogy, for encoded projects followed by their log baseline.

    Parameters
    ----------
    roles : list of str
        The role of the input behind each column; ``"baseline"`` for the last.
    inputs : list of int
        The number of that input, from 0. Columns of one input are shrunk together.
    baseline : {"cocomo", "expert", None}
        What the target is a correction to.
    covered : list of bool
        Which columns the baseline has allowed for.

    Attributes
    ----------
    terms_ : dict
        How columns become linear terms and positions.
    centers_ : ndarray
        The positions of the past projects that analogies are drawn with.
    coef_, intercept_ : ndarray, float
        The weights of the terms and then of the likeness to each centre; and the level.
    prior_, explained_ : ndarray
        The prior variance of each term's weight, and what the history takes off the covariance.
    analogy_variance_, noise_variance_ : float
        The prior variance of the analogy, and the variance of a project's own luck.
    pull_ : dict
        How doubtful estimates from COCOMO are pulled towards the usual log effort.
    variances_ : dict
        The solver's variances, from which a fit to similar projects can start.
    """

    prior_: Floats
    variances_: dict[str, Any]
    pull_: dict[str, Any]

    def __init__(
        self, roles: list[str], inputs: list[int], baseline: str | None, covered: list[bool]
    ) -> None:
        self.roles = roles
        self.inputs = inputs
        self.baseline = baseline
        self.covered = covered

    def fit(self, X: Floats, y: Floats, start: Self | None = None) -> Self:
        """Fit to projects. With ``start``, begin from the variances which that model learned."""
        rows = self._distinct(X, y)
        self._learn(rows.X, rows.Y[:, 0], rows.weight, start)
        return self

    @staticmethod
    def _distinct(X: Floats, y: Floats) -> Rows:
        check_width(X.shape[1])
        return distinct_rows(X, y[:, None], np.ones(len(y)))

    def _learn(
        self, X: Floats, y: Floats, weight: Floats, start: Correction | None
    ) -> tuple[LeftOut, float]:
        """Fit to distinct projects. Return how that went, and the level that was presumed."""
        weight = weight / weight.mean()
        level, level_deviation, unit = self._scale_of(y)
        self.terms_ = learn_terms(X, self.roles, self.baseline, self.covered, level_deviation)
        F, P = expand(self.terms_, X)
        groups = variance_groups(self.terms_, self.inputs)
        is_expert = self.baseline == "expert"
        can_start = start is not None and len(start.prior_) == len(groups)
        solution = analogy.solve(
            analogy.Problem(F / _NOISE, P, (y - level) / unit, weight),
            groups,
            _ANALOGY_TO_NOISE * (BEYOND_BASELINE**2 if is_expert else 1.0),
            analogy.Variances(**start.variances_) if start and can_start else None,
        )

        # Back from the solver's units, in which the noise is about 1, to log effort.
        scale = np.append(np.full(len(groups), unit / _NOISE), [unit] * len(solution.centers))
        self.centers_, self.variances_ = solution.centers, asdict(solution.variances)
        self.prior_ = solution.variances.by_column(groups) * (unit / _NOISE) ** 2
        self.explained_ = solution.explained * scale * scale[:, None]
        self.analogy_variance_ = solution.variances.analogy * unit**2
        self.noise_variance_ = _NOISE_VARIANCE * solution.variances.noise * unit**2

        errors, weight = unit * solution.left_out_errors, weight[solution.checked]
        self.coef_, self.intercept_ = scale * solution.coef, level + _median_shift(errors, weight)
        belief = len(y) / (len(y) + _PRIOR_COUNT) if self.baseline == "cocomo" else 0.0
        self.pull_ = {
            "strength": belief * _PULL,
            "limit": belief * _MOST_PULLED,
            "usual_effort": np.mean(y + X[:, -1]),
            "usual_doubt": np.median(solution.left_out_variances) * unit**2,
        }
        return LeftOut(solution.checked, errors, weight), level

    def predict(self, X: Floats) -> Floats:
        """Return the median for each project."""
        medians = np.empty(len(X))
        for rows, basis, positions in self._blocks(X):
            medians[rows] = basis @ self.coef_ + self.intercept_
            if self.pull_["strength"]:
                medians[rows] -= self._pull(medians[rows] + X[rows, -1], basis, positions)
        return medians

    def variance(self, X: Floats) -> Floats:
        """Return the variance of each project's error: the model's doubt plus the noise."""
        doubts = [self._doubt(basis, positions) for _, basis, positions in self._blocks(X)]
        return np.asarray(np.concatenate(doubts) + self.noise_variance_)

    def covariance(self, X: Floats, others: Floats) -> Floats:
        """Return the covariance of the model's own errors, between projects and a few others."""
        theirs, their_positions = self._basis(others)
        n_terms = len(self.prior_)
        product = -self.explained_ @ theirs.T
        product[:n_terms] += (theirs[:, :n_terms] * self.prior_).T
        blocks = [
            basis @ product + self.analogy_variance_ * analogy.similarity(place, their_positions)
            for _, basis, place in self._blocks(X)
        ]
        return np.vstack(blocks)

    def _basis(self, X: Floats) -> tuple[Floats, Floats]:
        F, positions = expand(self.terms_, X)
        return np.hstack([F, analogy.similarity(positions, self.centers_)]), positions

    def _blocks(self, X: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        for rows in row_blocks(len(X), len(self.coef_), 2**17):
            yield rows, *self._basis(X[rows])

    def _doubt(self, basis: Floats, positions: Floats) -> Floats:
        """Return the posterior variance of the fit."""
        prior = basis[:, : len(self.prior_)] ** 2 @ self.prior_
        prior += self.analogy_variance_ * (1 + positions[:, -1] ** 2)
        posterior: Floats = prior - np.einsum("ij,ij->i", basis @ self.explained_, basis)
        return posterior.clip(min=0)

    def _pull(self, log_efforts: Floats, basis: Floats, positions: Floats) -> Floats:
        """Return how far estimates exceed what is credible, given the doubt that they are in."""
        pull = self.pull_
        # The last linear term is the doubt of mere size, which is no reason to distrust COCOMO.
        basis[:, len(self.prior_) - 1] = 0
        unusual_doubt = (self._doubt(basis, positions) - pull["usual_doubt"]).clip(min=0)
        side = np.tanh(pull["strength"] * (log_efforts - pull["usual_effort"]) / 2)
        excess: Floats = side * np.minimum(pull["strength"] * unusual_doubt, pull["limit"])
        return excess

    def _scale_of(self, y: Floats) -> tuple[float, float, float]:
        """Return the prior mean and deviation of the level, and the expected noise."""
        mean = float(y.mean())
        if self.baseline != "expert":
            return mean, _ANY_LEVEL, _NOISE
        # An expert is presumed about right, unless so far off that the units must differ.
        level, deviation = (0.0, _EXPERT_BIAS) if abs(mean) < np.log(3) else (mean, _ANY_LEVEL)
        # Experts differ too much in skill for one prior, so effects are relative to their errors.
        return level, deviation, max(float(np.sqrt(np.mean((y - level) ** 2))), 1e-9)


def check_width(n_columns: int) -> None:
    """Refuse more columns than `Correction` can hold."""
    check_memory(32 * n_columns**2, f"A model of {n_columns:,} columns", "Drop some.")


def _median_shift(errors: Floats, weight: Floats) -> float:
    """Return what moves the fit to the median: its noise is symmetric, but real noise is not."""
    both_sides = np.quantile(errors, [0.499, 0.501], weights=weight, method="inverted_cdf")
    return float(both_sides.mean()) * len(errors) / (len(errors) + _PRIOR_COUNT)
