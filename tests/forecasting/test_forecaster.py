import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from annest import (
    PSOSVR,
    ELMRegressor,
    GRNNRegressor,
    LMMLPRegressor,
    RBFNetworkRegressor,
    SlidingWindowForecaster,
)
from annest.datasets import make_traffic
from annest.forecasting import backtest

TRAFFIC = make_traffic(400, random_state=0)


def raw(estimator, window, **options):
    return SlidingWindowForecaster(estimator, window=window, target_transform=None, **options)


def slow_forecast(regressor, lags, values, horizon):
    """The obvious loop: one row for each target, then one prediction for each step."""
    values, targets = list(values), range(max(lags), len(values))
    regressor = clone(regressor).fit(
        [[values[t - lag] for lag in lags] for t in targets], [values[t] for t in targets]
    )
    for _ in range(horizon):
        values.append(regressor.predict([[values[-lag] for lag in lags]])[0])
    return values[-horizon:]


def test_fibonacci():
    model = raw(LinearRegression(fit_intercept=False), 2).fit([1, 1, 2, 3])
    assert_allclose(model.forecast(3), [5, 8, 13])
    assert raw(KNeighborsRegressor(1), 2).fit([1, 1, 2, 3]).estimator_.n_samples_fit_ == 2


@pytest.mark.parametrize("lags", [[1, 2, 3, 4], [2, 5, 24, 100]])
@pytest.mark.parametrize(
    "regressor",
    [
        Ridge(),
        DecisionTreeRegressor(random_state=0),
        GRNNRegressor(0.5),
        ELMRegressor(20, alpha=1.0, weight_scale=1.0, random_state=0),
        ELMRegressor(20, activation="logistic", alpha=1.0, weight_scale=1.0, random_state=0),
        ELMRegressor(20, activation="relu", alpha=1.0, weight_scale=1.0, random_state=0),
        LMMLPRegressor(3, n_networks=2, max_iter=5, random_state=0),
        LMMLPRegressor(3, activation="tanh", n_networks=1, max_iter=5, random_state=0),
        LMMLPRegressor((3, 2), n_networks=1, max_iter=5, random_state=0),
        LMMLPRegressor((3, 3, 2), activation="tanh", n_networks=2, max_iter=5, random_state=0),
        RBFNetworkRegressor(10, bandwidth=2.0),
        PSOSVR(1, max_iter=1, bounds={"C": 1, "gamma": 0.2, "epsilon": 0.1}, random_state=0),
    ],
    ids=lambda regressor: type(regressor).__name__,
)
def test_one_forecast_and_many_at_once_equal_the_obvious_loop(regressor, lags):
    expected = slow_forecast(regressor, lags, TRAFFIC[:300], 30)
    assert_allclose(raw(regressor, lags).fit(TRAFFIC[:300]).forecast(30), expected, rtol=1e-8)
    result = backtest(raw(regressor, lags), TRAFFIC, horizon=30, test_size=100)
    assert_allclose(result.y_pred[0], expected, rtol=1e-8)


def test_direct_fits_a_model_for_each_step():
    model = raw(Ridge(copy_X=False), 3, strategy="direct", max_horizon=4).fit(TRAFFIC)
    X = np.array([TRAFFIC[t - 3 : t] for t in range(3, 397)])
    expected = [Ridge().fit(X, TRAFFIC[3 + h :][:394]).predict([TRAFFIC[-3:]])[0] for h in range(4)]
    assert_allclose(model.forecast(4), expected)
    assert_allclose(model.forecast(2), expected[:2])
    with pytest.raises(ValueError, match="max_horizon=4"):
        model.forecast(5)


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
@pytest.mark.parametrize("options", [{}, {"strategy": "direct", "max_horizon": 5}])
def test_an_input_known_in_advance_is_recovered(estimator, options):
    x = np.random.default_rng(0).uniform(1, 2, 125)
    x[-1] = 50  # Far outside the training range.
    X = np.column_stack([np.arange(125), x])
    model = SlidingWindowForecaster(estimator, **options).fit(X[:120], 2 * x[:120])
    assert_allclose(model.predict(X[120:]), 2 * x[120:], rtol=1e-8)
    for future in (X[120:], X[:119:-1], x[120:], x[120:, None]):
        assert_allclose(model.forecast(5, future), 2 * x[120:], rtol=1e-8)


