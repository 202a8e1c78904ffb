import numpy as np
import pytest
from numpy.testing import assert_allclose

from annest._solvers.gaussian import Distances, kernel_sums


@pytest.mark.parametrize("n_queries", [1, 40])
@pytest.mark.parametrize("code", [0, 999, 1e12])
def test_wild_values_cost_no_digits(code, n_queries):
    rng = np.random.default_rng(0)
    rows, coef = rng.normal(size=(40, 3)) + 1e4, rng.normal(size=(40, 2))
    rows[::4, 0] += code
    queries = rows[:n_queries] + np.array([0, 0.3, 0.1])
    kernel = np.exp(-0.5 * np.sum((queries[:, None] - rows) ** 2, axis=2))
    assert_allclose(Distances(rows).kernel(queries), kernel, atol=1e-11)
    assert_allclose(kernel_sums(queries, rows, coef), kernel @ coef, atol=1e-10)
