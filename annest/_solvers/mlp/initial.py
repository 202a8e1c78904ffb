"""First weights."""

from itertools import pairwise
from math import ceil

import numpy as np

from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.network import Layout

# The slope, per standard deviation, of a unit that faces along one input: a step that is mostly
# over within one deviation.
_AXIS_SLOPE = 2.0
_AXIS_SHARE = 0.6


def uniform(layout: Layout, rng: np.random.Generator) -> Network:
    """Draw every weight from [-0.5, 0.5]."""
    return Network([rng.uniform(-0.5, 0.5, shape) for shape in layout.shapes], layout.activation)


def nguyen_widrow(sizes: tuple[int, ...], rng: np.random.Generator, gain: float = 0.5) -> Network:
    """Spread the active regions of tanh units over standardised inputs (Nguyen and Widrow, 1990).

    The output layer starts near zero, so that the first step is nearly a linear fit.
    """
    layers = []
    for n_inputs, n_units in pairwise(sizes[:-1]):
        steepness = gain * 0.7 * n_units ** (1 / n_inputs)
        slopes = rng.standard_normal((n_units, n_inputs))
        # The rule is for inputs on [-1, 1]; standardised, such inputs reach √3.
        slopes *= steepness / np.sqrt(3 * np.sum(slopes**2, axis=1, keepdims=True))
        centres = rng.permutation(2 * np.arange(n_units) + 1 - n_units) / n_units
        layers.append(np.column_stack([slopes, steepness * centres]))
    output = rng.uniform(-0.1, 0.1, (sizes[-1], sizes[-2] + 1)) / np.sqrt(sizes[-2])
    return Network([*layers, output], "tanh")


def along_axes(sizes: tuple[int, ...], rng: np.random.Generator) -> Network:
    """Start like `nguyen_widrow`, but with most of the first layer facing along single inputs.

    Effects in tables often belong to one column. A weak one that starts without a unit of its own
    tends to be penalised away before the strong ones are fitted well enough for it to show.
    """
    network = nguyen_widrow(sizes, rng, gain=1.2)
    n_inputs, n_units = sizes[0], ceil(_AXIS_SHARE * (sizes[1] - 1))
    units = network.layers[0][:n_units]
    units[:, :-1] *= 0.3
    units[np.arange(n_units), np.resize(rng.permutation(n_inputs), n_units)] = _AXIS_SLOPE
    units[:, -1] = _AXIS_SLOPE * rng.uniform(-1.5, 1.5, n_units)
    return network
