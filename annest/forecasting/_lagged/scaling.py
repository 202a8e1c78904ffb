"""Put each series on a scale of its own, and back."""

from typing import TypedDict

import numpy as np

from annest._types import Floats


class Scaling(TypedDict):
    """``(f(y) - mean) / scale`` per series, where f is a logarithm if there is a ``knee``.

    The logarithm is ``asinh(y / knee)``. Well above the knee that is ``log(y)`` plus a constant,
    and through zero it is a straight line, so an outage in later data cannot break it.
    """

    knee: Floats | None
    mean: Floats
    scale: Floats


def fit_scaling(kind: str | None, values: Floats) -> Scaling:
    """Learn ``"standardize"``, ``"log"`` or, for None, the identity from steps x series.

    Further axes count as more series. An empty series gets NaN.
    """
    scaling = Scaling(knee=None, mean=np.zeros(values.shape[1:]), scale=np.ones(values.shape[1:]))
    if kind is None or not values.size:
        return scaling
    if kind == "log":
        scaling["knee"] = np.apply_along_axis(_knee, 0, values)
        values = encode(scaling, values)
    # Measured from its top, a constant series is exactly zero; in units of its range, no square
    # overflows.
    top = np.fmax.reduce(values)
    span = top - np.fmin.reduce(values)
    shares = (values - top) / np.where(span > 0, span, 1.0)
    centre = mean_of_known(shares)
    shares -= centre
    spread = span * np.sqrt(mean_of_known(np.square(shares, out=shares)))
    scaling["mean"] = top + span * centre
    scaling["scale"] = np.where(spread > 0, spread, np.where(top != 0, np.abs(top), 1.0))
    return scaling


def encode(scaling: Scaling, values: Floats) -> Floats:
    """Scale values whose last axis is the series."""
    if scaling["knee"] is not None:
        values = np.arcsinh(values / scaling["knee"])
    encoded = values - scaling["mean"]
    encoded /= scaling["scale"]
    return encoded


def decode(scaling: Scaling, encoded: Floats) -> Floats:
    """Undo `encode`."""
    values = encoded * scaling["scale"] + scaling["mean"]
    if scaling["knee"] is None:
        return values
    return np.sinh(np.clip(values, -300, 300)) * scaling["knee"]


def mean_of_known(values: Floats) -> Floats:
    """Average along the first axis, passing over NaN. Where all is missing, the mean is NaN."""
    total = values.sum(axis=0)
    if len(values) and not np.isnan(total).any():
        return np.asarray(total / len(values))
    counts = np.sum(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan))


def padded(learned: Floats, like: Floats, default: float = np.nan) -> Floats:
    """Extend what was learned of each series to those that have since joined ``like``."""
    n_joined = like.shape[-1] - len(learned)
    return np.append(learned, np.full(n_joined, default)) if n_joined else learned


def _knee(values: Floats) -> float:
    positive = values[values > 0]
    if not len(positive):
        return 1.0
    # Zeros should lie just below the small values, not far out on a logarithm's tail.
    return float(np.quantile(positive, 0.05) if (values <= 0).any() else positive.min() / 100)
