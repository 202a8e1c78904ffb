"""The random hidden layer of an extreme learning machine, and the sums that train its output."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np
from numpy.typing import DTypeLike

from annest._solvers.activation import activate
from annest._solvers.blocks import Tick, no_tick, row_blocks
from annest._solvers.ridge import Moments
from annest._types import Floats

# Rows to a symmetric product: enough to hide the cost of adding it to the total.
_BLOCK_ROWS = 4096
# From this many activations on, the costly ones are taken in float32, at a third of the cost. Their
# errors of 1e-7 act as a penalty of 1e-14 a row, which float64 sums of products cannot resolve.
_MANY_UNITS = 2**24
# The products are then taken in float32 too, at half the cost, if the correlations of the columns
# have no eigenvalue below this. Their rounding was measured to move each by about 1e-6 at most.
_WELL_CONDITIONED = 1e-4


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


def layer_design(X: Floats, layer: Floats, activation: str) -> Floats:
    """Return the rows ``[hidden units, inputs]`` that the output weights multiply.

    If X has more columns than the layer takes, the last ones only go straight to the output.
    """
    design = np.empty((layer.shape[1] + X.shape[1], len(X)))
    _fill_design(design, X, layer, activation, np.float64)
    return design.T


def layer_moments(
    X: Floats,
    Y: Floats,
    weight: Floats,
    layer: Floats,
    activation: str,
    tick: Tick = no_tick,
) -> Moments:
    """Sum up the rows ``[hidden units, inputs, targets]``, in the precision of X or in float32."""
    n_hidden, n_outputs = layer.shape[1], Y.shape[1]
    n_columns, is_large = n_hidden + X.shape[1] + n_outputs, len(X) * n_hidden >= _MANY_UNITS
    costly = is_large and activation in ("logistic", "tanh", "sine")
    # A row per column of the design, so that the hidden units lie together in memory.
    memory = np.empty(n_columns * min(len(X), _BLOCK_ROWS), dtype=X.dtype)

    def block_moments(rows: slice, dtype: DTypeLike) -> Moments:
        inputs = X[rows]
        design = memory.view(dtype)[: n_columns * len(inputs)].reshape(n_columns, -1)
        _fill_design(
            design[:-n_outputs], inputs, layer, activation, np.float32 if costly else dtype
        )
        design[-n_outputs:] = Y[rows].T
        tick()
        return Moments.of(design.T, weight[rows])

    # Rows are dealt out like cards, so that the first block is a fair sample of them all.
    n_blocks = -(-len(X) // _BLOCK_ROWS)
    first, *rest = (slice(start, None, n_blocks) for start in range(n_blocks))
    dtype = np.dtype(np.float32) if is_large else X.dtype
    total = block_moments(first, dtype)
    if dtype != X.dtype and not _is_well_conditioned(total, n_outputs):
        dtype = X.dtype
        total = block_moments(first, dtype)
    total = reduce(add, (block_moments(rows, dtype) for rows in rest), total)
    # Well-conditioned sums have no direction that rounding made, and that a solver must ignore.
    return replace(total, epsilon=float(np.finfo(X.dtype).eps))


def _fill_design(
    design: Floats, X: Floats, layer: Floats, activation: str, precision: DTypeLike
) -> None:
    """Write the hidden units and the inputs into ``design``, which has a column per row of X."""
    n_read, n_hidden = len(layer) - 1, layer.shape[1]
    inputs = np.ones((n_read + 1, len(X)), dtype=design.dtype)
    inputs[:-1] = X[:, :n_read].T
    np.matmul(np.ascontiguousarray(layer.T, dtype=design.dtype), inputs, out=design[:n_hidden])
    for tile in row_blocks(n_hidden, len(X), 2**15):
        design[tile] = ACTIVATIONS[activation](design[tile].astype(precision, copy=False))
    design[n_hidden:] = link_gain(layer) * X.T


def _is_well_conditioned(moments: Moments, n_outputs: int) -> bool:
    varying = np.flatnonzero(moments.squares[:-n_outputs])
    gram = moments.scatter[np.ix_(varying, varying)]
    try:
        np.linalg.cholesky(gram - _WELL_CONDITIONED * np.diag(gram.diagonal()))
    except np.linalg.LinAlgError:
        return False
    return True
