"""What the regressors need to know about their table before they tune themselves."""

from typing import Any

import numpy as np

from annest._checks import check_number, is_auto
from annest._solvers.layers.relevance import MAX_ROWS, length_scales, likeliest_weights
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.scaling import ROUNDING, input_scaling
from annest._solvers.prepare.tails import Tails, find_tails
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

# The share of the mean weight to which a light row may be raised for tuning.
_LIGHTEST = 0.3


def varying_columns(X: Floats, mean: Floats, scale: Floats) -> Bools:
    """Tell which columns of X, already scaled by ``mean`` and ``scale``, are not constant."""
    tolerance = ROUNDING * np.abs(mean / scale + X[0])
    # The two ends of the table settle nearly every column.
    varying: Bools = np.abs(X[-1] - X[0]) > tolerance
    unsure = np.flatnonzero(~varying)
    varying[unsure] = np.ptp(X[:, unsure], axis=0) > tolerance[unsure]
    return varying


def long_tails(rows: Rows, scale: bool | str) -> Tails:
    """Return the compression of long-tailed columns, which is a part of scaling."""
    return find_tails(rows.X if scale else rows.X[:, :0], rows.weight)


def check_per_feature(name: str, value: Any, n_features: int, **bounds: float) -> Floats:
    """Return one number per feature from a number or a sequence; see `check_number`."""
    if np.ndim(value) == 0:
        return np.full(n_features, check_number(name, np.asarray(value).item(), **bounds))
    if len(value) != n_features:
        raise ValueError(f"{name} has {len(value)} values, but X has {n_features} features.")
    return np.array([check_number(f"{name}[{i}]", v, **bounds) for i, v in enumerate(value)])


def settle_relevance(
    relevance: Any, smoothing: Any, rows: Rows, varying: Bools
) -> tuple[Floats, float]:
    """Return a factor for each column, and a length scale to start a search from.

    Factors are learned only if both ``relevance`` and the ``smoothing`` parameter are automatic.
    """
    factors: Floats = np.ones(len(varying))
    if not is_auto(relevance):
        factors = check_per_feature("relevance", relevance, len(varying), at_least=0)
    if not (is_auto(smoothing) and factors[varying].any()):
        return factors, 1.0
    kept, X, spread = _standard_sample(rows, rows.weight, varying)
    if not is_auto(relevance):
        return factors, float(np.linalg.norm(spread * factors[varying]))
    groups = None if rows.group is None else rows.group[kept]
    lengths = spread * length_scales(X, rows.Y[kept], rows.weight[kept], groups)
    if rows.setting is not None:
        # All lengths below the step between two settings fit alike, and all make spikes.
        first = np.unique(rows.setting, return_index=True)[1]
        steps = np.diff(np.sort(rows.X[np.ix_(first, varying)], axis=0), axis=0)
        least = np.where(steps > 0, steps, steps.max(axis=0)).min(axis=0)
        lengths = np.maximum(lengths, least)
    inverse = 1 / lengths
    length = 1 / np.sqrt(np.mean(inverse**2))
    factors[varying] = inverse * length
    return factors, float(length)


def tuning_weights(rows: Rows, varying: Bools) -> Floats:
    """Return the weights to tune on: with light rows raised, unless those are in fact noisy.

    Weights may say how precise a row is, or only how much it matters, as those for recency do.
    Steep ones of the second kind would leave every choice to the noise of a few heavy rows.
    """
    choices = [rows.weight, np.maximum(rows.weight, _LIGHTEST * rows.weight.mean())]
    if np.array_equal(choices[0], choices[1]):
        return rows.weight
    kept, X, _ = _standard_sample(rows, choices[1], varying)
    return choices[likeliest_weights(X, rows.Y[kept], [weight[kept] for weight in choices])]


def _standard_sample(rows: Rows, weight: Floats, varying: Bools) -> tuple[Ints, Floats, Floats]:
    """Return the rows for a Gaussian process, their standardised inputs, and the spreads used."""
    mean, spread = (part[varying] for part in input_scaling(rows.X, rows.Y, weight))
    kept = spread_rows(len(rows.X), MAX_ROWS)
    return kept, (rows.X[np.ix_(kept, varying)] - mean) / spread, spread
