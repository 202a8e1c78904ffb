"""Train one network until something says stop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.descent import Damping, Descent, NormalEquations
from annest._solvers.mlp.evidence import Beliefs, revise
from annest._solvers.mlp.network import Layout
from annest._solvers.mlp.posterior import posterior
from annest._solvers.mlp.problem import Data, Point, Problem
from annest._types import Floats

# The evidence means something only near a minimum, and revising it costs about as much as a step.
_WARM_UP_PER_LAYER = 6
_REVISE_EVERY = 3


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
    beliefs: Beliefs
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
        return self.beliefs.typical_noise * (self.beliefs.n_determined + 1) / (size + 1)


def train(
    data: Data,
    start: Network,
    settings: Settings,
    rng: np.random.Generator,
    beliefs: Beliefs | None = None,
) -> Trained:
    """Take Levenberg-Marquardt steps from ``start``, with ``beliefs`` from earlier training."""
    by_evidence = settings.penalty is None
    if by_evidence:
        start = start.using("tanh")  # The priors are for units that are centred on zero.
    layout = start.layout
    penalty = _on_all_but_biases(layout, settings.penalty) if settings.penalty else None
    descent = Descent(Point(data.problem(layout), start.weights), penalty, settings.damping.start)
    next_revision = _WARM_UP_PER_LAYER * (len(layout.sizes) - 2) if beliefs is None else 1
    beliefs = (beliefs or Beliefs.initial(layout, data.n_rows)) if by_evidence else None
    if beliefs:
        beliefs.impose(descent)
    held_out = settings.validation and Problem(settings.validation, layout, np.float64)

    equations = descent.linearise()
    best, best_score = (equations, descent.penalty, beliefs), np.inf
    best_step = 0
    landmark, landmark_turn = np.inf, 0
    losses: list[float] = []
    validation_losses: list[float] = []
    stop_reason, stalled = "max_iter", False
    for turn in settings.watch(range(1, settings.max_iter + 1)):
        objective = descent.step(equations, settings.damping)
        # At a minimum no step is left, unless revised beliefs move the minimum.
        if objective is None and (stalled or not beliefs):
            stop_reason = "mu_max"
            break
        stalled, score = objective is None, np.nan
        if objective is not None:
            losses.append(objective / data.n_values)
            equations = descent.linearise()

        if not beliefs:
            score = losses[-1]
        elif stalled or turn in (next_revision, settings.max_iter):
            beliefs, score, equations = _revised(beliefs, descent, equations)
            next_revision = turn + _REVISE_EVERY
        if held_out and stalled:
            score = np.nan
        elif held_out:
            errors = Point(held_out, descent.point.weights).squared_error
            score = float(errors.mean()) / len(held_out.data.X)
            validation_losses.append(score)

        if score < best_score:
            best, best_score = (equations, descent.penalty, beliefs), score
            best_step = len(losses)
        if score < landmark * (1 - settings.tol):
            landmark, landmark_turn = score, turn
        elif score >= 0 and turn - landmark_turn >= settings.patience:
            stop_reason = "validation" if held_out else "evidence" if beliefs else "tol"
            break

    draws, penalty, beliefs = posterior(*best, rng)
    network = Network(layout.layers(best[0].point.weights), layout.activation)
    return Trained(
        network,
        beliefs,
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
    beliefs: Beliefs, descent: Descent, equations: NormalEquations
) -> tuple[Beliefs, float, NormalEquations]:
    """Revise the beliefs and impose them; return them, the risk, and equations to go on with."""
    found = revise(beliefs, descent, equations)
    if found is None:
        if descent.refine():
            return _revised(beliefs, descent, descent.linearise())
        return beliefs, np.inf, equations
    found[0].impose(descent)
    # Several outputs now have other weights, which are part of the equations.
    return *found, descent.linearise() if len(beliefs.noise) > 1 else equations
