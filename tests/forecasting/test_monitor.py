import io
import pickle
from itertools import pairwise

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from annest import SlidingWindowForecaster
from annest.forecasting import Monitor, find_anomalies

T = np.arange(1200)
NOISE = np.random.default_rng(0).normal(size=30_000)
SERIES = pd.Series(
    100 + 40 * np.sin(2 * np.pi * T / 24) + 2 * NOISE[:1200],
    pd.date_range("2024-01-01", periods=1200, freq="h"),
)
PAST, NEW = SERIES[:800], SERIES[800:]
STRICT = {"false_alarm_rate": 1e-6}


@pytest.fixture(scope="module", params=[None, Ridge()], ids=["default", "given"])
def model(request):
    return SlidingWindowForecaster(request.param).fit(PAST)


def plus(amount, where):
    changed = NEW.copy()
    changed.iloc[where] += amount
    return changed


def flagged(found):
    return np.flatnonzero(found.is_anomaly).tolist()


def spans(events):
    return [(e.kind, NEW.index.get_loc(e.start), NEW.index.get_loc(e.end)) for e in events]


def test_normal_readings_lie_near_their_forecasts(model):
    found = find_anomalies(model, NEW, **STRICT)
    assert (found.expected - NEW).std() < 2.6
    assert found.events == []
    assert found.cleaned.equals(NEW)
    assert "0 of 400" in repr(found)


def test_a_spike_does_not_poison_later_forecasts_or_the_model(model):
    before = joblib.hash(model)
    found, calm = (find_anomalies(model, s, **STRICT) for s in (plus(1e6, 100), NEW))
    assert flagged(found) == [100]
    assert_allclose(found.expected, calm.expected, atol=3)
    assert_array_equal(found.cleaned, NEW.mask(found.is_anomaly, found.expected))
    assert joblib.hash(model) == before


def test_each_incident_is_one_event_of_its_kind(model):
    readings = plus(60, slice(20, 35))
    readings.iloc[80:83] -= 40
    readings.iloc[120:220] = 0
    readings.iloc[250:256] = np.nan
    readings.iloc[300:] += 50
    found = find_anomalies(model, readings.drop(NEW.index[[25, 150, 254]]), **STRICT)
    assert spans(found.events) == [
        ("spike", 20, 34),
        ("drop", 80, 82),
        ("outage", 120, 219),
        ("missing", 250, 255),
        ("shift", 300, 323),
    ]
    assert [event.n_points for event in found.events] == [14, 3, 99, 6, 24]
    assert_allclose([event.size for event in found.events], [60, -40, -100, np.nan, 50], atol=5)
    assert [event.lasting for event in found.events] == [False] * 4 + [True]
    assert_array_equal(found.is_anomaly, found.score > 1)


def test_earlier_attacks_do_not_hide_later_ones_but_rank_above_them(model):
    found = find_anomalies(model, plus(25, slice(5, None, 77)))
    assert found.is_anomaly.iloc[5::77].all()
    twice = find_anomalies(model, plus(60, [22, 22 + 96])).score  # Both at the day's crest.
    assert twice.iloc[22] > 1.4 > twice.iloc[22 + 96] > 1


def test_an_outage_outlasts_the_history_and_ends_when_traffic_returns(model):
    monitor = Monitor(model, **STRICT)
    times = pd.date_range(NEW.index[0], periods=24 * 50, freq="h")
    assert monitor.observe(pd.Series(0.0, times)).is_anomaly.all()
    assert [(event.kind, event.ongoing) for event in monitor.events] == [("outage", True)]
    assert monitor.forecaster.forecast(24).mean() == pytest.approx(100, abs=5)
    monitor.observe(NEW.to_numpy()[:1])
    assert not monitor.events[0].ongoing


@pytest.mark.parametrize("stop", [200, None])
@pytest.mark.parametrize("change", [NEW + 80, NEW * 0.5], ids=["added", "halved"])
def test_a_lasting_change_alarms_once_and_its_end_not_at_all(model, change, stop):
    readings = NEW.copy()
    readings.iloc[100:stop] = change.iloc[100:stop]
    readings.iloc[350] += 100
    monitor = Monitor(model, **STRICT)
    found = monitor.observe(readings[:-24])
    assert flagged(found) == [*range(100, 124), 350]
    assert_array_equal(found.cleaned[:350], readings[:350])
    assert_allclose(monitor.forecaster.history_[-24:, 0], readings[-48:-24])


