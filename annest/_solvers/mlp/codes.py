"""Columns of whole numbers that name things, such as machines, and so have no order.

A smooth network cannot give each of forty such levels an effect of its own. So where its residuals
show those effects, they are estimated apart, as in a random-effects model, and the network learns
the rest. Steep units then add them back, so that the whole is still one plain network.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from annest._solvers.mlp.algebra import Network
from annest._solvers.prepare.weights import shares
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

# A network copes with fewer levels than this by itself. Each level costs it up to two more units.
_FEWEST_LEVELS, _MOST_LEVELS, _ROWS_PER_LEVEL = 6, 300, 3
# The levels must explain this share of the residuals' variance and of y's, at this p-value.
_SHARE_OF_RESIDUALS, _SHARE_OF_Y, _P_VALUE = 0.15, 0.005, 1e-4
# The mean squared step between successive levels' effects, over their variance, is 2 if they have
# no order and near 0 along a curve (von Neumann, 1941).
_UNORDERED = 1.0
# Half a step from its edge, a tanh unit of this slope is ±1 to rounding.
_STEEP = 40.0
_SCREENED_ROWS = 200


@dataclass(frozen=True)
class Code:
    """A ``column``, its ``values`` in rising order, each row's ``level``, and each level's effect.

    ``leverage`` is how far each row's own target moves the effect of its level, for each output.
    """

    column: int
    values: Floats
    level: Ints
    effect: Floats
    leverage: Floats

    def fitted(self, residuals: Floats, weight: Floats) -> Code:
        """Return the effects in ``residuals``: each level's mean, shrunk if its rows are few."""
        total, means, within = _level_means(self.level, residuals, weight)
        doubt = within / total[:, None]
        between = np.maximum(np.mean(means**2 - doubt, axis=0), 0)
        belief = between / (between + doubt + np.finfo(np.float64).tiny)
        leverage = belief[self.level] * (weight / total[self.level])[:, None]
        return replace(self, effect=belief * means, leverage=leverage)

    def as_network(self, n_features: int, depth: int) -> Network:
        """Return a network of ``depth`` hidden layers for the effects; 0 at new levels."""
        edges, edge = np.unique([self.values - 0.5, self.values + 0.5], return_inverse=True)
        rises = np.zeros((len(edges), self.effect.shape[1]))
        np.add.at(rises, edge.reshape(2, -1), [self.effect, -self.effect])
        steps = np.zeros((len(edges), n_features + 1))
        steps[:, self.column], steps[:, -1] = _STEEP, -_STEEP * edges
        passing = _STEEP * np.eye(len(edges), len(edges) + 1)
        output = np.column_stack([rises.T / 2, np.zeros(rises.shape[1])])
        return Network([steps, *[passing] * (depth - 1), output], "tanh")


def whole_columns(X: Floats, mean: Floats, scale: Floats) -> Ints:
    """Screen for the columns of scaled rows that were whole numbers, of more than a few values."""
    sample = np.sort(X[spread_rows(len(X), _SCREENED_ROWS)] * scale + mean, axis=0)
    is_whole = np.all(np.abs(sample - sample.round()) < 1e-6, axis=0)
    return np.flatnonzero(
        is_whole & (np.sum(np.diff(sample, axis=0) > 0.5, axis=0) >= _FEWEST_LEVELS - 1)
    )


def missed_code(
    column: int, numbers: Floats, residuals: Floats, weight: Floats, groups: Ints | None
) -> Code | None:
    """Return a column's levels, if the ``residuals`` of a y of unit spread differ much by level."""
    values, level = np.unique(numbers.round(), return_inverse=True)
    n_rows, n_levels = len(level), len(values)
    if n_levels > min(_MOST_LEVELS, n_rows / _ROWS_PER_LEVEL) or np.any(
        abs(numbers - values[level]) > 1e-6
    ):
        return None
    # Levels that each belong to one group will not come again.
    if groups is not None and len(np.unique(groups * n_levels + level)) < 2 * n_levels:
        return None
    total, means, within = _level_means(level, residuals, weight)
    between = total @ means**2 / (n_levels - 1)
    explained = (between - within) * (n_levels - 1) / total.sum()
    least = np.maximum(_SHARE_OF_RESIDUALS * (shares(weight) @ residuals**2), _SHARE_OF_Y)
    p_value = fdtrc(n_levels - 1, n_rows - n_levels, between / (within + 1e-12))
    if not np.any((explained > least) & (p_value < _P_VALUE)):
        return None
    return Code(column, values, level, np.zeros_like(means), np.zeros_like(residuals))


def is_unordered(code: Code) -> bool:
    """Tell whether the effects of neighbouring levels are about as unlike as any others."""
    steps = np.mean(np.diff(code.effect, axis=0) ** 2)
    return bool(steps > _UNORDERED * code.effect.var(axis=0).mean())


def refitted(codes: list[Code], residuals: Floats, weight: Floats) -> list[Code]:
    """Fit each code in turn to what the others leave of ``residuals``, a few times over."""
    codes = list(codes)
    for _ in range(1 if len(codes) == 1 else 5):
        for index, code in enumerate(codes):
            others = total_effect([*codes[:index], *codes[index + 1 :]])
            codes[index] = code.fitted(residuals - others, weight)
    return codes


def total_effect(codes: list[Code]) -> Floats | int:
    """Return the sum of the codes' effects on each row."""
    return sum(code.effect[code.level] for code in codes)


def _level_means(level: Ints, residuals: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each level's weight and mean about the overall one, and the variance within levels."""
    total, centred = np.bincount(level, weight), residuals - shares(weight) @ residuals
    means = np.column_stack([np.bincount(level, weight * own) / total for own in centred.T])
    return total, means, weight @ (centred - means[level]) ** 2 / (len(level) - len(total))
