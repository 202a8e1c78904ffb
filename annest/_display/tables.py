"""Results that print as a table, show in notebooks and convert to a data frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from annest._display.extras import import_extra

_MAX_ROWS = 60


@dataclass(frozen=True)
class Table:
    """Named columns of equal length, with a title above and notes below."""

    columns: Mapping[str, Iterable[Any]]
    title: str = ""
    notes: tuple[str, ...] = ()

    def text(self) -> str:
        """Lay the table out in aligned plain text."""
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        return "\n".join(filter(None, [self.title, *lines, *self.notes]))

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
