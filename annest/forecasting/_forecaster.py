"""The forecaster that users meet."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_integer, check_memory, check_number, check_option, is_auto
from annest._types import Floats, Ints, Seed
from annest.forecasting._engine import Recipe, check_horizon, fit_model, run
from annest.forecasting._grid import calendar_periods, describe_step
from annest.forecasting._history import DUPLICATES, History, put_on_grid
from annest.forecasting._labels import labelled, series_names
from annest.forecasting._placing import Known, future_inputs, place, place_times
from annest.forecasting._reading import Observations, read
from annest.forecasting._rolling import rolling_score
from annest.forecasting._seasons import find_seasons
from annest.forecasting._windows import check_lags, seasonal_lags

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SlidingWindowForecaster(RegressorMixin, BaseEstimator):
    """Forecast one or several series from their past values."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        window: Any = "auto",
        seasons: Any = "auto",
        strategy: str = "recursive",
        max_horizon: int | None = None,
        target_transform: str | None = "auto",
        duplicates: str = "raise",
    ) -> None:
        self.estimator = estimator
        self.window = window
        self.seasons = seasons
        self.strategy = strategy
        self.max_horizon = max_horizon
        self.target_transform = target_transform
        self.duplicates = duplicates

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a series, or from a table of times and inputs with the values ``y``.

        Parameters
        ----------
        X : array-like, Series or DataFrame
            Without ``y``, the series: a column each, with the times in a pandas index or in a
            frame's one column of dates. With ``y``, a table whose first column is the time
            (integers or dates) and whose others are inputs known in advance. Rows may come in any
            order, and NaN marks a missing value.
        y : array-like of shape (n_times,) or (n_times, n_series), optional
            The values at the times in ``X``.

        Returns
        -------
        self
        """
        self._check_parameters()
        found = read(X, y)
        grid, history = put_on_grid(found, self.duplicates)
        self._fit_history(Known(grid, found.layout, history, self.duplicates))
        for name in ("n_features_in_", "feature_names_in_"):
            vars(self).pop(name, None)
        if y is not None:
            self.n_features_in_ = np.shape(X)[1] if np.ndim(X) == 2 else 1
            if all(isinstance(name, str) for name in getattr(X, "columns", [None])):
                self.feature_names_in_ = np.array(list(X.columns), dtype=object)
        return self

    def _check_parameters(self) -> None:
        check_option("strategy", self.strategy, ("recursive", "direct"))
        check_option(
            "target_transform", self.target_transform, ("auto", "standardize", "log", None)
        )
        check_option("duplicates", self.duplicates, DUPLICATES)
        if self.max_horizon is not None:
            check_integer("max_horizon", self.max_horizon)
        elif self.strategy == "direct":
            raise ValueError("strategy='direct' fits a model per step, so it needs max_horizon.")
        if self.estimator is not None and not hasattr(self.estimator, "fit"):
            raise TypeError(f"estimator must be a regressor or None, got {self.estimator!r}.")

    def _fit_history(self, known: Known) -> Self:
        """Fit to values that are already on their grid."""
        history = known.history
        _check_observed(known)
        seasons = self._seasons(known)
        horizon = self.max_horizon or min([*seasons[:1], 24] if seasons else [12])
        direct = horizon if self.strategy == "direct" else None
        window = seasonal_lags(seasons, len(history), direct or 1)
        lags = check_lags(
            window if is_auto(self.window) else self.window, len(history), direct or 1
        )
        if self.target_transform == "log" and np.nanmin(history.values) < 0:
            raise ValueError("target_transform='log' needs a series that is never negative.")
        recipe = Recipe(
            name=type(self.estimator).__name__,
            estimator=Ridge() if self.estimator is None else self.estimator,
            lags=lags,
            transform="standardize" if is_auto(self.target_transform) else self.target_transform,
            direct=direct,
            warm_up=int(lags[-1]),
            max_rows=None,
        )
        self.models_ = [fit_model(recipe, history)]
        self.grid_, self.layout_ = known.grid, known.layout
        self.history_, self.inputs_ = history.values, history.inputs
        self.seasons_, self.max_horizon_ = seasons, horizon
        self.lags_ = np.unique(np.concatenate([m["recipe"]["lags"] for m in self.models_]))
        return self

    def _seasons(self, known: Known) -> list[int]:
        if is_auto(self.seasons):
            return find_seasons(known.history, calendar_periods(known.grid))
        given = [] if self.seasons is None else np.atleast_1d(self.seasons).tolist()
        return sorted({check_integer("Each of seasons", season, at_least=2) for season in given})

    def _known(self) -> Known:
        check_is_fitted(self, "models_")
        history = History(self.history_, self.inputs_)
        return Known(self.grid_, self.layout_, history, self.duplicates)

    def predict(self, X: Any) -> Floats:
        """Forecast the given times, each from earlier observations only.

        Parameters
        ----------
        X : array-like of shape (n_times, 1 + n_inputs)
            Times, in any order, and then the inputs. A time inside the history gets a one-step
            forecast; one after a gap or after the history is reached step by step.

        Returns
        -------
        ndarray of shape (n_times,) or (n_times, n_series)
        """
        history, steps = place_times(self._known(), X)
        if steps.min() < 0:
            warnings.warn(
                f"{np.sum(steps < 0)} time(s) precede all the data, so they get the training "
                "level. To judge forecasts, split with TimeSeriesSplit.",
                stacklevel=2,
            )
        latest = history.latest_before(steps)
        origins = np.where(steps[:, None] >= len(history), len(history), latest + 1)
        ahead = np.where(latest < 0, 0, steps[:, None] - origins)
        # Origins are stepped together, in groups that need about as many steps.
        groups = np.ceil(np.log2(ahead + 1))
        forecasts = np.empty(ahead.shape)
        for origin_group in _by_reach(origins, groups):
            rows, series = np.nonzero(origin_group)
            starts, which = np.unique(origins[rows, series], return_inverse=True)
            paths = run(self.models_, history, starts, int(ahead[rows, series].max()) + 1)
            forecasts[rows, series] = paths[which, ahead[rows, series], series]
        return forecasts[:, 0] if self.layout_["single"] else forecasts

    def score(self, X: Any, y: Any = None) -> float:
        """Return R² of one-step forecasts, made as the given values arrive.

        Parameters
        ----------
        X, y
            Test data, in either form that `fit` takes. The forecaster does not keep them.

        Returns
        -------
        float
        """
        known = self._known()
        return rolling_score(self.models_, known, read(X, y), r2_score, 1)

    def forecast(self, horizon: int, X: Any = None) -> Any:
        """Forecast the steps that follow the history."""
        history, origin, steps = self._future(horizon, X)
        return labelled(
            run(self.models_, history, origin, horizon)[0], self.grid_, self.layout_, steps
        )

    def _future(self, horizon: int, X: Any) -> tuple[History, Ints, Ints]:
        """Return the history with the inputs to come, the one origin, and the steps after it."""
        known = self._known()
        check_horizon(self.models_, check_integer("horizon", horizon), self.history_.shape[1])
        steps = len(known.history) + np.arange(horizon)
        return future_inputs(known, X, horizon), steps[:1], steps


def _by_reach(origins: Ints, groups: Floats) -> list[Any]:
    furthest = np.zeros(origins.max() + 1)
    np.maximum.at(furthest, origins.ravel(), groups.ravel())
    return [furthest[origins] == group for group in np.unique(furthest[origins])]


def _check_observed(known: Known) -> None:
    counts = np.sum(~np.isnan(known.history.values), axis=0)
    if counts.min() < 2:
        name = series_names(known.layout, len(counts))[counts.argmin()]
        which = "The series" if known.layout["single"] else f"Series {name!r}"
        raise ValueError(f"{which} has {counts.min()} sample(s) with a value; it needs at least 2.")
    if (empty := np.isnan(known.history.inputs).all(axis=0)).any():
        name = (known.layout["input_names"] or range(1, len(empty) + 1))[empty.argmax()]
        raise ValueError(f"The input in column {name!r} of X has no values.")
