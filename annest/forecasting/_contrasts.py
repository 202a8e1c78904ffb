"""Describe a window by contrasts between its parts, which do not depend on the level."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypedDict

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone

from annest._types import Floats, Ints
from annest.forecasting._learners import short_median

#: The mean of some lags, less the mean of others.
Contrast: TypeAlias = tuple[Sequence[int], Sequence[int]]
#: Repeats of a list of contrasts. A feature is the median of one contrast over the repeats.
Block: TypeAlias = list[list[Contrast]]


class Contrasts(TypedDict):
    """Differences between averages of lags, as the rows of a sparse matrix in CSR form.

    Each ``(n_repeats, n_features)`` of ``blocks`` takes that many rows in turn, and gives
    ``n_features`` medians over the repeats.
    """

    data: Floats
    indices: Ints
    indptr: Ints
    blocks: list[list[int]]
    n_lags: int


class ContrastRegressor(BaseEstimator):
    """Predict the change from the latest value, from contrasts within the window.

    No feature depends on the level, so the forecasts follow a change of level by themselves.
    Columns after the lags are inputs, and are passed on as they are.
    """

    def __init__(self, regressor: Any, contrasts: Contrasts) -> None:
        self.regressor = regressor
        self.contrasts = contrasts

    def fit(self, X: Floats, y: Floats) -> Self:
        """Fit the regressor to the changes."""
        self.regressor_ = clone(self.regressor).fit(describer(self.contrasts)(X), y - X[:, 0])
        return self

    def predictor(self) -> Callable[[Floats], Floats]:
        """Return a function that gives each row's latest value plus its predicted change."""
        describe, predict = describer(self.contrasts), self.regressor_.predict
        return lambda X: X[:, 0] + predict(describe(X))


def describer(contrasts: Contrasts) -> Callable[[Floats], Floats]:
    """Return the function that turns a table of windows into one of features."""
    n_lags, n_rows = contrasts["n_lags"], len(contrasts["indptr"]) - 1
    parts = contrasts["data"], contrasts["indices"], contrasts["indptr"]
    matrix = csr_array(parts, (n_rows, n_lags))

    def describe(X: Floats) -> Floats:
        rows, features = matrix @ X.T[:n_lags], []
        for n_repeats, n_features in contrasts["blocks"]:
            block, rows = rows[: n_repeats * n_features], rows[n_repeats * n_features :]
            features.append(short_median(block.reshape(n_repeats, n_features, -1)))
        return np.concatenate([*features, X.T[n_lags:]]).T

    return describe


def recent(memory: int) -> list[Block]:
    """Contrast the latest value with those before it, averaged more widely the older they are."""
    singles = min(6, memory)
    groups: list[Sequence[int]] = [[lag] for lag in range(2, singles + 1)]
    while singles < memory:
        groups.append(_span(singles + 1, min(2 * singles, memory)))
        singles *= 2
    groups.append(_span(1, memory, 24))
    widths = sorted({min(width, memory) for width in (3, 7, 25)})
    medians: list[Block] = [[[([lag], [1])] for lag in range(1, width + 1)] for width in widths]
    return [[[(group, [1]) for group in groups]], *medians]


def cycles(season: int, shortest: int, n_cycles: int) -> Block:
    """Describe the same moment of earlier cycles, each measured from the level that it had."""
    offsets: list[Sequence[int]] = [[0], [1], [2], [-1]]
    if (width := shortest // 48) > 1:  # At fine steps one value is noisy, so average around it.
        offsets += [_span(-width, width), _span(-3 * width, -width - 1, 6)]
        offsets += [_span(1, 2 * width, 6), _span(2 * width + 1, 6 * width, 6)]
    elif shortest >= 12:
        offsets.append(range(3, 7))
    level = _span(1, shortest, 24)
    return [
        [([ago + o for o in group], [ago + o for o in level]) for group in offsets]
        for ago in range(season, season * n_cycles + 1, season)
    ]


def lately(season: int, n_steps: int) -> Block:
    """Contrast the last few cycles with the latest value: a level that one odd cycle cannot move.

    About fifty values steady a level; more would only delay following a change of it.
    """
    n_cycles = min(int(np.clip(50 // season, 3, 7)), n_steps // season)
    level = _span(1 - season, 0, 24)
    return [
        [([ago + o for o in group], [1]) for group in ([0], [1], [2], level)]
        for ago in range(season, season * n_cycles + 1, season)
    ]


def compiled(blocks: list[Block]) -> tuple[Ints, Contrasts]:
    """Return the lags that some blocks use, and their contrasts as a matrix over those lags."""
    rows = [contrast for block in blocks for repeat in block for contrast in repeat]
    sides = [(sign, side) for plus, minus in rows for sign, side in ((1, plus), (-1, minus))]
    lags, columns = np.unique([lag for _, side in sides for lag in side], return_inverse=True)
    return lags, Contrasts(
        data=np.array([sign / len(side) for sign, side in sides for _ in side]),
        indices=columns.astype(np.int32),
        indptr=np.cumsum([0, *(len(plus) + len(minus) for plus, minus in rows)], dtype=np.int32),
        blocks=[[len(block), len(block[0])] for block in blocks],
        n_lags=len(lags),
    )


def _span(first: int, last: int, at_most: int = 12) -> range:
    """Return the lags from ``first`` to ``last``, thinned if there are many."""
    return range(first, last + 1, max(1, (last - first + 1) // at_most))
