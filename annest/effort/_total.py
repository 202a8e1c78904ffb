"""The total effort of a portfolio, as a table and an S-curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from annest._checks import check_number
from annest._display import Report, Table, axes_for
from annest._display.tables import format_cell
from annest._types import Axes, Floats

_SHOWN_LEVELS = (0.1, 0.5, 0.8, 0.9, 0.95)


@dataclass(frozen=True, repr=False, eq=False)
class Total(Report):
    """What a portfolio of projects may take in all; returned by `EffortRegressor.predict_total`.

    It prints as a table of budgets, each with the probability that it is enough.

    Attributes
    ----------
    mean : float
        The expected total: the sum of the projects' means.
    samples : ndarray of shape (n_draws,)
        Equally likely totals.
    n_projects : int
        The number of projects.
    """

    mean: float
    samples: Floats
    n_projects: int

    def quantile(self, p: ArrayLike) -> Any:
        """Return the budget that is enough with probability ``p``.

        Parameters
        ----------
        p : float or array-like
            Between 0 and 1, such as 0.8 for a budget that holds four times in five.

        Returns
        -------
        float or ndarray
        """
        levels = check_levels("p", p)
        budgets = np.quantile(self.samples, levels)
        return budgets if np.ndim(p) else float(budgets[0])

    def probability_above(self, budget: ArrayLike) -> Any:
        """Return the probability that the total overruns a budget.

        Parameters
        ----------
        budget : float or array-like
            In the unit of the history's efforts.

        Returns
        -------
        float or ndarray
        """
        budgets = np.asarray(budget, dtype=np.float64)
        if np.isnan(budgets).any():
            raise ValueError(f"budget must be a number, got {budget!r}.")
        n_within = np.searchsorted(np.sort(self.samples), budgets, side="right")
        chances = 1 - n_within / len(self.samples)
        return chances if budgets.ndim else float(chances)

    def plot(self, ax: Axes | None = None, *, budget: float | None = None) -> Axes:
        """Draw the S-curve: the probability that each budget is enough.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        budget : float, default=None
            A budget to mark, with its chance of an overrun.

        Returns
        -------
        matplotlib Axes
        """
        levels = np.linspace(0.002, 0.99, 300)
        ax = axes_for(ax)
        (curve,) = ax.plot(self.quantile(levels), levels)
        # The mean lies just right of the median, so the median is labelled on its left.
        for level, offset, side in [
            (0.1, (8, -10), "left"),
            (0.5, (-8, 2), "right"),
            (0.9, (8, -10), "left"),
        ]:
            point = self.quantile(level), level
            ax.plot(*point, "o", color=curve.get_color())
            text = f"{level:.0%}: {format_cell(point[0])}"
            ax.annotate(text, point, offset, textcoords="offset points", ha=side)
        ax.axvline(self.mean, color="0.4", linestyle=":", label=f"mean: {format_cell(self.mean)}")
        if budget is not None:
            risk = self.probability_above(check_number("budget", budget))
            label = f"budget: {format_cell(float(budget))}, {risk:.0%} risk"
            ax.axvline(budget, color="tab:red", label=label)
        ax.set(xlabel="total effort", ylabel="probability that it is enough", ylim=(0, 1))
        ax.xaxis.set_major_formatter(lambda value, _: format_cell(float(value)))
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:.0%}")
        ax.set_title(self._title())
        ax.legend(loc="upper left")
        return ax

    def _title(self) -> str:
        return f"The total effort of {self.n_projects:,} project{'s' * (self.n_projects > 1)}"

    def _table(self) -> Table:
        risk = self.probability_above(self.mean)
        return Table(
            {"probability": _SHOWN_LEVELS, "budget": self.quantile(_SHOWN_LEVELS)},
            f"{self._title()} stays within each budget with this probability.",
            (f"The mean is {format_cell(self.mean)}, and is overrun in {risk:.0%} of cases.",),
        )


def check_levels(name: str, levels: Any) -> Floats:
    """Return one or more probabilities, each strictly between 0 and 1."""
    cells = np.ravel(levels).tolist()
    if not cells or np.ndim(levels) > 1:
        raise ValueError(f"{name} must be a probability or a list of them, got {levels!r}.")
    return np.array([check_number(name, level, above=0, below=1) for level in cells])
