"""The models that the automatic choice tries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from annest._types import Ints
from annest.forecasting import _contrasts
from annest.forecasting._engine import Recipe, plain_recipe
from annest.forecasting._learners import RobustLinear, Tempered, WindowMedian
from annest.regressors import ELMRegressor, LMMLPRegressor

# These many rows settle a few dozen weights; more only cost time.
_LINEAR_ROWS, _NETWORK_ROWS = 12_000, 4_000
#: A network is not tried on fewer windows than this.
_NETWORK_MIN_ROWS = 200

# Backtests cannot show what a change of level will do to a model, unless the history has one. So a
# model must win by a margin that grows with the time that it takes to follow such a change.
_AT_ONCE, _WITHIN_A_CYCLE, _WITHIN_CYCLES, _NEVER = 0.0, 0.02, 0.06, 0.15


@dataclass(frozen=True)
class Candidate:
    """A recipe, and the share by which its backtest error is raised when it is compared."""

    recipe: Recipe
    handicap: float
    #: Whether it repeats the last value or the shortest season, and so can stand by for a blend.
    naive: bool = False


def candidates(
    seasons: list[int],
    n_steps: int,
    transforms: Sequence[str | None],
    lags: Ints,
    *,
    lags_given: bool,
    has_inputs: bool,
    direct: int | None,
) -> list[Candidate]:
    """List what to try, the last value first. Lags that the caller gave are the only ones used."""
    seasons = [season for season in seasons if 2 * season <= n_steps]
    found = list(_baselines(seasons, n_steps, transforms[-1], _LINEAR_ROWS if has_inputs else 1))
    if lags_given:
        found = [c for c in found if np.isin(c.recipe["lags"], lags).all()]
    elif direct is None:
        found += _shape_models(seasons, n_steps, transforms)
    found += _window_models(lags, direct, n_steps, transforms)
    for candidate in found:
        candidate.recipe["seasons"] = seasons
    return found


def _baselines(
    seasons: list[int], n_steps: int, transform: str | None, max_rows: int
) -> Iterator[Candidate]:
    """Yield the naive forecasts, and medians that do the same with less noise."""
    designs = [("last value", 1, 1, _AT_ONCE)]
    if n_steps >= 12:
        designs.append(("recent median", 1, min(25, n_steps // 4), _WITHIN_A_CYCLE))
    for season in seasons:
        designs.append((f"value {season} steps ago", season, 1, _AT_ONCE))
        if (cycles := min(7, n_steps // season - 1)) >= 3:
            designs.append((f"median of every {season} steps", season, cycles, _WITHIN_CYCLES))
    for name, stride, count, handicap in designs:
        lags = stride * np.arange(1, count + 1)
        recipe = _recipe(name, WindowMedian(count), lags, transform, max_rows)
        if transform == "log":
            recipe.update({"name": name, "transform": "standardize"})
        recipe.update({"warm_up": stride, "wrap": stride})
        yield Candidate(recipe, handicap, naive=count == 1 and stride in (1, *seasons[:1]))


def _window_models(
    lags: Ints, direct: int | None, n_steps: int, transforms: Sequence[str | None]
) -> Iterator[Candidate]:
    """Yield regressors that see the lags as they are, and so learn a level to return to."""
    line = RobustLinear(0.9, fit_intercept=True)
    recipes = [_recipe("linear on lags", line, lags, t, _LINEAR_ROWS) for t in transforms]
    if n_steps - lags[-1] >= _NETWORK_MIN_ROWS and direct is None:
        for label, network in _networks().items():
            recipes.append(
                _recipe(f"{label} on lags", network, lags, transforms[-1], _NETWORK_ROWS)
            )
    for recipe in recipes:
        recipe["direct"] = direct
        yield Candidate(recipe, _NEVER)


def _shape_models(
    seasons: list[int], n_steps: int, transforms: Sequence[str | None]
) -> Iterator[Candidate]:
    """Yield regressors that see recent changes and the shape of earlier cycles, but no level."""
    memory = min(max(seasons[0], 12) if seasons else 96, n_steps // 4)
    if memory < 2:
        return
    recent = _contrasts.recent(memory)
    designs = [("recent changes", recent, 1, 0.8, _WITHIN_A_CYCLE)]
    for count, longest in enumerate(seasons, start=1):
        used, shortest = seasons[:count], seasons[0]
        names = " and ".join(map(str, used))
        last = [_contrasts.cycles(season, shortest, 1) for season in used]
        usual = [_contrasts.cycles(season, shortest, min(7, n_steps // season)) for season in used]
        level = _contrasts.lately(shortest, n_steps)
        designs += [
            (f"last cycle of {names}", recent + last, longest, 0.8, _WITHIN_A_CYCLE),
            (f"usual cycle of {names}", recent + usual, longest, 0.8, _WITHIN_A_CYCLE),
            (
                f"usual cycle and level of {names}",
                [*recent, *usual, level],
                longest,
                0.3,
                _WITHIN_CYCLES,
            ),
        ]

    for design in designs:
        name, blocks, season, quadratic_share, handicap = design
        lags, contrasts = _contrasts.compiled(blocks)
        warm_up = season + min(seasons[0], season // 4) + 1 if season > 1 else memory
        # An intercept follows a trend. Earlier cycles show the trend without one.
        line = RobustLinear(quadratic_share, fit_intercept=season == 1)
        trials = [("linear", line, transform, _LINEAR_ROWS) for transform in transforms]
        if design is designs[-1] and n_steps - warm_up >= _NETWORK_MIN_ROWS:
            trials += [(k, net, transforms[0], _NETWORK_ROWS) for k, net in _networks().items()]
        for label, regressor, transform, max_rows in trials:
            model = _contrasts.ContrastRegressor(regressor, contrasts)
            recipe = _recipe(f"{label} on {name}", model, lags, transform, max_rows)
            recipe.update({"warm_up": min(warm_up, int(lags[-1])), "wrap": season})
            yield Candidate(recipe, handicap)


def _networks() -> dict[str, Tempered]:
    return {
        "ELM": Tempered(ELMRegressor(200, relevance=1.0, random_state=0)),
        "LM network": Tempered(LMMLPRegressor(6, n_networks=1, max_iter=25, random_state=0)),
    }


def _recipe(name: str, estimator: Any, lags: Ints, transform: str | None, max_rows: int) -> Recipe:
    name = f"{name}, in logs" if transform == "log" else name
    recipe = plain_recipe(name, estimator, lags, transform)
    recipe["max_rows"] = max_rows
    return recipe
