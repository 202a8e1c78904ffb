from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from annest._solvers.swarm import Settings, fly

SETTINGS = Settings(15, 40, None, tol=1e-3, inertia=0.4, cognitive=1.0, social=1.5)
NO_GUESSES = np.empty((0, 3))


def bowl(points, rivals):
    return -1 - np.sum((points - [0.2, 0.7, 1.0]) ** 2, axis=1, keepdims=True)


def flight(evaluate=bowl, guesses=NO_GUESSES, **changes):
    return list(fly(evaluate, 1, guesses, replace(SETTINGS, **changes), np.random.RandomState(0)))


def test_finds_an_optimum_on_a_wall():
    generations = flight()
    assert len(generations) == 40
    assert_allclose(generations[-1].best_point, [0.2, 0.7, 1.0], atol=1e-3)
    best_so_far = np.maximum.accumulate([g.scores.max() for g in generations])
    assert_allclose([g.best_score for g in generations], best_so_far, rtol=1e-8)


def test_high_inertia_stays_in_the_cube():
    points = np.array([g.points for g in flight(inertia=2.0, max_iter=200)])
    assert ((points >= 0) & (points <= 1)).all()


def test_stops_when_nothing_is_gained():
    assert len(flight(lambda points, _: np.ones((len(points), 1)), n_iter_no_change=3)) == 4


def test_a_third_start_from_guesses_and_the_rest_cover_every_axis():
    guesses = np.full((9, 3), 0.5)
    points = flight(guesses=guesses, max_iter=1)[0].points
    assert_array_equal(points[:5], guesses[:5])
    assert_array_equal(np.sort(np.floor(points[5:] * 10), axis=0).T, [np.arange(10)] * 3)


def test_points_without_a_score_never_lead():
    def holed(points, rivals):
        return np.where(points[:, :1] < 0.5, np.nan, bowl(points, rivals))

    assert all(g.best_point[0] >= 0.5 for g in flight(holed))
