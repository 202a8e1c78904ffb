"""The result of a training-size sweep."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from annest._checks import check_number, check_option
from annest._display import Report, Table, axes_for, literal
from annest._display.tables import SCREEN_WIDTH
from annest._types import Bools, Floats, Ints
from annest.model_selection._power_law import PowerLaw, power_law_of
from annest.model_selection._rules import TrainingSizeRules

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TOLERANCE = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class TrainingSizeSweep(Report):
    """Scores at each training size, from `training_size_sweep`.

    It prints as a table of means. Means are over the runs that have a score at every size, so that
    all sizes are judged on the same test rows.

    Attributes
    ----------
    train_sizes : ndarray of shape (n_sizes,)
        The numbers of training rows, in rising order.
    train_scores, test_scores : dict of ndarray of shape (n_sizes, n_runs)
        Each metric with its natural sign. Runs go split by split, and then repeat by repeat.
    fit_times : ndarray of shape (n_sizes, n_runs)
        Seconds for each fit; NaN where a run was too short for the size.
    greater_is_better : dict of bool
        Which metrics are scores, rather than errors.
    perfect_scores : dict of float
        What each metric gives to exact predictions.
    """

    train_sizes: Ints
    train_scores: dict[str, Floats]
    test_scores: dict[str, Floats]
    fit_times: Floats
    greater_is_better: dict[str, bool]
    perfect_scores: dict[str, float]

    def smallest_sufficient_size(
        self, metric: str | None = None, tolerance: float = _TOLERANCE
    ) -> int:
        """Return the smallest size whose mean test score is within a tolerance of the best.

        Parameters
        ----------
        metric : str, default=None
            The metric to go by; by default, the first.
        tolerance : float, default=0.05
            How much worse than the best mean is good enough, as a share of it.

        Returns
        -------
        int
            One of ``train_sizes``. If it is the largest, more data may help: see `power_law`.
        """
        name = self._name(metric)
        tolerance = check_number("tolerance", tolerance, at_least=0)
        merit = self._means(self.test_scores[name]) * (1 if self.greater_is_better[name] else -1)
        if np.isnan(merit).all():
            raise ValueError(
                f"{name} is NaN at every size. Choose another metric, or larger folds."
            )
        best = np.nanmax(merit)
        return int(self.train_sizes[np.argmax(merit >= best - tolerance * abs(best))])

    def power_law(self, metric: str | None = None) -> PowerLaw:
        """Fit a power law to the test scores, to say what more data would buy.

        Parameters
        ----------
        metric : str, default=None
            The metric to fit; by default, the first.

        Returns
        -------
        PowerLaw
            The law and its uncertainty, or the reason why the curve does not support a guess.
        """
        name = self._name(metric)
        scores = self.test_scores[name]
        sign = -1 if self.greater_is_better[name] else 1
        scores = scores[:, self._counted(scores)]
        return power_law_of(name, self.train_sizes, scores, self.perfect_scores[name], sign)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        metric: str | None = None,
        rules: TrainingSizeRules | None = None,
        extrapolate: float = 2.0,
    ) -> Axes:
        """Plot the mean training and test scores, with bands from the worst run to the best.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        metric : str, default=None
            The metric to show; by default, the first.
        rules : TrainingSizeRules, default=None
            Rules of thumb to mark, from `training_size_rules`.
        extrapolate : float, default=2.0
            Continue the power law, with its 90% range, to this many times the largest size, if the
            curve supports it. 1 leaves it out.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        name, sizes = self._name(metric), self.train_sizes
        reach = check_number("extrapolate", extrapolate, at_least=1) * sizes[-1]
        enough = self.smallest_sufficient_size(name)
        ax = axes_for(ax)
        for label, scores in (("test", self.test_scores), ("training", self.train_scores)):
            runs = scores[name][:, self._counted(scores[name])]
            (line,) = ax.plot(sizes, runs.mean(axis=1), "o-", markersize=4, label=label)
            _band(ax, sizes, runs.min(axis=1), runs.max(axis=1), line.get_color())
        color = ax.lines[-2].get_color()
        score = self._means(self.test_scores[name])[sizes == enough]
        label = f"within {_TOLERANCE:.0%} of the best: {enough:,}"
        ax.plot(enough, score, "o", markersize=11, color="k", fillstyle="none", label=label)
        if reach > sizes[-1] and (law := self.power_law(name)).supported:
            beyond = np.geomspace(sizes[-1], reach, 20)
            ax.plot(beyond, law.predict(beyond), "--", color=color, label="power law, 90% range")
            low, high = law.predict_interval(beyond).T
            _band(ax, beyond, low, high, color, alpha=0.08)
        if rules is not None:
            rules.plot(ax)
        # Sizes that span a wide range would crowd the left end of a linear axis.
        if ax.dataLim.x1 > 30 * sizes[0]:
            ax.set_xscale("log")
        ax.set(xlabel="training size", ylabel=literal(name))
        ax.legend(fontsize="small")
        return ax

    def _name(self, metric: str | None) -> str:
        name = next(iter(self.test_scores)) if metric is None else metric
        check_option("metric", name, self.test_scores)
        return name

    def _counted(self, scores: Floats) -> Bools:
        """Mark the runs with a score at every size, or if none has, with a fit at every size."""
        scored: Bools = ~np.isnan(scores).any(axis=0)
        return scored if scored.any() else ~np.isnan(self.fit_times).any(axis=0)

    def _means(self, scores: Floats) -> Floats:
        means: Floats = scores[:, self._counted(scores)].mean(axis=1)
        return means

    def _table(self) -> Table:
        columns: dict[str, Any] = {"size": self.train_sizes}
        for name, scores in self.test_scores.items():
            columns[f"train_{name}"] = self._means(self.train_scores[name])
            columns[f"test_{name}"] = self._means(scores)
            columns[f"std_{name}"] = scores[:, self._counted(scores)].std(axis=1)
        columns["fit_seconds"] = self._means(self.fit_times)

        name = self._name(None)
        n_runs, n_counted = self.fit_times.shape[1], self._counted(self.test_scores[name]).sum()
        title = f"Means over {n_counted} run{'s' * int(n_counted > 1)}"
        if n_counted < n_runs:
            title += f" of {n_runs}; the others lack a score at some size"
        if np.isnan(columns[f"test_{name}"]).all():
            return Table(columns, title, width=SCREEN_WIDTH)
        enough = (
            f"The smallest size with a test {name} within {_TOLERANCE:.0%} of the best is "
            f"{self.smallest_sufficient_size():,}."
        )
        return Table(columns, title, (enough, self.power_law()._summary()), SCREEN_WIDTH)


def _band(ax: Axes, x: Any, low: Floats, high: Floats, color: Any, alpha: float = 0.18) -> None:
    ax.fill_between(x, low, high, color=color, alpha=alpha, linewidth=0)
