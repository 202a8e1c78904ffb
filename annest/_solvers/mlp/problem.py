"""The training rows, cut into blocks, and a network's errors on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annest._solvers.blas import product
from annest._solvers.mlp.network import Jacobian, Layout, forward, with_ones
from annest._solvers.prepare.weights import relative
from annest._types import Bools, Floats

# Enough to hide Python's overhead, and few enough for a block's arrays to stay in cache.
BLOCK_RESIDUALS, _FEWEST_ROWS = 1600, 400
# The most numbers that a forward pass may keep for the Jacobian; past it they are computed again.
_KEPT_SIZE = 2**22
# Up to this many residuals and weights, training is in float64 throughout, and keeps its
# invariances to rounding. Larger problems start in float32.
_FEW_RESIDUALS, _FEW_WEIGHTS = 500, 2500


@dataclass(frozen=True)
class Data:
    """Scaled rows, and weights whose sum is how many independent rows they count as."""

    X: Floats
    Y: Floats
    weight: Floats

    @cached_property
    def n_rows(self) -> float:
        """How many independent rows these count as: fewer than they are, if they come in groups."""
        return round(float(self.weight.sum()), 6)

    @property
    def n_values(self) -> float:
        """How many independent target values they count as."""
        return self.n_rows * int(self.Y.shape[1])

    def take(self, rows: Bools | slice) -> Data:
        """Return some of the rows, with the same mean weight."""
        weight = relative(self.weight[rows]) * (self.n_rows / len(self.X))
        return Data(self.X[rows], self.Y[rows], weight)

    def counting_as(self, n_rows: float) -> Data:
        """Return the same rows, with weights that sum to ``n_rows``."""
        return Data(self.X, self.Y, self.weight * (n_rows / self.n_rows))

    def problem(self, layout: Layout) -> Problem:
        """Return the problem of fitting these rows with a network of some layout."""
        small = self.Y.size <= _FEW_RESIDUALS and layout.n_weights <= _FEW_WEIGHTS
        return Problem(self, layout, np.float64 if small else np.float32)


@dataclass(frozen=True)
class Problem:
    """Rows to fit, and the layout and precision to fit them in."""

    data: Data
    layout: Layout
    dtype: type

    @property
    def is_wide(self) -> bool:
        """Whether there are more weights than residuals."""
        return self.layout.n_weights > self.data.Y.size

    @cached_property
    def blocks(self) -> list[tuple[Floats, Floats, Floats]]:
        """Inputs, targets and root weights, with a column per row; one block if it is wide.

        Rows are dealt out like cards, so that each block is an even sample of them all.
        """
        n_rows, n_outputs = self.data.Y.shape
        block_rows = max(BLOCK_RESIDUALS // n_outputs, _FEWEST_ROWS)
        n_blocks = 1 if self.is_wide else max(n_rows // block_rows, 1)
        cuts = [slice(first, None, n_blocks) for first in range(n_blocks)]
        return [
            (
                with_ones(self.data.X[rows], self.dtype),
                np.ascontiguousarray(self.data.Y[rows].T, self.dtype),
                np.sqrt(self.data.weight[rows], dtype=self.dtype),
            )
            for rows in cuts
        ]

    @cached_property
    def input_gram(self) -> Floats:
        """The inner products of a wide problem's rows, which no step changes."""
        inputs = self.blocks[0][0]
        return product(inputs.T, inputs)


class Point:
    """Weights, and how well they fit.

    Attributes
    ----------
    squared_error : ndarray of shape (n_outputs,)
        The weighted sum of squared residuals.
    """

    def __init__(self, problem: Problem, weights: Floats) -> None:
        self.problem, self.weights = problem, weights
        self._layers = problem.layout.layers(weights.astype(problem.dtype, copy=False))
        passes = self._forward()
        keep = len(problem.data.X) * sum(problem.layout.sizes[1:]) <= _KEPT_SIZE
        self._passes = list(passes) if keep else None
        sums = [np.add.reduce(r * r, 1, np.float64) for _, r, _ in self._passes or passes]
        self.squared_error: Floats = sum(sums[1:], sums[0])

    def _forward(self) -> Iterator[tuple[list[Floats], Floats, Floats]]:
        for inputs, targets, root_weight in self.problem.blocks:
            signals, outputs = forward(self._layers, self.problem.layout.activation, inputs)
            yield signals, (targets - outputs) * root_weight, root_weight

    def linearised(self, output_weight: Floats) -> Iterator[tuple[Jacobian, Floats]]:
        """Yield the weighted Jacobian and residuals of each block."""
        root: Floats = np.sqrt(output_weight, dtype=self.problem.dtype)[:, None]
        activation = self.problem.layout.activation
        for signals, residual, root_weight in self._passes or self._forward():
            yield Jacobian(self._layers, activation, signals, root * root_weight), root * residual
