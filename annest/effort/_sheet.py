"""Read a pandas or polars frame, or an array, into columns of numbers and words."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d

from annest._types import Bools, Floats, Ints
from annest.effort._spelling import BLANKS, fold, read_numbers


@dataclass(frozen=True)
class Column:
    """A column whose every cell is a number, a word (any other text) or empty."""

    label: Any
    rows: NDArray[Any]  # The rows' labels.
    numbers: Floats  # NaN where the cell is not a number.
    codes: Ints  # Positions in `words`; -1 where the cell is not a word.
    words: Sequence[str] = ()
    is_dated: bool = False  # By its type, as is the next.
    is_categorical: bool = False
    order: Sequence[str] = ()  # The levels of an ordered categorical type.

    @cached_property
    def keys(self) -> list[str]:
        """The words, folded."""
        return [fold(word) for word in self.words]

    @cached_property
    def is_filled(self) -> Bools:
        """Which cells are not empty."""
        return (self.codes >= 0) | ~np.isnan(self.numbers)

    @property
    def is_whole(self) -> bool:
        """Whether every number is a whole one."""
        return not np.any(self.numbers > np.floor(self.numbers))

    def share(self, test: Callable[[str], bool], *, numbers: bool = False) -> float:
        """Return the share of filled cells whose word passes a test; ``numbers`` pass or fail."""
        passes = np.array([*map(test, self.words), numbers])[self.codes[self.is_filled]]
        return np.count_nonzero(passes) / max(len(passes), 1)

    def look_up(self, values: Mapping[str, float]) -> Floats:
        """Return the value of each cell's folded word; NaN for every other cell."""
        return np.array([*(values.get(key, np.nan) for key in self.keys), np.nan])[self.codes]

    def count_keys(self) -> Counter[str]:
        """Count the cells that hold each folded word."""
        counts: Counter[str] = Counter()
        for code, count in enumerate(np.bincount(self.codes[self.codes >= 0]).tolist()):
            counts[self.keys[code]] += count
        return counts

    def as_words(self) -> Self:
        """Return the column with its numbers written as words, as codes of categories are."""
        is_number = ~np.isnan(self.numbers)
        if not is_number.any():
            return self
        distinct, position = np.unique(self.numbers[is_number], return_inverse=True)
        codes = self.codes.copy()
        codes[is_number] = len(self.words) + position
        # A true minus sign survives folding, which drops hyphens.
        words = [*self.words, *(f"{number:.15g}".replace("-", "−") for number in distinct)]
        return replace(self, numbers=np.full(len(codes), np.nan), codes=codes, words=words)

    def as_numbers(self) -> Floats:
        """Return the numbers, with NaN for empty cells. Refuse a word or an infinity."""
        self.refuse(np.isinf(self.numbers), "is not a finite number.")
        self.refuse(
            self.codes >= 0,
            "cannot be read as a number beyond doubt. Write bare numbers, without units or marks "
            'between thousands; pandas.read_csv drops those if given thousands="," and no dtype. '
            "If the column holds categories, name it in categorical=.",
        )
        return self.numbers

    def cell(self, row: int) -> str | float:
        """Return what a cell holds; NaN if it is empty."""
        return self.words[self.codes[row]] if self.codes[row] >= 0 else float(self.numbers[row])

    def locate(self, cells: Bools) -> str:
        """Name the first of some cells, to start a message."""
        row = int(cells.argmax())
        cell = self.cell(row)
        content = repr(cell) if isinstance(cell, str) else f"{cell:.10g}"
        others = f" (and {cells.sum() - 1} more)" if cells.sum() > 1 else ""
        return (
            f"Column {self.label!r}, row {self.rows[row]}{others}: "
            f"{content if self.is_filled[row] else 'an empty cell (NaN)'}"
        )

    def refuse(self, cells: Bools, reason: str) -> None:
        """Raise an error that names the first of some cells, if there are any."""
        if cells.any():
            raise ValueError(f"{self.locate(cells)} {reason}")

    def take(self, rows: Bools) -> Self:
        """Return some of the rows."""
        return replace(
            self, rows=self.rows[rows], numbers=self.numbers[rows], codes=self.codes[rows]
        )


