"""The promises that all five regressors make."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor
from annest.metrics import rmse

CLASSES = [LMMLPRegressor, GRNNRegressor, RBFNetworkRegressor, ELMRegressor, PSOSVR]


def seeded(cls):
    return cls(random_state=0) if "random_state" in cls().get_params() else cls()


def table(n_rows=80, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, np.sin(X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=n_rows)


X, y = table()
X_NEW, Y_NEW = table(300, seed=1)


@pytest.fixture(scope="module", params=CLASSES, ids=lambda cls: cls.__name__)
def fitted(request):
    return seeded(request.param).fit(X, y)


@pytest.fixture
def model(fitted):
    return clone(fitted)


@parametrize_with_checks([cls() for cls in CLASSES])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one of the checks skips itself.
    check(estimator)


def test_is_good_with_no_arguments(fitted):
    assert fitted.score(X_NEW, Y_NEW) > 0.88


@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [([1e-3, 1, 1e6], 0, 1e-6, 0), (1, 1000, 1, 0), (1, 0, 1, 1e9)],
)
def test_units_change_only_the_units(model, fitted, x_scale, x_shift, y_scale, y_shift):
    model.fit(X * x_scale + x_shift, y * y_scale + y_shift)
    found = (model.predict(X_NEW * x_scale + x_shift) - y_shift) / y_scale
    # Near 1e9, y itself is rounded to 1e-7.
    assert_allclose(found, fitted.predict(X_NEW), atol=1e-2 if y_shift else 1e-6)


def test_integers_equal_floats(model):
    ratings = np.clip(np.round(X + 2.5), 0, 5)
    expected = model.fit(ratings, y).predict(ratings)
    assert_array_equal(model.fit(ratings.astype(int), y).predict(ratings.astype(int)), expected)


def test_float32_is_as_accurate(model, fitted):
    found = model.fit(X.astype("f"), y.astype("f")).predict(X_NEW.astype("f"))
    assert rmse(Y_NEW, found) < 1.1 * rmse(Y_NEW, fitted.predict(X_NEW))


def test_a_constant_column_is_ignored(model, fitted):
    model.fit(np.insert(X, 1, 0.3, axis=1), y)
    found = model.predict(np.insert(X_NEW, 1, 0.3, axis=1))
    assert rmse(Y_NEW, found) < 1.2 * rmse(Y_NEW, fitted.predict(X_NEW))
    assert_allclose(model.predict(np.insert(X_NEW, 1, 500, axis=1)), found, atol=1e-8)


def test_a_constant_target_is_predicted_exactly(model):
    assert_array_equal(model.fit(X, np.full(len(X), 0.7)).predict(X_NEW), 0.7)


def test_doubling_every_row_changes_little(model, fitted):
    found = model.fit(np.tile(X, (2, 1)), np.tile(y, 2)).predict(X_NEW)
    assert rmse(Y_NEW, found) == pytest.approx(rmse(Y_NEW, fitted.predict(X_NEW)), rel=0.05)


@pytest.mark.parametrize("weight", [1 / 80, 1e6])
def test_scaling_all_weights_changes_little(model, fitted, weight):
    found = model.fit(X, y, sample_weight=np.full(len(X), weight)).predict(X_NEW)
    assert rmse(Y_NEW, found) == pytest.approx(rmse(Y_NEW, fitted.predict(X_NEW)), rel=0.05)


@pytest.mark.parametrize(("n_inputs", "n_rows"), [(2, 4), (3, 7)])
def test_xor_is_learned(model, n_inputs, n_rows):
    corners = np.indices([2] * n_inputs).reshape(n_inputs, -1).T[:n_rows]
    xor = corners[:, -1] ^ corners[:, -2]
    model.fit(np.tile(corners, (100, 1)), np.tile(xor, 100))
    assert_allclose(model.predict(corners), xor, atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_line_has_no_wiggle(model, seed):
    x, grid = np.linspace(0, 1, 30)[:, None], np.linspace(0, 1, 200)[:, None]
    model.fit(x, 3 * x[:, 0] + np.random.default_rng(seed).normal(0, 0.3, 30))
    assert rmse(3 * grid[:, 0], model.predict(grid)) < 0.2


def test_a_very_wide_table_needs_little_memory(model):
    wide = np.random.default_rng(0).normal(size=(20, 2000))
    tracemalloc.start()
    found = model.fit(wide, wide[:, 0]).predict(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(found).all()
    assert peak < 100e6


@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_shapes_follow_y(model):
    assert model.fit(X, y[:, None]).predict(X).shape == (80,)
    Y = np.column_stack([y, 1000 * X[:, 2]])
    if isinstance(model, PSOSVR):
        with pytest.raises(ValueError, match="1d array"):
            model.fit(X, Y)
    else:
        assert model.fit(X, Y).predict(X).shape == (80, 2)
        assert model.score(X_NEW, np.column_stack([Y_NEW, 1000 * X_NEW[:, 2]])) > 0.75


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def test_frames_are_checked_by_name(model, fitted, frame):
    def named(values, names="abc"):
        return frame(dict(zip(names, values.T, strict=False)))

    model.fit(named(X), y)
    assert_allclose(model.predict(named(X_NEW)), fitted.predict(X_NEW), atol=1e-8)
    with pytest.raises(ValueError, match="same order"):
        model.predict(named(X, "bac"))
    with pytest.raises(ValueError, match="now missing:\n- c"):
        model.predict(named(X, "ab"))
    for bad, word in [(np.nan, "NaN"), (np.inf, "infinity")]:
        spoilt = X.copy()
        spoilt[7, 1] = bad
        with pytest.raises(ValueError, match=f"{word} at row 7, column 'b'"):
            model.predict(named(spoilt))


def test_fitting_repeats_and_disturbs_nothing(model, fitted, capsys):
    def surroundings():
        return model.get_params(), np.geterr(), pickle.dumps(np.random.get_state())

    before, inputs, targets = surroundings(), X.copy(), y.copy()
    model.fit(X_NEW[:30], Y_NEW[:30]).fit(inputs, targets)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X_NEW), fitted.predict(X_NEW))
    assert surroundings() == before
    assert_array_equal(inputs, X)
    assert_array_equal(targets, y)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("cls", [cls for cls in CLASSES if "n_jobs" in cls().get_params()])
def test_n_jobs_does_not_change_the_model(cls, backend):
    with parallel_config(backend=backend):
        found = seeded(cls).set_params(n_jobs=2).fit(X, y).predict(X_NEW)
    assert_allclose(found, seeded(cls).fit(X, y).predict(X_NEW), atol=1e-8)


@pytest.mark.parametrize("code", [9999, -1e9])
def test_a_wild_cell_does_not_spoil_its_column(model, code):
    spoilt = X.copy()
    spoilt[5, 1] = code
    found = model.fit(spoilt, y).predict(X_NEW)
    assert model.x_scale_[1] == pytest.approx(np.delete(X[:, 1], 5).std())
    assert rmse(Y_NEW, found) < 0.3  # Without that column it is 1.


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [-999, 1e12])
def test_a_code_for_unknown_may_fill_many_cells(model, code):
    inputs, target = table(200)
    inputs[::10, 0] = code
    assert rmse(Y_NEW, model.fit(inputs, target).predict(X_NEW)) < 0.35
    assert rmse(target[::10], model.predict(inputs[::10])) < 1.2 * target.std()


def test_a_far_row_with_a_far_target_counts_in_the_scaling(model):
    far = np.vstack([X, [0, 500, 0]])
    model.fit(far, np.append(y, 500))
    assert_allclose(model.x_scale_, far.std(axis=0))


@pytest.mark.parametrize("cls", [ELMRegressor, RBFNetworkRegressor])
def test_a_long_tail_causes_no_swings(cls):
    logs, target = table(3000)
    sizes = np.column_stack([logs[:, 0], np.exp(2 * logs[:, 1]), logs[:, 2]])
    model = seeded(cls).fit(sizes[:1000], target[:1000])
    assert model.compressed_.tolist() == [1]
    assert rmse(target[1000:], model.predict(sizes[1000:])) < 0.15
    assert not len(model.set_params(scale=False).fit(sizes[:50], target[:50]).compressed_)


@pytest.mark.parametrize("cls", [ELMRegressor, RBFNetworkRegressor, LMMLPRegressor, GRNNRegressor])
def test_an_exact_output_does_not_spoil_a_noisy_one(cls):
    inputs, noisy = table(1200)
    Y = np.column_stack([inputs[:, 1] * inputs[:, 2], inputs[:, 2], noisy])
    found = seeded(cls).fit(inputs[:200], Y[:200]).predict(inputs[200:])
    assert rmse(noisy[200:], found[:, 2]) < (0.4 if cls is GRNNRegressor else 0.2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cls", [ELMRegressor, RBFNetworkRegressor])
def test_an_output_of_noise_does_not_spoil_a_clean_one(cls, seed):
    inputs, clean = table(600, seed)
    Y = np.column_stack([clean, np.random.default_rng(9).normal(size=600)])
    found = seeded(cls).fit(inputs[:200], Y[:200]).predict(inputs[200:])
    assert rmse(clean[200:], found[:, 0]) < 0.25
