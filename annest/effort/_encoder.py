"""Turn a table of projects, as people keep it, into numbers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_memory
from annest._estimator import Estimator, atomic
from annest._frames import Frame, read_queries, read_table
from annest._types import Bools, Floats
from annest.effort._plans import Plan, encode, is_outside, learn
from annest.effort._roles import UNUSED, find_role


class EffortEncoder(TransformerMixin, Estimator):
    """Encode a table of projects: ratings in their true order, categories, and sizes in logs.

    Identifiers, free text, dates and constant columns are left out. Letter case, accents, spaces,
    hyphens and underscores do not matter, in cells or in column names. An empty cell takes the
    median of its column, and a new category the average over all categories. Where a column of
    categories or ticks is often empty, that is a category too.

    Parameters
    ----------
    categorical : "auto" or list of str or int, default="auto"
        Columns to take as categories whatever they hold, such as codes written as numbers. The
        role of every other column is found from its type, its cells and its name.

    Attributes
    ----------
    column_roles_ : dict
        What each column was taken for. ``"logged number"`` and ``"number"`` give one output, as do
        the ranks of ``"rating"`` (very low is 0, nominal 2), ``"size class"``, ``"yes or no"`` and
        ``"ordered category"``. ``"category"`` gives one for each of its 50 commonest values.
        ``"identifier"``, ``"text"``, ``"date"``, ``"constant"`` and ``"empty"`` give none.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> table = [["Low", "C", 10], ["very_high", "Java", 100], ["n", "java", 40]]
    >>> encoder = EffortEncoder().fit(table)
    >>> encoder.column_roles_
    {'x0': 'rating', 'x1': 'category', 'x2': 'logged number'}
    >>> encoder.transform([["VH", "C", 20]]).round(1).tolist()
    [[4.0, 1.0, 0.0, 3.0]]
    """

    def __init__(self, categorical: str | Sequence[str | int] = "auto") -> None:
        self.categorical = categorical

    def __sklearn_tags__(self) -> Tags:
        return takes_project_tables(super().__sklearn_tags__())

    @atomic
    def fit(self, X: Any, y: object = None) -> Self:
        """Find the role of each column, and what is usual in it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A row for each project.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        return self._fit(read_table(X))

    def transform(self, X: Any) -> Floats:
        """Encode projects. Warn of a new category, and of an empty cell where there never was one.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Named columns may come in any order, and unused ones may be absent.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
        """
        check_is_fitted(self)
        if shape := getattr(X, "shape", None):  # Reading a table that is too long takes a while.
            self._checked_shape(shape[0])
        return self._encode(read_queries(X, self))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[Any]:
        """Name the outputs, as in ``log(kloc)``, ``cplx`` and ``language=Java``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Names for the columns of X, if it had none.

        Returns
        -------
        ndarray of shape (n_features_out,)
        """
        check_is_fitted(self)
        labels = list(self.column_roles_)
        given = labels if input_features is None else list(input_features)
        if len(given) != len(labels):
            raise ValueError(
                f"input_features should have length equal to the {len(labels)} columns of X."
            )
        if hasattr(self, "feature_names_in_") and given != labels:
            raise ValueError("input_features is not equal to feature_names_in_.")
        shown = dict(zip(labels, given, strict=True))
        names = []
        for label, plan in self._used().items():
            if plan["role"] == "category":
                names += [f"{shown[label]}={word}" for word in plan["words"]]
            else:
                names.append(f"log({shown[label]})" if "shift" in plan else str(shown[label]))
        return np.array(names, dtype=object)

    def _fit(self, table: Frame, *, logged: object = None) -> Self:
        """Fit on a table that has been read. The column ``logged`` is logged whatever it holds."""
        table.refuse_twins()
        chosen = table.all_named_by("categorical", self.categorical)
        roles = {column.label: "category" for column in chosen}
        roles[logged] = "logged number"
        table.note_columns(self)
        self._plans = [
            learn(column, roles.get(column.label) or find_role(column)) for column in table.columns
        ]
        self.column_roles_ = {
            column.label: "constant" if plan.get("is_constant") else plan["role"]
            for column, plan in zip(table.columns, self._plans, strict=True)
        }
        return self

    def _used(self) -> dict[Any, Plan]:
        """Return the plans of the columns that give outputs, by label."""
        plans = zip(self.column_roles_.items(), self._plans, strict=True)
        return {label: plan for (label, role), plan in plans if role not in UNUSED}

    def _sources(self) -> list[Any]:
        """Return the label of the column behind each output."""
        return [label for label, plan in self._used().items() for _ in plan["usual"]]

    def _checked_shape(self, n_rows: int) -> tuple[int, int]:
        width = len(self._sources())
        check_memory(8 * n_rows * width, f"{n_rows:,} x {width:,} numbers", "Split X.")
        return n_rows, width

    def _encode(self, table: Frame) -> Floats:
        encoded, start = np.empty(self._checked_shape(len(table.rows)), order="F"), 0
        for label, plan in self._used().items():
            stop = start + len(plan["usual"])
            encoded[:, start:stop] = encode(table.needed(label), plan)
            start = stop
        return encoded

    def _outside(self, table: Frame) -> dict[Any, Bools]:
        """Mark the cells that lie outside the history: beyond its range, or of a new category."""
        plans = zip(self.column_roles_, self._plans, strict=True)
        return {
            label: is_outside(column, plan)
            for label, plan in plans
            if plan["role"] not in UNUSED and (column := table.find(label))
        }


def takes_project_tables(tags: Tags) -> Tags:
    """Tell scikit-learn that an estimator reads text and empty cells."""
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags
