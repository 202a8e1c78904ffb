"""TableRegressor as users meet it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.utils.estimator_checks import parametrize_with_checks

from annest import TableRegressor


def batches(n_rows, seed):
    """Return a table of production batches, their yields, and those without the noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "batch_id": [f"B{seed}-{row}" for row in range(n_rows)],
            "heat": rng.uniform(20, 80, n_rows),
            "dose": rng.uniform(0, 1, n_rows),
            "line": rng.choice(["north", "south", "east"], n_rows),
            "noise": rng.normal(size=n_rows),
            "plant": "A",
        }
    )
    mean = 50 + 8 * np.sin(X["heat"] / 12) + 10 * X["dose"] + 9 * (X["line"] == "north")
    return X, (mean + rng.normal(size=n_rows)).rename("yield"), mean


X, y, _ = batches(150, 0)
X_NEW, Y_NEW, MEAN_NEW = batches(500, 1)


@pytest.fixture(scope="module")
def fitted():
    return TableRegressor().fit(X, y)


@parametrize_with_checks([TableRegressor()])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one of the checks skips itself.
    check(estimator)


def test_a_raw_table_is_learned_to_well_within_its_noise(fitted):
    assert rmse(MEAN_NEW, fitted.predict(X_NEW)) < 0.5
    assert list(fitted.column_roles_.values()) == [
        *("identifier", "number", "number", "category", "number", "constant")
    ]
    assert fitted.weights_.keys() == fitted.estimators_.keys()
    assert sum(fitted.weights_.values()) == pytest.approx(1)
    assert not fitted.outliers_.any()


def test_row_order_library_and_jobs_change_nothing(fitted):
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = pl.DataFrame(X.iloc[order].to_dict("list"))
    with parallel_config(backend="threading"):
        again = TableRegressor(n_jobs=2).fit(shuffled, y.to_numpy()[order])
    assert_allclose(again.predict(X_NEW), fitted.predict(X_NEW), rtol=1e-9)


def test_columns_are_found_by_name_and_unused_ones_may_go(fitted):
    assert_array_equal(
        fitted.predict(X_NEW[["noise", "line", "dose", "heat"]]), fitted.predict(X_NEW)
    )
    with pytest.raises(ValueError, match="lacks the column 'dose'"):
        fitted.predict(X_NEW.drop(columns="dose"))


