"""Turn a table of projects, as people keep it, into numbers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from annest._checks import is_auto
from annest._estimator import Estimator, atomic
from annest._frames import Frame, read_queries, read_table
from annest._types import Floats
from annest.effort._table.dates import find_start_date, learn_dates
from annest.effort._table.plans import Encoding, Plan, learn
from annest.effort._table.roles import find_role


class EffortEncoder(TransformerMixin, Estimator):
    """Encode a table of projects: ratings in their true order, categories, and sizes in logs.

    Identifiers, free text, constant columns and all dates but `start_date` are left out. Letter
    case, accents, spaces, hyphens and underscores do not matter, in cells or in column names. An
    empty cell takes the median of its column, and a new category the average over all categories.
    A size of zero counts as an empty cell. Where a column of categories or ticks is often empty,
    that is a category too.

    Parameters
    ----------
    categorical : "auto" or list of str or int, default="auto"
        Columns to take as categories whatever they hold, such as codes written as numbers. The
        role of every other column is found from its type, its cells and its name.
    start_date : "auto", str, int or None, default=None
        A column of dates to encode as years, such as 2024.25. ``"auto"`` takes one named like a
        start, or else the earliest that is not named like an end.

    Attributes
    ----------
    column_roles_ : dict
        What each column was taken for. ``"logged number"`` and ``"number"`` give one output, as do
        the ranks of ``"rating"`` (very low is 0, nominal 2), ``"size class"``, ``"yes or no"`` and
        ``"ordered category"``. ``"category"`` gives one for each of its 50 commonest values.
        ``"identifier"``, ``"text"``, ``"date"``, ``"constant"`` and ``"empty"`` give none.
    start_date_ : str or None
        The one column of dates that does give an output, if there is one.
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

    column_roles_: dict[Any, str]
    start_date_: Any
    _plans: list[Plan]

    def __init__(
        self,
        categorical: str | Sequence[str | int] = "auto",
        *,
        start_date: str | int | None = None,
    ) -> None:
        self.categorical = categorical
        self.start_date = start_date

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
        fit_encoder(self, read_table(X))
        return self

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
        encoding = encoding_of(self)
        if shape := getattr(X, "shape", None):  # Reading a table that is too long takes a while.
            encoding.check_length(shape[0])
        return encoding.encode(encoding.with_start_dates(read_queries(X, self)))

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
        for label, plan in encoding_of(self).plans.items():
            if plan["role"] == "category":
                names += [f"{shown[label]}={word}" for word in plan["words"]]
            else:
                names.append(f"log({shown[label]})" if "shift" in plan else str(shown[label]))
        return np.array(names, dtype=object)


def fit_encoder(encoder: EffortEncoder, table: Frame, *, logged: object = None) -> Encoding:
    """Fit an encoder on a table that has been read. ``logged`` is logged whatever it holds."""
    table.refuse_twins()
    table.note_columns(encoder)
    given = {c.label: "category" for c in table.all_named_by("categorical", encoder.categorical)}
    given[logged] = "logged number"
    start = None
    if encoder.start_date is not None and not is_auto(encoder.start_date):
        start = table.named_by("start_date", encoder.start_date)
        given[start.label] = "date"
    roles = {column: given.get(column.label) or find_role(column) for column in table.columns}
    if is_auto(encoder.start_date):
        start = find_start_date([column for column, role in roles.items() if role == "date"])

    plans = [learn_dates(c) if c is start else learn(c, role) for c, role in roles.items()]
    encoder._plans = plans
    encoder.column_roles_ = {
        label: "constant" if plan.get("is_constant") and plan["role"] != "date" else plan["role"]
        for label, plan in zip(table.labels, plans, strict=True)
    }
    encoding = encoding_of(encoder)
    encoder.start_date_ = start.label if start and start.label in encoding.plans else None
    return encoding


def refuse_nothing_to_learn(encoder: EffortEncoder, n_rows: int) -> None:
    """Refuse a table of which a fitted encoder uses no column."""
    if not encoding_of(encoder).plans:
        raise ValueError(
            f"No column of X varies in a way that can be learned from {n_rows} sample(s). "
            f"They were taken for {encoder.column_roles_}."
        )


def encoding_of(encoder: EffortEncoder) -> Encoding:
    """Return what a fitted encoder does to a table that has been read."""
    plans = zip(encoder.column_roles_, encoder._plans, strict=True)
    return Encoding(
        {label: plan for label, plan in plans if "usual" in plan and not plan["is_constant"]}
    )


def takes_project_tables(tags: Tags) -> Tags:
    """Tell scikit-learn that an estimator reads text and empty cells."""
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags
