"""The normal equations with a row and a column per weight, for more residuals than weights."""

from functools import cache

import numpy as np

from annest._solvers.mlp.blas import cholesky, gram, invert, product, solve
from annest._solvers.mlp.network import Jacobian, Layout
from annest._solvers.mlp.problem import Point
from annest._types import Floats, Ints

# One element-wise product in numpy takes about as long as this many operations inside BLAS.
_ELEMENTWISE_COST = 30


class WeightsForm:
    """JᵀJ and Jᵀr at a point, summed over blocks of rows."""

    def __init__(self, point: Point, output_weight: Floats) -> None:
        self.point, self.layout = point, point.problem.layout
        self.gradient = np.zeros(self.layout.n_weights)
        sums: dict[tuple[int, int], Floats] = {}
        for jacobian, residual in point.linearised(output_weight):
            self.gradient += jacobian.pull(residual)
            for key, part in _products(jacobian).items():
                sums[key] = part if key not in sums else np.add(part, sums[key], out=part)
        self.curvature = _assemble(sums, self.layout)

    def step(self, penalty: Floats, damping: float) -> Floats | None:
        """Solve (JᵀJ + Λ + μI) δ = Jᵀr - Λw; None if the matrix cannot be factorised."""
        decay = penalty[self.layout.source]
        factor = cholesky(self.curvature, decay + damping)
        if factor is None:
            return None
        return solve(factor, self.gradient - decay * self.point.weights)

    def determined(self, penalty: Floats) -> tuple[Floats, float] | None:
        """Return how many weights of each source the data determine, and log |I + Λ⁻¹JᵀJ|."""
        decay = penalty[self.layout.source]
        factor = cholesky(self.curvature, decay)
        if factor is None:
            return None
        inverse = invert(factor)
        share = 1 - decay * np.einsum("ij,ij->j", inverse, inverse)
        log_volume = np.log(np.diagonal(factor) ** 2 / decay).sum()
        return np.bincount(self.layout.source, share), float(log_volume)

    def draw(self, penalty: Floats, n_draws: int, rng: np.random.Generator) -> Floats | None:
        """Return random changes of the weights, one to a row, with covariance (JᵀJ + Λ)⁻¹."""
        factor = cholesky(self.curvature, penalty[self.layout.source])
        if factor is None:
            return None
        return product(rng.standard_normal((n_draws, len(factor)), factor.dtype), invert(factor))


def _products(jacobian: Jacobian) -> dict[tuple[int, int], Floats]:
    """Return the part of JᵀJ that joins each pair of layers, on one block of rows."""
    signals, sensitivities = jacobian.signals, jacobian.sensitivities
    last, n_rows = len(sensitivities), signals[0].shape[1]
    paired = [_pairs_pay(*back.shape[:2], len(signals[i])) for i, back in enumerate(sensitivities)]
    parts: dict[tuple[int, int], list[Floats]] = {}
    for output, scale in enumerate(jacobian.scale):
        rows = [
            (back[output, :, None, :] * signal).reshape(-1, n_rows)
            for back, signal in zip(sensitivities, signals, strict=False)
        ]
        rows.append(signals[last] * scale)
        for i, layer in enumerate(rows):
            if i == last or not paired[i]:
                parts.setdefault((i, i), []).append(gram(layer))
            for j in range(i):
                parts.setdefault((i, j), []).append(product(rows[j], layer.T).T)
    # An output unit serves one output, so its parts stand side by side; the rest add up.
    sums = {
        key: np.array(found) if key[0] == last else sum(found[1:], found[0])
        for key, found in parts.items()
    }
    for i, back in enumerate(sensitivities):
        if paired[i]:
            unit_pairs = sum(map(_pairs, back[1:]), _pairs(back[0]))
            sums[i, i] = product(unit_pairs, _pairs(signals[i]).T)
    return sums


def _assemble(sums: dict[tuple[int, int], Floats], layout: Layout) -> Floats:
    """Lay the parts out as the lower triangle of JᵀJ."""
    curvature = np.zeros((layout.n_weights,) * 2, sums[0, 0].dtype, order="F")
    last = len(layout.shapes) - 1
    for (i, j), part in sums.items():
        target = curvature[layout.spans[i], layout.spans[j]]
        units, sources = layout.shapes[i]
        if j == last:
            for start, own in zip(range(0, len(target), sources), part, strict=True):
                target[start : start + sources, start : start + sources] = own
        elif i == j and _pairs_pay(layout.sizes[-1], units, sources):
            by_source = part[:, _pair_index(sources)]
            for unit, partners in enumerate(_pair_index(units)):
                start = unit * sources
                target[start:, start : start + sources] = by_source[partners[unit:]].reshape(
                    -1, sources
                )
        else:
            target[:] = part.reshape(target.shape)
    return curvature


def _pairs_pay(n_outputs: int, n_units: int, n_sources: int) -> bool:
    """Tell whether a layer's own part of JᵀJ is cheaper by pairs.

    Its entries are Σ dᵢ dⱼ xₐ x_b over the rows, which is symmetric in the two units and, apart
    from that, in the two sources. A product of unit pairs with source pairs uses both symmetries,
    and so halves the work of a symmetric product, but the pairs must first be formed.
    """
    unit_pairs, source_pairs = (n * (n // 2 + 1) for n in (n_units, n_sources))
    forming = _ELEMENTWISE_COST * (n_outputs * unit_pairs + source_pairs)
    return 2 * unit_pairs * source_pairs + forming < 1.3 * n_outputs * (n_units * n_sources) ** 2


def _pairs(rows: Floats) -> Floats:
    """Multiply each row by itself and by the half of the others that follow it, cyclically."""
    n, length = rows.shape
    ring = np.concatenate([rows, rows[: n // 2]])
    shifted: Floats = np.ndarray((n // 2 + 1, n * length), ring.dtype, ring, strides=ring.strides)
    return (shifted * rows.reshape(-1)).reshape(-1, length)


@cache
def _pair_index(n: int) -> Ints:
    """Return where `_pairs` puts the product of rows i and j."""
    i, j = np.indices((n, n))
    ahead = (j - i) % n
    return np.where(ahead <= n // 2, ahead * n + i, (n - ahead) * n + j)
