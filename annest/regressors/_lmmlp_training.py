"""Run LMMLPRegressor's training: which rows validate, and which networks train when."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from annest._display import progress
from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.committee import Recipe, affordable, check_size, climb
from annest._solvers.mlp.evidence import Beliefs
from annest._solvers.mlp.training import Trained
from annest._solvers.prepare.distinct import Rows
from annest._types import Bools

_MIN_ROWS = 2


@dataclass(frozen=True)
class Trainer:
    """Trains a committee by a recipe, through joblib and under a progress bar."""

    recipe: Recipe
    seed: int
    n_jobs: int | None
    verbose: bool

    def fresh(self, hidden: tuple[int, ...] | None, count: int | None) -> list[Trained]:
        """Train ``count`` networks with ``hidden`` layers; None leaves either to be chosen."""
        recipe, seed, members = self.recipe, self.seed, []
        by_evidence = recipe.settings.penalty is None
        if hidden is None:
            rungs = progress(climb(recipe, seed), total=None, label="Growing", show=self.verbose)
            *_, pilot = rungs
            hidden = pilot.network.layout.sizes[1:-1]
            if by_evidence:
                members = [recipe.finished(pilot, seed)]
        check_size(recipe.layout(hidden), recipe.data)
        if count is None and by_evidence:
            members = members or self._run([partial(Recipe.member, hidden=hidden, seed=seed)])
            count = affordable(members[0], recipe.data)
        seeds = range(seed + len(members), seed + (count or 1))
        return members + self._run([partial(Recipe.member, hidden=hidden, seed=s) for s in seeds])

    def resumed(self, members: list[tuple[Network, float, Beliefs | None]]) -> list[Trained]:
        """Train networks further, each from its last damping and beliefs."""
        jobs = [
            partial(Recipe.continued, start=start, damping=damping, beliefs=beliefs, seed=self.seed)
            for start, damping, beliefs in members
        ]
        return self._run(jobs)

    def _run(self, jobs: Sequence[Callable[[Recipe], Trained]]) -> list[Trained]:
        """Run the jobs; the bar counts the steps of a single one, else the jobs."""
        recipe = self.recipe
        if len(jobs) < 2:
            watch = partial(progress, total=None, label="Steps", show=self.verbose)
            recipe = replace(recipe, settings=replace(recipe.settings, watch=watch))
            return [job(recipe) for job in jobs]
        results = Parallel(self.n_jobs, return_as="generator")(delayed(job)(recipe) for job in jobs)
        return list(progress(results, total=len(jobs), label="Networks", show=self.verbose))


def held_out(rows: Rows, how: bool | str, fraction: float, rng: np.random.RandomState) -> Bools:
    """Mark the distinct rows to validate on: the last that were given, or a random share.

    All copies of a row fall on one side, so that none is judged by its twin.
    """
    n_rows = len(rows.X)
    n_held = round(fraction * n_rows)
    if min(n_held, n_rows - n_held) < _MIN_ROWS:
        raise ValueError(
            f"early_stopping needs at least {_MIN_ROWS} rows to train on and {_MIN_ROWS} to "
            f"validate on, but validation_fraction={fraction:g} of {n_rows} distinct samples "
            f"leaves {n_rows - n_held} and {n_held}. Change validation_fraction, pass X_val and "
            "y_val, or set early_stopping=False: alpha='auto' needs no validation rows."
        )
    if how == "last":
        seen, first_seen = np.unique(rows.position[rows.position >= 0], return_index=True)
        order = seen[np.argsort(first_seen)]
    else:
        order = rng.permutation(n_rows)
    mask = np.zeros(n_rows, dtype=bool)
    mask[order[-n_held:]] = True
    return mask
