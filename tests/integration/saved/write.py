"""Save a small model of each kind, with its answers, in the folder named on the command line.

Run it once for each release that changes the format. Never rewrite the folder of a published one.
"""

import copy
import json
import sys
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

import annest
from annest import SlidingWindowForecaster
from annest.datasets import make_mackey_glass, make_projects, make_traffic
from annest.effort import (
    AnalogyRegressor,
    ATLMRegressor,
    CocomoRegressor,
    EffortEncoder,
    EffortRegressor,
    LP4EERegressor,
)
from annest.forecasting import Monitor, make_rolling_scorer
from annest.metrics import make_pred_scorer
from annest.regressors._base import ScaledRegressor


def regressors(rng):
    """Return the five regressors in their several forms, and new rows for them."""
    X = pd.DataFrame(rng.normal(size=(45, 2)), columns=["a", "b"])
    y = np.sin(2 * X["a"]) + X["b"] + 0.1 * rng.normal(size=45)
    two = np.column_stack([y, 100 * X["a"] * X["b"]])
    tailed = X.assign(b=np.exp(3 * X["b"]))
    weight = rng.uniform(0.5, 2, 40)
    defaults = {
        "lmmlp": lambda: annest.LMMLPRegressor(n_networks=2, random_state=0),
        "grnn": annest.GRNNRegressor,
        "rbf_network": annest.RBFNetworkRegressor,
        "elm": lambda: annest.ELMRegressor(20, random_state=0),
        "psosvr": lambda: annest.PSOSVR(3, max_iter=2, random_state=0),
    }
    models = {}
    for name, make in defaults.items():
        models[name] = make().fit(X[:40], y[:40])
        models[f"{name}_tailed"] = make().fit(tailed[:40], y[:40], weight)
        if name != "psosvr":
            models[f"{name}_two_outputs"] = make().fit(X[:40], two[:40])
    deep = annest.LMMLPRegressor(
        (3, 2), activation="tanh", alpha=0.0, scale="minmax", early_stopping=True, random_state=0
    )
    models["lmmlp_deep"] = deep.fit(X[:40], y[:40])
    imported = annest.LMMLPRegressor.from_weights(deep.coefs_, deep.intercepts_, activation="tanh")
    models["pipeline_of_imported_weights"] = make_pipeline(imported)
    stream = annest.ELMRegressor(10, activation="relu", alpha=0.1, random_state=0)
    models["elm_streamed"] = stream.partial_fit(X[:20], y[:20]).partial_fit(X[20:40], y[20:40])
    models["grnn_raw"] = annest.GRNNRegressor(0.5, scale=False).fit(X[:40], y[:40])
    search = GridSearchCV(annest.GRNNRegressor(), {"bandwidth": [0.3]}, scoring=make_pred_scorer())
    models["search_by_pred"] = search.fit(X[:40], y[:40] + 10)
    return models, {"table": X[40:].to_dict("list")}


def effort_models(rng):
    """Return effort models on each kind of baseline, and new projects for them."""
    projects, effort = make_projects(33, as_frame=True, random_state=0)
    guess = (effort * rng.lognormal(0, 0.3, 33)).mask(np.arange(33) % 8 == 7)
    projects = projects.assign(ProjectID=[f"P-{700 + row}" for row in range(33)], guess=guess)
    estimators = {
        "effort": EffortRegressor(),
        "effort_mean": EffortRegressor(baseline=None, point="mean"),
        "effort_expert": EffortRegressor(baseline="guess"),
        "effort_given": EffortRegressor(annest.ELMRegressor(10, random_state=0)),
        "cocomo": CocomoRegressor(),
        "encoder": EffortEncoder(),
        "atlm": ATLMRegressor(),
        "lp4ee": LP4EERegressor(),
        "analogy": AnalogyRegressor(),
    }
    models = {name: model.fit(projects[:30], effort[:30]) for name, model in estimators.items()}
    return models, {"projects": projects[30:].to_dict("list")}


def table_models(rng):
    """Return stacks, of which the larger has tried every member, and new rows for them."""
    X = pd.DataFrame(
        {
            "heat": rng.uniform(20, 80, 65).round(1),
            "line": rng.choice(["north", "south"], 65),
            "day": pd.date_range("2024-01-01", periods=65).strftime("%Y-%m-%d"),
        }
    )
    y = np.exp(X["heat"] / 25 + (X["line"] == "north") + 0.1 * rng.normal(size=65))
    two = pd.DataFrame({"yield": y, "cost": (3 * X["heat"]).mask(np.arange(65) % 5 == 0)})
    models = {
        "table": annest.TableRegressor().fit(X[:60], y[:60]),
        "table_two_outputs": annest.TableRegressor().fit(X[:20], two[:20]),
    }
    return models, {"batches": X[60:].to_dict("list")}


def monitors():
    """Return monitors that are in the middle of an outage on one of two links."""
    links = make_traffic(130, samples_per_day=6, n_links=2, as_frame=True, random_state=0)
    links.iloc[125:, 1] = 0
    found = {}
    for name, estimator in {"monitor": None, "monitor_given": Ridge()}.items():
        found[name] = Monitor(SlidingWindowForecaster(estimator).fit(links[:110]))
        found[name].observe(links[110:])
    return found


