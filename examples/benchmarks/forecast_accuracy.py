"""Measure the default forecaster's accuracy, coverage and cost.

python examples/benchmarks/forecast_accuracy.py [traffic] [dynamics] [fleet[:n_series]]
"""

import time

import numpy as np
from sklearn.linear_model import Ridge
from timing import header, row, run_sections

from annest import SlidingWindowForecaster
from annest.datasets import fetch_traffic, make_mackey_glass, make_traffic
from annest.forecasting import backtest

#: The horizon of each public series, in steps.
HORIZONS = {
    "backbone-5min": 48,
    "backbone-hourly": 24,
    "backbone-daily": 7,
    "cloud-server": 48,
    "wikipedia-daily": 28,
}


def traffic():
    """Fit on the first two thirds of each series, and forecast from origins all over the rest."""
    header("Series", "Horizon", "MAE", "Best naive", "Ridge on a window", "80% band covers")
    for name, horizon in HORIZONS.items():
        series = fetch_traffic(name)
        options = {"horizon": horizon, "step": len(series) // 600 | 1}
        ours = backtest(SlidingWindowForecaster(), series, coverage=0.8, **options).scores
        ridge = backtest(SlidingWindowForecaster(Ridge()), series, **options).scores["forecast"]
        naive = min(scores["mae"] for model, scores in ours.items() if model != "forecast")
        row(
            name,
            horizon,
            ours["forecast"]["mae"],
            naive,
            ridge["mae"],
            ours["forecast"]["coverage"],
        )


def driven_series(n=1200):
    """Return series that follow an equation, each with its known inputs."""
    rng, t = np.random.default_rng(0), np.arange(n)
    noise, promotion = rng.normal(size=n), rng.random(n) < 0.15
    valve, plant = np.repeat(rng.uniform(-1, 1, n // 10), 10), np.zeros(n)
    for step in t[1:]:
        before = plant[step - 1]
        plant[step] = before / (1 + before**2) + valve[step] ** 3 + 0.01 * noise[step]
    sales = (100 + 30 * np.sin(2 * np.pi * t / 7) + t / 10) * (1 + 0.4 * promotion) + 2 * noise
    return {
        "Mackey-Glass": (t[:, None], make_mackey_glass(n, random_state=0)),
        "The same with noise": (t[:, None], make_mackey_glass(n, random_state=0) + 0.02 * noise),
        "A nonlinear plant and its input": (np.c_[t, valve], plant),
        "Sales and promotions": (np.c_[t, promotion], sales),
    }


def dynamics():
    header("Series", "MAE, 1 to 24 steps", "Naive")
    for name, (X, y) in driven_series().items():
        scores = backtest(SlidingWindowForecaster(), X, y, horizon=24, step=7).scores
        row(name, scores["forecast"]["mae"], scores["naive"]["mae"])


def fleet(n_series=2000):
    """Time one long series, and a fleet with 30 days at five minutes."""
    header("Work", "Fit", "The next day, with bands")
    one = make_traffic(5000, as_frame=True, random_state=0)
    many = make_traffic(
        8640, samples_per_day=288, n_links=int(n_series), as_frame=True, random_state=0
    )
    for name, table in {"5,000 hours": one, f"{n_series} series": many}.items():
        start = time.perf_counter()
        model = SlidingWindowForecaster().fit(table)
        fitted = time.perf_counter()
        model.forecast_quantiles("1D")
        row(name, fitted - start, time.perf_counter() - fitted)


if __name__ == "__main__":
    run_sections(traffic, dynamics, fleet)
