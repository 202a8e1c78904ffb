"""Small neural and kernel regressors for scikit-learn."""

from annest import _migrations  # noqa: F401  Old files can then be loaded.
from annest.forecasting import SlidingWindowForecaster
from annest.regressors import (
    PSOSVR,
    ELMRegressor,
    GRNNRegressor,
    LMMLPRegressor,
    RBFNetworkRegressor,
)
from annest.tabular import TableRegressor

__version__ = "0.2.0"

__all__ = [
    "PSOSVR",
    "ELMRegressor",
    "GRNNRegressor",
    "LMMLPRegressor",
    "RBFNetworkRegressor",
    "SlidingWindowForecaster",
    "TableRegressor",
]
