import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone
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


class Drifter(BaseEstimator):
    def __init__(self, drift):
        self.drift = drift

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0] + self.drift


@pytest.mark.parametrize("transform", ["auto", "log"])
@pytest.mark.parametrize("drift", [-0.1, 0.1])
def test_a_forecast_that_runs_into_its_fence_goes_back_to_the_last_season(drift, transform):
    model = SlidingWindowForecaster(Drifter(drift), seasons=24, target_transform=transform)
    forecast = model.fit(TRAFFIC).forecast(24 * 365)
    assert forecast.max() < 1.75 * TRAFFIC.max()
    assert_allclose(forecast[-24:], TRAFFIC[-24:])
    assert_allclose(model.forecast(100), forecast[:100])


def test_a_change_of_level_is_no_trend_to_follow():
    series = np.r_[TRAFFIC[:200] / 1000, TRAFFIC[200:]]
    model = SlidingWindowForecaster(Drifter(0.01), target_transform="log").fit(series)
    assert model.forecast(5000).max() < 1.75 * series.max()


def test_values_near_the_limit_of_floats_are_scaled():
    model = SlidingWindowForecaster(Ridge())
    assert_allclose(model.fit(TRAFFIC * 1e160).forecast(5), model.fit(TRAFFIC).forecast(5) * 1e160)


@pytest.mark.parametrize("input_lags", [3, [3]])
@pytest.mark.parametrize("options", [{}, {"strategy": "direct", "max_horizon": 6}])
def test_a_delayed_input_is_recovered_from_its_lags(input_lags, options):
    x = np.random.default_rng(0).normal(size=106)
    X, y = np.column_stack([np.arange(106), x]), 5 + 2 * np.roll(x, 3)
    model = SlidingWindowForecaster(LinearRegression(), window=1, input_lags=input_lags, **options)
    assert_allclose(model.fit(X[:100], y[:100]).forecast(6, X[100:]), y[100:])


def test_holidays_are_an_input():
    days = pd.date_range("2024-01-01", periods=220)
    closed = days[np.random.default_rng(0).random(220) < 0.1]
    sales = pd.Series(100.0 - 60 * days.isin(closed), days)
    model = SlidingWindowForecaster(LinearRegression(), window=1, holidays=closed).fit(sales[:180])
    assert sales[180:].min() == 40
    assert_allclose(model.forecast(40), sales[180:])


def test_a_strategy_without_an_estimator_runs_a_regressor_at_any_horizon():
    week = np.tile([5.0, 6, 7, 6, 5, 2, 1], 30)
    direct = SlidingWindowForecaster(strategy="direct", max_horizon=3).fit(week)
    assert len(direct.estimator_) == 3
    assert_allclose(direct.forecast(21), week[:21], atol=1e-4)
    recursive = SlidingWindowForecaster(strategy="recursive")
    recursive.fit(week + np.random.default_rng(0).normal(0, 0.01, 210))
    assert isinstance(recursive.estimator_, ELMRegressor)
    assert_allclose(recursive.forecast(21), week[:21], atol=0.05)
    assert not hasattr(SlidingWindowForecaster().fit(week), "estimator_")
