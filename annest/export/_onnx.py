"""A model as an ONNX graph."""

import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
lazy from onnx import ModelProto

from annest._checks import check_option
from annest._display import import_extra
from annest._solvers.feedforward import Compress, Dense, Gaussian, Layer, Scale
from annest._solvers.gaussian import WILD
from annest.export._description import describe

# An alias is evaluated only on demand, so the signature can be read where onnx is absent.
type Model = ModelProto

# The operator set of 2020 and its file version: old enough for any runtime in use.
_OPSET, _IR_VERSION = 13, 7
# A protocol buffer holds under 2 GiB, and a number takes 8 bytes.
_MAX_NUMBERS = 250_000_000
_OPERATORS = {
    "identity": "Identity",
    "logistic": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "sine": "Sin",
    "softmax": "Softmax",
}


def to_onnx(model: Any, *, dtype: DTypeLike = "float32") -> Model:
    """Convert a fitted regressor to an ONNX model of standard operators.

    Its input ``X`` has shape (n_samples, n_features), and its output ``y`` has shape
    (n_samples, n_outputs). The inputs' names are in its metadata, as JSON under ``"inputs"``.

    Parameters
    ----------
    model : LMMLPRegressor, GRNNRegressor, RBFNetworkRegressor, ELMRegressor or PSOSVR
        The fitted model.
    dtype : {"float32", "float64"}, default="float32"
        The type of ``X`` and ``y``. In between the graph always works in float64, since smooth
        fits have large weights that cancel.

    Returns
    -------
    onnx.ModelProto
        Write it to a file with ``onnx.save``.
    """
    check_option("dtype", np.dtype(dtype).name, ("float32", "float64"))
    described = describe(model, "an ONNX file", _MAX_NUMBERS)
    onnx = import_extra("onnx", "to_onnx")
    helper, outer_type = onnx.helper, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    graph = _Graph(onnx)
    signals = [graph.apply("Cast", "X", to=onnx.TensorProto.DOUBLE)]
    for layer in described.layers:
        signals.append(_add_layer(graph, layer, signals))
    graph.nodes.append(helper.make_node("Cast", signals[-1:], ["y"], to=outer_type))

    inputs = helper.make_tensor_value_info("X", outer_type, ["n_samples", len(described.inputs)])
    outputs = helper.make_tensor_value_info("y", outer_type, ["n_samples", described.n_outputs])
    result: Model = helper.make_model(
        helper.make_graph(graph.nodes, described.kind, [inputs], [outputs], graph.constants),
        producer_name="annest",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    helper.set_model_props(result, {"inputs": json.dumps(described.inputs)})
    return result


class _Graph:
    """The nodes and constants of a graph that is being built."""

    def __init__(self, onnx: Any) -> None:
        self.onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def apply(self, operator: str, *operands: ArrayLike, **attributes: Any) -> str:
        """Add a node, whose operands are earlier results or constants, and name its result."""
        names = [x if isinstance(x, str) else self._constant(x) for x in operands]
        result = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, values: ArrayLike) -> str:
        name, array = f"constant_{len(self.constants)}", np.asarray(values)
        array = array.astype({"b": bool, "i": np.int64, "f": np.float64}[array.dtype.kind])
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name


def _add_layer(graph: _Graph, layer: Layer, signals: list[str]) -> str:
    apply, x = graph.apply, signals[-1]
    match layer:
        case Scale(offset, factor):
            return apply("Mul", apply("Sub", x, offset), factor)
        case Compress(compressed):
            # Runtimes have Asinh for float32 only.
            root = apply("Sqrt", apply("Add", apply("Mul", x, x), 1.0))
            asinh = apply(
                "Mul", apply("Sign", x), apply("Log", apply("Add", apply("Abs", x), root))
            )
            return apply("Where", compressed, asinh, x)
        case Gaussian(centers):
            if np.abs(centers).max() > WILD:  # Expanding the square would cancel their digits.
                gaps = apply("Sub", apply("Unsqueeze", x, [1]), centers)
                squares = apply("ReduceSumSquare", gaps, axes=[2], keepdims=0)
            else:
                squares = apply("Gemm", x, -2 * centers.T, (centers**2).sum(axis=1))
                squares = apply("Add", squares, apply("ReduceSumSquare", x, axes=[1]))
            return apply("Exp", apply("Mul", squares, -0.5))
        case Dense(weights, bias, activation):
            z: ArrayLike = bias
            for source, matrix in weights.items():
                z = apply("Gemm", signals[source], matrix.T, z)
            if activation == "threshold":
                return apply("Relu", apply("Sign", z))
            return apply(_OPERATORS[activation], z)
