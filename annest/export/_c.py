"""A model as a C99 function that needs only ``math.h``."""

from typing import Any

from annest._solvers.feedforward import Compress, Dense, Gaussian, Layer, Scale, width
from annest._types import Floats
from annest.export._description import describe
from annest.export._source import check_name, heading, indented, numbers, signal

# The logistic function is written through tanh, which cannot overflow.
_ACTIVATIONS = {
    "identity": "z",
    "logistic": "0.5 + 0.5 * tanh(z / 2)",
    "tanh": "tanh(z)",
    "relu": "z < 0 ? 0 : z",
    "sine": "sin(z)",
    "threshold": "z > 0",
}
_RESERVED = """
    auto break case char const continue default do double else enum extern float for goto if inline
    int long register restrict return short signed sizeof static struct switch typedef union
    unsigned void volatile while main asinh exp sin tanh
"""


def to_c(model: Any, *, name: str = "predict") -> str:
    """Write a fitted regressor as the C99 function ``void predict(const double *x, double *y)``.

    It reads one row from ``x``, in the order of the training columns, and writes each output to
    ``y``. It allocates nothing and keeps no state, so threads may share it. Link with ``-lm``.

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
    """
    check_name(name, "C", _RESERVED.split())
    described = describe(model, "source text")
    layers = described.layers
    widths = [len(described.inputs), *map(width, layers)]
    body = [*(_declaration(name, values) for name, values in described.constants.items()), ""]
    for k, layer in enumerate(layers[:-2], 1):
        body += [f"double {signal(k)}[{widths[k]}];"]
        body += [_loop("i", widths[k], [*_unit(k, layer, widths), f"{signal(k)}[i] = unit;"])]
    body += _last_two_layers(layers, widths)
    top = [*heading(described, "//"), "", "#include <math.h>", ""]
    return "\n".join(
        [*top, f"void {name}(const double *x, double *y)", "{", *indented(body), "}\n"]
    )


def _last_two_layers(layers: list[Layer], widths: list[int]) -> list[str]:
    """Add each unit of the last hidden layer to the outputs as soon as it is known.

    That layer may have a unit per training row, too many for the stack of a small controller.
    """
    *_, hidden, output = layers
    assert isinstance(output, Dense)
    k, n_outputs = len(layers), widths[-1]
    start = [f"double sums[{n_outputs}] = {{0}};"]
    each = _unit(k - 1, hidden, widths)
    total = f"double z = bias_{k}[i] + sums[i];"
    if isinstance(hidden, Dense) and hidden.activation == "softmax":
        # Exponents are taken from the largest so far, so that they neither overflow nor all vanish.
        start.append("double peak = -HUGE_VAL, total = 0;")
        rescale = ["total *= shrink;", _loop("j", n_outputs, ["sums[j] *= shrink;"]), "peak = z;"]
        each += ["if (z > peak) {", *indented(["const double shrink = exp(peak - z);", *rescale])]
        each += ["}", "const double unit = exp(z - peak);", "total += unit;"]
        total = f"double z = bias_{k}[i] + sums[i] / total;"
    each.append(_loop("j", n_outputs, [f"sums[j] += weights_{k}_{k - 1}[j][i] * unit;"]))
    direct = [_weighted_sum(k, source, widths) for source in output.weights if source != k - 1]
    return [
        *start,
        _loop("i", widths[k - 1], each),
        _loop("i", n_outputs, [total, *direct, "y[i] = z;"]),
    ]


def _unit(k: int, layer: Layer, widths: list[int]) -> list[str]:
    """Return statements that set ``unit`` to unit i of a layer; for a softmax, only its sum z."""
    x, lines = signal(k - 1), []
    match layer:
        case Scale():
            value = f"({x}[i] - offset_{k}[i]) * factor_{k}[i]"
        case Compress():
            value = f"compressed_{k}[i] > 0 ? asinh({x}[i]) : {x}[i]"
        case Gaussian():
            square = [f"const double gap = {x}[j] - centers_{k}[i][j];", "z += gap * gap;"]
            lines, value = ["double z = 0;", _loop("j", widths[k - 1], square)], "exp(-z / 2)"
        case Dense(weights, _, activation):
            lines = [f"double z = bias_{k}[i];", *(_weighted_sum(k, s, widths) for s in weights)]
            if activation == "softmax":
                return lines
            value = _ACTIVATIONS[activation]
    return [*lines, f"const double unit = {value};"]


def _weighted_sum(k: int, source: int, widths: list[int]) -> str:
    return _loop("j", widths[source], [f"z += weights_{k}_{source}[i][j] * {signal(source)}[j];"])


def _loop(index: str, count: int, body: list[str]) -> str:
    start = f"for (long {index} = 0; {index} < {count}; {index}++) {{"
    return "\n".join([start, *indented(body), "}"])


def _declaration(name: str, values: Floats) -> str:
    if values.ndim == 1:
        rows = f"    {numbers(values, '\n    ')}\n"
    else:
        rows = "".join(f"    {{{numbers(row, '\n     ')}}},\n" for row in values)
    shape = "".join(f"[{length}]" for length in values.shape)
    return f"static const double {name}{shape} = {{\n{rows}}};"
