"""What an SVR would predict for a row that it had not seen, from fits to folds of its rows."""

import numpy as np

from annest._solvers.gaussian import kernel_sums
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.replicates import group_folds
from annest._solvers.subsample import spread_rows
from annest._solvers.svr.race import Fits, Fold, race
from annest._types import Floats, Ints

_N_FOLDS = 5
# A fit's degrees of freedom for each row fall as the number of rows to this power.
_LEARNING_RATE = 0.6


def svr_left_out(data: Rows, params: Floats, fitted: Floats, rows: Ints, max_rows: int) -> Floats:
    """Return predictions for some training ``rows``, for which the final SVR gives ``fitted``.

    Each comes from an SVR with the same ``params``, on at most ``max_rows`` of the other folds.
    """
    X, y, n_rows = data.X, data.Y[:, 0], len(data.X)
    fold_of = group_folds(np.arange(n_rows) if data.labels is None else data.labels, _N_FOLDS)
    folds = []
    for held in np.unique(fold_of[rows]) if n_rows > 1 else []:
        others = np.flatnonzero(fold_of != held)
        train, test = (
            others[spread_rows(len(others), max_rows)],
            np.flatnonzero(fold_of == held)[:1],
        )
        folds.append(Fold(train, data.weight[train], test, data.weight[test]))
    by_folds = fitted.copy()

    def predict_held(fold: Fold, fits: Fits) -> Floats:
        held = fold_of[rows] == fold_of[fold.test[0]]
        sums = kernel_sums(X[rows[held]], X[fold.train], fits.coef[0], params[1])
        by_folds[held] = np.where(np.isfinite(sums), sums + fits.intercept[0], fitted[held])
        return np.zeros(1)

    if folds:
        race(X, y, folds, predict_held, params[None], np.full((1, len(folds)), np.nan))
    # Folds that are thinned do worse than the final SVR, whose truth then lies between their errors
    # and its own residuals. Further rows of the same groups would not help with a new group.
    thinning = 1.0 if data.group is not None else min(max_rows / (0.8 * n_rows), 1.0)
    freedom = thinning**_LEARNING_RATE
    blended: Floats = fitted + np.sqrt(2 * freedom / (1 + freedom)) * (by_folds - fitted)
    return blended