def test_saved_models_hold_only_plain_state(fitted):
    saved = skops.io.dumps(fitted)
    trusted = skops.io.get_untrusted_types(data=saved)
    assert all(name.startswith("annest.") for name in trusted)
    for loaded in (skops.io.loads(saved, trusted=trusted), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(loaded.predict_interval(X_NEW[:20]), fitted.predict_interval(X_NEW[:20]))


def test_a_refused_refit_leaves_the_model_whole(fitted):
    before = fitted.predict(X_NEW[:5])
    with pytest.raises(ValueError, match=r"'speed'.*infinity"):
        fitted.fit(pd.DataFrame({"speed": [1.0, np.inf, 3.0]}), [1, 2, 3])
    assert_array_equal(fitted.predict(X_NEW[:5]), before)


@pytest.mark.parametrize("change", [{}, {"line": "west"}, {"line": None}, {"dose": np.nan}])
def test_intervals_cover_also_when_a_cell_is_unknown(fitted, change):
    lower, upper = fitted.predict_interval(X_NEW.assign(**change))
    assert 0.84 < np.mean((lower <= Y_NEW) & (upper >= Y_NEW)) < (1.01 if change else 0.96)
    assert np.mean(upper - lower) < (20 if change else 4.5)


def test_far_from_the_data_predictions_stay_sane_and_intervals_widen(fitted):
    far = X_NEW[:20].assign(heat=1e9)
    lower, upper = fitted.predict_interval(far)
    assert np.all(np.abs(fitted.predict(far) - y.mean()) < np.ptp(y) * 1.5)
    assert np.all(upper - lower > np.ptp(y))


def test_importances_are_by_the_user_s_columns(fitted):
    own = pd.Series(fitted.feature_importances_, X.columns)
    assert own.sum() == pytest.approx(1)
    found = permutation_importance(fitted, X_NEW[:100], Y_NEW[:100], n_repeats=2, random_state=0)
    for shares in (own, pd.Series(found.importances_mean, X.columns)):
        assert shares[["heat", "dose", "line"]].min() > 0.05
        assert shares[["batch_id", "noise", "plant"]].abs().max() < 0.01


def test_partial_dependence_finds_the_effects(fitted):
    by_line = partial_dependence(fitted, X[:30], ["line"], categorical_features=["line"])
    east, north, south = by_line["average"][0]
    assert [north - east, south - east] == pytest.approx([9, 0], abs=0.7)
    by_dose = partial_dependence(fitted, X[:30], ["dose"], grid_resolution=5)
    slope = np.polyfit(by_dose["grid_values"][0], by_dose["average"][0], 1)[0]
    assert slope == pytest.approx(10, abs=1)


def test_the_summary_tells_the_true_error(fitted):
    summary = fitted.summary()
    table = summary.to_frame().set_index("model")
    assert table["rmse"]["stack"] == pytest.approx(rmse(Y_NEW, fitted.predict(X_NEW)), rel=0.2)
    assert table["weight"].drop("stack").sum() == pytest.approx(1)
    assert "batch_id (identifier)" in repr(summary)
    assert [label.get_text() for label in summary.plot().get_yticklabels()] == list(table.index)


def test_slipped_decimal_points_are_found_and_left_out():
    typed = y.copy()
    typed[[3, 70]] *= 10
    typed[100] -= 15  # Within the range of the others, but far from its own mean.
    model = TableRegressor().fit(X, typed)
    assert np.flatnonzero(model.outliers_).tolist() == [3, 70, 100]
    assert rmse(MEAN_NEW, model.predict(X_NEW)) < 0.5
    assert not TableRegressor(outliers="keep").fit(X[:30], typed[:30]).outliers_.any()


def test_each_output_learns_from_the_rows_that_have_it():
    Y = pd.DataFrame({"yield": y, "cost": 1e6 * X["dose"]})[:50]
    Y.loc[:14, "yield"], Y.loc[35:, "cost"] = np.nan, np.nan
    model = TableRegressor().fit(X[:50], Y)
    alone = TableRegressor().fit(X[15:50], y[15:50])
    assert_allclose(model.predict(X_NEW)[:, 0], alone.predict(X_NEW))
    assert_allclose(model.predict(X_NEW)[:, 1], 1e6 * X_NEW["dose"], atol=1e4)
    assert model.score(X[:50], Y) > 0.95
    assert model.predict_interval(X_NEW)[0].shape == (500, 2)
    assert_allclose(sum(model.weights_.values()), [1, 1])
    assert list(model.summary().to_frame()["output"].unique()) == ["yield", "cost"]
    with pytest.raises(ValueError, match="'cost' is missing"):
        model.fit(X[:50], Y.assign(cost=np.nan))


def test_groups_make_the_intervals_those_of_a_new_group():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(230), 5)
    inputs = np.column_stack([rng.normal(size=(230, 3))[patient], rng.normal(size=1150)])
    outcome = inputs[:, 3] + rng.normal(size=230)[patient] + 0.1 * rng.normal(size=1150)
    model = TableRegressor().fit(inputs[:150], outcome[:150], groups=patient[:150])
    lower, upper = model.predict_interval(inputs[150:])
    assert np.mean((lower <= outcome[150:]) & (outcome[150:] <= upper)) > 0.8
    assert rmse(inputs[150:, 3], model.predict(inputs[150:])) < 0.5


def test_a_skewed_target_keeps_its_mean_and_its_sign():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(size=(200, 2))
    amounts = np.exp(3 * inputs[:, 0] + rng.normal(0, 0.6, 200))
    model = TableRegressor().fit(inputs, amounts)
    assert any(name.startswith("log_") for name in model.weights_)
    assert model.predict(inputs).mean() == pytest.approx(amounts.mean(), rel=0.05)
    assert model.predict_interval(inputs - 0.5, 0.99)[0].min() >= 0


def test_ten_rows_give_a_line():
    heat = pd.DataFrame({"heat": np.arange(20, 30)})  # Not to be taken for row numbers.
    model = TableRegressor().fit(heat, 2 * heat["heat"] + np.tile([0.1, -0.1], 5))
    assert model.predict({"heat": [24.5, 32]}) == pytest.approx([49, 64], abs=0.5)


def test_with_nothing_to_learn_the_mean_is_predicted():
    assert_array_equal(TableRegressor().fit(X, np.full(150, 7.5)).predict(X_NEW), 7.5)
    with pytest.warns(UserWarning, match="No column of X can be used"):
        model = TableRegressor().fit(X[["batch_id", "plant"]], y)
    assert_allclose(model.predict(X_NEW), y.mean())
