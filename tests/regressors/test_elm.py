import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

from annest import ELMRegressor
from annest._solvers.layers import random_layer

FUNCTIONS = {
    "tanh": np.tanh,
    "logistic": expit,
    "relu": lambda z: np.maximum(z, 0),
    "sine": np.sin,
    "threshold": lambda z: 1.0 * (z > 0),
}


def friedman(n_rows, seed=0):
    X, y = make_friedman1(n_rows, 6, noise=1, random_state=seed)
    return 3 * (X - 0.5), y


def error(model):
    X, y = friedman(1000, seed=1)
    return root_mean_squared_error(y, model.predict(X))


@pytest.mark.parametrize("n_rows", [20, 5000])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_it_equals_ridge_on_its_hidden_layer(activation, n_rows):
    X, y = friedman(n_rows)
    weight = np.random.default_rng(0).uniform(0.5, 2, n_rows)
    model = ELMRegressor(40, activation=activation, alpha=0.3, weight_scale=2, random_state=0)
    model.fit(X, y, weight)
    scaled = (X - model.x_mean_) / model.x_scale_
    hidden = FUNCTIONS[activation](scaled @ model.hidden_coef_ + model.hidden_intercept_)
    design = np.hstack([hidden, scaled * np.sqrt(40 / 6) / 2])
    assert_allclose(model.predict(X), Ridge(0.3).fit(design, y, weight).predict(design))
    assert (model.n_hidden_, model.alpha_, model.weight_scale_) == (40, 0.3, 2)


@pytest.mark.parametrize("activation", FUNCTIONS)
def test_every_activation_beats_a_linear_model_with_no_tuning(activation):
    model = ELMRegressor(activation=activation, random_state=0).fit(*friedman(400))
    assert error(model) < 0.85 * error(Ridge().fit(*friedman(400)))


def test_as_many_units_as_rows_cause_no_spike():
    errors = [
        error(ELMRegressor(n_hidden, weight_scale=1, random_state=0).fit(*friedman(100)))
        for n_hidden in (50, 90, 93, 94, 99, 100, 101, 200)
    ]
    assert max(errors) < 1.15 * errors[0]


def test_learned_settings_can_be_given_back():
    X, y = friedman(200)
    model = ELMRegressor(random_state=0).fit(X, y)
    names = "n_hidden", "alpha", "weight_scale", "relevance"
    again = clone(model).set_params(**{name: getattr(model, name + "_") for name in names})
    assert_allclose(again.fit(X, y).predict(X), model.predict(X), rtol=1e-6)
    assert model.relevance_.argmin() == 5


def test_the_weight_scale_finds_fast_waves():
    X = np.random.default_rng(0).uniform(size=(1500, 2))
    y = np.sin(25 * X[:, 0]) * np.cos(15 * X[:, 1])
    assert ELMRegressor(random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95


@pytest.mark.parametrize("alpha", [0.1, "auto"])
@pytest.mark.parametrize("size", [1, 17, 60])
def test_batches_equal_one_fit(size, alpha):
    X, y = friedman(120)
    Y, weight = np.column_stack([y, X[:, 0] ** 2]), np.random.default_rng(0).uniform(0.5, 2, 120)
    X[:60, 2] = 0.7
    whole = ELMRegressor(50, alpha=alpha, weight_scale=1, scale=False, random_state=0)
    model = clone(whole)
    for start in range(0, 120, size):
        model.partial_fit(*(part[start : start + size] for part in (X, Y, weight)))
    assert_allclose(model.predict(X), whole.fit(X, Y, weight).predict(X), atol=1e-7)
    assert model.alpha_ == pytest.approx(whole.alpha_)


def test_a_stream_keeps_its_first_layer_and_its_size():
    model = ELMRegressor(100, random_state=0).fit(*friedman(200))
    first = pickle.loads(pickle.dumps(model))
    for seed in range(2, 10):
        model.partial_fit(*friedman(300, seed))
    assert_array_equal(model.hidden_coef_, first.hidden_coef_)
    assert_array_equal(model.x_scale_, first.x_scale_)
    errors_kept = 1000 * 8 * (model.n_features_in_ + 3)
    assert len(pickle.dumps(model)) < len(pickle.dumps(first)) + errors_kept
    assert error(model) < error(first)
    assert_array_equal(model.fit(*friedman(200)).output_coef_, first.output_coef_)


def test_a_column_that_starts_to_vary_later_is_learned_in_any_units():
    X, y = friedman(600)
    y[:300] -= 10 / 3 * X[:300, 3]
    X[:300, 3] = 0
    predictions = []
    for unit in (1, 1e6):
        table = X * [1, 1, 1, unit, 1, 1]
        model = ELMRegressor(random_state=0).partial_fit(table[:300], y[:300])
        model.partial_fit(table[300:], y[300:])
        assert model.score(table[300:], y[300:]) > 0.9
        predictions.append(model.predict(table))
    assert_allclose(*predictions, rtol=1e-6)


@pytest.mark.parametrize("alpha", [0, 1e-7, 1, "auto"])
def test_float32_sums_are_as_accurate(alpha):
    X, y = friedman(22_000)
    model = ELMRegressor(200, alpha=alpha, weight_scale=1, random_state=0)
    assert error(model.fit(X.astype(np.float32), y)) < 1.01 * error(model.fit(X, y))


@pytest.mark.parametrize("activation", ["tanh", "sine"])
def test_float32_activations_barely_move_the_fit(activation, monkeypatch):
    X, _ = friedman(5000)
    y = np.sin(X[:, 0]) * X[:, 1]
    model = ELMRegressor(300, activation=activation, weight_scale=0.5, random_state=0)
    exact = model.fit(X, y).predict(X)
    monkeypatch.setattr(random_layer, "_MANY_UNITS", 0)
    assert 0 < np.abs(model.fit(X, y).predict(X) - exact).max() < 1e-3 * y.std()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_hidden": 0}, "n_hidden must be an integer"),
        ({"n_hidden": 10**8}, "100,000,000 hidden units.*GiB.*Lower n_hidden"),
        ({"activation": "step"}, "activation must be one of"),
        ({"alpha": -1}, "alpha must be"),
        ({"weight_scale": 0}, "weight_scale must be"),
        ({"relevance": [1, 2]}, "2 values, but X has 6 features"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        ELMRegressor(**parameters).fit(*friedman(20))
