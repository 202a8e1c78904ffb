"""The normal equations with a row and a column per weight, for more residuals than weights."""

import numpy as np

from annest._solvers.blas import cholesky, gram, invert, product, solve
from annest._solvers.mlp.network import Jacobian
from annest._solvers.mlp.problem import Point
from annest._types import Floats


class WeightsForm:
    """JᵀJ and Jᵀr at a point, summed over blocks of rows.

    The gradient takes every row. The curvature, which only shapes the step, may be estimated from
    ``n_blocks`` of the blocks; which ones changes with ``turn``.
    """

    def __init__(
        self, point: Point, output_weight: Floats, n_blocks: float = np.inf, turn: int = 0
    ) -> None:
        self.point, self.layout = point, point.problem.layout
        n_weights, n_all = self.layout.n_weights, len(point.problem.blocks)
        used = int(min(n_blocks, n_all))
        self.is_exact = used == n_all
        self.gradient = np.zeros(n_weights)
        self.curvature: Floats = np.zeros((n_weights, n_weights), point.problem.dtype, order="F")
        for index, (jacobian, residual) in enumerate(point.linearised(output_weight)):
            self.gradient += jacobian.pull(residual)
            if (index + turn * used) % n_all < used:
                self._add_curvature(jacobian, n_all / used)

    def _add_curvature(self, jacobian: Jacobian, factor: float) -> None:
        """Add to the lower triangle of JᵀJ, leaving out the zeros between different outputs."""
        n_outputs, n_own = self.layout.shapes[-1]
        if n_outputs == 1:
            gram(jacobian.transposed(0), factor, add_to=self.curvature)
            return
        shared = self.layout.spans[-1].start
        for output in range(n_outputs):
            part = gram(jacobian.transposed(output), factor)
            own = slice(shared + output * n_own, shared + (output + 1) * n_own)
            self.curvature[:shared, :shared] += part[:shared, :shared]
            self.curvature[own, :shared] += part[shared:, :shared]
            self.curvature[own, own] += part[shared:, shared:]

    def step(self, penalty: Floats | None, damping: float) -> Floats | None:
        """Solve (JᵀJ + Λ + μI) δ = Jᵀr - Λw; None if the matrix cannot be factorised."""
        factor = (
            cholesky(self.curvature, damping) if penalty is None else self.factor(penalty + damping)
        )
        return None if factor is None else self.newton_step(factor, penalty)

    def newton_step(self, factor: Floats, penalty: Floats | None) -> Floats:
        """Return the step for a matrix that is already factorised."""
        if penalty is None:
            return solve(factor, self.gradient)
        return solve(factor, self.gradient - penalty[self.layout.source] * self.point.weights)

    def factor(self, penalty: Floats) -> Floats | None:
        """Return the Cholesky factor of JᵀJ + Λ; None if rounding forbids it."""
        return cholesky(self.curvature, penalty[self.layout.source])

    def determined(self, penalty: Floats) -> tuple[Floats, float] | None:
        """Return how many weights of each source the data determine, and log |I + Λ⁻¹JᵀJ|."""
        decay = penalty[self.layout.source]
        factor = self.factor(penalty)
        if factor is None:
            return None
        inverse = invert(factor)
        share = 1 - decay * np.einsum("ij,ij->j", inverse, inverse)
        log_volume = np.log(np.diagonal(factor) ** 2 / decay).sum()
        return np.bincount(self.layout.source, share), float(log_volume)

    def draw(self, penalty: Floats, n_draws: int, rng: np.random.Generator) -> Floats | None:
        """Return random changes of the weights, one to a row, with covariance (JᵀJ + Λ)⁻¹."""
        factor = self.factor(penalty)
        if factor is None:
            return None
        white = rng.standard_normal((n_draws, len(factor))).astype(factor.dtype)
        return product(white, invert(factor))
