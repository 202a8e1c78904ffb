"""The normal equations with a row and a column per residual, for more weights than residuals.

With M = Λ + μI, the step (JᵀJ + M)⁻¹(Jᵀr - Λw) equals M⁻¹Jᵀa - s, where s = M⁻¹Λw and
(J M⁻¹Jᵀ + I) a = r + J s. Each layer adds (DᵀD) ∘ (AᵀM⁻¹A) to J M⁻¹Jᵀ, with D its sensitivities
and A its signals, so J is never built.
"""

import numpy as np
from scipy.linalg import block_diag

from annest._solvers.blas import cholesky, gram, invert, product, solve
from annest._solvers.mlp.problem import Point
from annest._types import Floats


class RowsForm:
    """The factors of JJᵀ at a point."""

    def __init__(self, point: Point, output_weight: Floats) -> None:
        self.point, self.layout, self.is_exact = point, point.problem.layout, True
        self._plain_kernel: Floats | None = None
        ((self.jacobian, self.residual),) = point.linearised(output_weight)
        self._unit_grams = [
            gram(back.transpose(1, 0, 2).reshape(back.shape[1], -1).T)
            for back in self.jacobian.sensitivities
        ]

    def step(self, penalty: Floats | None, damping: float) -> Floats | None:
        """Solve (JᵀJ + Λ + μI) δ = Jᵀr - Λw; None if the matrix cannot be factorised."""
        if penalty is None:
            if self._plain_kernel is None:  # Without a penalty, JJᵀ serves every damping.
                self._plain_kernel = self._kernel(None)
            factor = cholesky(self._plain_kernel, damping)
            return None if factor is None else self._pull(factor, self.residual)
        factor = self.factor(penalty + damping)
        return None if factor is None else self.newton_step(factor, penalty, damping)

    def newton_step(self, factor: Floats, penalty: Floats, damping: float = 0.0) -> Floats:
        """Return the step for a matrix that is already factorised."""
        variance = 1 / (penalty + damping)
        shrink = (variance * penalty)[self.layout.source] * self.point.weights
        pulled = self._pull(factor, self.residual + self._push(shrink))
        return variance[self.layout.source] * pulled - shrink

    def factor(self, penalty: Floats) -> Floats | None:
        """Return the Cholesky factor of JΛ⁻¹Jᵀ + I; None if rounding forbids it."""
        return cholesky(self._kernel(1 / penalty), 1.0)

    def determined(self, penalty: Floats) -> tuple[Floats, float] | None:
        """Return how many weights of each source the data determine, and log |I + Λ⁻¹JᵀJ|."""
        factor = self.factor(penalty)
        if factor is None:
            return None
        # A source's count is the trace of K⁻¹ times its own term of K. Only lower triangles are
        # held, so the entries off the diagonal count twice.
        inverse = gram(invert(factor).T)
        inverse *= 2
        inverse[np.diag_indices_from(inverse)] /= 2
        scale, signals = self.jacobian.scale, self.jacobian.signals
        traces = []
        for signal, unit_gram in zip(signals, self._unit_grams, strict=False):
            middle = self._by_output(inverse * unit_gram).sum(axis=(0, 2))
            traces.append(np.einsum("sr,sr->s", product(signal, middle), signal))
        middle = np.einsum("oroq,or,oq->rq", self._by_output(inverse), scale, scale)
        traces.append(np.einsum("sr,sr->s", product(signals[-1], middle), signals[-1]))
        return np.concatenate(traces) / penalty, 2 * float(np.log(np.diagonal(factor)).sum())

    def draw(self, penalty: Floats, n_draws: int, rng: np.random.Generator) -> Floats | None:
        """Return random changes of the weights, one to a row, with covariance (JᵀJ + Λ)⁻¹.

        Each is a draw from the prior, less the part of it that noisy data would reveal.
        """
        factor = self.factor(penalty)
        if factor is None:
            return None
        variance = 1 / penalty[self.layout.source]
        draws = rng.uniform(-1, 1, (n_draws, len(variance))) * np.sqrt(3 * variance)
        noises = rng.standard_normal((n_draws, *self.residual.shape))
        for draw, noise in zip(draws, noises, strict=True):
            draw -= variance * self._pull(factor, self._push(draw) + noise)
        return draws

    def _kernel(self, variance: Floats | None) -> Floats:
        """Return the lower triangle of J diag(variance) Jᵀ, for a variance per source."""
        signals = self.jacobian.signals
        if variance is not None:
            root = np.sqrt(variance, dtype=self.residual.dtype)[:, None]
            spans = self.layout.source_spans
            signals = [signal * root[span] for signal, span in zip(signals, spans, strict=True)]
        terms = []
        for depth, unit_gram in enumerate(self._unit_grams):
            if depth == 0 and variance is None:
                source_gram = self.point.problem.input_gram
            else:
                source_gram = product(signals[depth].T, signals[depth])
            terms.append(self._by_output(unit_gram) * source_gram[:, None, :])
        kernel = sum(terms[1:], terms[0]).reshape(self.residual.size, -1).T
        # Each output unit reaches only its own output's residuals.
        own = [signals[-1] * scale for scale in self.jacobian.scale]
        return gram((own[0] if len(own) == 1 else block_diag(*own)).T, add_to=kernel)

    def _by_output(self, matrix: Floats) -> Floats:
        """View the transpose of a matrix over residuals as (output, row, output, row)."""
        return matrix.T.reshape(self.residual.shape * 2)

    def _push(self, change: Floats) -> Floats:
        layers = self.layout.layers(change.astype(self.residual.dtype, copy=False))
        return self.jacobian.push(layers)

    def _pull(self, factor: Floats, residual: Floats) -> Floats:
        return self.jacobian.pull(solve(factor, residual.ravel()).reshape(residual.shape))
