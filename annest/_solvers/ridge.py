"""Ridge regression from sums that add up, with the penalty chosen in closed form.

Let λ be the eigenvalues of the centred design's Gram matrix, and e the squared length of the
targets along each matching direction. With s = α / (λ + α), a penalty α leaves

    residual = (what no direction explains) + Σ s² e,    degrees of freedom = Σ (1 - s),

so one eigendecomposition scores every α by generalised cross-validation.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from annest._types import Floats

# Plain generalised cross-validation now and then picks a near-interpolating fit. Counting each
# degree of freedom 1.4 times is the usual cure, from the smoothing-spline literature.
_FREEDOM_COST = 1.4
# The penalties tried, as shares of the largest eigenvalue: eight to a decade.
_PENALTIES = np.logspace(4, -15, 153)
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Moments:
    """All that ridge regression needs of some weighted rows ``[design, targets]``.

    Attributes
    ----------
    n_rows : int
    weight : float
        The sum of the rows' weights.
    mean : ndarray of shape (n_columns,)
    matrix : ndarray of shape (n, n_columns)
        The scatter about the mean. While rows are fewer than columns, it is instead a root R of
        the scatter RᵀR, which is smaller, and quicker to solve with.
    epsilon : float
        The relative precision of the sums.
    """

    n_rows: int
    weight: float
    mean: Floats
    matrix: Floats
    epsilon: float

    @classmethod
    def of(cls, rows: Floats, weight: Floats) -> Moments:
        """Sum up ``rows``, overwriting them."""
        total, unit = float(weight.sum()), float(weight.max())
        mean = (weight / total).astype(rows.dtype) @ rows
        rows -= mean
        if weight.min() < unit:
            rows *= np.sqrt(weight / unit).astype(rows.dtype)[:, None]
        matrix, power = (rows, 0.5) if len(rows) < rows.shape[1] else (rows.T @ rows, 1.0)
        matrix = np.multiply(matrix, unit**power, dtype=np.float64)
        epsilon = float(np.finfo(rows.dtype).eps)
        return cls(len(rows), total, mean.astype(np.float64), matrix, epsilon)

    def __add__(self, other: Moments) -> Moments:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        between = gap * np.sqrt(self.weight / weight * other.weight)
        if len(self.matrix) + len(other.matrix) + 1 < len(gap):
            matrix = np.vstack([self.matrix, other.matrix, between])
        else:
            matrix = np.outer(between, between)
            matrix += self.scatter
            matrix += other.scatter
        mean = self.mean + gap * (other.weight / weight)
        epsilon = max(self.epsilon, other.epsilon)
        return Moments(self.n_rows + other.n_rows, weight, mean, matrix, epsilon)

    @property
    def is_root(self) -> bool:
        """Whether `matrix` is a root of the scatter."""
        return len(self.matrix) < len(self.mean)

    @property
    def scatter(self) -> Floats:
        """The weighted sums of products about the mean."""
        return self.matrix.T @ self.matrix if self.is_root else self.matrix


class Ridge(NamedTuple):
    """A solution. ``score`` is the log of its cross-validated error; NaN for a given penalty.

    ``alpha`` is an array where each of several outputs has a penalty chosen for it.
    """

    coef: Floats
    intercept: Floats
    alpha: float | Floats
    score: float


def solve_ridge(moments: Moments, n_outputs: int, alpha: float | Floats | None = None) -> Ridge:
    """Regress the last ``n_outputs`` columns on the rest; choose the penalty if it is None."""
    design, targets = np.hsplit(moments.matrix, [-n_outputs])
    if moments.is_root:
        gram, right, total = design @ design.T, targets, np.sum(targets**2, axis=0)
    else:
        gram, right = design[:-n_outputs], targets[:-n_outputs]
        total = targets[-n_outputs:].diagonal()
    design_mean, target_mean = np.split(moments.mean, [-n_outputs])

    # Eigenvalues below this are the rounding errors of the products, or of the centring.
    centring = moments.weight * np.sum((100 * moments.epsilon * design_mean) ** 2)
    rounding = float(moments.epsilon * np.trace(gram) + centring)
    score = np.nan
    penalty: float | Floats = 0.0 if alpha is None else alpha
    if isinstance(alpha, float) and alpha > 10 * rounding:
        factor = np.linalg.cholesky(gram + alpha * np.eye(len(gram)))
        solution = cho_solve((factor.T, False), right, check_finite=False)
    else:
        values, vectors = np.linalg.eigh(gram)
        values, vectors = values[values > rounding], vectors[:, values > rounding]
        along = vectors.T @ right
        if alpha is None:
            energy = np.square(along if moments.is_root else along / np.sqrt(values)[:, None])
            each, score = _best_penalties(values, energy, total, moments.n_rows, rounding)
            penalty = each if n_outputs > 1 else float(each[0])
        solution = vectors @ (along / (values[:, None] + penalty))

    coef = design.T @ solution if moments.is_root else solution
    return Ridge(coef, target_mean - design_mean @ coef, penalty, score)


def _best_penalties(
    values: Floats, energy: Floats, total: Floats, n_rows: int, rounding: float
) -> tuple[Floats, float]:
    """Return each output's penalty of least generalised cross-validation error, and the score."""
    chosen = np.ones(len(total))
    if not (len(values) and total.any()):
        return chosen, 0.0
    penalties = values[-1] * _PENALTIES
    penalties = penalties[penalties > rounding]
    shrink = penalties[:, None] / (values + penalties[:, None])
    energy = energy[:, total > 0] / total[total > 0]
    residual = np.maximum(1 - energy.sum(axis=0), 0) + shrink**2 @ energy + 1e-12
    left = 1 - _FREEDOM_COST * (1 - shrink).sum(axis=1) / (n_rows - 1)
    errors = residual / np.maximum(left, 1e-100)[:, None] ** 2
    chosen[total > 0] = penalties[errors.argmin(axis=0)]
    return chosen, joint_log_error(errors.min(axis=0))


def joint_log_error(errors: Floats) -> float:
    """Return one score for the squared errors of all outputs, given as shares of their variances.

    In logarithms, halving any error counts alike. But an output that is free of noise could be
    halved without end, at the cost of the others, so far below the worst error it stops counting.
    """
    return float(np.log(errors + _NEGLIGIBLE * errors.max()).mean())
