"""How strongly a model's predictions respond to each input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annest._display import Report, Table, axes_for, literal
from annest._solvers.feedforward import gradients
from annest._types import Axes, Floats
from annest.inspection._inputs import Inputs, read_inputs
from annest.inspection._model import predict
from annest.regressors._as_layers import as_layers, has_layers

# Steps of a central difference, in standard deviations of the column. The fine one is off by about
# 1e-7 on a smooth model, yet stays clear of float32's rounding. The wide one spans a tree's steps.
_FINE, _WIDE = 1e-3, 0.25
# Cells are swapped between at least this many pairs of rows, which gives an effect to about 3%.
_N_SWAPS = 1000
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
        How far the prediction typically moves with each input, in the units of y: the root mean
        square gradient times the input's standard deviation.
    importances : ndarray of shape (n_features,)
        The effects as shares that sum to 1, averaged over the outputs. All are 0 for a model that
        responds to nothing.
    """

    names: list[Any]
    gradients: Floats
    effects: Floats
    importances: Floats

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the largest importances as bars, and return the axes."""
        shown = self._order()[:_MAX_BARS][::-1]
        ax = axes_for(ax, (7.0, 1.2 + 0.3 * len(shown)))
        labels = [literal(self.names[j]) for j in shown]
        bars = ax.barh(range(len(shown)), self.importances[shown], tick_label=labels)
        ax.bar_label(bars, fmt="{:.0%}", padding=3)
        ax.set(xlabel="share of the inputs' effects", xmargin=0.1)
        return ax

    def _order(self) -> Any:
        return np.argsort(-self.importances, kind="stable")

    def _table(self) -> Table:
        order = self._order()
        slopes = self.gradients.reshape(*self.gradients.shape[:2], -1)
        means, effects = _mean(slopes)[order], self.effects.reshape(len(order), -1)[order]
        columns = {"input": [self.names[j] for j in order], "importance": self.importances[order]}
        for k in range(effects.shape[1]):
            suffix = f" on y{k}" if effects.shape[1] > 1 else ""
            columns |= {f"effect{suffix}": effects[:, k], f"mean gradient{suffix}": means[:, k]}
        return Table(columns)


def sensitivity(model: Any, X: Any) -> Sensitivity:
    """Find the gradient of a model's prediction at each row, and rank the inputs by it.

    Gradients are exact for annest's five regressors. For any other model they are central
    differences, over a wide step where the model is flat between jumps, as trees are. A category's
    effect comes from swapping its cells between rows, on the same scale as a number's.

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
        numbers = model._queries(X).astype(np.float64)
        slopes = gradients(as_layers(model), numbers)
        effects = _effects(slopes, _spreads(numbers))
    else:
        slopes = np.full((*inputs.values.shape, n_outputs), np.nan)
        spreads = _spreads(inputs.values)
        for j in np.flatnonzero(inputs.having("number")):
            slopes[:, j] = _differences(model, inputs, j, spreads[j])
        effects = _effects(slopes, spreads)
        for j in np.flatnonzero(~inputs.having("number")):
            effects[j] = _swap_effect(model, inputs, j)

    totals = effects.sum(axis=0)
    shares = effects[:, totals > 0] / totals[totals > 0]
    importances = shares.sum(axis=1) / max(shares.shape[1], 1)
    if n_outputs == 1:
        slopes, effects = slopes[..., 0], effects[:, 0]
    return Sensitivity(inputs.frame.labels, slopes, effects, importances)


def _mean(values: Floats) -> Floats:
    """Average over the rows that are not NaN; NaN if there are none."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan))


def _spreads(values: Floats) -> Floats:
    """Return each column's standard deviation or, for a lone row, the size of its values."""
    if len(values) == 1:
        return np.abs(values[0])
    shifted = values - np.fmin.reduce(values)  # So that a constant column gives exactly 0.
    return np.sqrt(_mean((shifted - _mean(shifted)) ** 2))


def _effects(slopes: Floats, spreads: Floats) -> Floats:
    return np.nan_to_num(np.sqrt(_mean((slopes * spreads[:, None]) ** 2)))


def _differences(model: Any, inputs: Inputs, j: int, spread: float) -> Floats:
    """Return the slopes along one column, with a column per output."""
    x = inputs.values[:, j]
    unit = spread if spread > 0 else np.fmax(np.abs(x), 1.0)
    # A column without negative numbers may go into a logarithm or a root, so it gets none.
    is_signed = np.any(x < 0)
    step = _FINE * (unit if is_signed else np.where(x > 0, np.minimum(unit, x), _FINE * unit))
    slopes = _slopes(model, inputs, j, x - step if is_signed else np.maximum(x - step, 0), x + step)
    is_flat = np.mean(~slopes[~np.isnan(x)].any(axis=1)) > 0.5
    if not (is_flat and spread > 0 and len(x) > 1):
        return slopes
    # The wide step reaches at least the next value that the column has, and no further than any.
    levels = np.unique(x[~np.isnan(x)])
    below = np.searchsorted(levels, x - _WIDE * spread, side="right") - 1
    above = np.searchsorted(levels, x + _WIDE * spread)
    ends = (np.where(np.isnan(x), np.nan, levels.take(at, mode="clip")) for at in (below, above))
    return _slopes(model, inputs, j, *ends)


def _slopes(model: Any, inputs: Inputs, j: int, low: Floats, high: Floats) -> Floats:
    rows = np.tile(inputs.values, (2, 1))
    rows[:, j] = np.concatenate([low, high])
    at_low, at_high = np.split(predict(model, inputs.table(rows)), 2)
    return (at_high - at_low) / (high - low)[:, None]


def _swap_effect(model: Any, inputs: Inputs, j: int) -> Floats:
    """Return the standard deviation of the prediction as one column alone varies.

    Half the mean squared difference between two draws is their variance. For a straight line this
    is the slope times the column's standard deviation, as a number's effect is.
    """
    n_rows = len(inputs.values)
    rows = inputs.values[np.resize(np.arange(n_rows), max(n_rows, _N_SWAPS))]
    swapped = rows.copy()
    swapped[:, j] = np.random.default_rng(0).permutation(rows[:, j])
    before, after = np.split(predict(model, inputs.table(np.vstack([rows, swapped]))), 2)
    return np.asarray(np.sqrt(np.mean((after - before) ** 2, axis=0) / 2))
