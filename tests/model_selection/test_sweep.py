import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

from annest import PSOSVR, SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import make_windows
from annest.metrics import rmse
from annest.model_selection import training_size_sweep

X, y = make_regression(120, 3, noise=10, random_state=0)
ROWS = np.arange(120.0)[:, None]
SERIES = make_traffic(180, random_state=0)
TIMES = pd.date_range("2024-01-01", periods=180, freq="h")


@pytest.fixture
def spy():
    """A regressor that notes the row numbers of every call."""

    class Spy(RegressorMixin, BaseEstimator):
        fitted, predicted = [], []

        def fit(self, X, y):
            self.fitted.append(X[:, 0].astype(int).tolist())
            return self

        def predict(self, X):
            self.predicted.append(X[:, 0].astype(int).tolist())
            return X[:, 0]

    return Spy()


def forecaster():
    return SlidingWindowForecaster(LinearRegression(), window=3, target_transform=None)


def test_recent_scores_equal_a_plain_loop():
    sweep = training_size_sweep(
        Ridge(), X, y, train_sizes=[30, 10], cv=TimeSeriesSplit(2), subset="recent"
    )
    assert sweep.train_sizes.tolist() == [10, 30]
    for run, (train, test) in enumerate(TimeSeriesSplit(2).split(X)):
        for index, rows in enumerate([train[-10:], train[-30:]]):
            model = Ridge().fit(X[rows], y[rows])
            for scores, side in ((sweep.train_scores, rows), (sweep.test_scores, test)):
                assert_allclose(scores["rmse"][index, run], rmse(y[side], model.predict(X[side])))
                assert_allclose(scores["r2"][index, run], model.score(X[side], y[side]))


def test_recent_rows_reach_the_model_oldest_first(spy):
    training_size_sweep(spy, ROWS, y, train_sizes=[3], cv=2, subset="recent")
    assert spy.fitted == [[77, 78, 79], [97, 98, 99]]
    assert list(range(100, 120)) in spy.predicted


def test_random_subsets_are_nested_and_predicted_once(spy):
    metrics = ["rmse", "mae", "pearson_r"]
    sweep = training_size_sweep(
        spy, ROWS, y, train_sizes=[0.25, 1.0], cv=KFold(2), n_repeats=2, metrics=metrics
    )
    assert sweep.train_sizes.tolist() == [15, 60]
    assert sweep.test_scores["mae"].shape == (2, 4)
    assert len(spy.predicted) == 2 * len(spy.fitted) == 16
    small, full = spy.fitted[:2]
    assert set(small) < set(full) == set(range(60, 120))
    assert set(spy.fitted[4]) != set(small)


def test_groups_stay_whole_and_reach_the_estimator(spy):
    groups = np.arange(120) % 6
    training_size_sweep(spy, ROWS, y, train_sizes=[1.0], cv=3, groups=groups)
    assert [len(set(groups[rows])) for rows in spy.fitted] == [4, 4, 4]
    model = PSOSVR(1, max_iter=1, cv=GroupKFold(2))
    for subset in ("random", "recent"):
        sweep = training_size_sweep(
            model, X, y, train_sizes=[40], cv=GroupKFold(2), groups=groups, subset=subset
        )
        assert sweep.test_scores["r2"].min() > 0.8


def test_sizes_are_not_capped_by_the_first_split():
    sweep = training_size_sweep(Ridge(), X, y, train_sizes=[20, 50], cv=TimeSeriesSplit(3))
    scores = sweep.test_scores["rmse"]
    assert_array_equal(np.isnan(scores), [[False] * 3, [True, False, False]])
    assert_allclose(sweep.to_frame()["test_rmse"], scores[:, 1:].mean(axis=1))
    assert "2 runs of 3" in repr(sweep)


def test_a_growing_history_is_swept_to_its_longest():
    assert training_size_sweep(Ridge(), X, y, cv=TimeSeriesSplit(5)).train_sizes[-1] == 100
    sweep = training_size_sweep(forecaster(), SERIES, cv=TimeSeriesSplit(5))
    assert sweep.train_sizes[-1] == 150
    assert max(map(len, repr(sweep).splitlines())) <= 80


def test_replicates_are_not_tested_on_their_twins(spy):
    specimens = np.repeat(np.arange(30.0), 4)
    training_size_sweep(spy, np.c_[specimens, specimens**2], y, train_sizes=[1.0])
    assert [len(set(rows)) for rows in spy.fitted] == [24] * 5


def test_a_seed_fixes_everything_at_any_n_jobs():
    def scores(**params):
        model, splits = make_pipeline(ExtraTreeRegressor()), iter([(range(80), range(80, 120))])
        sweep = training_size_sweep(model, X, y, train_sizes=[20, 40, 80], cv=splits, **params)
        return sweep.test_scores["rmse"]

    state = np.random.get_state()[1].copy()
    with parallel_config(backend="threading"):
        assert_array_equal(scores(random_state=0), scores(random_state=0, n_jobs=2))
    assert_array_equal(np.random.get_state()[1], state)
    assert len(set(scores(random_state=0, n_repeats=3, subset="recent")[-1])) == 3