@dataclass(frozen=True)
class Sheet:
    """A table's columns. Those of an array are labelled "x0", "x1" and so on."""

    columns: list[Column]
    is_named: bool

    @property
    def rows(self) -> NDArray[Any]:
        """The rows' labels: a pandas index, or else positions."""
        return self.columns[0].rows

    @cached_property
    def _by_key(self) -> dict[str, Column]:
        by_key: dict[str, Column] = {}
        for column in self.columns:
            twin = by_key.setdefault(fold(column.label), column)
            if twin is not column:
                raise ValueError(
                    f"Columns {twin.label!r} and {column.label!r} have the same name. Rename one."
                )
        return by_key

    def find(self, label: object) -> Column | None:
        """Return the column of that name, however either is spelled."""
        return self._by_key.get(fold(label))

    def named_by(self, parameter: str, name: object) -> Column:
        """Return the column that a parameter gives by name or position."""
        column = self.find(name)
        if column is None and isinstance(name, int | np.integer) and 0 <= name < len(self.columns):
            column = self.columns[name]
        if column is None:
            labels = [column.label for column in self.columns]
            raise ValueError(f"{parameter} names {name!r}, but the columns of X are {labels}.")
        return column

    def needed(self, label: object) -> Column:
        """Return a column that the model was fitted on."""
        column = self.find(label)
        if column is None:
            raise ValueError(
                f"X lacks the column {label!r}, which the model was fitted on. Add it, with empty "
                "cells if its values are not known."
            )
        return column

    def take(self, rows: Bools) -> Self:
        """Return some of the rows."""
        return replace(self, columns=[column.take(rows) for column in self.columns])

    def note_columns(self, estimator: BaseEstimator) -> None:
        """Set the attributes in which scikit-learn expects a fit to record its columns."""
        estimator.n_features_in_ = len(self._by_key)
        vars(estimator).pop("feature_names_in_", None)
        if self.is_named:
            estimator.feature_names_in_ = np.array([c.label for c in self.columns], dtype=object)


def read_sheet(X: Any) -> Sheet:
    """Read a table of projects."""
    if hasattr(X, "columns") and len(X) and len(X.columns):
        is_pandas = hasattr(X, "iloc")
        series = [column for _, column in X.items()] if is_pandas else X.get_columns()
        rows = _plain(X.index) if is_pandas else np.arange(len(X))
        columns = [_read_series(*pair, rows) for pair in zip(X.columns, series, strict=True)]
        return Sheet(columns, is_named=all(isinstance(label, str) for label in X.columns))
    if type(X) is dict or (hasattr(X, "iloc") and X.ndim == 1):
        raise ValueError(
            "X must be a table, with a row for each project. Reshape your data: for one project, "
            "pass X.iloc[[row]] or pd.DataFrame([project])."
        )
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    rows = np.arange(len(array))
    return Sheet([_read_cells(f"x{j}", cells, rows) for j, cells in enumerate(array.T)], False)


def read_queries(X: Any, estimator: BaseEstimator, labels: Sequence[Any]) -> Sheet:
    """Read new projects for an estimator whose columns had ``labels``.

    Columns are matched by name if both tables have names, and otherwise by position.
    """
    sheet = read_sheet(X)
    if sheet.is_named and hasattr(estimator, "feature_names_in_"):
        return sheet
    if len(sheet.columns) != len(labels):
        raise ValueError(
            f"X has {len(sheet.columns)} features, but {type(estimator).__name__} is expecting "
            f"{len(labels)} features as input."
        )
    columns = zip(sheet.columns, labels, strict=True)
    return Sheet([replace(column, label=label) for column, label in columns], False)


