"""The grid that is found continues the times, whatever calendar or poller made them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from annest.forecasting._series import Panel, read_rows

HOURS = pd.date_range("2024-03-04", periods=24 * 35, freq="h", tz="Europe/Berlin")
DAYS = pd.date_range("2024-03-04", periods=120)


def panel_of(times, duplicates="raise"):
    return Panel.of(read_rows(pd.Series(np.arange(len(times), dtype=float), times)), duplicates)


def assert_continued(times):
    """Lose two rows and the last twelve: the gaps stay gaps, and the end is found again."""
    panel = panel_of(times[:-12].delete([20, 31]))
    assert np.flatnonzero(np.isnan(panel.values)).tolist() == [20, 31]
    assert list(panel.times(np.arange(len(times)))) == list(times)


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    "freq",
    [
        *["250ms", "7min", "h", "6h", "D", "10D", "28D", "30D", "W", "2W", "B", "2B", "3B", "bh"],
        *["MS", "ME", "QS", "QE", "YS", "BME", "BMS", "BQE", "SME", "SMS", "WOM-3FRI", "LWOM-FRI"],
        pd.DateOffset(months=1),
    ],
    ids=str,
)
def test_calendars_are_continued(freq, zone):
    assert_continued(pd.date_range("1990-03-28 09:00", periods=120, freq=freq, tz=zone))


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-01-01", periods=230, freq="D", tz="UTC").tz_convert("Europe/Berlin"),
        pd.date_range("2024-10-25", periods=100, freq="h", tz="Europe/London"),
        pd.date_range("2024-01-01", periods=60, freq="5min", tz="+05:30"),
        pd.period_range("2001-01", periods=60, freq="M"),
        pd.period_range("2001-01-01", periods=60, freq="W"),
        pd.Index(np.arange(1000, 1300, 5)),
        pd.Index(np.arange(60) / 4),
        HOURS[(HOURS.hour >= 9) & (HOURS.hour <= 17) & (HOURS.day_of_week < 5)],
        HOURS[(HOURS.hour >= 9) & (HOURS.hour <= np.where(HOURS.day_of_week < 5, 18, 13))],
        HOURS[(HOURS.hour >= 20) | (HOURS.hour < 2)],
        HOURS[HOURS.hour.isin([8, 12, 18])],
        DAYS[~DAYS.day_of_week.isin([4, 5])],
        DAYS[DAYS.day_of_week.isin([0, 2, 4])],
    ],
    ids=lambda times: str(times[1]),
)
def test_other_clocks_and_opening_hours_are_continued(times):
    assert_continued(times)


@pytest.mark.parametrize("loss", [0.05, 0.3])
@pytest.mark.parametrize(("n_rows", "freq"), [(40, "1D"), (400, "1h"), (5000, "5min")])
def test_lost_rows_are_not_taken_for_closing_hours(n_rows, freq, loss):
    times, rng = pd.date_range("2024-01-01", periods=n_rows, freq=freq), np.random.default_rng(0)
    for _ in range(10):
        grid = panel_of(times[rng.random(n_rows) > loss]).grid
        assert grid.is_open is None
        assert grid.step == pd.Timedelta(freq) / pd.Timedelta("1us")


def test_an_outage_longer_than_the_history_is_a_gap():
    times = HOURS[:72].append(HOURS[-24 * 6 : -24 * 3])  # Weekdays only, by chance.
    panel = panel_of(times)
    assert panel.grid.is_open is None
    assert len(panel) == 24 * 32


RNG = np.random.default_rng(0)
POLLERS = {
    "sleeps between polls": 300 + RNG.exponential(8, 900),
    "runs steadily slow": np.full(900, 302.0),
    "jitters by minutes": 300 + np.diff(RNG.uniform(-100, 100, 901)),
    "loses polls and drifts": 60
    * RNG.choice([5, 4, 6, 10, 17], 900, p=[0.7, 0.1, 0.1, 0.07, 0.03]),
    "restarts off the grid": np.where(np.arange(900) % 140 == 0, RNG.uniform(30, 900, 900), 300),
    "runs fast": np.full(900, 297.0),
}


@pytest.mark.parametrize("poller", POLLERS)
def test_a_poller_gets_its_nominal_step_and_may_be_followed_row_by_row(poller):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(POLLERS[poller].cumsum().round(), "s")
    seconds = pd.Series((times - times[0]).total_seconds(), times)
    start = one_by_one = Panel.of(read_rows(seconds[:780]))
    for row in range(780, 900):
        one_by_one = one_by_one.append(one_by_one.align(seconds[row : row + 1]))
    assert start.grid.describe_step() == "5 minutes"
    assert_array_equal(one_by_one.values, start.append(start.align(seconds[780:])).values)
    on_grid = (start.times(np.arange(len(one_by_one))) - times[0]).total_seconds()
    assert np.nanmax(np.abs(one_by_one.values[:, 0] - on_grid)) <= 150


def test_random_times_are_refused_unless_they_are_to_be_averaged():
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.exponential(9, 300).cumsum(), "min")
    with pytest.raises(ValueError, match="not evenly spaced"):
        panel_of(times)
    assert np.nanmax(panel_of(times, "mean").values) > 297
