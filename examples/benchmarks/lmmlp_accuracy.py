"""Score LMMLPRegressor, with no arguments, beside the usual choices for small tables.

Usage: python lmmlp_accuracy.py [general] [small] [irrelevant] [bands] [seconds]
"""

from functools import partial

import numpy as np
from effort_tables import EFFORT_SETS, load_effort_table
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import FOLDS, TABLES, load_table
from timing import header, row, run_sections, timed

from annest import LMMLPRegressor
from annest.metrics import rmse

LM = LMMLPRegressor(random_state=0)


def standardised(model):
    pipeline = make_pipeline(StandardScaler(), model)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def error(model, X, y):
    return rmse(y, cross_val_predict(model, X, y, cv=FOLDS))


def small_tables():
    yield "diabetes", load_diabetes(return_X_y=True)
    for name in EFFORT_SETS:
        yield name, load_effort_table(name)


def general():
    header("table", "annest", "boosting", "extra trees", "L-BFGS MLP", "Gaussian process", "ratio")
    ratios = []
    for name in TABLES:
        X, y = load_table(name)
        mlp = MLPRegressor(hidden_layer_sizes=50, activation="tanh", solver="lbfgs", max_iter=1000)
        peers = [HistGradientBoostingRegressor(), ExtraTreesRegressor(), mlp]
        if len(X) <= 2000:
            kernel = ConstantKernel() * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel(0.1)
            peers.append(GaussianProcessRegressor(kernel))
        errors = [error(standardised(peer.set_params(random_state=0)), X, y) for peer in peers]
        ours = error(LM, X, y)
        ratios.append(ours / min(errors))
        row(name, ours, *[*errors, "-"][:4], ratios[-1])
    row("geometric mean", *[""] * 5, gmean(ratios))


def small():
    header("table", "annest", "Bayesian ridge", "ratio")
    for name, (X, y) in small_tables():
        ours, ridge = error(LM, X, y), error(standardised(BayesianRidge()), X, y)
        row(name, ours, ridge, ours / ridge)


def irrelevant():
    header("noise", "seed", "5 inputs", "30 inputs", "ratio")
    for noise, seed in [(1.0, 0), (1.0, 1), (1.0, 2), (0.1, 0)]:
        X, y = make_friedman1(2500, 30, noise=noise, random_state=seed)
        errors = [
            rmse(y[500:], LM.fit(X[:500, :width], y[:500]).predict(X[500:, :width]))
            for width in (5, 30)
        ]
        row(noise, seed, *errors, errors[1] / errors[0])


def bands():
    header("table", "share inside the 90% band")
    pooled = []
    for name, (X, y) in [*((name, load_table(name)) for name in TABLES), *small_tables()]:
        inside = []
        for train, test in FOLDS.split(X):
            mean, std = LM.fit(X[train], y[train]).predict(X[test], return_std=True)
            inside.extend(np.abs(y[test] - mean) <= 1.645 * std)
        pooled.extend(inside)
        row(name, np.mean(inside))
    row("all rows", np.mean(pooled))


def seconds():
    header("table", "rows", "topology", "networks", "seconds")
    tables = {"concrete": load_table("concrete"), "power-plant": load_table("power-plant")}
    tables["Friedman #1"] = make_friedman1(100_000, 8, noise=1.0, random_state=0)
    for name, (X, y) in tables.items():
        for n_rows in sorted({100, 1000, len(X) if len(X) > 2000 else 1000}):
            rows = np.random.default_rng(0).permutation(len(X))[:n_rows]
            took, _ = timed(partial(LM.fit, X[rows], y[rows]), repeats=1, warm_up=False)
            row(name, f"{n_rows:,}", LM.hidden_layer_sizes_, LM.n_networks_, took)


if __name__ == "__main__":
    run_sections(general, small, irrelevant, bands, seconds)