def read_target(y: Any, rows: NDArray[Any]) -> Column:
    """Read the values to be estimated, for the rows of those labels."""
    cells = np.asarray(y)
    if cells.ndim != 1 or cells.dtype.kind == "c":
        cells = column_or_1d(cells, warn=True)
    if len(cells) != len(rows):
        raise ValueError(f"X has {len(rows)} rows, but y has {len(cells)}.")
    return _read_cells(getattr(y, "name", None) or "y", cells, rows)


def read_history(X: Any, y: Any) -> tuple[Sheet, Floats, Bools]:
    """Read past projects and their efforts without the empty rows; also say which rows stay."""
    if y is None:
        raise ValueError("The fit requires y to be passed, but the target y is None.")
    sheet = read_sheet(X)
    target = read_target(y, sheet.rows)
    effort = target.as_numbers()
    n_filled = sum(column.is_filled.astype(int) for column in sheet.columns) + target.is_filled
    kept = n_filled > 0
    if not kept.any():
        raise ValueError("Every row of X and y is empty.")
    target.refuse(kept & ~(effort > 0), "is no positive effort. Fill it in or drop the row.")
    # A line of totals leaves blank some cells that projects fill, such as their ratings.
    is_total = np.isclose(2 * effort, np.nansum(effort), rtol=1e-3) & (kept.sum() > 4)
    is_total &= n_filled < np.median(n_filled[kept])
    target.refuse(is_total, "is the sum of all other efforts. Drop the line of totals.")
    return (sheet if kept.all() else sheet.take(kept)), effort[kept], kept


def _plain(index: Any) -> NDArray[Any]:
    """Return an index's labels as an array that can be saved without pandas."""
    labels: NDArray[Any] = np.array(index)
    if labels.dtype == object and not all(isinstance(x, str | int | float | tuple) for x in labels):
        return labels.astype(str)
    return labels


def _read_series(label: Any, series: Any, rows: NDArray[Any]) -> Column:
    dtype, cells = series.dtype, np.asarray(series)
    if not type(dtype).__name__.startswith(("Categorical", "Enum")):
        return _read_cells(label, cells, rows)
    is_ordered = getattr(dtype, "ordered", False)
    order = (
        _read_cells(label, np.asarray(dtype.categories), rows).as_words() if is_ordered else None
    )
    levels = [order.keys[code] for code in order.codes if code >= 0] if order else []
    return replace(_read_cells(label, cells, rows), is_categorical=True, order=levels)


def _read_cells(label: Any, cells: NDArray[Any], rows: NDArray[Any]) -> Column:
    no_words = np.full(len(cells), -1)
    if cells.dtype.kind == "M":
        return Column(label, rows, np.where(np.isnat(cells), np.nan, 0.0), no_words, is_dated=True)
    if cells.dtype.kind == "m":
        cells = cells / np.timedelta64(1, "D")
    if cells.dtype.kind in "biuf":
        return Column(label, rows, cells.astype(np.float64), no_words)

    # Each distinct cell is read once.
    listed = cells.tolist()
    try:
        position = dict.fromkeys(listed, 0)
    except TypeError:  # Lists of tags, say.
        listed = list(map(str, listed))
        position = dict.fromkeys(listed, 0)
    texts = {cell: str(cell).strip() for cell in position if not isinstance(cell, Real)}
    written = read_numbers(texts.values())
    numbers, codes = np.full(len(position), np.nan), np.full(len(position), -1)
    words: list[str] = []
    for index, cell in enumerate(position):
        position[cell] = index
        text = texts.get(cell)
        if text is None or text in written:
            numbers[index] = cell if text is None else written[text]
        elif text.lower() not in BLANKS:
            codes[index] = len(words)
            words.append(text)
    where = np.fromiter(map(position.__getitem__, listed), np.intp, len(listed))
    return Column(label, rows, numbers[where], codes[where], words)
