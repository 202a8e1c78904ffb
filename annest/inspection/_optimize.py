"""Find the inputs that give the best prediction, or that are most worth trying next."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.utils import check_random_state

from annest._checks import check_integer, check_number, check_option, warn
from annest._display import Report, Table, axes_for, literal
from annest._frames import fold, read_frame
from annest._types import Axes, Floats, Seed
from annest.inspection._constraints import read_constraints
from annest.inspection._inputs import Inputs, read_inputs
from annest.inspection._model import COVERAGE, output_names, predict, predict_interval
from annest.inspection._search import Merit, Search
from annest.inspection._space import Space, make_space
from annest.inspection._uncertainty import Uncertainty

# An experiment is valued at its prediction plus this many standard deviations of ignorance.
_OPTIMISM = 2.0
_MAX_SUGGESTIONS = 100


@dataclass(frozen=True, repr=False, eq=False)
class Suggestions(Report):
    """What `optimize_inputs` found, best first.

    Attributes
    ----------
    inputs : table or ndarray of shape (n_suggestions, n_features)
        The rows, in a table of X's kind with X's columns.
    predictions : ndarray of shape (n_suggestions,) or (n_suggestions, n_outputs)
        The model's predictions for them.
    lower, upper : ndarray of the same shape, or None
        90% intervals for a new observation, if the model has intervals.
    output : int
        The output that was optimised.
    output_names : list of str
        The names of all outputs: those of y's columns if the model knows them, or else "y0", "y1".
    """

    inputs: Any
    predictions: Floats
    lower: Floats | None
    upper: Floats | None
    output: int
    output_names: list[str]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each suggestion's prediction with its interval, and return the axes."""
        n_rows = len(self.predictions)
        ax = axes_for(ax, (7.0, 1.4 + 0.3 * n_rows))
        ranks, label = np.arange(1, n_rows + 1), "prediction"
        if self.predictions.ndim > 1:
            label += f" of {literal(self.output_names[self.output])}"

        def own(values: Floats) -> Floats:
            return values.reshape(n_rows, -1)[:, self.output]

        if self.lower is not None and self.upper is not None:
            ax.hlines(ranks, own(self.lower), own(self.upper), linewidth=3, alpha=0.4)
            label += f", with its {COVERAGE:.0%} interval"
        ax.plot(own(self.predictions), ranks, "o")
        ax.set(xlabel=label, ylabel="suggestion", yticks=ranks, ylim=(n_rows + 0.6, 0.4))
        return ax

    def _table(self) -> Table:
        columns = {column.label: column.cells for column in read_frame(self.inputs).columns}
        results = {"prediction": self.predictions, "lower": self.lower, "upper": self.upper}
        n_rows = len(self.predictions)
        for k, output in enumerate(self.output_names):
            for name, values in results.items():
                label = f"{name} {output}" if self.predictions.ndim > 1 else name
                while label in columns:  # An input may have the same name.
                    label += "_"
                if values is not None:
                    columns[label] = values.reshape(n_rows, -1)[:, k]
        return Table(columns)


