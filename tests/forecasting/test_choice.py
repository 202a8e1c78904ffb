import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor

from annest import SlidingWindowForecaster
from annest.datasets import fetch_traffic, make_mackey_glass, make_traffic
from annest.forecasting import _contrasts, backtest
from annest.forecasting._learners import RobustLinear, short_median

T = np.arange(700)
NOISE = np.random.default_rng(0).normal(size=700)
DAY = 10 + 4 * np.sin(2 * np.pi * T / 24)
MONTHS = pd.date_range("2020-01-01", periods=36, freq="MS")


def seasons_of(series):
    return SlidingWindowForecaster(DummyRegressor()).fit(series).seasons_


def against_naive(result):
    errors = {name: scores["mae"] for name, scores in result.scores.items()}
    return errors.pop("forecast") / min(errors.values())


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (make_traffic(1000, random_state=0), [24, 168]),
        (make_traffic(6048, samples_per_day=288, as_frame=True, random_state=0), [288, 2016]),
        (DAY + NOISE + T / 10, [24]),
        (DAY + 6 * np.sin(2 * np.pi * T / 12) + NOISE, [24]),
        (np.where(T == 300, 1e9, DAY + NOISE), [24]),
        (np.sin(2 * np.pi * T / 37) + NOISE / 2, [37]),
        (20.0 * (T % 10 == 3) + NOISE, [10]),
        (pd.Series((T % 5 + NOISE)[:200], pd.bdate_range("2024-01-01", periods=200)), [5]),
        (pd.Series((30 * (T % 12 == 11) + NOISE)[:36], MONTHS), [12]),
        (NOISE, []),
        (NOISE.cumsum(), []),
        (T, []),
        (np.ones(700), []),
    ],
)
def test_seasons_are_found(series, expected):
    assert seasons_of(series) == expected


def test_frequent_spikes_do_not_hide_the_day():
    assert seasons_of(np.where(NOISE[::-1] > 1.9, 1e4, DAY + NOISE / 3))[:1] == [24]


@pytest.mark.parametrize(
    ("series", "limit"),
    [
        (NOISE.cumsum(), 1.05),
        (NOISE, 0.8),
        (NOISE + T / 10, 0.7),
        (DAY + NOISE + 20 * (T > 520), 1.05),
        (NOISE + 20 * (T > 520), 1.05),
        (DAY + NOISE + 100 * (np.random.default_rng(1).random(700) < 0.03), 0.75),
        (np.random.default_rng(0).poisson(np.maximum(DAY - 11, 0)), 0.9),
        (make_mackey_glass(700, random_state=0), 0.15),
    ],
    ids=["walk", "noise", "trend", "late shift", "flat shift", "bursts", "zeros", "chaos"],
)
def test_the_choice_holds_up_beside_the_better_naive_forecast(series, limit):
    assert against_naive(backtest(SlidingWindowForecaster(), series, horizon=24)) < limit


@pytest.mark.parametrize(
    ("name", "horizon"),
    [("backbone-hourly", 24), ("backbone-daily", 7), ("cloud-server", 24), ("wikipedia-daily", 7)],
)
def test_public_series(data_home, name, horizon):
    series = fetch_traffic(name, data_home=data_home)
    result = backtest(SlidingWindowForecaster(), series, horizon=horizon, coverage=0.9)
    assert against_naive(result) < (1.05 if len(series) < 100 else 0.85)
    assert len(series) < 100 or 0.85 < result.scores["forecast"]["coverage"] < 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_steps", [2, 3, 5, 8, 13, 20, 50])
def test_short_and_constant_series(n_steps):
    assert np.isfinite(SlidingWindowForecaster().fit(DAY[:n_steps]).forecast(30)).all()
    for value in (0, 7.1):
        assert_allclose(SlidingWindowForecaster().fit([value] * n_steps).forecast(30), value)


def test_units_change_only_the_units():
    series = (DAY + NOISE)[:150]
    unit = SlidingWindowForecaster().fit(series).forecast(24)
    for factor in (1e-9, 1e12):
        assert_allclose(SlidingWindowForecaster().fit(series * factor).forecast(24), unit * factor)


def test_a_given_window_is_all_that_is_read():
    model = SlidingWindowForecaster(window=[1, 2, 24]).fit((DAY + NOISE)[:200])
    assert set(model.lags_) <= {1, 2, 24}


def test_many_series_with_different_starts_share_one_choice():
    scales = 10.0 ** np.linspace(-3, 6, 20)
    noise = np.random.default_rng(0).normal(size=(150, 20))
    table = (DAY[:150, None] + noise / 5) * scales
    table[:60, ::3] = np.nan
    model = SlidingWindowForecaster().fit(table)
    assert_allclose(model.forecast(24) / scales, np.tile(DAY[150:174, None], 20), rtol=0.1)
    assert np.isfinite(model.forecast_samples(24, n_samples=50)).all()


def test_the_summary_shows_what_was_chosen_and_tried():
    model = SlidingWindowForecaster().fit(make_traffic(150, as_frame=True, random_state=0))
    table = model.summary().to_frame().set_index("model")
    assert "150 steps of 1 hour; seasons: 24" in str(model.summary())
    assert sum(model.weights_.values()) == pytest.approx(1)
    assert set(table.index[table["weight"] > 0]) == set(model.weights_)
    assert table.loc["last value", "error"] > 1.5


def test_contrasts_equal_their_definition():
    blocks = [*_contrasts.recent(12), _contrasts.cycles(12, 12, 4), _contrasts.lately(12, 100)]
    lags, contrasts = _contrasts.compiled(blocks)
    past = NOISE[::-1]  # past[lag] is the value that many steps ago.
    expected = [
        np.median([[past[list(a)].mean() - past[list(b)].mean() for a, b in r] for r in block], 0)
        for block in blocks
    ]
    found = _contrasts.describer(contrasts)(past[None, lags])
    assert_allclose(found[0], np.concatenate(expected), atol=1e-14)


def test_the_robust_line_passes_over_bursts():
    X = NOISE.reshape(-1, 2)
    y = X @ [0.5, -0.2] + 1 + 1000 * (np.arange(350) % 10 == 0)
    line = RobustLinear(fit_intercept=True).fit(X, y)
    assert_allclose([*line.coef_, line.intercept_], [0.5, -0.2, 1], atol=0.05)


@pytest.mark.parametrize("depth", range(1, 11))
@pytest.mark.parametrize("width", [3, 1000])
def test_the_short_median_is_the_median(depth, width):
    stack = np.random.default_rng(depth).normal(size=(depth, 2, width))
    assert_allclose(short_median(stack), np.median(stack, axis=0))
