import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, Ridge

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting._glitches import glitches_in_training

TRAFFIC = make_traffic(1300, random_state=0)


def changed(steps, value):
    series = TRAFFIC.copy()
    series[steps] = value
    return series


@pytest.mark.parametrize("steps", [[0], [700], [1298], [1299], [200, 640, 928, 947]])
@pytest.mark.parametrize("glitch", [1e4, -1e5, 1.8e19])
def test_a_glitch_counts_as_a_gap(steps, glitch):
    model = SlidingWindowForecaster(Ridge(), seasons=[24, 168])
    expected = model.fit(changed(steps, np.nan)).forecast_quantiles(48)
    assert_allclose(model.fit(changed(steps, glitch)).forecast_quantiles(48), expected)


def test_a_later_glitch_counts_as_a_gap_but_a_lasting_jump_is_followed():
    def after(series):
        model = SlidingWindowForecaster(Ridge()).fit(series[:1200])
        return model.update(series[1200:]).forecast_quantiles(24)

    assert_allclose(after(changed(1297, 1e5)), after(changed(1297, np.nan)))
    assert after(changed(slice(1270, None), 1e4))[0, 1] > 3e3


def test_without_a_transform_a_glitch_is_learned():
    model = SlidingWindowForecaster(Ridge(), window=1, target_transform=None)
    assert model.fit(changed(700, 1e6)).forecast(1)[0] > 5 * TRAFFIC.mean()


def test_bursts_rare_events_and_seasonal_peaks_are_no_glitches():
    rng = np.random.default_rng(0)
    rare = (rng.random((1300, 50)) < 0.005) * rng.exponential(100, (1300, 50))
    bursty, seasonal = rng.lognormal(0, 1, (1300, 50)), changed(slice(100, None, 365), 1e4)
    assert not glitches_in_training(np.c_[rare, bursty, seasonal], [365]).any()


def test_a_lone_peak_that_an_input_explains_is_learned():
    steps = np.arange(1301)
    X = np.c_[steps, np.isin(steps, [700, 1300])]
    model = SlidingWindowForecaster(LinearRegression(), window=1).fit(X[:-1], changed(700, 1e4))
    assert model.forecast(1, X[-1:])[0] == pytest.approx(1e4, rel=0.05)
