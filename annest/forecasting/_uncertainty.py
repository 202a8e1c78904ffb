"""Intervals and sample paths, from the errors of forecasts that their models had not learned."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from annest._checks import check_number
from annest._types import Floats, Ints
from annest.forecasting._blend import has_warmed_up, run
from annest.forecasting._engine import Model, floor_of
from annest.forecasting._folds import Fold, fit_folds, some_origins
from annest.forecasting._history import History, interpolated, quantiles
from annest.forecasting._mending import without_idle_start, without_rare_shocks

#: Only the latest steps are looked at: older errors say less, and more would only cost time.
_MAX_STEPS = 20_000
#: The number of past forecasts to learn from: fewer for long horizons or many series.
_MAX_PATHS, _MIN_PATHS, _MAX_VALUES = 1_500, 120, 500_000
#: The local size of errors is their mean over these many of the latest steps.
_SPANS = (36, 240)


@dataclass(frozen=True)
class PastErrors:
    """The out-of-sample errors of a blend over a history.

    They are measured in logarithms where errors grow with the level, and in units of the recent
    one-step error, so that a band widens in a restless week and narrows in a calm one.
    """

    models: list[Model]
    folds: list[Fold]
    history: History
    #: What to call each series in an error.
    titles: list[str]
    #: The paths of the latest request, by their horizon and number.
    _kept: dict[tuple[int, int], tuple[Floats, Floats]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        models: list[Model],
        folds: list[Fold] | None,
        history: History,
        seasons: list[int],
        titles: list[str],
    ) -> "PastErrors":
        """Gather the errors, refitting the blend if its folds were not kept."""
        n_fitted = models[0]["n_steps"]
        if folds is None:
            folds = fit_folds(models, history.between(0, n_fitted))
        # Whatever `update` added is out of sample for the blend itself.
        folds = [*folds, Fold(start=n_fitted, stop=len(history), models=models)]
        oldest = len(history) - _MAX_STEPS
        recent = [fold | {"start": max(fold["start"], oldest)} for fold in folds]
        recent = [fold for fold in recent if fold["start"] < fold["stop"]]
        # One counter that wrapped would otherwise be the peak of every path that passes over it.
        history = without_rare_shocks(without_idle_start(history, least_use=2), seasons)
        return cls(models, recent, history, titles)

    @cached_property
    def _one_step_forecasts(self) -> Floats:
        forecasts = np.full(self.history.values.shape, np.nan)
        for fold in self.folds:
            origins = np.arange(fold["start"], fold["stop"])
            forecasts[origins] = run(fold["models"], self.history, origins, 1)[:, 0]
        forecasts[~has_warmed_up(self.models, self.history, np.arange(len(forecasts)))] = np.nan
        return forecasts

    @cached_property
    def _knee(self) -> Floats:
        """Per series, the value above which `warp` is a logarithm: far above all, for none."""
        knees = []
        for actual, forecast in zip(self.history.values.T, self._one_step_forecasts.T, strict=True):
            knee = 1e4 * (np.nanmax(np.abs(actual)) or 1.0)
            known = ~np.isnan(actual + forecast)
            y, f = actual[known], forecast[known]
            if len(y) and y.min() >= 0 and (soft := np.quantile(y, 0.01) / 2) > 0:
                # Compare likelihoods under Laplace errors; the slope converts between the scales.
                in_logs = np.abs(np.arcsinh(y / soft) - np.arcsinh(f / soft)).mean()
                if in_logs * np.exp(np.log(np.hypot(y, soft)).mean()) < np.abs(y - f).mean():
                    knee = soft
            knees.append(knee)
        return np.array(knees)

    def warp(self, values: Floats) -> Floats:
        """Put values, whose last axis is the series, on the scale of the errors."""
        return np.arcsinh(values / self._knee)

    def unwarp(self, warped: Floats) -> Floats:
        """Undo `warp`."""
        return np.sinh(np.clip(warped, -300, 300)) * self._knee

    @cached_property
    def one_step(self) -> Floats:
        """The one-step errors, steps x series, with NaN where there is none."""
        return self.warp(self.history.values) - self.warp(self._one_step_forecasts)

    @cached_property
    def usual(self) -> Floats:
        """The mean size of each series' one-step errors."""
        return self.mean_size(self.one_step)

    def mean_size(self, errors: Floats) -> Floats:
        """Return each series' mean absolute error, and no less than its rounding error."""
        known = np.maximum(np.sum(~np.isnan(errors), axis=0), 1)
        rounding = 1e-12 * np.fmax.reduce(np.abs(self.warp(self.history.values))) + 1e-100
        return np.asarray(np.nansum(np.abs(errors), axis=0) / known + rounding)

    def _scales(self, one_step: Floats, origins: Ints, horizon: int) -> Floats:
        """Return the size of errors to expect: origins x horizon x series."""
        brief, long = (_recent_size(one_step, span, self.usual)[origins, None] for span in _SPANS)
        # The further ahead, the less a mood that the last few steps showed will still hold.
        holds, still_holds = (span / (span + np.arange(horizon)[:, None]) for span in _SPANS)
        lasting = still_holds * long + (1 - still_holds) * self.usual
        local = holds / 2 * brief + (1 - holds / 2) * lasting
        return np.asarray(local + 0.1 * self.usual)  # A silent spell does not promise silence.

    def paths(self, horizon: int, needed: int) -> tuple[Floats, Floats]:
        """Return whole paths of scaled errors, and the largest unscaled error of each series.

        The paths are origins x horizon x series, with NaN at gaps.
        """
        n_values = horizon * self.history.values.shape[1]
        key = horizon, max(needed, int(np.clip(_MAX_VALUES // n_values, _MIN_PATHS, _MAX_PATHS)))
        paths, largest = found = self._kept.get(key) or self._paths(*key)
        self._kept.clear()
        self._kept[key] = found
        counts = np.sum(~np.isnan(paths), axis=0).min(axis=0)
        if counts[worst := counts.argmin()] < needed:
            age = len(self.history) - self.history.first[worst]
            raise ValueError(
                f"{self.titles[worst]} has been in use for {age:,} steps, which hold "
                f"{counts[worst]} out-of-sample forecasts of {horizon:,} step(s), but this needs "
                f"{needed}. Fit on a longer series, or on this one apart from older ones, or ask "
                "for a shorter horizon or less coverage."
            )
        return paths, largest

    def _paths(self, horizon: int, at_most: int) -> tuple[Floats, Floats]:
        last = len(self.history) - horizon + 1
        start = self.folds[0]["start"] if self.folds else last
        origins = some_origins(start, max(start, last), at_most)
        scales = self._scales(self.one_step, origins, horizon)
        paths = np.full(scales.shape, np.nan)
        for fold in self.folds:
            inside = (origins >= fold["start"]) & (origins < fold["stop"])
            if len(starts := origins[inside]):
                errors = self.warp(self.history.ahead(starts, horizon))
                errors -= self.warp(run(fold["models"], self.history, starts, horizon))
                begun = ~np.isnan(self._one_step_forecasts[starts])
                paths[inside] = errors / np.where(begun[:, None], scales[inside], np.nan)
        largest = np.fmax.reduce(np.abs(paths * scales), axis=(0, 1), initial=0)
        # Overlapping forecasts repeat one another: far ahead, a history holds few independent ones.
        # Estimating a centre and a spread from n of them widens a 90% band by about 1 + 2 / n,
        # and the model was chosen on the same ones.
        independent = max(len(self.history) - start, 1) / np.arange(1, horizon + 1)
        return paths * (1 + 3 / independent[:, None]), largest

    def bounds(self, forecasts: Floats, later: History, origins: Ints, coverage: float) -> Floats:
        """Put bounds on a last axis of forecasts from ``later``, which continues the history."""
        paths, _ = self.paths(forecasts.shape[1], int(np.ceil(1 / (1 - coverage) - 1e-9)))
        low, high = quantiles(paths, [(1 - coverage) / 2, (1 + coverage) / 2])
        offsets = np.stack([np.minimum(low, 0), np.maximum(high, 0)])
        lower, upper = self._around(forecasts, later, origins, offsets[:, None])
        return np.stack([np.minimum(lower, forecasts), np.maximum(upper, forecasts)], axis=-1)

    def samples(self, forecast: Floats, n_samples: int, random: np.random.RandomState) -> Floats:
        """Add whole error paths to the forecast (horizon x series) that follows the history."""
        paths, largest = self.paths(len(forecast), 5)
        # Series share an origin, so that they move together as they did. One that had not begun
        # there borrows another of its own paths.
        drawn = paths[np.resize(random.permutation(len(paths)), n_samples)]
        for series in np.flatnonzero(np.isnan(drawn).any(axis=(0, 1))):
            own, empty = paths[:, :, series], np.isnan(drawn[:, :, series]).all(axis=1)
            own = own[~np.isnan(own).all(axis=1)]
            drawn[empty, :, series] = own[random.randint(len(own), size=empty.sum())]
            drawn[:, :, series] = interpolated(drawn[:, :, series].T).T
        origin = np.array([len(self.history)])
        # A spike out of a calm spell is a huge scaled error, which a restless spell would multiply,
        # in logarithms. No drawn error may pass the largest that was seen.
        limit = largest / self._scales(self.one_step, origin, len(forecast))[0]
        errors = np.clip(drawn, -limit, limit)[:, None]
        values = self._around(forecast[None], self.history, origin, errors)
        return values[:, 0].transpose(1, 2, 0)

    def _around(self, forecasts: Floats, later: History, origins: Ints, errors: Floats) -> Floats:
        """Add a stack of scaled errors to forecasts, at the local scale of each origin."""
        one_step = self.one_step
        if len(steps := np.arange(len(self.history), origins.max())):
            expected = run(self.models, later, steps, 1)[:, 0]
            one_step = np.vstack([one_step, self.warp(later.values[steps]) - self.warp(expected)])
        scales = self._scales(one_step, origins, forecasts.shape[1])
        values = self.unwarp(self.warp(forecasts) + errors * scales)
        return np.maximum(values, floor_of(self.models[0], later, origins)[:, None])


def check_coverage(coverage: float) -> float:
    """Return ``coverage`` if it is a fraction."""
    return check_number("coverage", coverage, above=0, below=1)


def _recent_size(errors: Floats, span: int, usual: Floats) -> Floats:
    """Return the mean absolute error over the ``span`` steps before each step, and after the last.

    Errors that are missing count as ``usual``.
    """
    sizes = np.where(np.isnan(errors), usual, np.abs(errors))
    totals = np.cumsum(np.vstack([np.tile(usual, (span + 1, 1)), sizes]), axis=0)
    return np.asarray(totals[span:] - totals[:-span]) / span
