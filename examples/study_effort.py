"""Rerun "Artificial Neural Network Models For Software Effort Estimation".

The study is by Subitsha and Kowski Rajan. This prints its Tables 1-4 beside ours, then annest's
defaults, for two splits and two forms of the data. Every setting is fixed below or learned from the
training rows. It takes a few minutes, or seconds with --quick. It needs pandas, and downloads four
small files once.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import SVR

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor
from annest.datasets import fetch_effort
from annest.effort import (
    AnalogyRegressor,
    ATLMRegressor,
    CocomoRegressor,
    EffortRegressor,
    LP4EERegressor,
)
from annest.metrics import mmre, pred
from annest.model_selection import compare_models

FORMS = {"COCOMO 81": ("nasa93", "coc81"), "COCOMO II": ("nasa93-dem", "coc81-dem")}
# The rows are NASA93's 93 and then COCOMO81's 63.
SPLITS = {
    "stated split: NASA93's first two thirds, then its last third": (range(62), range(62, 93)),
    "inferred split: NASA93, then COCOMO81": (range(93), range(93, 156)),
}
# As printed: MMRE in training and testing, then PRED(25) in training and testing, in per cent.
PRINTED = {
    "1: MLP, 2 units": (0.099, 0.3519, 91.39, 52.381),
    "1: MLP, 4 units": (0.024, 0.3229, 97.84, 44.43),
    "1: MLP, 6 units": (0.016, 0.7909, 98.92, 44.54),
    "1: MLP, 8 units": (0.0164, 0.2935, 98.93, 47.14),
    "1: MLP, 10 units": (0.0168, 2.053, 98.99, 38.09),
    "2: RBF, 2 units": (0.1706, 0.2913, 72.043, 50.7937),
    "2: RBF, 4 units": (0.1381, 0.2977, 83.87, 46.03),
    "2: RBF, 6 units": (0.1312, 0.299, 83.87, 44.45),
    "2: RBF, 8 units": (0.1262, 0.2964, 88.172, 46.03),
    "2: RBF, 10 units": (0.1227, 0.2940, 88.188, 47.619),
    "3: SVR, C = 10": (0.1362, 0.1780, 84.94, 74.603),
    "3: SVR, C = 100": (0.1050, 0.1441, 93.54, 85.714),
    "3: SVR, C = 150": (0.1120, 0.2880, 93.54, 66.66),
    "4: MLP": (0.1401, 0.3057, 91.720, 42.857),
    "4: RBF": (0.1227, 0.2940, 88.172, 47.619),
    "4: SVM": (0.1625, 0.2015, 94.127, 85.562),
    "4: ELM": (0.1925, 0.2412, 68.817, 57.142),
    "4: PSO-SVM": (0.0368, 0.1543, 63.440, 93.650),
}
# Table 4 gives no settings. These rows are the nearest in training PRED(25).
SAME_AS = {"4: MLP": "1: MLP, 2 units", "4: RBF": "2: RBF, 10 units", "4: SVM": "3: SVR, C = 100"}
METRICS = {
    "log MMRE": lambda actual, estimate: mmre(np.log(actual), np.log(estimate)),
    "log PRED": lambda actual, estimate: 100 * pred(np.log(actual), np.log(estimate)),
    "MMRE": mmre,
    "PRED": lambda actual, estimate: 100 * pred(actual, estimate),
}


def load(names):
    """Stack two sets, with the same names for columns and with multipliers for ratings."""
    tables, efforts = [], []
    for name in names:
        X, effort = fetch_effort(name, return_X_y=True)
        cocomo = CocomoRegressor(calibrate=False, size_unit="kloc").fit(X)
        table = pd.DataFrame({"kloc": X[cocomo.columns_["size"]], **cocomo.driver_values(X)})
        if "mode" in cocomo.columns_:
            table["mode"] = X[cocomo.columns_["mode"]]
        tables.append(table)
        efforts.append(effort)
    return pd.concat(tables, ignore_index=True), pd.concat(efforts, ignore_index=True)


def bounded_exp(values):
    """Undo the logarithm. An overfitted network's answer would overflow."""
    return np.exp(np.clip(values, -100, 100))


