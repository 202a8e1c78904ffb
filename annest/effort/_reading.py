"""Read a pandas or polars frame, or an array, into a sheet."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d

from annest._types import Bools, Floats
from annest.effort._sheet import Column, Sheet
from annest.effort._spelling import BLANKS, names_a_total, read_numbers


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
    if kept.sum() > 4:
        _refuse_totals(sheet, target, n_filled / np.median(n_filled[kept]))
    _warn_of_other_order(X, y)
    return (sheet if kept.all() else sheet.take(kept)), effort[kept], kept


def _refuse_totals(sheet: Sheet, target: Column, fullness: Floats) -> None:
    """Refuse a line of totals, which leaves blank some cells that projects fill."""
    effort = target.numbers
    is_sum = (fullness < 1) & np.isclose(2 * effort, np.nansum(effort), rtol=1e-3)
    target.refuse(is_sum, "is the sum of all other efforts. Drop the line of totals.")
    is_mean = np.isclose(effort, np.nanmean(effort), rtol=0.01)
    is_bare = ((fullness <= 0.75) | is_mean) & target.is_filled
    if is_bare.any():
        is_titled = np.zeros_like(is_bare)
        is_titled[is_bare] = [names_a_total(label) for label in sheet.rows[is_bare]]
        # Among ratings, "average" is a level; a title is a word that no full row has.
        for column in sheet.columns:
            codes = np.setdiff1d(column.codes[is_bare], [-1, *column.codes[~is_bare]])
            is_titled |= np.isin(column.codes, [c for c in codes if names_a_total(column.words[c])])
        target.refuse(is_titled, "is on a line of totals or averages. Drop such lines.")


def _warn_of_other_order(X: Any, y: Any) -> None:
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or X.index.equals(y.index):
        return
    if X.index.is_unique and y.index.is_unique and X.index.isin(y.index).all():
        warnings.warn(
            "X and y have the same row labels in another order, but rows are paired by "
            "position. To pair them by label, pass y.loc[X.index].",
            stacklevel=4,
        )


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
