import numpy as np
import pytest
from numpy.testing import assert_array_equal

from annest._solvers.residuals.outliers import clean_targets, fit_resistant

NOISES = {
    "normal": lambda rng, n: rng.normal(5, 1, n),
    "log-normal": lambda rng, n: rng.lognormal(0, 1.5, n),
    "counts": lambda rng, n: rng.poisson(1, n),
    "mostly zero": lambda rng, n: (rng.random(n) < 0.15) * rng.exponential(1, n),
    "rare events": lambda rng, n: rng.random(n) < 0.03,
}


def judged(X, y, expected=None):
    guess = None if expected is None else np.broadcast_to(expected, y.shape)[:, None]
    gross, Y = clean_targets(X, y[:, None], guess, np.ones(len(y)))
    return np.flatnonzero(gross), Y[:, 0]


@pytest.mark.parametrize("n_rows", [12, 100, 2000])
@pytest.mark.parametrize("noise", NOISES)
def test_clean_targets_keep_their_rows_and_their_mean(noise, n_rows):
    n_alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.random((n_rows, 3)), NOISES[noise](rng, n_rows).astype(float)
        gross, cleaned = judged(X, y, y.mean())
        n_alarms += len(gross) > 0
        assert np.delete(cleaned, gross).mean() == pytest.approx(np.delete(y, gross).mean())
    assert n_alarms <= 2


@pytest.mark.parametrize(("n_rows", "n_wrong"), [(9, 1), (20, 1), (100, 5), (5000, 100)])
def test_slipped_decimal_points_are_found_before_any_fit(n_rows, n_wrong):
    rng = np.random.default_rng(0)
    X, y = rng.random((n_rows, 5)), rng.normal(50, 5, n_rows)
    y[:n_wrong] *= 10
    assert_array_equal(judged(X, y)[0], range(n_wrong))


def test_an_error_is_judged_by_the_noise_where_it_lies():
    rng = np.random.default_rng(0)
    X = np.sort(rng.random((1000, 1)), axis=0)
    y = rng.normal(0, np.where(X[:, 0] < 0.8, 0.1, 1))
    y[[100, 900]] = 3.0
    assert judged(X, y, 0.0)[0].tolist() == [100]


def test_the_far_end_of_a_real_tail_is_pulled_in():
    rng = np.random.default_rng(0)
    y = rng.lognormal(0, 1.5, 500)
    gross, cleaned = judged(rng.random((500, 2)), y, y.mean())
    assert not len(gross)
    assert cleaned.max() < y.max() / 2


@pytest.mark.parametrize("cause", ["threshold", "rare category", "far row"])
def test_a_jump_that_one_of_many_inputs_explains_is_kept(cause):
    rng = np.random.default_rng(0)
    X, y = rng.random((500, 20)), rng.normal(size=500)
    if cause == "rare category":
        X[:, 3] = np.arange(500) < 4
    if cause == "far row":
        X[0, 3] = 30
    y += 30 * (X[:, 3] > (0.98 if cause != "far row" else 1))
    assert y.max() > 25
    assert not len(judged(X, y)[0])


def test_wrong_rows_do_not_vouch_for_a_third():
    X = np.arange(200.0)[:, None]
    y = np.random.default_rng(0).normal(size=200)
    y[[98, 100, 102]] = 50
    assert judged(X, y)[0].tolist() == [98, 100, 102]


@pytest.mark.parametrize("n_rows", [300, 5000])
@pytest.mark.parametrize(("error", "n_fits"), [(0, 1), (1e4, 1), (20, 2)])
def test_a_model_is_fitted_again_only_for_errors_that_it_alone_can_show(error, n_fits, n_rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n_rows, 1))
    Y, wrong = 100 * X + rng.normal(size=X.shape), (np.arange(n_rows) % 49 == 0) & (error > 0)
    Y[wrong] += error
    fits = []

    def fit(kept, targets):
        fits.append(np.polyfit(X[kept, 0], targets[kept, 0], 1))
        return lambda rows: np.polyval(fits[-1], X[rows])

    assert_array_equal(fit_resistant(X, Y, np.ones(n_rows), fit).gross, wrong)
    assert len(fits) == n_fits
    assert fits[-1] == pytest.approx([100, 0], abs=0.25)
