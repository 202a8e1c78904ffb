from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from annest.forecasting._series import Panel, read_rows


def panel_of(freq, start="2024-01-01", n_rows=60, tz=None, holidays=None):
    times = pd.date_range(start, periods=n_rows, freq=freq, tz=tz)
    return Panel.of(read_rows(pd.Series(1.0, times)), holidays=holidays)


@pytest.mark.parametrize(
    ("freq", "seasons"),
    [
        *[("5min", (288, 2016)), ("h", (24, 168)), ("bh", (8, 40)), ("D", (7,)), ("B", (5,))],
        *[("W", (52,)), ("SMS", (24,)), ("MS", (12,)), ("QE", (4,)), ("YS", ()), ("11min", ())],
    ],
)
def test_the_cycles_that_a_step_suggests(freq, seasons):
    assert panel_of(freq).calendar.seasons == seasons


@pytest.mark.parametrize("as_text", [False, True])
def test_the_local_clock_is_followed_through_its_changes(as_text):
    times = pd.date_range("2024-03-20", periods=24 * 250, freq="h", tz="Europe/Berlin")
    known = times[:500].astype(str) if as_text else times[:500]
    steps = np.arange(len(times))
    dates = Panel.of(read_rows(pd.Series(1.0, known))).calendar.at(steps)
    assert np.array_equal((steps + dates.clock_shift) % 24, times.hour)
    assert np.array_equal(dates.day.astype("datetime64[D]").tolist(), times.date)


@pytest.mark.parametrize(
    ("freq", "duration", "n_steps"),
    [
        ("h", "90D", 2160),
        ("h", "1D12h", 36),
        ("h", timedelta(minutes=90), 2),
        ("5min", "30m", 6),
        ("h", np.timedelta64(2, "W"), 336),
        ("D", "1M", 29),  # From 29 February to 29 March.
        ("D", pd.DateOffset(months=2), 60),
        ("W", pd.Timedelta(days=90), 13),
        ("B", "2 weeks", 10),
        ("bh", "7D", 40),
        ("MS", "365D", 12),
        ("QE", "2 years", 8),
    ],
)
def test_the_steps_in_a_duration(freq, duration, n_steps):
    assert panel_of(freq).n_steps(duration) == n_steps


@pytest.mark.parametrize("horizon", [0, 2.5, True, None, "24", "-1D", "3 fortnights", timedelta(0)])
def test_what_is_no_horizon_is_refused(horizon):
    with pytest.raises(ValueError, match="horizon must be"):
        panel_of("h").n_steps(horizon)


def test_a_duration_needs_dates():
    with pytest.raises(ValueError, match="no dates"):
        Panel.of(read_rows([1, 2, 3])).n_steps("1D")


class EveryChristmas:
    def __contains__(self, day):
        return (day.month, day.day) == (12, 25)


@pytest.mark.parametrize(
    "holidays",
    [
        ["2024-12-25", "2025-12-25"],
        {date(2024, 12, 25): "Christmas", date(2025, 12, 25): "Christmas"},
        pd.to_datetime(["2024-12-25", "2025-12-25"]).tz_localize("Asia/Tokyo"),
        np.array(["2024-12-25", "2025-12-25"], dtype="datetime64[D]"),
        EveryChristmas(),
    ],
    ids=lambda holidays: type(holidays).__name__,
)
def test_holidays_are_local_days_from_any_container(holidays):
    calendar = panel_of("6h", "2024-12-01", tz="Asia/Tokyo", holidays=holidays).calendar
    marked = np.flatnonzero(calendar.at(np.arange(4 * 400)).holiday)
    assert marked.tolist() == [4 * day + part for day in (24, 24 + 365) for part in range(4)]
