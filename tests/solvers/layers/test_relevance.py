import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from annest._solvers.layers.relevance import length_scales, surprise


def test_surprise_and_gradient_equal_the_definition():
    rng = np.random.default_rng(0)
    X, Y, weight = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), rng.uniform(0.5, 2, 30)

    def slow(point):
        Z = X / np.exp(point[:-1])
        C = np.exp(-cdist(Z, Z, "sqeuclidean") / 2) + np.diag(np.exp(point[-1]) / weight)
        return 30 * np.log(np.diag(Y.T @ np.linalg.solve(C, Y))).mean() + np.linalg.slogdet(C)[1]

    point = np.log([0.5, 1, 3, 0.2])
    value, gradient = surprise(point, X, Y, weight)
    assert_allclose(value, slow(point))
    assert_allclose(gradient, approx_fprime(point, slow), rtol=1e-4)


def test_lengths_rank_inputs_by_how_fast_the_target_moves():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = np.sin(3 * X[:, 0]) + np.sin(X[:, 1]) + 0.1 * rng.normal(size=200)
    fast, slow, useless = length_scales(X, y[:, None], np.ones(200))
    assert 2 * fast < slow < useless / 2


def test_the_gradient_holds_with_noise_that_groups_share():
    rng = np.random.default_rng(0)
    data = (
        rng.normal(size=(30, 2)),
        rng.normal(size=(30, 2)),
        rng.uniform(0.5, 2, 30),
        np.arange(30) // 4,
    )
    point = np.array([0.2, -0.3, -1.0, -2.0])
    slow = approx_fprime(point, lambda at: surprise(at, *data)[0])
    assert_allclose(surprise(point, *data)[1], slow, rtol=1e-4)
