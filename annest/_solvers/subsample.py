"""A subsample that needs no random numbers."""

import numpy as np

from annest._types import Ints


def spread_rows(n_rows: int, at_most: int) -> Ints:
    """Return evenly spaced row numbers: of rows sorted by target, a stratified sample."""
    size = min(n_rows, at_most)
    return (2 * np.arange(size) + 1) * n_rows // (2 * size)
