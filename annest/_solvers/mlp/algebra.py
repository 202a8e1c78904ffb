"""Rewrite networks without training them: other units, another activation, several as one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from annest._solvers.blocks import row_blocks
from annest._solvers.mlp.network import Layout, forward, with_ones
from annest._types import Bools, Floats


@dataclass(frozen=True)
class Network:
    """Layers, each with a row per unit and the biases in its last column."""

    layers: list[Floats]
    activation: str

    @property
    def layout(self) -> Layout:
        """The network's shape."""
        return Layout((self.layers[0].shape[1] - 1, *map(len, self.layers)), self.activation)

    @property
    def weights(self) -> Floats:
        """All weights, in the order of `layout`."""
        return np.concatenate(self.layers, axis=None)

    def outputs(self, X: Floats) -> Floats:
        """Return the outputs, with a row for each row of X."""
        Y = np.empty((len(X), len(self.layers[-1])))
        for rows in row_blocks(len(X), len(self.layers[0])):
            Y[rows] = forward(self.layers, self.activation, with_ones(X[rows]))[1].T
        return Y

    def reading(self, mean: Floats, scale: Floats) -> Network:
        """Return the network that gives for x what this one gives for (x - mean) / scale."""
        return Network([_reading(self.layers[0], mean, scale), *self.layers[1:]], self.activation)

    def answering(self, mean: Floats, scale: Floats) -> Network:
        """Return the network that gives y * scale + mean where this one gives y."""
        last = self.layers[-1] * scale[:, None]
        last[:, -1] += mean
        return Network([*self.layers[:-1], last], self.activation)

    def using(self, activation: str) -> Network:
        """Return the same function with another activation, by tanh(z) = 2 logistic(2z) - 1."""
        if activation == self.activation:
            return self
        gain, mean = (2.0, 0.5) if activation == "logistic" else (0.5, -1.0)
        layers = [self.layers[0], *(_reading(layer, mean, 1 / gain) for layer in self.layers[1:])]
        return Network([*(gain * layer for layer in layers[:-1]), layers[-1]], activation)

    def ignoring(self, inputs: Bools, row: Floats) -> Network:
        """Return the network that takes some inputs to be as in ``row``, whatever they are.

        The weights of an input that never varied were not put to the test, and could be anything.
        """
        first = self.layers[0].copy()
        first[:, -1] += first[:, :-1] @ (row * inputs)
        first[:, :-1][:, inputs] = 0.0
        return Network([first, *self.layers[1:]], self.activation)

    def giving(self, outputs: Bools, row: Floats) -> Network:
        """Return the network that gives some outputs exactly as in ``row``."""
        last = self.layers[-1].copy()
        last[outputs, :-1], last[outputs, -1] = 0.0, row[outputs]
        return Network([*self.layers[:-1], last], self.activation)


def _reading(layer: Floats, mean: Floats | float, scale: Floats | float) -> Floats:
    slopes = layer[:, :-1] / scale
    return np.column_stack([slopes, layer[:, -1] - (slopes * mean).sum(axis=1)])


def summed(networks: list[Network]) -> Network:
    """Return one network, with these side by side, that gives the sum of their outputs."""
    count, ones = len(networks), np.ones(len(networks[0].layers[-1]))
    return averaged(networks, np.full(count, 1 / count)).answering(0 * ones, count * ones)


def averaged(networks: list[Network], shares: Floats) -> Network:
    """Return one network, with the members side by side, that gives their weighted mean."""
    if len(networks) == 1:
        return networks[0]
    first, *middle, last = zip(*(network.layers for network in networks), strict=True)
    layers = [np.vstack(first)]
    for group in middle:
        biases = np.concatenate([layer[:, -1] for layer in group])
        layers.append(np.column_stack([block_diag(*(layer[:, :-1] for layer in group)), biases]))
    # Taken about the first, the mean of equal biases is exact, as a constant output must be.
    biases = last[0][:, -1] + shares @ [layer[:, -1] - last[0][:, -1] for layer in last]
    slopes = [share * layer[:, :-1] for share, layer in zip(shares, last, strict=True)]
    layers.append(np.column_stack([*slopes, biases]))
    return Network(layers, networks[0].activation)
