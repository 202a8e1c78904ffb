"""Five-fold RMSE of GRNNRegressor, ELMRegressor and RBFNetworkRegressor with no arguments.

Usage: python kernels_accuracy.py [general] [effort] [pygrnn_general] [pygrnn_effort]

The pygrnn sections take many minutes, nearly all of them in pyGRNN's search.
"""

import contextlib
import io

import numpy as np
from effort_tables import EFFORT_SETS, load_effort_table
from scipy.stats import gmean
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import FOLDS, TABLES, load_table
from timing import header, row, run_sections

from annest import ELMRegressor, GRNNRegressor, RBFNetworkRegressor

OURS = {
    "GRNN": GRNNRegressor,
    "ELM": lambda: ELMRegressor(random_state=0),
    "RBF network": RBFNetworkRegressor,
}


def standardised(peer):
    pipeline = make_pipeline(StandardScaler(), peer)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def error(make, X, y):
    predicted = np.empty_like(y)
    for train, test in FOLDS.split(X):
        with contextlib.redirect_stdout(io.StringIO()):
            predicted[test] = make().fit(X[train], y[train]).predict(X[test])
    return root_mean_squared_error(y, predicted)


def compare(models, tables):
    """Print each model's errors, and their geometric mean as a share of the last model's."""
    header("table", *models)
    errors = []
    for name, table in tables.items():
        errors.append([error(make, *table) for make in models.values()])
        row(name, *errors[-1])
    row("geometric mean, relative", *gmean(errors) / gmean(errors)[-1])


def general_tables():
    return {name: load_table(name) for name in TABLES}


def effort_tables():
    return {name: load_effort_table(name) for name in EFFORT_SETS}


def general():
    import skelm

    grid = {"n_neurons": [30, 100, 300, 1000], "alpha": [1e-3, 0.1, 10]}
    search = GridSearchCV(skelm.ELMRegressor(random_state=0), grid, cv=3)
    compare(OURS | {"scikit-elm, 12-point grid": lambda: standardised(search)}, general_tables())


def effort():
    compare(OURS | {"Bayesian ridge": lambda: standardised(BayesianRidge())}, effort_tables())


def beside_pygrnn(tables):
    from pyGRNN import GRNN

    with config_context(assume_finite=True, skip_parameter_validation=True):
        compare({"GRNN": GRNNRegressor, "pyGRNN": lambda: standardised(GRNN())}, tables)


def pygrnn_general():
    # pyGRNN would need most of an hour for all of power-plant.
    beside_pygrnn({name: (X[:1500], y[:1500]) for name, (X, y) in general_tables().items()})


def pygrnn_effort():
    # It needs minutes for each set with many columns, so three of those are left out.
    names = "nasa93", "coc81", "desharnais", "china", "albrecht"
    beside_pygrnn({name: load_effort_table(name) for name in names})


if __name__ == "__main__":
    run_sections(general, effort, pygrnn_general, pygrnn_effort)
