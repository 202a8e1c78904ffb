"""Put each series on a scale of its own, and back."""

from typing import TypedDict

import numpy as np

from annest._types import Floats


class Transform(TypedDict):
    """``(f(y) - mean) / scale`` per series, where f is a logarithm if there is a ``knee``.

    The logarithm is ``asinh(y / knee)``. Well above the knee that is ``log(y)`` plus a constant,
    and through zero it is a straight line, so an outage in later data cannot break it.
    """

    knee: Floats | None
    mean: Floats
    scale: Floats


def fit_transform(kind: str | None, values: Floats) -> Transform:
    """Learn ``"standardize"``, ``"log"`` or, for None, the identity from steps x series."""
    transform = Transform(knee=None, mean=np.zeros(values.shape[1]), scale=np.ones(values.shape[1]))
    if kind is None:
        return transform
    if kind == "log":
        transform["knee"] = np.array([_knee(column) for column in values.T])
        values = encode(transform, values)
    # Measured from one of its own values, a constant series is exactly zero.
    top = np.fmax.reduce(values)
    centred = values - top
    gaps = np.isnan(centred).any()
    mean, spread = (np.nanmean, np.nanstd) if gaps else (np.mean, np.std)
    scale = spread(centred, axis=0)
    transform["mean"] = top + mean(centred, axis=0)
    transform["scale"] = np.where(scale > 0, scale, np.where(top != 0, np.abs(top), 1.0))
    return transform


def encode(transform: Transform, values: Floats) -> Floats:
    """Transform values whose last axis is the series."""
    if transform["knee"] is not None:
        values = np.arcsinh(values / transform["knee"])
    encoded = values - transform["mean"]
    encoded /= transform["scale"]
    return encoded


def decode(transform: Transform, encoded: Floats) -> Floats:
    """Undo `encode`."""
    values = encoded * transform["scale"] + transform["mean"]
    if transform["knee"] is None:
        return values
    return np.sinh(np.clip(values, -300, 300)) * transform["knee"]


def _knee(values: Floats) -> float:
    positive = values[values > 0]
    if not len(positive):
        return 1.0
    # Zeros should lie just below the small values, not far out on a logarithm's tail.
    return float(np.quantile(positive, 0.05) if (values <= 0).any() else positive.min() / 100)
