import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error
from sklearn.metrics.pairwise import rbf_kernel

from annest import RBFNetworkRegressor
from annest._solvers.layers import radial_layer


def friedman(n_rows, seed=0):
    return make_friedman1(n_rows, 7, noise=1, random_state=seed)


def error(model):
    X, y = friedman(1000, seed=1)
    return np.sqrt(mean_squared_error(y, model.predict(X)))


def test_it_equals_a_refit_per_candidate():
    X, y = friedman(30)
    weight, kernel = np.random.default_rng(0).uniform(0.5, 2, 30), rbf_kernel(X, gamma=2)

    def fitted(columns):
        return LinearRegression().fit(kernel[:, columns], y, weight).predict(kernel[:, columns])

    chosen = []
    for _ in range(5):
        chosen.append(min(range(30), key=lambda c: weight @ (y - fitted([*chosen, c])) ** 2))
    model = RBFNetworkRegressor(5, bandwidth=0.5, alpha=0, scale=False).fit(X, y, weight)
    assert_allclose(model.centers_, X[chosen])
    assert_allclose(model.predict(X), fitted(chosen))


def test_the_penalty_is_kernel_ridge_regressions():
    X, y = friedman(30)
    model = RBFNetworkRegressor(30, bandwidth=0.5, alpha=0.2, scale=False).fit(X, y)
    kernel = rbf_kernel(X, gamma=2)
    system = np.block([[kernel + 0.2 * np.eye(30), np.ones((30, 1))], [np.ones(30), 0]])
    solution = np.linalg.solve(system, np.append(y, 0))
    assert_allclose(model.predict(X), kernel @ solution[:-1] + solution[-1])


def test_the_attributes_reproduce_predict():
    X, y = friedman(200)
    model = RBFNetworkRegressor().fit(X, y)
    width = model.bandwidth_ * model.x_scale_ / model.relevance_
    hidden = rbf_kernel(X / width, model.centers_ / width, gamma=0.5)
    scaled = hidden @ model.output_coef_ + model.output_intercept_
    assert_allclose(model.predict(X), (scaled * model.y_scale_ + model.y_mean_)[:, 0], rtol=1e-6)
    assert set(np.argsort(model.relevance_)[:2]) == {5, 6}
    assert error(model) < 1.5


def test_it_finds_how_many_bumps_there_are():
    X = np.linspace(0, 10, 101)[:, None]
    y = rbf_kernel(X, [[2], [5], [8]], gamma=2) @ [3, -2, 1]
    model = RBFNetworkRegressor(bandwidth=0.5, scale=False).fit(X, y)
    assert_allclose(model.centers_, [[2], [5], [8]])


@pytest.mark.parametrize(("n_centers", "expected"), [(2, 2), (150, 150), (10**9, 200)])
def test_a_given_number_of_centres_is_kept_even_if_most_add_nothing(n_centers, expected):
    X = np.repeat(np.linspace(0, 1, 200), 2)[:, None]
    y = X[:, 0] + 0.1 * np.random.default_rng(0).normal(size=400)
    model = RBFNetworkRegressor(n_centers).fit(X, y)
    assert model.n_centers_ == len(np.unique(model.centers_)) == expected
    assert np.abs(model.predict(X) - X[:, 0]).max() < 0.1


def test_it_stops_at_the_goal():
    X, y = friedman(100)
    model = RBFNetworkRegressor(bandwidth=2, alpha=0, goal=1.5).fit(X, y)
    fewer = RBFNetworkRegressor(model.n_centers_ - 1, bandwidth=2, alpha=0).fit(X, y)
    assert mean_squared_error(y, model.predict(X)) <= 1.5 < mean_squared_error(y, fewer.predict(X))


def test_a_few_rows_of_noise_are_not_interpolated():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 5)), rng.normal(size=20)
    assert RBFNetworkRegressor(bandwidth=2).fit(X, y).n_centers_ < 13


def test_weights_are_fitted_on_the_rows_that_selection_skips(monkeypatch):
    monkeypatch.setattr(radial_layer, "MAX_ROWS", 100)
    X, y = friedman(3000)
    model = RBFNetworkRegressor(20, bandwidth=1, alpha=0, scale=False).fit(X, y)
    hidden = rbf_kernel(X, model.centers_, gamma=0.5)
    assert_allclose(model.predict(X), LinearRegression().fit(hidden, y).predict(hidden), atol=1e-6)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_centers": 2.5}, "n_centers must be an integer"),
        ({"n_centers": 10_000}, "GiB.*Lower n_centers"),
        ({"bandwidth": -1}, "bandwidth must be"),
        ({"alpha": "none"}, "alpha must be"),
        ({"goal": -1}, "goal must be"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        RBFNetworkRegressor(**parameters).fit(*friedman(20_000))


@pytest.mark.parametrize("half_life", [3, 8])
@pytest.mark.parametrize("seed", [2, 3, 4])
def test_steep_recency_weights_do_not_spoil_the_tuning(half_life, seed):
    X, y = friedman(300, seed)
    model = RBFNetworkRegressor().fit(X, y, 0.5 ** (np.arange(300) / half_life))
    assert error(model) < 0.7 * y.std()


def test_light_rows_that_are_noisy_stay_light():
    X, y = friedman(400)
    weight = np.random.default_rng(0).lognormal(0, 3, 400)
    y += np.random.default_rng(1).normal(size=400) * np.maximum(weight**-0.5 - 1, 0)
    assert error(RBFNetworkRegressor().fit(X, y, weight)) < 2


def test_the_fit_obeys_the_given_weights_and_a_noisy_output_spoils_no_other():
    X, y = friedman(200)
    Y = np.column_stack([y, X[:, 0] + np.random.default_rng(0).normal(size=200)])
    weight = 0.5 ** (np.arange(200) / 8)
    model = RBFNetworkRegressor().fit(X, Y, weight)
    assert_allclose(weight @ (model.predict(X) - Y), 0, atol=1e-6)
    queries, truth = friedman(1000, seed=1)
    assert np.std(model.predict(queries)[:, 0] - truth) < 0.7 * truth.std()
