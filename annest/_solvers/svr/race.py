"""Cross-validate many SVRs together, and give up on those that fall behind.

A particle's score matters only if it beats that particle's own best. So each candidate races a
rival, fold by fold, and is dropped once it is unlikely to catch up.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.svr.interior import solve_svrs
from annest._solvers.svr.kernel import Distances, gaussian
from annest._types import Bools, Floats, Ints

# This duality gap leaves a fold's error within about 0.01% of the exact one.
_TOL = 2e-4
# The kernels of a batch hold about this many numbers, and stay in the last-level cache.
_BATCH_SIZE = 2**20


class Fold(NamedTuple):
    """The row numbers and weights of one split."""

    train: Ints
    train_weight: Floats
    test: Ints
    test_weight: Floats


class Fits(NamedTuple):
    """SVRs fitted on one fold, with a row for each. ``params`` holds C, gamma and epsilon."""

    params: Floats
    coef: Floats
    intercept: Floats
    predictions: Floats


def race(
    X: Floats,
    y: Floats,
    folds: Sequence[Fold],
    judge: Callable[[Fold, Fits], Floats],
    params: Floats,
    rivals: Floats,
) -> Floats:
    """Score candidates on each fold in turn, for as long as they may beat their rivals.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,)
    folds : sequence of Fold
    judge : callable
        Returns a score for each fit; higher is better.
    params : ndarray of shape (n_candidates, 3)
    rivals : ndarray of shape (n_candidates, n_folds)
        The scores that each candidate has to beat, on average; NaN if it has no rival.

    Returns
    -------
    ndarray of shape (n_candidates, n_folds)
        NaN from where a candidate was dropped or failed.
    """
    scores = np.full(rivals.shape, np.nan)
    running = np.arange(len(params))
    for index, fold in enumerate(folds):
        # One matrix serves all candidates, for both fitting and predicting.
        distances = Distances(X[fold.train])(X[np.concatenate([fold.train, fold.test])])
        for batch in row_blocks(len(running), distances.size, _BATCH_SIZE):
            fits = _fit(distances, y, fold, params[running[batch]])
            scores[running[batch], index] = judge(fold, fits)
        scores[~np.isfinite(scores[:, index]), index] = np.nan
        running = running[~np.isnan(scores[running, index])]
        running = running[~_is_behind(scores[running, : index + 1], rivals[running])]
        if not len(running):
            break
    return scores


def _fit(distances: Floats, y: Floats, fold: Fold, params: Floats) -> Fits:
    C, gamma, epsilon = params.T
    train, test = distances[: len(fold.train)], distances[len(fold.train) :]
    gamma = gamma[:, None, None]
    limit = np.outer(C, fold.train_weight)
    coef, intercept = solve_svrs(gaussian(train, gamma), y[fold.train], limit, epsilon, tol=_TOL)
    predictions = np.einsum("pij,pj->pi", gaussian(test, gamma), coef) + intercept[:, None]
    return Fits(params, coef, intercept, predictions)


Z1 = 1.0
Z = 0.5


def _is_behind(scores: Floats, rivals: Floats) -> Bools:
    """Tell which candidates trail by more than the luck of the folds so far would explain."""
    done, n_folds = scores.shape[1], rivals.shape[1]
    lead = scores - rivals[:, :done]
    # One fold says nothing of how the lead varies; how the rival's own score does stands in.
    if done < max(2, n_folds // 5):
        margin = Z1 * rivals.std(axis=1)
    else:
        margin = Z * lead.std(axis=1, ddof=1) / np.sqrt(done)
    behind: Bools = lead.mean(axis=1) < -margin
    return behind
