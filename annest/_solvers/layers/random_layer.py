"""The random hidden layer of an extreme learning machine, and the sums that train its output."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add

import numpy as np

from annest._solvers.activation import activate
from annest._solvers.blocks import row_blocks
from annest._solvers.ridge import Moments
from annest._types import Floats

# Rows to a symmetric product: enough to hide the cost of adding it to the total.
_BLOCK_ROWS = 4096
# From this many activations on, the costly ones are taken in float32, at a third of the cost. Their
# errors of 1e-7 act as a penalty of 1e-14 a row, which float64 sums of products cannot resolve.
_MANY_UNITS = 2**24


#: Each overwrites its argument.
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "logistic": partial(activate, activation="logistic"),
    "tanh": partial(activate, activation="tanh"),
    "relu": lambda z: np.maximum(z, 0, out=z),
    "sine": lambda z: np.sin(z, out=z),
    "threshold": lambda z: np.greater(z, 0, out=z),
}


def scaled_layer(draws: Floats, scale: float, relevance: Floats) -> Floats:
    """Turn standard normal ``draws`` into weights, with a column per unit and the biases last.

    On standardised inputs, the weighted sum of a unit then has a spread of about ``scale``. The
    biases spread the units' transitions across the data, and stay away from zero as the scale
    shrinks: odd units without a bias cannot make an even function.
    """
    spread = np.append(scale * relevance / np.sqrt(len(relevance)), np.hypot(scale, 1.0))
    return draws * spread[:, None]


def link_gain(layer: Floats) -> float:
    """Return the factor on the inputs that go straight to the output.

    It gives them about the joint variance of the hidden units, so that one penalty suits both.
    """
    return float(np.sqrt(0.25 * layer.shape[1] / (len(layer) - 1)))


def layer_moments(X: Floats, Y: Floats, weight: Floats, layer: Floats, activation: str) -> Moments:
    """Sum up the rows ``[hidden units, inputs, targets]``, in the precision of X.

    If X has more columns than the layer takes, the last ones only go straight to the output.
    """
    n_features, n_read, n_hidden = X.shape[1], len(layer) - 1, layer.shape[1]
    n_columns, gain = n_hidden + n_features + Y.shape[1], link_gain(layer)
    costly = activation in ("logistic", "tanh", "sine") and len(X) * n_hidden >= _MANY_UNITS
    precision = np.float32 if costly else X.dtype
    units = np.ascontiguousarray(layer.T, dtype=X.dtype)
    # A row per column of the design, so that the hidden units lie together in memory.
    buffer = np.empty(n_columns * min(len(X), _BLOCK_ROWS), dtype=X.dtype)

    def block_moments(rows: slice) -> Moments:
        inputs = np.ones((n_read + 1, rows.stop - rows.start), dtype=X.dtype)
        inputs[:-1] = X[rows, :n_read].T
        design = buffer[: n_columns * inputs.shape[1]].reshape(n_columns, -1)
        np.matmul(units, inputs, out=design[:n_hidden])
        for tile in row_blocks(n_hidden, inputs.shape[1], 2**15):
            design[tile] = ACTIVATIONS[activation](design[tile].astype(precision, copy=False))
        design[n_hidden : n_hidden + n_features] = gain * X[rows].T
        design[n_hidden + n_features :] = Y[rows].T
        return Moments.of(design.T, weight[rows])

    return reduce(add, map(block_moments, row_blocks(len(X), 1, _BLOCK_ROWS)))
