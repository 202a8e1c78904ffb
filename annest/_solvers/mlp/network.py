"""A network's shape, its forward pass and its derivatives."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from annest._solvers.activation import activate
from annest._solvers.blas import product
from annest._types import Floats, Ints


def with_ones(X: Floats, dtype: type = np.float64) -> Floats:
    """Turn data rows into columns, above a row of ones that carries the biases."""
    inputs: Floats = np.empty((X.shape[1] + 1, len(X)), dtype)
    inputs[:-1], inputs[-1] = X.T, 1.0
    return inputs


@dataclass(frozen=True)
class Layout:
    """Where each weight of a network lies in one flat vector.

    A layer is a matrix with a row per unit and a column per *source*: each unit of the layer below
    and, last, the bias. Penalties are set per source.
    """

    sizes: tuple[int, ...]
    activation: str

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's number of units and of sources."""
        return [(units, below + 1) for below, units in pairwise(self.sizes)]

    @cached_property
    def spans(self) -> list[slice]:
        """Each layer's place among the weights."""
        return _spans([units * sources for units, sources in self.shapes])

    @cached_property
    def source_spans(self) -> list[slice]:
        """Each layer's place among the sources."""
        return _spans([sources for _, sources in self.shapes])

    @cached_property
    def source(self) -> Ints:
        """The source of each weight."""
        return np.concatenate(
            [
                span.start + np.arange(units * sources) % sources
                for span, (units, sources) in zip(self.source_spans, self.shapes, strict=True)
            ]
        )

    @cached_property
    def n_weights(self) -> int:
        """How many weights there are, biases included."""
        return sum(units * sources for units, sources in self.shapes)

    def layers(self, weights: Floats) -> list[Floats]:
        """Return each layer as a view of ``weights``."""
        return [weights[s].reshape(shape) for s, shape in zip(self.spans, self.shapes, strict=True)]


def _spans(lengths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]


def forward(layers: list[Floats], activation: str, inputs: Floats) -> tuple[list[Floats], Floats]:
    """Return what each layer receives, with its row of ones, and the network's outputs."""
    signals = [inputs]
    for layer in layers[:-1]:
        signal = np.empty((len(layer) + 1, inputs.shape[1]), inputs.dtype)
        activate(product(layer, signals[-1], out=signal[:-1]), activation)
        signal[-1] = 1.0
        signals.append(signal)
    return signals, product(layers[-1], signals[-1])


class Jacobian:
    """The derivatives of the outputs by the weights on some rows, in factored form.

    The derivative by a weight is the *signal* at its source times the *sensitivity* of the output
    to its unit, so the matrix itself is never needed.

    Attributes
    ----------
    signals : list of ndarray of shape (n_sources, n_rows)
        One per layer.
    scale : ndarray of shape (n_outputs, n_rows)
        What each residual is multiplied by: the root of its weight.
    """

    def __init__(
        self, layers: list[Floats], activation: str, signals: list[Floats], scale: Floats
    ) -> None:
        self.layers, self.signals, self.scale = layers, signals, scale
        hidden = [signal[:-1] for signal in signals[1:]]
        self._slopes = [(1.0 - a * a) if activation == "tanh" else a * (1.0 - a) for a in hidden]

    @cached_property
    def sensitivities(self) -> list[Floats]:
        """For each hidden layer, an array of (n_outputs, n_units, n_rows), times ``scale``."""
        back = self.layers[-1][:, :-1, None] * self.scale[:, None, :]
        back *= self._slopes[-1]
        found = [back]
        for layer, slope in zip(self.layers[-2:0:-1], self._slopes[-2::-1], strict=True):
            back = np.array([product(layer.T, output)[:-1] for output in back])
            back *= slope
            found.append(back)
        return found[::-1]

    def transposed(self, output: int) -> Floats:
        """Return one output's Jᵀ: a row per hidden weight, then per weight of its own unit."""
        *lower, top = self.signals
        backs = [back[output, :, None] for back in self.sensitivities]
        pairs = [*zip(backs, lower, strict=True), (self.scale[output, None, None], top)]
        sizes = [len(back) * len(signal) for back, signal in pairs]
        matrix = np.empty((sum(sizes), top.shape[1]), top.dtype)
        for (back, signal), span in zip(pairs, _spans(sizes), strict=True):
            np.multiply(back, signal, out=matrix[span].reshape(len(back), *signal.shape))
        return matrix

    def push(self, change: list[Floats]) -> Floats:
        """Return J v: how the outputs move with a ``change`` in each layer."""
        moved = product(change[-1], self.signals[-1]) * self.scale
        for layer, signal, back in zip(change, self.signals, self.sensitivities, strict=False):
            moved += np.einsum("our,ur->or", back, product(layer, signal))
        return moved

    def pull(self, residual: Floats) -> Floats:
        """Return Jᵀ r, as flat weights, for a ``residual`` of shape (n_outputs, n_rows)."""
        error = residual * self.scale
        sums = [product(error, self.signals[-1].T)]
        for depth in range(len(self.layers) - 1, 0, -1):
            error = product(self.layers[depth].T, error)[:-1]
            error *= self._slopes[depth - 1]
            sums.append(product(error, self.signals[depth - 1].T))
        return np.concatenate(sums[::-1], axis=None)
