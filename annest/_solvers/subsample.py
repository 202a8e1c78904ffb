"""A subsample that needs no random numbers."""

import numpy as np

from annest._types import Floats, Ints


def spread_rows(n_rows: int, at_most: int) -> Ints:
    """Return evenly spaced row numbers: of rows sorted by target, a stratified sample."""
    size = min(n_rows, at_most)
    return (2 * np.arange(size) + 1) * n_rows // max(2 * size, 1)


def outline(X: Floats, at_most: int) -> Floats:
    """Return each column's values in rising order, from some of the rows but with its extremes."""
    ordered = np.sort(X[spread_rows(len(X), at_most)].astype(np.float64, copy=False), axis=0)
    if len(X) > at_most:
        ordered[0], ordered[-1] = X.min(axis=0), X.max(axis=0)
    return ordered
