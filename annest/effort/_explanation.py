"""The reasons for effort estimates, as a table and a plot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annest._checks import check_integer
from annest._display import Report, Table, axes_for, literal
from annest._display.tables import format_cell
from annest._frames import Column
from annest._types import Axes, Floats

_MAX_NOTES = 10


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Report):
    """Why projects got their estimates; returned by `EffortRegressor.explain`.

    The tables below are data frames with the caller's labels if X was one, and otherwise arrays.

    Attributes
    ----------
    estimate : ndarray of shape (n_samples,)
        What `predict` gives: ``base`` times the product of a row of ``factors``.
    base : float
        The estimate for a typical past project.
    factors : table of shape (n_samples, n_inputs)
        What each input multiplies the estimate by. It is 1 where the input is typical.
    similar : table of shape (n_samples, n_similar)
        The row labels of the most similar past projects, nearest first.
    similar_efforts : table of shape (n_samples, n_similar)
        The effort that those took.
    outside : table of shape (n_samples, n_inputs)
        True where an input is beyond the history's range, or is a new category.
    typical : dict
        The typical project: each input's median, or its commonest category.
    """

    estimate: Floats
    base: float
    factors: Any
    similar: Any
    similar_efforts: Any
    outside: Any
    typical: dict[Any, str | float]
    _columns: list[Column]
    _names: NDArray[Any]
    _similar_names: NDArray[Any]

    def plot(self, ax: Axes | None = None, *, row: int = 0, n_inputs: int = 10) -> Axes:
        """Draw the steps from a typical project's effort to one project's estimate.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        row : int, default=0
            The project's position among those explained.
        n_inputs : int, default=10
            How many of the strongest inputs get a bar. The others share one.

        Returns
        -------
        matplotlib Axes
        """
        check_integer("n_inputs", n_inputs)
        factors, outside = np.asarray(self.factors)[row], np.asarray(self.outside)[row]
        order = _telling(factors, outside)
        shown = [j for rank, j in enumerate(order) if rank < n_inputs or outside[j]]
        shown = order if len(order) == len(shown) + 1 else shown
        labels = [
            f"{self._columns[j].label} = {_as_typed(self._columns[j].cell(row))}"
            + (" (outside the history)" if outside[j] else "")
            for j in shown
        ]
        steps = factors[shown]
        if len(order) > len(shown):
            labels.append(f"{len(order) - len(shown)} more")
            steps = np.append(steps, factors.prod() / steps.prod())
        levels = self.base * np.cumprod([1, *steps])
        efforts, names = np.asarray(self.similar_efforts)[row], self._describe_similar(row, row + 1)

        ax = axes_for(ax, (7.5, 1.3 + 0.3 * (len(steps) + len(efforts) + 2)))
        end = len(steps) + 1
        colors = np.where(steps > 1, "tab:red", "tab:blue")
        ax.barh(range(1, end), np.diff(levels), 0.65, levels[:-1], color=colors)
        ax.vlines(levels, range(end), range(1, end + 1), color="0.4", linewidth=0.8)
        ax.plot(levels[[0, -1]], [0, end], "o", color="black")
        places = [*range(end + 1), *(end + 1.5 + np.arange(len(efforts)))]
        ax.plot(efforts, places[end + 1 :], "D", color="0.55", markersize=5)
        texts = [format_cell(self.base), *(f"×{step:.2f}" for step in steps)]
        texts += map(format_cell, [levels[-1], *efforts])
        rightmost = [self.base, *np.maximum(levels[:-1], levels[1:]), levels[-1], *efforts]
        for text, x, y in zip(texts, rightmost, places, strict=True):
            ax.annotate(text, (x, y), (7, 0), textcoords="offset points", va="center")
        labels = ["typical project", *labels, "estimate", *(f"similar: {n}" for n in names[0])]
        ax.set_yticks(places, [literal(label) for label in labels])
        _label_log_axis(ax, np.append(levels, efforts))
        ax.set(ylim=(places[-1] + 0.7, -0.7), xlabel="effort")
        ax.set_title(literal(f"The estimate for project {self._labels()[row]}"))
        return ax

    def _table(self) -> Table:
        factors, outside = np.asarray(self.factors), np.asarray(self.outside)
        labels, typical = self._labels(), list(self.typical.values())
        cells = [(i, j) for i in range(len(labels)) for j in _telling(factors[i], outside[i])]
        columns = {
            "project": [labels[i] for i, _ in cells],
            "input": [self._columns[j].label for _, j in cells],
            "value": [_as_typed(self._columns[j].cell(i)) for i, j in cells],
            "typical": [_as_typed(typical[j]) for _, j in cells],
            "factor": [factors[cell] for cell in cells],
            "outside history": ["yes" if outside[cell] else "" for cell in cells],
        }
        notes = []
        efforts = np.asarray(self.similar_efforts)
        for i, names in enumerate(self._describe_similar(0, _MAX_NOTES)):
            took = (f"{n} took {format_cell(e)}" for n, e in zip(names, efforts[i], strict=True))
            notes.append(
                f"Project {labels[i]}: estimate {format_cell(self.estimate[i])}. "
                f"Most similar: {'; '.join(took)}."
            )
        title = f"A typical past project takes {format_cell(self.base)}. Multiply by each factor."
        return Table(columns, title, tuple(notes))

    def _labels(self) -> list[Any]:
        """Name the projects: by their identifier, or else by row label."""
        return [name or row for name, row in zip(self._names, self._columns[0].rows, strict=True)]

    def _describe_similar(self, start: int, stop: int) -> list[list[str]]:
        """Name the similar projects of some rows: by their identifier, or else by row label."""
        pairs = zip(np.asarray(self.similar)[start:stop], self._similar_names[start:], strict=False)
        return [
            [name or f"project {label}" for label, name in zip(*pair, strict=True)]
            for pair in pairs
        ]


def _as_typed(cell: str | float) -> str:
    """Write a cell without the rounding and grouping that would spoil a year or a code."""
    return cell if isinstance(cell, str) else "empty" if np.isnan(cell) else f"{cell:.7g}"


def _telling(factors: Floats, outside: NDArray[Any]) -> list[int]:
    """Return the inputs that move a project's estimate or are outside, the strongest first."""
    strength = np.abs(np.log(factors))
    return [j for j in np.argsort(-strength).tolist() if strength[j] > 1e-12 or outside[j]]


def _label_log_axis(ax: Axes, values: Floats) -> None:
    """Put effort on a log axis with plain numbers, and room on the right for the bars' labels."""
    from matplotlib.ticker import LogLocator, NullFormatter

    low, high = float(values.min()), float(values.max())
    span = max(high / low, 2.0)
    ax.set_xscale("log")
    ax.set_xlim(low / span**0.06, high * span**0.15)
    subs = (1,) if span > 300 else (1, 2, 5) if span > 6 else (1, 1.5, 2, 3, 4, 5, 7)
    ax.xaxis.set_major_locator(LogLocator(subs=subs))
    ax.xaxis.set_major_formatter(lambda value, _: format_cell(float(value)))
    ax.xaxis.set_minor_formatter(NullFormatter())
