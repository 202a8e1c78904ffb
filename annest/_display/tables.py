"""Results that print as a table, show in notebooks and convert to a data frame."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from annest._display.extras import import_extra

#: Characters in a line of a terminal.
SCREEN_WIDTH = 80
_MAX_ROWS = 60  # A longer table shows only its ends, as in pandas.


@dataclass(frozen=True)
class Table:
    """Named columns of equal length, with a title above and notes below.

    With a ``width``, plain text is kept to that many characters a line: the title and notes are
    wrapped, and columns that do not fit continue below, beside a copy of the first.
    """

    columns: Mapping[str, Iterable[Any]]
    title: str = ""
    notes: tuple[str, ...] = ()
    width: int | None = None

    def text(self) -> str:
        """Lay the table out in aligned plain text."""
        first, *others = zip(*self._cells(), strict=True)
        margin = [cell.ljust(max(map(len, first))) for cell in first]
        blocks = [margin]
        for column in others:
            size = 2 + max(map(len, column))
            if self.width and len(blocks[-1][0]) + size > self.width and blocks[-1] is not margin:
                blocks.append(margin)
            blocks[-1] = [a + b.rjust(size) for a, b in zip(blocks[-1], column, strict=True)]
        parts = [self._wrapped(self.title), "\n\n".join(map("\n".join, blocks))]
        return "\n".join(filter(None, [*parts, *map(self._wrapped, self.notes)]))

    def html(self) -> str:
        """Lay the table out in HTML, with every name and cell escaped."""

        def tagged(tag: str, texts: Iterable[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts if text or tag != "p")

        head, *rows = self._cells()
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        return (
            f"<div>{tagged('p', [self.title])}<table><thead><tr>{tagged('th', head)}</tr></thead>"
            f"<tbody>{body}</tbody></table>{tagged('p', self.notes)}</div>"
        )

    def frame(self) -> Any:
        """Return the columns, unrounded, as a pandas data frame."""
        return import_extra("pandas", "to_frame()").DataFrame(dict(self.columns))

    def _wrapped(self, text: str) -> str:
        if not self.width:
            return text
        return "\n".join(textwrap.fill(line, self.width) for line in text.splitlines())

    def _cells(self) -> list[list[str]]:
        """Return the header and the rows as text, without the middle of a long table."""
        rows = list(zip(*self.columns.values(), strict=True))
        if len(rows) > _MAX_ROWS:
            rows = [*rows[:10], ("...",) * len(self.columns), *rows[-10:]]
        return [[format_cell(cell) for cell in row] for row in [tuple(self.columns), *rows]]


def format_cell(value: object) -> str:
    """Write a float to four significant digits, a missing one as a dash, the rest as it is."""
    if not isinstance(value, float | np.floating):
        return str(value)
    if np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e12 else f"{value:.4g}"


class Report(ABC):
    """A result that is shown as a table. A dataclass that inherits this needs ``repr=False``."""

    @abstractmethod
    def _table(self) -> Table:
        """Return what is shown."""

    def to_frame(self) -> Any:
        """Return the result as a pandas data frame."""
        return self._table().frame()

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()
