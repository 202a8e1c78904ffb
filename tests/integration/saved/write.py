"""Save a small model of each kind, with its answers, in a folder named after this release.

Run it once for a release, with the lowest supported Python and dependencies: newer ones read what
older ones wrote, but not the reverse. Never rewrite the folder of a published release.
"""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import annest
from annest.datasets import make_projects, make_traffic
from annest.effort import CocomoRegressor, EffortEncoder, EffortRegressor


def fitted_models():
    """Return a fitted model of each kind, by name, and the new rows of each job as plain lists."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(45, 2)), columns=["a", "b"])
    y = np.sin(2 * X["a"]) + X["b"] + 0.1 * rng.normal(size=45)
    projects, effort = make_projects(33, as_frame=True, random_state=0)
    series = make_traffic(100, samples_per_day=6, as_frame=True, random_state=0)
    layer = annest.ELMRegressor(10, random_state=0)

    regressors = {
        "lmmlp": annest.LMMLPRegressor(n_networks=2, random_state=0),
        "grnn": annest.GRNNRegressor(),
        "rbf_network": annest.RBFNetworkRegressor(),
        "elm": annest.ELMRegressor(20, random_state=0),
        "psosvr": annest.PSOSVR(3, max_iter=2, random_state=0),
    }
    estimators = {
        "effort": EffortRegressor(),
        "effort_given": EffortRegressor(layer),
        "cocomo": CocomoRegressor(),
        "encoder": EffortEncoder(),
    }
    models = {
        **{name: model.fit(X[:40], y[:40]) for name, model in regressors.items()},
        **{name: model.fit(projects[:30], effort[:30]) for name, model in estimators.items()},
        "forecaster": annest.SlidingWindowForecaster().fit(series),
        "forecaster_given": annest.SlidingWindowForecaster(layer).fit(
            series.tz_localize("Europe/Paris")
        ),
    }
    return models, {"table": X[40:].to_dict("list"), "projects": projects[30:].to_dict("list")}


def answers(model, new_rows):
    """Return everything that a model can say about the new rows, as lists of numbers."""
    table, projects = pd.DataFrame(new_rows["table"]), pd.DataFrame(new_rows["projects"])
    match model:
        case annest.SlidingWindowForecaster():
            forecast = model.forecast(4)
            found = {
                "forecast": forecast,
                "hours": (forecast.index.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta("1h"),
                "interval": model.forecast_interval(4, coverage=0.8),
                "samples": model.forecast_samples(4, n_samples=3),
            }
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
    return {name: np.asarray(values, dtype=float).tolist() for name, values in found.items()}


if __name__ == "__main__":
    import skops.io

    folder = Path(__file__).parent / annest.__version__
    folder.mkdir(exist_ok=True)
    models, new_rows = fitted_models()
    joblib.dump(models, folder / "models.joblib", compress=9)
    skops.io.dump(models, folder / "models.skops", compression=8)  # Deflate.
    expected = {name: answers(model, new_rows) for name, model in models.items()}
    record = json.dumps({"new_rows": new_rows, "answers": expected})
    (folder / "expected.json").write_text(record + "\n", "utf-8")
