"""The weight scale and width of a random layer, by cross-validation on a sample."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from annest._solvers.blocks import Tick
from annest._solvers.layers.ladder import climb
from annest._solvers.layers.random_layer import layer_design, layer_moments, scaled_layer
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.scaling import has_wild_value
from annest._solvers.ridge import FarRows, Moments, Ridge, fit_ridge
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

# With the penalty chosen well, more units never hurt: only their cost speaks against them.
_WIDTHS = (400, 800, 1600)
# Twice the units take four times as long, and must lower the log error by this much.
_WORTH_DOUBLING = 0.02
# Ten rows to a unit are enough to judge a layer by.
_ROWS_PER_UNIT = 10
# A row is far beyond this many standard deviations; at most this many get exact treatment.
_FAR, _MAX_FAR_ROWS = 3.0, 64


def useful_widths(n_rows: int) -> list[int]:
    """Return the widths worth trying on this many rows, narrowest first."""
    return [width for width in _WIDTHS if width <= max(2 * n_rows, _WIDTHS[0])]


def choose_scale(
    rows: Rows, draws: Floats, relevance: Floats, start: float, activation: str, tick: Tick
) -> float:
    """Return the best weight scale among ``start`` times the powers of two."""
    n_rows = min(len(rows.X), _ROWS_PER_UNIT * _WIDTHS[0])

    def score(scale: float) -> float:
        layer = scaled_layer(draws[:, : _WIDTHS[0]], scale, relevance)
        return _score(rows, n_rows, layer, activation, tick)

    margin = 0.005 + 4 / min(n_rows, rows.n_independent)
    return climb(score, start, 2.0, max_steps=6, margin=margin)


def choose_width(rows: Rows, layer: Floats, widths: list[int], activation: str, tick: Tick) -> int:
    """Return the first of ``widths`` that the next does not clearly beat."""
    n_rows = _ROWS_PER_UNIT * widths[-1]
    scores = (_score(rows, n_rows, layer[:, :width], activation, tick) for width in widths)
    for width, (score, wider) in zip(widths[:-1], pairwise(scores), strict=False):
        if wider > score - _WORTH_DOUBLING:
            return width
    return widths[-1]


def _score(rows: Rows, n_rows: int, layer: Floats, activation: str, tick: Tick) -> float:
    sample = rows.take(spread_rows(len(rows.X), n_rows))
    sample = replace(sample, X=sample.X.astype(np.float64, copy=False))
    return fit_output(sample, layer, activation, None, tick).score


def fit_output(
    rows: Rows, layer: Floats, activation: str, alpha: float | None, tick: Tick
) -> Ridge:
    """Return the output weights of a layer, with the penalty chosen if ``alpha`` is None."""

    def moments_of(part: Ints | slice) -> Moments:
        return layer_moments(rows.X[part], rows.Y[part], rows.weight[part], layer, activation, tick)

    far = None
    if alpha is None and len(some := _far_rows(rows.X)):
        far = FarRows(
            layer_design(rows.X[some], layer, activation), rows.Y[some], rows.weight[some]
        )
    return fit_ridge(moments_of, rows.Y.shape[1], alpha, rows.group, far)


def _far_rows(X: Floats) -> Ints:
    """Return the few rows that lie furthest out along any one input."""
    reach = np.maximum(X.max(axis=1), -X.min(axis=1))
    # No penalty would let a fit foresee a wild row, such as one with 9999 for "unknown".
    far = np.flatnonzero((reach > _FAR) & ~has_wild_value(X))
    return far[np.argsort(-reach[far], kind="stable")[:_MAX_FAR_ROWS]]
