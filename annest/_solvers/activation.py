"""The two sigmoid activations."""

import numpy as np

from annest._types import Floats


def activate(z: Floats, activation: str) -> Floats:
    """Apply ``"tanh"`` or ``"logistic"`` in place, the latter as (1 + tanh(z / 2)) / 2."""
    if activation == "tanh":
        return np.tanh(z, out=z)
    z *= 0.5
    np.tanh(z, out=z)
    z += 1.0
    z *= 0.5
    return z