def on_logs(regressor):
    """Learn log effort from the logs of size and multipliers, scaled to [0, 1]."""
    logs = FunctionTransformer(np.log), make_column_selector(dtype_include="number")
    steps = make_pipeline(make_column_transformer(logs), MinMaxScaler(), regressor)
    return TransformedTargetRegressor(steps, func=np.log, inverse_func=bounded_exp)


def contenders(epochs):
    """Return the models that draw random numbers, and those that do not."""
    units = (2, 4, 6, 8, 10)
    trainlm = partial(LMMLPRegressor, alpha=0, n_networks=1, scale="minmax", max_iter=epochs)
    newrb = partial(RBFNetworkRegressor, bandwidth=0.84932, alpha=0, scale=False)
    elm = ELMRegressor(10, activation="logistic", alpha=0, weight_scale=1)
    random = {f"1: MLP, {n} units": trainlm(n) for n in units} | {
        "4: ELM": elm,
        "4: PSO-SVM": PSOSVR(scale=False),
        "LMMLPRegressor()": LMMLPRegressor(),
        "ELMRegressor()": ELMRegressor(),
        "PSOSVR()": PSOSVR(),
    }
    fixed = {f"2: RBF, {n} units": newrb(n) for n in units}
    fixed |= {f"3: SVR, C = {C}": SVR(C=C, gamma=0.05) for C in (10, 100, 150)}
    fixed |= {
        "GRNNRegressor()": GRNNRegressor(),
        "RBFNetworkRegressor()": RBFNetworkRegressor(),
        "least squares on logs": LinearRegression(),
    }
    whole_table = {
        "ATLM": ATLMRegressor(),
        "LP4EE": LP4EERegressor(),
        "analogy": AnalogyRegressor(),
        "COCOMO as published": CocomoRegressor(calibrate=False),
        "EffortRegressor()": EffortRegressor(),
    }
    random, fixed = ({name: on_logs(m) for name, m in group.items()} for group in (random, fixed))
    return random, fixed | whole_table


def summary(scores, metric):
    """Write the mean over the runs, with their range if they differ."""
    form = "{:.0f}" if "PRED" in metric else "{:.3f}" if "log" in metric else "{:.3g}"
    mean, low, high = (form.format(f(scores[metric])) for f in (np.mean, np.min, np.max))
    return mean if low == high else f"{mean} ({low} to {high})"


def report(X, effort, split, *, runs, epochs, n_jobs):
    """Print one Markdown table, in which each cell is training / testing."""
    cells = {}
    for models, n_repeats in zip(contenders(epochs), (runs, 1), strict=True):
        result = compare_models(
            models, X, effort, cv=[split], n_repeats=n_repeats, metrics=METRICS, n_jobs=n_jobs,
            random_state=0,
        )  # fmt: skip
        for name in models:
            sides = result.train_scores[name], result.test_scores[name]
            cells[name] = [" / ".join(summary(side, m) for side in sides) for m in METRICS]
    print("| table: model | printed MMRE | printed PRED |", " | ".join(METRICS), "|")
    print("|---" * (3 + len(METRICS)) + "|")
    for name in PRINTED | cells:
        printed = (
            "{:.3f} / {:.3f} | {:.0f} / {:.0f}".format(*PRINTED[name]) if name in PRINTED else "|"
        )
        print(
            f"| {name} | {printed} |", " | ".join(cells[SAME_AS.get(name, name)]), "|", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one run of 20 epochs")
    parser.add_argument("--runs", type=int, default=50, help="how many starts each model gets")
    parser.add_argument("--form", choices=FORMS, help="only this form of the data")
    parser.add_argument("--jobs", type=int, help="how many fits to run at once")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*new category")  # NASA93's organic projects come last.
    runs, epochs = (1, 20) if options.quick else (options.runs, 1000)
    for form in [options.form] if options.form else FORMS:
        X, effort = load(FORMS[form])
        for title, split in SPLITS.items():
            print(f"\n## {form}, {title}\n")
            report(X, effort, split, runs=runs, epochs=epochs, n_jobs=options.jobs)
