"""The processing steps and activations that a network may call, such as ``mapminmax_apply``.

A file carries its own copy of each, which people edit. So a name is not taken on trust: the
function's arithmetic is worked out on a few numbers, and must agree with what the name means.
"""

import ast
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from annest._types import Floats
from annest.export._from_matlab.syntax import Function

#: annest's name for each activation that is read.
ACTIVATIONS = {"tansig_apply": "tanh", "logsig_apply": "logistic"}

# The settings that each known function needs.
_SETTINGS = {
    "tansig_apply": (),
    "logsig_apply": (),
    "purelin_apply": (),
    "removeconstantrows_apply": ("keep",),
    "mapminmax_apply": ("xoffset", "gain", "ymin"),
    "mapminmax_reverse": ("xoffset", "gain", "ymin"),
    "mapstd_apply": ("xoffset", "gain", "ymean"),
    "mapstd_reverse": ("xoffset", "gain", "ymean"),
}
_OPERATORS = {ast.Add: "plus", ast.Sub: "minus", ast.Mult: "times", ast.Div: "rdivide"}
_FUNCTIONS: dict[str, Any] = {
    "plus": np.add,
    "minus": np.subtract,
    "times": np.multiply,
    "rdivide": np.divide,
    "exp": np.exp,
    "tanh": np.tanh,
    "rows": lambda x, keep: x[keep],
}
# Numbers with no special relation to one another, to try a function on.
_PROBE = np.array([-7.3, -0.6, 0.2, 1.9, 11.0])
_PROBE_SETTINGS = {"xoffset": 0.37, "gain": 1.7, "ymin": -0.83, "ymean": 0.29, "keep": [3, 0]}
# No generated helper has a line a quarter as long. Longer ones could nest too deeply to parse.
_LONGEST_LINE = 200


@dataclass(frozen=True)
class Call:
    """A call of a known function, with its settings as vectors in the order of `_SETTINGS`."""

    name: str
    settings: tuple[Floats, ...]


def checked_call(
    name: str, arguments: list[str], constants: dict[str, Floats], functions: dict[str, Function]
) -> Call:
    """Return the call of ``name`` on a signal and further ``arguments``, if it is as it seems."""
    if name not in _SETTINGS:
        raise ValueError(
            f"the network uses {name}. Only tansig, logsig and linear layers can be read, with "
            "mapminmax, mapstd, and removeconstantrows on the inputs"
        )
    if name not in functions:
        raise ValueError(f"it calls {name} but does not define it, so it may have been cut short")
    # Newer files pass one structure, x1_step1. Older ones pass x1_step1_gain and its fellows.
    step = "_".join(re.split("[._]", arguments[0])[:2]) if arguments else ""
    settings = []
    for setting in _SETTINGS[name]:
        values = constants.get(f"{step}_{setting}")
        if values is None or (values.shape[1] > 1 and setting != "keep"):
            raise ValueError(f"{name} needs a column of numbers in {step}.{setting}")
        settings.append(values.ravel())
    if not _does_as_named(name, functions[name], step, arguments):
        raise ValueError(f"its {name} does not compute what MATLAB's does")
    return Call(name, tuple(settings))


def _does_as_named(name: str, function: Function, step: str, arguments: list[str]) -> bool:
    probes: dict[str, Any] = {setting: _PROBE_SETTINGS[setting] for setting in _SETTINGS[name]}
    variables: dict[str, Any] = {function.inputs[0]: _PROBE}
    for parameter, argument in zip(function.inputs[1:], arguments, strict=False):
        for setting, probe in probes.items():
            if argument == step:
                variables[f"{parameter}.{setting}"] = probe
            elif argument.replace(".", "_") == f"{step}_{setting}":
                variables[parameter] = probe
    try:
        with np.errstate(all="ignore"):
            for statement in function.body:
                target, expression = statement.code.split("=")
                variables[target] = _value(_parsed(expression), variables)
        result, expected = variables[function.outputs[0]], _meaning(name, *probes.values())
        return np.shape(result) == expected.shape and np.allclose(result, expected, 1e-13, 1e-15)
    except SyntaxError, LookupError, TypeError, ValueError:
        return False


def _meaning(name: str, *settings: Any) -> Floats:
    """Return what MATLAB's own function gives for `_PROBE`."""
    result: Floats
    match name.split("_"), settings:
        case ["tansig", _], _:
            result = np.tanh(_PROBE)
        case ["logsig", _], _:
            result = expit(_PROBE)
        case _, [keep]:
            result = _PROBE[keep]
        case [_, "apply"], [offset, gain, level]:
            result = (_PROBE - offset) * gain + level
        case [_, "reverse"], [offset, gain, level]:
            result = (_PROBE - level) / gain + offset
        case _:
            result = _PROBE
    return result


def _parsed(expression: str) -> ast.expr:
    """Parse elementwise arithmetic, which MATLAB spells nearly as Python does."""
    if len(expression) > _LONGEST_LINE or not re.fullmatch(
        r"[-+*/\w.,:@()]+", expression, re.ASCII
    ):
        raise ValueError(expression)
    expression = re.sub(r"bsxfun\(@(\w+),", r"\1(", expression)
    expression = re.sub(r"^(\w+)\(([\w.]+),:\)$", r"rows(\1,\2)", expression)
    return ast.parse(expression.replace(".*", "*").replace("./", "/"), mode="eval").body


def _value(node: ast.expr, variables: dict[str, Any]) -> Any:
    """Work out arithmetic on known variables. Nothing else is evaluated."""
    match node:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.Name() | ast.Attribute():
            return variables[ast.unparse(node)]
        case ast.UnaryOp(ast.USub(), operand):
            return np.negative(_value(operand, variables))
        case ast.BinOp(left, operator, right):
            name, operands = _OPERATORS[type(operator)], [left, right]
        case ast.Call(ast.Name(name), operands) if len(operands) == 2 - (name in ("exp", "tanh")):
            pass
        case _:
            raise ValueError(ast.unparse(node))
    return _FUNCTIONS[name](*(_value(operand, variables) for operand in operands))
