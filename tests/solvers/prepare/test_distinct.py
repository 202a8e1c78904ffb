import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from annest._solvers.prepare.distinct import distinct_rows
from annest._solvers.prepare.scaling import standard_scaling


def test_rows_are_merged_as_by_numpy_unique():
    rng = np.random.default_rng(0)
    table, weight = rng.integers(0, 4, (200, 6)).astype(float), rng.integers(0, 3, 200) * 1.0
    table[100:] = table[rng.integers(0, 100, 100)]
    rows = distinct_rows(table[:, 2:], table[:, :2], weight)
    expected, position = np.unique(table[weight > 0], axis=0, return_inverse=True)
    assert_array_equal(np.hstack([rows.Y, rows.X]), expected)
    assert_array_equal(rows.position[weight > 0], position.ravel())
    assert_array_equal(rows.position[weight == 0], -1)
    assert_array_equal(rows.weight, np.bincount(position.ravel(), weight[weight > 0]))


def test_only_a_full_discrete_table_keeps_copies():
    X, heavy = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.full(4, 100.0)
    rows = distinct_rows(X, np.c_[[0.0, 1, 1, 0]], heavy)
    assert (len(rows.X), rows.weight.sum()) == (32, 400)
    assert_array_equal(rows.X[rows.position], X)
    assert len(distinct_rows(X, np.c_[[0.1, 0.9, 1.2, 0]], heavy).X) == 4


def test_scaling_survives_extreme_units_and_constants():
    rng = np.random.default_rng(0)
    column, counts = rng.normal(size=50), rng.integers(1, 4, 50)
    values = np.c_[column * 1e-200, column * 1e200, column + 1e9, np.full(50, 0.1)]
    mean, scale = standard_scaling(values, counts * 1.0)
    assert_allclose(scale[:3], column.repeat(counts).std() * np.array([1e-200, 1e200, 1]), 1e-6)
    assert (mean[3], scale[3]) == (0.1, 1)
