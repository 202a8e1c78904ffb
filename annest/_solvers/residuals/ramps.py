"""How the size of a model's errors varies from row to row.

Its logarithm is a sum of a few *ramps*, each of which rises from 0 to 1 across a stretch of one
input or of the prediction. Ramps are added while they clearly help, so even noise gets none.
"""

from typing import TypedDict

import numpy as np

from annest._types import Floats, Ints

# Ramps run between these quantiles of a column: across it all, each half, and each quarter.
_KNOTS = np.array([0.02, 0.25, 0.5, 0.75, 0.98])
_STARTS, _ENDS = [0, 0, 2, 0, 1, 2, 3], [4, 2, 4, 1, 2, 3, 4]
_ROWS_PER_RAMP, _MAX_RAMPS, _MAX_INPUTS = 20, 8, 20
# Errors count as at least this share of their mean size, and at most this many typical sizes.
_SMALLEST, _LARGEST = 0.02, 5.0
# Leaving a row out moves its prediction away from its target, by about the error over the number
# of rows. A ramp across less than this many such moves would read the error off the prediction.
_LEAST_RISE = 30


class Ramps(TypedDict):
    """Each runs from ``start`` to ``end`` of a ``column`` of ``[X, predictions]``.

    ``coef`` has a row for each, and a column per output.
    """

    column: Ints
    start: Floats
    end: Floats
    coef: Floats


def no_ramps(n_outputs: int) -> Ramps:
    """Return the ramps of noise that is the same everywhere."""
    none = np.empty(0)
    return Ramps(column=none.astype(np.intp), start=none, end=none, coef=np.empty((0, n_outputs)))


def relative_size(ramps: Ramps, X: Floats, predictions: Floats) -> Floats:
    """Return the typical size of each prediction's error, up to a factor for each output."""
    columns = np.hstack([X, predictions])[:, ramps["column"]]
    size: Floats = np.exp(_rise(columns, ramps["start"], ramps["end"]) @ ramps["coef"])
    return size


def fit_ramps(X: Floats, expected: Floats, size: Floats, share: Floats, n_rows: float) -> Ramps:
    """Return the ramps that the errors' ``size`` follows, on rows worth ``n_rows`` of evidence."""
    (n_features, n_outputs), unit = (X.shape[1], size.shape[1]), share @ size
    most = min(int(n_rows / _ROWS_PER_RAMP), _MAX_RAMPS)
    if not most:
        return no_ramps(n_outputs)
    inputs = _likeliest_inputs(X, size / np.where(unit > 0, unit, 1.0))
    columns = np.hstack([X[:, inputs], expected])
    knots = np.sort(columns, axis=0)[(_KNOTS * len(columns)).astype(np.intp)]
    of_predictions = np.minimum(_LEAST_RISE * size.max(axis=0) / len(X), unit / 2)
    least_rise = np.append(np.zeros(len(inputs)), of_predictions)
    kind, column = np.nonzero(knots[_ENDS] - knots[_STARTS] > least_rise)
    if not len(column):
        return no_ramps(n_outputs)
    start, end = knots[_STARTS][kind, column], knots[_ENDS][kind, column]
    rises = _rise(columns[:, column], start, end)
    rises -= share @ rises
    # Among p useless candidates, the best has a t² of about 2 log p. The prediction is the usual
    # suspect, so its ramps are counted apart from those of the inputs.
    n_candidates = len(_STARTS) * np.where(column < len(inputs), n_features, 1)
    hurdle = (2 * np.log(n_candidates) + 1) / n_rows
    sizes = size / np.where(unit > 0, unit, 1.0) + _SMALLEST
    coef = np.column_stack([_fit_output(rises, own, share, hurdle, most) for own in sizes.T])
    used = coef.any(axis=1)
    column = np.append(inputs, n_features + np.arange(n_outputs))[column]
    return Ramps(column=column[used], start=start[used], end=end[used], coef=coef[used])


def _likeliest_inputs(X: Floats, size: Floats) -> Ints:
    """Return the few inputs along which the size rises or falls most, or does both in turn."""
    if X.shape[1] <= _MAX_INPUTS:
        return np.arange(X.shape[1])
    size = np.minimum(size, _LARGEST)
    size, centred = size - size.mean(axis=0), X - X.mean(axis=0)
    width = np.abs(centred).mean(axis=0)
    # Wild values and long tails would drown the other rows.
    bounded = np.tanh(centred / np.where(width > 0, 2 * width, 1.0))
    strength = np.zeros(X.shape[1])
    for shape in (bounded, np.abs(bounded)):
        products = np.square(size.T @ shape).max(axis=0)
        strength = np.maximum(strength, products / (shape.var(axis=0) + 1e-12))
    return np.sort(np.argsort(-strength, kind="stable")[:_MAX_INPUTS])


def _rise(columns: Floats, start: Floats, end: Floats) -> Floats:
    rise: Floats = np.maximum(columns, start)
    np.minimum(rise, end, out=rise)
    rise -= start
    rise /= end - start
    return rise


def _fit_output(rises: Floats, size: Floats, share: Floats, hurdle: Floats, most: int) -> Floats:
    """Regress ``size`` on centred ramps by a gamma model with a log link, adding one at a time.

    A ramp enters if it explains more than its ``hurdle``, a share of the variance that is left.
    """
    coef, chosen = np.zeros(rises.shape[1]), []
    log_size, variance = np.zeros(len(size)), share @ rises**2
    # What is left of each ramp's variance, beside those chosen.
    novelty = variance
    for _ in range(most):
        misfit = np.minimum(size * np.exp(-log_size), _LARGEST)
        misfit -= share @ misfit
        gain = (share * misfit @ rises) ** 2 / np.maximum(novelty, 0.05 * variance + 1e-12)
        best = int(np.argmax(gain / hurdle))
        if gain[best] <= hurdle[best] * (share @ misfit**2 + 1e-12) or best in chosen:
            break
        chosen.append(best)
        design = np.column_stack([rises[:, chosen], np.ones(len(size))])
        weighted = design.T * share
        inverse = np.linalg.inv(weighted @ design + 1e-9 * np.eye(len(weighted)))
        solver = inverse @ weighted
        for _ in range(5):  # Fisher scoring, whose weights in this model never change.
            weights = solver @ (log_size + np.minimum(size * np.exp(-log_size), _LARGEST) - 1)
            log_size = design @ weights
        coef[chosen] = weights[:-1]
        overlap = weighted @ rises
        novelty = variance - np.sum(inverse @ overlap * overlap, axis=0)
    return coef
