import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import root_mean_squared_error

from annest import GRNNRegressor


def test_a_far_query_gets_the_nearest_target():
    model = GRNNRegressor(0.4).fit([[0], [1]], [10, 20])
    assert_allclose(model.predict([[100], [-1e6], [1e300]]), [20, 10, 20])


def test_rounding_never_carries_a_prediction_out_of_range():
    rng = np.random.default_rng(0)
    for _ in range(10):
        X, y = rng.normal(size=(30, 1)), np.maximum(rng.normal(size=30), 0)
        predicted = GRNNRegressor(0.01).fit(X, y).predict(X)
        assert 0 <= predicted.min() < predicted.max() <= y.max()


def test_showing_a_model_does_not_compute_its_loo_predictions():
    model = GRNNRegressor().fit(*make_friedman1(20, random_state=0))
    inspect.getmembers(model)
    assert "loo_predictions_" not in vars(model)


def test_it_equals_matlabs_newgrnn():
    model = GRNNRegressor(0.84928, scale=False).fit([[1], [2], [3]], [2.0, 4.1, 5.9])
    assert model.predict([[1.5]])[0] == pytest.approx(3.3666, abs=1e-4)


def test_it_equals_a_double_loop():
    rng = np.random.default_rng(0)
    X, Y, weight = rng.normal(size=(30, 2)) * [1, 50], rng.normal(size=(30, 2)), rng.random(30)
    model = GRNNRegressor([0.5, 2]).fit(X, Y, weight)
    width = model.x_scale_ * [0.5, 2]
    for query in X[:5] + 0.3:
        kernel = [
            w * np.exp(-np.sum(((query - x) / width) ** 2) / 2)
            for x, w in zip(X, weight, strict=True)
        ]
        assert_allclose(model.predict([query])[0], np.average(Y, 0, kernel))


def test_unscaled_inputs_far_from_zero_lose_no_precision():
    X, y = make_friedman1(50, random_state=0)
    near, far = (GRNNRegressor(0.3, scale=False).fit(X + at, y).predict(X + at) for at in (0, 1e8))
    assert_allclose(far, near, rtol=1e-5)


@pytest.mark.parametrize(("bandwidth", "expected"), [(1e-300, [10, 20]), (1e300, [15, 15])])
def test_extreme_bandwidths_give_their_limits(bandwidth, expected):
    model = GRNNRegressor(bandwidth).fit([[0], [1]], [10, 20])
    assert_allclose(model.predict([[0.4], [0.6]]), expected)


@pytest.mark.parametrize(
    ("bandwidth", "message"),
    [
        ([1, 2, 3], "3 values, but X has 2 features"),
        ([1, 0], r"bandwidth\[1\] must be a finite number above 0"),
        (np.nan, "bandwidth must be a finite number"),
        (None, "bandwidth must be a finite number"),
        ("scott", "'auto', 'isotropic'"),
    ],
)
def test_a_bad_bandwidth_is_named(bandwidth, message):
    with pytest.raises(ValueError, match=message):
        GRNNRegressor(bandwidth).fit([[0, 1], [1, 0]], [1, 2])


def test_loo_predictions_equal_refits_without_any_copy_of_the_row():
    X, y = make_friedman1(20, random_state=0)
    X, y = np.vstack([X, X[:3]]), np.append(y, y[:3])
    weight = np.random.default_rng(0).integers(0, 3, len(y))
    weight[-3:] = weight[:3] = 1
    model = GRNNRegressor(0.5, scale=False)
    expected = [
        model.fit(X[y != t], y[y != t], weight[y != t]).predict([x])[0]
        for x, t in zip(X, y, strict=True)
    ]
    assert model.loo_predictions_.shape != y.shape
    assert_allclose(model.fit(X, y, weight).loo_predictions_, expected)
    with pytest.raises(NotFittedError):
        _ = GRNNRegressor().loo_predictions_


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("bandwidth", ["auto", "isotropic"])
def test_learned_bandwidths_can_be_given_back(bandwidth, scale):
    X, y = make_friedman1(80, 6, random_state=0)
    X = np.column_stack([X * np.arange(1, 7), np.ones(80)])
    model = GRNNRegressor(bandwidth, scale=scale).fit(X, y)
    assert (np.ptp(model.bandwidth_) == 0) == (bandwidth == "isotropic")
    again = GRNNRegressor(model.bandwidth_, scale=scale).fit(X, y)
    assert_allclose(again.predict(X + 0.1), model.predict(X + 0.1))


