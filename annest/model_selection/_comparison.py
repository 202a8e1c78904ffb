"""The result of comparing models, as a table and a plot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from annest._checks import check_option
from annest._display import Report, Table, axes_for, literal
from annest._display.tables import SCREEN_WIDTH
from annest._types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIGNIFICANCE = 0.05
_HEADINGS = {"standardized_accuracy": "SA"}  # The field's own abbreviation.
_SUMMARIES: dict[str, Any] = {"mean": np.mean, "min": np.min, "max": np.max}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Report):
    """How models did on the same splits; returned by `compare_models`.

    Attributes
    ----------
    train_scores, test_scores : dict
        ``scores[model][metric]`` has a score for each run, from pooled predictions.
    predictions : dict
        For each model, test predictions of shape (n_repeats, n_samples). Several outputs add an
        axis. A row that a run tested several times has their mean, and one that it never tested
        has NaN.
    loss : str
        The error that models were ranked and tested by: ``"relative"`` or ``"absolute"``.
    mean_losses : dict
        Each model's mean of that error on the test rows.
    best : str
        The model with the least mean loss.
    p_values : dict
        For each model, the corrected p-value of its difference from the best, whose own is 1.
    """

    train_scores: dict[str, dict[str, Floats]]
    test_scores: dict[str, dict[str, Floats]]
    predictions: dict[str, Floats]
    loss: str
    mean_losses: dict[str, float]
    best: str
    p_values: dict[str, float]

    @property
    def tied(self) -> list[str]:
        """The models that cannot be told apart from the best at the 5% level."""
        return [
            name for name, p in self.p_values.items() if name != self.best and p >= _SIGNIFICANCE
        ]

    def to_frame(self) -> Any:
        """Return a row for each metric and model, with the mean, minimum and maximum over runs."""
        cells = [(metric, model) for metric in self._metrics for model in self.p_values]
        columns: dict[str, list[Any]] = {
            "metric": [metric for metric, _ in cells],
            "model": [model for _, model in cells],
        }
        for side, scores in (("test", self.test_scores), ("train", self.train_scores)):
            for name, summary in _SUMMARIES.items():
                columns[f"{side}_{name}"] = [summary(scores[m][metric]) for metric, m in cells]
        return Table(columns | {"p_value": [self.p_values[m] for _, m in cells]}).frame()

    def plot(self, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
        """Draw each model's training and test score, with their range over the runs.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        metric : str, default=None
            Which metric to show; by default the first.

        Returns
        -------
        matplotlib Axes
        """
        metric = self._metrics[0] if metric is None else metric
        check_option("metric", metric, self._metrics)
        ax = axes_for(ax, (7.0, 1.3 + 0.45 * len(self.p_values)))
        places = np.arange(len(self.p_values))
        for label, scores, shift, color, face in [
            ("test", self.test_scores, -0.1, "tab:blue", "tab:blue"),
            ("training", self.train_scores, 0.1, "0.55", "white"),
        ]:
            runs = np.array([by_metric[metric] for by_metric in scores.values()])
            ax.hlines(places + shift, runs.min(axis=1), runs.max(axis=1), color=color)
            ax.plot(runs.mean(axis=1), places + shift, "o", color=color, mfc=face, label=label)
        verdicts = {self.best: " (best)"} | dict.fromkeys(self.tied, " (tied)")
        ax.set_yticks(places, [literal(name) + verdicts.get(name, "") for name in self.p_values])
        ax.set(ylim=(len(places) - 0.5, -0.5), xlabel=literal(metric))
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
        return ax

    @property
    def _metrics(self) -> list[str]:
        return list(self.test_scores[self.best])

    def _table(self) -> Table:
        ranked = sorted(self.mean_losses, key=self.mean_losses.__getitem__)
        columns: dict[str, list[Any]] = {
            "model": ranked,
            "loss": [self.mean_losses[name] for name in ranked],
        }
        for metric in self._metrics:
            means = [self.test_scores[name][metric].mean() for name in ranked]
            columns[_HEADINGS.get(metric, metric)] = means
        worse = [name for name, p in self.p_values.items() if p < _SIGNIFICANCE]
        notes = [f"Best by mean {self.loss} error: {self.best}."]
        for verdict, names in (("Cannot be told apart from it", self.tied), ("Worse", worse)):
            if names:
                listed = (f"{name} (p = {self.p_values[name]:.2g})" for name in names)
                notes.append(f"{verdict}: {', '.join(listed)}.")
        n_runs = len(self.predictions[self.best])
        title = (
            f"Test scores over {n_runs} run{'s' if n_runs > 1 else ''}, ranked by mean {self.loss} "
            "error (loss)"
        )
        return Table(columns, title, tuple(notes), SCREEN_WIDTH)
