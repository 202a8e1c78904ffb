"""Check a forecaster's parameters and arguments, and make the model that they ask for."""

from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV

from annest._checks import check_integer, check_memory, check_number, check_option, is_auto
from annest._types import Floats
from annest.forecasting._lagged import Lagged, check_lags
from annest.forecasting._mixture import Mixture
from annest.forecasting._model import Model
from annest.forecasting._series import DUPLICATES, Panel
from annest.regressors import ELMRegressor


def check_parameters(forecaster: Any) -> None:
    """Check the parameters that do not depend on the data."""
    check_option("strategy", forecaster.strategy, ("auto", "recursive", "direct"))
    transforms = ("auto", "standardize", "log", None)
    check_option("target_transform", forecaster.target_transform, transforms)
    check_option("duplicates", forecaster.duplicates, DUPLICATES)
    if forecaster.strategy == "direct" and forecaster.max_horizon is None:
        raise ValueError("strategy='direct' fits a model per step, so it needs max_horizon.")
    if forecaster.estimator is not None and not hasattr(forecaster.estimator, "fit"):
        raise TypeError(f"estimator must be a regressor or None, got {forecaster.estimator!r}.")


def make_model(forecaster: Any, panel: Panel) -> Model:
    """Return the unfitted model for a forecaster's parameters, if the panel has enough for it."""
    if (most := np.sum(~np.isnan(panel.values), axis=0).max()) < 2:
        raise ValueError(f"The series has {most} sample(s) with a value; it needs at least 2.")
    if (is_empty := np.isnan(panel.inputs).all(axis=0)).any():
        name = (panel.layout.input_names or range(1, len(is_empty) + 1))[is_empty.argmax()]
        raise ValueError(f"The input in column {name!r} of X has no values.")
    if forecaster.target_transform == "log" and np.nanmin(panel.values) < 0:
        raise ValueError("target_transform='log' needs a series that is never negative.")
    given = forecaster.max_horizon
    max_horizon = 1 if given is None else panel.n_steps(given, "max_horizon")
    n_direct, window = max_horizon if forecaster.strategy == "direct" else 1, forecaster.window
    options: dict[str, Any] = {
        "seasons": _seasons(forecaster.seasons),
        "window": window if is_auto(window) else check_lags("window", window, len(panel), n_direct),
        "input_lags": _input_lags(forecaster.input_lags, panel),
        "target_transform": forecaster.target_transform,
        "bounds": _bounds(forecaster.bounds),
    }
    if forecaster.estimator is not None:
        return Lagged(forecaster.estimator, n_direct, **options)
    if is_auto(forecaster.strategy):
        return Mixture(**options)
    if n_direct == 1:
        return Lagged(ELMRegressor(random_state=0), n_direct, **options)
    # A network for each step would be slow, so the direct strategy is linear.
    # The least penalty recovers an exact relation, and the greatest suits pure noise.
    return Lagged(RidgeCV(np.logspace(-8, 4, 13).tolist()), n_direct, **options)


def check_levels(quantiles: Any) -> Floats:
    """Return one or more levels of quantiles, each between 0 and 1."""
    given = np.ravel(quantiles).tolist() or [quantiles]
    return np.array([check_number("Each of quantiles", q, above=0, below=1) for q in given])


def band_levels(coverage: float) -> Floats:
    """Return the levels of a band's lower bound, its median and its upper bound."""
    check_number("coverage", coverage, above=0, below=1)
    return np.array([(1 - coverage) / 2, 0.5, (1 + coverage) / 2])


def check_size(horizon: int, n_paths: int) -> None:
    """Refuse forecasts that would not fit in memory, with the errors and bounds beside them."""
    what = f"{n_paths:,} forecast(s) of {horizon:,} steps"
    check_memory(4 * 8.0 * n_paths * horizon, what, "Ask for fewer, or shorten the horizon.")


def _seasons(seasons: Any) -> Any:
    if is_auto(seasons):
        return seasons
    given = [] if seasons is None else np.atleast_1d(seasons).tolist()
    return sorted({check_integer("Each of seasons", season, at_least=2) for season in given})


def _input_lags(lags: Any, panel: Panel) -> Any:
    if is_auto(lags):
        return lags
    if lags is None or not np.any(lags):
        return np.arange(0)
    if not panel.inputs.size:
        raise ValueError("input_lags needs inputs: fit(X, y), with them in X after the times.")
    return check_lags("input_lags", lags, len(panel))


def _bounds(bounds: Any) -> Any:
    if is_auto(bounds):
        return bounds
    try:
        low, high = (None, None) if bounds is None else bounds
        pair = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except TypeError, ValueError:
        pair = np.nan, np.nan
    if not pair[0] < pair[1]:
        raise ValueError(f"bounds must be 'auto' or (low, high) with low < high, got {bounds!r}.")
    return pair
