import numpy as np
import pandas as pd
import pytest

from annest import SlidingWindowForecaster
from annest.datasets import make_mackey_glass
from annest.forecasting._mixture import Mixture
from annest.forecasting._model import History

DECILES = np.array([0.1, 0.5, 0.9])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def traffic(n, seed=0, size=0.04):
    hours = np.arange(n)
    week = np.where(hours // 24 % 7 >= 5, 0.8, 1)
    return 100 * (1 + 0.4 * np.sin(hours * np.pi / 12)) * week * (1 + size * noise(n, seed=seed))


def hourly(values, **options):
    return pd.Series(values, pd.date_range("2024-01-01", periods=len(values), freq="h", **options))


def fit(*data, **options):
    return SlidingWindowForecaster(**options).fit(*data)


def mae(forecast, actual):
    return np.abs(np.asarray(forecast) - np.asarray(actual)).mean()


def ahead(values, steps, seasons="auto"):
    """The deciles at a few steps, without the cost of all those between."""
    history = History(np.reshape(values, (len(values), -1)))
    model = Mixture(seasons=seasons).fit(history)
    return model._quantiles(history, np.array([len(values)]), np.asarray(steps), DECILES)[0, :, 0]


@pytest.mark.parametrize("seed", range(4))
def test_nothing_at_or_after_an_origin_reaches_its_forecast(seed):
    rng = np.random.default_rng(seed)
    values = np.stack([traffic(500, seed), noise(500, seed=seed).cumsum()], axis=1)
    values[rng.random(values.shape) < 0.1] = values[: rng.integers(60), 1] = np.nan
    inputs = rng.random((530, 1))
    values[:, 0] *= 1 + inputs[:500, 0]
    model = Mixture(seasons=[[24, 168], [96], [], [7, 364]][seed])
    model.fit(History(values[:90], inputs))
    for origin in rng.integers(1, 500, 5):
        changed = np.where(np.arange(500)[:, None] < origin, values, -1e9)
        before, after = (
            model.quantiles(History(table, inputs), np.array([origin]), 30, DECILES)
            for table in (values[:origin], changed)
        )
        np.testing.assert_array_equal(before, after)


def test_a_forecast_does_not_depend_on_the_horizon_or_the_units():
    values = traffic(600)
    forecast = fit(values).forecast(100)
    np.testing.assert_allclose(fit(values).forecast(7), forecast[:7], rtol=1e-5)
    for unit in 1e-120, 1e160:
        np.testing.assert_allclose(fit(values * unit).forecast(100), forecast * unit, rtol=1e-3)


@pytest.mark.parametrize(
    "curve", [lambda t: 1.0 * t, lambda t: 7 - 0 * t, lambda t: t % 7 + t / 4, lambda t: 1e9 - t]
)
def test_an_exact_pattern_is_continued(curve):
    values = curve(np.arange(270))
    np.testing.assert_allclose(fit(values[:70]).forecast(200), values[70:], rtol=0, atol=0.01)


@pytest.mark.parametrize("length", [2, 3, 5, 11])
def test_a_few_readings_give_ordered_bands_and_paths(length):
    model = fit(10 + noise(length))
    assert (np.diff(model.forecast_quantiles(20, [0.01, 0.5, 0.99])) > 0).all()
    assert np.isfinite(model.forecast_samples(20, n_samples=5)).all()


@pytest.mark.parametrize("growth", [lambda years: 1 + 0.5 * years, lambda years: 1.6**years])
def test_growth_goes_on_as_the_history_shows(growth):
    values = traffic(8760 * 3) * growth(np.arange(8760 * 3) / 8760)
    found = ahead(values[:-8760], np.arange(8760 - 168, 8760, 5), [24, 168, 8736])
    assert found[:, 1].mean() == pytest.approx(values[-168::5].mean(), rel=0.08)


def test_hourly_data_keeps_its_yearly_cycle():
    values = traffic(8760 * 3) * (1 + 0.3 * np.cos(np.arange(8760 * 3) * np.pi / 4383))
    steps = np.arange(4200, 4368, 5)
    found = ahead(values[:-8760], steps, [24, 168, 8736])
    assert found[:, 1].mean() == pytest.approx(values[-8760:][steps].mean(), rel=0.1)


def test_the_band_of_a_random_walk_keeps_widening():
    widths = np.ptp(ahead(noise(400).cumsum(), [0, 24, 99, 899]), axis=1)
    assert (np.abs(np.log(widths / (2.56 * np.sqrt([1, 25, 100, 900])))) < np.log(2.5)).all()


@pytest.mark.parametrize("glitch", [1e5, 1.8e19])
def test_glitches_bend_neither_the_forecast_nor_its_band(glitch):
    values = traffic(1000)
    past = values[:-48].copy()
    past[[200, 640, 928, 947, 951]] = glitch
    model = fit(hourly(past))
    assert mae(model.forecast(48), values[-48:]) < 5
    assert model.forecast_interval(48).max(axis=None) < 220


@pytest.mark.parametrize("n_down", [1, 6])
def test_a_brief_outage_just_before_the_origin_does_not_lower_the_week(n_down):
    values = traffic(1168)
    past = values[:1000].copy()
    past[-n_down:] = 0
    assert fit(hourly(past)).forecast(168).sum() == pytest.approx(values[1000:].sum(), rel=0.03)


def test_paths_of_an_intermittent_series_hold_its_usual_total():
    rng = np.random.default_rng(1)
    bursts = (rng.random(1440) < 0.05) * rng.exponential(100, 1440)
    totals = fit(hourly(bursts)).forecast_samples(168, n_samples=300).sum() / (168 * bursts.mean())
    assert totals.quantile(0.25) < 1 < totals.quantile(0.95)
    assert 0.4 < totals.mean() < 2


def test_quantiles_are_calibrated_into_the_tails():
    values = np.stack([traffic(900, seed) for seed in range(6)], axis=1)
    model, origins = Mixture().fit(History(values[:600])), np.arange(600, 900, 12)
    found = model.quantiles(History(values), origins, 12, np.array([0.01, 0.1, 0.9, 0.99]))
    below = np.mean(values[600:].reshape(25, 12, 6, 1) < found, axis=(0, 1, 2))
    assert 0.74 < below[2] - below[1] < 0.88
    assert 0.96 < below[3] - below[0] < 0.999


@pytest.mark.parametrize("kind", ["independent", "shared", "walks"])
def test_totals_of_paths_have_the_true_spread(kind):
    shocks = noise(700, 4)
    values, expected = {
        "independent": (shocks, np.sqrt(4 * 24)),
        "shared": (shocks[:, :1] + 0.01 * shocks, 4 * np.sqrt(24)),
        "walks": (shocks.cumsum(axis=0), np.sqrt(4 * np.sum(np.arange(25) ** 2))),
    }[kind]
    totals = fit(100 + values).forecast_samples(24, n_samples=500).sum(axis=(0, 1))
    assert 0.7 < np.ptp(np.quantile(totals, [0.16, 0.84])) / (2 * expected) < 1.9


def test_paths_agree_with_the_quantiles_far_ahead_too():
    history, steps = History(traffic(700)[:, None]), np.array([0, 5, 300, 5000])
    model = Mixture().fit(history)
    paths = model.paths(history, 5001, 4000, np.random.default_rng(0), steps)[:, 0]
    quantiles = model._quantiles(history, np.array([700]), steps, DECILES)[0, :, 0]
    below = np.mean(paths[:, None] < quantiles[..., None], axis=2)
    np.testing.assert_allclose(below, np.tile(DECILES, (4, 1)), atol=0.03)


def test_a_cycle_of_its_own_replaces_the_calendars():
    curve = 50 + 20 * (np.arange(1300) % 67) / 67
    model = fit(hourly(curve[:1200] + 0.5 * noise(1200)))
    assert mae(model.forecast(100), curve[1200:]) < 0.6


def test_the_day_follows_the_clock_when_summer_time_ends():
    times = pd.date_range("2024-09-20", "2024-11-02", freq="h", tz="Europe/Berlin")
    curve = np.where((times.hour >= 8) & (times.hour < 18), 100.0, 20.0)
    values = pd.Series(curve + noise(len(times)), times)
    for split in -200, -100:  # The change lies ahead, and then behind.
        assert np.abs(fit(values[:split]).forecast(-split) - curve[split:]).max() < 6


def test_a_first_holiday_is_like_a_sunday():
    values = hourly(traffic(24 * 37))
    forecast = fit(values[:-24], holidays=["2024-02-06"]).forecast(24)
    assert forecast.mean() == pytest.approx(80, rel=0.05)


def test_holidays_and_month_ends_are_learned():
    days = pd.date_range("2022-01-03", periods=520, freq="B")
    holidays = days[np.random.default_rng(0).random(520) < 0.04]
    is_last = days.month != days.shift(1).month
    curve = (100 + 5.0 * days.day_of_week) * np.where(days.isin(holidays), 1.6, 1) + 70 * is_last
    values = pd.Series(curve + 2 * noise(520), days)
    forecast = fit(values[:-90], holidays=holidays).forecast(90)
    assert np.abs(forecast - curve[-90:]).max() < 8


def test_a_glitch_at_a_month_end_is_no_effect():
    values = pd.Series(100 + noise(400), pd.date_range("2022-01-01", periods=400))
    values["2022-06-30"] = 1e5
    assert fit(values).forecast(60).max() < 105


@pytest.mark.parametrize("kind", ["exact", "delayed", "dynamic"])
def test_known_inputs_drive_the_forecast(kind):
    x = np.random.default_rng(0).uniform(-1, 1, 624)
    y = 2 * x if kind == "exact" else 3 * np.roll(x, 20) + 0.02 * noise(624)
    if kind == "dynamic":
        for t in range(1, 624):
            y[t] = y[t - 1] / (1 + y[t - 1] ** 2) + x[t] ** 3
    X = np.c_[np.arange(624), x]
    model = fit(X[:600], y[:600], input_lags=[20] if kind == "delayed" else "auto")
    assert mae(model.forecast(24, X[600:]), y[600:]) < (1e-9 if kind == "exact" else 0.05)


def test_a_window_regressor_joins_for_chaos_but_not_for_noise():
    values = make_mackey_glass(724, random_state=0)
    assert mae(fit(values[:700]).forecast(24), values[700:]) < 0.005
    noisy = make_mackey_glass(1200, random_state=0) + np.random.default_rng(0).normal(0, 0.02, 1200)
    assert fit(noisy[:800]).model_.window_ is not None
    assert fit(traffic(700)).model_.window_ is None


def test_a_given_window_is_used():
    model = fit(traffic(400), window=[1, 24]).model_
    assert model.window_["model"].lags_.tolist() == [1, 24]
    assert sum(model.weights(History(traffic(400)[:, None])).values()) == pytest.approx(1)
