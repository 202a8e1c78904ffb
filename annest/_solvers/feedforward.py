"""A fitted model as a list of layers, from which every export and the exact gradients are made.

Signal 0 is the raw inputs, and signal k is what layer k gives, counting from 1. A layer reads the
signal just before it, except that a `Dense` one may read several. The last layer is `Dense` with
no activation, and gives the raw outputs. Signals have a row per sample.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import Distances
from annest._solvers.layers.random_layer import ACTIVATIONS
from annest._types import Bools, Floats

# Each elementwise activation's derivative, from a unit's weighted sum z and its value a.
_SLOPES: dict[str, Callable[[Floats, Floats], Floats | Bools | float]] = {
    "identity": lambda z, a: 1.0,
    "logistic": lambda z, a: a * (1 - a),
    "tanh": lambda z, a: 1 - a * a,
    "relu": lambda z, a: z > 0,
    "sine": lambda z, a: np.cos(z),
    "threshold": lambda z, a: 0.0,
}


@dataclass(frozen=True)
class Scale:
    """``(x - offset) * factor``, column by column."""

    offset: Floats
    factor: Floats


@dataclass(frozen=True)
class Compress:
    """``asinh(x)`` in the ``compressed`` columns, and x in the others."""

    compressed: Bools


@dataclass(frozen=True)
class Gaussian:
    """``exp(-|x - centre|² / 2)`` for each row of ``centers``."""

    centers: Floats


@dataclass(frozen=True)
class Dense:
    """``activation(bias + Σ signal[k] @ weights[k].T)``: each matrix has a row per unit.

    The activation is ``"identity"``, ``"softmax"``, or one of the extreme learning machine's.
    """

    weights: dict[int, Floats]
    bias: Floats
    activation: str = "identity"


type Layer = Scale | Compress | Gaussian | Dense


def width(layer: Layer) -> int:
    """Return how many numbers a layer gives for each sample."""
    match layer:
        case Scale(values) | Compress(values) | Gaussian(values) | Dense(_, values):
            return len(values)


def gradients(layers: list[Layer], X: Floats) -> Floats:
    """Return each output's derivative by each input, of shape (n_rows, n_inputs, n_outputs)."""
    n_outputs = width(layers[-1])
    result = np.empty((*X.shape, n_outputs))
    for rows in row_blocks(len(X), max(map(width, layers))):
        signals, sums = forward(layers, X[rows])
        for output, unit in enumerate(np.eye(n_outputs)):
            result[rows, :, output] = _backward(layers, signals, sums, unit)
    return result


def forward(layers: list[Layer], X: Floats) -> tuple[list[Floats], dict[int, Floats]]:
    """Return every signal, and the weighted sums of each dense layer by its number."""
    signals, sums = [X], {}
    for number, layer in enumerate(layers, 1):
        x = signals[-1]
        match layer:
            case Scale(offset, factor):
                x = (x - offset) * factor
            case Compress(compressed):
                x = np.where(compressed, np.arcsinh(x), x)
            case Gaussian(centers):
                x = Distances(centers).kernel(x)
            case Dense(weights, bias, activation):
                x = sums[number] = bias + sum(signals[k] @ w.T for k, w in weights.items())
                if activation == "softmax":
                    x = softmax(x, axis=1)
                elif activation != "identity":
                    x = ACTIVATIONS[activation](x.copy())
        signals.append(x)
    return signals, sums


def _backward(
    layers: list[Layer], signals: list[Floats], sums: dict[int, Floats], output: Floats
) -> Floats:
    """Carry the derivative of one output, marked by a 1 in ``output``, back to the inputs."""
    slopes = [np.zeros_like(signal) for signal in signals]
    slopes[-1] += output
    for number in range(len(layers), 0, -1):
        slope, x, value = slopes[number], signals[number - 1], signals[number]
        match layers[number - 1]:
            case Scale(_, factor):
                slopes[number - 1] += slope * factor
            case Compress(compressed):
                slopes[number - 1] += slope / np.where(compressed, np.hypot(x, 1), 1)
            case Gaussian(centers):
                pull = slope * value
                slopes[number - 1] += pull @ centers - pull.sum(axis=1, keepdims=True) * x
            case Dense(weights, _, activation):
                if activation == "softmax":
                    slope = value * (slope - (slope * value).sum(axis=1, keepdims=True))
                else:
                    slope = slope * _SLOPES[activation](sums[number], value)
                for source, matrix in weights.items():
                    slopes[source] += slope @ matrix
    return slopes[0]
