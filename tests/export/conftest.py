"""Models that between them use every kind of layer, scaling and odd column name."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor

ODD_NAMES = [
    "=1+1",
    'a "b" \'c\' """ */ exit(3); /* ??/',
    "two\nlines\r\nraise SystemExit\u2028%}\x00\\",
    "température {°C} coding: utf-7",
]


class Case(NamedTuple):
    model: Any
    queries: np.ndarray
    expected: np.ndarray
    spread: np.ndarray

    def check(self, found, tolerance=1e-9):
        found = np.reshape(found, self.expected.shape)
        error = np.abs(found - self.expected) - np.abs(np.spacing(found))  # Less its own rounding.
        assert (error / self.spread).max() <= tolerance, self.model


def inputs(n_rows, rng):
    """A plain column, a long-tailed one, one far from zero, and a constant."""
    columns = rng.uniform(-2, 2, n_rows), rng.lognormal(0, 2, n_rows), rng.normal(900, 9, n_rows)
    return np.column_stack([*columns, np.full(n_rows, 7.0)])


def case(model, X, y, queries):
    table = pd.DataFrame(X, columns=ODD_NAMES[: X.shape[1]])
    # Inputs that float32 holds exactly, so that every target sees the same ones.
    queries = queries.astype(np.float32).astype(np.float64)
    expected = model.fit(table, y).predict(pd.DataFrame(queries, columns=table.columns))
    spread = np.std(y, axis=0) if np.ptp(y) else 1.0
    return Case(model, queries, expected.reshape(len(queries), -1), spread)


@pytest.fixture(scope="session")
def cases():
    rng = np.random.default_rng(0)
    X, queries = inputs(60, rng), inputs(5, rng)
    queries[-2] = [40, 1e3, 700, 8]  # Far outside the data.
    y = 50 * np.sin(X[:, 0]) + 10 * np.log(X[:, 1]) + X[:, 2] + rng.normal(0, 1, 60)
    Y = np.column_stack([y, 1e-4 * X[:, 0] ** 2])
    quick = {"max_iter": 10, "random_state": 0}
    swarm = {"n_particles": 3, "max_iter": 1, "random_state": 0}
    fits = [
        (LMMLPRegressor((4, 3), n_networks=2, **quick), Y),
        (LMMLPRegressor(1, activation="tanh", alpha=0, scale="minmax", **quick), y),
        (LMMLPRegressor(3, alpha=0.1, scale=False, **quick), y),
        (GRNNRegressor(), Y),
        (GRNNRegressor(3.0, scale=False), y),
        (RBFNetworkRegressor(), Y),
        (RBFNetworkRegressor(9, bandwidth=9.0, scale=False), y),
        (PSOSVR(**swarm), y),
        (PSOSVR(scale=False, **swarm), y),
        (PSOSVR(**swarm), np.full(60, 2.5)),
        (ELMRegressor(random_state=0), Y),
        (ELMRegressor(20, scale=False, random_state=0), y),
        *(
            (ELMRegressor(20, activation=name, weight_scale=1.0, random_state=0), y)
            for name in ("logistic", "relu", "sine", "threshold")
        ),
    ]
    found = [case(model, X, target, queries) for model, target in fits]
    assert found[5].model.compressed_.size
    assert found[10].model.compressed_.size

    # One input and no noise: the weights are large, and cancel.
    line = np.linspace(0, 6, 50)[:, None]
    for model in RBFNetworkRegressor(), ELMRegressor(random_state=0), GRNNRegressor():
        found.append(case(model, line, np.sin(line[:, 0]), line[::11] + 0.03))
    # A code for "unknown" puts some centres very far out.
    wild = X[:, :1].copy()
    wild[:2] = 999_999
    found.append(case(PSOSVR(**swarm), wild, np.sin(X[:, 0]), wild[:5] + 0.25))
    return found
