"""Predict without the checks in ``predict``, which a forecast would repeat at every step."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model

from annest._solvers.one_row import RowFunction
from annest._types import Floats
from annest.forecasting._contrasts import ContrastRegressor
from annest.regressors import PSOSVR, ELMRegressor, LMMLPRegressor, RBFNetworkRegressor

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
_OWN = (ELMRegressor, LMMLPRegressor, PSOSVR, RBFNetworkRegressor)


def table_predictor(regressor: Any) -> Callable[[Floats], Floats]:
    """Return a function that predicts for each row of a table."""
    if type(regressor) in _LINEAR:
        return lambda X: X @ regressor.coef_ + regressor.intercept_
    if type(regressor) is ContrastRegressor:
        return regressor.predictor()
    return lambda X: np.asarray(regressor.predict(X)).reshape(-1)


def row_predictor(regressor: Any) -> RowFunction | None:
    """Return a function that predicts for one row with a 1 appended, if there is a quick one."""
    if type(regressor) in _LINEAR:
        return np.append(regressor.coef_, regressor.intercept_).dot
    return regressor._row_function() if type(regressor) in _OWN else None
