"""The five regressors: thin estimators that validate, scale, solve and store."""

from annest.regressors._elm import ELMRegressor
from annest.regressors._grnn import GRNNRegressor
from annest.regressors._lmmlp import LMMLPRegressor
from annest.regressors._psosvr import PSOSVR
from annest.regressors._rbf_network import RBFNetworkRegressor

__all__ = ["PSOSVR", "ELMRegressor", "GRNNRegressor", "LMMLPRegressor", "RBFNetworkRegressor"]
