"""The five regressors: thin estimators that validate, scale, solve and store."""

from annest.regressors._elm import ELMRegressor
from annest.regressors._grnn import GRNNRegressor

__all__ = ["ELMRegressor", "GRNNRegressor"]
