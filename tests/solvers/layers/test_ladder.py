import numpy as np
import pytest

from annest._solvers.layers.ladder import climb


@pytest.mark.parametrize(("best", "expected"), [(8, 8), (1, 1), (0.25, 0.25), (1e6, 32)])
def test_it_stops_at_the_best_rung_within_reach(best, expected):
    assert climb(lambda x: np.log(x / best) ** 2, 1, 2, max_steps=5, margin=0.01) == expected


def test_it_crosses_level_ground_but_does_not_settle_on_it():
    assert climb(lambda x: -1.0 * (x == 16), 1, 2, max_steps=5, margin=0.01) == 16
    assert climb(lambda x: -1e-4 * x, 1, 2, max_steps=5, margin=0.01) == 1
