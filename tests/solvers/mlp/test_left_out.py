import numpy as np
import pytest
from numpy.testing import assert_allclose

from annest._solvers.mlp.descent import Damping
from annest._solvers.mlp.initial import nguyen_widrow
from annest._solvers.mlp.left_out import committee_left_out
from annest._solvers.mlp.problem import Data
from annest._solvers.mlp.training import Settings, train


@pytest.mark.parametrize("groups", [None, np.arange(20) // 2], ids=["rows", "groups"])
@pytest.mark.parametrize("n_units", [2, 12], ids=["tall", "wide"])
def test_it_foresees_what_training_without_the_rows_gives(n_units, groups):
    rng = np.random.default_rng(0)
    X, weight = rng.uniform(-1, 1, (20, 2)), rng.uniform(0.5, 1.5, 20)
    Y = np.column_stack([np.tanh(2 * X[:, 0]), X[:, 1]]) + rng.normal(0, 0.02, (20, 2))
    settings = Settings(0.05, Damping(0.1, 0.4, 4.0, 1e10), 300, 1e-9, 9)
    data, rows = Data(X, Y, weight), np.array([3, 8, 15])
    whole = train(data, nguyen_widrow((2, n_units, 2), rng), settings, rng)

    found = committee_left_out([whole], np.ones(1), data, groups, rows, by_evidence=False)
    retrained = []
    for row in rows:
        kept = np.arange(20) != row if groups is None else groups != groups[row]
        without = train(Data(X[kept], Y[kept], weight[kept]), whole.network, settings, rng)
        retrained.append(without.network.outputs(X[[row]])[0])
    shift = np.abs(retrained - whole.network.outputs(X[rows])).max()
    assert_allclose(found, retrained, atol=0.3 * shift)
