"""Particle swarm optimisation in the unit cube, with the whole swarm moved at once.

Each particle keeps some of its velocity, and is pulled by random amounts towards the best point
that it has seen and the best that any has seen.

References
----------
Kennedy and Eberhart, "Particle swarm optimization", Proceedings of ICNN, 1995.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annest._types import Bools, Floats

# A gain below this share of the score is rounding, which must not steer the swarm.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Settings:
    """How a swarm moves and when it stops; `annest.PSOSVR` describes each setting."""

    n_particles: int
    max_iter: int
    n_iter_no_change: int | None
    tol: float
    inertia: float
    cognitive: float
    social: float


class Generation(NamedTuple):
    """The points tried and their scores (NaN: none), with the best so far (-inf: none)."""

    points: Floats
    scores: Floats
    best_point: Floats
    best_score: float


def fly(
    evaluate: Callable[[Floats, Floats], Floats],
    n_parts: int,
    guesses: Floats,
    settings: Settings,
    rng: np.random.RandomState,
) -> Iterator[Generation]:
    """Maximise a score that is the mean of ``n_parts`` parts, and yield each generation.

    ``evaluate(points, rivals)`` returns the parts, of shape (n_particles, n_parts). ``rivals``
    holds those of each particle's own best: a point that will not beat it may be left with NaN.
    A third of the particles start from the first ``guesses``, and the rest spread over the cube.
    """
    n_particles, n_dims = settings.n_particles, guesses.shape[1]
    guesses = guesses[: -(-n_particles // 3)]
    points = np.vstack([guesses, _latin_hypercube(n_particles - len(guesses), n_dims, rng)])
    # A short first step, so that a good guess explores its own neighbourhood.
    velocity = (rng.uniform(size=points.shape) - points) / 4
    own_points, own_parts = points.copy(), np.full((n_particles, n_parts), np.nan)
    own_scores = np.full(n_particles, -np.inf)
    leader, mark, stalled = 0, -np.inf, 0

    for _ in range(settings.max_iter):
        parts = evaluate(points, own_parts)
        scores = parts.mean(axis=1)
        better = _beats(scores, own_scores, _ROUNDING)
        own_points[better], own_parts[better] = points[better], parts[better]
        own_scores[better] = scores[better]
        for particle in np.flatnonzero(better):
            if _beats(scores[particle], own_scores[leader], _ROUNDING):
                leader = int(particle)
        best = float(own_scores[leader])
        yield Generation(points, scores, own_points[leader].copy(), best)

        mark, stalled = (best, 0) if _beats(best, mark, settings.tol) else (mark, stalled + 1)
        if stalled == settings.n_iter_no_change:
            return

        own_pull, swarm_pull = rng.uniform(size=(2, *points.shape))
        velocity = (
            settings.inertia * velocity
            + settings.cognitive * own_pull * (own_points - points)
            + settings.social * swarm_pull * (own_points[leader] - points)
        )
        # A wall stops a particle, which keeps both it and its velocity bounded at any inertia.
        moved = np.clip(points + velocity, 0.0, 1.0)
        points, velocity = moved, moved - points


def _beats(score: Floats | float, other: Floats | float, share: float) -> Bools:
    """Tell whether ``score`` is above ``other`` by more than a ``share`` of its own size."""
    return np.asarray(score - share * np.abs(np.nan_to_num(score)) > other)


def _latin_hypercube(n_points: int, n_dims: int, rng: np.random.RandomState) -> Floats:
    """Draw points so that each of ``n_points`` equal slices of every axis holds one."""
    slices = rng.uniform(size=(n_points, n_dims)).argsort(axis=0)
    return (slices + rng.uniform(size=slices.shape)) / max(n_points, 1)
