"""Turn a table of projects, as people keep it, into numbers."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_memory, is_auto
from annest._types import Bools, Floats
from annest.effort._roles import UNUSED, find_role, read_ranks
from annest.effort._sheet import Column, Sheet, read_queries, read_sheet
from annest.effort._spelling import SCALES, fold, names_a_size, nearest_rank

_MAX_CATEGORIES = 50

# What was learned of one column. It is a plain dict so that saved models hold no private class.
_Plan = dict[str, Any]


class EffortEncoder(TransformerMixin, BaseEstimator):
    """Encode a table of projects: ratings in their true order, categories, and sizes in logs.

    Identifiers, free text, dates and constant columns are left out. Letter case, accents, spaces,
    hyphens and underscores do not matter, in cells or in column names. An empty cell takes the
    median of its column, and an empty or new category the average over all categories.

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
        return self._fit(read_sheet(X))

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
        return self._encode(read_queries(X, self, list(self.column_roles_)))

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

    def _fit(self, sheet: Sheet, *, logged: object = None) -> Self:
        """Fit on a table that has been read. The column ``logged`` is logged whatever it holds."""
        chosen = () if is_auto(self.categorical) or self.categorical is None else self.categorical
        if isinstance(chosen, str) or not np.iterable(chosen):
            raise ValueError(f"categorical must be 'auto' or a list of columns, got {chosen!r}.")
        roles = {sheet.named_by("categorical", name).label: "category" for name in chosen}
        roles[logged] = "logged number"
        sheet.note_columns(self)
        self._plans = [
            _learn(column, roles.get(column.label) or find_role(column)) for column in sheet.columns
        ]
        self.column_roles_ = {
            column.label: "constant" if plan.get("is_constant") else plan["role"]
            for column, plan in zip(sheet.columns, self._plans, strict=True)
        }
        return self

    def _used(self) -> dict[Any, _Plan]:
        """Return the plans of the columns that give outputs, by label."""
        plans = zip(self.column_roles_.items(), self._plans, strict=True)
        return {label: plan for (label, role), plan in plans if role not in UNUSED}

    def _sources(self) -> list[Any]:
        """Return the label of the column behind each output."""
        return [label for label, plan in self._used().items() for _ in plan["usual"]]

    def _encode(self, sheet: Sheet) -> Floats:
        shape = len(sheet.rows), len(self._sources())
        check_memory(8 * shape[0] * shape[1], f"{shape[0]:,} x {shape[1]:,} numbers", "Split X.")
        encoded, start = np.empty(shape, order="F"), 0
        for label, plan in self._used().items():
            encode = _one_hot if plan["role"] == "category" else _quantity
            stop = start + len(plan["usual"])
            encoded[:, start:stop] = encode(sheet.needed(label), plan)
            start = stop
        return encoded

    def _outside(self, sheet: Sheet) -> dict[Any, Bools]:
        """Mark the cells that lie outside the history: beyond its range, or of a new category."""
        marks = {}
        for label, plan in zip(self.column_roles_, self._plans, strict=True):
            column = sheet.find(label)
            if column is None or plan["role"] in UNUSED:
                continue
            if plan["role"] == "category":
                values = _category_codes(column, plan)
            elif "ranks" in plan:
                values = column.as_words().look_up(plan["ranks"])
            else:
                values = column.numbers
            marks[label] = column.is_filled & ~((values >= plan["low"]) & (values <= plan["high"]))
        return marks


def takes_project_tables(tags: Tags) -> Tags:
    """Tell scikit-learn that an estimator reads text and empty cells."""
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


def warn_of_gaps(column: Column, stand_in: str) -> None:
    """Warn of empty cells in a column that the history always had filled."""
    if not column.is_filled.all():
        where = column.locate(~column.is_filled)
        warnings.warn(f"{where} where the history had none. Using {stand_in}.", stacklevel=2)


