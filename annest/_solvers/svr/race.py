"""Cross-validate many SVRs together, and give up on those that fall behind.

A particle's score matters only if it beats that particle's own best. So each candidate races a
rival, fold by fold, and is dropped once it is unlikely to catch up.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from annest._solvers.blas import product
from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import Distances, gaussian
from annest._solvers.svr.admm import estimate_svrs
from annest._solvers.svr.ridge import level_and_unit
from annest._types import Bools, Floats, Ints

# The kernels of a batch hold about this many numbers, and stay in the last-level cache.
_BATCH_SIZE = 2**21
# A first guess at the residuals, as a share of y's spread.
_FIRST_RESIDUAL = 0.3
# Test rows enough for one fold to rank two candidates.
_LARGE_FOLD = 400
# From this many training rows float32 is twice as fast. It serves where the ridge's penalty is at
# least this, as rounding then moves a fit by a few hundredths of its residuals at most.
_MANY_ROWS, _ABOVE_ROUNDING = 200, 1e-4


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
    # The penalty that suited a candidate on one fold is the guess for the next.
    penalty = _FIRST_RESIDUAL * level_and_unit(y)[1] / (params[:, 0] * folds[0].train_weight.mean())
    for index, fold in enumerate(folds):
        # One matrix serves all candidates, for both fitting and predicting.
        distances = Distances(X[fold.train], product)(X[np.concatenate([fold.train, fold.test])])
        quick = running[(penalty[running] >= _ABOVE_ROUNDING) & (len(fold.train) >= _MANY_ROWS)]
        for dtype in (np.float32, np.float64):
            left = quick if dtype is np.float32 else running[np.isnan(scores[running, index])]
            for block in row_blocks(len(left), distances.size, _BATCH_SIZE):
                batch = left[block]
                fits, found = _fit(distances, y, fold, params[batch], penalty[batch], dtype)
                # A penalty that fell too low for float32 leaves the candidate to float64.
                is_sound = (dtype is np.float64) | (found >= _ABOVE_ROUNDING / 2)
                scores[batch, index] = np.where(is_sound, judge(fold, fits), np.nan)
                penalty[batch] = np.where(np.isnan(found), penalty[batch], found)
        scores[~np.isfinite(scores[:, index]), index] = np.nan
        running = running[~np.isnan(scores[running, index])]
        running = running[~_is_behind(scores[running, : index + 1], rivals[running], fold)]
        if not len(running):
            break
    return scores


def _fit(
    distances: Floats, y: Floats, fold: Fold, params: Floats, penalty: Floats, dtype: type
) -> tuple[Fits, Floats]:
    C, gamma, epsilon = params.T
    n_train, mean_weight = len(fold.train), float(fold.train_weight.mean())
    kernels: Floats = np.empty((len(params), *distances.shape), dtype)
    with np.errstate(all="ignore"):  # A candidate that overflows scores NaN.
        for rows in row_blocks(len(distances), len(params) * n_train):
            # Of the training rows' square, the factorisation reads only the upper triangle.
            tile = rows, slice(rows.start if rows.stop <= n_train else 0, None)
            gaussian(distances[tile], gamma[:, None, None], out=kernels[:, *tile])
        coef, intercept, penalty = estimate_svrs(
            kernels[:, :n_train],
            y[fold.train],
            fold.train_weight / mean_weight,
            C * mean_weight,
            epsilon,
            penalty,
        )
    predictions = (
        np.einsum("pij,pj->pi", kernels[:, n_train:], coef.astype(dtype)) + intercept[:, None]
    )
    return Fits(params, coef, intercept, predictions), penalty


def _is_behind(scores: Floats, rivals: Floats, fold: Fold) -> Bools:
    """Tell which candidates trail by more than a standard error of their rival's mean so far.

    Small folds favour different parameters, so a stricter rule drops the winner too often to pay.
    Large ones agree, and need no margin.
    """
    done, n_folds = scores.shape[1], rivals.shape[1]
    margin = rivals.std(axis=1) * np.sqrt(1 / done - 1 / n_folds) * (len(fold.test) < _LARGE_FOLD)
    behind: Bools = np.mean(scores - rivals[:, :done], axis=1) < -margin
    return behind
