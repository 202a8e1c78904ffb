"""PSOSVR with no arguments, beside a grid, Bayesian ridge, Optuna and random search.

python psosvr_accuracy.py [general[:TABLE,...]] [effort[:SET,...]] [tuners[:TABLE,...]]
"""

import time

import numpy as np
from effort_tables import EFFORT_SETS, load_effort_table
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR
from tables import FOLDS, TABLES, load_table
from timing import header, row, run_sections

from annest import PSOSVR
from annest.metrics import rmse

GRID = {"C": [1, 10, 100, 1000], "gamma": [0.01, 0.1, 1], "epsilon": [0.01, 0.1]}
BOUNDS = {"C": (0.1, 1000), "gamma": (0.001, 10), "epsilon": (0.001, 1)}
SCORING = "neg_root_mean_squared_error"


def standardised(model):
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), model), transformer=StandardScaler()
    )


def grid(n_rows):
    """Return the grid search, on 1,000 rows at most: libsvm would take hours on more."""
    inner = KFold(3, shuffle=True, random_state=0)
    splits = list(inner.split(np.arange(1000))) if n_rows > 2000 else inner
    return standardised(GridSearchCV(SVR(), GRID, cv=splits, scoring=SCORING))


def compare(names, load, peers):
    header("5-fold RMSE", "PSOSVR", *peers)
    errors = []
    for name in names:
        X, y = load(name)
        models = [PSOSVR(random_state=0), *(make(len(y)) for make in peers.values())]
        errors.append([rmse(y, cross_val_predict(model, X, y, cv=FOLDS)) for model in models])
        row(name, *errors[-1])
    row("geometric mean", *gmean(errors))


def general(*names):
    compare(names or TABLES, load_table, {"24-point grid": grid})


def effort(*names):
    peers = {"24-point grid": grid, "Bayesian ridge": lambda _: standardised(BayesianRidge())}
    compare(names or EFFORT_SETS, load_effort_table, peers)


def tuners(*names):
    """Give each of Optuna's samplers the time that PSOSVR took, and score what each found."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    samplers = {"Optuna (TPE)": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}
    header("Cross-validated RMSE (candidates)", "Seconds", "PSOSVR", *samplers)
    for name in names or ("nasa93", "maxwell"):
        X, y = map(scale, load_table(name) if name in TABLES else load_effort_table(name))

        def error(params, X=X, y=y):
            return -cross_val_score(SVR(**params), X, y, cv=FOLDS, scoring=SCORING).mean()

        def objective(trial):
            return error({key: trial.suggest_float(key, *BOUNDS[key], log=True) for key in BOUNDS})

        runs, times = [], []
        for seed in range(3):
            start = time.perf_counter()
            model = PSOSVR(cv=FOLDS, bounds=BOUNDS, random_state=seed).fit(X, y)
            times.append(time.perf_counter() - start)
            runs.append([(error(model.best_params_), model.candidates_["score"].size)])
            for sampler in samplers.values():
                study = optuna.create_study(sampler=sampler(seed=seed))
                study.optimize(objective, timeout=times[-1])
                runs[-1].append((study.best_value, len(study.trials)))
        cells = [f"{best:.4f} ({count:.0f})" for best, count in np.mean(runs, axis=0)]
        row(name, np.mean(times), *cells)


if __name__ == "__main__":
    run_sections(general, effort, tuners)
