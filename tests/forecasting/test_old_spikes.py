"""One spike in the history spoils neither alarms nor planning."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster
from annest.forecasting import find_anomalies


def spiked(at, seed):
    series = 100 + 40 * np.sin(np.arange(400) * np.pi / 12)
    series += np.random.default_rng(seed).normal(0, 3, 400)
    series[at] = 1000
    return series


@pytest.mark.parametrize("estimator", [None, Ridge()], ids=["automatic", "ridge"])
def test_alarms_still_ring(estimator):
    series = spiked(200, seed=0)
    series[370:374] *= 3
    model = SlidingWindowForecaster(estimator).fit(series[:350])
    assert np.flatnonzero(find_anomalies(model, series[350:]).is_anomaly).tolist() == [
        20,
        21,
        22,
        23,
    ]


def test_drawn_peaks_pass_over_it():
    model = SlidingWindowForecaster().fit(spiked(300, seed=1))
    peaks = model.forecast_samples(168, n_samples=200, random_state=0).max(axis=0)
    assert peaks.max() < 170


def test_drawn_peaks_allow_for_spikes_that_keep_coming():
    model = SlidingWindowForecaster().fit(spiked([70, 133, 190, 251, 300, 341], seed=1))
    assert 700 < np.median(model.forecast_samples(168, n_samples=200).max(axis=0)) < 3000
