import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import backtest, make_rolling_scorer
from annest.metrics import SCORERS
from annest.model_selection import training_size_sweep

SERIES = make_traffic(400, as_frame=True, random_state=0)
X, y = np.arange(400)[:, None], SERIES.to_numpy()
MODEL = SlidingWindowForecaster(Ridge(), window=24)


class WithTimes(SlidingWindowForecaster):
    """The checks pass random columns, which are no times: take them as inputs, and count rows."""

    def fit(self, X, y=None):
        super().fit(self._timed(X), y)
        self.n_features_in_ -= 1
        return self

    def predict(self, X):
        return super().predict(self._timed(X))

    def score(self, X, y=None):
        return super().score(self._timed(X), y)

    def _timed(self, X):
        if hasattr(X, "toarray") or np.asarray(X).ndim != 2:
            return X
        return np.column_stack([np.arange(len(np.asarray(X))), np.asarray(X)])


NOT_FOR_SERIES = {
    "check_methods_sample_order_invariance": "reordering rows here changes their times",
    "check_methods_subset_invariance": "taking a subset here changes its times",
    "check_fit2d_predict1d": "a 1-D X is a valid column of times",
    "check_estimators_empty_data_messages": "an X of times alone, with no other column, is valid",
    "check_n_features_in_after_fitting": "the error speaks of inputs, not features",
    "check_dtype_object": "a cell that is no number raises ValueError, with its row and column",
}


@parametrize_with_checks(
    [WithTimes(Ridge(), window=1)], expected_failed_checks=lambda _: NOT_FOR_SERIES
)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one of the checks skips itself.
    check(estimator)


@pytest.mark.parametrize("horizon", [1, 5])
def test_the_rolling_scorer_agrees_with_a_backtest(horizon):
    result = backtest(MODEL, y, horizon=horizon, test_size=100)
    expected = -mean_absolute_error(result.y_true[:, -1], result.y_pred[:, -1])
    for metric in (mean_absolute_error, "mae"):
        scorer = make_rolling_scorer(metric, horizon)
        assert scorer(clone(MODEL).fit(X[:300], y[:300]), X[:299:-1], y[:299:-1]) == pytest.approx(
            expected
        )
        assert scorer(clone(MODEL).fit(SERIES[:300]), SERIES[300:]) == pytest.approx(expected)
        assert scorer(result.forecaster, y[300:]) == pytest.approx(expected)


def test_score_is_the_r2_of_one_step_forecasts_and_keeps_nothing():
    result = backtest(MODEL, X, y, horizon=1, test_size=100)
    model, expected = result.forecaster, r2_score(result.y_true, result.y_pred)
    assert model.score(X[300:], y[300:]) == pytest.approx(expected)
    assert make_rolling_scorer("r2")(model, X[300:], y[300:]) == pytest.approx(expected)
    assert len(model.history_) == 300
    assert model.score(X[:300], y[:300]) == pytest.approx(
        r2_score(y[24:300], model.predict(X[24:300]))
    )


@pytest.mark.filterwarnings("ignore:.*precede all the data")
@pytest.mark.parametrize("scoring", [None, SCORERS["neg_rmse"]])
@pytest.mark.parametrize("times", [X, SERIES.index.to_frame()], ids=["numbers", "dates"])
def test_a_grid_search_with_its_default_splits_tells_candidates_apart(scoring, times):
    search = GridSearchCV(MODEL, {"window": [1, 26]}, scoring=scoring, error_score="raise")
    assert np.isfinite(search.fit(times, y).cv_results_["mean_test_score"]).all()
    assert search.best_params_ == {"window": 26}


def test_a_parallel_search_on_a_bare_series():
    grid, scorer = {"estimator__alpha": [1e4, 0.1]}, make_rolling_scorer("mape", 3)
    search = GridSearchCV(MODEL, grid, scoring=scorer, cv=TimeSeriesSplit(3), n_jobs=2).fit(SERIES)
    scores = cross_val_score(search.best_estimator_, X, y, scoring=scorer, cv=TimeSeriesSplit(3))
    assert search.best_params_ == {"estimator__alpha": 0.1}
    assert search.best_score_ == pytest.approx(scores.mean())


def test_a_learning_curve_over_the_newest_rows():
    split = [(np.arange(300)[::-1], np.arange(300, 400))]
    *_, scores = learning_curve(MODEL, X, y, cv=split, train_sizes=[50, 300])
    expected = [clone(MODEL).fit(y[300 - n : 300]).score(y[300:]) for n in (50, 300)]
    assert scores[:, 0] == pytest.approx(expected)


def test_a_pipeline_can_derive_inputs_from_the_time():
    weekend = FunctionTransformer(lambda t: np.column_stack([t, t % 168 >= 120]))
    pipeline = make_pipeline(weekend, clone(MODEL)).fit(X[:300], y[:300])
    assert pipeline.predict(X[300:]).shape == (100,)
    assert make_rolling_scorer("r2")(pipeline, X[300:], y[300:]) == pytest.approx(
        pipeline.score(X[300:], y[300:])
    )


def test_the_default_model_is_scored_and_searched_at_a_duration():
    scorer = make_rolling_scorer("mae", horizon="6h")
    search = GridSearchCV(
        SlidingWindowForecaster(),
        {"seasons": [24]},
        scoring=scorer,
        cv=[(np.arange(340), np.arange(340, 400))],
    )
    result = backtest(SlidingWindowForecaster(seasons=24), SERIES, horizon=6, test_size=60)
    assert search.fit(SERIES).best_score_ == pytest.approx(
        -result.step_scores["forecast"]["mae"][5], 1e-4
    )


def test_a_sweep_takes_a_long_table_and_a_duration():
    table = pd.DataFrame({0.5: SERIES, 1.5: 2 * SERIES}).rename_axis("t").reset_index().melt("t")
    model = clone(MODEL).set_params(series_columns="variable")
    sweep = training_size_sweep(
        model, table, train_sizes=[0.3, 1.0], horizon="3h", metrics=["mape"]
    )
    assert np.isfinite(sweep.to_frame().select_dtypes("number")).all(axis=None)
