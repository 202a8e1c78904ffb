"""The Levenberg-Marquardt step (Hagan and Menhaj, 1994), and the state that it carries."""

from dataclasses import dataclass, replace

import numpy as np

from annest._solvers.mlp.problem import BLOCK_RESIDUALS, Point
from annest._solvers.mlp.rows_form import RowsForm
from annest._solvers.mlp.weights_form import WeightsForm
from annest._types import Floats

NormalEquations = WeightsForm | RowsForm

# Damping that reached zero could never be raised again. MATLAB has the same floor.
_MIN_DAMPING = 1e-20
# The first sample for the curvature. It grows after each step that gains less than a share _SLOW.
_RESIDUALS_PER_WEIGHT = 5
_SLOW, _GROWTH = 0.002, 1.25
# The mean squared error at which float32's own rounding begins to show.
_FLOAT32_FLOOR = 1e-11


@dataclass(frozen=True)
class Damping:
    """The damping's first value, its factors after a good and a bad step, and its ceiling."""

    start: float
    decrease: float
    increase: float
    ceiling: float


class Descent:
    """A network on its way down Σ output_weight · squared error + Σ penalty · weight².

    On many rows it starts with cheap steps: in float32, and with the curvature taken from a sample
    of the rows. Each shortcut is given up as soon as it holds the descent back. Every step is
    judged on all rows. Unless it ``is_thorough``, slow progress is taken to mean that the minimum
    is near enough, and the sample does not grow.
    """

    def __init__(
        self, point: Point, penalty: Floats | None, damping: float, *, is_thorough: bool = True
    ) -> None:
        self._is_thorough = is_thorough
        self.point, self.penalty, self.damping = point, penalty, damping
        layout = point.problem.layout
        self.output_weight: Floats = np.ones(layout.sizes[-1])
        self._n_blocks = np.ceil(_RESIDUALS_PER_WEIGHT * layout.n_weights / BLOCK_RESIDUALS)
        self._turn = 0

    def objective(self, point: Point) -> float:
        """Return what is minimised."""
        total = self.output_weight.dot(point.squared_error)
        if self.penalty is not None:
            decay = self.penalty[point.problem.layout.source] * point.weights
            total += np.add.reduce(decay * point.weights)
        return float(total)

    def linearise(self) -> NormalEquations:
        """Return the normal equations at the current point, in whichever form is smaller."""
        if self.point.problem.is_wide:
            return RowsForm(self.point, self.output_weight)
        self._turn += 1
        return WeightsForm(self.point, self.output_weight, self._n_blocks, self._turn)

    def step(self, equations: NormalEquations, rule: Damping) -> float | None:
        """Raise the damping until a step lowers the objective, take it, and return the objective.

        Returns None if the damping passes its ceiling first.
        """
        before, damping = self.objective(self.point), self.damping
        while damping <= rule.ceiling:
            change = equations.step(self.penalty, damping)
            if change is not None:
                trial = Point(self.point.problem, self.point.weights + change)
                after = self.objective(trial)
                if after < before:
                    if (
                        self._is_thorough
                        and not equations.is_exact
                        and after > (1 - _SLOW) * before
                    ):
                        self._n_blocks *= _GROWTH
                    self.point, self.damping = trial, max(damping * rule.decrease, _MIN_DAMPING)
                    if after < _FLOAT32_FLOOR * trial.problem.data.Y.size:
                        self.refine()
                    return after
            elif self.refine():
                return self.step(self.linearise(), rule)
            damping *= rule.increase
        return self.step(self.linearise(), rule) if self.refine() else None

    def refine(self) -> bool:
        """Go over to float64 for good, and if thorough to all rows; tell whether that is new."""
        problem = self.point.problem
        if problem.dtype is np.float64:
            return False
        self.point = Point(replace(problem, dtype=np.float64), self.point.weights)
        if self._is_thorough:
            self._n_blocks = np.inf
        return True