def forecasters(rng):
    """Return forecasters. The name of each that chose its own model starts with "automatic"."""
    series = make_traffic(100, samples_per_day=6, as_frame=True, random_state=0)
    links = pd.DataFrame({"north": series, "south": 3 * series * rng.lognormal(0, 0.05, 100)})
    links.iloc[40:44, 1] = np.nan
    months = pd.Series(
        100 * 1.02 ** np.arange(48) * rng.lognormal(0, 0.02, 48),
        pd.period_range("2020-01", periods=48, freq="M"),
    )
    working_days = pd.Series(rng.normal(50, 2, 60), pd.bdate_range("2024-01-01", periods=60))
    plan = pd.DataFrame({"time": series.index, "promotion": np.arange(100) % 7 == 3})
    sales = 100 + 30 * plan["promotion"] + rng.normal(0, 1, 100)
    layer = annest.ELMRegressor(10, random_state=0)

    def fitted(*data, **parameters):
        return SlidingWindowForecaster(**parameters).fit(*data)

    search = GridSearchCV(
        SlidingWindowForecaster(layer),
        {"window": [3, 6]},
        scoring=make_rolling_scorer("mae", horizon=2),
        cv=TimeSeriesSplit(2),
    )
    return {
        "automatic_seasonal": fitted(series[:90]).update(series[90:]),
        "automatic_chaotic": fitted(make_mackey_glass(260), window=[1, 6, 12, 18]),
        "automatic_growing": fitted(months),
        "automatic_level": fitted(working_days),
        "automatic_direct": fitted(series, strategy="direct", max_horizon=4),
        "automatic_inputs": fitted(plan, sales),
        "automatic_several": fitted(links),
        "automatic_holidays": fitted(working_days, holidays=["2024-01-15"], bounds=(0, 52)),
        "given_zoned": fitted(series.tz_localize("Europe/Paris"), estimator=layer),
        "given_direct": fitted(series, estimator=Ridge(), strategy="direct", max_horizon=4),
        "given_logs": fitted(months, estimator=Ridge(), window=3, target_transform="log"),
        "given_raw": fitted(series.to_numpy(), estimator=layer, target_transform=None),
        "given_inputs": fitted(plan, sales, estimator=Ridge(), window=2),
        "given_several": fitted(links, estimator=Ridge()),
        "search_by_rolling_scorer": search.fit(np.arange(100)[:, None], series.to_numpy()),
    }


def fitted_models():
    """Return a fitted model of each kind, by name, and the new rows of each job as plain lists."""
    rng = np.random.default_rng(0)
    (networks, table), (estimators, projects) = regressors(rng), effort_models(rng)
    stacks, batches = table_models(rng)
    models = networks | estimators | forecasters(rng) | stacks | monitors()
    return models, table | projects | batches


def forecasts(model):
    inputs = [[1.0], [0.0], [0.0], [1.0]] if getattr(model, "n_features_in_", 1) > 1 else None
    forecast = model.forecast(4, inputs)
    found = {
        "history": model.history_,
        "forecast": forecast,
        "interval": model.forecast_interval(4, inputs, coverage=0.8),
        "samples": model.forecast_samples(4, inputs, n_samples=3),
    }
    if isinstance(times := getattr(forecast, "index", None), pd.PeriodIndex):
        times = times.to_timestamp()
    if isinstance(times, pd.DatetimeIndex):
        found["hours"] = (times.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta("1h")
    return found


def answers(model, new_rows):
    """Return everything that a model can say about the new rows, as lists of numbers."""
    table, projects = pd.DataFrame(new_rows["table"]), pd.DataFrame(new_rows["projects"])
    if not hasattr(model, "feature_names_in_"):
        table = table.to_numpy()
    match model:
        case SlidingWindowForecaster():
            found = forecasts(model)
        case Monitor():
            resumed = copy.deepcopy(model)
            seen = resumed.observe(np.tile([[90.0, 0.0], [900.0, 80.0]], (8, 1)))
            sizes = [event.n_points for event in resumed.events]
            found = {"expected": seen.expected, "score": seen.score, "events": sizes}
        case annest.TableRegressor():
            batches = pd.DataFrame(new_rows["batches"])
            found = {"predict": model.predict(batches), "interval": model.predict_interval(batches)}
        case ATLMRegressor() | LP4EERegressor() | AnalogyRegressor():
            found = {"predict": model.predict(projects)}
        case GridSearchCV(estimator=SlidingWindowForecaster()):
            times = np.arange(100, 106)[:, None]
            found = {"score": model.score(times, model.best_estimator_.history_[-6:, 0])}
        case GridSearchCV():
            found = {"score": model.score(table, [8, 9, 10, 12, 20])}
        case EffortRegressor():
            found = {
                "predict": model.predict(projects),
                "interval": model.predict_interval(projects),
                "factors": model.explain(projects[:1]).factors,
            }
        case CocomoRegressor():
            found = {"predict": model.predict(projects), "months": model.predict_schedule(projects)}
        case EffortEncoder():
            found = {"transform": model.transform(projects)}
        case annest.LMMLPRegressor() | annest.GRNNRegressor():
            found = {"predict": model.predict(table), "std": model.predict(table, True)[1]}
        case _:
            found = {"predict": model.predict(table)}
    with suppress(ValueError):  # Models of format 1 and imported networks have neither.
        if isinstance(model, EffortRegressor):
            found["total"] = model.predict_total(projects).quantile(0.8)
        elif isinstance(model, ScaledRegressor):
            found["interval"] = model.predict_interval(table)
    return {name: np.asarray(values, dtype=float).tolist() for name, values in found.items()}


if __name__ == "__main__":
    import skops.io

    folder = Path(__file__).parent / sys.argv[1]
    folder.mkdir()
    models, new_rows = fitted_models()
    # A file for each model, so that one that does not load is named.
    for name, model in models.items():
        joblib.dump(model, folder / f"{name}.joblib", compress=9)
        skops.io.dump(model, folder / f"{name}.skops", compression=8)  # Deflate.
    expected = {name: answers(model, new_rows) for name, model in models.items()}
    record = json.dumps({"new_rows": new_rows, "answers": expected})
    (folder / "expected.json").write_text(record + "\n", "utf-8")
