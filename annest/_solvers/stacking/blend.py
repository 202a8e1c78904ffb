"""The weights of a stack (Breiman, 1996): non-negative, with a sum of one."""

import numpy as np
from scipy.optimize import nnls

from annest._types import Floats

# Members are so alike that chance would decide among them. So the errors are joined by this many
# imaginary rows on which each member errs as much as usual, but independently of the others.
_IMAGINARY_ROWS = 30
# A member with less weight than this is not worth its time at `predict`.
_LEAST_WEIGHT = 0.02


def blend_weights(errors: Floats, weight: Floats) -> Floats:
    """Return the weights that minimise the squared blend of ``errors``, which has a column each."""
    weighted = errors * np.sqrt(weight / weight.mean())[:, None]
    sizes = np.sqrt(np.mean(weighted**2, axis=0))
    if not sizes.all():
        return np.eye(len(sizes))[sizes.argmin()]
    design = np.vstack([weighted, np.diag(np.sqrt(_IMAGINARY_ROWS) * sizes)])
    design /= np.linalg.norm(design, axis=0).min()
    shares = _least_on_simplex(design)
    kept = shares >= _LEAST_WEIGHT
    shares[~kept], shares[kept] = 0.0, _least_on_simplex(design[:, kept])
    return shares


def _least_on_simplex(design: Floats) -> Floats:
    """Minimise |design @ w| over w >= 0 with a sum of one.

    The objective only scales with w. So a row that merely draws the sum towards one gives the
    exact direction.
    """
    with_sum = np.vstack([design, np.ones(design.shape[1])])
    direction: Floats = nnls(with_sum, np.append(np.zeros(len(design)), 1.0))[0]
    return direction / float(direction.sum())
