"""The result of a backtest: its scores beside the naive forecasts, as a table and a plot."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from annest._checks import check_option
from annest._display import Report, Table
from annest._types import Floats, Ints
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._grid import calendar_periods, describe_step
from annest.forecasting._measures import measures
from annest.forecasting._placing import Known
from annest.forecasting._plots import draw_errors

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Backtest(Report):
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
    _known: Known = field(kw_only=True)
    _origins: Ints = field(kw_only=True)

    @cached_property
    def baselines(self) -> dict[str, Floats]:
        """The forecasts of ``"naive"`` and of ``"seasonal naive"``, shaped like ``y_pred``.

        The latter repeats the shortest season. Longer ones follow, as ``"seasonal naive 168"``.
        """
        history, horizon = self._known.history, self.y_pred.shape[1]
        lengths = {"naive": 1}
        for rank, season in enumerate(self._seasons):
            lengths[f"seasonal naive {season}" if rank else "seasonal naive"] = season
        return {
            name: history.recall(history.filled, self._origins, lag - np.arange(horizon) % lag)
            .swapaxes(0, 1)
            .reshape(self.y_pred.shape)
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
        return draw_errors(ax, curves, metric, describe_step(self._known.grid))

    @cached_property
    def _seasons(self) -> list[int]:
        """The forecaster's seasons or, if it found none, the calendar's main one."""
        periods = calendar_periods(self._known.grid)
        usual = [periods[name] for name in ("day", "week", "year") if periods.get(name, 1) > 1]
        return [s for s in self.forecaster.seasons_ or usual[:1] if s < self._origins[0]]

    def _measured(self, n_columns: int) -> dict[str, dict[str, Floats]]:
        training = self._known.history.between(0, int(self._origins[0]))
        lag = min(self._seasons, default=1)
        naive_mae = training.mean_change(lag, len(training))

        def shaped(values: Floats) -> Floats:
            return values.reshape(-1, n_columns, len(naive_mae))

        bounds = None
        if self.lower is not None and self.upper is not None:
            bounds = shaped(self.lower), shaped(self.upper)
        actual = shaped(self.y_true)
        return {"forecast": measures(actual, shaped(self.y_pred), naive_mae, bounds)} | {
            name: measures(actual, shaped(values), naive_mae)
            for name, values in self.baselines.items()
        }

    def _table(self) -> Table:
        columns: dict[str, list[Any]] = {"model": list(self.scores)}
        for metric in self.scores["forecast"]:
            columns[metric] = [scores.get(metric, np.nan) for scores in self.scores.values()]
        title = (
            f"Backtest from {len(self.y_pred):,} origins, 1 to {self.y_pred.shape[1]} steps ahead "
            f"(step: {describe_step(self._known.grid)})"
        )
        notes = [f"seasonal naive repeats the last {season} steps." for season in self._seasons[:1]]
        if self.coverage is not None:
            notes.append(f"The intervals aim at a coverage of {self.coverage:g}.")
        return Table(columns, title, tuple(notes))
