import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from annest._solvers.gaussian import kernel_sums
from annest._solvers.svr import working_set
from annest._solvers.svr.admm import estimate_svrs
from annest._solvers.svr.guess import guess_parameters
from annest._solvers.svr.race import Fold, race
from annest._solvers.svr.working_set import solve_svr

# C, gamma and epsilon: typical, all at their bounds, almost linear, interpolating, all in the tube.
PARAMS = np.array(
    [[10, 0.1, 0.1], [0.01, 0.1, 0.01], [300, 0.002, 0.2], [100, 1, 0.001], [1, 0.1, 5]]
)


def table(n_rows=80):
    return map(scale, make_friedman1(n_rows, 5, noise=1, random_state=0))


def libsvm(C, gamma, epsilon):
    return SVR(C=C, gamma=gamma, epsilon=epsilon, tol=1e-7)


def test_kernel_sums_match_a_full_kernel_far_from_the_origin():
    rng = np.random.default_rng(0)
    queries, rows, coef = rng.normal(size=(300, 4)), rng.normal(size=(500, 4)), rng.normal(size=500)
    expected = rbf_kernel(queries, rows, gamma=0.3) @ coef
    assert_allclose(kernel_sums(queries + 1e7, rows + 1e7, coef, 0.3), expected, atol=1e-6)
    assert_allclose(kernel_sums(queries[:1], rows, coef, 0.3), expected[:1])
    for n_queries in (1, 20):
        assert_allclose(kernel_sums(np.full((n_queries, 4), 1e300), rows, coef, 0.3), 0, atol=1e-15)


@pytest.mark.parametrize("params", PARAMS)
@pytest.mark.parametrize("weighted", [False, True])
def test_exact_solution_is_libsvms(params, weighted):
    X, y = table()
    C, gamma, epsilon = params
    weight = np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    found = solve_svr(X, y, C * weight, gamma, epsilon)
    peer = libsvm(*params).fit(X, y, weight)
    assert found.violation <= 1
    assert_array_equal(np.flatnonzero(found.coef), np.sort(peer.support_))
    fitted = kernel_sums(X, X, found.coef, gamma) + found.intercept
    assert_allclose(fitted, peer.predict(X), atol=3e-4)


def use_small_blocks(monkeypatch):
    for name, size in {"_SMALLEST_BLOCK": 20, "_WHOLE": 40, "_LARGE": 120, "_LARGEST": 200}.items():
        monkeypatch.setattr(working_set, name, size)


@pytest.mark.parametrize("params", [*PARAMS[:3], [1, 1, 0.05]])  # In the last, most rows are free.
def test_blocks_reach_the_same_solution(params, monkeypatch):
    use_small_blocks(monkeypatch)
    X, y = table(500)
    found = solve_svr(X, 1e3 * y + 1e6, np.full(500, 1e3 * params[0]), params[1], 1e3 * params[2])
    fitted = (kernel_sums(X, X, found.coef, params[1]) + found.intercept - 1e6) / 1e3
    assert found.violation <= 1
    assert_allclose(fitted, libsvm(*params).fit(X, y).predict(X), atol=5e-3)


def test_blocks_stop_when_their_work_runs_out(monkeypatch):
    use_small_blocks(monkeypatch)
    monkeypatch.setattr(working_set, "_BASE_WORK", 0)
    X, y = table(500)
    found = solve_svr(X, y, np.full(500, 1e7), 0.2, 0.001)
    assert found.violation > 1
    assert np.isfinite(found.coef).all()


def estimate(X, y, weight, params):
    C, gamma, epsilon = params.T
    kernels = np.array([rbf_kernel(X, gamma=value) for value in gamma])
    found = estimate_svrs(kernels, y, weight, C, epsilon, 0.3 / C)
    return np.einsum("pij,pj->pi", kernels, found.coef) + found.intercept[:, None]


def test_estimates_are_near_libsvms():
    X, y = table()
    weight = np.random.default_rng(0).uniform(0.2, 1.8, len(y))
    for params, fitted in zip(PARAMS[:4], estimate(X, y, weight, PARAMS[:4]), strict=True):
        assert np.abs(fitted - libsvm(*params).fit(X, y, weight).predict(X)).mean() < 5e-3


def test_an_estimate_does_not_depend_on_its_batch():
    X, y = table()
    alone = [estimate(X, y, np.ones(len(y)), params[None])[0] for params in PARAMS]
    assert_allclose(estimate(X, y, np.ones(len(y)), PARAMS), alone, atol=1e-12)


def run_race(params, rivals):
    X, y = table()
    folds = [Fold(a, np.ones(len(a)), b, np.ones(len(b))) for a, b in KFold(4).split(X)]

    def judge(fold, fits):
        return -np.sqrt(np.mean((fits.predictions - y[fold.test]) ** 2, axis=1))

    return race(X, y, folds, judge, params, rivals)


def test_race_without_rivals_is_cross_validation():
    X, y = table()
    scoring = "neg_root_mean_squared_error"
    params = PARAMS[[0, 2, 3]]  # The others leave a range of equally good intercepts.
    expected = [cross_val_score(libsvm(*p), X, y, cv=4, scoring=scoring) for p in params]
    assert_allclose(run_race(params, np.full((3, 4), np.nan)), expected, rtol=5e-3)


def test_race_drops_the_loser_and_keeps_the_winner():
    good, poor = run_race(PARAMS[:2], np.full((2, 4), np.nan))
    scores = run_race(PARAMS[:2], np.array([poor, good]))
    assert_allclose(scores[0], good)
    assert np.isnan(scores[1, 1:]).all()


def test_first_guess_is_nearly_as_good_as_a_grid():
    X, y = table()
    low, high = np.array([0.1, 1e-3, 1e-3]), np.array([1e3, 10, 1])
    guesses = guess_parameters(X, y, low, high)
    assert ((low <= guesses) & (guesses <= high)).all()
    grid = [[C, gamma, 0.1] for C in (1, 10, 100) for gamma in (0.01, 0.1, 1)]
    errors = -run_race(np.array([guesses[0], *grid]), np.full((10, 4), np.nan)).mean(axis=1)
    assert errors[0] < 1.1 * errors[1:].min()
