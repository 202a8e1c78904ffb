"""The default model, which ties the experts, the gate, the effects and the paths together."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints
from annest.forecasting._bounds import find_bounds, range_before, within_bounds
from annest.forecasting._cycles import find_seasons
from annest.forecasting._mixture._effects import effect_sizes, fit_effects
from annest.forecasting._mixture._experts import FAMILIES, N_ANALOGUES
from annest.forecasting._mixture._gate import LEVELS, Pass, interpolate, load_prior
from annest.forecasting._mixture._paths import draw_scores, normal_scores
from annest.forecasting._mixture._quantiles import described, gated_quantiles
from annest.forecasting._mixture._tables import NO_SEASON, YEARLY, Queries, Tables, golden
from annest.forecasting._model import History

#: Series are forecast in groups of about this many readings and forecasts, which stay in the cache.
GROUP_SIZE = 2**16
#: The past forecasts, over all series, that paths learn their dependence from.
PATH_BACKTESTS = 30_000
DECILES = np.array([0.1, 0.5, 0.9])


class View(NamedTuple):
    """Some series as the experts see them: on the local clock, and without their effects."""

    series: slice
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
        return max(self._week * (N_ANALOGUES + 1), 500)

    @property
    def _week(self) -> int:
        """The longest season that is not a year to a week."""
        cycles = self.cycles_
        return max([NO_SEASON, *(cycle for cycle in cycles[:2] if cycle <= YEARLY * cycles[0])])

    def fit(self, history: History) -> Self:
        """Find the seasons, bounds and effects, and tune the gate where that helps."""
        if isinstance(self.seasons, str):
            self.seasons_ = find_seasons(history)
            self.cycles_ = _cycles(self.seasons_, history)
        else:
            self.seasons_ = self.cycles_ = self.seasons
        self.bounds_ = list(find_bounds(history.values))
        self.effects_ = fit_effects(history, self.cycles_, self.input_lags)
        self.gate_ = load_prior()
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
        reach = int(np.clip(len(history) // 3, 1, min(horizon, max(self._week, 24))))
        past_steps, past = self._past_scores(history, reach)
        quantiles = self._quantiles(history, now, steps, LEVELS)[0]

        # Whatever width a far step has beyond the nearest one at its point of the season is growth.
        period = max([1, *(cycle for cycle in self.cycles_ if cycle <= reach)])
        twins = np.minimum(steps, reach - 1 - (reach - 1 - steps) % period)
        twins, which = np.unique(twins, return_inverse=True)
        near = np.ptp(self._quantiles(history, now, twins, DECILES)[0], axis=2)[which]
        far = np.ptp(interpolate(quantiles, DECILES[None, None]), axis=2)
        near = np.fmin(near / np.fmax(far, 1e-300), 1) ** 2

        paths = np.empty((len(steps), history.values.shape[1], n_paths))
        for row, scores in enumerate(
            draw_scores(past, past_steps + 1, steps + 1, near, n_paths, rng)
        ):
            paths[row] = interpolate(quantiles[row], ndtr(scores))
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
        return dict(zip(FAMILIES, totals.tolist(), strict=True))

    def _quantiles(self, history: History, origins: Ints, steps: Ints, levels: Floats) -> Floats:
        """Return origins x steps x series x levels, for any steps ahead and with no bounds."""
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
                    gated = gated_quantiles(self.gate_, view.tables, queries)
                    answers[rows[places], series[places]] = interpolate(gated, levels[None])
            answers += self._effects(history, group, starts, targets)[..., None]
        return quantiles.reshape(len(origins), len(steps), n_series, -1)

    def _view(self, history: History, series: slice) -> View:
        steps = np.arange(len(history))
        values = history.values[:, series] - self._effects(history, series, steps, steps)
        # An hour that the clocks skip is a gap, and of one that they repeat the first is kept.
        local = _local(history, steps)
        seen = np.maximum.accumulate(np.append(0, local + 1))
        on_clock = np.full((seen[-1], values.shape[1]), np.nan)
        is_new = np.diff(seen) > 0
        on_clock[local[is_new]] = values[is_new]
        return View(series, Tables(on_clock, self.cycles_), seen)

    def _effects(self, history: History, series: slice, origins: Ints, steps: Ints) -> Floats:
        return effect_sizes(self.effects_, history, self.cycles_, series, origins, steps)

    def _limits(self, history: History, origins: Ints) -> tuple[Floats, Floats]:
        """Return the floor and the ceiling: origins x 1 x series x 1."""
        if not isinstance(self.bounds, str):
            return np.full((1, 1, 1, 1), self.bounds[0]), np.full((1, 1, 1, 1), self.bounds[1])
        floor, ceiling = within_bounds(self.bounds_, *range_before(history.values, origins))
        return floor[:, None, :, None], ceiling[:, None, :, None]

    def _past_scores(self, history: History, reach: int) -> tuple[Ints, Floats]:
        """Backtest some steps up to ``reach``. Return them, and scores: origins x steps x series."""
        n_steps, n_series = history.values.shape
        # Pairs of neighbours show the short memory, and their spread shows the long.
        spread = np.linspace(0, 1, 16) ** 1.5 * (reach - 1)
        steps = np.unique(np.add.outer(spread.astype(np.intp), [0, 1]).clip(max=reach - 1))
        count = int(np.clip(PATH_BACKTESTS // (len(steps) * n_series), 4, 64))
        latest = n_steps - reach
        earliest = max(latest // 3, latest - 2 * count * reach)
        origins = np.unique(earliest + (golden(count) * (latest - earliest)).astype(np.intp))
        actual = history.values[np.add.outer(origins, steps)]
        return steps, normal_scores(actual, self._quantiles(history, origins, steps, DECILES))


def _cycles(found: list[int], history: History) -> list[int]:
    """Return the seasons for the experts: two at most, and then the year.

    The calendar's fill any free place even if they do not show, as the gate ignores what is useless.
    """
    usual, year = history.calendar.seasons, history.calendar.steps_per_year or np.inf
    yearly = [season for season in found if 0.8 < season / year < 1.2]
    # Half a day or a quarter of a year is served well enough by the whole.
    parts = [s for s in found if any(s < whole <= 4 * s and whole % s == 0 for whole in usual)]
    ranked = [season for season in found[::-1] if season not in yearly + parts]
    cycles = sorted(
        list(dict.fromkeys([*(s for s in usual if s < len(history)), *ranked, *usual]))[:2]
    )
    if usual and year > YEARLY * usual[-1]:
        if year > YEARLY * cycles[-1] and usual[-1] in cycles:
            cycles.append(52 * usual[-1])  # Whole weeks keep the weekday.
        elif yearly:
            cycles = [usual[-1], 52 * usual[-1]]
    return cycles


def _local(history: History, steps: Ints) -> Ints:
    """Count steps by the clock on the wall."""
    return steps + history.calendar.at(steps).clock_shift
