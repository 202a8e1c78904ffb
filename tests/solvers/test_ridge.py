import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from annest._solvers.ridge import Moments, fit_ridge, joint_log_error, solve_ridge

SHAPES = [(60, 8), (12, 30), (31, 30), (32, 30)]


def problem(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) + 5
    Y = X[:, :2] + 0.5 * rng.normal(size=(n_rows, 2))
    return X, Y, rng.uniform(0.5, 3, n_rows)


@pytest.mark.parametrize("alpha", [0, 1e-3, 10])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_given_penalty_equals_scikit_learn(shape, alpha):
    X, Y, weight = problem(*shape)
    found = solve_ridge(Moments.of(np.hstack([X, Y]), weight), 2, alpha)
    expected = (Ridge(alpha) if alpha else LinearRegression()).fit(X, Y, weight)
    assert_allclose(found.coef, expected.coef_.T, atol=1e-7)
    assert_allclose(found.intercept, expected.intercept_, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_chosen_penalty_minimises_the_criterion_from_the_hat_matrix(shape):
    X, Y, _ = problem(*shape)
    found = solve_ridge(Moments.of(np.hstack([X, Y]), np.ones(len(X))), 2)
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)

    def criterion(alpha):
        hat = X @ np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T)
        left = max(1 - 1.4 * np.trace(hat) / (len(X) - 1), 1e-30)
        return np.log(((Y - hat @ Y) ** 2).sum(0) / (Y**2).sum(0) / left**2)

    own = np.diagonal([criterion(alpha) for alpha in found.alpha])
    assert found.score == pytest.approx(joint_log_error(np.exp(own)))
    assert np.all(own <= np.min([criterion(a) for a in np.logspace(-2, 5, 50)], axis=0) + 0.005)


@pytest.mark.parametrize("size", [1, 7, 25])
def test_sums_add_up(size):
    X, _, weight = problem(50, 20)
    total = Moments.of(X[:size].copy(), weight[:size])
    for start in range(size, 50, size):
        total += Moments.of(X[start : start + size].copy(), weight[start : start + size])
        assert len(total.matrix) <= 20
    assert_allclose(total.mean, np.average(X, 0, weight))
    assert_allclose(total.scatter, weight.sum() * np.cov(X.T, aweights=weight, ddof=0))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("alpha", [0.5, None])
@pytest.mark.parametrize("n_columns", [4, 40])
def test_left_out_predictions_equal_refits(n_columns, alpha, grouped):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(24, n_columns)), rng.uniform(0.5, 2, 24)
    Y, rows = X[:, :2] + rng.normal(size=(24, 2)), np.array([20, 1, 5])
    groups = np.arange(24) % 3 if grouped else np.arange(24)
    ridge = solve_ridge(Moments.of(np.hstack([X, Y]), weight), 2, alpha)
    found = ridge.left_out(X.__getitem__, Y, weight, groups if grouped else None, rows)
    for row, predicted in zip(rows, found, strict=True):
        kept = groups != groups[row]
        refit = Ridge(ridge.alpha).fit(X[kept], Y[kept], weight[kept])
        assert_allclose(predicted, refit.predict(X[[row]])[0], atol=1e-4)


@pytest.mark.parametrize("n_columns", [4, 40])
def test_with_groups_the_penalty_has_the_least_error_on_folds(n_columns):
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(30, n_columns)), np.arange(30) // 6
    y = 2 * X[:, 0] + rng.normal(size=5)[groups]
    ridge = fit_ridge(
        lambda rows: Moments.of(np.c_[X, y][rows], np.ones(30)[rows]), 1, None, groups
    )

    def error(alpha):
        predicted = cross_val_predict(Ridge(alpha), X, y, groups=groups, cv=LeaveOneGroupOut())
        return np.sum((predicted - y) ** 2) / np.sum((y - y.mean()) ** 2)

    assert ridge.score == pytest.approx(np.log(1.01 * error(ridge.alpha)))
    assert error(ridge.alpha) <= min(error(ridge.alpha / 3), error(ridge.alpha * 3)) + 1e-9
