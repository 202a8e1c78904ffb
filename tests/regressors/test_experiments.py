"""Small laboratory tables: designs, replicates and slips of the pen."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from annest import (
    PSOSVR,
    ELMRegressor,
    GRNNRegressor,
    LMMLPRegressor,
    RBFNetworkRegressor,
    TableRegressor,
)
from annest.metrics import rmse

MODELS = [
    TableRegressor(),
    LMMLPRegressor(random_state=0),
    GRNNRegressor(),
    RBFNetworkRegressor(),
    ELMRegressor(random_state=0),
    PSOSVR(random_state=0),
]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


def grid(n_levels, n_factors, copies=1):
    return np.array(list(product(np.linspace(-1, 1, n_levels), repeat=n_factors)) * copies)


def dome(X):
    return 80 - 10 * (X[:, 0] - 0.4) ** 2 - 6 * (X[:, 1] + 0.4) ** 2 + 2 * X[:, 0] * X[:, -1]


def wave(X):
    return 50 + 10 * np.sin(3 * X[:, 0]) + 8 * X[:, 1] ** 2


def measured(truth, noise=0.3):
    return truth + np.random.default_rng(0).normal(0, noise, len(truth))


CUBE = grid(3, 3)
DESIGNS = {
    "3x3": grid(3, 2),
    "3x3 three times": grid(3, 2, 3),
    "3x3x3 three times": grid(3, 3, 3),
    "3x3x3 as measured": CUBE + np.random.default_rng(1).normal(0, 0.02, CUBE.shape),
    "4x4": grid(4, 2),
    "central composite": np.r_[grid(2, 2), 1.414 * np.eye(2), -1.414 * np.eye(2), np.zeros((5, 2))],
}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_table_model_is_right_between_the_levels(design):
    X = DESIGNS[design]
    new = np.random.default_rng(2).uniform(-1, 1, (300, X.shape[1]))
    table = TableRegressor().fit(X, measured(dome(X)))
    assert rmse(dome(new), table.predict(new)) < 0.4
    (lower, upper), y = table.predict_interval(new), measured(dome(new))
    assert np.mean((lower < y) & (y < upper)) > 0.85
    assert np.median(np.subtract(*table.predict_interval(X)[::-1])) < np.median(upper - lower) < 5


@pytest.mark.parametrize("copies", [2, 12])
def test_repeating_a_design_does_not_hurt(model, copies):
    new = np.random.default_rng(2).uniform(-1, 1, (300, 2))
    once, repeated = (
        rmse(dome(new), model.fit(X, measured(dome(X))).predict(new))
        for X in (grid(3, 2), grid(3, 2, copies))
    )
    assert repeated < once + 0.5


def test_repeated_settings_with_no_order_are_still_learned(model):
    codes, effects = np.tile(np.arange(6), 10), np.array([4.0, -5, 3, -2, 5, -4])
    model.fit(codes[:, None], measured(effects[codes]))
    assert_allclose(model.predict(codes[:6, None]), effects, atol=0.4)


@pytest.mark.parametrize("n_rows", [12, 20])
def test_a_decimal_point_that_slipped_downwards_is_mostly_found(model, n_rows):
    marked = []
    for seed in range(4):
        X = np.random.default_rng(seed).random((n_rows, 2))
        y = measured(wave(X), 0.5)
        y[3] /= 10
        marked += np.flatnonzero(model.fit(X, y).outliers_).tolist()
    assert marked in ([3] * 3, [3] * 4)


def test_a_reading_far_from_its_twins_is_found(model):
    X = np.repeat(np.random.default_rng(1).random((12, 2)), 3, axis=0)
    y = measured(wave(X), 0.5)
    assert not model.fit(X, y).outliers_.any()
    y[4] += 10
    assert np.flatnonzero(model.fit(X, y).outliers_).tolist() == [4]
