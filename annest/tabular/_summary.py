"""What `TableRegressor.summary` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annest._display import Report, Table, axes_for, literal
from annest._display.tables import SCREEN_WIDTH
from annest._types import Axes, Floats


@dataclass(frozen=True, repr=False)
class StackSummary(Report):
    """How well each model predicted rows that it had not seen, and the weight that it earned.

    Attributes
    ----------
    outputs : list
        The output that each line is about.
    models : list of str
        Its model. The last line of each output is ``"stack"``, the blend of those before it.
    weights, rmse, r2 : ndarray of shape (n_lines,)
    notes : tuple of str
        How the columns were read, and what was left out.
    """

    outputs: list[Any]
    models: list[str]
    weights: Floats
    rmse: Floats
    r2: Floats
    notes: tuple[str, ...]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each model's out-of-sample R² as a bar, with its weight beside it."""
        ax = axes_for(ax, (7.0, 1.0 + 0.35 * len(self.models)))
        names = self.models
        if self._has_several_outputs:
            names = [f"{output}: {name}" for output, name in zip(self.outputs, names, strict=True)]
        is_stack = np.array(self.models) == "stack"
        bars = ax.barh(range(len(names)), np.fmax(self.r2, 0), color=np.where(is_stack, "C1", "C0"))
        shares = [f"weight {weight:.0%}" if weight else "" for weight in self.weights * ~is_stack]
        ax.bar_label(bars, shares, label_type="center", color="white")
        ax.bar_label(bars, [f"{r2:.3f}" for r2 in self.r2], padding=3)
        ax.set_yticks(range(len(names)), list(map(literal, names)))
        ax.set(xlabel="R² on rows held out", ylim=(len(names) - 0.4, -0.6))
        ax.margins(x=0.1)
        return ax

    @property
    def _has_several_outputs(self) -> bool:
        return self.models.count("stack") > 1

    def _table(self) -> Table:
        columns: dict[str, Any] = {"output": self.outputs} if self._has_several_outputs else {}
        columns |= {"model": self.models, "weight": self.weights, "rmse": self.rmse, "r2": self.r2}
        return Table(columns, "Errors on rows held out", self.notes, SCREEN_WIDTH)
