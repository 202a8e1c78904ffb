import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, Ridge

from annest import (
    SlidingWindowForecaster,
)
from annest.datasets import make_traffic

TRAFFIC = make_traffic(400, random_state=0)


def raw(estimator, window, **options):
    return SlidingWindowForecaster(estimator, window=window, target_transform=None, **options)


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
        ({"bounds": (5, 1)}, "bounds"),
        ({"bounds": 100}, "bounds"),
        ({"input_lags": 2}, "input_lags needs inputs"),
        ({"holidays": ["2024-01-01"]}, "holidays needs a series with dates"),
        ({"time_column": "when"}, "time_column"),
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


BOTH_KINDS = pytest.mark.parametrize("estimator", [None, Ridge()], ids=["default", "given"])
HOURLY = make_traffic(400, as_frame=True, random_state=0)


@BOTH_KINDS
def test_quantiles_are_ordered_and_agree_with_the_other_methods(estimator):
    model = SlidingWindowForecaster(estimator).fit(HOURLY)
    found = model.forecast_quantiles("30h", [0.95, 0.5, 0.05, 0.3])
    assert list(found.columns) == [0.95, 0.5, 0.05, 0.3]
    assert (np.diff(found[[0.05, 0.3, 0.5, 0.95]]) >= 0).all()
    assert_allclose(found[0.5], model.forecast(30))
    assert_allclose(found[[0.05, 0.95]], model.forecast_interval(30))
    paths = model.forecast_samples(30).to_numpy()
    assert (paths < found[[0.3]].to_numpy()).mean() == pytest.approx(0.3, abs=0.04)
    for levels in ([0, 0.5], [50], [], ["low"]):
        with pytest.raises(ValueError, match="quantiles"):
            model.forecast_quantiles(3, levels)


@BOTH_KINDS
def test_every_method_answers_far_beyond_the_length_of_the_history(estimator):
    model = SlidingWindowForecaster(estimator).fit(HOURLY[:150])
    band, paths = model.forecast_interval("30D"), model.forecast_samples("30D", n_samples=20)
    assert band.shape == (720, 2)
    assert paths.index.equals(band.index)
    assert 0 <= paths.min(axis=None) < paths.max(axis=None) < 5 * HOURLY.max()
    widths = band["upper"] - band["lower"]
    assert widths[-24:].mean() > widths[:24].mean()


@BOTH_KINDS
def test_bounds_are_kept_whether_given_or_found(estimator):
    low, high = np.quantile(TRAFFIC, [0.3, 0.7])
    given = SlidingWindowForecaster(estimator, bounds=(low, high)).fit(TRAFFIC)
    found = SlidingWindowForecaster(estimator).fit(TRAFFIC.clip(low, high))
    for model in (given, found):
        for values in (model.forecast_interval(48), model.forecast_samples(48, n_samples=50)):
            assert (values.min(), values.max()) == (low, high)
    assert found.update([2 * high]).forecast_interval(48).max() > high


@BOTH_KINDS
def test_empty_young_and_retired_series_spoil_no_other(estimator):
    past, future = HOURLY[:-24], HOURLY[-24:]
    fleet = pd.DataFrame({"planned": np.nan, "main": past, "one": past[-1:], "old": past[:200]})
    model = SlidingWindowForecaster(estimator).fit(fleet)
    with pytest.warns(UserWarning, match="Series 'old' has had no value"):
        forecast, band = model.forecast(24), model.forecast_interval(24)
    assert forecast.isna().sum().tolist() == [24, 0, 0, 0]
    assert np.abs(forecast["main"] / future - 1).mean() < 0.15
    assert future.between(*band.xs("main", level="series").to_numpy().T).mean() > 0.7


@BOTH_KINDS
def test_a_series_that_joins_is_forecast_on_its_own_scale(estimator):
    model = SlidingWindowForecaster(estimator).fit(pd.DataFrame({"a": HOURLY[:200]}))
    model.update(pd.DataFrame({"new": 1e6 * HOURLY, "a": HOURLY})[200:])
    forecast = model.forecast(6)
    assert list(forecast.columns) == ["a", "new"]
    assert_allclose(forecast["new"], 1e6 * forecast["a"], rtol=0.2)
    assert model.forecast_samples(6, n_samples=5).notna().all(axis=None)


def test_a_failed_fit_or_update_leaves_the_model_whole():
    model = SlidingWindowForecaster(Ridge(), window=24).fit(HOURLY)
    saved = pickle.dumps(model)
    for call in (lambda: model.fit(HOURLY[:9]), lambda: model.update(HOURLY[-3:])):
        with pytest.raises(ValueError, match=r"at least 25|already has"):
            call()
    assert pickle.dumps(model) == saved


@BOTH_KINDS
def test_the_summary_names_the_step_the_seasons_and_the_parts(estimator):
    summary = SlidingWindowForecaster(estimator, seasons=24).fit(HOURLY).summary()
    assert "400 steps of 1 hour; seasons: 24" in repr(summary)
    assert summary.to_frame()["weight"].sum() == pytest.approx(1, abs=0.01)
