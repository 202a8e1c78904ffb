"""Predict without ``predict``, for regressors whose weights are public and simple.

One forecast is a chain of one-row predictions, which cost little but the calls around them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model

from annest._types import Floats
from annest.regressors import ELMRegressor, LMMLPRegressor

# Exact types only: a subclass may predict in its own way.
_LINEAR = (
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.Lasso,
    linear_model.ElasticNet,
    linear_model.HuberRegressor,
    linear_model.BayesianRidge,
)


def table_predictor(regressor: Any) -> Callable[[Floats], Floats]:
    """Return a function that predicts for each row of a table."""
    if type(regressor) in _LINEAR:
        return lambda X: X @ regressor.coef_ + regressor.intercept_
    return lambda X: np.asarray(regressor.predict(X)).reshape(-1)


def row_predictor(regressor: Any) -> Callable[[Floats], float] | None:
    """Return a function that predicts for one row with a 1 appended, if there is a quick one."""
    if type(regressor) in _LINEAR:
        return np.append(regressor.coef_, regressor.intercept_).dot
    if type(regressor) is LMMLPRegressor and len(regressor.coefs_) == 2:
        hidden, output = map(_with_bias, regressor.coefs_, regressor.intercepts_)
        return _network(hidden, regressor.activation, output[:, 0])
    if type(regressor) is ELMRegressor and regressor.activation in ("tanh", "logistic"):
        if len(regressor.compressed_):
            return None
        scale = regressor.y_scale_[0]
        layers = np.hstack([regressor.hidden_coef_, regressor.linear_coef_ * scale])
        layers = layers / regressor.x_scale_[:, None]
        biases = np.append(regressor.hidden_intercept_, 0.0) - regressor.x_mean_ @ layers
        layers = _with_bias(layers, biases)
        output = np.append(regressor.output_coef_, regressor.output_intercept_) * scale
        output[-1] += regressor.y_mean_[0]
        return _network(layers[:, :-1], regressor.activation, output, direct=layers[:, -1])
    return None


def _with_bias(weights: Floats, bias: Floats) -> Floats:
    return np.vstack([weights, bias])


def _network(
    hidden: Floats, activation: str, output: Floats, direct: Floats | None = None
) -> Callable[[Floats], float]:
    """Return a pass through one hidden layer. The last row of each layer is its bias."""
    weights, bias = output[:-1], float(output[-1])
    if activation == "logistic":  # logistic(z) = (1 + tanh(z / 2)) / 2
        hidden, weights, bias = hidden / 2, weights / 2, bias + float(weights.sum()) / 2
    # One more unit, which has no activation, carries the bias and any direct links.
    linear = np.zeros(len(hidden)) if direct is None else direct.copy()
    linear[-1] += bias
    sums_of, total_of = np.vstack([hidden.T, linear]).dot, np.append(weights, 1.0).dot
    sums = np.empty(len(weights) + 1)
    units, tanh = sums[:-1], np.tanh

    def predict(row: Floats) -> Any:
        sums_of(row, sums)
        tanh(units, units)
        return total_of(sums)

    return predict
