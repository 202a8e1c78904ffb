"""Gaps, spikes and outages that have ended do not bend the automatic forecast."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from annest import SlidingWindowForecaster
from annest.forecasting import find_anomalies
from annest.forecasting._history import History
from annest.forecasting._mending import mended
from annest.forecasting._shocks import Shock, find_norms, find_shocks

CYCLE = 100 + 50 * np.sin(np.arange(424) * np.pi / 12)
SERIES = CYCLE * np.random.default_rng(0).lognormal(0, 0.04, 424)


def changed(where, value, series=SERIES):
    series = series.copy()
    series[where] = value
    return series


def history_of(*columns):
    return History(np.column_stack(columns), np.empty((len(columns[0]), 0)))


@pytest.fixture(scope="module")
def fitted():
    return SlidingWindowForecaster().fit(SERIES[:300])


def continued(fitted, series):
    model = SlidingWindowForecaster()
    vars(model).update(vars(fitted))
    return model.update(series[300:400])


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (slice(360, 396), np.nan),
        (slice(385, 400), np.nan),
        (slice(370, 394), 0),
        (slice(393, 398), 900),
        (398, 1e9),
        (399, 1e9),
    ],
    ids=["closed gap", "open gap", "outage", "flood", "late spike", "last spike"],
)
def test_the_forecast_and_its_band_hold(fitted, where, value):
    model = continued(fitted, changed(where, value))
    assert np.abs(model.forecast(24) - CYCLE[400:]).mean() < 5
    lower, upper = model.forecast_interval(24).T
    assert np.mean((lower < SERIES[400:]) & (SERIES[400:] < upper)) > 0.7
    assert np.mean(upper - lower) < 30


@pytest.mark.parametrize("start", [360, 392])
def test_a_step_up_is_followed_within_the_season(fitted, start):
    model = continued(fitted, SERIES + 400 * (np.arange(424) >= start))
    assert_allclose(model.forecast(24), CYCLE[400:] + 400, rtol=0.25)


def test_a_jump_that_an_input_explains_is_learned():
    planned = np.isin(np.arange(424), [70, 133, 190, 251, 341, 410])
    X, y = np.column_stack([np.arange(424), planned]), SERIES + 400 * planned
    forecast = SlidingWindowForecaster().fit(X[:400], y[:400]).forecast(24, X[400:])
    assert forecast[10] == pytest.approx(CYCLE[410] + 400, rel=0.15)


def test_a_link_too_young_for_a_band_is_named():
    model = SlidingWindowForecaster().fit(np.c_[SERIES, changed(slice(414), 0)])
    with pytest.raises(ValueError, match="Series 1 has been in use for 10 steps"):
        model.forecast_interval(24)


def test_a_new_level_is_followed(fitted):
    model = continued(fitted, SERIES * np.where(np.arange(424) < 350, 1, 3))
    assert_allclose(model.forecast(24), 3 * CYCLE[400:], rtol=0.2)


def test_the_values_after_a_gap_are_no_anomalies(fitted):
    assert not find_anomalies(fitted, changed(slice(330, 370), np.nan)[300:]).events


def test_zeros_before_a_link_came_into_use_are_passed_over():
    late = SlidingWindowForecaster().fit(np.append(np.zeros(800), SERIES[:190]))
    assert late.seasons_ == [24]
    assert np.abs(late.forecast(24) - CYCLE[190:214]).mean() < 5


def test_shocks_are_found_by_their_edges():
    series = changed(slice(200, 210), 0, changed(100, 900)) + 500 * (np.arange(424) >= 400)
    history = history_of(SERIES, series)
    assert list(find_shocks(history, find_norms(history, [24]))) == [
        Shock(1, 100, 101, lasted=False),
        Shock(1, 200, 210, lasted=False),
        Shock(1, 400, 567, lasted=True),
    ]


def test_a_jump_in_every_cycle_is_no_shock():
    history = history_of(np.tile(changed(7, 900)[:96], 4))
    assert not list(find_shocks(history, find_norms(history, [96])))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    edits=st.lists(
        st.tuples(st.integers(1, 400), st.integers(1, 40), st.sampled_from([np.nan, 0, 900, 1e5])),
        max_size=8,
    ),
    origin=st.integers(2, 423),
)
def test_a_window_does_not_depend_on_what_follows_it(edits, origin):
    series = SERIES
    for start, length, value in edits:
        series = changed(slice(start, start + length), value, series)
    norms = find_norms(history_of(SERIES, SERIES), [24, 48])
    whole = history_of(series, changed(slice(origin // 2), np.nan))
    windows = [
        history.recall(history.filled, np.array([origin]), np.arange(1, 250), wrap=24)
        for history in (mended(whole, norms), mended(whole.between(0, origin), norms))
    ]
    assert_array_equal(*windows)
