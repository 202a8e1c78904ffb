import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import ttest_rel
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, ShuffleSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import ExtraTreeRegressor

from annest.datasets import make_projects
from annest.effort import CocomoRegressor
from annest.metrics import mdmre, rmse
from annest.model_selection import compare_models
from annest.model_selection._significance import paired_p_values

X, y = make_projects(30, random_state=0)


def test_scores_come_from_pooled_predictions():
    result = compare_models({"line": LinearRegression()}, X[:, :1], y, cv=LeaveOneOut())
    pooled = cross_val_predict(LinearRegression(), X[:, :1], y, cv=LeaveOneOut())
    assert np.allclose(result.predictions["line"], pooled)
    assert result.test_scores["line"]["mdmre"] == pytest.approx([mdmre(y, pooled)])
    squares = [
        rmse(y[rows], LinearRegression().fit(X[rows, :1], y[rows]).predict(X[rows, :1])) ** 2
        for rows, _ in LeaveOneOut().split(X)
    ]
    assert result.train_scores["line"]["rmse"] == pytest.approx([np.sqrt(np.mean(squares))])


@pytest.mark.parametrize("cv", [3, ShuffleSplit(2, test_size=0.3)])
def test_all_models_get_the_same_splits_and_each_run_new_ones(cv):
    models = {"a": DummyRegressor(), "b": DummyRegressor()}
    result = compare_models(models, X, y, cv=cv, n_repeats=4)
    assert np.array_equal(result.predictions["a"], result.predictions["b"], equal_nan=True)
    row = result.to_frame().set_index(["metric", "model"]).loc["mae", "a"]
    assert row["test_min"] < row["test_mean"] < row["test_max"]
    assert "Cannot be told apart from it: b (p = 1)" in repr(result)


def test_runs_on_one_split_reseed_only_unseeded_models():
    models = {"free": ExtraTreeRegressor(), "fixed": ExtraTreeRegressor(random_state=0)}
    options = {"cv": [(range(20), range(20, 30))], "n_repeats": 3, "random_state": 0}
    result = compare_models(models, X, y, **options)
    assert np.ptp(result.test_scores["free"]["mae"]) > 0
    assert np.ptp(result.test_scores["fixed"]["mae"]) == 0
    assert models["free"].random_state is None
    with joblib.parallel_config(backend="threading"):
        assert result.to_frame().equals(
            compare_models(models, X, y, n_jobs=2, **options).to_frame()
        )


def test_groups_stay_whole_and_reach_fit():
    class NeedsGroups(BaseEstimator):
        def fit(self, X, y, groups):
            self.n_groups_ = len(set(groups))

        def predict(self, X):
            return np.full(len(X), self.n_groups_)

    models = {"memory": KNeighborsRegressor(1), "counter": NeedsGroups()}
    groups = [f"g{i}" for i in range(30)] * 2
    result = compare_models(models, np.tile(X, (2, 1)), np.tile(y, 2), groups=groups)
    assert np.all(result.predictions["memory"] != np.tile(y, 2))
    assert np.all(result.predictions["counter"] == 24)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_an_experts_column_competes(container):
    table, effort = make_projects(40, expert_noise=0.05, as_frame=True, random_state=0)
    models = {"COCOMO": CocomoRegressor(), "expert": "expert_estimate"}
    result = compare_models(models, container(table.to_dict("list")), effort, random_state=0)
    assert np.array_equal(result.predictions["expert"][0], table["expert_estimate"])
    assert (result.best, result.tied) == ("expert", [])
    assert "Worse: COCOMO" in repr(result)


def test_p_values_are_paired_t_tests_under_holms_correction():
    losses = np.random.default_rng(0).normal([[0], [0.5], [1.2]], 1, (3, 25))
    pairs = [(0, 1), (0, 2), (1, 2)]
    raw = sorted(ttest_rel(losses[i], losses[j]).pvalue for i, j in pairs)
    p_values = paired_p_values(losses, None)
    expected = np.maximum.accumulate(np.multiply(raw, [3, 2, 1]))
    assert np.allclose(sorted(p_values[pair] for pair in pairs), expected)
    assert np.allclose(paired_p_values(np.tile(losses, 4), np.tile(range(25), 4)), p_values)


def test_equally_good_models_are_rarely_told_apart():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        guesses = y[:, None] * rng.lognormal(0, 0.3, (30, 5))
        alarms += (
            len(compare_models({j: j for j in range(5)}, guesses, y, cv=2, metrics="mae").tied) < 4
        )
    assert alarms <= 9


def test_values_of_either_sign_use_the_absolute_error():
    result = compare_models({"a": DummyRegressor()}, X, y - y.mean(), metrics={"mine": rmse})
    assert result.loss == "absolute"
    assert list(result.test_scores["a"]) == ["mine"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"models": [DummyRegressor()]}, "must be a dict"),
        ({"models": {"a": "guess"}}, "names 'guess'"),
        ({"models": {"a": None}}, "estimator or a column"),
        ({"models": {"few": KNeighborsRegressor(99)}}, "in the model 'few'"),
        ({"y": -y}, "positive actual values"),
        ({"y": ["1,200"] * 30}, "'1,200'"),
        ({"n_repeats": 0}, "n_repeats"),
    ],
)
def test_bad_input_is_named(bad, message):
    with pytest.raises(ValueError, match=message):
        compare_models(**{"models": {"a": DummyRegressor()}, "X": X, "y": y} | bad)


def test_names_stay_text_and_progress_shows(capsys):
    result = compare_models({r"<b>$\oops$": DummyRegressor()}, X, y, verbose=True)
    assert "5/5" in capsys.readouterr().err
    assert "<b>" not in result._repr_html_()
    ax = result.plot(metric="pred25")
    ax.figure.canvas.draw()
    assert ax.lines[0].get_xdata() == result.test_scores[result.best]["pred25"]
