"""How the five regressors fare with gross errors in y, and how well their 90% intervals cover.

Usage: python robustness.py [gross_errors] [coverage] [uneven_noise]

Each section takes about a minute. `gross_errors:ELM,GRNN` runs it for some models only.
"""

import numpy as np
from scipy.stats import gmean
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error
from tables import TABLES, load_table
from timing import header, row, run_sections

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor

MODELS = {
    "LM": lambda: LMMLPRegressor(random_state=0),
    "GRNN": GRNNRegressor,
    "RBF": RBFNetworkRegressor,
    "ELM": lambda: ELMRegressor(random_state=0),
    "PSOSVR": lambda: PSOSVR(random_state=0),
}
# Each takes the true targets of some rows, the spread of all, and a generator.
MISTAKES = {
    "times 10": lambda y, spread, rng: 10 * y,
    "±5 to 15 sd": lambda y, spread, rng: (
        y + spread * rng.choice([-1, 1], len(y)) * rng.uniform(5, 15, len(y))
    ),
}


def splits():
    """Yield each table's name, up to 500 training rows, and the rest."""
    tables = {name: load_table(name) for name in TABLES}
    tables["Friedman #1"] = make_friedman1(3000, 8, noise=1.0, random_state=1)
    for name, (X, y) in tables.items():
        train, test = np.split(
            np.random.default_rng(1).permutation(len(y)), [min(500, 2 * len(y) // 3)]
        )
        yield name, (X[train], y[train]), (X[test], y[test])


def gross_errors(*names):
    tables = list(splits())
    header("test RMSE over the clean fit's", *(name for name, *_ in tables), "geometric mean")
    for name in names or MODELS:
        ratios = {mistake: [] for mistake in MISTAKES}
        for _, (X, y), (X_new, y_new) in tables:
            clean = root_mean_squared_error(y_new, MODELS[name]().fit(X, y).predict(X_new))
            for mistake, spoil in MISTAKES.items():
                rng, typed = np.random.default_rng(2), y.copy()
                wrong = rng.choice(len(y), round(0.02 * len(y)), replace=False)
                typed[wrong] = spoil(y[wrong], y.std(), rng)
                predicted = MODELS[name]().fit(X, typed).predict(X_new)
                ratios[mistake].append(root_mean_squared_error(y_new, predicted) / clean)
        for mistake, found in ratios.items():
            row(f"{name}, {mistake}", *found, gmean(found))


def is_inside(model, X, y):
    lower, upper = model.predict_interval(X, coverage=0.9)
    return (lower <= y) & (y <= upper)


def coverage(*names):
    tables = list(splits())
    header("share inside the 90% interval", *(name for name, *_ in tables), "mean")
    for name in names or MODELS:
        shares = [is_inside(MODELS[name]().fit(*train), *test).mean() for _, train, test in tables]
        row(name, *shares, np.mean(shares))


def uneven_noise(*names):
    noises = {
        "grows with an input": lambda X, mean: 0.1 * np.exp(3 * X[:, 0]),
        "in proportion to y": lambda X, mean: 0.15 * mean,
        "peaks in the middle": lambda X, mean: 0.2 + np.exp(-((X[:, 2] - 0.5) ** 2) / 0.03),
        "one category in five": lambda X, mean: np.where(X[:, 4], 1.0, 0.2),
    }
    header("inside the 90% interval: all rows; the noisiest fifth", *noises)
    for name in names or MODELS:
        cells = []
        for noise in noises.values():
            overall, noisiest = [], []
            for seed in range(3):
                rng = np.random.default_rng(seed)
                X = np.column_stack([rng.uniform(size=(4400, 4)), rng.uniform(size=4400) < 0.2])
                mean = np.exp(2 * X[:, 0]) + np.sin(3 * X[:, 1])
                std = noise(X, mean)
                y = rng.normal(mean, std)
                inside = is_inside(MODELS[name]().fit(X[:400], y[:400]), X[400:], y[400:])
                overall.append(inside.mean())
                noisiest.append(inside[np.argsort(std[400:])[-800:]].mean())
            cells.append(f"{np.mean(overall):.0%}; {np.mean(noisiest):.0%}")
        row(name, *cells)


if __name__ == "__main__":
    run_sections(gross_errors, coverage, uneven_noise)