def warn_of_other_unit(column: Column, low: float, usual: float, high: float) -> None:
    """Warn of sizes that would fit the history better in thousands, or in thousandths."""
    midway = np.sqrt(1000)
    sizes = column.numbers
    is_off = (sizes > max(midway * usual, 4 * high)) | (sizes < min(usual / midway, low / 4))
    if is_off.any():
        warnings.warn(
            f"{column.locate(is_off)} is far outside the history's {low:g} to {high:g}. Is it in "
            "another unit, such as lines for thousands of lines?",
            stacklevel=2,
        )


def _learn(column: Column, role: str) -> _Plan:
    if role in UNUSED or not column.is_filled.any():
        return {"role": role if role in UNUSED else "empty"}
    plan: _Plan = {"role": role, "was_filled": bool(column.is_filled.all())}
    if role == "category":
        return plan | _learn_categories(column.as_words())
    if role == "rating":
        read_ranks(column.as_words(), "rating")  # A history must have no slips.
    if role in SCALES:
        plan["ranks"] = dict(SCALES[role])
    elif role == "ordered category":
        plan["ranks"] = {key: rank for rank, key in enumerate(column.order)}
    values = _values(column, plan)[column.is_filled]
    low, high = float(values.min()), float(values.max())
    if role == "logged number":
        # Zeros call for a shift. The smallest other value keeps it free of units: 1 for counts.
        plan["shift"] = 0.0 if low > 0 or high == 0 else float(values[values > 0].min())
    usual = [float(np.median(values))]
    # "usual" has an entry for each output: here the median, before any logarithm.
    return plan | {"low": low, "high": high, "usual": usual, "is_constant": low == high}


def _learn_categories(column: Column) -> _Plan:
    counts = column.count_keys()
    keys = sorted(sorted(counts, key=lambda key: (-counts[key], key))[:_MAX_CATEGORIES])
    spelling = dict(sorted(zip(column.keys, column.words, strict=True), reverse=True))
    return {
        "words": [spelling[key] for key in keys],
        "rare": sorted(counts.keys() - set(keys)),
        "low": 0,
        "high": len(keys),
        "usual": [counts[key] / counts.total() for key in keys],
        "is_constant": len(keys) == 1,
    }


def _values(column: Column, plan: _Plan) -> Floats:
    """Return a column's numbers or ranks, with NaN for empty cells and unknown levels."""
    if "ranks" not in plan:
        return column.as_numbers()
    if plan["role"] == "rating":
        ranks = plan["ranks"]
        if any(key not in ranks and nearest_rank(key, ranks) is not None for key in column.keys):
            read_ranks(column, "rating")  # Names the slip.
    return column.as_words().look_up(plan["ranks"])


def _warn_of_unknown(column: Column, values: Floats, plan: _Plan, stand_in: str) -> None:
    if plan["was_filled"]:
        warn_of_gaps(column, stand_in)
    if (is_new := np.isnan(values) & column.is_filled).any():
        warnings.warn(f"{column.locate(is_new)} is a new category. Using {stand_in}.", stacklevel=2)


def _quantity(column: Column, plan: _Plan) -> Floats:
    values, usual = _values(column, plan), plan["usual"][0]
    _warn_of_unknown(column, values, plan, "a typical value")
    values = np.where(np.isnan(values), usual, values)
    if "shift" in plan:
        if names_a_size(column.label) and plan["low"] > 0:
            column.refuse(values < 0, "is a negative size.")
            warn_of_other_unit(column, plan["low"], usual, plan["high"])
        # A first zero has no logarithm, and counts as half of the least value seen.
        values = np.log(np.where(values > 0, values, plan["low"] / 2) + plan["shift"])
    return values[:, None]


def _category_codes(column: Column, plan: _Plan) -> Floats:
    """Number the categories that have an output, with one code for the rare; NaN for the rest."""
    codes = {fold(word): code for code, word in enumerate(plan["words"])}
    return column.as_words().look_up(codes | dict.fromkeys(plan["rare"], len(codes)))


def _one_hot(column: Column, plan: _Plan) -> Floats:
    codes = _category_codes(column, plan)
    _warn_of_unknown(column, codes, plan, "the average of the known ones")
    indicators: Floats = np.equal.outer(codes, range(len(plan["words"]))).astype(np.float64)
    return np.where(np.isnan(codes)[:, None], plan["usual"], indicators)
