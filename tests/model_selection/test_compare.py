import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import ExtraTreeRegressor

from annest.datasets import make_projects
from annest.effort import CocomoRegressor
from annest.metrics import mdmre, rmse
from annest.model_selection import compare_models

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


class NoGenerators(joblib.parallel.ThreadingBackend):
    """Refuses return_as="generator", as the multiprocessing backend does, but starts at once."""

    supports_retrieve_callback = supports_return_generator = False


def test_a_backend_without_generators_works_with_a_progress_bar():
    models, options = {"a": DummyRegressor()}, {"random_state": 0, "verbose": True}
    expected = compare_models(models, X, y, **options).mean_losses
    with joblib.parallel_config(backend=NoGenerators()):
        assert compare_models(models, X, y, n_jobs=2, **options).mean_losses == expected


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


class CountsGroups(RegressorMixin, BaseEstimator):
    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y, groups=None):
        self.n_groups_ = 0 if groups is None else len(set(groups))
        return self

    def predict(self, X):
        return np.full(len(X), float(self.n_groups_))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), CountsGroups()),
        GridSearchCV(CountsGroups(), {"unused": [0, 1]}, cv=2),
        GridSearchCV(make_pipeline(CountsGroups()), {}, cv=GroupKFold(2)),
        make_pipeline(GridSearchCV(CountsGroups(), {}, cv=GroupKFold(2))),
        TransformedTargetRegressor(CountsGroups()),
    ],
)
def test_groups_reach_nested_models_and_searches(model):
    result = compare_models({"nested": model}, X, y, groups=np.arange(30) // 3)
    assert np.all(result.predictions["nested"] == 8)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_replicates_stay_in_one_fold(container):
    inputs, values = container(np.repeat(X, 3, axis=0)), np.repeat(y, 3)
    models = {"memory": KNeighborsRegressor(1)}
    assert np.all(compare_models(models, inputs, values).predictions["memory"] != values)
    with pytest.warns(UserWarning, match="have a replicate.*groups"):
        compare_models(models, inputs, values, cv=KFold(3, shuffle=True))


def test_rows_that_coincide_by_chance_are_not_replicates():
    ratings = np.random.default_rng(0).integers(0, 4, (400, 2))
    values = 1 + ratings @ [1, 4]
    result = compare_models({"memory": KNeighborsRegressor(1)}, ratings, values)
    assert np.all(result.predictions["memory"] == values)


def test_several_outputs_count_equally_whatever_their_units():
    Y = np.column_stack([np.log(y) - 5, X[:, 0]])
    models = {"mean": DummyRegressor(), "line": LinearRegression()}
    result, scaled = (
        compare_models(models, X[:, :1], Y * k, random_state=0) for k in (1, [1e6, 1])
    )
    assert result.predictions["line"].shape == (1, 30, 2)
    assert result.best == "line"
    assert scaled.mean_losses == pytest.approx(result.mean_losses)
    assert result.test_scores["line"]["rmse"] == pytest.approx(
        [rmse(Y, result.predictions["line"][0])]
    )


def test_a_precomputed_kernel_is_cut_both_ways():
    def predictions(kernel, inputs):
        models = {"svr": SVR(kernel=kernel)}
        return compare_models(models, inputs, np.log(y), random_state=0).predictions["svr"]

    Z = np.random.default_rng(0).normal(size=(30, 3))
    assert np.allclose(predictions("precomputed", Z @ Z.T), predictions("linear", Z))


def test_the_table_fits_a_screen_and_is_ranked():
    models = {f"{k} nearest projects": KNeighborsRegressor(k) for k in range(9, 0, -1)}
    result = compare_models(models, X, y, n_repeats=2, random_state=0)
    lines = repr(result).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "ranked by mean relative error" in lines[0]
    assert lines[2].startswith(result.best)


def test_errors_that_drift_together_in_time_are_not_counted_as_independent():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        noise = rng.normal(size=(2, 608))
        guesses = np.column_stack([np.convolve(row, np.ones(9), "valid") for row in noise])
        options = {"cv": TimeSeriesSplit(2), "metrics": "mae"}
        alarms += not compare_models({0: 0, 1: 1}, guesses, np.zeros(600), **options).tied
    assert alarms <= 11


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
    assert "r2" in compare_models({"a": DummyRegressor()}, X, y - y.mean()).test_scores["a"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"models": [DummyRegressor()]}, "must be a dict"),
        ({"models": {"a": "guess"}}, "names 'guess'"),
        ({"models": {"a": None}}, "estimator or a column"),
        ({"models": {"few": KNeighborsRegressor(99)}}, "in the model 'few'"),
        ({"y": -y, "metrics": "mmre"}, "positive actual values"),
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


def test_groups_may_name_a_column_and_be_fewer_than_the_folds():
    table = pd.DataFrame({"x": np.arange(30), "Client": ["Ash", "Elm", "Oak", "oak ", "ELM"] * 6})
    result = compare_models({"counter": CountsGroups()}, table, y, groups="Client")
    assert np.all(result.predictions["counter"] == 2)
    with pytest.raises(ValueError, match="one group only"):
        compare_models({"counter": CountsGroups()}, table, y, groups=["Ash"] * 30)
