"""Error bars from the Laplace approximation of the weights' posterior.

Its covariance is kept as a few random draws, which are small whichever form of the normal
equations they came from.
"""

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.descent import NormalEquations
from annest._solvers.mlp.evidence import Hyperparameters
from annest._solvers.mlp.network import Jacobian, forward, with_ones
from annest._types import Floats

_N_DRAWS = 8


def posterior(
    equations: NormalEquations,
    penalty: Floats | None,
    hyper: Hyperparameters | None,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Hyperparameters]:
    """Return random changes of the weights, one to a row, with their penalty and hyperparameters.

    A network that was trained without hyperparameters gets a prior as wide as its own weights.
    """
    if hyper is not None:
        draws, penalty = _draws(equations, hyper.penalty, rng)
        return draws * np.sqrt(hyper.typical_noise), penalty, hyper
    point, layout = equations.point, equations.layout
    n_rows, n_outputs = point.problem.data.Y.shape
    variance = np.full(layout.source_spans[-1].stop, np.mean(point.weights**2) + 1e-6)
    assumed_noise = point.squared_error.mean() / n_rows + 1e-6
    implied = assumed_noise / variance
    penalty = implied if penalty is None else np.maximum(penalty, implied)
    draws, penalty = _draws(equations, penalty, rng)
    # Each weight that the data leave undetermined adds one to the penalty of a draw, on average.
    undetermined = np.einsum("dw,dw,w->", draws, draws, penalty[layout.source]) / _N_DRAWS
    n_determined = float(np.clip(layout.n_weights - undetermined, 0, n_rows * n_outputs))
    noise = point.squared_error / max(n_rows - n_determined / n_outputs, 1.0)
    return draws * np.sqrt(assumed_noise), penalty, Hyperparameters(variance, noise, n_determined)


def _draws(
    equations: NormalEquations, penalty: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw at ``penalty``, or at a larger one if that is lost in rounding; return which."""
    for _ in range(20):
        draws = equations.draw(penalty, _N_DRAWS, rng)
        if draws is not None:
            return draws, penalty
        penalty = 100 * penalty
    raise ValueError("The network's derivatives overflow. Use scale=True.")


def predictive_variance(
    networks: list[Network], draws: list[Floats], shares: Floats, X: Floats
) -> Floats:
    """Return the variance of a committee's answer, without noise, of shape (n_rows, n_outputs).

    Each member stands for one mode of the posterior: the variance is the mean of theirs, plus
    their disagreement.
    """
    layout = networks[0].layout
    changes = [[layout.layers(draw) for draw in own] for own in draws]
    variance = np.zeros((len(X), layout.sizes[-1]))
    for rows in row_blocks(len(X), sum(layout.sizes)):
        inputs, answers, doubts = with_ones(X[rows]), [], []
        for network, own in zip(networks, changes, strict=True):
            signals, outputs = forward(network.layers, network.activation, inputs)
            jacobian = Jacobian(network.layers, network.activation, signals, np.ones_like(outputs))
            doubts.append(np.mean([jacobian.push(change) ** 2 for change in own], axis=0))
            answers.append(outputs)
        apart = answers - np.average(answers, axis=0, weights=shares)
        variance[rows] = np.average(doubts + apart**2, axis=0, weights=shares).T
    return variance
