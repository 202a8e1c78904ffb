"""Check weights that were trained elsewhere, and make a network of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from annest._checks import check_finite, check_option
from annest._solvers.mlp.algebra import Network
from annest._types import Floats

type Range = tuple[ArrayLike, ArrayLike] | None

_NAMES = {"logistic": "logistic", "tanh": "tanh", "logsig": "logistic", "tansig": "tanh"}


def activation_named(name: str) -> str:
    """Return annest's name for an activation, given that or MATLAB's."""
    check_option("activation", name, _NAMES)
    return _NAMES[name]


def imported_network(
    coefs: Sequence[ArrayLike],
    intercepts: Sequence[ArrayLike],
    activation: str,
    x_range: Range,
    y_range: Range,
) -> Network:
    """Return the network in the caller's units, with any min-max scaling folded in."""
    if len(coefs) != len(intercepts) or len(coefs) < 2:
        raise ValueError(
            "coefs and intercepts must each hold one array per hidden layer and one for the "
            f"output; got {len(coefs)} and {len(intercepts)}."
        )
    layers: list[Floats] = []
    for depth, (coef, intercept) in enumerate(zip(coefs, intercepts, strict=True)):
        bias, slopes = np.ravel(intercept).astype(np.float64), np.array(coef, dtype=np.float64)
        if slopes.ndim < 2:  # Files drop an axis of length one.
            slopes = slopes.reshape((-1, 1) if len(bias) == 1 else (1, -1))
        wanted = (len(layers[-1]) if layers else len(slopes), len(bias))
        if slopes.shape != wanted:
            raise ValueError(
                f"coefs[{depth}] has shape {slopes.shape}, but it needs a row per input of the "
                f"layer and a column for each of its {len(bias)} intercepts. MATLAB's IW and LW "
                "must be transposed."
            )
        check_finite(f"coefs[{depth}]", slopes)
        check_finite(f"intercepts[{depth}]", bias)
        layers.append(np.column_stack([slopes.T, bias]))
    network = Network(layers, activation)
    sizes = network.layout.sizes
    network = network.reading(*_midpoint_and_reach("x_range", x_range, sizes[0]))
    return network.answering(*_midpoint_and_reach("y_range", y_range, sizes[-1]))


def _midpoint_and_reach(name: str, given: Range, n_columns: int) -> tuple[Floats, Floats]:
    if given is None:
        return np.zeros(n_columns), np.ones(n_columns)
    ends = [np.ravel(end).astype(np.float64) for end in given]
    if [len(end) for end in ends] != [n_columns] * 2:
        raise ValueError(f"{name} must be (minima, maxima), each of length {n_columns}.")
    low, high = ends
    if not np.all((low < high) & np.isfinite(high - low)):
        raise ValueError(
            f"Each minimum in {name} must be finite and below its maximum. Leave constant "
            "columns out, as MATLAB's removeconstantrows does."
        )
    return (low + high) / 2, (high - low) / 2
