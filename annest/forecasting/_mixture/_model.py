"""The default model, which ties the experts, the gate, the effects and the paths together."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints
from annest.forecasting._bounds import find_bounds, range_before, within_bounds
from annest.forecasting._cycles import find_seasons
from annest.forecasting._glitches import glitches, ordinary_range
from annest.forecasting._lagged.scaling import padded
from annest.forecasting._mixture._effects import effect_sizes, fit_effects
from annest.forecasting._mixture._experts import FAMILIES, N_ANALOGUES
from annest.forecasting._mixture._gate import LEVELS, Pass, interpolate, load_prior, widened
from annest.forecasting._mixture._outages import in_outage
from annest.forecasting._mixture._paths import backtest_plan, draw_scores, normal_scores
from annest.forecasting._mixture._quantiles import described, gated_quantiles
from annest.forecasting._mixture._seasons import season_options, week_of
from annest.forecasting._mixture._tables import Queries, Tables
from annest.forecasting._mixture._tuning import tuned
from annest.forecasting._mixture._window import WindowExpert, blend_window_expert, fit_window_expert
from annest.forecasting._model import History

#: Series are forecast in groups of about this many readings and forecasts, which stay in the cache.
GROUP_SIZE = 2**16
#: The past forecasts, over all series, that paths learn their dependence from.
PATH_BACKTESTS = 30_000
#: The gate is tuned on as many series as hold about this many readings.
TUNED_READINGS = 2_000_000
#: How densely `gated_quantiles` runs the gate. A large fleet gives up a little accuracy for speed.
KNOTS, SPARSE_KNOTS, LARGE_FLEET = (4, 16), (1, 6), 1000
#: Other seasons replace the calendar's only if they cut the error by this share.
HEAD_START = 0.05
#: Real series change in more ways than the gate has seen, so its bands are made this much wider.
WIDER = 1.1
DECILES = np.array([0.1, 0.5, 0.9])


class View(NamedTuple):
    """Some series as the experts see them: on the local clock, and without their effects."""

    tables: Tables
    #: For each origin, the steps of the tables that lie before it.
    seen: Ints

    def ask(
        self, series: Ints, origins: Ints, local_targets: Ints
    ) -> Iterator[tuple[Ints, Queries]]:
        """Yield the queries of `Tables.ask`. An hour that the clocks repeat still lies ahead."""
        seen = self.seen[origins]
        return self.tables.ask(series, seen, np.maximum(local_targets, seen))


class Mixture:
    """A gated mixture of simple experts, shared by all series. `Model` describes the methods.

    The parameters are the forecaster's, checked.
    """

    def __init__(
        self,
        *,
        seasons: list[int] | str = "auto",
        bounds: tuple[float, float] | str = "auto",
        window: Ints | str = "auto",
        input_lags: Ints | str = "auto",
        target_transform: str | None = "auto",
    ) -> None:
        self.seasons = seasons
        self.bounds = bounds
        self.window = window
        self.input_lags = input_lags
        self.target_transform = target_transform

    @property
    def reach(self) -> int:
        """The seasons that the analogues come from, and one more to anchor them."""
        window = 0 if self.window_ is None else self.window_["model"].warm_up
        return max(week_of(self.cycles_) * (N_ANALOGUES + 1), window, 500)

    def fit(self, history: History) -> Self:
        """Find the seasons, bounds and effects, tune the gate, and try a window regressor."""
        self.gate_ = load_prior()
        self.knot_density_ = [*SPARSE_KNOTS] if history.values.shape[1] > LARGE_FLEET else [*KNOTS]
        self.window_: WindowExpert | None = None
        self.bounds_ = list(find_bounds(history.values))
        if isinstance(self.seasons, str):
            self.seasons_ = find_seasons(history)
            options = season_options(self.seasons_, history.calendar, len(history))
        else:
            self.seasons_, options = self.seasons, [self.seasons]
        self.cycles_ = options[0]
        self.effects_ = fit_effects(history, self.cycles_, self.input_lags)
        groups = row_blocks(history.values.shape[1], len(history), GROUP_SIZE)
        #: The least and greatest ordinary value of each series, by which glitches are known.
        self.range_ = np.hstack([ordinary_range(self._plain(history, some)) for some in groups])
        if len(options) > 1:
            self.cycles_ = self._best_cycles(history, options)

        sample = self._view(history, _spread(history, TUNED_READINGS // len(history)))
        horizon = int(np.clip(2 * min(self.cycles_, default=0), 12, 300))
        self.gate_ = widened(tuned(self.gate_, sample.tables, horizon), WIDER)
        self.window_ = fit_window_expert(
            history,
            partial(self._backtest, history),
            self.seasons_,
            window=self.window,
            input_lags=self.input_lags,
            target_transform=self.target_transform,
        )
        return self

    def forecast(self, history: History, origins: Ints, horizon: int) -> Floats:
        """Return the medians."""
        return self.quantiles(history, origins, horizon, np.array([0.5]))[..., 0]

    def quantiles(self, history: History, origins: Ints, horizon: int, levels: Floats) -> Floats:
        """Return the gate's quantiles, within the bounds."""
        quantiles = self._quantiles(history, origins, np.arange(horizon), levels)
        return quantiles.clip(*self._limits(history, origins), out=quantiles)

    def paths(
        self,
        history: History,
        horizon: int,
        n_paths: int,
        rng: np.random.Generator,
        steps: Ints | None = None,
    ) -> Floats:
        """Draw from each step's quantiles, with the dependence that past errors show."""
        steps = np.arange(horizon) if steps is None else steps
        now = np.array([len(history)])
        reach = int(np.clip(len(history) // 3, 1, min(horizon, max(week_of(self.cycles_), 24))))
        origins, past_steps = backtest_plan(history, reach, PATH_BACKTESTS)
        past = normal_scores(*self._backtest(history, origins, past_steps))
        quantiles = self._quantiles(history, now, steps, LEVELS)[0]

        # Whatever width a far step has beyond the nearest one at its point of the season is growth.
        period = max([1, *(cycle for cycle in self.cycles_ if cycle <= reach)])
        twins = np.minimum(steps, reach - 1 - (reach - 1 - steps) % period)
        twins, which = np.unique(twins, return_inverse=True)
        near = np.ptp(self._quantiles(history, now, twins, DECILES)[0], axis=2)[which]
        far = np.ptp(interpolate(quantiles, DECILES[None, None]), axis=2)
        # The deciles of a series that is mostly zero have next to no width, and tell nothing.
        slight = 0.03 * np.ptp(quantiles, axis=2) + 1e-300
        near = np.fmin((near + slight) / (far + slight), 1) ** 2

        paths = np.empty((len(steps), history.values.shape[1], n_paths))
        for block, scores in draw_scores(past, past_steps + 1, steps + 1, near, n_paths, rng):
            paths[block] = interpolate(quantiles[block], ndtr(scores))
        return paths.clip(*(limit[0] for limit in self._limits(history, now)), out=paths)

    def weights(self, history: History) -> dict[str, float]:
        """Return the share of each family of experts in the next steps' forecasts."""
        view = self._view(history, slice(0, 64))
        series, steps = np.indices((len(view.tables.first), 24)).reshape(2, -1)
        now = np.full_like(steps, len(history))
        shares = [
            Pass(self.gate_, features).shares
            for _, queries in view.ask(series, now, _local(history, now + steps))
            for _, features in described(view.tables, queries)
        ]
        starts = np.cumulative_sum(list(FAMILIES.values()), include_initial=True)[:-1]
        totals = np.add.reduceat(np.vstack(shares).mean(axis=0), starts)
        if self.window_ is None:
            return dict(zip(FAMILIES, totals.tolist(), strict=True))
        share = float(self.window_["shares"][self.window_["leads"] <= 24].mean())
        (name,) = self.window_["model"].weights(history)
        return dict(zip([name, *FAMILIES], [share, *(totals * (1 - share)).tolist()], strict=True))

    def _quantiles(self, history: History, origins: Ints, steps: Ints, levels: Floats) -> Floats:
        """Return origins x steps x series x levels, for any steps ahead and with no bounds."""
        if self.window_ is None:
            return self._gated(history, origins, steps, levels)
        gated = self._gated(history, origins, steps, np.append(0.5, levels))
        medians, widths = blend_window_expert(self.window_, history, origins, steps, gated[..., 0])
        return medians[..., None] + widths[:, None, None] * (gated[..., 1:] - gated[..., :1])

    def _gated(self, history: History, origins: Ints, steps: Ints, levels: Floats) -> Floats:
        """Return the same from the gate and the effects alone."""
        n_series = history.values.shape[1]
        starts, targets = np.repeat(origins, len(steps)), np.add.outer(origins, steps).ravel()
        local = _local(history, targets)
        quantiles = np.full((len(targets), n_series, len(levels)), np.nan)
        for group in row_blocks(n_series, len(history) + len(targets), GROUP_SIZE):
            view, answers = self._view(history, group), quantiles[:, group]
            for block in row_blocks(len(targets), 1, GROUP_SIZE):
                series, rows = np.indices((answers.shape[1], len(targets[block]))).reshape(2, -1)
                rows += block.start
                for places, queries in view.ask(series, starts[rows], local[rows]):
                    gated = gated_quantiles(self.gate_, view.tables, queries, self.knot_density_)
                    answers[rows[places], series[places]] = interpolate(gated, levels[None])
            answers += effect_sizes(self.effects_, history, group, starts, targets)[..., None]
        return quantiles.reshape(len(origins), len(steps), n_series, -1)

    def _plain(self, history: History, series: slice) -> Floats:
        """Return some series without their effects, and with brief outages as gaps."""
        steps, values = np.arange(len(history)), history.values[:, series]
        plain = values - effect_sizes(self.effects_, history, series, steps, steps)
        plain[in_outage(values, min(self.cycles_, default=1))] = np.nan
        return plain

    def _view(self, history: History, series: slice) -> View:
        steps, values = np.arange(len(history)), self._plain(history, series)
        low, high = (padded(end, history.values)[series] for end in self.range_)
        values[glitches(values, low, high, self.cycles_)] = np.nan
        # An hour that the clocks skip is a gap, and of one that they repeat the first is kept.
        local = _local(history, steps)
        seen = np.maximum.accumulate(np.append(0, local + 1))
        on_clock = np.full((seen[-1], values.shape[1]), np.nan)
        is_new = np.diff(seen) > 0
        on_clock[local[is_new]] = values[is_new]
        return View(Tables(on_clock, self.cycles_), seen)

    def _limits(self, history: History, origins: Ints) -> tuple[Floats, Floats]:
        """Return the floor and the ceiling: origins x 1 x series x 1."""
        if not isinstance(self.bounds, str):
            return np.full((1, 1, 1, 1), self.bounds[0]), np.full((1, 1, 1, 1), self.bounds[1])
        floor, ceiling = within_bounds(self.bounds_, *range_before(history.values, origins))
        return floor[:, None, :, None], ceiling[:, None, :, None]

    def _backtest(self, history: History, origins: Ints, steps: Ints) -> tuple[Floats, Floats]:
        """Return what followed some past origins, and the forecasts of it at `DECILES`."""
        actual = history.values[np.add.outer(origins, steps)]
        return actual, self._quantiles(history, origins, steps, DECILES)

    def _best_cycles(self, history: History, options: list[list[int]]) -> list[int]:
        """Return the seasons with the least error in a backtest. The first have a head start."""
        series = _spread(history, 16)
        sample = replace(history, values=history.values[:, series])
        trial = copy(self)
        trial.effects_ = self.effects_ | {"coefficients": self.effects_["coefficients"][series]}
        trial.range_ = self.range_[:, series]
        reach = min(max(options[0][0], 24), len(history) // 4)
        origins, steps = backtest_plan(sample, reach, 600)
        errors = []
        for trial.cycles_ in options:
            actual, quantiles = trial._backtest(sample, origins, steps)
            errors.append(np.nansum(np.abs(actual - quantiles[..., 1]), axis=(0, 1)) + 1e-300)
        scores = np.log(errors).mean(axis=1)
        scores[0] -= HEAD_START
        return options[int(scores.argmin())]


def _spread(history: History, count: int) -> slice:
    """Choose up to ``count`` series, evenly."""
    return slice(None, None, -(-history.values.shape[1] // max(count, 1)))


def _local(history: History, steps: Ints) -> Ints:
    """Count steps by the clock on the wall."""
    return steps + history.calendar.at(steps).clock_shift
