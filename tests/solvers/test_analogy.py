import numpy as np
import pytest

from annest._solvers import analogy

GROUPS = np.array([0, 1, -1])


def problem(n):
    rng = np.random.default_rng(0)
    F, P = rng.normal(size=(n, 3)), np.c_[rng.uniform(0, 6, n), rng.normal(0, 0.5, n)]
    truth = F @ [2, 0, -1] + 2 * np.sin(P[:, 0])
    return analogy.Problem(F, P, truth + 0.3 * rng.normal(size=n), np.ones(n)), truth


def basis(rows, solution):
    return np.hstack([rows.F, analogy.similarity(rows.P, solution.centers)])


def fitted(rows):
    solution = analogy.solve(rows, GROUPS, 1.0)
    return basis(rows, solution) @ solution.coef


def test_the_first_update_is_the_textbook_gaussian_process(monkeypatch):
    monkeypatch.setattr(analogy, "_N_UPDATES", 1)
    rows, _ = problem(20)
    place, size = rows.P.T
    K = rows.F @ rows.F.T + np.exp(-np.abs(place - place[:, None])) * (1 + np.outer(size, size))
    solution = analogy.solve(rows, GROUPS, 1.0)
    B = basis(rows, solution)
    assert np.allclose(B @ solution.coef, K @ np.linalg.solve(K + np.eye(20), rows.y))
    assert np.allclose(B @ solution.explained @ B.T, K @ np.linalg.solve(K + np.eye(20), K))
    weights = np.linalg.solve(K[1:, 1:] + np.eye(19), K[0, 1:])
    assert solution.left_out_errors[0] == pytest.approx(rows.y[0] - weights @ rows.y[1:])
    assert solution.left_out_variances[0] == pytest.approx(K[0, 0] - weights @ K[0, 1:])


def test_the_pass_over_all_rows_is_exact_if_all_are_centres(monkeypatch):
    monkeypatch.setattr(analogy, "_NOISE_DEGREES", 1e12)
    rows, _ = problem(30)
    exact = analogy.solve(rows, GROUPS, 1.0)
    again, B = analogy._add_all_rows(rows, GROUPS, exact), basis(rows, exact)
    assert np.allclose(B @ again.coef, B @ exact.coef, atol=1e-4)
    assert np.allclose(B @ again.explained @ B.T, B @ exact.explained @ B.T, atol=1e-4)
    assert np.allclose(again.left_out_errors, exact.left_out_errors, atol=1e-3)


def test_an_outlier_does_little_harm():
    rows, truth = problem(80)
    rows.y[0] += 15
    assert np.abs(fitted(rows) - truth)[1:].mean() < 0.2


def test_rows_beyond_the_centres_are_used(monkeypatch):
    rows, truth = problem(3000)
    monkeypatch.setattr(analogy, "MAX_CENTERS", 60)
    many, few = fitted(rows) - truth, fitted(rows.take(slice(60))) - truth[:60]
    assert many.std() < 0.5 * few.std()
