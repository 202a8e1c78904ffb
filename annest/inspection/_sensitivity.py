"""How strongly a model's predictions respond to each input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annest._display import Report, Table, axes_for, literal
from annest._solvers.feedforward import gradients
from annest._solvers.subsample import spread_rows
from annest._types import Axes, Floats
from annest.inspection._inputs import Inputs, read_inputs
from annest.inspection._model import output_names, predict
from annest.regressors._as_layers import as_layers, has_layers

# Steps of a central difference, in standard deviations of the column. The fine one is off by about
# 1e-7 on a smooth model, yet stays clear of float32's rounding. The wide one spans a tree's steps.
_FINE, _MIDDLING, _WIDE = 1e-3, 0.05, 0.25
# Middling steps at this many places cover a column's range. On a smooth model with up to five
# waves across it, their slopes are within this share of the fine ones.
_N_PROBES, _AGREEMENT = 40, 0.05
# Cells are swapped between at least this many pairs of rows, which gives an effect to about 4%.
_N_SWAPS = 500
_MAX_BARS = 25


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Report):
    """What `sensitivity` found. With several outputs, arrays marked * gain an axis for them.

    Attributes
    ----------
    names : list
        The inputs.
    gradients : ndarray of shape (n_samples, n_features) *
        The change in the prediction per unit of each input, at each row. NaN for a missing cell,
        and for a column that does not hold numbers.
    effects : ndarray of shape (n_features,) *
        How far the prediction moves as each input alone varies over X: a standard deviation, in
        the units of y. For a straight line it is the slope times the input's standard deviation.
    importances : ndarray of shape (n_features,)
        The effects as shares that sum to 1, averaged over the outputs. All are 0 for a model that
        responds to nothing.
    output_names : list of str
        The names of y's columns if the model knows them, or else "y0", "y1" and so on.
    """

    names: list[Any]
    gradients: Floats
    effects: Floats
    importances: Floats
    output_names: list[str]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the largest importances as bars, and return the axes."""
        shown = self._order()[:_MAX_BARS][::-1]
        ax = axes_for(ax, (7.0, 1.2 + 0.3 * len(shown)))
        labels = [literal(self.names[j]) for j in shown]
        bars = ax.barh(range(len(shown)), self.importances[shown], tick_label=labels)
        ax.bar_label(bars, fmt="{:.0%}", padding=3)
        ax.set(xlabel="share of the inputs' effects", xmargin=0.1)
        ax.xaxis.set_major_formatter("{x:.0%}")
        return ax

    def _order(self) -> Any:
        return np.argsort(-self.importances, kind="stable")

    def _table(self) -> Table:
        order = self._order()
        slopes = self.gradients.reshape(*self.gradients.shape[:2], -1)
        means, effects = (
            np.ma.masked_invalid(slopes).mean(axis=0).filled(np.nan)[order],
            self.effects.reshape(len(order), -1)[order],
        )
        columns = {"input": [self.names[j] for j in order], "importance": self.importances[order]}
        for k, output in enumerate(self.output_names):
            suffix = f" on {output}" if effects.shape[1] > 1 else ""
            columns |= {f"effect{suffix}": effects[:, k], f"mean gradient{suffix}": means[:, k]}
        return Table(columns)


def sensitivity(model: Any, X: Any) -> Sensitivity:
    """Find the gradient of a model's prediction at each row, and rank the inputs by their effects.

    Gradients are exact for annest's five regressors. For any other model they are central
    differences, over a wide step where the model has jumps, as trees do. Effects come
    from swapping a column's cells between rows, so numbers and categories are on one scale.

    Parameters
    ----------
    model : estimator
        Any fitted regressor or pipeline.
    X : table or array-like of shape (n_samples, n_features)
        The rows to look at, usually the training rows. Their spread weighs the inputs.

    Returns
    -------
    Sensitivity
        It prints as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from annest import ELMRegressor
    >>> from annest.inspection import sensitivity
    >>> X = np.random.default_rng(0).uniform(size=(200, 2))
    >>> model = ELMRegressor(random_state=0).fit(X, 3 * X[:, 0] - X[:, 1])
    >>> sensitivity(model, X).gradients[0].round(2).tolist()
    [3.0, -1.0]
    """
    n_outputs = predict(model, X).shape[1]  # The model is the judge of whether X suits it.
    inputs = read_inputs(model, X)
    # A layer of threshold units is flat between jumps, so its exact gradients say nothing.
    if has_layers(model) and getattr(model, "_activation", None) != "threshold":
        slopes = gradients(as_layers(model), model._queries(X).astype(np.float64))
    else:
        slopes = np.full((*inputs.values.shape, n_outputs), np.nan)
        for j in np.flatnonzero(inputs.having("number")).tolist():
            slopes[:, j] = _differences(model, inputs, j)

    if len(slopes) > 1:
        effects = _effects(model, inputs)
    else:  # A lone row has no spread, so its inputs are weighed by their size.
        effects = np.nan_to_num(np.abs(slopes[0] * inputs.values.T))
    totals = effects.sum(axis=0)
    shares = effects[:, totals > 0] / totals[totals > 0]
    importances = shares.sum(axis=1) / max(shares.shape[1], 1)
    if n_outputs == 1:
        slopes, effects = slopes[..., 0], effects[:, 0]
    names = output_names(model, n_outputs)
    return Sensitivity(inputs.frame.labels, slopes, effects, importances, names)


