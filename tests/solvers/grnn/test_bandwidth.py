import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from annest._solvers.grnn import bandwidth
from annest._solvers.grnn.bandwidth import LeaveOneOut, choose_bandwidths
from annest._solvers.prepare.distinct import distinct_rows

POINT = np.log([0.3, 0.8, 2.0])


def problem(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    Y = np.sin(2 * X[:, :2]) + 0.3 * rng.normal(size=(n_rows, 2))
    return LeaveOneOut(X, Y, rng.uniform(0.5, 3, n_rows), np.arange(0, n_rows, 2))


def slow_error(p, log_bandwidth):
    squares = []
    for row in p.left_out:
        weight = p.weight * np.exp(-(((p.X - p.X[row]) / np.exp(log_bandwidth)) ** 2).sum(1) / 2)
        weight[row] = 0
        squares.append(np.sum((np.average(p.Y, 0, weight) - p.Y[row]) ** 2))
    return np.average(squares, weights=p.weight[p.left_out])


@pytest.mark.parametrize(("n_rows", "rtol"), [(300, 1e-10), (700, 1e-5)])
def test_error_and_gradient_equal_a_loop_and_its_differences(n_rows, rtol):
    p = problem(n_rows)
    error, gradient = p.error(POINT)
    assert_allclose(error, slow_error(p, POINT), rtol=rtol)
    assert_allclose(gradient, approx_fprime(POINT, lambda at: slow_error(p, at)), rtol=1e-3)


def test_the_common_bandwidth_beats_a_fine_grid():
    p = problem(200)
    p = LeaveOneOut(p.X, p.Y, p.weight, np.arange(200))
    found = choose_bandwidths(distinct_rows(p.X, p.Y, p.weight), isotropic=True)
    best = min(p.error(np.array([point]))[0] for point in np.linspace(-3, 2, 60))
    assert np.ptp(found) == 0
    assert p.error(np.log(found))[0] <= best * 1.001


def test_bandwidths_from_a_subsample_are_narrowed_for_all_rows(monkeypatch):
    p = problem(2000)
    rows = distinct_rows(p.X, p.Y[:, :1], np.ones(2000))
    whole = choose_bandwidths(rows, isotropic=False)
    monkeypatch.setattr(bandwidth, "_MAX_ROWS", 400)
    part = choose_bandwidths(rows.take(np.arange(2, 2000, 5)), isotropic=False)
    scaled = choose_bandwidths(rows, isotropic=False)
    assert scaled[0] == pytest.approx(part[0] * 5**-0.2, rel=0.05)
    assert scaled[0] == pytest.approx(whole[0], rel=0.4)
