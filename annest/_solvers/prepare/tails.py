"""Compress the long tails of input columns, as a logarithm would.

In a column such as a size or an income, most rows crowd together and a few lie far apart. Units
that are sharp enough for the crowd swing wildly between those few. ``asinh((x - centre) / knee)``
is straight near the centre and logarithmic beyond the knee, so it spreads the rows evenly. The
centre and knee are those that make the column most nearly normal.
"""

from typing import TypedDict

import numpy as np

from annest._solvers.prepare.scaling import standard_scaling
from annest._solvers.subsample import outline
from annest._types import Floats, Ints

_SAMPLE_ROWS = 500
# Only a column that reaches this many interquartile ranges past a quartile is tried (Tukey's rule).
_LONG = 3
# A column of this many even steps or fewer is a score, and has no tail however rare its ends are.
_SCORE_STEPS = 12
# The knees to try, as quantiles of the distance from the centre.
_KNEES = np.array([0.05, 0.25, 0.5, 0.9])
# The least gain in log likelihood that counts, for each row and once for all.
_GAIN_EACH, _GAIN_ONCE = 0.1, 3.0


class Tails(TypedDict):
    """For each of some ``columns``, the map ``(asinh((x - centre) / knee) - mean) / spread``."""

    columns: Ints
    centre: Floats
    knee: Floats
    mean: Floats
    spread: Floats


def find_tails(X: Floats, weight: Floats) -> Tails:
    """Find the long-tailed columns, and maps that give them a mean of 0 and a spread of 1."""
    sample = outline(X, _SAMPLE_ROWS)
    least, low, high, most = sample[[0, len(sample) // 4, -1 - len(sample) // 4, -1]]
    tried = np.flatnonzero(np.maximum(most - high, low - least) > _LONG * (high - low))
    shapes = {column: shape for column in tried if (shape := _best_shape(sample[:, column]))}
    columns = np.array(list(shapes), dtype=np.intp)
    centre, knee = np.reshape(list(shapes.values()), (-1, 2)).T
    mean, spread = standard_scaling(np.arcsinh((X[:, columns] - centre) / knee), weight)
    return Tails(columns=columns, centre=centre, knee=knee, mean=mean, spread=spread)


def compress(X: Floats, tails: Tails) -> Floats:
    """Compress the long-tailed columns of X in place, and return it."""
    if len(columns := tails["columns"]):
        bent = np.arcsinh((X[:, columns] - tails["centre"]) / tails["knee"])
        X[:, columns] = (bent - tails["mean"]) / tails["spread"]
    return X


def _best_shape(ordered: Floats) -> tuple[float, float] | None:
    """Return the likeliest centre and knee, or None if the column is as likely without."""
    # Knees go by distinct values: shrinking one onto many equal values would gain without bound.
    values = ordered[np.diff(ordered, prepend=-np.inf) > 1e-9 * np.abs(ordered)]
    if len(values) < 3 or np.ptp(values) <= _SCORE_STEPS * np.diff(values).min():
        return None
    centres = values[[0, len(values) // 2, -1]]
    offsets = ordered - centres[:, None]
    ranks = 1 + (_KNEES * (len(values) - 2)).round().astype(np.intp)
    knees = np.sort(np.abs(values - centres[:, None]))[:, ranks, None]
    # Under a normal model of f(x), the mean log likelihood of x is mean(log f'(x)) - log std(f(x)).
    slopes = -np.log(np.hypot(offsets[:, None], knees)).mean(axis=2)
    gain = slopes - np.log(np.arcsinh(offsets[:, None] / knees).std(axis=2) / ordered.std())
    at, by = np.unravel_index(gain.argmax(), gain.shape)
    if gain[at, by] < _GAIN_EACH + _GAIN_ONCE / len(ordered):
        return None
    return float(centres[at]), float(knees[at, by, 0])
