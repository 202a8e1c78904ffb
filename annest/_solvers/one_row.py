"""Fitted models as functions of one row, in as few numpy calls as can be.

A recursive forecast is a chain of one-row predictions, which cost little but the calls around
them. Each function here takes a row with a 1 appended, for the biases, and checks nothing.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from annest._solvers.gaussian import LOWEST_EXPONENT, WILD, squared_norms
from annest._types import Floats

type RowFunction = Callable[[Floats], Any]


def network_function(
    coefs: list[Floats], intercepts: list[Floats], activation: str, direct: Floats | None = None
) -> RowFunction:
    """Return a pass through sigmoid layers to one output, to which ``direct`` weights may add."""
    layers = [np.vstack(pair) for pair in zip(coefs, intercepts, strict=True)]
    if activation == "logistic":  # logistic(z) = (1 + tanh(z / 2)) / 2
        for below, above in pairwise(layers):
            below /= 2
            above[:-1] /= 2
            above[-1] += above[:-1].sum(axis=0)
    # Each hidden layer gets a last unit with no activation. It passes the 1 on, or with direct
    # weights their sum and the output's bias.
    *hidden, output = layers
    passed = [np.eye(1, len(layer), len(layer) - 1)[0] for layer in hidden]
    if direct is not None:
        passed[0], output[-1] = np.append(direct, output[-1]), 1.0
    sums = [np.empty(layer.shape[1] + 1) for layer in hidden]
    steps: list[tuple[Any, Floats, Floats]] = [
        (np.vstack([layer.T, last]).dot, own, own[:-1])
        for layer, last, own in zip(hidden, passed, sums, strict=True)
    ]
    total_of, tanh = output[:, 0].copy().dot, np.tanh

    def predict(row: Floats) -> Any:
        for sums_of, own, units in steps:
            row = sums_of(row, own)
            tanh(units, units)
        return total_of(row)

    return predict


def gaussian_function(
    origin: Floats, stretch: Floats, centers: Floats, coef: Floats, intercept: float
) -> RowFunction | None:
    """Return ``intercept + Σ coef · exp(-|(row - origin) * stretch - centre|² / 2)``.

    None if a centre lies so far out that expanding the square would cancel away its digits.
    """
    if np.abs(centers).max(initial=0) > WILD:
        return None
    keys = np.column_stack([centers, -0.5 * squared_norms(centers)])
    origin, stretch, units = np.append(origin, 0.0), np.append(stretch, 1.0), np.empty(len(coef))

    def predict(row: Floats) -> Any:
        z = (row - origin) * stretch
        np.subtract(keys.dot(z, units), (z.dot(z) - 1) / 2, units)
        return coef.dot(np.exp(np.maximum(units, LOWEST_EXPONENT, out=units), units)) + intercept

    return predict
