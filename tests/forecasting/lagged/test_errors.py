import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import backtest

NOISE = np.random.default_rng(0).normal(size=6000)


def test_a_random_walk_gets_the_band_and_paths_of_theory():
    model = SlidingWindowForecaster(LinearRegression(), window=1).fit(NOISE.cumsum())
    widths = np.diff(model.forecast_interval(16), axis=1)[:, 0]
    assert_allclose(widths, 2 * 1.645 * np.sqrt(np.arange(1, 17)), rtol=0.15)
    paths = model.forecast_samples(16, n_samples=1200)
    assert paths.shape == (16, 1200)
    assert np.corrcoef(paths[7], paths[15])[0, 1] == pytest.approx(np.sqrt(0.5), abs=0.07)
    assert_allclose(np.ptp(np.quantile(paths, [0.05, 0.95], axis=1), axis=0), widths, rtol=0.1)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_a_model_that_memorises_still_gets_honest_intervals(coverage):
    model = SlidingWindowForecaster(DecisionTreeRegressor(random_state=0), window=5)
    result = backtest(model, NOISE[:2000], horizon=3, coverage=coverage)
    assert result.scores["forecast"]["coverage"] == pytest.approx(coverage, abs=0.04)


@pytest.mark.parametrize("factor", [0.3, 4])
def test_the_band_follows_a_change_in_the_noise(factor):
    series = np.r_[NOISE[:1000], factor * NOISE[1000:2000]]
    model = SlidingWindowForecaster(Ridge(), window=2)
    result = backtest(model, series, horizon=1, test_size=1000, coverage=0.9)
    assert 0.83 < result.scores["forecast"]["coverage"] < 0.97


def test_the_band_is_wider_at_the_daily_peak():
    model = SlidingWindowForecaster(Ridge()).fit(make_traffic(1000, noise=0.1, random_state=0))
    widths = np.diff(model.forecast_interval(24), axis=1)[:, 0]
    assert np.corrcoef(widths, model.forecast(24))[0, 1] > 0.8


def test_shapes_and_labels():
    series = make_traffic(200, as_frame=True, random_state=0)
    model, frame = SlidingWindowForecaster(Ridge()), pd.DataFrame({"a": series, "b": 2 * series})
    bounds = model.fit(series).forecast_interval(5)
    assert list(bounds.columns) == ["lower", "upper"]
    assert model.forecast(5).between(bounds["lower"], bounds["upper"]).all()
    array = model.fit(frame.to_numpy()).forecast_interval(5)
    assert array.shape == (5, 2, 2)
    assert model.forecast_samples(5, n_samples=7).shape == (5, 2, 7)
    assert_allclose(model.fit(frame).forecast_interval(5).xs("b", level="series"), array[:, 1])


def test_bands_follow_each_update_and_fit_and_leave_no_trace():
    series = make_traffic(400, random_state=0)

    def fresh(n_fitted, n_known):
        model = SlidingWindowForecaster(Ridge(), window=24).fit(series[:n_fitted])
        return model.update(series[n_fitted:n_known]) if n_known > n_fitted else model

    model = fresh(300, 300)
    saved, first = pickle.dumps(model), model.forecast_interval(6)
    model.forecast_samples(12)
    assert np.array_equal(model.forecast_interval(6), first)
    assert pickle.dumps(model) == saved
    model.update(series[300:350])
    assert np.array_equal(model.forecast_interval(6), fresh(300, 350).forecast_interval(6))
    assert np.array_equal(
        model.fit(series).forecast_interval(6), fresh(400, 400).forecast_interval(6)
    )


def test_far_bands_keep_widening_for_a_random_walk_but_not_for_noise():
    model, ratios = SlidingWindowForecaster(LinearRegression(), window=1, seasons=None), []
    for series in (NOISE[:1000], NOISE[:1000].cumsum()):
        widths = np.diff(model.fit(series).forecast_interval(3000))[:, 0]
        ratios.append(widths[-250:].mean() / widths[250:500].mean())
    assert ratios[0] < 1.1
    assert ratios[1] > 1.2


def test_levels_beyond_the_errors_seen_keep_widening():
    model = SlidingWindowForecaster(Ridge(), window=1).fit(NOISE[:60])
    assert (np.diff(model.forecast_quantiles(1, [0.9, 0.99, 0.999, 0.9999])) > 0).all()


def test_an_unseeded_regressor_gives_the_same_bands_after_saving():
    model = SlidingWindowForecaster(ExtraTreeRegressor(), window=3).fit(NOISE[:200])
    band = model.forecast_interval(4)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).forecast_interval(4), band)


def test_a_band_after_an_idle_spell_stays_near_the_traffic():
    series = make_traffic(900, random_state=0)
    series[200:500] *= 1e-5
    assert (
        SlidingWindowForecaster(Ridge()).fit(series).forecast_interval(168).max() < 3 * series.max()
    )


def test_the_forecast_is_the_median_of_the_paths_even_for_a_biased_regressor():
    model = SlidingWindowForecaster(DummyRegressor(strategy="quantile", quantile=0.2), window=1)
    paths = model.fit(NOISE[:1000]).forecast_samples(3)
    assert_allclose(np.median(paths, axis=1), model.forecast(3), atol=0.1)
    assert_allclose(model.forecast_interval(3), [[-1.645, 1.645]] * 3, atol=0.35)


@pytest.mark.parametrize("kind", ["noisy", "intermittent"])
def test_paths_of_skewed_series_have_the_true_totals_peaks_and_bands(kind):
    rng = np.random.default_rng(0)
    if kind == "noisy":
        values = (100 + 50 * np.sin(np.arange(2160) * np.pi / 12)) * rng.lognormal(0, 0.8, 2160)
    else:
        values = (rng.random(2160) < 0.1) * rng.exponential(100, 2160)
    past, future = values[:1440], values[1440:]
    model = SlidingWindowForecaster(Ridge()).fit(past)
    paths, band = model.forecast_samples(720), model.forecast_quantiles(720, [0.05, 0.5, 0.95])
    assert paths.mean() == pytest.approx(past.mean(), rel=0.15)
    low, high = np.quantile(paths.sum(axis=0), [0.05, 0.95])
    assert low < 720 * past.mean() < high
    assert np.quantile(paths, 0.99) == pytest.approx(np.quantile(past, 0.99), rel=0.2)
    assert 0.5 * past.max() < np.median(paths.max(axis=0)) < 1.3 * past.max()
    assert np.mean(future < band[:, 0]) < 0.07
    assert np.mean(future > band[:, 2]) == pytest.approx(0.05, abs=0.02)
    assert (np.diff(band) >= 0).all()
    sampled = np.quantile(paths, [0.05, 0.5, 0.95], axis=1)
    assert_allclose(sampled.mean(axis=1), band.mean(axis=0), rtol=0.03, atol=0.1)


def test_a_backtest_scores_the_same_forecasts_with_a_band_on_skewed_noise():
    model, series = SlidingWindowForecaster(Ridge(), window=2), np.exp(NOISE[:600])
    plain, banded = (backtest(model, series, horizon=2, coverage=c) for c in (None, 0.9))
    assert_allclose(banded.y_pred, plain.y_pred)
