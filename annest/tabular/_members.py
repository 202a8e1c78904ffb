"""The models that are stacked, and which of them suit a problem.

Each learns from a `Problem`, returns what it predicted for the rows that the folds held out, and
then predicts from features.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from sklearn.utils.extmath import randomized_svd

from annest._estimator import Estimator
from annest._solvers.blocks import row_blocks
from annest._solvers.prepare.tails import compress, find_tails
from annest._solvers.ridge import Moments, solve_ridge
from annest._solvers.stacking.basis import find_basis
from annest._solvers.stacking.boosting import boost, predict_trees
from annest._solvers.stacking.forest import grow_forest, predict_forest
from annest._solvers.stacking.levels import find_levels
from annest._solvers.stacking.problem import Problem
from annest._solvers.stacking.process import MAX_PROCESS_SAMPLE, fit_processes, predict_processes
from annest._types import Floats, Ints
from annest.regressors import LMMLPRegressor

# Trees and networks need at least this many rows to add anything to the Gaussian process.
_FEWEST_ROWS = 40
# Beyond these many rows, the forest adds nothing to boosting, and the process sees too few of them.
_MOST_FOREST_ROWS, _MOST_PROCESS_ROWS = 5_000, 25_000
# Beyond this many rows, the process finds a quadratic by itself.
_MOST_DESIGN_ROWS = 100
# A target is also modelled by its logarithm if its skewness is above this.
_SKEWED = 0.7
# With this share of the variance unexplained, a network gains nothing on a process that has seen
# all the rows.
_NOISY = 0.4
# Where a forest has this many times the least squared error, boosted trees cannot catch up.
_TREES_BEHIND = 2.5


class Member(Estimator, ABC):
    """A model in a stack. It works on the encoded features and a standardised target."""

    @abstractmethod
    def learn(self, problem: Problem) -> Floats:
        """Fit, and return an out-of-sample prediction for each row; NaN if no fold held it out."""

    @abstractmethod
    def predict(self, X: Floats) -> Floats:
        """Return a prediction for each row of features."""


def first_members(problem: Problem) -> dict[str, Member]:
    """Return the unfitted members that any problem of this size and skew gets, by name."""
    n_rows = len(problem.y)
    if _is_trivial(problem):
        return {"mean": Mean()}
    is_skewed = np.average(problem.y**3, weights=problem.weight) > _SKEWED
    suits_process = n_rows <= _MOST_PROCESS_ROWS
    candidates = {
        "gaussian_process": (Softened(GaussianProcess()), suits_process),
        "log_gaussian_process": (Logged(Softened(GaussianProcess())), suits_process and is_skewed),
        "extra_trees": (ExtraTrees(), _FEWEST_ROWS <= n_rows <= _MOST_FOREST_ROWS),
        "ridge": (Ridge(), True),
        "quadratic": (Quadratic(), _is_small_design(problem)),
        "log_ridge": (Logged(Softened(Ridge())), is_skewed),
    }
    return {name: member for name, (member, suits) in candidates.items() if suits}


def further_members(problem: Problem, errors: dict[str, float]) -> dict[str, Member]:
    """Return the costly members that stand a chance, given the first ones' mean squared errors."""
    n_rows, least = len(problem.y), min(errors.values())
    if _is_trivial(problem) or n_rows < _FEWEST_ROWS:
        return {}
    candidates = {
        "network": (Softened(Network()), least < _NOISY or n_rows > MAX_PROCESS_SAMPLE),
        "boosting": (Boosting(), errors.get("extra_trees", least) <= _TREES_BEHIND * least),
    }
    return {name: member for name, (member, suits) in candidates.items() if suits}


def _is_trivial(problem: Problem) -> bool:
    return len(problem.y) < 3 or not (problem.X.size and np.ptp(problem.y))


def _is_small_design(problem: Problem) -> bool:
    """Tell whether all numbers were set to a few levels, and the rows can just bear a quadratic."""
    n_rows, n_features = problem.X.shape
    numbers = np.flatnonzero(~problem.is_indicator)
    n_terms = n_features * (n_features + 1) // 2 + len(numbers)
    if not (len(numbers) and n_rows <= _MOST_DESIGN_ROWS):
        return False
    has_enough = len(np.unique(problem.X, axis=0)) > n_terms + 1
    return has_enough and len(find_levels(problem.X, numbers)) == len(numbers)


