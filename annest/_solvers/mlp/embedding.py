"""Sum up many indicator columns in a few, so that further networks are cheap to start.

Each indicator costs a weight for every unit of the first layer, yet a trained network mostly reads
a few weighted sums of them, such as the effect of each level of a category. Another network can
find its shape on those sums, and then take its last steps on the columns themselves.
"""

from dataclasses import dataclass, replace

import numpy as np

from annest._solvers.blas import product
from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.evidence import Hyperparameters
from annest._types import Bools, Floats

_N_SUMS = 6
# With fewer indicators than this, too little would be saved.
_MANY_INDICATORS = 24


@dataclass(frozen=True)
class Embedding:
    """Which columns are indicators, and the ``loadings`` of each sum: sums x indicators."""

    is_indicator: Bools
    loadings: Floats

    def narrowed(self, X: Floats) -> Floats:
        """Return the other columns, and then the sums."""
        sums = product(X[:, self.is_indicator], self.loadings.T)
        return np.hstack([X[:, ~self.is_indicator], sums])

    def widened(self, network: Network, hyper: Hyperparameters) -> tuple[Network, Hyperparameters]:
        """Turn a network of `narrowed` rows into the same function of whole ones."""
        first, n_others = network.layers[0], int(np.sum(~self.is_indicator))
        weights = np.empty((len(first), len(self.is_indicator)))
        weights[:, ~self.is_indicator] = first[:, :n_others]
        weights[:, self.is_indicator] = first[:, n_others:-1] @ self.loadings
        variance = np.full(weights.shape[1], np.mean(weights[:, self.is_indicator] ** 2) + 1e-12)
        variance[~self.is_indicator] = hyper.variance[:n_others]
        variance = np.append(variance, hyper.variance[first.shape[1] - 1 :])
        layers = [np.column_stack([weights, first[:, -1]]), *network.layers[1:]]
        return Network(layers, network.activation), replace(hyper, variance=variance)


def find_embedding(X: Floats, network: Network) -> Embedding | None:
    """Return the sums that a network reads most; None unless most columns are indicators."""
    is_between = (X.min(axis=0) < X) & (X.max(axis=0) > X)
    is_indicator = ~is_between.any(axis=0)
    if is_indicator.sum() < max(_MANY_INDICATORS, X.shape[1] / 2):
        return None
    weights = network.layers[0][:, :-1][:, is_indicator]
    return Embedding(is_indicator, np.linalg.svd(weights, full_matrices=False).Vh[:_N_SUMS])