def test_frames_lists_outputs_and_own_metrics():
    def scores(X, y):
        worst = {"worst": lambda actual, estimate: np.abs(actual - estimate).max()}
        sweep = training_size_sweep(Ridge(), X, y, train_sizes=[40], metrics=worst, random_state=0)
        return sweep.test_scores["worst"]

    expected = scores(X, y)
    assert_allclose(scores(pd.DataFrame(X, index=range(120, 0, -1)), pd.Series(y)), expected)
    assert_allclose(scores(pl.DataFrame(X), pl.Series(y)), expected)
    assert_allclose(scores(X.tolist(), y.tolist()), expected)
    assert_allclose(scores(X, np.c_[y, 2 * y]), 2 * expected)


def series_scores(*data, model=None, **params):
    sweep = training_size_sweep(model or forecaster(), *data, train_sizes=[30, 90], cv=2, **params)
    return sweep.test_scores["rmse"]


def test_forecaster_is_judged_one_step_ahead_on_recent_observations():
    scores = series_scores(SERIES)
    for run, start in enumerate([120, 150]):
        X_test, y_test = make_windows(SERIES[start - 3 : start + 30], 3)
        for index, size in enumerate([30, 90]):
            model = LinearRegression().fit(*make_windows(SERIES[start - size : start], 3))
            assert_allclose(scores[index, run], rmse(y_test, model.predict(X_test)))
    assert (series_scores(SERIES, horizon=4) > scores).all()


def test_every_form_of_a_series_gives_the_same_sweep():
    expected = series_scores(SERIES)
    frame = pd.DataFrame({"timestamp": TIMES, "value": SERIES}).sample(frac=1, random_state=0)
    forms = [
        (SERIES.tolist(),),
        (pd.Series(SERIES),),
        (pd.Series(SERIES, TIMES)[::-1],),
        (frame,),
        (frame[["timestamp"]], frame["value"]),
        (pl.DataFrame({"timestamp": TIMES.to_numpy(), "value": SERIES}),),
        (np.arange(180)[:, None], SERIES),
    ]
    for data in forms:
        assert_allclose(series_scores(*data), expected)
    assert_allclose(series_scores(np.c_[SERIES, SERIES]), expected)
    search = GridSearchCV(forecaster(), {"window": [3]}, cv=TimeSeriesSplit(2))
    assert_allclose(series_scores(*forms[-1], model=search), expected)


def test_a_splitter_sees_a_series_in_time_order():
    series = pd.Series(SERIES, TIMES).sample(frac=1, random_state=0)
    cv = TimeSeriesSplit(2, test_size=30)
    sweep = training_size_sweep(forecaster(), series, train_sizes=[30, 90], cv=cv)
    assert_allclose(sweep.test_scores["rmse"], series_scores(SERIES))


def test_missing_values_are_not_observations():
    holed = np.where(np.arange(180) % 10 == 5, np.nan, SERIES)
    sweep = training_size_sweep(forecaster(), holed, train_sizes=[1.0], cv=1)
    assert sweep.train_sizes.tolist() == [108]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"subset": "random"}, "only subset='recent'"),
        ({"cv": KFold(3)}, "train on times before"),
        ({"cv": [(range(90, 180), range(90))]}, "train on times before"),
        ({"cv": 100}, "needs at least 300 rows"),
        ({"train_sizes": [2, 50]}, "training size of 2"),
    ],
)
def test_bad_forecaster_sweeps(params, message):
    with pytest.raises(ValueError, match=message):
        training_size_sweep(forecaster(), SERIES, **params)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"train_sizes": [10, 97]}, "asks for 97 rows, but the largest training set has 96"),
        ({"train_sizes": [0.5, 20]}, "all whole numbers or all shares"),
        ({"train_sizes": [0, 20]}, "positive numbers"),
        ({"train_sizes": [np.nan]}, "positive numbers"),
        ({"train_sizes": 5}, "a list of"),
        ({"subset": "oldest"}, "subset must be one of"),
        ({"metrics": ["accuracy"]}, "Unknown metric"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"cv": []}, "no splits"),
        ({"horizon": 2}, "has no horizon"),
        ({"y": None}, "needs y"),
        ({"y": y[:5]}, "inconsistent numbers"),
    ],
)
def test_bad_regressor_sweeps(params, message):
    with pytest.raises(ValueError, match=message):
        training_size_sweep(Ridge(), X, **{"y": y, **params})


def test_progress_bar_only_on_request(capsys):
    training_size_sweep(Ridge(), X, y, train_sizes=[20])
    assert capsys.readouterr() == ("", "")
    training_size_sweep(Ridge(), X, y, train_sizes=[20], verbose=True)
    assert "5/5" in capsys.readouterr().err


def test_metrics_that_need_several_rows_refuse_one_row_folds():
    X, y = np.arange(8.0)[:, None], np.arange(1.0, 9)
    with pytest.raises(ValueError, match="mdmre cannot be taken on one test row"):
        training_size_sweep(Ridge(), X, y, cv=8, metrics=["mdmre", "mae"])


@pytest.mark.parametrize(("n_rows", "first", "last"), [(15, 6, 12), (50, 10, 40), (500, 40, 400)])
def test_default_sizes_start_where_a_model_can_learn(n_rows, first, last):
    inputs = np.random.default_rng(0).normal(size=(n_rows, 2))
    sizes = training_size_sweep(Ridge(), inputs, inputs[:, 0]).train_sizes
    assert (sizes[0], sizes[-1]) == (first, last)
