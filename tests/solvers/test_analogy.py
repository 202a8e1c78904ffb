import numpy as np

from annest._solvers import analogy


def problem(n):
    rng = np.random.default_rng(0)
    F, P = rng.normal(size=(n, 3)), rng.uniform(0, 6, (n, 1))
    truth = F @ [2, 0, -1] + 2 * np.sin(P[:, 0])
    return F, P, truth, truth + 0.3 * rng.normal(size=n)


def fitted(F, P, y):
    solution = analogy.solve(F, P, y, np.array([0, 1, -1]), 1.0)
    return F @ solution.weights + analogy.similarity(P, solution.centers) @ solution.center_weights


def test_the_first_update_is_the_textbook_gaussian_process(monkeypatch):
    monkeypatch.setattr(analogy, "_N_UPDATES", 1)
    F, P, _, y = problem(20)
    K = F @ F.T + np.exp(-np.abs(P - P.T))
    assert np.allclose(fitted(F, P, y), K @ np.linalg.solve(K + np.eye(20), y))


def test_an_outlier_does_little_harm():
    F, P, truth, y = problem(80)
    y[0] += 15
    assert np.abs(fitted(F, P, y) - truth)[1:].mean() < 0.2


def test_rows_beyond_the_centres_are_used(monkeypatch):
    F, P, truth, y = problem(3000)
    monkeypatch.setattr(analogy, "MAX_CENTERS", 60)
    many, few = fitted(F, P, y) - truth, fitted(F[:60], P[:60], y[:60]) - truth[:60]
    assert many.std() < 0.4 * few.std()
