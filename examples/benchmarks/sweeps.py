"""What a sweep costs beyond its fits, and how often its power law is right.

python sweeps.py cost | coverage
"""

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, learning_curve
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from timing import header, row, run_sections, timed

from annest import LMMLPRegressor
from annest.metrics import rmse
from annest.model_selection import training_size_sweep

METRICS = ("rmse", "r2", "pearson_r")


def cost():
    header("1,000 x 10; 10 sizes x 5 folds", "ms a fit", "Sweep / bare", "learning_curve / bare")
    X, y = make_friedman1(1000, noise=1, random_state=0)
    splits, sizes = list(KFold(5).split(X)), np.arange(80, 801, 80)
    models = {
        "LMMLPRegressor, 10 units": LMMLPRegressor(10, n_networks=1, max_iter=50, random_state=0),
        "SVR": SVR(),
        "Ridge": Ridge(),
    }
    for name, model in models.items():

        def bare(model=model):
            for train, test in splits:
                for rows in (train[:size] for size in sizes):
                    fitted = clone(model).fit(X[rows], y[rows])
                    fitted.predict(X[rows]), fitted.predict(X[test])

        def sweep(model=model):
            training_size_sweep(model, X, y, train_sizes=sizes, cv=splits, metrics=METRICS)

        def curve(model=model):
            learning_curve(model, X, y, train_sizes=sizes, cv=splits)

        base, *others = (timed(call, budget=2)[0] for call in (bare, sweep, curve))
        row(name, 1000 * base / 50, *(f"{seconds / base:.2f}" for seconds in others))


def coverage(n_tables=30):
    """Sweep 500 rows, and check the guess against models that are given 2 and 4 times as many."""
    header("Friedman #1", "Guessed", "90% range holds, 2x", "4x", "Median miss, 2x", "4x")
    X_all, y_all = make_friedman1(30_000, noise=1, random_state=0)
    X_test, y_test, sizes = X_all[-3000:], y_all[-3000:], np.array([800, 1600])
    models = [Ridge(), KNeighborsRegressor(), DecisionTreeRegressor(), SVR(C=10), DummyRegressor()]
    for model in models:
        truth = [
            np.mean([
                rmse(y_test, model.fit(X_all[at : at + n], y_all[at : at + n]).predict(X_test))
                for at in range(0, 16_000, 1600)
            ])
            for n in sizes
        ]  # fmt: skip
        held, missed = [], []
        for seed in range(n_tables):
            rows = slice(500 * seed, 500 * seed + 500)
            sweep = training_size_sweep(model, X_all[rows], y_all[rows], random_state=seed)
            if (law := sweep.power_law()).supported:
                low, high = law.predict_interval(sizes).T
                held.append((low <= truth) & (truth <= high))
                missed.append(np.abs(law.predict(sizes) / truth - 1))
        shares = [*np.mean(held, axis=0), *np.median(missed, axis=0)] if held else []
        cells = [f"{share:.0%}" for share in shares] or ["-"] * 4
        row(type(model).__name__, f"{len(held)} of {n_tables}", *cells)


if __name__ == "__main__":
    run_sections(cost, coverage)
