import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from annest._solvers.prepare.tails import compress, find_tails

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=2000)


def compressed(*columns):
    X = np.column_stack(columns).astype(float)
    return compress(X, find_tails(X, np.ones(len(X))))


def test_a_lognormal_column_becomes_nearly_its_logarithm():
    found = compressed(np.exp(2 * NORMAL))[:, 0]
    assert np.corrcoef(found, NORMAL)[0, 1] > 0.99
    assert_allclose([found.mean(), found.std()], [0, 1], atol=1e-12)


def test_units_and_direction_do_not_matter():
    sizes = np.exp(2 * NORMAL)
    found = compressed(sizes, 1000 - 3 * sizes)
    assert_allclose(found[:, 0], -found[:, 1], atol=1e-8)


def test_other_columns_stay_as_they_are():
    columns = NORMAL, RNG.random(2000), NORMAL > 2, np.round(NORMAL / 2), np.zeros(2000)
    assert_array_equal(compressed(*columns), np.column_stack(columns))
