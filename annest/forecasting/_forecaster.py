"""The forecaster that users meet."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_integer, check_option, is_auto
from annest._estimator import Estimator, atomic
from annest._types import Floats, Ints, Seed
from annest.forecasting._blend import check_horizon, run
from annest.forecasting._candidates import candidates
from annest.forecasting._choice import Choice, Summary, choose
from annest.forecasting._engine import fit_model, plain_recipe
from annest.forecasting._grid import calendar_periods, describe_step
from annest.forecasting._gridding import DUPLICATES, put_on_grid
from annest.forecasting._history import History
from annest.forecasting._labels import labelled, series_names
from annest.forecasting._mending import without_idle_start
from annest.forecasting._placing import Known, appended, future_inputs, place_times
from annest.forecasting._plots import draw_forecast, series_column, time_axes
from annest.forecasting._reading import read
from annest.forecasting._rolling import forecast_times, rolling_score
from annest.forecasting._seasons import find_seasons
from annest.forecasting._uncertainty import PastErrors, check_coverage
from annest.forecasting._windows import check_lags, seasonal_lags

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Intervals, paths, plots and alarms share these until the next fit or update. They are kept beside
# each forecaster, so that asking for them does not change it, or what is saved of it.
_PAST_ERRORS: WeakKeyDictionary[Any, tuple[Floats, PastErrors]] = WeakKeyDictionary()


class SlidingWindowForecaster(RegressorMixin, Estimator):
    """Forecast one or several series from their past values.

    With no arguments it finds the seasons, backtests simple baselines, robust linear models and
    small networks inside the training data, and blends the best. `summary` shows what it chose.

    It has two forms. In a notebook, ``fit(series)`` and then `forecast`. In scikit-learn's tools,
    ``fit(X, y)`` and `predict`, where the first column of ``X`` is the time.

    Parameters
    ----------
    estimator : regressor or None, default=None
        Any scikit-learn regressor, to learn the next value from a window. Its columns are
        ``lags_``, latest value first, and then any inputs. None chooses automatically.
    window : int, list of int or "auto", default="auto"
        How many past values to use, or which lags. ``"auto"`` takes recent lags and the seasons.
    seasons : int, list of int, None or "auto", default="auto"
        The lengths of the seasons in steps, such as ``[24, 168]`` for hourly data.
    strategy : {"recursive", "direct"}, default="recursive"
        Whether one model is fed its own forecasts, or each step ahead has a model of its own.
    max_horizon : int or None, default=None
        How many steps ahead the automatic choice looks: by default the shortest season, at most
        24. It looks past 24 only as far as a fortieth of the data. The direct strategy needs this
        parameter, and forecasts no further.
    target_transform : {"auto", "standardize", "log", None}, default="auto"
        The scale that each series is modelled on. ``"auto"`` standardises for a given
        ``estimator``, and otherwise also tries logarithms. With any but None, inputs are
        standardised, forecasts cannot run away, and a series that is never negative stays so.
        None leaves everything raw, and never clips.
    duplicates : {"raise", "mean", "sum", "max", "first", "last"}, default="raise"
        What to do with rows that have the same time.

    Attributes
    ----------
    seasons_ : list of int
        The seasons in use, shortest first.
    lags_ : ndarray of shape (n_lags,)
        The lags that any of the models reads, in increasing order.
    max_horizon_ : int
        The horizon of the choice, or of the direct strategy.
    weights_ : dict
        The name and weight of each model in the blend.
    estimator_ : regressor
        The fitted regressor of the weightiest model; for the direct strategy, a list of them.
    history_ : ndarray of shape (n_steps, n_series)
        The observations on their regular grid, with NaN where they are missing.
    n_features_in_ : int
        The number of columns of ``X``, in the scikit-learn form.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` had them.

    Examples
    --------
    >>> week = [5, 6, 6, 6, 5, 2, 1]
    >>> model = SlidingWindowForecaster().fit(week * 8)
    >>> model.seasons_
    [7]
    >>> model.forecast(7).round(1).tolist()
    [5.0, 6.0, 6.0, 6.0, 5.0, 2.0, 1.0]
    """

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

    @atomic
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
            if hasattr(self, name):
                delattr(self, name)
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
        _check_observed(known)
        if self.estimator is None:
            known = replace(known, history=without_idle_start(known.history))
        history = known.history
        seasons = self._seasons(known)
        horizon = self.max_horizon or min([*seasons[:1], 24] if seasons else [12])
        direct = horizon if self.strategy == "direct" else None
        n_steps = len(history) - int(history.first.min())
        window = seasonal_lags(seasons, n_steps, direct or 1)
        lags = check_lags(
            window if is_auto(self.window) else self.window, len(history), direct or 1
        )
        if self.target_transform == "log" and np.nanmin(history.values) < 0:
            raise ValueError("target_transform='log' needs a series that is never negative.")
        transform = "standardize" if is_auto(self.target_transform) else self.target_transform

        if self.estimator is None:
            try_logs = is_auto(self.target_transform) and np.nanmin(history.values) >= 0
            transforms = ["log", transform] if try_logs else [transform]
            trials = candidates(
                seasons,
                n_steps,
                transforms,
                lags,
                lags_given=not is_auto(self.window),
                has_inputs=bool(history.inputs.size),
                direct=direct,
            )
            choice = choose(trials, history, horizon)
        else:
            name = type(self.estimator).__name__
            model = fit_model(plain_recipe(name, self.estimator, lags, transform, direct), history)
            choice = Choice(models=[model], folds=None, errors={})

        self.models_, self.folds_, self.errors_ = (
            choice["models"],
            choice["folds"],
            choice["errors"],
        )
        self.grid_, self.layout_ = known.grid, known.layout
        self.history_, self.inputs_ = history.values, history.inputs
        self.seasons_, self.max_horizon_ = seasons, horizon
        self.weights_ = {m["recipe"]["name"]: m["weight"] for m in self.models_ if m["weight"]}
        self.lags_ = np.unique(np.concatenate([m["recipe"]["lags"] for m in self.models_]))
        return self

    @property
    def estimator_(self) -> Any:
        """The fitted regressor of the weightiest model; for the direct strategy, a list of them."""
        model = self.models_[0]
        return model["regressors"] if model["recipe"]["direct"] else model["regressors"][0]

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
        forecasts = forecast_times(self.models_, history, steps)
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
        """Forecast the steps that follow the history.

        Parameters
        ----------
        horizon : int
            The number of steps.
        X : array-like, optional
            If the forecaster has inputs, their values for those steps, with or without the times.

        Returns
        -------
        Series, DataFrame or ndarray of shape (horizon,) or (horizon, n_series)
            In the container that was fitted, with the times continued.
        """
        history, origin, steps = self._future(horizon, X)
        forecast = run(self.models_, history, origin, horizon)[0]
        return labelled(forecast, self.grid_, self.layout_, steps)

    def forecast_interval(self, horizon: int, X: Any = None, *, coverage: float = 0.9) -> Any:
        """Return bounds for each step ahead, from out-of-sample errors at that step.

        With a given ``estimator``, the first call refits it four times to find those errors.

        Parameters
        ----------
        horizon : int
            The number of steps.
        X : array-like, optional
            If the forecaster has inputs, their values for those steps, with or without the times.
        coverage : float, default=0.9
            The chance that a value falls between its bounds.

        Returns
        -------
        DataFrame or ndarray of shape (horizon, 2) or (horizon, n_series, 2)
            ``lower`` and ``upper`` on the last axis. A frame has a row per time and series.
        """
        check_coverage(coverage)
        history, origin, steps = self._future(horizon, X)
        forecast = run(self.models_, history, origin, horizon)
        bounds = self._past_errors().bounds(forecast, history, origin, coverage)[0]
        return labelled(bounds, self.grid_, self.layout_, steps, ["lower", "upper"])

    def forecast_samples(
        self, horizon: int, X: Any = None, *, n_samples: int = 1000, random_state: Seed = 0
    ) -> Any:
        """Return possible futures, to put a range on a peak, a total or a percentile.

        Each is the forecast plus the whole error path of an out-of-sample forecast in the history.

        Parameters
        ----------
        horizon : int
            The number of steps.
        X : array-like, optional
            If the forecaster has inputs, their values for those steps, with or without the times.
        n_samples : int, default=1000
            The number of paths. They repeat once the history's are used up.
        random_state : int, RandomState or None, default=0
            Which paths are drawn.

        Returns
        -------
        DataFrame or ndarray of shape (horizon, n_samples) or (horizon, n_series, n_samples)
            A column per path. A frame has a row per time and series.
        """
        history, origin, steps = self._future(horizon, X)
        n_paths = check_integer("n_samples", n_samples) * self.history_.shape[1]
        check_horizon(self.models_, horizon, n_paths)
        forecast = run(self.models_, history, origin, horizon)[0]
        paths = self._past_errors().samples(forecast, n_samples, check_random_state(random_state))
        return labelled(paths, self.grid_, self.layout_, steps, range(n_samples))

    @atomic
    def update(self, X: Any, y: Any = None) -> Self:
        """Add observations to the history, without refitting.

        Parameters
        ----------
        X, y
            The new data, in either form that `fit` takes. Values without times follow the history.

        Returns
        -------
        self
        """
        history = appended(self._known(), read(X, y))
        self.history_, self.inputs_ = history.values, history.inputs
        return self

    def summary(self) -> Summary:
        """Show the step, the seasons, the models in use and the others that were tried.

        Returns
        -------
        Summary
            It prints as a table, and has ``to_frame()``.
        """
        title = (
            f"{len(self._known().history):,} steps of {describe_step(self.grid_)}; seasons: "
            f"{', '.join(map(str, self.seasons_)) or 'none'}; {len(self.lags_):,} lag(s), up to "
            f"{self.lags_[-1]:,}"
        )
        return Summary(title, self.weights_, self.errors_)

    def plot(
        self,
        horizon: int | None = None,
        X: Any = None,
        *,
        coverage: float | None = 0.9,
        n_past: int | None = None,
        series: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Plot the end of the history, the forecast and its band.

        Parameters
        ----------
        horizon : int, optional
            The number of steps; by default ``max_horizon_``.
        X : array-like, optional
            If the forecaster has inputs, their values for those steps, with or without the times.
        coverage : float or None, default=0.9
            The band's coverage; None draws none.
        n_past : int, optional
            The steps of history to show; by default the longest season or three horizons.
        series : optional
            The name of the series to draw; by default the first.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib Axes
        """
        check_is_fitted(self, "models_")
        horizon = self.max_horizon_ if horizon is None else horizon
        history, origin, steps = self._future(horizon, X)
        column = series_column(self.layout_, self.history_.shape[1], series)
        forecast, band = run(self.models_, history, origin, horizon), {}
        if coverage is not None:
            bounds = self._past_errors().bounds(forecast, history, origin, check_coverage(coverage))
            band[coverage] = bounds[0, :, column]
        n_past = max([3 * horizon, *self.seasons_]) if n_past is None else n_past
        past = self.history_[-check_integer("n_past", n_past) :, column]
        shown = np.arange(steps[0] - len(past), steps[-1] + 1)
        ax = time_axes(ax, self.grid_, self.layout_, column)
        return draw_forecast(ax, self.grid_, shown, past, forecast[0, :, column], band)

    def _past_errors(self) -> PastErrors:
        history, models = self._known().history, self.models_
        values, errors = _PAST_ERRORS.get(self, (None, None))
        if errors is None or values is not history.values or errors.models is not models:
            titles = _titles(self._known())
            errors = PastErrors.of(models, self.folds_, history, self.seasons_, titles)
            _PAST_ERRORS[self] = history.values, errors
        return errors

    def _future(self, horizon: int, X: Any) -> tuple[History, Ints, Ints]:
        """Return the history with the inputs to come, the one origin, and the steps after it."""
        known = self._known()
        check_horizon(self.models_, check_integer("horizon", horizon), self.history_.shape[1])
        steps = len(known.history) + np.arange(horizon)
        return future_inputs(known, X, horizon), steps[:1], steps


def _titles(known: Known) -> list[str]:
    names = series_names(known.layout, known.history.values.shape[1])
    return ["The series" if known.layout["single"] else f"Series {name!r}" for name in names]


def _check_observed(known: Known) -> None:
    counts = np.sum(~np.isnan(known.history.values), axis=0)
    if counts.min() < 2:
        which = _titles(known)[counts.argmin()]
        raise ValueError(f"{which} has {counts.min()} sample(s) with a value; it needs at least 2.")
    if (empty := np.isnan(known.history.inputs).all(axis=0)).any():
        name = (known.layout["input_names"] or range(1, len(empty) + 1))[empty.argmax()]
        raise ValueError(f"The input in column {name!r} of X has no values.")
