"""Search a space for the rows of highest merit, one suggestion after another.

A swarm soon gathers on one hill, and the edge of the data has many. So for the best row, scouts
first climb from many starts, each alone; the swarm starts from where they end; and its best row
climbs on by ever smaller steps. Other suggestions take one quick swarm each.
"""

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

# The first rows tried are this many of X's, and as many random ones.
_N_STARTS = 500
# A search starts from the best of this many of the rows tried so far.
_POOL = 1500
_SWARM = Settings(
    n_particles=60,
    max_iter=100,
    n_iter_no_change=12,
    tol=1e-7,
    inertia=0.6,
    cognitive=1.2,
    social=1.7,
)
_QUICK_SWARM = replace(_SWARM, max_iter=15, n_iter_no_change=6, tol=1e-4)
# In each round of a climb, a row tries one random step of each size, in ranges of the columns.
_N_SCOUTS, _SCOUTING_ROUNDS, _SCOUTING_STEPS = 24, 25, np.geomspace(0.15, 0.02, 8)
_FINAL_ROUNDS, _FINAL_STEPS = 5, np.geomspace(0.1, 1e-7, 120)
# Suggestions differ by at least this share of some column's range.
_APART = 0.1
# Scores rank rows by what they fail, worst first, and only then by merit. A merit is passed through
# asinh, which keeps it within 710 of zero.
_BREAKS_CONSTRAINT, _REPEATS, _OUTSIDE = -1e12, -1e9, -1e3
# Just under 1, so that rounding cannot carry a row on the region's edge outside.
_EDGE = 0.999

#: From rows and their predictions, a number for each that is to be as high as can be.
type Merit = Callable[[Floats, Floats], Floats]
# From points of the unit cube, the rows there and their scores.
type _Judge = Callable[[Floats], tuple[Floats, Floats]]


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
        known = space.points(values[spread_rows(len(values), _N_STARTS)])
        self._starts = np.vstack([known, random])

        # A swarm cannot feel its way along a thin region, so relations that hold in X, such as a
        # mixture's total, guide it as constraints do.
        weights, low, high = self._region.relations()
        relations = np.zeros((len(weights), len(follows)))
        relations[:, follows] = weights
        sample, guides = space.rows(random[:50]), [*constraints, linear(relations, low, high)]
        self._required = Constraints(constraints, space, sample)
        self._guides = Constraints(guides, space, sample) if len(relations) else None
        self._tried: list[tuple[Floats, Floats, Floats]] = []
        self._try(self._starts)

    def leave_the_data(self) -> None:
        """Start again, over the whole space."""
        self._region, self._guides, self._tried = None, None, []
        self._try(self._starts)

    def best(self, merit: Merit, chosen: list[Floats], *, precise: bool) -> Floats | None:
        """Return the row of highest merit that is unlike those ``chosen``; None if none may be."""

        def score(rows: Floats, predictions: Floats, penalties: Floats) -> Floats:
            merits = np.arcsinh(np.nan_to_num(merit(rows, predictions), nan=-np.finfo(float).max))
            scores = np.where(penalties < 0, penalties, merits)
            for other in chosen:
                scores[self._space.gaps(rows, other) < _APART] += _REPEATS
            return scores

        def judge(points: Floats) -> tuple[Floats, Floats]:
            rows, predictions, penalties = self._try(points)
            return rows, score(rows, predictions, penalties)

        tried = [np.concatenate(part) for part in zip(*self._tried, strict=True)]
        pool = [part[spread_rows(len(part), _POOL)] for part in tried]
        rows, scores = _leaders(pool[0], score(*pool), _N_SCOUTS)
        if precise:
            rows, scores = self._climb(judge, rows, scores, _SCOUTING_STEPS, _SCOUTING_ROUNDS)
        rows, scores = self._fly(judge, rows, scores, _SWARM if precise else _QUICK_SWARM)
        if precise:
            rows, scores = self._climb(judge, rows, scores, _FINAL_STEPS, _FINAL_ROUNDS)
        if scores[0] > _OUTSIDE:
            return np.asarray(rows[0])
        return None if precise else self.best(merit, chosen, precise=True)

    def _fly(
        self, judge: _Judge, rows: Floats, scores: Floats, settings: Settings
    ) -> tuple[Floats, Floats]:
        """Start a swarm from the best of some rows, and return the one best row and its score."""
        seen = [(rows, scores)]

        def evaluate(points: Floats, _: Floats) -> Floats:
            seen.append(judge(points))
            return seen[-1][1][:, None]

        guesses = self._space.points(_leaders(rows, scores, len(rows))[0])
        for _ in fly(evaluate, 1, guesses, settings, self._rng):
            pass
        every_row, every_score = map(np.concatenate, zip(*seen, strict=True))
        return _leaders(every_row, every_score, 1)

    def _climb(
        self, judge: _Judge, rows: Floats, scores: Floats, sizes: Floats, n_rounds: int
    ) -> tuple[Floats, Floats]:
        """Move each row to the best of some random steps from it, round after round."""
        n_rows, n_columns = rows.shape
        for _ in range(n_rounds):
            steps = sizes[:, None, None] * self._rng.standard_normal((len(sizes), *rows.shape))
            points = (self._space.points(rows) + steps).clip(0, 1)
            moved, found = judge(points.reshape(-1, n_columns))
            rows = np.vstack([rows, moved]).reshape(-1, n_rows, n_columns)
            scores = np.concatenate([scores, found]).reshape(-1, n_rows)
            best = scores.argmax(axis=0), np.arange(n_rows)
            rows, scores = rows[best], scores[best]
        return rows, scores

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


def _leaders(rows: Floats, scores: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the best rows and their scores, best first."""
    order = np.argsort(-scores, kind="stable")[:count]
    return rows[order], scores[order]
