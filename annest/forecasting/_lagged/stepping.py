"""Step fitted regressors forward from many origins at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model

from annest._types import Floats, Ints
from annest.regressors import PSOSVR, ELMRegressor, LMMLPRegressor, RBFNetworkRegressor

# These are computed from their weights, without the checks that ``predict`` would repeat at every
# step. Exact types only: a subclass may predict in its own way.
_LINEAR = (
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.Lasso,
    linear_model.ElasticNet,
    linear_model.HuberRegressor,
    linear_model.BayesianRidge,
)
_OWN = (ELMRegressor, LMMLPRegressor, PSOSVR, RBFNetworkRegressor)


def needed_lags(lags: Ints, horizon: int) -> Ints:
    """Return every lag from the origin that some step of a forecast looks at, oldest first."""
    needed = np.zeros(lags[-1] + 1, dtype=bool)
    for lag in lags.tolist():
        needed[max(1, lag - horizon + 1) : lag + 1] = True
    return np.flatnonzero(needed)[::-1]


def step_forward(
    regressors: list[Any],
    lags: Ints,
    recalled: Ints,
    inputs: Floats,
    windows: Floats,
    fences: tuple[Floats, Floats] | None,
) -> Floats:
    """Return horizon x origins x series, from ``windows`` of ``recalled`` x origins x series.

    ``inputs`` is horizon x origins x columns, and the fences are shaped as the result. With k
    regressors, each window gives the next k steps, and then slides on by k. So one regressor is the
    recursive strategy, and one for every step is the direct strategy.
    """
    (horizon, n_origins, n_inputs), n_series = inputs.shape, windows.shape[2]
    path = np.empty((len(recalled) + horizon, n_origins * n_series))
    path[: len(recalled)] = windows.reshape(len(recalled), -1)
    # The row of the path that holds each step, counted from the oldest lag.
    rows = np.zeros(lags[-1] + horizon, dtype=np.intp)
    rows[lags[-1] - recalled] = np.arange(len(recalled))
    rows[lags[-1] :] = len(recalled) + np.arange(horizon)

    is_lone = path.shape[1] == len(regressors) == 1 and not n_inputs
    if is_lone and (predict := _row_predictor(regressors[0])):
        return _step_alone(predict, lags, path[rows, 0], fences)[:, None, None]

    predictors, looks = [_table_predictor(regressor) for regressor in regressors], lags[-1] - lags
    for step in range(horizon):
        turn = step % len(predictors)
        X = path.take(rows[step - turn :][looks], axis=0).T
        if n_inputs:
            X = np.hstack([X, np.repeat(inputs[step], n_series, axis=0)])
        predicted = predictors[turn](X)
        if fences is not None:
            predicted = np.minimum(
                np.maximum(predicted, fences[0][step].ravel()), fences[1][step].ravel()
            )
        path[len(recalled) + step] = predicted
    return np.reshape(path[len(recalled) :], (horizon, n_origins, n_series))


def _step_alone(
    predict: Callable[[Floats], float],
    lags: Ints,
    path: Floats,
    fences: tuple[Floats, Floats] | None,
) -> Floats:
    """Step one recursive forecast without inputs, in as few numpy calls as can be."""
    reach = int(lags[-1])
    # A 1 lies beside each value, so that one ``take`` gives a window and the 1 for the biases.
    pairs = np.column_stack([path, np.ones(len(path))]).ravel()
    looks, starts = np.append(2 * (reach - lags), 1), range(0, len(pairs) - 2 * reach, 2)
    if fences is None:
        for start in starts:
            pairs[start + 2 * reach] = predict(pairs[start:].take(looks))
    else:
        for start, low, high in zip(starts, *(f.ravel().tolist() for f in fences), strict=True):
            value = predict(pairs[start:].take(looks))
            pairs[start + 2 * reach] = low if value < low else high if value > high else value
    return pairs[2 * reach :: 2]


def _table_predictor(regressor: Any) -> Callable[[Floats], Floats]:
    if type(regressor) in _LINEAR:
        return lambda X: X @ regressor.coef_ + regressor.intercept_
    return lambda X: np.asarray(regressor.predict(X)).reshape(-1)


def _row_predictor(regressor: Any) -> Callable[[Floats], float] | None:
    """Return a function that predicts for one row with a 1 appended, if there is a quick one."""
    if type(regressor) in _LINEAR:
        return np.append(regressor.coef_, regressor.intercept_).dot
    return regressor._row_function() if type(regressor) in _OWN else None
