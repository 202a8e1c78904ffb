"""Functions of single features, whose weighted sums are additive models.

Each is a ramp, which rises from 0 to 1 between two values of a feature. There are three kinds:

- A *line* spans all that the feature may be.
- A *curve* is made of ramps between quantiles. With independent weights, it is a random walk.
- A *level* is a ramp up to one value and down again, for whole numbers that may be mere codes.
"""

import itertools
from typing import TypedDict

import numpy as np

from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

LINE, CURVE, LEVEL = range(N_KINDS := 3)

_RAMPS_PER_CURVE = 12
# A wide table gets coarser curves, so that it has about this many ramps at most.
_MAX_RAMPS = 600
# A feature has levels if its values number at most this, and each fills a few rows on average.
_MAX_LEVELS, _ROWS_PER_LEVEL = 64, 4
_SAMPLE_ROWS = 5_000


class Basis(TypedDict):
    """Functions ``height * clip(X[:, feature], start, end) - mean``.

    A level's function is instead ``(start < X[:, feature] <= end) - mean``.
    """

    feature: Ints
    kind: Ints
    start: Floats
    end: Floats
    height: Floats
    mean: Floats


def find_basis(X: Floats, is_indicator: Bools) -> Basis:
    """Return a line for every feature, and a curve and perhaps levels for each number."""
    X = X[spread_rows(len(X), _SAMPLE_ROWS)]
    numbers = np.flatnonzero(~is_indicator).tolist()
    n_ramps = min(_RAMPS_PER_CURVE, _MAX_RAMPS // max(len(numbers), 1))
    functions = [(feature, LINE, -np.inf, np.inf, 1.0) for feature in range(X.shape[1])]
    for feature in numbers if n_ramps > 1 else ():
        knots = np.unique(np.quantile(X[:, feature], np.linspace(0, 1, n_ramps + 1)))
        for start, end in itertools.pairwise(knots):
            # A walk of these steps varies as much as a line of slope one does.
            height = np.sqrt(6 / (len(knots) - 1)) / max(end - start, 1e-6)
            functions.append((feature, CURVE, start, end, height))
        values = np.unique(X[:, feature])
        if n_ramps < len(values) <= min(_MAX_LEVELS, len(X) / _ROWS_PER_LEVEL):
            edges = [-np.inf, *(values[:-1] + values[1:]) / 2, np.inf]
            functions += [(feature, LEVEL, *ends, 1.0) for ends in itertools.pairwise(edges)]
    which, kind, start, end, height = map(np.array, zip(*functions, strict=True))
    basis = Basis(
        feature=which, kind=kind, start=start, end=end, height=height, mean=np.zeros(len(kind))
    )
    basis["mean"] = expand(basis, X).mean(axis=0)
    return basis


def expand(basis: Basis, X: Floats) -> Floats:
    """Return each function's value for each row."""
    values, start, end = X.take(basis["feature"], axis=1), basis["start"], basis["end"]
    levels = np.flatnonzero(basis["kind"] == LEVEL)
    is_at_level = (start[levels] < values[:, levels]) & (values[:, levels] <= end[levels])
    values.clip(start, end, out=values)
    values[:, levels] = is_at_level
    values *= basis["height"]
    values -= basis["mean"]
    return values
