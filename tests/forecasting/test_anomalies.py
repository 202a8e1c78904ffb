import copy

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster
from annest.datasets import fetch_traffic
from annest.forecasting import backtest, find_anomalies

T = np.arange(1400)
NOISE = np.random.default_rng(0).normal(size=30_000)
SERIES = pd.Series(
    100 + 40 * np.sin(2 * np.pi * T / 24) + 2 * NOISE[:1400],
    pd.date_range("2024-01-01", periods=1400, freq="h"),
)
NEW = SERIES[800:]


@pytest.fixture(scope="module", params=[None, Ridge()], ids=["automatic", "given"])
def model(request):
    return SlidingWindowForecaster(request.param).fit(SERIES[:800])


def plus(amount, where):
    changed = NEW.copy()
    changed.iloc[where] += amount
    return changed


def flagged(found):
    return np.flatnonzero(found.is_anomaly).tolist()


def test_on_normal_data_the_expected_values_are_the_one_step_forecasts(model):
    found = find_anomalies(model, NEW, false_alarm_rate=1e-7)
    assert_allclose(found.expected, backtest(model, SERIES, horizon=1, test_size=600).y_pred[:, 0])
    assert found.events == []
    assert found.cleaned.equals(NEW)
    assert "0 of 600" in repr(found)


def test_a_spike_does_not_poison_later_forecasts_or_the_model(model):
    before = joblib.hash(model)
    found, calm = (find_anomalies(model, s, false_alarm_rate=1e-5) for s in (plus(1e6, 100), NEW))
    assert flagged(found) == [100]
    assert_allclose(found.expected, calm.expected, atol=2)
    assert_array_equal(found.cleaned, NEW.mask(found.is_anomaly, found.expected))
    assert joblib.hash(model) == before
    assert copy.deepcopy(model).update(found.cleaned).history_.max() < 200


def test_an_attack_is_one_event_from_start_to_end(model):
    attacked = plus(60, slice(100, 115)).drop(NEW.index[105])
    (event,) = find_anomalies(model, attacked, false_alarm_rate=1e-5).events
    assert event[:4] == (NEW.index[100], NEW.index[114], 14, "up")
    assert not event.lasting


@pytest.mark.parametrize("stop", [200, None])
def test_a_lasting_change_alarms_once_and_stays_in_the_cleaned_series(model, stop):
    changed = plus(80, slice(100, stop))
    changed.iloc[400] += 500
    found = find_anomalies(model, changed, false_alarm_rate=1e-5)
    assert flagged(found) == [*range(100, 124), 400]
    assert [event.lasting for event in found.events] == [True, False]
    assert_array_equal(found.cleaned[:400], changed[:400])


def test_a_new_nightly_job_or_more_noise_does_not_alarm_for_ever(model):
    nightly = find_anomalies(model, plus(40, slice(10, None, 24)), false_alarm_rate=1e-5)
    assert flagged(nightly)[:3] == [10, 34, 58]
    assert nightly.is_anomaly[300:].sum() == 0
    noisy = find_anomalies(model, NEW + 12 * NOISE[-600:])
    assert noisy.is_anomaly[:50].sum() > 5
    assert noisy.is_anomaly[300:].mean() < 0.02


def test_direction_and_duration(model):
    changed = plus([60, 60, 60, -50, 70], [50, 51, 52, 200, 300])

    def flags(**options):
        return flagged(find_anomalies(model, changed, false_alarm_rate=1e-5, **options))

    assert flags(direction="up") == [50, 51, 52, 300]
    assert flags(direction="down") == [200]
    assert flags(min_duration=3) == [50, 51, 52]


@pytest.mark.parametrize("rate", [0.001, 0.02])
def test_false_alarms_come_at_about_the_rate_asked_for(rate):
    model = SlidingWindowForecaster(Ridge(), window=2).fit(NOISE[:5000])
    found = find_anomalies(model, NOISE[5000 : 5000 + int(25 / rate)], false_alarm_rate=rate)
    assert rate / 2 < found.is_anomaly.mean() < 2 * rate
    assert_array_equal(found.is_anomaly, found.score > 1)


def test_rows_keep_their_order_and_series_their_names():
    frame = pd.DataFrame({"a": SERIES, "b": 1e6 * SERIES})
    frame.loc[NEW.index[30], "b"] *= 3
    model = SlidingWindowForecaster(Ridge()).fit(frame[:800])
    shuffled = frame[800:].sample(frac=1, random_state=0)
    found = find_anomalies(model, shuffled, false_alarm_rate=1e-5)
    assert found.is_anomaly.index.equals(shuffled.index)
    assert [(event.start, event.series) for event in found.events] == [(NEW.index[30], "b")]
    assert found.is_anomaly.loc[NEW.index[30]].tolist() == [False, True]


def test_an_input_explains_what_would_be_an_anomaly():
    backup = (NOISE[-1400:] > 2).astype(float)
    X, y = np.column_stack([T, backup]), SERIES.to_numpy() + 50 * backup
    y[1000] += 50
    model = SlidingWindowForecaster(Ridge(), window=48).fit(X[:800], y[:800])
    assert flagged(find_anomalies(model, X[800:], y[800:], false_alarm_rate=1e-5)) == [200]


def test_the_history_itself_can_be_screened():
    series = SERIES.mask(T == 500, 400)
    found = find_anomalies(SlidingWindowForecaster(Ridge()).fit(series), series)
    assert found.score.idxmax() == series.index[500]
    assert found.is_anomaly.sum() <= 3


def test_the_labelled_anomaly_on_the_cloud_server(data_home):
    series = fetch_traffic("cloud-server", data_home=data_home)
    model = SlidingWindowForecaster().fit(series[:"2014-04-13"])
    flags = find_anomalies(model, series["2014-04-14":]).is_anomaly
    labelled = (flags.index >= "2014-04-14 23:59") & (flags.index <= "2014-04-16 09:29")
    assert flags[series.idxmax()]
    assert flags[~labelled].mean() < 0.005
