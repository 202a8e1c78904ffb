"""Time every public call on small, middling and large data, and on shapes of other kinds.

Usage: python width.py [regressors] [shapes] [single_row] [growth] [forecasting] [effort] [tools]
[importing]. `regressors:LMMLPRegressor` or `shapes:PSOSVR` times one model. Cells are seconds.
"""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from timing import header, peak_megabytes, row, run_sections, timed

import annest
from annest import SlidingWindowForecaster, datasets, metrics
from annest.effort import CocomoRegressor, EffortEncoder, EffortRegressor
from annest.forecasting import backtest, find_anomalies, make_windows, time_to_threshold
from annest.model_selection import compare_models, training_size_sweep

SIZES = (50, 5_000, 500_000)
REGRESSORS = ("LMMLPRegressor", "GRNNRegressor", "RBFNetworkRegressor", "ELMRegressor", "PSOSVR")


def seconds(call, *arguments, **options):
    return timed(partial(call, *arguments, **options), budget=0.5, warm_up=False)[0]


def once(call, *arguments):
    return timed(partial(call, *arguments), repeats=1, warm_up=False)[0]


def regressor(name):
    model = getattr(annest, name)()
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def table(n_rows, n_features=8, noise=1.0):
    return make_friedman1(n_rows, n_features, noise=noise, random_state=0)


def by_size(title, calls_at):
    """Print a row for each call that `calls_at(size)` times, with a column for each size."""
    header(title, *(f"{size:,}" for size in SIZES))
    columns = [dict(calls_at(size)) for size in SIZES]
    for name in columns[1]:
        row(name, *(column.get(name, "") for column in columns))


def regressors(*names):
    def calls_at(n_rows):
        X, y = table(n_rows)
        frame = pd.DataFrame(X).add_prefix("x")
        for name in names or REGRESSORS:
            if name == "PSOSVR" and n_rows > 100_000:
                continue
            model = regressor(name)
            yield f"{name}: fit", seconds(model.fit, frame, y)
            yield f"{name}: predict up to 5,000", seconds(model.predict, frame[:5000])
            if name in REGRESSORS[:2]:
                yield f"{name}: with std", seconds(model.predict, frame[:5000], return_std=True)

    by_size("Training rows", calls_at)


def shapes(*names):
    rng = np.random.default_rng(0)
    X, y = table(2000, 10)
    outputs = np.column_stack([y, X[:, 0] * y, np.sin(6 * X[:, 5]), X[:, 6] + X[:, 7] ** 2])
    level = rng.zipf(1.5, 2000).clip(max=40)
    cases = {
        "2,000 x 10": (X, y),
        "float32": (X.astype("f"), y),
        "weighted": (X, y, rng.lognormal(size=2000)),
        "four outputs": (X, outputs + 0.1 * rng.normal(size=outputs.shape)),
        "no noise": table(2000, 10, noise=0.0),
        "40 one-hot columns more": (np.c_[X, level[:, None] == range(1, 41)], y + np.sin(level)),
        "200 x 1,000": table(200, 1000),
    }
    names = names or REGRESSORS
    header("A default fit", *names)
    for label, data in cases.items():
        fits = (regressor(name).fit for name in names if name != "PSOSVR" or data[1].ndim == 1)
        row(label, *(seconds(fit, *data) for fit in fits))


def single_row():
    X, y = table(1000)
    models = {name: regressor(name) for name in REGRESSORS} | {"MLPRegressor": MLPRegressor()}
    header("Microseconds to predict one row", "Array", "Frame")
    for name, model in models.items():
        times = []
        for data in (X, pd.DataFrame(X).add_prefix("x")):
            call = partial(model.fit(data, y).predict, data[:1])
            times.append(1e6 * timed(call, repeats=1000)[0])
        row(name, *times)


def growth():
    header("From 10,000 rows to 100,000", "Seconds", "Then", "Peak MB", "Then")
    fits = {name: (regressor(name).fit, table) for name in REGRESSORS[:4]}
    fits["EffortRegressor"] = EffortRegressor().fit, partial(datasets.make_projects, as_frame=True)
    fits["SlidingWindowForecaster"] = SlidingWindowForecaster().fit, lambda n: [traffic(n)]
    for name, (fit, make) in fits.items():
        calls = [partial(fit, *make(n_rows)) for n_rows in (10_000, 100_000)]
        row(name, *map(seconds, calls), *map(peak_megabytes, calls))


def traffic(n_steps, seed=0):
    per_day = 24 if n_steps < 10_000 else 288
    return datasets.make_traffic(n_steps, samples_per_day=per_day, as_frame=True, random_state=seed)


def forecaster_calls(series, estimator=None):
    n_new = min(len(series) // 10, 500)
    past, new = series[:-n_new], series[-n_new:]
    model, horizon = SlidingWindowForecaster(estimator), min(24, len(new))
    yield "fit", seconds(model.fit, past)
    yield "forecast", seconds(model.forecast, horizon)
    yield "forecast_interval, first call", once(model.forecast_interval, horizon)
    yield "forecast_samples", seconds(model.forecast_samples, horizon, n_samples=200)
    yield "score", seconds(model.score, new)
    yield "find_anomalies", seconds(find_anomalies, model, new)
    yield "time_to_threshold", seconds(time_to_threshold, model, 1e4, within="365D")
    if len(series) > 100:
        yield "forecast 1,000 steps", seconds(model.forecast, 1000)
    yield "backtest", seconds(backtest, model, series, horizon=horizon, test_size=len(new))
    yield "make_windows", seconds(make_windows, series, 24)
    yield "update", once(model.update, new)


def forecasting():
    by_size("Automatic; steps", lambda n_steps: forecaster_calls(traffic(n_steps)))
    by_size("With Ridge; steps", lambda n_steps: forecaster_calls(traffic(n_steps), Ridge()))


def effort():
    def calls_at(n_rows):
        X, y = datasets.make_projects(n_rows, as_frame=True, random_state=0)
        for model in (EffortEncoder(), CocomoRegressor(), EffortRegressor()):
            name, use = type(model).__name__, getattr(model, "predict", None) or model.transform
            yield f"{name}: fit", seconds(model.fit, X, y)
            yield f"{name}: all rows", seconds(use, X)
            yield f"{name}: one row", seconds(use, X[:1])
        yield "predict_interval, all rows", seconds(model.predict_interval, X)
        yield "predict_total, 50 rows", seconds(model.predict_total, X[:50])
        yield "explain, 50 rows", seconds(model.explain, X[:50])

    by_size("Projects", calls_at)


def tools():
    def calls_at(n_rows):
        X, y = table(n_rows)
        y += 10
        for name in ("mmre", "mdmre", "pred", "rmse", "pearson_r", "standardized_accuracy"):
            yield name, seconds(getattr(metrics, name), y, y[::-1])
        ridges = {alpha: Ridge(alpha) for alpha in (0.1, 10)}
        yield "compare_models, two ridges", seconds(compare_models, ridges, X, y)
        yield "training_size_sweep, a ridge", seconds(training_size_sweep, Ridge(), X, y)
        for name in ("make_projects", "make_traffic", "make_mackey_glass"):
            yield name, seconds(getattr(datasets, name), n_rows)

    by_size("Rows", calls_at)


def importing():
    header("A new Python that runs", "Seconds")
    for module in ("sklearn.neural_network", "annest"):
        command = [sys.executable, "-c", f"import {module}"]
        row(f"import {module}", timed(partial(subprocess.run, command, check=True))[0])


if __name__ == "__main__":
    run_sections(regressors, shapes, single_row, growth, forecasting, effort, tools, importing)
