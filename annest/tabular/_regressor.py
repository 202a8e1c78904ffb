"""A regressor for any table, as it was read from a file."""

from collections import Counter
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_number, check_option, check_weights, warn
from annest._display import run_tasks
from annest._estimator import Estimator, atomic
from annest._frames import (
    Frame,
    read_frame,
    read_queries,
    read_table,
    read_targets,
    refuse_misread_thousands,
)
from annest._solvers.prepare.replicates import group_codes
from annest._types import Floats
from annest.tabular._columns import (
    are_categories,
    choose_readings,
    read_variables,
    variable_sources,
)
from annest.tabular._rows import training_rows
from annest.tabular._stack import Stack
from annest.tabular._summary import StackSummary

_UNUSED_ROLES = ("identifier", "text", "constant", "empty")


class TableRegressor(RegressorMixin, Estimator):
    """Predict numbers from a raw table, with a stack of models that needs no tuning.

    The table may hold numbers, text, dates and empty cells. A neural network, a Gaussian process,
    two kinds of trees and a line each predict rows that they have not seen, and are blended with
    the weights that make those errors least. The same rows give the same model on every run.

    Parameters
    ----------
    categorical : "auto" or list, default="auto"
        Names or positions of columns to read as categories, whatever they hold, such as postal
        codes. Text and categorical types are categories anyway.
    outliers : {"auto", "keep"}, default="auto"
        ``"auto"`` leaves gross errors in y, such as a slipped decimal point, out of the fit.
    n_jobs : int, default=None
        Models to fit at once, through joblib.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    column_roles_ : dict
        What each column was taken for: ``"number"``, ``"ordinal"``, ``"category"`` or ``"date"``;
        or, if it is not used, ``"identifier"``, ``"text"``, ``"constant"`` or ``"empty"``.
    weights_ : dict
        The weight of each model in the stack, by name. They sum to one. With several outputs,
        each is an array of shape (n_outputs,).
    estimators_ : dict
        Those models, which work on encoded rows. With several outputs, each is a list, with None
        for an output that does without it.
    feature_importances_ : ndarray of shape (n_features,)
        How much the predictions depend on each column of X. They sum to one.
    outliers_ : ndarray of shape (n_samples,)
        The training rows with a target that was taken for a gross error.
    n_outputs_ : int
        The number of outputs.

    References
    ----------
    Breiman (1996), "Stacked regressions".

    Examples
    --------
    >>> from annest import TableRegressor
    >>> X = {"oven": ["gas", "electric"] * 10, "minutes": [20 + i // 2 for i in range(20)]}
    >>> y = [2 * m + 15 * (oven == "gas") for oven, m in zip(X["oven"], X["minutes"])]
    >>> model = TableRegressor().fit(X, y)
    >>> model.column_roles_
    {'oven': 'category', 'minutes': 'number'}
    >>> model.predict({"oven": ["gas"], "minutes": [25]}).round().tolist()
    [65.0]
    """

    def __init__(
        self,
        *,
        categorical: Any = "auto",
        outliers: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.categorical = categorical
        self.outliers = outliers
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.multi_output = True
        return tags

    @atomic
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Read the table, and fit a stack for each output.

        Parameters
        ----------
        X : data frame, dict of columns or array-like of shape (n_samples, n_features)
            Inputs.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Targets. Each output learns from the rows in which it is not missing.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 counts as the row given twice.
        groups : array-like of shape (n_samples,), default=None
            Labels of rows that belong together, such as a batch or a patient. They are held out
            together, so the weights and the intervals are those for a new group.

        Returns
        -------
        self
        """
        check_option("outliers", self.outliers, ("auto", "keep"))
        table = read_table(X)
        targets = read_targets(y, table)
        weight = check_weights(sample_weight, len(table.rows))
        Y = _checked_targets(targets, weight)
        codes = None if groups is None else group_codes(groups, len(Y))

        table.note_columns(self)
        self._readings = choose_readings(table, self.categorical)
        self.column_roles_ = {reading["label"]: reading["role"] for reading in self._readings}
        values, is_category = read_variables(table, self._readings), are_categories(self._readings)
        if not values.size and len(Y) > 1:
            warn(
                f"No column of X can be used, so the mean is predicted: {self.column_roles_}. "
                "To use a column as a category, name it in categorical=."
            )

        run = partial(run_tasks, n_jobs=self.n_jobs, label="Models", show=self.verbose)
        stacks, outliers = [Stack() for _ in Y.T], np.zeros(len(Y), dtype=bool)
        for stack, output in zip(stacks, Y.T, strict=True):
            rows = training_rows(values, output, weight, codes)
            gross = stack.fit(rows, is_category, run, resist=self.outliers == "auto")
            outliers |= gross[rows.position] & (rows.position >= 0)
        self._stacks, self._outputs = stacks, targets.labels
        self.outliers_, self.n_outputs_ = outliers, len(stacks)
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the mean of each output.

        Parameters
        ----------
        X : data frame, dict of columns or array-like of shape (n_samples, n_features)
            Inputs. Named columns may come in any order. Cells may be empty, and categories new.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
        """
        values = self._variables(X)
        return self._shaped([stack.predict(values) for stack in self._stacks])

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Return an interval that holds a new observation with a given probability.

        It follows the local noise, and widens away from the training rows, for an unseen category,
        and for a gap in a column that had none.

        Parameters
        ----------
        X : data frame, dict of columns or array-like of shape (n_samples, n_features)
            Inputs.
        coverage : float, default=0.9
            The probability.

        Returns
        -------
        lower, upper : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        """
        coverage = check_number("coverage", coverage, above=0, below=1)
        values = self._variables(X)
        if min(stack.n_rows for stack in self._stacks) < 2:
            raise ValueError(
                "An interval needs at least 2 different training rows for each output."
            )
        ends = [stack.predict_interval(values, coverage) for stack in self._stacks]
        lower, upper = (self._shaped(list(end)) for end in zip(*ends, strict=True))
        return lower, upper

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return R², averaged over the outputs, each on the rows in which it is not missing.

        Parameters
        ----------
        X : data frame, dict of columns or array-like of shape (n_samples, n_features)
            Inputs.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        float
        """
        predicted, actual = self.predict(X), read_frame(y).as_numbers()
        predicted = predicted.reshape(len(predicted), -1)
        if actual.shape != predicted.shape:
            raise ValueError(f"y has shape {actual.shape}, but the predictions {predicted.shape}.")
        weight = check_weights(sample_weight, len(actual))
        scores = [
            r2_score(actual[known, j], predicted[known, j], sample_weight=weight[known])
            for j, known in enumerate(~np.isnan(actual.T))
            if known.any()
        ]
        return float(np.mean(scores))

    def summary(self) -> StackSummary:
        """Return each model's weight and its error on rows held out, as a table.

        Returns
        -------
        StackSummary
            It prints as a table, and has ``to_frame()`` and ``plot()``.
        """
        check_is_fitted(self)
        lines = []
        for output, stack in zip(self._outputs, self._stacks, strict=True):
            for name in [*sorted(stack.weights, key=lambda name: -stack.errors[name]), "stack"]:
                error = stack.errors[name]
                r2 = 1 - (error / stack.spread) ** 2 if stack.spread else np.nan
                lines.append((output, name, stack.weights.get(name, 1.0), error, r2))
        outputs, models, *numbers = map(list, zip(*lines, strict=True))
        weights, rmse, r2s = np.array(numbers)
        return StackSummary(outputs, models, weights, rmse, r2s, self._notes())

    @property
    def weights_(self) -> dict[str, Any]:
        """The weight of each model in the stack, by name."""
        return {
            name: self._per_output(np.array([s.weights.get(name, 0.0) for s in self._stacks]))
            for name in self.estimators_
        }

    @property
    def estimators_(self) -> dict[str, Any]:
        """The models in the stack, by name."""
        check_is_fitted(self)
        names = dict.fromkeys(name for stack in self._stacks for name in stack.members)
        return {
            name: self._per_output([stack.members.get(name) for stack in self._stacks])
            for name in names
        }

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share in how far the predictions move when one column is shuffled."""
        check_is_fitted(self)
        sources = variable_sources(self._readings)
        each = [stack.importances(sources, self.n_features_in_) for stack in self._stacks]
        return np.asarray(np.sum(each, axis=0) / (np.sum(each) or 1.0))

    def _variables(self, X: Any) -> Floats:
        check_is_fitted(self)
        return read_variables(read_queries(X, self), self._readings)

    def _shaped(self, outputs: list[Floats]) -> Floats:
        return outputs[0] if self.n_outputs_ == 1 else np.column_stack(outputs)

    def _per_output(self, values: Any) -> Any:
        return values if self.n_outputs_ > 1 else np.asarray(values).item()

    def _notes(self) -> tuple[str, ...]:
        roles = self.column_roles_
        counts = Counter(role for role in roles.values() if role not in _UNUSED_ROLES)
        unused = [f"{label} ({role})" for label, role in roles.items() if role in _UNUSED_ROLES]
        notes = {
            "Columns used": ", ".join(f"{count} {role}" for role, count in counts.items()),
            "Not used": ", ".join(unused),
            "Rows with a gross error, marked in outliers_": int(self.outliers_.sum()),
        }
        return tuple(f"{title}: {content}." for title, content in notes.items() if content)


def _checked_targets(targets: Frame, weight: Floats) -> Floats:
    """Return rows x outputs, with NaN for gaps. Refuse an output with nothing to learn from."""
    if not targets.columns:
        raise ValueError("y has no columns.")
    for column in targets.columns:
        refuse_misread_thousands(column)
        if not weight[column.is_filled].any():
            raise ValueError(
                f"The target {column.label!r} is missing (NaN) in every row that has any weight."
            )
    return targets.as_numbers()
