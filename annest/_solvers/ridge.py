"""Ridge regression from sums that add up, with the penalty chosen in closed form.

Let λ be the eigenvalues of the centred design's Gram matrix, and e the squared length of the
targets along each matching direction. With s = α / (λ + α), a penalty α leaves

    residual = (what no direction explains) + Σ s² e,    degrees of freedom = Σ (1 - s),

so one eigendecomposition scores every α by generalised cross-validation. Rows that come in groups
are cross-validated in earnest, with one eigendecomposition for each fold.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from annest._solvers.gaussian import squared_norms
from annest._solvers.prepare.replicates import group_folds, group_members
from annest._solvers.residuals.left_out import left_out_errors
from annest._types import Floats, Ints

# Plain generalised cross-validation now and then picks a near-interpolating fit. Counting each
# degree of freedom 1.4 times is the usual cure, from the smoothing-spline literature.
_FREEDOM_COST = 1.4
# The penalties tried, as shares of the largest eigenvalue: eight to a decade.
_PENALTIES = np.logspace(4, -15, 153)
# An output's error stops counting below this share of the worst one's.
_NEGLIGIBLE = 0.01
_N_FOLDS = 5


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

    @property
    def squares(self) -> Floats:
        """The diagonal of `scatter`."""
        return squared_norms(self.matrix.T) if self.is_root else self.matrix.diagonal()

    def rounding(self, n_outputs: int) -> float:
        """Return the eigenvalue that rounding alone can make, in the products or the centring."""
        centring = self.weight * np.sum((100 * self.epsilon * self.mean[:-n_outputs]) ** 2)
        return float(self.epsilon * self.squares[:-n_outputs].sum() + centring)


class FarRows(NamedTuple):
    """Rows far from the rest, which a fit can pass through at almost no cost.

    Generalised cross-validation gives every row the mean leverage, and so overlooks that.
    """

    design: Floats
    Y: Floats
    weight: Floats


class Ridge(NamedTuple):
    """A solution.

    Attributes
    ----------
    coef, intercept : ndarray
    alpha : float or ndarray
        An array where each of several outputs has a penalty chosen for it.
    score : float
        The log of the cross-validated error; NaN for a given penalty.
    moments : Moments
        What it was fitted to.
    whiten : callable
        Takes centred rows D of the design, and yields for each output an F with
        FFᵀ = D (scatter + α)⁻¹ Dᵀ.
    """

    coef: Floats
    intercept: Floats
    alpha: float | Floats
    score: float
    moments: Moments
    whiten: Callable[[Floats], Iterator[Floats]]

    def left_out(
        self,
        design_of: Callable[[Ints], Floats],
        Y: Floats,
        weight: Floats,
        groups: Ints | None,
        rows: Ints,
    ) -> Floats:
        """Return what the fit would predict for some of its ``rows``, each without its group."""

        def linearised(part: Ints) -> Iterator[tuple[Floats, Floats]]:
            design, root = design_of(part), np.sqrt(weight[part])[:, None]
            residuals = root * (Y[part] - design @ self.coef - self.intercept)
            design -= self.moments.mean[: design.shape[1]]
            design *= root
            of_intercept = root / np.sqrt(self.moments.weight)
            for residual, factor in zip(residuals.T, self.whiten(design), strict=True):
                yield residual, np.hstack([factor, of_intercept])

        return Y[rows] - left_out_errors(linearised, Y, weight, groups, rows)


def fit_ridge(
    moments_of: Callable[[Ints | slice], Moments],
    n_outputs: int,
    alpha: float | Floats | None,
    groups: Ints | None,
    far: FarRows | None = None,
) -> Ridge:
    """Do as `solve_ridge` does, but choose the penalty on ``groups`` left out, if there are any."""
    if groups is None or alpha is not None:
        return solve_ridge(moments_of(slice(None)), n_outputs, alpha, far=far)
    folds = [moments_of(rows) for rows in group_members(group_folds(groups, _N_FOLDS))]
    return solve_ridge(reduce(add, folds), n_outputs, folds=folds)


def solve_ridge(
    moments: Moments,
    n_outputs: int,
    alpha: float | Floats | None = None,
    folds: Sequence[Moments] = (),
    far: FarRows | None = None,
) -> Ridge:
    """Regress the last ``n_outputs`` columns on the rest.

    With no ``alpha``, it is chosen on ``folds`` that add up to ``moments``, or else by generalised
    cross-validation, in which any ``far`` rows count by their exact leave-one-out error.
    """
    design_mean, target_mean = np.split(moments.mean, [-n_outputs])
    score = np.nan
    if (
        isinstance(alpha, float)
        and not moments.is_root
        and alpha > 10 * moments.rounding(n_outputs)
    ):
        gram, right = np.hsplit(moments.matrix[:-n_outputs], [-n_outputs])
        factor = np.linalg.cholesky(gram + alpha * np.eye(len(gram)))
        coef = cho_solve((factor.T, False), right, check_finite=False)

        def whiten(design: Floats) -> Iterator[Floats]:
            white = solve_triangular(factor, design.T, lower=True, check_finite=False).T
            return repeat(white, n_outputs)

    else:
        spectrum = _Spectrum.of(moments, n_outputs)
        if alpha is None:
            each, score = _best_penalties(spectrum, moments, folds, far)
            alpha = each if n_outputs > 1 else float(each[0])
        damped = spectrum.values[:, None] + np.full(n_outputs, alpha)
        coef = spectrum.directions @ (spectrum.products / damped)

        def whiten(design: Floats) -> Iterator[Floats]:
            along = design @ spectrum.directions
            return (along / root for root in np.sqrt(damped.T))

    return Ridge(coef, target_mean - design_mean @ coef, alpha, score, moments, whiten)


class _Spectrum(NamedTuple):
    """The eigenvalues and vectors of the design's scatter, and the targets' products with them."""

    values: Floats
    directions: Floats
    products: Floats

    @classmethod
    def of(cls, moments: Moments, n_outputs: int) -> _Spectrum:
        design, targets = np.hsplit(moments.matrix, [-n_outputs])
        gram = design @ design.T if moments.is_root else design[:-n_outputs]
        values, vectors = np.linalg.eigh(gram)
        real = values > moments.rounding(n_outputs)
        values, vectors = values[real], vectors[:, real]
        if not moments.is_root:
            return cls(values, vectors, vectors.T @ targets[:-n_outputs])
        root = np.sqrt(values)
        return cls(values, design.T @ (vectors / root), root[:, None] * (vectors.T @ targets))


def _best_penalties(
    spectrum: _Spectrum, moments: Moments, folds: Sequence[Moments], far: FarRows | None
) -> tuple[Floats, float]:
    """Return each output's penalty of least cross-validation error, and the score."""
    values, n_outputs = spectrum.values, spectrum.products.shape[1]
    total, chosen = moments.squares[-n_outputs:], np.ones(n_outputs)
    varying = total > 0
    if not (len(values) and varying.any()):
        return chosen, 0.0
    penalties = values[-1] * _PENALTIES
    penalties = penalties[penalties > moments.rounding(n_outputs)]
    if folds:
        errors = sum(_fold_errors(folds, held, n_outputs, penalties) for held in range(len(folds)))
        errors = np.maximum(errors, 0)[:, varying] / total[varying] + 1e-12
    else:
        shrink = penalties[:, None] / (values + penalties[:, None])
        energy = (spectrum.products[:, varying] / np.sqrt(values)[:, None]) ** 2 / total[varying]
        residual = np.maximum(1 - energy.sum(axis=0), 0) + shrink**2 @ energy + 1e-12
        left = 1 - _FREEDOM_COST * (1 - shrink).sum(axis=1) / (moments.n_rows - 1)
        inflation = 1 / np.maximum(left, 1e-100)[:, None] ** 2
        errors = residual * inflation
        if far:
            seen, unseen = _far_errors(far, spectrum, moments, penalties)
            errors += np.maximum(unseen - seen * inflation, 0)[:, varying] / total[varying]
    chosen[varying] = penalties[errors.argmin(axis=0)]
    return chosen, joint_log_error(errors.min(axis=0))


