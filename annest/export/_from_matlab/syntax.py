"""The little of MATLAB's syntax that generated files use: functions, statements and matrices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from annest._types import Floats

_HEADER = re.compile(r"function(?:\[([\w,]+)\]|(\w+))=(\w+)\(([\w,~]*)\)")
# A whole matrix is one token, so that its semicolons end no statement.
_TOKEN = re.compile(r"\[[^\[\]]*\]|[\[\](){};,\n]")


@dataclass(frozen=True)
class Statement:
    """A statement without its comments, and whether it lies inside an ``if``."""

    text: str
    conditional: bool

    @property
    def code(self) -> str:
        """The text without spaces, which matter only inside a matrix."""
        return "".join(self.text.split())


@dataclass(frozen=True)
class Function:
    """A function's signature, and its statements other than ``else`` and ``end``."""

    inputs: list[str]
    outputs: list[str]
    body: list[Statement] = field(default_factory=list)


def read_functions(text: str) -> dict[str, Function]:
    """Return a file's functions by name. The first is the main one."""
    functions: dict[str, Function] = {}
    blocks: list[str] = []
    for line in _statements(_without_comments(text)):
        word = re.split(r"\W", line, maxsplit=1)[0]
        if not blocks:
            code = "".join(line.split())
            if not (header := _HEADER.fullmatch(code)):
                raise ValueError(f"expected the first line of a function, found {quoted(line)}")
            several, one, name, inputs = header.groups()
            if name in functions:
                raise ValueError(f"it defines {name} twice")
            function = functions[name] = Function(inputs.split(","), (several or one).split(","))
            blocks.append("function")
        elif line == "end":
            blocks.pop()
        elif line != "else" or blocks[-1] != "if":
            function.body.append(Statement(line, "if" in blocks))
            if word in ("if", "for"):
                blocks.append(word)
    if blocks or not functions:
        raise ValueError("it stops before the end of a function, so it may have been cut short")
    return functions


def read_matrix(name: str, text: str) -> Floats:
    """Read a number, or ``[ ... ]`` with ``;`` or a new line between rows."""
    inside = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    if stray := re.search(r"[^-+\d.eE\s,;]+", inside, re.ASCII):
        raise ValueError(f"{name} must hold only finite numbers, but has {quoted(stray[0])}")
    rows = [cells for row in re.split("[;\n]", inside) if (cells := row.replace(",", " ").split())]
    if len(set(map(len, rows))) != 1:
        raise ValueError(f"{name} is empty, or its rows differ in length")
    try:
        matrix = np.array(rows, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"{name} holds something that is not a number ({error})") from None
    if not np.isfinite(matrix).all() or (inside == text and matrix.size > 1):
        raise ValueError(f"{name} must be a finite number or a matrix of them")
    return matrix


def quoted(text: str) -> str:
    """Quote the start of some text, for a message."""
    return repr(text if len(text) <= 70 else f"{text[:70]}...")


def _without_comments(text: str) -> str:
    """Drop comments, and join the lines that ``...`` continues."""
    kept, depth = [], 0
    for line in text.split("\n"):
        if line.strip() == "%{":
            depth += 1
        elif depth:
            depth -= line.strip() == "%}"
        else:
            code, continued, _ = line.partition("%")[0].partition("...")
            kept.append(code + (" " if continued else "\n"))
    return "".join(kept)


def _statements(code: str) -> Iterator[str]:
    """Cut code at each comma, semicolon and line end that lies outside all brackets."""
    start, depth = 0, 0
    for token in _TOKEN.finditer(code + "\n"):
        mark = token[0]
        depth += (mark in ("(", "{", "[")) - (mark in (")", "}", "]"))
        if depth == 0 and mark in (";", ",", "\n"):
            if statement := code[start : token.start()].strip():
                yield statement
            start = token.end()
    if depth:
        raise ValueError(
            f"a bracket in {quoted(code[start:].strip())} has no partner, so the file may have "
            "been cut short"
        )
