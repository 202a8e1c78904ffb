"""Search a space for the rows of highest merit, one suggestion after another."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from annest._solvers.subsample import spread_rows
from annest._solvers.swarm import Settings, fly
from annest._types import Floats
from annest.inspection._constraints import Constraint, Constraints, linear
from annest.inspection._inputs import Inputs
from annest.inspection._region import Region
from annest.inspection._space import Space

# The swarm starts from the best of this many rows of X, and as many random points.
_N_STARTS = 500
_SWARM = Settings(
    n_particles=60,
    max_iter=100,
    n_iter_no_change=12,
    tol=1e-7,
    inertia=0.6,
    cognitive=1.2,
    social=1.7,
)
# Later suggestions start from all the rows tried so far, and need less precision.
_LATER_SWARM = replace(_SWARM, max_iter=20, n_iter_no_change=6, tol=1e-4)
# Where many rows are almost equally good, as for a target value, a swarm does not close in on one.
# So the best row then takes this many rounds of random steps, of all sizes.
_N_POLISHES = 5
# Suggestions differ by at least this share of some column's range.
_APART = 0.1
# Scores rank rows by what they fail, worst first, and only then by merit. A merit is passed through
# asinh, which keeps it within 710 of zero.
_BREAKS_CONSTRAINT, _REPEATS, _OUTSIDE = -1e12, -1e9, -1e3
# Just under 1, so that rounding cannot carry a row on the region's edge outside.
_EDGE = 0.999


class Search:
    """The rows tried so far, and the means to try more.

    ``predict(rows)`` gives the output to optimise. It is costly, so its results are kept.
    """

    def __init__(
        self,
        predict: Callable[[Floats], Floats],
        inputs: Inputs,
        space: Space,
        constraints: list[Constraint],
        rng: np.random.RandomState,
    ) -> None:
        self._predict, self._space, self._rng = predict, space, rng
        values, follows = inputs.values, space.follows_data
        self._region: Region | None = Region(values[:, follows], inputs.having("category")[follows])
        random = rng.uniform(size=(_N_STARTS, len(follows)))
        self._starts = np.vstack(
            [space.points(values[spread_rows(len(values), _N_STARTS)]), random]
        )

        # A swarm cannot feel its way along a thin region, so relations that hold in X, such as a
        # mixture's total, guide it as constraints do.
        weights, low, high = self._region.relations(follows.sum())
        relations = np.zeros((len(weights), len(follows)))
        relations[:, follows] = weights
        sample = space.rows(random[:50])
        self._required = Constraints(constraints, space, sample)
        guides = [*constraints, linear(relations, low, high)]
        self._guides = Constraints(guides, space, sample) if len(relations) else None
        self._tried: list[tuple[Floats, Floats, Floats]] = []
        self._try(self._starts)

    def leave_the_data(self) -> None:
        """Start again, over the whole space."""
        self._region, self._guides, self._tried = None, None, []
        self._try(self._starts)

    def best(
        self, merit: Callable[[Floats, Floats], Floats], chosen: list[Floats]
    ) -> tuple[Floats, str]:
        """Return the row of highest ``merit(rows, predictions)`` that is unlike those ``chosen``.

        With it comes what even that row fails: "constraints", "novelty", "data" or nothing.
        """

        def scores(rows: Floats, predictions: Floats, penalties: Floats) -> Floats:
            merits = np.arcsinh(np.nan_to_num(merit(rows, predictions), nan=-np.inf))
            result = np.where(penalties < 0, penalties, merits)
            for other in chosen:
                result[self._space.gaps(rows, other) < _APART] += _REPEATS
            return result

        tried = [np.concatenate(part) for part in zip(*self._tried, strict=True)]
        starts = tried[0][np.argsort(-scores(*tried), kind="stable")[: _SWARM.n_particles]]
        best_row, best_score = starts[0], float(scores(*tried).max())

        def evaluate(points: Floats, _: object = None) -> Floats:
            nonlocal best_row, best_score
            rows, *rest = self._try(points)
            found = scores(rows, *rest)
            if found.max() > best_score:
                best_row, best_score = rows[found.argmax()], float(found.max())
            return found[:, None]

        settings = _LATER_SWARM if chosen else _SWARM
        for _ in fly(evaluate, 1, self._space.points(starts), settings, self._rng):
            pass
        for _ in range(0 if chosen else _N_POLISHES):
            sizes = np.geomspace(0.1, 1e-7, 2 * _SWARM.n_particles)[:, None]
            steps = sizes * self._rng.standard_normal((len(sizes), len(best_row)))
            evaluate((self._space.points(best_row[None]) + steps).clip(0, 1))
        failures = {"constraints": _BREAKS_CONSTRAINT, "novelty": _REPEATS / 2, "data": _OUTSIDE}
        return best_row, next((name for name, at in failures.items() if best_score <= at), "")

    def _try(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the rows at some points, their predictions, and a penalty or 0 for each."""
        rows = self._required.repair(self._space.rows(points))
        if self._guides is not None:
            guided = self._guides.repair(rows)
            rows = np.where(self._guides.violation(guided)[:, None] > 0, rows, guided)
        violation, penalties = self._required.violation(rows), np.zeros(len(rows))
        if self._region is not None:
            remoteness = np.minimum(self._region.remoteness(rows[:, self._space.follows_data]), 1e4)
            penalties = np.where(remoteness > _EDGE, _OUTSIDE * (1 + remoteness), 0.0)
        penalties = np.where(violation > 0, _BREAKS_CONSTRAINT * (1 + violation), penalties)
        self._tried.append((rows, self._predict(rows), penalties))
        return self._tried[-1]
