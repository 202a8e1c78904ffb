"""The forecaster that users meet: read a table, ask a model, label its answer."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_integer, warn
from annest._display import Report, Table
from annest._estimator import Estimator, atomic
from annest._types import Axes, Floats, Ints, Seed
from annest.forecasting._lagged import Lagged
from annest.forecasting._model import History
from annest.forecasting._options import (
    band_levels,
    check_levels,
    check_parameters,
    check_size,
    make_model,
)
from annest.forecasting._plots import draw_forecast
from annest.forecasting._rolling import forecast_steps, rolling_score
from annest.forecasting._series import (
    Grid,
    Layout,
    Panel,
    read_rows,
    warn_of_counters,
    warn_of_silence,
)


class SlidingWindowForecaster(RegressorMixin, Estimator):
    """Forecast one or several series from their past values.

    With no arguments it finds the step and the seasons, and blends many simple forecasts with a
    small pretrained network, for any horizon. Given an ``estimator``, it fits that regressor to
    sliding windows.

    It has two forms. In a notebook, ``fit(series)`` and then `forecast`. In scikit-learn's tools,
    ``fit(X, y)`` and `predict`, where the first column of ``X`` is the time.

    Parameters
    ----------
    estimator : regressor or None, default=None
        Any scikit-learn regressor, to learn the next value from a window. Its columns are
        ``lags_``, latest value first, and then any inputs. None uses the default model.
    window : int, list of int or "auto", default="auto"
        How many past values a regressor sees, or which lags. ``"auto"`` takes recent lags and
        those around each season.
    seasons : int, list of int, None or "auto", default="auto"
        The lengths of the seasons in steps, such as ``[24, 168]`` for hourly data.
    strategy : {"auto", "recursive", "direct"}, default="auto"
        Whether one regressor is fed its own forecasts, or each step ahead has one of its own.
        With an ``estimator``, ``"auto"`` is recursive. Without, ``"recursive"`` runs an
        `ELMRegressor` alone, and ``"direct"`` a ridge regression.
    max_horizon : int, duration or None, default=None
        The steps ahead that the direct strategy fits a regressor for, which it needs. A given
        ``estimator`` forecasts no further.
    target_transform : {"auto", "standardize", "log", None}, default="auto"
        The scale on which a regressor sees each series; ``"auto"`` standardises. With any but
        None, inputs are standardised too, and forecasts cannot run away. None leaves all raw.
    input_lags : int, list of int or "auto", default="auto"
        How many past values of the inputs to use, or which lags, as in a NARX network. With an
        ``estimator``, ``"auto"`` is none.
    holidays : container of dates or None, default=None
        Days that differ from others, such as a list or a calendar of the ``holidays`` package.
    bounds : (low, high) or "auto", default="auto"
        The range that forecasts keep to; either end may be None. ``"auto"`` keeps a floor or a
        ceiling that the history plainly rests on, and keeps a series that is never negative so.
    duplicates : {"raise", "mean", "sum", "max", "first", "last"}, default="raise"
        What to do with rows that have the same time.
    time_column : column name or "auto", default="auto"
        The column of times, for a table that leaves it in doubt.
    series_columns : column name, list of them or "auto", default="auto"
        The columns that name the series in a long table, likewise.

    Attributes
    ----------
    seasons_ : list of int
        The seasons in use, shortest first.
    history_ : ndarray of shape (n_steps, n_series)
        The observations on their regular grid, with NaN where they are missing.
    max_horizon_ : int
        ``max_horizon`` in steps; by default the shortest season, at most 24.
    estimator_ : regressor
        With an ``estimator`` or a ``strategy``, the fitted regressor; if direct, a list of them.
    lags_ : ndarray of shape (n_lags,)
        The lags that it reads, in increasing order.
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
    >>> model.forecast(7).round().tolist()
    [5.0, 6.0, 6.0, 6.0, 5.0, 2.0, 1.0]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        window: Any = "auto",
        seasons: Any = "auto",
        strategy: str = "auto",
        max_horizon: Any = None,
        target_transform: str | None = "auto",
        input_lags: Any = "auto",
        holidays: Any = None,
        bounds: Any = "auto",
        duplicates: str = "raise",
        time_column: Any = "auto",
        series_columns: Any = "auto",
    ) -> None:
        self.estimator = estimator
        self.window = window
        self.seasons = seasons
        self.strategy = strategy
        self.max_horizon = max_horizon
        self.target_transform = target_transform
        self.input_lags = input_lags
        self.holidays = holidays
        self.bounds = bounds
        self.duplicates = duplicates
        self.time_column = time_column
        self.series_columns = series_columns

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
            Without ``y``, the series: a column each or a long table, with the times in a pandas
            index or in a column. With ``y``, a table whose first column is the time (integers or
            dates) and whose others are inputs known in advance. Rows may come in any order, and
            NaN marks a missing value.
        y : array-like of shape (n_times,) or (n_times, n_series), optional
            The values at the times in ``X``.

        Returns
        -------
        self
        """
        self._fit_panel(self._read(X, y))
        for name in {"n_features_in_", "feature_names_in_"} & set(vars(self)):
            delattr(self, name)
        if y is not None:
            columns = list(getattr(X, "column_names", getattr(X, "columns", [None])))
            self.n_features_in_ = np.shape(X)[1] if len(np.shape(X)) == 2 else 1
            if all(isinstance(name, str) for name in columns):
                self.feature_names_in_ = np.array(columns, dtype=object)
        return self

    @property
    def estimator_(self) -> Any:
        """The fitted regressor; for the direct strategy, a list of them."""
        regressors = self._lagged().regressors_
        return regressors if self.strategy == "direct" else regressors[0]

    @property
    def lags_(self) -> Ints:
        """The lags that the regressor reads."""
        return self._lagged().lags_

    def forecast(self, horizon: Any, X: Any = None) -> Any:
        """Forecast the median of each step that follows the history.

        A given ``estimator`` forecasts what it aims at, which on skewed noise may be the mean.

        Parameters
        ----------
        horizon : int, str or timedelta
            A number of steps, or a duration such as ``"36h"``, ``"90D"`` or ``"6 months"``.
        X : array-like, optional
            If the forecaster has inputs, their values for those steps, with or without the times.

        Returns
        -------
        Series, DataFrame or ndarray of shape (horizon,) or (horizon, n_series)
            In the container that was fitted, with the times continued.
        """
        panel, history, steps = self._future(horizon, X)
        return panel.label(self.model_.forecast(history, steps[:1], len(steps))[0], steps)

    def forecast_quantiles(
        self, horizon: Any, quantiles: Sequence[float] = (0.1, 0.5, 0.9), X: Any = None
    ) -> Any:
        """Forecast quantiles of each step. They never cross.

        With a given ``estimator``, the first call refits it four times to measure its errors.

        Parameters
        ----------
        horizon, X
            As in `forecast`.
        quantiles : sequence of float, default=(0.1, 0.5, 0.9)
            Levels between 0 and 1.

        Returns
        -------
        DataFrame or ndarray of shape (horizon, n_quantiles) or (horizon, n_series, n_quantiles)
            A column per quantile. A frame has a row per time and series.
        """
        levels = check_levels(quantiles)
        return self._quantiles(horizon, X, levels, levels.tolist())

    def forecast_interval(self, horizon: Any, X: Any = None, *, coverage: float = 0.9) -> Any:
        """Forecast a band: the two quantiles between which each step's value should fall.

        Parameters
        ----------
        horizon, X
            As in `forecast`.
        coverage : float, default=0.9
            The chance that a value falls between its bounds.

        Returns
        -------
        DataFrame or ndarray of shape (horizon, 2) or (horizon, n_series, 2)
            ``lower`` and ``upper`` on the last axis. A frame has a row per time and series.
        """
        return self._quantiles(horizon, X, band_levels(coverage)[::2], ["lower", "upper"])

    def forecast_samples(
        self, horizon: Any, X: Any = None, *, n_samples: int = 1000, random_state: Seed = 0
    ) -> Any:
        """Draw possible futures, to put a range on a peak, a total or a percentile.

        Parameters
        ----------
        horizon, X
            As in `forecast`.
        n_samples : int, default=1000
            The number of paths.
        random_state : int, RandomState or None, default=0
            Which paths are drawn.

        Returns
        -------
        DataFrame or ndarray of shape (horizon, n_samples) or (horizon, n_series, n_samples)
            A column per path. A frame has a row per time and series.
        """
        panel, history, steps = self._future(horizon, X, check_integer("n_samples", n_samples))
        rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
        paths = self.model_.paths(history, len(steps), n_samples, rng)
        return panel.label(paths, steps, range(n_samples))

    @atomic
    def update(self, X: Any, y: Any = None) -> Self:
        """Add observations to the history, without refitting.

        Parameters
        ----------
        X, y
            The new data, in either form that `fit` takes. Values without times follow the history.
            Series are matched by name: new ones join, and absent ones are missing.

        Returns
        -------
        self
        """
        panel = self._panel()
        return self._keep(panel.append(panel.align(X, y, after=len(panel))))

    def predict(self, X: Any) -> Floats:
        """Forecast the given times, each from earlier observations only.

        Parameters
        ----------
        X : array-like of shape (n_times, 1 + n_inputs)
            Times, in any order, and then the inputs. A time inside the history is forecast from
            the last observation before it.

        Returns
        -------
        ndarray of shape (n_times,) or (n_times, n_series)
        """
        panel = self._panel()
        history, steps = panel.with_times(X)
        if steps.min() < 0:
            warn(
                f"{np.sum(steps < 0)} time(s) precede all the data, so they get the training "
                "level. To judge forecasts, split with TimeSeriesSplit."
            )
        self._check_horizon(int(steps.max()) + 1 - len(panel), 1)
        forecasts = forecast_steps(self.model_, history, steps)
        return forecasts[:, 0] if panel.single else forecasts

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
        return self._rolling_score(X, y, r2_score, 1)

    def summary(self) -> Summary:
        """Show the step, the seasons, and the parts of the next forecast with their weights.

        Returns
        -------
        Summary
            It prints as a table, and has ``to_frame()``.
        """
        panel = self._panel()
        title = (
            f"{len(panel.names):,} series, {len(panel):,} steps of {panel.grid.describe_step()}; "
            f"seasons: {', '.join(map(str, self.seasons_)) or 'none'}"
        )
        return Summary(title, self.model_.weights(panel.history))

    def plot(
        self,
        horizon: Any = None,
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
        horizon, X
            As in `forecast`. By default the horizon is ``max_horizon_``.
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
        check_is_fitted(self, "model_")
        panel, history, steps = self._future(self.max_horizon_ if horizon is None else horizon, X)
        column = panel.column(series)
        n_past = max([3 * len(steps), *self.seasons_]) if n_past is None else n_past
        curves = self._with_band(history, steps[:1], len(steps), coverage)[0, :, column]
        return draw_forecast(ax, panel, column, check_integer("n_past", n_past), curves, coverage)

    def _read(self, X: Any, y: Any) -> Panel:
        check_parameters(self)
        found = read_rows(X, y, self.time_column, self.series_columns)
        panel = Panel.of(found, self.duplicates, self.holidays)
        warn_of_counters(panel)
        return panel

    def _fit_panel(self, panel: Panel) -> Self:
        self.model_ = make_model(self, panel).fit(panel.history)
        self.seasons_ = self.model_.seasons_
        usual = min([*self.seasons_[:1], 24]) if self.seasons_ else 12
        self.max_horizon_ = panel.n_steps(self.max_horizon or usual)
        # Counted as the grid's start is, so that it stays true when old steps are dropped.
        self.fitted_until_ = panel.grid.start + len(panel)
        return self._keep(panel)

    def _keep(self, panel: Panel) -> Self:
        """Store a panel as plain arrays and dicts, which name no private class in a saved file."""
        self.history_, self.inputs_ = panel.values, panel.inputs
        self.grid_, self.layout_ = vars(panel.grid).copy(), vars(panel.layout).copy()
        self.holidays_, self.latest_ = panel.holidays, panel.latest
        return self

    def _panel(self) -> Panel:
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        grid, layout, days = Grid(**self.grid_), Layout(**self.layout_), self.holidays_
        return Panel(grid, layout, self.history_, self.inputs_, days, self.duplicates, self.latest_)

    def _with_panel(self, panel: Panel) -> Self:
        """Return a forecaster with the same model and another history."""
        return copy(self)._keep(panel)

    def _lagged(self) -> Lagged:
        if not isinstance(model := self.model_, Lagged):
            raise AttributeError("Only a forecaster with an estimator or a strategy has that.")
        return model

    def _check_horizon(self, horizon: int, n_paths: int) -> None:
        """Refuse a forecast that the model may not make, or that is too large."""
        if self.estimator is not None and self.strategy == "direct" and horizon > self.max_horizon_:
            raise ValueError(
                f"This asks for {horizon:,} steps ahead, but the direct strategy was fitted with "
                f"max_horizon={self.max_horizon_}. Raise that, or use strategy='recursive'."
            )
        check_size(horizon, n_paths * self.history_.shape[1])

    def _future(self, horizon: Any, X: Any, n_paths: int = 1) -> tuple[Panel, History, Ints]:
        """Return the panel, its history with the inputs to come, and the steps to forecast."""
        panel = self._panel()
        n_steps = panel.n_steps(horizon)
        self._check_horizon(n_steps, n_paths)
        warn_of_silence(panel, min(self.seasons_, default=0))
        return panel, panel.future(X, n_steps), len(panel) + np.arange(n_steps)

    def _quantiles(self, horizon: Any, X: Any, levels: Floats, columns: list[Any]) -> Any:
        panel, history, steps = self._future(horizon, X, len(levels))
        increasing, order = np.unique(levels, return_inverse=True)
        found = self.model_.quantiles(history, steps[:1], len(steps), increasing)[0]
        return panel.label(found[:, :, order], steps, columns)

    def _with_band(
        self, history: History, origins: Ints, horizon: int, coverage: float | None
    ) -> Floats:
        """Return origins x horizon x series x (lower, median, upper), or x (median,) for None."""
        self._check_horizon(horizon, len(origins))
        if coverage is None:
            return self.model_.forecast(history, origins, horizon)[..., None]
        band = self.model_.quantiles(history, origins, horizon, band_levels(coverage))
        if isinstance(self.model_, Lagged):  # With skewed errors, its forecast is not the median.
            band[..., 1] = self.model_.forecast(history, origins, horizon)
        return band

    def _rolling_score(self, X: Any, y: Any, metric: Any, horizon: Any) -> float:
        panel = self._panel()
        rows, n_steps = panel.align(X, y), panel.n_steps(horizon)
        self._check_horizon(n_steps, 1)
        placed, shift = panel.place(rows)
        trained = range(shift, self.fitted_until_ - placed.grid.start)
        return rolling_score(
            self.model_, placed.history, rows.steps + shift, trained, metric, n_steps
        )


@dataclass(frozen=True, repr=False)
class Summary(Report):
    """What a forecaster has found, and the parts of its forecast with their weights."""

    title: str
    weights: dict[str, float]

    def _table(self) -> Table:
        weights = [round(weight, 3) for weight in self.weights.values()]
        return Table({"model": list(self.weights), "weight": weights}, self.title)
