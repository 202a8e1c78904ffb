import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from annest._solvers.stacking.levels import find_levels, interpolate


def levels_at(values):
    return find_levels(np.repeat(values, 3)[:, None], np.arange(1))


def test_only_numbers_that_were_set_have_levels():
    rng = np.random.default_rng(0)
    setting, free = rng.integers(3, size=900), rng.random(900)
    gappy, coded = np.where(free < 0.1, np.nan, setting), np.where(setting, free, 999)
    X = np.column_stack([setting, free, setting + free / 20, gappy, coded, np.exp(20 * free)])
    found = find_levels(X, np.arange(6))
    assert [(levels["column"], len(levels["low"])) for levels in found] == [(0, 3), (2, 3), (3, 3)]


def test_steps_become_the_parabola_through_them():
    X = np.linspace(-1, 4, 21)[:, None]
    curve, doubt = interpolate(lambda X: X[:, 0].round() ** 2, levels_at(np.arange(4.0)), X)
    x = X[:, 0]
    assert_allclose(curve, np.where((x < 0) | (x > 3), x.round(), x) ** 2)
    assert_array_equal(doubt > 0, (x > 0) & (x < 3) & (x % 1 > 0))


def test_a_bend_among_small_doses_is_not_carried_across_a_wide_gap():
    X = np.linspace(10, 100, 30)[:, None]
    curve = interpolate(lambda X: X[:, 0] / (3 + X[:, 0]), levels_at([0.0, 10.0, 100.0]), X)[0]
    assert_allclose(curve, X[:, 0] / (3 + X[:, 0]), atol=0.1)


def test_dilutions_are_joined_on_the_scale_that_is_straighter():
    X, levels = np.geomspace(1, 1000, 30)[:, None], levels_at([1.0, 10.0, 100.0, 1000.0])
    assert_allclose(interpolate(lambda X: np.log(X[:, 0]), levels, X)[0], np.log(X[:, 0]))
    assert_allclose(interpolate(lambda X: X[:, 0], levels, X)[0], X[:, 0])