def _far_errors(
    far: FarRows, spectrum: _Spectrum, moments: Moments, penalties: Floats
) -> tuple[Floats, Floats]:
    """Return the squared error on some rows, fitted and left out, for each penalty and output."""
    design, targets = np.hsplit(np.hstack([far.design, far.Y]) - moments.mean, [-far.Y.shape[1]])
    along, inverse = design @ spectrum.directions, 1 / (spectrum.values + penalties[:, None])
    slack = 1 - far.weight * (inverse @ along.T**2 + 1 / moments.weight)
    fitted = [inverse * products @ along.T for products in spectrum.products.T]
    squares = far.weight * (targets.T[:, None] - fitted) ** 2
    return squares.sum(axis=2).T, np.sum(squares / np.maximum(slack, 1e-7) ** 2, axis=2).T


def _fold_errors(folds: Sequence[Moments], held: int, n_outputs: int, penalties: Floats) -> Floats:
    """Return one fold's squared error under a fit to the others, for each penalty and output."""
    test, train = folds[held], reduce(add, [*folds[:held], *folds[held + 1 :]])
    values, directions, products = _Spectrum.of(train, n_outputs)
    errors = np.empty((len(penalties), n_outputs))
    for output, picked in enumerate(np.eye(n_outputs)):
        coef = directions @ (products[:, [output]] / (values[:, None] + penalties))
        # A row's error is its offset from the training mean, times these.
        mix = np.vstack([-coef, np.tile(picked[:, None], len(penalties))])
        mixed = test.matrix @ mix
        errors[:, output] = np.sum(mixed * (mixed if test.is_root else mix), axis=0)
        errors[:, output] += test.weight * ((test.mean - train.mean) @ mix) ** 2
    return errors


def joint_log_error(errors: Floats) -> float:
    """Return one score for the squared errors of all outputs, given as shares of their variances.

    In logarithms, halving any error counts alike. But an output that is free of noise could be
    halved without end, at the cost of the others, so far below the worst error it stops counting.
    """
    return float(np.log(errors + _NEGLIGIBLE * errors.max()).mean())
