"""Train one network until something says stop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.descent import Damping, Descent, NormalEquations
from annest._solvers.mlp.evidence import Hyperparameters, revise
from annest._solvers.mlp.network import Layout
from annest._solvers.mlp.posterior import posterior
from annest._solvers.mlp.problem import Data, Point, Problem
from annest._types import Floats

# The evidence means something only near a minimum. Early on, frequent revisions would switch off
# inputs before their effect has shown. Later they are what drives progress, so they come at each
# step, if there are so many residuals that a step costs far more than a revision.
_WARM_UP_PER_LAYER = 6
_REVISE_EVERY, _EARLY_STEPS, _MANY_RESIDUALS = 3, 24, 2_000
# At this mean squared error every target is met to ten digits, and more steps would chase rounding.
_EXACT = 1e-20
#: A risk that is wanted only to this share needs no exact minimum, and so no exact curvature.
ROUGH_TOL = 0.01


@dataclass(frozen=True)
class Settings:
    """How to train.

    Training stops when the score has not fallen by a share ``tol`` in ``patience`` steps. The
    score is the error on ``validation`` if there is one. Else it is the objective or, if
    ``penalty`` is None and so left to the evidence, the risk.
    """

    penalty: float | None
    damping: Damping
    max_iter: int
    tol: float
    patience: float
    validation: Data | None = None
    watch: Callable[[range], Iterable[int]] = iter


@dataclass(frozen=True)
class Trained:
    """The network of the lowest score, and the record of its training.

    ``draws`` are random changes of its weights, from their posterior under ``penalty``.
    ``best_step`` is how many accepted steps led to it.
    """

    network: Network
    hyper: Hyperparameters
    draws: Floats
    penalty: Floats
    damping: float
    score: float
    stop_reason: str
    best_step: int
    losses: list[float]
    validation_losses: list[float]

    @property
    def balancing_penalty(self) -> float:
        """The one penalty for all weights that the evidence would leave as it is."""
        size = float(np.sum(self.network.weights**2))
        return self.hyper.typical_noise * (self.hyper.n_determined + 1) / (size + 1)


def train(
    data: Data,
    start: Network,
    settings: Settings,
    rng: np.random.Generator,
    hyper: Hyperparameters | None = None,
) -> Trained:
    """Take Levenberg-Marquardt steps from ``start``, with ``hyper`` from earlier training."""
    by_evidence = settings.penalty is None
    if by_evidence:
        start = start.using("tanh")  # The priors are for units that are centred on zero.
    layout = start.layout
    penalty = _on_all_but_biases(layout, settings.penalty) if settings.penalty else None
    point = Point(data.problem(layout), start.weights)
    is_thorough = not by_evidence or settings.tol < ROUGH_TOL
    descent = Descent(point, penalty, settings.damping.start, is_thorough=is_thorough)
    next_revision = _WARM_UP_PER_LAYER * (len(layout.sizes) - 2) if hyper is None else 1
    hyper = (hyper or Hyperparameters.initial(layout, data.n_rows)) if by_evidence else None
    if hyper:
        descent.penalty, descent.output_weight = hyper.penalty, hyper.output_weight
    held_out = settings.validation and Problem(settings.validation, layout, np.float64)

    equations = descent.linearise()
    best, best_score = (equations, descent.penalty, hyper), np.inf
    best_step = 0
    landmark, landmark_turn = np.inf, 0
    losses: list[float] = []
    validation_losses: list[float] = []
    stop_reason, stalled = "max_iter", False
    for turn in settings.watch(range(1, settings.max_iter + 1)):
        objective = descent.step(equations, settings.damping)
        # At a minimum no step is left, unless revised hyperparameters move the minimum.
        if objective is None and (stalled or not hyper):
            stop_reason = "mu_max"
            break
        stalled, score = objective is None, np.nan
        if objective is not None:
            losses.append(objective / data.n_values)
            if hyper:  # The weights of the outputs are part of the equations, and change with them.
                descent.output_weight = hyper.output_weight
            equations = descent.linearise()

        if not hyper:
            score = losses[-1]
        elif stalled or turn in (next_revision, settings.max_iter):
            hyper, score, equations = _revised(hyper, descent, equations)
            is_each_step = turn >= _EARLY_STEPS and data.Y.size >= _MANY_RESIDUALS
            next_revision = turn + (1 if is_each_step else _REVISE_EVERY)
        if held_out and stalled:
            score = np.nan
        elif held_out:
            errors = Point(held_out, descent.point.weights).squared_error
            score = float(errors.mean()) / len(held_out.data.X)
            validation_losses.append(score)

        if score < best_score:
            best, best_score = (equations, descent.penalty, hyper), score
            best_step = len(losses)
        if losses and losses[-1] < _EXACT:
            stop_reason = "tol"
            break
        if score < landmark * (1 - settings.tol):
            landmark, landmark_turn = score, turn
        elif score >= 0 and turn - landmark_turn >= settings.patience:
            stop_reason = "validation" if held_out else "evidence" if hyper else "tol"
            break

    draws, penalty, hyper = posterior(*best, rng)
    network = Network(layout.layers(best[0].point.weights), layout.activation)
    return Trained(
        network,
        hyper,
        draws,
        penalty,
        descent.damping,
        best_score,
        stop_reason,
        best_step,
        losses,
        validation_losses,
    )


def _on_all_but_biases(layout: Layout, alpha: float) -> Floats:
    penalty = np.full(layout.source_spans[-1].stop, alpha)
    penalty[[span.stop - 1 for span in layout.source_spans]] = 0.0
    return penalty


def _revised(
    hyper: Hyperparameters, descent: Descent, equations: NormalEquations
) -> tuple[Hyperparameters, float, NormalEquations]:
    """Revise the penalties; return the hyperparameters, the risk, and equations to go on with."""
    found = revise(hyper, descent, equations)
    if found is None:
        # The first guess at the noise is low on purpose, and can leave penalties below rounding.
        seen = descent.point.squared_error / descent.point.problem.data.n_rows
        if np.any(seen > 2 * hyper.noise):
            return _revised(replace(hyper, noise=np.maximum(hyper.noise, seen)), descent, equations)
        if descent.refine():
            return _revised(hyper, descent, descent.linearise())
        return hyper, np.inf, equations
    descent.penalty = found[0].penalty
    return *found, equations
