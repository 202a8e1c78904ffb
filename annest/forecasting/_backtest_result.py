"""The result of a backtest: its scores beside the naive forecasts, as a table and a plot."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from annest._checks import check_option
from annest._display import Report, Table
from annest._estimator import Saved
from annest._types import Axes, Floats, Ints
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._lagged import Past, mean_of_known
from annest.forecasting._plots import draw_errors
from annest.forecasting._series import Panel
from annest.metrics import _Pairs, _ratio


@dataclass(frozen=True, repr=False, eq=False)
class Backtest(Report, Saved):
    """The result of `backtest`.

    Attributes
    ----------
    y_true, y_pred : ndarray of shape (n_origins, horizon) or (n_origins, horizon, n_series)
        What happened, with NaN where it is missing, and what was forecast.
    lower, upper : ndarray of the same shape, or None
        The bounds, if a coverage was asked for.
    origins : index or ndarray of shape (n_origins,)
        The time of each row's first forecast step.
    coverage : float or None
        The coverage that was asked for. What was achieved is in ``scores``.
    forecaster : SlidingWindowForecaster
        The clone that was fitted before the first origin.
    """

    y_true: Floats
    y_pred: Floats
    lower: Floats | None
    upper: Floats | None
    origins: Any
    coverage: float | None
    forecaster: SlidingWindowForecaster
    _panel: Panel = field(kw_only=True)
    _origins: Ints = field(kw_only=True)

    @cached_property
    def baselines(self) -> dict[str, Floats]:
        """The forecasts of ``"naive"`` and of ``"seasonal naive"``, shaped like ``y_pred``.

        The latter repeats the shortest season. Longer ones follow, as ``"seasonal naive 168"``.
        """
        past, horizon = Past(self._panel.values), self.y_pred.shape[1]
        lengths = {"naive": 1}
        for rank, season in enumerate(self._seasons):
            lengths[f"seasonal naive {season}" if rank else "seasonal naive"] = season
        return {
            name: past.repeat(self._origins, lag, horizon).swapaxes(0, 1).reshape(self.y_pred.shape)
            for name, lag in lengths.items()
        }

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        """``scores[model][metric]`` over all steps, for ``"forecast"`` and each baseline.

        The metrics are ``mae``, ``rmse``, ``mape`` (a fraction, over the actual values that are
        not zero), ``mase``, ``pearson_r``, ``r2`` and, with intervals, ``coverage``. Several series
        are scored one by one, and averaged.
        """
        return {
            model: {metric: float(value[0]) for metric, value in scores.items()}
            for model, scores in self._measured(n_columns=1).items()
        }

    @cached_property
    def step_scores(self) -> dict[str, dict[str, Floats]]:
        """Like ``scores``, with a value for each step ahead."""
        return self._measured(n_columns=self.y_pred.shape[1])

    def to_frame(self, by_step: bool = False) -> Any:
        """Return the scores as a pandas data frame.

        Parameters
        ----------
        by_step : bool, default=False
            Whether to give a row per model and step ahead, rather than per model.

        Returns
        -------
        DataFrame
        """
        if not by_step:
            return super().to_frame()
        models, horizon = self.step_scores, self.y_pred.shape[1]
        columns = {
            "model": np.repeat(list(models), horizon),
            "step": np.tile(np.arange(1, horizon + 1), len(models)),
        }
        for metric in models["forecast"]:
            missing = np.full(horizon, np.nan)
            columns[metric] = np.concatenate([s.get(metric, missing) for s in models.values()])
        return Table(columns).frame()

    def plot(self, ax: Axes | None = None, *, metric: str = "mae") -> Axes:
        """Plot a score against the steps ahead, for the forecaster and the baselines.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw.
        metric : str, default="mae"
            One of those in ``scores``.

        Returns
        -------
        matplotlib Axes
        """
        check_option("metric", metric, self.step_scores["forecast"])
        curves = {model: s[metric] for model, s in self.step_scores.items() if metric in s}
        return draw_errors(ax, curves, metric, self._panel.grid.describe_step())

    @cached_property
    def _seasons(self) -> list[int]:
        """The forecaster's seasons or, if it found none, the calendar's main one."""
        seasons = self.forecaster.seasons_ or self._panel.calendar.seasons[:1]
        return [season for season in seasons if season < self._origins[0]]

    def _measured(self, n_columns: int) -> dict[str, dict[str, Floats]]:
        """Score each model on ``n_columns`` groups of steps ahead, averaged over the series."""
        training, lag = self._panel.values[: self._origins[0]], min(self._seasons, default=1)
        naive_mae = mean_of_known(np.abs(training[lag:] - training[:-lag]))
        shape, measured = (-1, n_columns, len(naive_mae)), {}
        for model, values in {"forecast": self.y_pred, **self.baselines}.items():
            pairs = _Pairs.skipping_gaps(self.y_true.reshape(shape), values.reshape(shape))
            mae = pairs.mae()
            scores = {"mae": mae, "rmse": pairs.rmse(), "mape": pairs.mape()}
            scores |= {
                "mase": _ratio(mae, naive_mae),
                "pearson_r": pairs.pearson_r(),
                "r2": pairs.r2(),
            }
            if model == "forecast" and self.lower is not None and self.upper is not None:
                is_inside = (self.lower <= self.y_true) & (self.y_true <= self.upper)
                scores["coverage"] = pairs.mean(is_inside.reshape(shape))
            measured[model] = {name: mean_of_known(score.T) for name, score in scores.items()}
        return measured

    def _table(self) -> Table:
        columns: dict[str, list[Any]] = {"model": list(self.scores)}
        for metric in self.scores["forecast"]:
            columns[metric] = [scores.get(metric, np.nan) for scores in self.scores.values()]
        title = (
            f"Backtest from {len(self.y_pred):,} origins, 1 to {self.y_pred.shape[1]} steps ahead "
            f"(step: {self._panel.grid.describe_step()})"
        )
        notes = [f"seasonal naive repeats the last {season} steps." for season in self._seasons[:1]]
        if self.coverage is not None:
            notes.append(f"The intervals aim at a coverage of {self.coverage:g}.")
        return Table(columns, title, tuple(notes))
