"""How often compare_models calls two models different: python comparisons.py [size | power].

Each trial draws a new table and gives one learner two disjoint sets of columns. Under `size` the
sets are interchangeable, so every difference found is false. Under `power` the first is better.
`size:1000` sets the number of trials. The learners are written out, since they are fitted a
million times.
"""

import numpy as np
from scipy.stats import ttest_rel
from sklearn.base import BaseEstimator, RegressorMixin
from timing import header, row, run_sections

from annest.model_selection import compare_models

DESIGNS = {"5 folds": (5, 1), "5 folds, 4 runs": (5, 4), "10 folds": (10, 1)}


class LeastSquares(RegressorMixin, BaseEstimator):
    """A line on the first or the second half of the columns."""

    def __init__(self, half):
        self.half = half

    def columns(self, X):
        """Return this model's columns, after one of ones."""
        width = X.shape[1] // 2
        return np.column_stack([np.ones(len(X)), X[:, self.half * width :][:, :width]])

    def fit(self, X, y):
        """Solve the normal equations."""
        A = self.columns(X)
        self.coef_ = np.linalg.solve(A.T @ A, A.T @ y)
        return self

    def predict(self, X):
        """Evaluate the line."""
        return self.columns(X) @ self.coef_


class Nearest(LeastSquares):
    """The nearest neighbour on one column, which is also what a fully grown tree predicts."""

    def fit(self, X, y):
        """Remember the rows."""
        self.x_, self.y_ = X[:, self.half], y
        return self

    def predict(self, X):
        """Look up the nearest."""
        return self.y_[np.abs(X[:, [self.half]] - self.x_).argmin(axis=1)]


def linear(slopes, n_rows=60):
    """Return a maker of tables with normal inputs and noise."""

    def make(rng):
        X = rng.normal(size=(n_rows, len(slopes)))
        return X, X @ slopes + rng.normal(size=n_rows)

    return make


def skewed(powers):
    """Return a maker of tables like those of effort, on which a line is a poor and shaky model."""

    def make(rng):
        X = rng.lognormal(size=(60, 2))
        return X, np.prod(X**powers, axis=1) * rng.lognormal(0, 0.5, 60)

    return make


def report(cases, n_trials):
    """Print the per cent of trials that find a difference: our test (a plain paired one)."""
    header("learner", *DESIGNS)
    for name, (learner, make) in cases.items():
        cells = []
        for cv, n_repeats in DESIGNS.values():
            found = np.zeros(2)
            for seed in range(n_trials):
                X, y = make(np.random.default_rng(seed))
                models = {"first": learner(0), "second": learner(1)}
                result = compare_models(
                    models, X, y, cv=cv, n_repeats=n_repeats, metrics="mae", random_state=seed
                )
                estimates = np.array(list(result.predictions.values()))
                scale = y + np.abs(estimates) if result.loss == "relative" else 1
                losses = np.mean(np.abs(estimates - y) / scale, axis=1)
                found += [not result.tied, ttest_rel(*losses).pvalue < 0.05]
            cells.append("{:.1f} ({:.1f})".format(*100 * found / n_trials))
        row(name, *cells)


def size(n_trials="400"):
    """Count false differences between equally good models."""
    cases = {
        "a line": (LeastSquares, linear([0.5, 0.5])),
        "nearest neighbour": (Nearest, linear([0.5, 0.5])),
        "a line on skewed data": (LeastSquares, skewed([0.8, 0.8])),
        "20 columns on 40 rows": (LeastSquares, linear([0.1] * 40, n_rows=40)),
    }
    report(cases, int(n_trials))


def power(n_trials="100"):
    """Count real differences that are found."""
    cases = {
        "a line, slopes 1 and 0.3": (LeastSquares, linear([1, 0.3])),
        "a line, slopes 1.5 and 0": (LeastSquares, linear([1.5, 0])),
        "nearest neighbour, slopes 1.5 and 0": (Nearest, linear([1.5, 0])),
        "nearest neighbour, slopes 3 and 0": (Nearest, linear([3, 0])),
    }
    report(cases, int(n_trials))


if __name__ == "__main__":
    run_sections(size, power)
