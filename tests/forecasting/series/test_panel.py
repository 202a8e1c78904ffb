"""Later rows find their place in the history, or are refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting._series import Panel, read_rows, warn_of_counters

SERIES = make_traffic(300, as_frame=True, random_state=0)
PANEL = Panel.of(read_rows(SERIES[:200]))


def appended(panel, rows):
    return panel.append(panel.align(rows, after=len(panel)))


def test_values_without_times_follow_the_history_unless_they_plainly_are_its_start():
    assert PANEL.align(SERIES[200:].tolist()).steps[0] == 200
    assert PANEL.align(SERIES[:50].tolist()).steps[0] == 0
    for history in (np.r_[np.zeros(48), SERIES], np.tile(SERIES[:12], 9)):
        panel = Panel.of(read_rows(history))
        assert panel.align(history[:12]).steps[0] == len(history)
        assert panel.align(history).steps[0] == 0


@pytest.mark.parametrize("n_known", [200, 20_000])
def test_a_mistyped_year_is_refused_but_a_long_outage_is_not(n_known):
    times = pd.date_range("2021-01-01", periods=n_known + 3, freq="h")
    panel, later = Panel.of(read_rows(pd.Series(1.0, times[:-3]))), times[-3:]
    a_year_on = later + pd.DateOffset(years=1)
    for rows in (a_year_on[:1], later.append(a_year_on[:1])):
        with pytest.raises(ValueError, match=r"lie 8,7\d\d steps from .* Drop or correct"):
            appended(panel, pd.Series(1.0, rows))
    assert len(appended(panel, pd.Series(1.0, a_year_on))) >= n_known + 8760


def test_rows_at_a_finer_step_are_not_silently_averaged():
    minutes = pd.Series(1.0, pd.date_range(SERIES.index[200], periods=60, freq="10min"))
    with pytest.raises(ValueError, match="more often than the steps of 1 hour"):
        appended(PANEL, minutes)


def test_a_number_and_one_row_of_a_frame_are_readings():
    assert appended(PANEL, 7.5).values[200, 0] == 7.5
    frame = pd.DataFrame({"a": SERIES, "b": -SERIES})
    assert_array_equal(appended(Panel.of(read_rows(frame[:9])), frame.iloc[9]).values, frame[:10])


def test_the_tail_keeps_its_times():
    days = pd.bdate_range("2024-01-01", periods=60)
    tail = Panel.of(read_rows(pd.Series(1.0, days[:50]))).tail(8)
    assert list(tail.times(np.arange(18))) == list(days[42:])


OCTETS = (3e5 * SERIES).cumsum().round()


@pytest.mark.parametrize(
    "counter",
    [
        OCTETS,
        OCTETS % 2**32,
        30 * OCTETS % 2**32,
        OCTETS - OCTETS.iloc[99] * (OCTETS.iloc[99] < OCTETS),
    ],
    ids=["rising", "wrapping", "wrapping often", "reset"],
)
def test_a_raw_counter_is_pointed_out(counter):
    with pytest.warns(UserWarning, match="Series 'in' only rises.*counter_to_rate"):
        SlidingWindowForecaster().fit(pd.DataFrame({"load": SERIES, "in": counter}))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "series",
    [
        np.arange(300) / 10,
        1.01 ** np.arange(300),
        np.arange(300) % 7 + SERIES / 1000,
        OCTETS.set_axis(pd.date_range("1990", periods=300, freq="MS")),
    ],
    ids=["line", "curve", "weekly ramp", "population"],
)
def test_a_trend_is_no_counter(series):
    assert warn_of_counters(Panel.of(read_rows(series))) is None
