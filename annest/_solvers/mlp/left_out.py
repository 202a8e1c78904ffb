"""What a trained network would predict for a row that it had not seen, without training again.

Near its weights a network is linear in them, with the hat matrix H = J (JᵀJ + Λ)⁻¹ Jᵀ. With more
weights than residuals, I - H = (JΛ⁻¹Jᵀ + I)⁻¹ is the cheaper form.
"""

from collections.abc import Iterator

import numpy as np

from annest._solvers.blas import invert, product
from annest._solvers.mlp.network import Jacobian, forward, with_ones
from annest._solvers.mlp.problem import Data, Point, Problem
from annest._solvers.mlp.rows_form import RowsForm
from annest._solvers.mlp.training import Trained
from annest._solvers.mlp.weights_form import WeightsForm
from annest._solvers.residuals.left_out import left_out_errors
from annest._types import Floats, Ints

# With this many rows to a determined weight, every row is given the mean leverage. The plain
# algorithm is so quick that exact leverages would take a good part of its time.
_AMPLE_ROWS, _AMPLE_ROWS_IF_PLAIN = 100, 8
# How far a committee flatters its own rows is measured on this many members.
_N_MEASURED = 3


def committee_left_out(
    members: list[Trained],
    shares: Floats,
    data: Data,
    groups: Ints | None,
    rows: Ints,
    *,
    by_evidence: bool,
) -> Floats:
    """Return a committee's predictions for some training ``rows``, each left out with its group."""
    fitted = [member.network.outputs(data.X[rows]) for member in members]
    measured = np.argsort(-shares, kind="stable")[:_N_MEASURED]
    optimism = [
        _optimism(members[i], data, groups, rows, data.Y[rows] - fitted[i], by_evidence)
        for i in measured
    ]
    mean: Floats = np.average(fitted, axis=0, weights=shares)
    return np.asarray(mean - np.average(optimism, axis=0, weights=shares[measured]))


def _optimism(
    trained: Trained,
    data: Data,
    groups: Ints | None,
    rows: Ints,
    residuals: Floats,
    by_evidence: bool,
) -> Floats:
    """Return how much each row's error would grow if it were left out."""
    network, layout = trained.network, trained.network.layout
    leverage = trained.hyper.n_determined / data.n_values
    by_mean_leverage = residuals * leverage / max(1 - leverage, 1 / data.n_rows)
    if groups is None and leverage * (_AMPLE_ROWS if by_evidence else _AMPLE_ROWS_IF_PLAIN) <= 1:
        return by_mean_leverage

    output_weight = trained.hyper.output_weight if by_evidence else np.ones(layout.sizes[-1])
    problem = data.problem(layout)
    if not problem.is_wide:  # 1 - h would cancel in float32; the wide form gives it directly.
        problem = Problem(data, layout, np.float64)
    form = RowsForm if problem.is_wide else WeightsForm
    equations = form(Point(problem, network.weights), output_weight)
    factor = equations.factor(trained.penalty)
    if factor is None and problem.dtype is np.float32:
        equations = form(Point(Problem(data, layout, np.float64), network.weights), output_weight)
        factor = equations.factor(trained.penalty)
    if factor is None:
        return by_mean_leverage
    inverse = invert(factor)
    # The formula holds at the minimum, and training stops short of it. So the growth is taken from
    # the minimum of the linearised network.
    to_minimum = layout.layers(equations.newton_step(factor, trained.penalty))
    at_minimum = np.empty_like(data.Y)

    def linearised(part: Ints) -> Iterator[tuple[Floats, Floats]]:
        signals, fitted = forward(network.layers, network.activation, with_ones(data.X[part]))
        root = np.sqrt(data.weight[part])
        jacobian = Jacobian(network.layers, network.activation, signals, np.ones_like(fitted))
        at_minimum[part] = data.Y[part] - (fitted + jacobian.push(to_minimum)).T
        shared, n_own = layout.spans[-1].start, layout.shapes[-1][1]
        for output, gain in enumerate(np.sqrt(output_weight)):
            if problem.is_wide:
                white = inverse[:, output * len(data.X) + part]
            else:
                reached = np.r_[:shared, shared + output * n_own + np.arange(n_own)]
                white = product(inverse[:, reached], jacobian.transposed(output)) * (gain * root)
            yield root * at_minimum[part, output], white.T

    errors = left_out_errors(
        linearised, data.Y, data.weight, groups, rows, is_complement=problem.is_wide
    )
    return errors - at_minimum[rows]