def test_inputs_are_matched_by_name_and_checked():
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=45, freq="D")
    X = pd.DataFrame({"day": times, "a": rng.random(45), "b": rng.random(45)})
    y, future = 2 * X["a"] + X["b"], X[40:]
    model = SlidingWindowForecaster(LinearRegression(), window=2).fit(X[:40], y[:40])
    for table in (future[["day", "b", "a"]], future[["b", "a"]], future.set_index("day")):
        assert_allclose(model.forecast(5, table), y[40:])
    for table, message in [
        (None, r"fitted with inputs \(\['a', 'b'\]\)"),
        (future[["day", "a"]], r"\['a', 'b'\], but this data has \['a'\]"),
        (future.rename(columns={"b": "c"}), "'c'"),
        (future[:3], "only 3 of the next 5"),
        (future[["a", "b"]][:3], "only 3 of the next 5"),
        (X[38:], "past times"),
        (future.assign(b=np.nan), "'b' is missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.forecast(5, table)


def test_too_short_a_series_is_told_the_length_needed():
    with pytest.raises(ValueError, match="at least 6 points, but the series has 3"):
        SlidingWindowForecaster(window=5).fit([1, 2, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "direct"}, "needs max_horizon"),
        ({"strategy": "both"}, "strategy"),
        ({"max_horizon": 0}, "max_horizon"),
        ({"seasons": [24, 1]}, "seasons"),
        ({"seasons": "daily"}, "seasons"),
        ({"target_transform": "sqrt"}, "target_transform"),
        ({"target_transform": "log"}, "never negative"),
        ({"duplicates": "ignore"}, "duplicates"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SlidingWindowForecaster(**options).fit(np.arange(-5.0, 50))


def test_unfitted_and_oversized_calls_are_refused():
    model = SlidingWindowForecaster(Ridge())
    for call in (model.forecast, model.forecast_interval, model.update, model.predict, model.plot):
        with pytest.raises(NotFittedError):
            call(3)
    model.fit(TRAFFIC)
    for call in (lambda: model.forecast(10**12), lambda: model.predict([[10**12]])):
        with pytest.raises(ValueError, match="GiB"):
            call()
    with pytest.raises(ValueError, match="GiB"):
        model.forecast_samples(24, n_samples=10**9)


def test_a_series_that_is_never_negative_stays_so_unless_left_raw():
    falling = np.linspace(50, 1, 100) + np.random.default_rng(0).uniform(0, 1, 100)
    for estimator in (None, LinearRegression()):
        model = SlidingWindowForecaster(estimator).fit(falling)
        assert model.forecast(20).min() >= 0
        assert model.forecast_interval(20).min() >= 0
        assert model.forecast_samples(20).min() >= 0
    assert raw(LinearRegression(), 12).fit(falling).forecast(20).min() < 0
    assert model.update([-1.0]).forecast(20).min() < 0


class Doubler(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return 2 * np.abs(X[:, 0]) + 1


def test_a_model_fed_its_own_forecasts_cannot_run_away():
    assert SlidingWindowForecaster(Doubler()).fit(TRAFFIC).forecast(24).max() < 1.5 * TRAFFIC.max()
    explosive = SlidingWindowForecaster(Ridge(), window=1).fit(1.5 ** np.arange(20))
    assert explosive.forecast(100).max() < 20 * 1.5**19


def test_a_trend_carries_on_far_beyond_the_range_seen():
    forecast = SlidingWindowForecaster(LinearRegression()).fit(np.arange(60.0)).forecast(200)
    assert_allclose(forecast, np.arange(60, 260), rtol=1e-6)


def test_logs_turn_steady_growth_into_a_line():
    model = SlidingWindowForecaster(LinearRegression(), window=1, target_transform="log")
    assert_allclose(model.fit(1.1 ** np.arange(40)).forecast(5), 1.1 ** np.arange(40, 45), 1e-4)


def test_svr_is_as_accurate_on_bits_per_second():
    model = SlidingWindowForecaster(SVR(tol=1e-9))
    unit = model.fit(TRAFFIC).forecast(24)
    assert_allclose(model.fit(TRAFFIC * 1e9).forecast(24), unit * 1e9, rtol=1e-5)


def test_several_series_each_have_their_own_scale():
    model = SlidingWindowForecaster(LinearRegression(), window=24)
    alone = model.fit(TRAFFIC).forecast(6)
    frame = pd.DataFrame({"small": TRAFFIC / 1e3, "large": TRAFFIC * 1e9})
    together = model.fit(frame).forecast(6)
    assert list(together.columns) == ["small", "large"]
    assert_allclose(together, np.outer(alone, [1e-3, 1e9]))
    model.update(frame[["large", "small"]][:2])
    assert_array_equal(model.history_[-2:], frame[:2])
    with pytest.raises(ValueError, match="'small', 'large'"):
        model.update(frame["small"][:2])


def test_predict_uses_earlier_observations_only_and_recurses_across_gaps():
    times = np.r_[0:100, 110:200]
    model = raw(Ridge(), 3).fit(times[:, None], TRAFFIC[times])
    path = list(TRAFFIC[:100])
    for _ in range(11):
        path.append(model.estimator_.predict([path[:-4:-1]])[0])
    asked = np.array([110, 50, 100, 201, 105, 50])
    inside = model.estimator_.predict([TRAFFIC[49:46:-1]])[0]
    expected = [path[110], inside, path[100], model.forecast(2)[1], path[105], inside]
    assert_allclose(model.predict(asked[:, None]), expected)


def test_with_no_history_predict_gives_the_training_level():
    model = raw(Ridge(), 3).fit(np.arange(10, 60)[:, None], TRAFFIC[:50])
    assert_allclose(model.predict([[10]]), TRAFFIC[:50].mean())
    with pytest.warns(UserWarning, match="precede all the data"):
        assert_allclose(model.predict([[2], [9]]), TRAFFIC[:50].mean())


def test_update_appends_without_refitting():
    series = make_traffic(120, as_frame=True, random_state=0)
    model = raw(Ridge(), 3).fit(series[:100])
    regressor = model.estimator_
    forecast = model.update(series[100:110]).update(series.to_numpy()[110:]).forecast(1)
    assert model.estimator_ is regressor
    assert forecast.index[0] == series.index[-1] + pd.Timedelta(hours=1)
    assert_allclose(forecast, regressor.predict([series.to_numpy()[:-4:-1]]))


def test_update_fills_gaps_and_follows_the_rule_for_duplicates():
    model = raw(DummyRegressor(), 1).fit(pd.Series([1.0, 2, 4, 5], [1, 2, 4, 5]))
    model.update(pd.Series([3.0], [3]))
    with pytest.raises(ValueError, match="already has 1 of these times, from 5"):
        model.update(pd.Series([9.0, 6], [5, 6]))
    with pytest.raises(ValueError, match="precede the history"):
        model.update(pd.Series([0.0], [-3]))
    with pytest.raises(ValueError, match="steps from the 5"):
        model.update(pd.Series([0.0], [10**9]))
    model.set_params(duplicates="mean").update(pd.Series([9.0, 6], [5, 6]))
    assert_array_equal(model.history_[:, 0], [1, 2, 3, 4, 7, 6])


def test_fitting_is_repeatable_and_touches_nothing():
    series, state, errors = TRAFFIC[:300].copy(), joblib.hash(np.random.get_state()), np.geterr()
    model = SlidingWindowForecaster().fit(series)
    forecast, samples = model.forecast(5), model.forecast_samples(5, n_samples=9)
    assert_array_equal(series, TRAFFIC[:300])
    series[:] = 0
    for other in (model, pickle.loads(pickle.dumps(model)), clone(model).fit(TRAFFIC[:300])):
        assert_array_equal(other.forecast(5), forecast)
        assert_array_equal(other.forecast_samples(5, n_samples=9), samples)
    assert (joblib.hash(np.random.get_state()), np.geterr()) == (state, errors)
