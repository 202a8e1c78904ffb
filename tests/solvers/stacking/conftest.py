import numpy as np
import pytest

from annest._solvers.stacking.problem import Problem


@pytest.fixture
def problem():
    """Two numbers, a code with 15 values, and a category of two indicators; weights and pairs."""
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=120)
    X = np.column_stack([rng.normal(size=(120, 2)), rng.integers(15, size=120) / 4])
    X = np.column_stack([X, level == 1, level == 2])
    X -= X.mean(axis=0)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 3] + 0.1 * rng.normal(size=120)
    weight, group = rng.uniform(0.5, 1.5, 120), np.arange(120) // 2
    variable = np.array([0, 1, 2, 3, 3])
    return Problem(
        X, y - y.mean(), weight / weight.mean(), group, group % 5, variable, variable == 3
    )
