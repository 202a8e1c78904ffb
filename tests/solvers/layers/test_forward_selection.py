import numpy as np
from numpy.testing import assert_allclose

from annest._solvers.layers.forward_selection import forward_selection


def test_each_step_equals_a_refit_per_candidate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 12)) @ rng.normal(size=(12, 12))
    Y = rng.normal(size=(40, 2)) * [1, 100]
    table = np.hstack([X, Y])

    chosen = []
    for column, residual in forward_selection(table.T @ table, 2):
        left = {
            c: np.linalg.lstsq(X[:, [*chosen, c]], Y, rcond=None)[1]
            for c in range(12)
            if c not in chosen
        }
        assert column == min(left, key=lambda c: np.sum(left[c] / (Y**2).sum(axis=0)))
        assert_allclose(residual, left[column], rtol=1e-6)
        chosen.append(column)
    assert len(chosen) == 12


def test_dependent_columns_come_last_and_once():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(30, 3)), 4, axis=1)
    table = np.column_stack([X, rng.normal(size=30)])
    columns, residuals = zip(*forward_selection(table.T @ table, 1), strict=True)
    assert sorted(columns) == list(range(12))
    assert {column // 4 for column in columns[:3]} == {0, 1, 2}
    assert_allclose(residuals[-1], residuals[2], rtol=1e-6)
