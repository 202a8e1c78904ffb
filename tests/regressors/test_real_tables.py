"""Wrong targets, replicates, groups and uneven noise, in all five regressors."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor
from annest.metrics import rmse

QUICK = [
    LMMLPRegressor(n_networks=1, random_state=0),
    GRNNRegressor(),
    RBFNetworkRegressor(),
    ELMRegressor(100, random_state=0),
    PSOSVR(5, max_iter=4, random_state=0),
]


@pytest.fixture(params=QUICK, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


def surface(X):
    return 10 + 3 * X[:, 0] + 2 * np.sin(2 * X[:, 1])


def inputs(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(-1.5, 1.5, (n_rows, 2)), rng


NEW = inputs(1000, seed=9)[0]


def error(model):
    return rmse(surface(NEW), model.predict(NEW))


def is_inside(model, X, y):
    lower, upper = model.predict_interval(X)
    return (lower <= y) & (y <= upper)


def test_wrong_targets_are_named_and_do_not_bend_the_fit(model):
    X, rng = inputs(150)
    y = surface(X) + rng.normal(0, 0.3, 150)
    clean = error(model.fit(X, y))
    assert not model.outliers_.any()
    y[[3, 50, 99]] = [100 * y[3], -y[50], y[99] + 8]
    assert error(model.fit(X, y)) < 1.25 * clean
    assert np.flatnonzero(model.outliers_).tolist() == [3, 50, 99]
    assert np.median(np.diff(model.predict_interval(NEW), axis=0)) < 2
    assert not model.set_params(outliers="keep").fit(X, y).outliers_.any()


@pytest.mark.parametrize(
    "textbook",
    [
        LMMLPRegressor(2, alpha=1.0),
        GRNNRegressor(0.5),
        RBFNetworkRegressor(bandwidth=1.0),
        ELMRegressor(20, alpha=1.0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_given_smoothing_takes_every_row_as_it_is(textbook):
    X = inputs(40)[0]
    y = np.append(surface(X)[1:], 1000)
    assert not textbook.fit(X, y).outliers_.any()
    assert textbook.predict(X).mean() > 20


def test_a_narrow_peak_is_no_outlier(model):
    x = np.linspace(0, 1, 120)[:, None]
    y = 10 * np.exp(-(((x[:, 0] - 0.4) / 0.025) ** 2)) + np.random.default_rng(0).normal(
        0, 0.1, 120
    )
    assert not model.fit(x, y).outliers_.any()


def test_replicates_are_not_taken_for_signal(model):
    specimens, rng = inputs(30)
    X = np.repeat(specimens, 3, axis=0) + rng.normal(0, 0.003, (90, 2))
    y = np.repeat(surface(specimens) + rng.normal(0, 1.5, 30), 3) + rng.normal(0, 0.1, 90)
    of_means = error(model.fit(X.reshape(30, 3, 2).mean(axis=1), y.reshape(30, 3).mean(axis=1)))
    assert error(model.fit(X, y)) < 1.25 * of_means
    assert is_inside(model, NEW, surface(NEW) + rng.normal(0, 1.5, 1000)).mean() > 0.75


def test_groups_keep_a_batch_effect_from_being_learned(model):
    errors, batch = [], np.arange(120) // 8
    for seed in range(4):
        X, rng = inputs(120, seed)
        X[:, 0] = X[batch * 8, 0]  # A batch's setting, along which its noise looks like signal.
        y = surface(X) + rng.normal(0, 1.5, 15)[batch] + rng.normal(0, 0.1, 120)
        labels = [f"batch {i}" for i in batch]
        errors.append([error(model.fit(X, y, groups=groups)) for groups in (None, labels)])
    ungrouped, grouped = np.mean(errors, axis=0)
    assert grouped < 0.85 * ungrouped
    assert is_inside(model, NEW, surface(NEW) + rng.normal(0, 1.5, 1000)).mean() > 0.75


def test_intervals_follow_the_noise_and_widen_away_from_the_data(model):
    X, rng = inputs(250)
    model.fit(X, rng.normal(surface(X), np.exp(X[:, 1])))
    inside = is_inside(model, NEW, rng.normal(surface(NEW), np.exp(NEW[:, 1])))
    assert 0.85 < inside.mean() < 0.96
    assert inside[NEW[:, 1] > 0.9].mean() > 0.8
    quiet, noisy, far = np.diff(model.predict_interval([[0, -1], [0, 1], [9, -1]]), axis=0)[0]
    assert 2 * quiet < noisy < far


def test_out_of_sample_errors_foresee_those_on_new_rows(model):
    X, rng = inputs(200)
    y, weight = surface(X) + rng.normal(size=200), np.arange(200) % 50 > 0
    expected = model._fit_out_of_sample(X, y, weight)[:, 0]
    assert rmse(y, expected) > rmse(y, model.predict(X))
    assert rmse(y, expected) == pytest.approx(np.hypot(error(model), 1), rel=0.12)
    assert_allclose(expected[~weight], model.predict(X[~weight]))


def test_bad_arguments_are_named(model):
    X = inputs(12)[0]
    with pytest.raises(ValueError, match="groups must have 12 labels"):
        model.fit(X, surface(X), groups=[1, 2])
    with pytest.raises(ValueError, match="one group only"):
        model.fit(X, surface(X), groups=np.ones(12))
    with pytest.raises(ValueError, match="two distinct rows"):
        model.fit(X[:1], [1.0]).predict_interval(X)
    with pytest.raises(ValueError, match="coverage must be"):
        model.predict_interval(X, coverage=90)
    with pytest.raises(ValueError, match="outliers must be one of 'auto', 'keep'"):
        model.set_params(outliers="drop").fit(X, surface(X))


def test_intervals_are_the_same_whenever_they_are_first_asked_for(model):
    X, rng = inputs(40)
    y = rng.normal(surface(X))
    plain = LMMLPRegressor(3, alpha=0, max_iter=5, random_state=0)
    for regressor in (model, plain):
        at_once = clone(regressor).fit(X, y).predict_interval(NEW)
        X_own, y_own = X.copy(), y.copy()
        regressor.fit(X_own, y_own)
        X_own[:], y_own[:] = 0.0, 0.0
        assert_array_equal(pickle.loads(pickle.dumps(regressor)).predict_interval(NEW), at_once)


def test_verbose_shows_progress(model, capsys):
    X = inputs(20)[0]
    quiet = model.fit(X, surface(X)).predict(NEW)
    assert_array_equal(model.set_params(verbose=True).fit(X, surface(X)).predict(NEW), quiet)
    assert "it/s" in capsys.readouterr().err


def test_the_network_validates_on_whole_groups():
    X, batch = inputs(60)[0], np.arange(60) % 10
    model = LMMLPRegressor(2, alpha=0, early_stopping=True).fit(X, surface(X), groups=batch)
    assert model.validation_mask_.sum() == 12
    assert len(set(batch[model.validation_mask_])) == 2


def test_the_network_gives_unordered_codes_effects_of_their_own():
    settings, rng = inputs(600)
    machine, effect = 1000 + 3 * rng.integers(0, 30, 600), rng.normal(0, 3, 1100)
    X, y = np.column_stack([settings, machine]), surface(settings) + effect[machine]
    model = LMMLPRegressor(n_networks=1, random_state=0).fit(
        X[:300], y[:300] + rng.normal(0, 0.3, 300)
    )
    assert model.coded_.tolist() == [2]
    assert rmse(y[300:], model.predict(X[300:])) < 0.25
    assert model.predict([[0, 0, 1001]])[0] == pytest.approx(10 + effect[machine].mean(), abs=0.7)
    assert not len(model.fit(X[:300], surface(X[:300]) + np.sin(machine[:300] / 9)).coded_)


def test_the_rbf_network_reads_a_faint_direction_of_collinear_inputs():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(200, 4))
    X = (hidden * [1, 1, 1, 0.003]) @ rng.normal(size=(4, 40))
    model = RBFNetworkRegressor().fit(X[:80], hidden[:80, 3] + rng.normal(0, 0.1, 80))
    assert model.score(X[80:], hidden[80:, 3]) > 0.9


def test_the_elm_does_not_swing_to_reach_far_rows():
    errors = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(0, 1.5, (600, 2))
        y = X.sum(axis=1) * rng.lognormal(0, 0.3, 600)
        models = ELMRegressor(100, random_state=0), Ridge()
        errors.append([rmse(y[100:], m.fit(X[:100], y[:100]).predict(X[100:])) for m in models])
    assert np.divide(*np.mean(errors, axis=0)) < 1.5


def test_a_streams_intervals_follow_it_and_its_old_arrays_stay_as_they_were():
    X, rng = inputs(3000)
    X[:10, 1], y = 0.0, surface(X) + rng.normal(size=3000)
    model = ELMRegressor(30, weight_scale=1.0, random_state=0).partial_fit(X[:10], y[:10])
    old = {
        name: (value, value.copy())
        for name, value in vars(model).items()
        if isinstance(value, np.ndarray)
    }
    for rows in np.array_split(np.arange(10, 3000), 40):
        model.partial_fit(X[rows], y[rows])
    for name, (value, copy) in old.items():
        assert_array_equal(value, copy, err_msg=name)
    assert is_inside(model, NEW, rng.normal(surface(NEW))).mean() == pytest.approx(0.9, abs=0.035)


def test_a_large_elm_is_summed_in_float32_only_where_that_is_harmless(monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 8))
    for n_features in (8, 2):  # Units of two inputs are nearly collinear.
        data = X[:, :n_features], np.sin(X[:, 0]) + X[:, 1] ** 2
        model = ELMRegressor(60, alpha=1e-6, weight_scale=1.0, random_state=0)
        exact = model.fit(*data).predict(data[0])
        with monkeypatch.context() as large:
            large.setattr("annest._solvers.layers.random_layer._MANY_UNITS", 0)
            assert_allclose(model.fit(*data).predict(data[0]), exact, atol=1e-3)


def test_far_more_folds_than_rows_are_refused():
    X = inputs(30)[0]
    with pytest.raises(ValueError, match="cv=1,000 asks for more folds than the 30"):
        PSOSVR(cv=1000).fit(X, surface(X))
