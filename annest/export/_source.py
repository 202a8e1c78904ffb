"""What the exports to Python, C and MATLAB share."""

import re
from collections.abc import Collection, Iterable
from itertools import batched

from annest._types import Floats
from annest.export._description import Description

# C99 promises lines of only 4,095 characters. Four numbers of 17 digits also fit a screen.
_NUMBERS_A_LINE = 4
# The longest name that C99 and MATLAB are sure to take whole.
_LONGEST_NAME = 63


def check_name(name: str, language: str, reserved: Collection[str]) -> None:
    """Refuse a function name that the language, or the function's own code, would trip over."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)):
        raise ValueError(f"name must be a letter, then letters, digits or _; got {name!r}.")
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"name must have at most {_LONGEST_NAME} characters, got {len(name)}.")
    if name in reserved:
        raise ValueError(f"name={name!r} already has a meaning in {language}. Choose another.")


def heading(model: Description, mark: str, first_index: int = 0) -> list[str]:
    """Return comment lines that say what the model is and list its inputs.

    ``repr`` escapes line breaks and ends each name in a quote, so that no name can end its comment
    or, with a last backslash, carry it on to the next line.
    """
    outputs = "1 output" if model.n_outputs == 1 else f"{model.n_outputs} outputs"
    lines = [
        f"A fitted {model.kind} with {outputs}, exported by annest.",
        "Inputs and outputs are in the units of the training data. The inputs, in order:",
        *(f"  {i}: {name!r}" for i, name in enumerate(model.inputs, first_index)),
    ]
    return [f"{mark} {line}" for line in lines]


def numbers(values: Floats, line_break: str) -> str:
    """Write a vector so that it reads back exactly, with commas and a few numbers on each line."""
    lines = batched(map(repr, values.tolist()), _NUMBERS_A_LINE, strict=False)
    return f",{line_break}".join(map(", ".join, lines))


def signal(number: int) -> str:
    """Name the variable that holds a signal."""
    return f"a{number}" if number else "x"


def indented(blocks: Iterable[str]) -> list[str]:
    """Split blocks of code into lines, and indent them by one level."""
    return [f"    {line}" if line else "" for block in blocks for line in block.split("\n")]
