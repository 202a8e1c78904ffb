"""Follow the main function's statements, to find the steps between its input and its output."""

import re
from dataclasses import dataclass

import numpy as np

from annest._types import Floats
from annest.export._from_matlab.helpers import Call, checked_call
from annest.export._from_matlab.syntax import Function, quoted, read_matrix

# Statements that count samples or pack them into cells, and change no number.
_BOOKKEEPING = re.compile(
    r"""isCellX=iscell\(X\) | if~isCellX | if~isempty\(X\) | X=\{X\} | Y=cell2mat\(Y\)
    | TS=size\(X,2\) | Q=size\(\w+(\{1(,1)?\})?,[12]\) | Q=0 | forts=1:TS
    | Y=cell\(1,TS\) | [XA]f=cell\(\d+,0\)""",
    re.VERBOSE,
)
_CONSTANT = re.compile(r"(b\d+|[IL]W\d+_\d+|[xy]\d+_step\d+[._]\w+)\s*=(.*)", re.DOTALL)
_VARIABLE = r"\w+(?:\{1,ts\})?"
_ASSIGNMENT = re.compile(rf"({_VARIABLE})=(.+)")
_CALL = re.compile(r"(\w+_(?:apply|reverse))\((.+)\)")
_PROCESSED = re.compile(rf"({_VARIABLE})((?:,[\w.]+)+)")
_WEIGHTED = re.compile(rf"(?:(?:repmat\((b\d+),1,Q\)|(b\d+))\+)?([IL]W\d+_\d+)\*({_VARIABLE})")


@dataclass(frozen=True)
class Weighted:
    """A layer's weighted sums: ``matrix @ x + bias``."""

    name: str
    matrix: Floats
    bias: Floats


type Step = Weighted | Call | None  # None transposes the samples.


def trace(functions: dict[str, Function]) -> list[Weighted | Call]:
    """Return the steps that the first function takes, in order."""
    main = next(iter(functions.values()))
    _refuse_other_networks(main)
    source, result = main.inputs[0], main.outputs[0]
    if any(statement.code == "forts=1:TS" for statement in main.body):  # It loops over cells.
        source, result = source + "{1,ts}", result + "{1,ts}"

    constants: dict[str, Floats] = {}
    paths: dict[str, list[Step]] = {source: []}
    for statement in main.body:
        if _BOOKKEEPING.fullmatch(statement.code):
            continue
        if statement.conditional:
            raise _unknown(statement.text)
        if constant := _CONSTANT.fullmatch(statement.text):
            name = constant[1].replace(".", "_")
            constants[name] = read_matrix(constant[1], constant[2].strip())
            continue
        assignment = _ASSIGNMENT.fullmatch(statement.code)
        if not assignment or (path := _path(assignment[2], paths, constants, functions)) is None:
            raise _unknown(statement.text)
        paths[assignment[1]] = path
    if result not in paths:
        raise ValueError(f"it never sets its output, {result}")
    if None in paths[result][1:-1]:
        raise ValueError("it transposes the samples between two layers")
    return [step for step in paths[result] if step is not None]


def _path(
    expression: str,
    paths: dict[str, list[Step]],
    constants: dict[str, Floats],
    functions: dict[str, Function],
) -> list[Step] | None:
    """Return the steps from the input to an expression, or None if it is of no known form."""
    call: list[Step] = []
    if called := _CALL.fullmatch(expression):
        expression = called[2]
        arguments: list[str] = []
        if processed := _PROCESSED.fullmatch(expression):
            expression, arguments = processed[1], processed[2].split(",")[1:]
        call = [checked_call(called[1], arguments, constants, functions)]

    if weighted := _WEIGHTED.fullmatch(expression):
        bias_name, name, variable = weighted[1] or weighted[2], weighted[3], weighted[4]
        for needed in filter(None, [name, bias_name]):
            if needed not in constants:
                raise ValueError(f"it uses {needed} without setting it")
        matrix = constants[name]
        bias = constants[bias_name] if bias_name else np.zeros((len(matrix), 1))
        if bias.shape != (len(matrix), 1):
            raise ValueError(f"{bias_name} must be a column with a number for each row of {name}")
        steps: list[Step] = [Weighted(name, matrix, bias[:, 0])]
    else:
        variable = expression.removesuffix("'")
        steps = [] if variable == expression else [None]
    return [*paths[variable], *steps, *call] if variable in paths else None


def _refuse_other_networks(main: Function) -> None:
    """Name what a network has that a plain regressor cannot."""
    delays = [name for name in main.inputs[1:] if re.fullmatch(r"[xa]i\d*", name, re.IGNORECASE)]
    if delays:
        raise ValueError(
            f"the network has delays (its argument {delays[0]}), as a NARX or time-delay network "
            "does. For time series, see SlidingWindowForecaster"
        )
    for statement in main.body:
        if not (weights := re.match(r"([IL])W(\d+)_(\d+)", statement.text)):
            continue
        name, into, source = weights[0], int(weights[2]), int(weights[3])
        if weights[1] == "I" and source > 1:
            raise ValueError(f"the network has several input blocks ({name})")
        if into != (1 if weights[1] == "I" else source + 1):
            kind = "a feedback" if weights[1] == "L" and into <= source else "a skip"
            raise ValueError(f"the network has {kind} connection ({name})")
    if set(main.inputs[1:]) - {"~"} or set(main.outputs[1:]) - {"Xf", "Af"}:
        raise ValueError("the function has several input blocks or several output blocks")


def _unknown(text: str) -> ValueError:
    return ValueError(f"{quoted(text)} is no part of a plain network as genFunction writes it")