def optimize_inputs(
    model: Any,
    X: Any,
    *,
    goal: str | float = "max",
    output: int | str | None = None,
    bounds: Any = None,
    fixed: Any = None,
    constraints: Any = (),
    whole_numbers: Any = "auto",
    n_suggestions: int = 1,
    explore: bool = False,
    random_state: Seed = None,
) -> Suggestions:
    """Find the inputs for which a model predicts the most, the least, or a given value.

    A particle swarm searches where X has data, as `is_outside` judges it, since a model's best
    prediction is otherwise often its wildest guess. Categories take the levels that X has. Dates,
    identifiers and free text stay as in X's last row.

    Parameters
    ----------
    model : estimator
        Any fitted regressor or pipeline.
    X : table or array-like of shape (n_samples, n_features)
        The rows that it was fitted on.
    goal : "max", "min" or float, default="max"
        What the prediction should be.
    output : int or str, default=None
        Which output: counted from 0, or by name if the model knows the names of y's columns, as
        `TableRegressor` does. It is needed if the model has several.
    bounds : dict, default=None
        By column name or position: ``(low, high)``, where None is the end of X's own range, or a
        set of values to choose from. A list with a pair for each column also serves. Bounds
        that reach beyond X's range free that column to leave the data.
    fixed : dict, default=None
        By column name or position, a value to hold it at.
    constraints : scipy constraint or list of them, default=()
        ``LinearConstraint``, ``NonlinearConstraint``, or dicts as for ``scipy.optimize.minimize``,
        on a row in the order of X's columns.
    whole_numbers : "auto" or list of columns, default="auto"
        The columns that take only whole numbers. ``"auto"`` is those that hold only such in X,
        except for the coded levels -1, 0 and 1 of a designed experiment.
    n_suggestions : int, default=1
        How many rows to find; at most 100. Any two differ by a tenth of some column's range.
    explore : bool, default=False
        Suggest the next experiments: rows that could be best, given how little is known of them.
    random_state : int, RandomState or None, default=None
        Seeds the swarm.

    Returns
    -------
    Suggestions
        It prints as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from annest import RBFNetworkRegressor
    >>> from annest.inspection import optimize_inputs
    >>> X = np.linspace(0, 3, 40)[:, None]
    >>> model = RBFNetworkRegressor().fit(X, np.sin(X[:, 0]))
    >>> optimize_inputs(model, X, random_state=0).inputs.round(2).tolist()
    [[1.57]]
    """
    gain = _gain(goal)
    n_suggestions = check_integer("n_suggestions", n_suggestions)
    check_number("n_suggestions", n_suggestions, at_most=_MAX_SUGGESTIONS)
    fitted = predict(model, X)
    names = output_names(model, fitted.shape[1])
    k = _output(output, names)
    inputs = read_inputs(model, X)
    space = make_space(inputs, bounds, fixed, whole_numbers)
    search = Search(
        lambda rows: predict(model, inputs.table(rows))[:, k],
        inputs,
        space,
        read_constraints(constraints, inputs),
        check_random_state(random_state),
    )
    uncertainty = _uncertainty(model, inputs, space, fitted[:, k], k) if explore else None
    gains = gain(fitted[:, k])

    def merit(rows: Floats, predictions: Floats) -> Floats:
        hope = gain(predictions) + (_OPTIMISM * uncertainty(rows) if uncertainty else 0.0)
        # From the best row of X, so that the swarm's tolerance is a share of what it has gained.
        return np.asarray((hope - gains.max()) / (gains.std() or 1.0))

    chosen: list[Floats] = []
    while len(chosen) < n_suggestions:
        row = search.best(merit, chosen, precise=not (chosen or explore))
        if row is None and not chosen:
            row = _beyond_the_data(search, merit)
        elif row is None:
            warn(
                f"Only {len(chosen)} of the {n_suggestions} suggestions were found. Every other "
                "row is too like them, or breaks a constraint, or lies outside the data."
            )
            break
        chosen.append(row)
        if uncertainty:
            uncertainty.add(row[None])

    rows = np.array(chosen)
    if not explore:
        rows = rows[np.argsort(-gain(predict(model, inputs.table(rows))[:, k]), kind="stable")]
    table = inputs.table(rows)
    predictions = np.asarray(model.predict(table))
    interval = predict_interval(model, table)
    lower, upper = (
        (end.reshape(predictions.shape) for end in interval) if interval else (None, None)
    )
    return Suggestions(table, predictions, lower, upper, k, names)


def _gain(goal: str | float) -> Callable[[Floats], Floats]:
    """Return the function of a prediction that is to be as high as can be."""
    if isinstance(goal, str):
        check_option("goal, unless a number,", goal, ("max", "min"))
        return np.positive if goal == "max" else np.negative
    target = check_number("goal", goal)
    return lambda predictions: -np.abs(predictions - target)


def _output(output: int | str | None, names: list[str]) -> int:
    if output is None and len(names) == 1:
        return 0
    if isinstance(output, str):
        alike = [k for k, name in enumerate(names) if fold(name) == fold(output)]
        if output in names or len(alike) == 1:
            return names.index(output) if output in names else alike[0]
    check_option("output", output, [*range(len(names)), *names])
    return int(output or 0)


def _beyond_the_data(search: Search, merit: Merit) -> Floats:
    """Return the best row when none near the data is allowed."""
    search.leave_the_data()
    row = search.best(merit, [], precise=True)
    if row is None:
        raise ValueError(
            "No row was found that meets the constraints, within X's ranges and the given bounds "
            "and fixed values. Check that they can all hold at once, or widen bounds."
        )
    warn(
        "X has no data where bounds, fixed and constraints allow, so the suggestions are "
        "extrapolations. Confirm them by experiment."
    )
    return row


def _uncertainty(model: Any, inputs: Inputs, space: Space, fitted: Floats, k: int) -> Uncertainty:
    error = 0.0
    if interval := predict_interval(model, inputs.source):
        lower, upper = interval
        error = float(np.median(upper[:, k] - lower[:, k]) / (2 * ndtri((1 + COVERAGE) / 2)))
    rows = np.where(np.isnan(inputs.values), space.rows(space.points(inputs.values)), inputs.values)
    is_other = inputs.having("other")
    rows[:, is_other] = space.rows(np.zeros((1, len(is_other))))[:, is_other]
    return Uncertainty(rows, ~inputs.having("number"), space.high - space.low, fitted, error)