def test_a_small_shift_and_a_slow_ramp_are_found(model):
    (shift,) = find_anomalies(model, plus(5, slice(100, None))[:200], false_alarm_rate=1e-4).events
    assert NEW.index[100] <= shift.start <= NEW.index[120]
    ramp = find_anomalies(
        model, plus(0.4 * np.arange(300), slice(100, None)), false_alarm_rate=1e-4
    )
    assert (ramp.events[0].kind, ramp.events[0].direction) == ("drift", "up")
    assert len(ramp.events) <= 2


def test_a_new_nightly_job_or_more_noise_does_not_alarm_for_ever(model):
    nightly = find_anomalies(model, plus(40, slice(10, None, 24)), **STRICT)
    assert flagged(nightly)[:3] == [10, 34, 58]
    assert nightly.is_anomaly[200:].sum() == 0
    noisy = find_anomalies(model, NEW + 12 * NOISE[-400:])
    assert noisy.is_anomaly[:50].sum() > 5
    assert noisy.is_anomaly[250:].mean() < 0.02


def test_direction_and_duration(model):
    readings = plus([60, 60, 60, -50, 70], [50, 51, 52, 200, 300])

    def flags(**options):
        return flagged(find_anomalies(model, readings, **STRICT, **options))

    assert flags(direction="up") == [50, 51, 52, 300]
    assert flags(direction="down") == [200]
    assert flags(min_duration=3) == [50, 51, 52]


def test_lost_polls_are_an_event_only_beyond_the_usual_losses():
    lossy = SERIES[np.random.default_rng(1).random(1200) > 0.3]
    model = SlidingWindowForecaster().fit(lossy[: PAST.index[-1]])
    readings = lossy[NEW.index[0] :].drop(NEW.index[100:130], errors="ignore")
    events = find_anomalies(model, readings, **STRICT).events
    assert [(event.kind, event.n_points >= 30) for event in events] == [("missing", True)]


@pytest.mark.parametrize(
    ("draw", "least"),
    [
        (lambda rng, shape: rng.normal(size=shape), 0.0025),
        (lambda rng, shape: rng.standard_t(3, shape), 0.0025),
        # Half of the rate is for drops, which small counts have no room for.
        (lambda rng, shape: rng.poisson(1, shape).astype(float), 0.00125),
    ],
    ids=["normal", "heavy-tailed", "counts"],
)
def test_false_alarms_come_at_about_the_rate_asked_for(draw, least):
    values = draw(np.random.default_rng(0), (1600, 8))
    model = SlidingWindowForecaster().fit(values[:600])
    rate = find_anomalies(model, values[600:], false_alarm_rate=0.005).is_anomaly.mean()
    assert least < rate < 0.01


def test_a_regressor_that_has_memorised_its_history_does_not_cry_wolf():
    model = SlidingWindowForecaster(KNeighborsRegressor(1)).fit(PAST)
    assert find_anomalies(model, NEW[:150]).is_anomaly.sum() <= 2


def as_long(wide):
    rows = wide.rename_axis("time").reset_index().melt("time", var_name="link")
    return rows.dropna().sort_values("time", kind="stable")