def test_importances_select_the_useful_features():
    X, y = make_friedman1(600, 12, noise=0.5, random_state=0)
    selector = SelectFromModel(GRNNRegressor()).fit(X, y)
    assert_array_equal(selector.get_support(indices=True), range(5))
    assert selector.estimator_.feature_importances_.sum() == pytest.approx(1)


def test_many_bandwidths_do_not_fit_the_noise_of_few_rows():
    rng = np.random.default_rng(0)
    errors = []
    for _ in range(10):
        X, y = rng.normal(size=(340, 15)), rng.normal(size=340)
        model = GRNNRegressor().fit(X[:40], y[:40])
        errors.append(root_mean_squared_error(y[40:], model.predict(X[40:])))
    assert np.mean(errors) < 1.1


def test_a_factorial_design_does_not_trap_the_search(data_home):
    table = np.random.default_rng(0).permutation(np.loadtxt(data_home / "yacht.txt"))
    X, y = table[:, :-1], table[:, -1]
    model = GRNNRegressor().fit(X[:240], y[:240])
    assert root_mean_squared_error(y[240:], model.predict(X[240:])) < 2.5


def test_many_useless_inputs_do_not_drive_the_useful_ones_to_nearest_neighbour():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 100))
    y = np.sin(X[:, :3].sum(axis=1) / 2) + 0.1 * rng.normal(size=1500)
    model = GRNNRegressor().fit(X[:1000], y[:1000])
    assert model.bandwidth_.min() > 0.05
    assert model.score(X[1000:], y[1000:]) > 0.94


def test_std_follows_the_noise_and_grows_far_from_the_data():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 6, size=(2000, 1))
    y = 100 * (np.sin(X[:, 0]) + np.where(X[:, 0] < 3, 0.1, 0.4) * rng.normal(size=2000))
    model = GRNNRegressor().fit(X[:1000], y[:1000])
    mean, std = model.predict(X[1000:], return_std=True)
    assert_allclose(mean, model.predict(X[1000:]))
    assert 0.85 < np.mean(np.abs(y[1000:] - mean) < 1.645 * std) < 0.95
    quiet, noisy, far = model.predict([[1.5], [4.5], [60]], return_std=True)[1]
    assert_allclose([quiet, noisy], [10, 40], rtol=0.3)
    assert far >= y[:1000].std()


def test_std_has_a_column_per_output_and_is_zero_for_a_constant_one():
    X, y = make_friedman1(40, random_state=0)
    _, std = GRNNRegressor().fit(X, np.column_stack([y, np.ones(40)])).predict(9 * X, True)
    assert std[:, 0].min() > 0
    assert_array_equal(std[:, 1], 0)


def test_influential_rows_rebuild_the_prediction():
    X, y = make_friedman1(20, random_state=0)
    X, y, weight = np.vstack([X, X[:2]]), np.append(y, y[:2]), np.ones(22)
    weight[5] = 0
    model = GRNNRegressor(2.0).fit(X, y, weight)
    weights, indices = model.influential_rows(X[:3], 100)
    assert sorted(indices[0]) == [*range(5), *range(6, 20)]
    assert_array_equal(indices[:, 0], [0, 1, 2])
    assert_allclose((weights * y[indices]).sum(axis=1), model.predict(X[:3]))
    assert_allclose(model.influential_rows(X[:3])[0], weights[:, :5])


def test_influential_rows_of_a_truth_table_carry_all_their_copies():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (100, 1))
    model = GRNNRegressor(1.0).fit(X[:-300], (X[:, 0] ^ X[:, 1])[:-300])
    weights, indices = model.influential_rows([[0.5, 0.5]])
    assert sorted(indices[0]) == [0, 1, 2, 3]
    assert_allclose(weights, 0.25)
