"""A model as a Python function that needs only the standard library."""

import builtins
import keyword
from typing import Any

from annest._solvers.feedforward import Compress, Dense, Gaussian, Layer, Scale
from annest._types import Floats
from annest.export._description import describe
from annest.export._source import check_name, heading, indented, numbers, signal

# The logistic function is written through tanh, which cannot overflow.
_ACTIVATIONS = {
    "logistic": "0.5 + 0.5 * math.tanh(z / 2)",
    "tanh": "math.tanh(z)",
    "relu": "max(z, 0.0)",
    "sine": "math.sin(z)",
    "threshold": "float(z > 0)",
}


def to_python(model: Any, *, name: str = "predict") -> str:
    """Write a fitted regressor as a Python function that needs only the standard library.

    The function takes one row, as a sequence of numbers in the order of the training columns. It
    returns a number, or a list of them for several outputs.

    Parameters
    ----------
    model : LMMLPRegressor, GRNNRegressor, RBFNetworkRegressor, ELMRegressor or PSOSVR
        The fitted model.
    name : str, default="predict"
        The function's name.

    Returns
    -------
    str
        The source text.

    Examples
    --------
    >>> from annest import GRNNRegressor
    >>> from annest.export import to_python
    >>> model = GRNNRegressor(bandwidth=0.4).fit([[0], [1]], [10, 20])
    >>> module = {}
    >>> exec(to_python(model), module)
    >>> round(module["predict"]([0.5]), 6)
    15.0
    """
    check_name(name, "Python", {"math", *keyword.kwlist, *dir(builtins)})
    described = describe(model, "source text")
    n_inputs, last = len(described.inputs), signal(len(described.layers))
    body = [
        *(f"{name} = {_literal(values)}" for name, values in described.constants.items()),
        "",
        "def dot(u, v):\n    return sum(a * b for a, b in zip(u, v))\n",
        "x = [float(value) for value in row]",
        f"if len(x) != {n_inputs} or not all(map(math.isfinite, x)):",
        f'    raise ValueError("The row must hold {n_inputs} finite numbers.")',
        *(_statements(k, layer) for k, layer in enumerate(described.layers, 1)),
        f"return {last}[0]" if described.n_outputs == 1 else f"return {last}",
    ]
    top = [*heading(described, "#"), "", "import math", "", "", f"def {name}(row):"]
    return "\n".join([*top, *indented(body), ""])


def _literal(values: Floats) -> str:
    """Write an array as tuples, which Python builds once and not at every call."""
    if values.ndim == 1:
        return f"(\n    {numbers(values, '\n    ')},\n)"
    return "(\n" + "".join(f"    ({numbers(row, '\n     ')},),\n" for row in values) + ")"


def _statements(k: int, layer: Layer) -> str:
    x, a = signal(k - 1), signal(k)
    match layer:
        case Scale():
            return f"{a} = [(v - o) * f for v, o, f in zip({x}, offset_{k}, factor_{k})]"
        case Compress():
            return f"{a} = [math.asinh(v) if c else v for v, c in zip({x}, compressed_{k})]"
        case Gaussian():
            return (
                f"{a} = ([v - c for v, c in zip({x}, center)] for center in centers_{k})\n"
                f"{a} = [math.exp(-dot(gap, gap) / 2) for gap in {a}]"
            )
        case Dense(weights, _, activation):
            terms = "".join(f" + dot(weights_{k}_{s}[i], {signal(s)})" for s in weights)
            lines = [f"{a} = [b{terms} for i, b in enumerate(bias_{k})]"]
            if activation == "softmax":
                lines += [
                    f"peak = max({a})",
                    f"{a} = [math.exp(z - peak) for z in {a}]",
                    f"total = sum({a})",
                    f"{a} = [share / total for share in {a}]",
                ]
            elif activation != "identity":
                lines.append(f"{a} = [{_ACTIVATIONS[activation]} for z in {a}]")
            return "\n".join(lines)
