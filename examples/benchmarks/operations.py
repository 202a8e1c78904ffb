"""Measure the monitor's false alarms and speed, and how often upgrade dates hold.

python examples/benchmarks/operations.py [false_alarms] [observe] [upgrade_dates]
"""

from time import perf_counter

import numpy as np
import pandas as pd
from timing import header, row, run_sections

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import Monitor, find_anomalies, time_to_threshold

WEEK = 168


def hourly(values):
    """Date an array by the hour."""
    return pd.DataFrame(values, pd.date_range("2024-01-01", periods=len(values), freq="h"))


def false_alarms(rate=0.001):
    """Fit on six weeks of eight series of each kind, and count the flags in the next thirty."""
    rng, shape = np.random.default_rng(1), (36 * WEEK, 8)
    kinds = {
        "Gaussian": rng.normal(100, 1, shape),
        "Student's t, 3 degrees": 100 + rng.standard_t(3, shape),
        "Counts, mean 0.02": rng.poisson(0.02, shape),
        "Counts, mean 0.5": rng.poisson(0.5, shape),
        "make_traffic": make_traffic(shape[0], n_links=shape[1], random_state=1),
        "Random walk": rng.normal(size=shape).cumsum(axis=0),
    }
    fleet = hourly(np.hstack(list(kinds.values())))
    model = SlidingWindowForecaster().fit(fleet[: 6 * WEEK])
    found = find_anomalies(model, fleet[6 * WEEK :], false_alarm_rate=float(rate))
    header("Normal data", f"Flags, over a rate of {rate}")
    for kind, flags in zip(kinds, np.hsplit(found.is_anomaly.to_numpy(), len(kinds)), strict=True):
        row(kind, flags.mean() / float(rate))


def observe(*sizes):
    """Time single hourly readings, over whole blocks so that renewed forecasts are included."""
    header("Series", "Monitor(), s", "observe: mean, ms", "median, ms", "slowest, ms")
    for n_links in map(int, sizes or (1, 2000)):
        n_new = 240 if n_links < 100 else 24
        fleet = make_traffic(4 * WEEK + n_new, n_links=n_links, as_frame=True, random_state=0)
        readings = [fleet[step : step + 1] for step in range(4 * WEEK, len(fleet))]
        model = SlidingWindowForecaster().fit(fleet[: 4 * WEEK])
        times = [perf_counter()]
        monitor = Monitor(model)
        times.append(perf_counter())
        for reading in readings:
            monitor.observe(reading)
            times.append(perf_counter())
        start, *each = 1000 * np.diff(times)
        row(n_links, start / 1000, np.mean(each), np.median(each), max(each))


def upgrade_dates():
    """Simulate 200 hourly links for three years, and predict the last two from the first."""
    rng, shape = np.random.default_rng(0), (156, 200)
    steady = np.broadcast_to(rng.uniform(0.15, 0.6, shape[1]), shape)
    turns = rng.normal(0, 0.15, shape)
    yearly_rates = {
        "Steady": steady,
        "Wanders by 0.15 a year": steady + turns.cumsum(axis=0) / np.sqrt(52),
        "Turns about once a year": steady + (turns * (rng.random(shape) < 1 / 52)).cumsum(axis=0),
        "Steady, with weekly shocks of 1.5%": steady + 52 * rng.normal(0, 0.015, shape),
    }
    flat = make_traffic(shape[0] * WEEK, growth=0, n_links=shape[1], random_state=0)
    header("Growth", "True date from early to late", "Before early", "Fit and answer, s")
    for name, rates in yearly_rates.items():
        links = hourly(flat * np.exp(np.repeat(rates, WEEK, axis=0).cumsum(axis=0) / (52 * WEEK)))
        busy = links.resample("7D").quantile(0.95)
        limits = busy[48:52].mean() * rng.uniform(1.15, 1.6, shape[1])
        start = perf_counter()
        model = SlidingWindowForecaster().fit(links[: 52 * WEEK])
        full = time_to_threshold(model, limits, within=104 * WEEK)
        seconds, beyond, is_over = perf_counter() - start, pd.Timestamp("2100"), busy[52:] > limits
        true = is_over.idxmax().where(is_over.any(), beyond)
        early, late = full.early.fillna(beyond), full.late.fillna(beyond)
        row(name, true.between(early, late).mean(), (true < early).mean(), seconds)


if __name__ == "__main__":
    run_sections(false_alarms, observe, upgrade_dates)
