import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax

from annest._solvers.grnn import kernel_mean
from annest._solvers.grnn.kernel_mean import (
    LeftOut,
    heaviest_rows,
    kernel_means,
    make_keys,
    neighbourhoods,
)


def problem(n_rows, n_queries, spread):
    rng = np.random.default_rng(0)
    rows, queries = spread * rng.normal(size=(n_rows, 3)), spread * rng.normal(size=(n_queries, 3))
    queries[0] = 1e3 * spread
    return rows, queries, rng.normal(size=(n_rows, 2)), rng.uniform(0.1, 5, n_rows)


def shares(queries, rows, weight, own=None):
    exponent = np.log(weight) - cdist(queries, rows, "sqeuclidean") / 2
    if own is not None:
        exponent[np.arange(len(own)), own] = -np.inf
    return softmax(exponent, axis=1)


@pytest.mark.parametrize("spread", [0.1, 3, 30, 1e4])
@pytest.mark.parametrize("shape", [(7, 5), (40_000, 2), (1100, 300), (20, 3000)])
def test_means_equal_the_definition(shape, spread):
    rows, queries, values, weight = problem(*shape, spread)
    with np.errstate(all="raise"):
        found = kernel_means(queries, make_keys(rows, weight), values)
    assert_allclose(found, shares(queries, rows, weight) @ values, atol=1e-9)


@pytest.mark.parametrize("spread", [0.1, 3, 30, 1e4, 1e30])
def test_float32_stays_within_its_stated_error(spread, monkeypatch):
    monkeypatch.setattr(kernel_mean, "_MANY_PAIRS", 0)
    rows, queries, values, weight = problem(1100, 300, spread)
    rows[1] = 1e45
    with np.errstate(all="raise"):
        found = kernel_means(queries, make_keys(rows, weight), values)
    assert_allclose(found, shares(queries, rows, weight) @ values, atol=2e-5)


@pytest.mark.parametrize("spread", [1, 30])
@pytest.mark.parametrize("n_rows", [2, 100, 1025])
def test_rows_are_left_out_of_their_own_means(n_rows, spread):
    rows, _, values, weight = problem(n_rows, 1, spread)
    own = np.arange(n_rows)
    found = kernel_means(rows, make_keys(rows, weight), values, LeftOut(own))
    assert_allclose(found, shares(rows, rows, weight, own) @ values, atol=1e-9)


def test_neighbourhoods_count_the_rows_and_measure_the_nearest():
    rows, queries, values, _ = problem(2500, 40, 3)
    weight = np.ones(len(rows))
    found = neighbourhoods(queries, make_keys(rows, weight), values)
    assert_allclose(found.support, 1 / shares(queries, rows, weight).max(axis=1))
    assert_allclose(found.distance, cdist(queries, rows).min(axis=1))


def test_heaviest_rows_come_in_order():
    rows, queries, _, weight = problem(3000, 100, 1)
    expected = shares(queries[1:], rows, weight)
    found, indices = heaviest_rows(queries[1:], make_keys(rows, weight), 4)
    assert_array_equal(indices, np.argsort(-expected)[:, :4])
    assert_allclose(found, -np.sort(-expected)[:, :4])
