import numpy as np
import pytest
from numpy.testing import assert_allclose

from annest._solvers.residuals.noise import fit_noise, noise_quantiles, noise_std


def fitted(X, errors, expected=None):
    expected = np.zeros((len(X), 1)) if expected is None else expected[:, None]
    return fit_noise(X, expected + errors[:, None], expected, np.ones(len(X)))


def std_at(noise, X):
    return noise_std(noise, np.array(X, dtype=float), np.zeros((len(X), 1)))[:, 0]


def test_even_noise_gets_an_even_band():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 5))
    assert_allclose(std_at(fitted(X, rng.normal(0, 3, 1000)), X), 3, rtol=0.1)


@pytest.mark.parametrize("n_features", [1, 80])
def test_the_one_input_that_moves_the_noise_is_found(n_features):
    rng = np.random.default_rng(0)
    X = rng.random((1000, n_features))
    std = np.exp(-4 * np.abs(X[:, -1] - 0.5))
    assert np.median(np.abs(std_at(fitted(X, rng.normal(0, std)), X) / std - 1)) < 0.15


def test_a_left_out_mean_does_not_give_its_error_away():
    rng = np.random.default_rng(0)
    y = rng.lognormal(0, 1.5, 400)
    expected = (y.sum() - y) / 399
    assert 0 not in fitted(np.empty((400, 0)), y - expected, expected)["ramps"]["column"]


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_each_end_of_an_interval_follows_its_own_tail(coverage):
    rng = np.random.default_rng(0)
    X, errors = rng.random((22_000, 1)), rng.exponential(size=22_000) - 1
    noise = fitted(X[:2000], errors[:2000])
    low, high = np.outer(noise_quantiles(noise, coverage), std_at(noise, X))
    assert np.mean(errors > high) == pytest.approx((1 - coverage) / 2, rel=0.15, abs=0.004)
    assert np.mean(errors < low) <= 1.2 * (1 - coverage) / 2


@pytest.mark.parametrize("n_rows", [2, 5, 20])
def test_few_errors_still_give_the_coverage(n_rows):
    rng, inside = np.random.default_rng(0), []
    for _ in range(200):
        noise = fitted(np.zeros((n_rows, 1)), rng.normal(size=n_rows))
        low, high = np.ravel(noise_quantiles(noise, 0.9)) * std_at(noise, [[0]])
        new = rng.normal(size=100)
        inside.append(np.mean((low <= new) & (new <= high)))
    assert 0.88 <= np.mean(inside) <= 0.93 + 0.2 / n_rows


def test_the_band_widens_beyond_the_rows_and_in_a_hole_among_them():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 1, 200), rng.uniform(3, 4, 200))
    noise = fitted(x[:, None], rng.normal(0, 0.1, 400), x)
    inside, hole, near, far = std_at(noise, [[0.5], [2], [4.5], [9]])
    assert inside == pytest.approx(0.1, rel=0.15)
    assert 3 * inside < near < hole < far
