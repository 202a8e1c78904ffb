"""A model as a MATLAB function that needs no toolbox, and also runs in Octave."""

from typing import Any

import numpy as np

from annest._solvers.feedforward import Compress, Dense, Gaussian, Layer, Scale
from annest._types import Floats
from annest.export._description import describe
from annest.export._source import check_name, heading, indented, numbers, signal

_ACTIVATIONS = {
    "logistic": "{a} = 1 ./ (1 + exp(-{a}));",
    "tanh": "{a} = tanh({a});",
    "relu": "{a} = max({a}, 0);",
    "sine": "{a} = sin({a});",
    "threshold": "{a} = double({a} > 0);",
    "softmax": "{a} = exp({a} - max({a}, [], 2));\n{a} = {a} ./ sum({a}, 2);",
}
_RESERVED = """
    break case catch classdef continue do else elseif end for function global if otherwise parfor
    persistent return spmd switch try until while
    asinh double error exp max sin size sum tanh x y
"""


def to_matlab(model: Any, *, name: str = "annest_predict") -> str:
    """Write a fitted regressor as a function for MATLAB (R2016b or later) or Octave.

    The function takes a matrix with a row per sample, as annest does, and returns a row of outputs
    for each. Save it in a file with the function's name: ``annest_predict.m``.

    Parameters
    ----------
    model : LMMLPRegressor, GRNNRegressor, RBFNetworkRegressor, ELMRegressor or PSOSVR
        The fitted model.
    name : str, default="annest_predict"
        The function's name. MATLAB has a ``predict`` of its own.

    Returns
    -------
    str
        The source text.
    """
    check_name(name, "MATLAB", _RESERVED.split())
    described = describe(model, "source text")
    n_inputs = len(described.inputs)
    body = [
        *(f"{name} = {_literal(values)};" for name, values in described.constants.items()),
        "",
        f"if size(x, 2) ~= {n_inputs}",
        f"    error('x must have a row per sample, and {n_inputs} columns.');",
        "end",
        "x = double(x);",
        *(_statements(k, layer) for k, layer in enumerate(described.layers, 1)),
        f"y = {signal(len(described.layers))};",
    ]
    top = [f"function y = {name}(x)", *heading(described, "%", first_index=1), ""]
    return "\n".join([*top, *indented(body), "end\n"])


def _literal(values: Floats) -> str:
    rows = (f"    {numbers(row, ' ...\n        ')}\n" for row in np.atleast_2d(values))
    return f"[\n{''.join(rows)}]"


def _statements(k: int, layer: Layer) -> str:
    x, a = signal(k - 1), signal(k)
    match layer:
        case Scale():
            return f"{a} = ({x} - offset_{k}) .* factor_{k};"
        case Compress():
            return f"{a} = compressed_{k} .* asinh({x}) + (1 - compressed_{k}) .* {x};"
        case Gaussian():
            return (
                f"{a} = 0;\n"
                f"for j = 1:size({x}, 2)\n"
                f"    {a} = {a} + ({x}(:, j) - centers_{k}(:, j)') .^ 2;\n"
                "end\n"
                f"{a} = exp(-{a} / 2);"
            )
        case Dense(weights, _, activation):
            terms = "".join(f" + {signal(s)} * weights_{k}_{s}'" for s in weights)
            lines = [f"{a} = bias_{k}{terms};"]
            if activation != "identity":
                lines.append(_ACTIVATIONS[activation].format(a=a))
            return "\n".join(lines)