def _differences(model: Any, inputs: Inputs, j: int) -> Floats:
    """Return the slopes along one column by central differences, with a column per output."""
    x = inputs.values[:, j]
    levels = np.unique(x[~np.isnan(x)])
    spread = float(np.nanstd(x))
    if len(levels) == 1:
        spread = 0.1 * abs(float(levels[0])) or 0.1
        levels = levels[0] + np.array([-spread if levels[0] else 0.0, spread])

    def slopes(rows: Floats, low: Floats, high: Floats) -> Floats:
        moved = np.tile(rows, (2, 1))
        moved[:, j] = np.concatenate([low, high])
        at_low, at_high = np.split(predict(model, inputs.table(moved)), 2)
        return (at_high - at_low) / (high - low)[:, None]

    def around(x: Floats, share: float | Floats) -> tuple[Floats, Floats]:
        if levels[0] < 0:
            return x - share * spread, x + share * spread
        # A column without negative numbers may go into a logarithm or a root, so it gets none.
        step = share * np.where(x > 0, np.minimum(x, spread), _FINE * spread)
        return np.maximum(x - step, 0), x + step

    # A model without jumps has the same slope over a fine step and a middling one, all along.
    rows = np.tile(_some_rows(inputs, _N_PROBES)[:_N_PROBES], (2, 1))
    along = np.tile(np.linspace(levels[0], levels[-1], _N_PROBES + 2)[1:-1], 2)
    steps = np.repeat([_FINE, _MIDDLING], _N_PROBES)
    fine, middling = np.split(slopes(rows, *around(along, steps)), 2)
    if np.linalg.norm(fine - middling) < _AGREEMENT * np.linalg.norm(middling):
        low, high = around(x, _FINE)
        if len(levels) <= len(x) / 4:  # Many rows are then at an end, beyond which trees are flat.
            low, high = low.clip(min=levels[0]), high.clip(max=levels[-1])
        return slopes(inputs.values, low, high)

    # The wide step ends on values that the column has, and so reaches at least the next of them.
    below = np.searchsorted(levels, x - _WIDE * spread, side="right") - 1
    above = np.searchsorted(levels, x + _WIDE * spread)
    ends = (np.where(np.isnan(x), np.nan, levels.take(at, mode="clip")) for at in (below, above))
    return slopes(inputs.values, *ends)


def _effects(model: Any, inputs: Inputs) -> Floats:
    """Return the standard deviation of each output as each column alone varies.

    The column's cells are swapped between rows: half the mean squared difference between two draws
    is their variance (Jansen's estimator of a total effect). Gradients would not do. A logarithm is
    so steep near zero that its mean slope says little of how far it moves.
    """
    rows = _some_rows(inputs, _N_SWAPS)
    others = np.random.default_rng(0).permutation(rows)
    before, effects = predict(model, inputs.table(rows)), []
    for j, role in enumerate(inputs.roles):
        swapped = rows.copy()
        swapped[:, j] = others[:, j]
        variance = np.mean((predict(model, inputs.table(swapped)) - before) ** 2, axis=0) / 2
        # The same estimate of the column's own variance shows how far this draw is off.
        moves = rows[:, j] - others[:, j]
        if role == "number" and np.any(np.abs(moves) > 0):
            variance *= np.nanvar(rows[:, j]) / (np.nanmean(moves**2) / 2)
        # Equal rows can get predictions that differ by rounding.
        effects.append(np.sqrt(variance) * np.any(moves != 0))
    return np.array(effects)


def _some_rows(inputs: Inputs, count: int) -> Floats:
    """Return at least ``count`` rows: a spread of the table's, or all of them several times."""
    rows = inputs.values[spread_rows(len(inputs.values), count)]
    return np.tile(rows, (-(-count // len(rows)), 1))
