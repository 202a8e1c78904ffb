"""The Levenberg-Marquardt step (Hagan and Menhaj, 1994), and the state that it carries."""

from dataclasses import dataclass, replace

import numpy as np

from annest._solvers.mlp.problem import Point
from annest._solvers.mlp.rows_form import RowsForm
from annest._solvers.mlp.weights_form import WeightsForm
from annest._types import Floats

NormalEquations = WeightsForm | RowsForm

# Damping that reached zero could never be raised again. MATLAB has the same floor.
_MIN_DAMPING = 1e-20


@dataclass(frozen=True)
class Damping:
    """The damping's first value, its factors after a good and a bad step, and its ceiling."""

    start: float
    decrease: float
    increase: float
    ceiling: float


@dataclass
class Descent:
    """A network on its way down Σ output_weight · squared error + Σ penalty · weight²."""

    point: Point
    penalty: Floats
    output_weight: Floats
    damping: float

    def objective(self, point: Point) -> float:
        """Return what is minimised."""
        decay = self.penalty[point.problem.layout.source] * point.weights
        return float(
            self.output_weight @ point.squared_error + np.add.reduce(decay * point.weights)
        )

    def linearise(self) -> NormalEquations:
        """Return the normal equations at the current point, in whichever form is smaller."""
        form = RowsForm if self.point.problem.is_wide else WeightsForm
        return form(self.point, self.output_weight)

    def step(self, equations: NormalEquations, rule: Damping) -> float | None:
        """Raise the damping until a step lowers the objective, take it, and return the objective.

        Returns None if the damping passes its ceiling first. When float32 fails to factorise the
        equations or to find a step, float64 is tried before that counts as a failure.
        """
        before, damping = self.objective(self.point), self.damping
        while damping <= rule.ceiling:
            change = equations.step(self.penalty, damping)
            if change is not None:
                trial = Point(self.point.problem, self.point.weights + change)
                after = self.objective(trial)
                if after < before:
                    self.point, self.damping = trial, max(damping * rule.decrease, _MIN_DAMPING)
                    return after
            elif self.refine():
                return self.step(self.linearise(), rule)
            damping *= rule.increase
        return self.step(self.linearise(), rule) if self.refine() else None

    def refine(self) -> bool:
        """Go over to float64 for good, and tell whether that is a change."""
        problem = self.point.problem
        if problem.dtype is np.float64:
            return False
        self.point = Point(replace(problem, dtype=np.float64), self.point.weights)
        return True
