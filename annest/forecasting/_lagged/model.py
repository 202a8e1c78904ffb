"""The model that fits a given regressor to sliding windows."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from annest._checks import is_auto
from annest._solvers.blocks import row_blocks
from annest._types import Bools, Floats, Ints
from annest.forecasting._bounds import within_bounds
from annest.forecasting._cycles import find_seasons
from annest.forecasting._glitches import glitches, glitches_in_training
from annest.forecasting._lagged.errors import MEMORY, PastErrors, Run
from annest.forecasting._lagged.limits import extremes, fences, learn_limits, lost
from annest.forecasting._lagged.scaling import Scaling, decode, encode, fit_scaling, padded
from annest.forecasting._lagged.stepping import needed_lags, step_forward
from annest.forecasting._lagged.windows import Past, check_lags, interpolated, seasonal_lags
from annest.forecasting._model import History

#: Errors are measured on this many of the latest training steps: older ones say less.
_ERROR_STEPS = 20_000
#: An input this many deviations from its mean may explain any value.
_UNUSUAL_INPUT = 3


class Lagged:
    """One regressor for all series, each on its own scale. `Model` describes the methods.

    The regressor's columns are the lags, latest first; the inputs at the step to forecast; the
    inputs at each of ``input_lags`` before it; and a flag for holidays, if training had any.
    ``n_direct`` steps ahead each have a regressor of their own: 1 is the recursive strategy.
    """

    def __init__(
        self,
        regressor: Any,
        n_direct: int,
        *,
        seasons: list[int] | str,
        window: Ints | str,
        input_lags: Ints | str,
        target_transform: str | None,
        bounds: tuple[float, float] | str,
    ) -> None:
        self.regressor = regressor
        self.n_direct = n_direct
        self.seasons = seasons
        self.window = window
        self.input_lags = np.arange(0) if isinstance(input_lags, str) else input_lags
        self.target_transform = "standardize" if is_auto(target_transform) else target_transform
        self.bounds = bounds

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_errors"}

    @property
    def warm_up(self) -> int:
        """The steps that a series needs before its window is full."""
        return int(max([self.lags_[-1], *self.input_lags]))

    @property
    def reach(self) -> int:
        """The window, and the steps over which the size of errors is followed."""
        return self.warm_up + MEMORY + min(self.seasons_, default=0)

    def fit(self, history: History) -> Self:
        """Choose the lags, learn the scales, and fit the regressors."""
        values, window = history.values, self.window
        self.seasons_ = find_seasons(history) if isinstance(self.seasons, str) else self.seasons
        in_use = len(values) - int(np.isnan(values).all(axis=1).argmin())
        lags = seasonal_lags(self.seasons_, in_use, self.n_direct) if is_auto(window) else window
        self.lags_ = check_lags("window", lags, len(values), self.n_direct)
        kind = self.target_transform and "standardize"
        self.input_scaling_ = fit_scaling(kind, history.inputs[: len(values)])
        self.has_holidays_ = bool(history.calendar.at(np.arange(len(history))).holiday.any())
        if self.target_transform is not None:
            values = self._without(glitches_in_training(values, self.seasons_), history)
        self.scaling_ = fit_scaling(self.target_transform, values)
        inputs = self.measure(replace(history, values=values))
        self.regressors_ = self._fit_regressors(self.regressor, values, inputs)
        return self

    def measure(self, history: History) -> Floats:
        """Keep what limits and bands need of the training data. Return its input columns."""
        self.limits_ = learn_limits(history.values, self.scaling_)
        inputs = self._inputs(history, 0)
        self.training_ = [history.values[-_ERROR_STEPS:], inputs[-_ERROR_STEPS:]]
        return inputs

    def forecast(self, history: History, origins: Ints, horizon: int) -> Floats:
        """Return the regressor's forecasts, which are the medians unless errors are skewed."""
        inputs = self._inputs(history, horizon)
        return self._run(self.regressors_, inputs, self._past(history), origins, horizon)

    def quantiles(self, history: History, origins: Ints, horizon: int, levels: Floats) -> Floats:
        """Add the quantiles of out-of-sample errors to the forecasts."""
        errors = self._errors.quantiles(horizon, levels, history.values.shape[1])
        return self._around(history, origins, np.arange(horizon), errors)

    def paths(
        self,
        history: History,
        horizon: int,
        n_paths: int,
        rng: np.random.Generator,
        steps: Ints | None = None,
    ) -> Floats:
        """Add whole paths of out-of-sample errors to the forecast."""
        steps = np.arange(horizon) if steps is None else steps
        errors = self._errors.draw(steps, n_paths, history.values.shape[1], rng)
        return np.asarray(self._around(history, np.array([len(history)]), steps, errors)[0])

    def weights(self, history: History) -> dict[str, float]:
        """Name the regressor, with its strategy and lags."""
        strategy = "recursive" if self.n_direct == 1 else "direct"
        lags = f"{len(self.lags_):,} lag(s) up to {self.lags_[-1]:,}"
        return {f"{type(self.regressor).__name__}, {strategy}, on {lags}": 1.0}

    def _past(self, history: History) -> Past:
        """Return the values that forecasts start from, in which glitches are gaps."""
        if self.target_transform is None:
            return Past(history.values)
        low, high = (padded(self.limits_[end], history.values) for end in ("low", "high"))
        return Past(self._without(glitches(history.values, low, high, self.seasons_), history))

    def _without(self, is_glitch: Bools, history: History) -> Floats:
        """Return the values less their glitches, but for those that an input may explain."""
        if not is_glitch.any():
            return history.values
        inputs = self._inputs(history, 0)
        is_explained = (np.abs(inputs) > _UNUSUAL_INPUT).any(axis=1, keepdims=True)
        if self.has_holidays_:
            is_explained |= inputs[:, -1:] > 0
        return np.where(is_glitch & ~is_explained, np.nan, history.values)

    def _inputs(self, history: History, horizon: int) -> Floats:
        """Return the regressor's columns after the lags, for the history and ``horizon`` steps."""
        steps = np.arange(len(history) + horizon)
        columns: list[Floats] = [np.empty((len(steps), 0))]
        if history.inputs.size:
            known = encode(self.input_scaling_, interpolated(history.inputs))
            columns += [known.take(steps - lag, 0, mode="clip") for lag in (0, *self.input_lags)]
        if self.has_holidays_:
            columns.append(history.calendar.at(steps).holiday[:, None].astype(float))
        return np.hstack(columns)

    def _fit_regressors(
        self, regressor: Any, values: Floats, inputs: Floats, held_out: range = range(0)
    ) -> list[Any]:
        """Fit a regressor for each direct step, with no target from the steps ``held_out``."""
        past = Past(values if self.target_transform is None else encode(self.scaling_, values))
        origins = np.arange(self.warm_up, len(values) - self.n_direct + 1)
        origins = origins[(origins + self.n_direct <= held_out.start) | (origins >= held_out.stop)]
        X = past.table(origins, self.lags_, spare=inputs.shape[1])
        regressors = []
        for step in range(self.n_direct):
            X[:, len(self.lags_) :] = np.repeat(inputs[origins + step], values.shape[1], axis=0)
            rows, y = X, past.values[origins + step].ravel()
            if not past.complete:
                usable = ~np.isnan(y) & past.has_window(origins, self.warm_up).ravel()
                rows, y = X[usable], y[usable]
            elif step < self.n_direct - 1:
                rows = X.copy()  # A regressor may overwrite its input, which the next step needs.
            if not len(y):
                raise ValueError(
                    f"No observed value has {self.warm_up + step} steps of history before it. "
                    "Use a shorter window or a longer series."
                )
            regressors.append(clone(regressor).fit(rows, y))
        return regressors

    def _run(
        self, regressors: list[Any], inputs: Floats, past: Past, origins: Ints, horizon: int
    ) -> Floats:
        recalled, n_series = needed_lags(self.lags_, horizon), past.values.shape[1]
        forecasts = np.empty((len(origins), horizon, n_series))
        row_size = (len(recalled) + horizon * (1 + inputs.shape[1])) * n_series
        for block in row_blocks(len(origins), row_size, 2**20):
            starts = origins[block]
            windows = past.recall(starts, recalled)
            is_unseen = np.isnan(windows[0])
            known = inputs.take(starts + np.arange(horizon)[:, None], axis=0, mode="clip")
            step = partial(step_forward, regressors, self.lags_, recalled, known)
            if self.target_transform is None:
                path = step(np.where(is_unseen, 0.0, windows), None)
            else:
                scaling = self._scaling(past, starts)
                limits = fences(self.limits_, scaling, past, starts, known)
                scaled = step(np.where(is_unseen, 0.0, encode(scaling, windows)), limits)
                path = decode(scaling, scaled)
                if (is_lost := lost(self.limits_, scaled, limits)).any():
                    np.copyto(
                        path,
                        past.repeat(starts, max(self.seasons_, default=1), horizon),
                        where=is_lost,
                    )
            path[:, is_unseen] = np.nan
            forecasts[block] = path.swapaxes(0, 1)
        return self._bounded(forecasts, past, origins)

    def _scaling(self, past: Past, origins: Ints) -> Scaling:
        """Return the learned scaling; for a series that training lacked, that of its last steps."""
        is_new = np.isnan(padded(self.limits_["low"], past.values))
        if not is_new.any():
            return self.scaling_
        latest = Past(past.values[:, is_new]).recall(origins, np.arange(1, self.reach))
        scaling: Any = fit_scaling(self.target_transform, latest)
        for name, learned in self.scaling_.items():
            if isinstance(learned, np.ndarray):
                merged = np.tile(padded(learned, past.values), (len(origins), 1))
                merged[:, is_new], scaling[name] = scaling[name], merged
        return Scaling(knee=scaling["knee"], mean=scaling["mean"], scale=scaling["scale"])

    def _bounded(self, values: Floats, past: Past, origins: Ints) -> Floats:
        """Clip values, whose last axes are origins x steps x series, to the bounds."""
        if not isinstance(self.bounds, str):
            return np.clip(values, *self.bounds, out=values)
        if self.target_transform is None:
            return values
        floor, ceiling = within_bounds(
            self.limits_["bounds"], *extremes(self.limits_, past, origins)
        )
        return np.clip(values, floor[:, None], ceiling[:, None], out=values)

    @cached_property
    def _errors(self) -> PastErrors:
        """The training data's errors. They cost four more fits, so they wait until asked for."""
        values, inputs = self.training_
        # Seeded, so that a forecaster gives the same bands after it is saved and loaded.
        seeds = {
            name: 0
            for name, value in self.regressor.get_params().items()
            if name.endswith("random_state") and value is None
        }
        regressor = clone(self.regressor).set_params(**seeds)

        def fit_without(block: range) -> Run:
            return partial(
                self._run, self._fit_regressors(regressor, values, inputs, block), inputs
            )

        season = min(self.seasons_, default=0)
        return PastErrors(Past(values), fit_without, self.warm_up, self.n_direct, season)

    def _around(self, history: History, origins: Ints, steps: Ints, errors: Floats) -> Floats:
        """Add errors (k x steps x series) to the forecasts: origins x steps x series x k."""
        past = self._past(history)
        forecasts = self.forecast(history, origins, int(steps[-1]) + 1)[:, steps]
        values = self._errors.added(forecasts, errors, past, origins, steps)
        # An error that was measured as a share of a small value must not multiply a large one.
        low, high = (extreme[:, None] for extreme in extremes(self.limits_, past, origins))
        size = np.where(high > low, high - low, np.abs(high))
        margin = size * (1 + np.sqrt(steps[:, None] / self.limits_["n_steps"]))
        np.clip(values, np.fmin(low, forecasts) - margin, np.fmax(high, forecasts) + margin, values)
        return np.moveaxis(self._bounded(values, past, origins), 0, -1)
