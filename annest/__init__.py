"""Small neural and kernel regressors for scikit-learn."""

from annest.forecasting import SlidingWindowForecaster
from annest.regressors import (
    PSOSVR,
    ELMRegressor,
    GRNNRegressor,
    LMMLPRegressor,
    RBFNetworkRegressor,
)

__version__ = "0.1.0"

__all__ = [
    "PSOSVR",
    "ELMRegressor",
    "GRNNRegressor",
    "LMMLPRegressor",
    "RBFNetworkRegressor",
    "SlidingWindowForecaster",
]
