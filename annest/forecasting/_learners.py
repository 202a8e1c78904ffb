"""Small regressors on windows, from which the automatic choice builds its candidates."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from annest._types import Floats


class WindowMedian(BaseEstimator):
    """Predict the median of the first ``n_lags`` columns: with one lag, a naive forecast.

    Any further columns are inputs. Their effect is added, lest a blend water down a planned event.
    """

    def __init__(self, n_lags: int = 1) -> None:
        self.n_lags = n_lags

    def fit(self, X: Floats, y: Floats) -> Self:
        """Learn the effect of the inputs, if there are any."""
        if X.shape[1] > self.n_lags:
            rest = y - short_median(X.T[: self.n_lags])
            self.line_ = RobustLinear(0.9, fit_intercept=True).fit(X[:, self.n_lags :], rest)
        return self

    def predict(self, X: Floats) -> Floats:
        """Return each row's median, with the effect of its inputs."""
        median, inputs = short_median(X.T[: self.n_lags]), X[:, self.n_lags :]
        return median + self.line_.predict(inputs) if inputs.size else median


class RobustLinear(BaseEstimator):
    """Linear regression that bursts cannot bend: Huber's loss, by reweighted least squares.

    Errors beyond the ``quadratic_share`` quantile count by their size, not its square, so a small
    share fits the median. Coefficients have a normal prior, and so a penalty in proportion to the
    noise: exact relations are recovered exactly.
    """

    #: The prior's standard deviation. The weights of a forecast's lags sum to about one.
    _PRIOR = 0.3

    def __init__(self, quadratic_share: float = 0.3, fit_intercept: bool = False) -> None:
        self.quadratic_share = quadratic_share
        self.fit_intercept = fit_intercept

    def fit(self, X: Floats, y: Floats) -> Self:
        """Find the coefficients."""
        design = np.column_stack([X, np.full(len(X), float(self.fit_intercept))])
        errors, weight = np.abs(y), np.ones(len(y))
        for _ in range(8):
            weighted = design * np.sqrt(weight)[:, None]
            gram = weighted.T @ weighted
            noise = np.mean(weight * np.minimum(errors, _wild(errors)) ** 2)
            penalty = noise / self._PRIOR**2 + 1e-14 * np.trace(gram) + 1e-100
            coef = np.linalg.solve(gram + penalty * np.eye(len(gram)), (weight * y) @ design)
            errors = np.abs(y - design @ coef)
            knee = np.quantile(errors, self.quadratic_share) + 1e-3 * errors.mean() + 1e-100
            weight = knee / np.maximum(errors, knee)
        self.coef_, self.intercept_ = coef[:-1], float(coef[-1])
        return self

    def predict(self, X: Floats) -> Floats:
        """Return the linear prediction."""
        return np.asarray(X @ self.coef_ + self.intercept_)


class Tempered(BaseEstimator):
    """Shield a least-squares ``network`` from bursts, by pulling wild targets towards a line."""

    def __init__(self, network: Any) -> None:
        self.network = network

    def fit(self, X: Floats, y: Floats) -> Self:
        """Fit a robust line, and the network to its clipped errors."""
        self.line_ = RobustLinear(fit_intercept=True).fit(X, y)
        errors = y - self.line_.predict(X)
        limit = _wild(np.abs(errors))
        self.network_ = clone(self.network).fit(X, np.clip(errors, -limit, limit))
        return self

    def predict(self, X: Floats) -> Floats:
        """Return the line's prediction, corrected by the network."""
        return np.asarray(self.line_.predict(X) + self.network_.predict(X))


def _wild(sizes: Floats) -> float:
    """Return the size beyond which an error is a burst: four standard deviations, if normal."""
    return float(3 * np.quantile(sizes, 0.8) + 0.01 * sizes.mean())


def short_median(stack: Floats) -> Floats:
    """Return the median along the first axis, several times faster than numpy on short ones."""
    depth = len(stack)
    if depth == 1:
        return np.asarray(stack[0])
    ordered = stack.copy()
    if depth > 8 or stack[0].size < 100 * depth:
        ordered.sort(axis=0)
    else:  # Odd-even transposition sorts all columns at once, where numpy takes them one by one.
        for turn in range(depth):
            above, below = ordered[turn % 2 : -1 : 2], ordered[turn % 2 + 1 :: 2]
            above[:], below[:] = np.minimum(above, below), np.maximum(above, below)
    middle: Floats = ordered[depth // 2]
    return middle if depth % 2 else (middle + ordered[depth // 2 - 1]) / 2
