import numpy as np
from numpy.testing import assert_allclose

from annest._solvers.stacking.blend import blend_weights

RNG = np.random.default_rng(0)


def test_independent_errors_are_weighted_by_their_precision():
    errors = RNG.normal(size=(20_000, 2)) * [1, 2]
    assert_allclose(blend_weights(errors, np.ones(20_000)), [0.8, 0.2], atol=0.01)


def test_a_far_better_member_stands_alone():
    errors = RNG.normal(size=(100, 3)) * [1, 0.05, 1]
    assert blend_weights(errors, np.ones(100)).tolist() == [0, 1, 0]


def test_members_that_chance_alone_separates_share_the_weight():
    errors = RNG.normal(size=(100, 1)) + 0.05 * RNG.normal(size=(100, 4))
    assert_allclose(blend_weights(errors, np.ones(100)), 0.25, atol=0.05)


def test_an_exact_member_takes_all():
    assert blend_weights(np.array([[1.0, 0], [-1, 0]]), np.ones(2)).tolist() == [0, 1]