class Mean(Member):
    """The mean target, for when there is nothing else to learn."""

    def learn(self, problem: Problem) -> Floats:
        """Return the mean of each fold's training rows."""
        predictions = np.full(len(problem.y), np.nan)
        for train, held in problem.splits():
            rows = train if len(train) else held
            predictions[held] = np.average(problem.y[rows], weights=problem.weight[rows])
        return predictions

    def predict(self, X: Floats) -> Floats:
        """Return zeros, since the target is centred."""
        return np.zeros(len(X))


class Ridge(Member):
    """A straight line in each feature, with its penalty by generalised cross-validation."""

    def learn(self, problem: Problem) -> Floats:
        """Fit each fold from the sums of the others."""
        sums = {
            fold: self._sums(problem, np.flatnonzero(problem.fold == fold))
            for fold in np.unique(problem.fold)
        }
        predictions = np.full(len(problem.y), np.nan)
        for fold, (_, held) in enumerate(problem.splits()):
            self._solve([moments for other, moments in sums.items() if other != fold])
            predictions[held] = self.predict(problem.X[held])
        self._solve(list(sums.values()))
        return predictions

    def predict(self, X: Floats) -> Floats:
        """Return the line's value."""
        return np.asarray(X @ self.coef_ + self.intercept_)

    @staticmethod
    def _sums(problem: Problem, rows: Ints) -> Moments:
        parts = (rows[block] for block in row_blocks(len(rows), problem.X.shape[1], 2**22))
        X, y, weight = problem.X, problem.y, problem.weight
        return reduce(add, (Moments.of(np.c_[X[part], y[part]], weight[part]) for part in parts))

    def _solve(self, sums: list[Moments]) -> None:
        line = solve_ridge(reduce(add, sums), n_outputs=1)
        self.coef_: Floats = line.coef[:, 0]
        self.intercept_ = float(line.intercept[0])


class Quadratic(Member):
    """Lines, squares and products by least squares: the surface that experiments are designed for.

    A design has hardly more rows than that has terms, too few to choose a penalty by.
    """

    _PENALTY = 1e-3

    def learn(self, problem: Problem) -> Floats:
        """Fit each fold, and then all rows."""
        predictions = np.full(len(problem.y), np.nan)
        table = np.c_[self._terms(problem.X), problem.y]
        for train, held in [*problem.splits(), (np.arange(len(table)), np.arange(0))]:
            fit = solve_ridge(Moments.of(table[train], problem.weight[train]), 1, self._PENALTY)
            self.coef_, self.intercept_ = fit.coef[:, 0], float(fit.intercept[0])
            predictions[held] = self.predict(problem.X[held])
        return predictions

    def predict(self, X: Floats) -> Floats:
        """Return the surface's value."""
        return np.asarray(self._terms(X) @ self.coef_ + self.intercept_)

    @staticmethod
    def _terms(X: Floats) -> Floats:
        one, other = np.triu_indices(X.shape[1])
        return np.hstack([X, X[:, one] * X[:, other]])


class GaussianProcess(Member):
    """An additive model plus a Matérn kernel, with a relevance for each variable."""

    def learn(self, problem: Problem) -> Floats:
        """Fit a process with the settings of each fold."""
        self.basis_ = find_basis(problem.X, problem.is_indicator)
        self.processes_, predictions = fit_processes(problem, self.basis_, np.random.default_rng(0))
        return predictions

    def predict(self, X: Floats) -> Floats:
        """Return the mean of the processes."""
        return predict_processes(self.processes_, self.basis_, X)


class Boosting(Member):
    """Gradient-boosted oblivious trees."""

    def learn(self, problem: Problem) -> Floats:
        """Boost in each fold, for as long as the held-out rows gain."""
        self.trees_, predictions = boost(problem, np.random.default_rng(0))
        return predictions

    def predict(self, X: Floats) -> Floats:
        """Return the mean of the folds' models."""
        return predict_trees(self.trees_, X)


class ExtraTrees(Member):
    """A forest of extremely randomised trees."""

    _TREES_PER_FOLD, _N_TREES = 20, 64

    def learn(self, problem: Problem) -> Floats:
        """Judge a small forest in each fold, and grow a larger one on all rows."""
        X, y, weight = problem.X, problem.y, problem.weight
        predictions = np.full(len(y), np.nan)
        for seed, (train, held) in enumerate(problem.splits()):
            forest = grow_forest(X[train], y[train], weight[train], self._TREES_PER_FOLD, seed)
            predictions[held] = predict_forest(forest, X[held])
        self.forest_ = grow_forest(X, y, weight, self._N_TREES, 0)
        return predictions

    def predict(self, X: Floats) -> Floats:
        """Return the mean of the trees."""
        return predict_forest(self.forest_, X)


