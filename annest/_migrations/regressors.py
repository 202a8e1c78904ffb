"""The five regressors of format 1. They predict as they did, and have no record of their errors."""

from typing import Any

import numpy as np

from annest._estimator import migration
from annest._solvers.residuals.noise import even_noise
from annest.regressors import ELMRegressor, GRNNRegressor, LMMLPRegressor
from annest.regressors._base import ScaledRegressor


@migration(ScaledRegressor, from_format=1)
def _any_regressor(model: Any) -> None:
    model.outliers = "auto"
    vars(model).setdefault("verbose", False)
    if hasattr(model, "x_mean_"):
        model._noise_model = None


@migration(LMMLPRegressor, from_format=1)
def _network(model: Any) -> None:
    for member in getattr(model, "_members", ()):
        if "beliefs" in member:
            member["hyperparameters"] = member.pop("beliefs")
    if hasattr(model, "noise_std_"):
        model._noise_model = even_noise(model.noise_std_, model.n_features_in_)
        model._usual_doubt, model.best_iteration_ = np.zeros(model.n_outputs_), None
        model.coded_ = np.empty(0, dtype=np.intp)


@migration(ELMRegressor, from_format=1)
def _elm(model: Any) -> None:
    if hasattr(model, "_sums"):
        targets = np.empty((0, model.n_outputs_))
        model._remembered = [np.empty((0, model.n_features_in_)), targets, targets, np.empty(0)]


@migration(GRNNRegressor, from_format=1)
def _grnn(model: Any) -> None:
    if hasattr(model, "_keys"):
        model._unused, model._labels = vars(model).pop("_unweighted"), None
        model._cells = None  # However many rows it has, its means stay exact.
