"""Replay the end of a series: forecast from each origin, and compare with what happened."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from annest._checks import check_integer, check_number, check_option
from annest._display import Report, Table, progress
from annest._types import Floats, Ints
from annest.forecasting._blend import check_horizon, run
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._grid import calendar_periods, describe_step
from annest.forecasting._gridding import put_on_grid
from annest.forecasting._labels import labelled_times
from annest.forecasting._measures import measures
from annest.forecasting._placing import Known
from annest.forecasting._plots import draw_errors
from annest.forecasting._reading import read
from annest.forecasting._uncertainty import check_coverage

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def backtest(
    forecaster: SlidingWindowForecaster,
    X: Any,
    y: Any = None,
    *,
    horizon: int,
    test_size: float = 1 / 3,
    step: int = 1,
    refit: bool | int = False,
    coverage: float | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Backtest:
    """Fit a clone on the start of a series, and forecast from each origin in the rest.

    Nothing at or after an origin reaches its forecast, except inputs known in advance.

    Parameters
    ----------
    forecaster : SlidingWindowForecaster
        It is cloned, and stays as it is.
    X, y
        The whole series, in either form that `SlidingWindowForecaster.fit` takes.
    horizon : int
        The steps to forecast from each origin. The last origin is the last with that many left.
    test_size : float or int, default=1/3
        The end of the series to hold out: a share of its steps, or a count of them.
    step : int, default=1
        The steps from one origin to the next.
    refit : bool or int, default=False
        Whether to fit again at each origin, on everything before it. A number does so at every
        so many origins. Without refits the model is fixed, but its windows see each new value.
    coverage : float, optional
        Also give intervals of this coverage, such as 0.9, and measure what they achieve.
    n_jobs : int, optional
        How many refits run at once, through joblib.
    verbose : bool, default=False
        Whether to show a progress bar of the refits.

    Returns
    -------
    Backtest
        The forecasts, and scores beside those of the naive forecasts. It prints as a table.

    Examples
    --------
    >>> from annest.datasets import make_traffic
    >>> traffic = make_traffic(600, random_state=0)
    >>> result = backtest(SlidingWindowForecaster(), traffic, horizon=24)
    >>> result.y_pred.shape
    (177, 24)
    >>> result.scores["forecast"]["mae"] < result.scores["seasonal naive"]["mae"]
    True
    """
    if not isinstance(forecaster, SlidingWindowForecaster):
        raise TypeError(f"Expected a SlidingWindowForecaster, got {type(forecaster).__name__}.")
    forecaster._check_parameters()
    horizon, step = check_integer("horizon", horizon), check_integer("step", step)
    if coverage is not None:
        check_coverage(coverage)
    found = read(X, y)
    grid, history = put_on_grid(found, forecaster.duplicates)
    known = Known(grid, found.layout, history, forecaster.duplicates)
    n_train = len(history) - _test_steps(test_size, len(history), horizon)
    origins = np.arange(n_train, len(history) - horizon + 1, step)
    check_horizon([], horizon, len(origins) * history.values.shape[1])

    every = int(refit) if isinstance(refit, bool | np.bool_) else check_integer("refit", refit)
    if every and every < len(origins):
        batches = np.split(origins, range(every, len(origins), every))
        jobs = Parallel(n_jobs=n_jobs, return_as="generator" if verbose else "list")(
            delayed(_replay)(forecaster, known, batch, horizon, coverage, keep=not number)
            for number, batch in enumerate(batches)
        )
        parts = list(progress(jobs, total=len(batches), label="refits", show=verbose))
    else:
        parts = [_replay(forecaster, known, origins, horizon, coverage, keep=True)]
    fitted, forecasts = parts[0][0], np.concatenate([part[1] for part in parts])
    assert fitted is not None

    series = 0 if found.layout["single"] else slice(None)
    return Backtest(
        y_true=history.ahead(origins, horizon)[:, :, series],
        y_pred=forecasts[:, :, series, 0],
        lower=None if coverage is None else forecasts[:, :, series, 1],
        upper=None if coverage is None else forecasts[:, :, series, 2],
        origins=labelled_times(grid, found.layout, origins),
        coverage=coverage,
        forecaster=fitted,
        _known=known,
        _origins=origins,
    )


def _test_steps(test_size: float, n_steps: int, horizon: int) -> int:
    if isinstance(test_size, Integral):
        n_test = check_integer("test_size", test_size)
    else:
        n_test = int(
            np.ceil(check_number("test_size", test_size, above=0, below=1) * n_steps - 1e-9)
        )
    if not horizon <= n_test <= n_steps - 2:
        raise ValueError(
            f"test_size={test_size:g} holds out {n_test:,} of {n_steps:,} steps. It must hold out "
            f"at least the horizon of {horizon:,}, and leave some to learn from."
        )
    return n_test


def _replay(
    forecaster: SlidingWindowForecaster,
    known: Known,
    origins: Ints,
    horizon: int,
    coverage: float | None,
    *,
    keep: bool,
) -> tuple[SlidingWindowForecaster | None, Floats]:
    """Fit before the first origin; return the forecasts, then any bounds, along a last axis."""
    past = known.history.between(0, int(origins[0]))
    fitted = clone(forecaster)._fit_history(Known(known.grid, known.layout, past, known.duplicates))
    forecasts = run(fitted.models_, known.history, origins, horizon)
    stacked = forecasts[..., None]
    if coverage is not None:
        bounds = fitted._past_errors().bounds(forecasts, known.history, origins, coverage)
        stacked = np.concatenate([stacked, bounds], axis=-1)
    return fitted if keep else None, stacked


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