class Network(Member):
    """A committee of `LMMLPRegressor` networks, one from each fold."""

    # Training time grows with the square of the inputs, so more are reduced to this many.
    _MAX_INPUTS = 24
    _MAX_ROWS = 80_000
    # The steps that a fold's network takes on all rows, once it has been judged.
    _LAST_STEPS = 10

    def learn(self, problem: Problem) -> Floats:
        """Choose a topology in the first fold, and train a network of it in each."""
        self.projection_ = self._projection(problem)
        reduced = replace(problem, X=problem.X @ self.projection_)
        predictions = np.full(len(problem.y), np.nan)
        self.networks_: list[LMMLPRegressor] = []
        for seed, (train, held) in enumerate(problem.splits()):
            layers = self.networks_[0].hidden_layer_sizes_ if seed else "auto"
            network = LMMLPRegressor(
                layers, n_networks=1, outliers="keep", warm_start=True, random_state=seed
            )
            predictions[held] = self._fit(network, reduced, train).predict(reduced.X[held])
            if len(train) < self._MAX_ROWS:
                self._fit(
                    network.set_params(max_iter=self._LAST_STEPS), reduced, np.r_[train, held]
                )
            self.networks_.append(network)
        return predictions

    def predict(self, X: Floats) -> Floats:
        """Return the mean of the networks."""
        inputs = X @ self.projection_
        mean: Floats = np.mean([network.predict(inputs) for network in self.networks_], axis=0)
        return mean

    def _fit(self, network: LMMLPRegressor, problem: Problem, rows: Ints) -> LMMLPRegressor:
        rows = rows[: self._MAX_ROWS]
        group = problem.group[rows]
        groups = group if 1 < len(np.unique(group)) < len(group) else None
        return network.fit(problem.X[rows], problem.y[rows], problem.weight[rows], groups)

    def _projection(self, problem: Problem) -> Floats:
        if problem.X.shape[1] <= self._MAX_INPUTS:
            return np.eye(problem.X.shape[1])
        components: Floats = randomized_svd(problem.X[:5000], self._MAX_INPUTS, random_state=0)[2]
        return components.T


class Softened(Member):
    """A member that sees long-tailed features through an asinh, which acts as a logarithm."""

    def __init__(self, member: Member) -> None:
        self.member = member

    def learn(self, problem: Problem) -> Floats:
        """Find the long tails, and fit the member."""
        self.tails_ = find_tails(problem.X, problem.weight)
        return self.member.learn(replace(problem, X=compress(problem.X.copy(), self.tails_)))

    def predict(self, X: Floats) -> Floats:
        """Return the member's prediction."""
        return self.member.predict(compress(X.copy(), self.tails_))


class Logged(Member):
    """A member that learns the logarithm of a skewed target, and still predicts its mean."""

    # The logarithm is taken from this far below the least target, as a share of the way from that
    # to the median. Predictions may pass the greatest by this much in the logarithm.
    _FLOOR, _HEADROOM = 0.25, 0.2

    def __init__(self, member: Member) -> None:
        self.member = member

    def learn(self, problem: Problem) -> Floats:
        """Fit the member, and the factor that restores the mean (Duan's smearing, 1983)."""
        y, weight = problem.y, problem.weight
        least, median = y.min(), np.median(y)
        self.origin_ = float(least - self._FLOOR * ((median if median > least else 0.0) - least))
        logs = np.log(y - self.origin_)
        self.mean_, self.scale_ = float(logs.mean()), float(logs.std())
        self.ceiling_, self.factor_ = float(logs.max() + self._HEADROOM), 1.0
        held_out = self.member.learn(replace(problem, y=(logs - self.mean_) / self.scale_))
        held = problem.fold >= 0
        rises = (part[held] - self.origin_ for part in (y, self._restored(held_out)))
        actual, predicted = (float(weight[held] @ rise) for rise in rises)
        self.factor_ = actual / predicted
        return self._restored(held_out)

    def predict(self, X: Floats) -> Floats:
        """Return the member's prediction, on the target's own scale."""
        return self._restored(self.member.predict(X))

    def _restored(self, scores: Floats) -> Floats:
        logs = np.minimum(self.mean_ + self.scale_ * scores, self.ceiling_)
        return self.origin_ + self.factor_ * np.exp(logs)
