import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import time_to_threshold

WEEK = 168
TRAFFIC = make_traffic(WEEK * 80, growth=0.5, as_frame=True, random_state=0)
PAST, FUTURE = TRAFFIC[: 30 * WEEK], TRAFFIC[30 * WEEK :]
BUSY = FUTURE.resample("7D").quantile(0.95)


def fit(*data):
    return SlidingWindowForecaster().fit(*data)


@pytest.fixture(scope="module")
def model():
    return fit(PAST)


def test_steady_growth_gives_the_true_week(model):
    found, true = time_to_threshold(model, 240, within="730D"), (BUSY > 240).idxmax()
    assert found.probability > 0.9
    assert found.early <= true <= found.late
    assert abs(found.median - true) <= pd.Timedelta(weeks=5)
    assert repr(found) == repr(time_to_threshold(model, 240, within=730 * 24))


def test_what_has_happened_is_now_and_what_will_not_is_missing(model):
    assert time_to_threshold(model, 100, within="90D").late == FUTURE.index[0]
    never = time_to_threshold(model, 1e4, within="90D")
    assert never.probability == 0
    assert never.early is pd.NaT


def test_peaks_pass_before_percentiles_and_hours_at_the_busy_hour(model):
    peak, usual = (time_to_threshold(model, 260, within="730D", quantile=q) for q in (1, 0.95))
    assert peak.median < usual.median
    hourly = time_to_threshold(model, 170, within="2D", period="1h")
    assert abs(hourly.median - (FUTURE > 170).idxmax()) <= pd.Timedelta(hours=1)


def test_a_reroute_an_outage_and_lost_polls_are_not_growth():
    flat = make_traffic(40 * WEEK, growth=0, as_frame=True, random_state=0)
    flat.iloc[20 * WEEK :] *= 1.5
    flat.iloc[30 * WEEK : 32 * WEEK] = 0
    flat.iloc[-100::2] = np.nan
    busy = flat[-4 * WEEK :].quantile(0.95)
    assert time_to_threshold(fit(flat), 1.3 * busy, within="365D").probability < 0.1
    assert time_to_threshold(fit(flat), 0.9 * busy, within="7D").probability > 0.9


def test_early_to_late_holds_the_true_date_about_four_times_in_five():
    rng = np.random.default_rng(0)
    growth = rng.uniform(0.2, 0.6, 150) + rng.normal(0, 0.02, (182, 150)).cumsum(axis=0)
    levels = np.exp(np.cumsum(growth / 52 + rng.normal(0, 0.005, growth.shape), axis=0))
    weeks = pd.date_range("2024-01-01", periods=182, freq="7D")
    links = pd.DataFrame(levels * rng.lognormal(0, 0.01, growth.shape), weeks)
    limits = 1.25 * links.iloc[77]
    found = time_to_threshold(fit(links[:78]), limits, within=104)
    beyond, is_over = pd.Timestamp("2100"), links[78:] > limits
    true = is_over.idxmax().where(is_over.any(), beyond)
    assert 0.7 <= true.between(found.early.fillna(beyond), found.late.fillna(beyond)).mean() <= 0.9


def test_a_yearly_cycle_passes_at_its_next_peak():
    days = pd.date_range("2021-07-01", "2024-06-30")
    noise = np.random.default_rng(0).lognormal(0, 0.01, len(days))
    load = pd.Series(100 + 20 * np.cos(2 * np.pi * days.day_of_year / 365), days) * noise
    assert time_to_threshold(fit(load), 115, within="365D").median.month == 11


def test_a_fleet_is_sorted_by_urgency_and_plots_the_most_urgent():
    fleet = pd.DataFrame({"calm": PAST, "busy": PAST, "new": np.nan, "soon": PAST})
    limits = {"soon": 240, "busy": 200, "calm": 1e4, "new": 1}
    found = time_to_threshold(fit(fleet), limits, within="365D")
    assert list(found.to_frame()["series"]) == ["busy", "soon", "calm", "new"]
    assert list(found.median.index) == list(fleet)
    assert np.isnan(found.probability["new"])
    ax = found.plot()
    assert ax.get_ylabel() == "busy"
    assert [len(line.get_ydata()) for line in ax.lines] == [30, 53, 2]
    assert found.plot(series="soon").lines[-1].get_ydata()[0] == 240


def test_arrays_and_polars_frames_answer_in_their_own_times(model):
    median = time_to_threshold(model, 240, within="730D").median
    table = pl.DataFrame({"time": PAST.index.to_numpy("datetime64[us]"), "load": PAST.to_numpy()})
    assert time_to_threshold(fit(table), 240, within="730D").median == median
    line = fit(np.arange(100.0))
    assert time_to_threshold(line, 149.5, within=100).median == 150
    assert np.isnan(time_to_threshold(line, 1e6, within=100).median)


def test_planned_inputs_decide_the_date():
    users = np.random.default_rng(0).uniform(1, 10, 200)
    model = SlidingWindowForecaster(LinearRegression(), window=1).fit(
        np.c_[range(200), users], 5 * users
    )
    planned = np.linspace(1, 10, 10)[:, None]
    assert time_to_threshold(model, 32, within=10, X=planned).median == 206
    with pytest.raises(ValueError, match="pass X"):
        time_to_threshold(model, 32, within=10)


@pytest.mark.parametrize("threshold", [np.nan, [1, 2], {"other": 1}, "10G"])
def test_bad_thresholds_are_named(model, threshold):
    with pytest.raises(ValueError, match="threshold"):
        time_to_threshold(model, threshold, within=10)


def test_zeros_before_a_link_went_live_count_as_missing():
    is_live = np.arange(len(PAST)) >= len(PAST) - 1440
    zeros, gaps = (
        time_to_threshold(fit(PAST.where(is_live, fill)), 240, within="730D")
        for fill in (0, np.nan)
    )
    assert zeros.probability == gaps.probability > 0.5
    assert zeros.median == gaps.median


@pytest.mark.parametrize(("hours", "factor"), [(slice(-60, -48), 5), (slice(-WEEK, None), 0.6)])
def test_one_odd_last_week_may_pass_or_last(model, hours, factor):
    odd = PAST.copy()
    odd.iloc[hours] *= factor
    clean, found = (time_to_threshold(m, 240, within="1500D") for m in (model, fit(odd)))
    assert clean.early <= found.median <= clean.late
    assert found.early == FUTURE.index[0] if factor > 1 else found.late > clean.late


def test_the_end_of_a_flood_is_not_expected_to_pass():
    flooded = PAST.copy()
    flooded.iloc[-WEEK - 60 : -WEEK - 48] *= 5
    assert time_to_threshold(fit(flooded), 240, within="14D").probability == 0


@pytest.mark.parametrize(("period", "within"), [("auto", "730D"), ("1h", "2D")])
def test_reaching_the_ceiling_counts(period, within):
    top = 240 if period == "auto" else 160
    model = SlidingWindowForecaster(bounds=(0, top)).fit(PAST.clip(upper=top))
    assert time_to_threshold(model, top, within=within, period=period).probability > 0.9
    assert time_to_threshold(model, top + 1, within=within, period=period).probability == 0