def saved_and_loaded(monitor, how):
    if how == "skops":
        data = skops.io.dumps(monitor)
        types = skops.io.get_untrusted_types(data=data)
        return skops.io.loads(data, trusted=[name for name in types if name.startswith("annest.")])
    joblib.dump(monitor, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("seed", range(4))
def test_scores_and_events_do_not_depend_on_how_readings_are_cut(seed):
    rng = np.random.default_rng(seed)
    fleet = pd.DataFrame({"a": SERIES, "b": 3 * SERIES + NOISE[-1200:]})[500:940]
    model = SlidingWindowForecaster([None, Ridge()][seed % 2]).fit(as_long(fleet[:300]))
    new = fleet[300:].copy()
    for factor in (0, 0.5, 2, 1.05, np.nan):
        start = rng.integers(120)
        new.iloc[start : start + rng.integers(1, 40), rng.integers(2)] *= factor
    new["joined"] = new["a"].where(new.index > new.index[50])
    # In a long table, a cut may also fall between two series' readings of one step.
    rows = as_long(new)
    at_once = Monitor(model, patience=12)
    scores = at_once.observe(rows).score

    monitor, parts = Monitor(model, patience=12), []
    cuts = np.unique([*range(10), *rng.integers(len(rows), size=30), len(rows)])
    for number, (start, stop) in enumerate(pairwise(cuts)):
        parts.append(monitor.observe(rows[start:stop]).score)
        if number in (15, 25):
            monitor = saved_and_loaded(monitor, "skops" if number == 15 else "joblib")
    assert_allclose(pd.concat(parts).groupby(level=0).last(), scores, rtol=1e-9)
    assert len(at_once.events) >= 3
    pd.testing.assert_frame_equal(pd.DataFrame(monitor.events), pd.DataFrame(at_once.events))


def test_memory_stays_bounded():
    monitor, sizes = Monitor(SlidingWindowForecaster().fit(NOISE[:600]), **STRICT), []
    for part in NOISE[600:3000].reshape(2, -1):
        monitor.observe(part)
        sizes.append(len(pickle.dumps(monitor)))
    assert sizes[1] < sizes[0] + 500


def test_overlapping_late_and_bad_readings_lose_nothing(model):
    monitor, whole = Monitor(model), find_anomalies(model, NEW[:40])
    monitor.observe(NEW[:20])
    with pytest.raises(ValueError, match="2034"):
        monitor.observe(NEW[20:21].shift(freq="3650D"))
    again = monitor.observe(NEW[10:40]).score
    assert again[:9].isna().all()
    assert_allclose(again[9:], whole.score[19:])

    monitor.observe(NEW[42:45])
    with pytest.warns(UserWarning, match="time order"):
        monitor.observe(NEW[40:42])
    assert_allclose(monitor.forecaster.history_[-5:].ravel(), NEW[40:45])


def test_one_reading_from_the_future_does_not_blind_the_monitor(model):
    monitor, readings = Monitor(model), plus(60, 30)
    monitor.observe(readings[:10])
    monitor.observe(readings[10:11].shift(freq="30D"))
    with pytest.warns(UserWarning, match="dropped"):
        found = monitor.observe(readings[10:60])
    assert_allclose(found.score, find_anomalies(model, readings[:60]).score[10:])
    assert ("spike", 30, 30) in spans(monitor.events)


def test_an_outage_is_flagged_at_once_however_noisy_the_link():
    noisy = SERIES * np.exp(0.5 * NOISE[-1200:])
    noisy.iloc[810:820] = 0  # At night.
    found = find_anomalies(SlidingWindowForecaster().fit(noisy[:800]), noisy[800:830])
    assert spans(found.events) == [("outage", 10, 19)]


def test_rows_keep_their_order_and_series_their_names():
    frame = pd.DataFrame({"a": SERIES, "b": 1e6 * SERIES})
    frame.loc[NEW.index[30], "b"] *= 3
    shuffled = frame[800:900].sample(frac=1, random_state=0)
    found = find_anomalies(SlidingWindowForecaster().fit(frame[:800]), shuffled, **STRICT)
    assert found.is_anomaly.index.equals(shuffled.index)
    assert [(event.start, event.series) for event in found.events] == [(NEW.index[30], "b")]
    assert found.is_anomaly.loc[NEW.index[30]].tolist() == [False, True]

    band, rings = found.plot(series="b").collections
    assert band.get_label() == "limits"
    assert rings.get_offsets()[:, 1].tolist() == [frame.loc[NEW.index[30], "b"]]


@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_an_input_explains_what_would_be_an_anomaly(estimator):
    backup = (NOISE[-1200:] > 1.8).astype(float)
    X, y = np.column_stack([T, backup]), SERIES.to_numpy() + 50 * backup
    y[1000] += 50
    model = SlidingWindowForecaster(estimator).fit(X[:800], y[:800])
    assert flagged(find_anomalies(model, X[800:], y[800:], **STRICT)) == [200]


@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_the_history_itself_can_be_screened(estimator):
    series = PAST.mask(T[:800] == 500, 400)
    found = find_anomalies(SlidingWindowForecaster(estimator).fit(series), series)
    assert found.score.idxmax() == series.index[500]
    assert found.is_anomaly.sum() <= 3
