"""Time inspection and export, and count the experiments that exploring needs.

Sections: `speed`, and `explore` or `explore:LMMLPRegressor,GRNNRegressor`.
"""

import io
import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from timing import header, row, run_sections

import annest
from annest import export
from annest.inspection import is_outside, optimize_inputs, plot_fit, sensitivity

FIVE = ["LMMLPRegressor", "GRNNRegressor", "RBFNetworkRegressor", "ELMRegressor", "PSOSVR"]
FIRST_EXPERIMENTS, MOST_EXPERIMENTS, N_RUNS = 8, 80, 5


def default(name):
    model = getattr(annest, name)()
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def cpu_seconds(call, *args, **options):
    start = time.process_time()
    call(*args, **options)
    return time.process_time() - start


def speed():
    """CPU seconds of each call, on default models of 1,000 rows and 10 columns."""
    X, y = make_friedman1(1000, noise=1.0, random_state=0)
    models = {name: default(name).fit(X, y) for name in [*FIVE, "TableRegressor"]}
    calls = {
        "plot_fit, drawn": lambda model: plot_fit(model, X, y).canvas.draw(),
        "sensitivity": lambda model: sensitivity(model, X),
        "is_outside": lambda model: is_outside(X, X + 0.01),
        "optimize_inputs": lambda model: optimize_inputs(model, X, random_state=0),
        "optimize_inputs, 5 to explore": lambda model: optimize_inputs(
            model, X, explore=True, n_suggestions=5, random_state=0
        ),
        "to_python": export.to_python,
        "to_c": export.to_c,
        "to_matlab": export.to_matlab,
        "to_excel": lambda model: export.to_excel(model, io.BytesIO()),
        "to_onnx": export.to_onnx,
    }
    header("Call", *models)
    for label, call in calls.items():
        call(models[FIVE[0]])  # The first call imports the libraries that it needs.
        names = FIVE if label.startswith("to_") else models
        row(label, *(cpu_seconds(call, models[name]) if name in names else "" for name in models))
        plt.close("all")


def branin(U):
    x, y = 15 * U[:, 0] - 5, 15 * U[:, 1]
    valley = y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def two_wells(U):
    wide, narrow = (((U - centre) ** 2).sum(axis=1) for centre in ([0.2, 0.7], [0.75, 0.3]))
    return -0.6 * np.exp(-wide / 0.08) - np.exp(-narrow / 0.04)


def bowl(U):
    return ((U - [0.3, 0.8, 0.6, 0.4]) ** 2) @ [1, 2, 3, 0.5]


def experiments_needed(model, function, n_inputs, enough, seed):
    X = np.random.default_rng(seed).uniform(size=(FIRST_EXPERIMENTS, n_inputs))
    options = {"goal": "min", "bounds": [(0, 1)] * n_inputs, "explore": True, "random_state": seed}
    while function(X).min() > enough and len(X) < MOST_EXPERIMENTS:
        fitted = clone(model).fit(X, function(X))
        X = np.vstack([X, optimize_inputs(fitted, X, **options).inputs])
    return len(X)


def explore(*names):
    """The median number of experiments until one is in the best 0.5% of the space."""
    names = names or ["LMMLPRegressor", "RBFNetworkRegressor"]
    header("Function", "Random search", *names)
    for function, n_inputs in (branin, 2), (two_wells, 2), (bowl, 4):
        values = function(np.random.default_rng(0).uniform(size=(10**6, n_inputs)))
        task = function, n_inputs, np.quantile(values, 0.005)
        counts = [
            [experiments_needed(default(name), *task, seed) for seed in range(100, 100 + N_RUNS)]
            for name in names
        ]
        by_chance = int(np.ceil(np.log(0.5) / np.log(1 - 0.005)))
        row(function.__name__, by_chance, *(f"{np.median(c):g} (at most {max(c)})" for c in counts))


if __name__ == "__main__":
    run_sections(speed, explore)
