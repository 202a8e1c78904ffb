"""Fly a swarm over the logarithms of an SVR's C, gamma and epsilon."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from annest._solvers.svr.guess import guess_parameters
from annest._solvers.svr.race import Fits, Fold, race
from annest._solvers.swarm import Generation, Settings, fly
from annest._types import Floats


@dataclass(frozen=True)
class Search:
    """What stays fixed in a search: the rows, folds and judge of `race`, and the bounds."""

    X: Floats
    y: Floats
    folds: Sequence[Fold]
    judge: Callable[[Fold, Fits], Floats]
    low: Floats
    high: Floats

    def run(
        self, settings: Settings, rng: np.random.RandomState, n_jobs: int | None
    ) -> Iterator[Generation]:
        """Yield each generation, with its points as rows of (C, gamma, epsilon)."""
        n_shares = min(effective_n_jobs(n_jobs), settings.n_particles)
        # Neighbours start alike and cost alike, so they go to different jobs.
        shares = [slice(first, None, n_shares) for first in range(n_shares)]
        parallel = Parallel(n_jobs)

        def evaluate(points: Floats, rivals: Floats) -> Floats:
            params, parts = self._params(points), np.empty_like(rivals)
            tasks = (delayed(self.score)(params[share], rivals[share]) for share in shares)
            for share, scores in zip(shares, parallel(tasks), strict=True):
                parts[share] = scores
            return parts

        for tried in fly(evaluate, len(self.folds), self._guesses(), settings, rng):
            yield tried._replace(
                points=self._params(tried.points), best_point=self._params(tried.best_point)
            )

    def score(self, params: Floats, rivals: Floats | None = None) -> Floats:
        """Return each candidate's score on each fold; see `race`."""
        params = np.atleast_2d(params)
        if rivals is None:
            rivals = np.full((len(params), len(self.folds)), np.nan)
        return race(self.X, self.y, self.folds, self.judge, params, rivals)

    def _params(self, points: Floats) -> Floats:
        """Map points of the unit cube to parameters."""
        params: Floats = self.low ** (1 - points) * self.high**points
        return params.clip(self.low, self.high)

    def _guesses(self) -> Floats:
        """Return promising points of the unit cube."""
        fold = max(self.folds, key=lambda fold: len(fold.train))
        # The guesses are for rows of weight one, which need a C that is this much larger.
        factor = np.array([fold.train_weight.mean(), 1.0, 1.0])
        low, high = self.low * factor, self.high * factor
        params = guess_parameters(self.X[fold.train], self.y[fold.train], low, high)
        width = np.log(high) - np.log(low)
        points: Floats = (np.log(params) - np.log(low)) / np.where(width > 0, width, 1.0)
        return points
