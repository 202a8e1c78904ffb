"""Read a frame, a series, a dict or an array into a `Frame`."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from annest._checks import warn
from annest._frames.cells import read_cells, read_series
from annest._frames.column import Column, Spelling
from annest._frames.frame import Frame
from annest._frames.words import fold

# Gives the usual spelling of the column with a label, at a position.
type _Usual = Callable[[Any, int], Spelling]


def read_frame(data: Any, spellings: Mapping[Any, Spelling] | None = None) -> Frame:
    """Read a table or a single column, with the `Frame.spellings` of earlier rows if there are any.

    It may be a frame, a series or an index of pandas, polars or Arrow; a dict of columns; a list
    of rows or of dicts; or an array.
    """
    return _read(data, lambda label, _: (spellings or {}).get(label, {}))


def read_table(X: Any) -> Frame:
    """Read the ``X`` of a fit, which needs rows and columns."""
    return _checked_shape(read_frame(X))


def read_queries(X: Any, estimator: BaseEstimator) -> Frame:
    """Read new rows for an estimator that has called `Frame.note_columns`.

    Columns are matched by name if both tables have names, and otherwise by position.
    """
    labels, spellings = estimator._columns_in["labels"], estimator._columns_in["spellings"]
    by_name = dict(zip(map(fold, labels), spellings, strict=True))
    by_position = dict(enumerate(spellings))
    frame = _checked_shape(
        _read(X, lambda label, j: by_name.get(fold(label), by_position.get(j, {})))
    )
    if frame.is_named and estimator._columns_in["is_named"]:
        return frame
    if len(frame.columns) != len(labels):
        raise ValueError(
            f"X has {len(frame.columns)} features, but {type(estimator).__name__} is expecting "
            f"{len(labels)} features as input."
        )
    columns = [replace(c, label=label) for c, label in zip(frame.columns, labels, strict=True)]
    return replace(frame, columns=columns, is_named=False)


def read_targets(y: Any, table: Frame) -> Frame:
    """Read the values to be learned, a column for each output, for the rows of ``table``."""
    if y is None:
        raise ValueError("The fit requires y to be passed, but the target y is None.")
    targets = _with_decimal_mark(read_frame(y), table)
    if len(targets.rows) != len(table.rows):
        raise ValueError(f"X has {len(table.rows)} rows, but y has {len(targets.rows)}.")
    if table.library == targets.library == "pandas":
        _warn_of_other_order(table.rows.tolist(), targets.rows.tolist())
    columns = [replace(column, rows=table.rows) for column in targets.columns]
    if len(columns) == 1 and not targets.is_named:
        columns = [replace(columns[0], label="y")]
    return replace(targets, columns=columns, rows=table.rows)


def _warn_of_other_order(ours: list[Any], theirs: list[Any]) -> None:
    if ours != theirs and len(set(ours)) == len(ours) and set(ours) == set(theirs):
        warn(
            "X and y have the same row labels in another order, but rows are paired by "
            "position. To pair them by label, pass y.loc[X.index]."
        )


def _checked_shape(frame: Frame) -> Frame:
    shape = len(frame.rows), len(frame.columns)
    if frame.is_series:
        raise ValueError(
            "X must be a table, with a row for each case. Reshape your data: for one row, pass "
            "X.iloc[[row]] or pd.DataFrame([row])."
        )
    if not all(shape):
        lacking = "feature(s)" if shape[0] else "sample(s)"
        raise ValueError(f"X has 0 {lacking} (shape={shape}) while a minimum of 1 is required.")
    return frame


def _read(data: Any, usual: _Usual) -> Frame:
    if nw.dependencies.is_pandas_index(data):
        data = data.to_frame(index=False) if data.nlevels > 1 else data.to_series(range(len(data)))
    try:
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"Two columns have the same name. Rename one. {error}") from None
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    is_typed = isinstance(wrapped, nw.DataFrame | nw.Series)
    frame = _read_typed(wrapped, usual) if is_typed else _read_plain(data, usual)
    return _with_decimal_mark(frame, frame)


def _with_decimal_mark(frame: Frame, table: Frame) -> Frame:
    """Settle doubtful numbers by the decimal mark that the columns of ``table`` agree on."""
    marks = {c.spelling.get("decimal_mark") for c in table.columns if not c.words} - {None}
    if len(marks) != 1:
        return frame
    mark = str(marks.pop())

    def settled(column: Column) -> Column:
        # A point elsewhere may be that of a version number, so it settles only commas.
        is_affected = mark == "," or any("," in word for word in column.words)
        if not is_affected or column.cells.dtype.kind not in "OUT" or column.is_categorical:
            return column
        usual = Spelling(decimal_mark=mark) | column.spelling
        return read_cells(column.label, column.cells, column.rows, usual)

    return replace(frame, columns=list(map(settled, frame.columns)))


def _read_typed(data: nw.DataFrame[Any] | nw.Series[Any], usual: _Usual) -> Frame:
    rows, index = _read_index(nw.maybe_get_index(data), len(data), usual)
    if isinstance(data, nw.Series):
        is_named = isinstance(data.name, str) and data.name != ""
        label = "x0" if data.name is None or data.name == "" else data.name
        columns = [read_series(label, data, rows, usual(label, 0))]
    else:
        labels = data.columns
        is_named = any(all(isinstance(label, kind) for label in labels) for kind in (str, tuple))
        block = _plain_columns(data)
        columns = [
            read_cells(label, block[j], rows, usual(label, j) if block[j].dtype == object else {})
            if j in block
            else read_series(label, data[:, j], rows, usual(label, j))
            for j, label in enumerate(labels)
        ]
    library = "pandas" if data.implementation.is_pandas_like() else str(data.implementation.value)
    return Frame(columns, rows, is_named, library, isinstance(data, nw.Series), index)


def _plain_columns(data: nw.DataFrame[Any]) -> dict[int, NDArray[Any]]:
    """Take out together the columns whose arrays tell all, which is far faster than one by one."""
    # pandas lists its own types in a hundredth of the time that narwhals takes to translate them.
    is_pandas, positions = data.implementation.is_pandas(), defaultdict(list)
    dtypes = data.to_native().dtypes if is_pandas else data.schema.dtypes()
    for position, dtype in enumerate(dtypes):
        positions[dtype].append(position)
    columns: dict[int, NDArray[Any]] = {}
    for dtype, alike in positions.items():
        if is_pandas and (isinstance(dtype, np.dtype) or dtype == "str"):
            columns |= zip(alike, data.to_native().take(alike, axis=1).to_numpy().T, strict=True)
        elif not is_pandas and dtype.is_float():
            columns |= zip(alike, data[:, alike].to_numpy().T, strict=True)
    return columns


def _read_index(index: Any, n_rows: int, usual: _Usual) -> tuple[NDArray[Any], list[Column]]:
    """Return row labels that can be saved without pandas, and the levels of a pandas index."""
    rows = np.arange(n_rows)
    is_unnamed_count = index is not None and index.name is None and index.dtype.kind == "i"
    if index is None or (is_unnamed_count and np.array_equal(index, rows)):
        return rows, []
    series = [index.get_level_values(level).to_series() for level in range(index.nlevels)]
    levels = [
        read_series(
            level.name, nw.from_native(level, series_only=True), rows, usual(level.name, -1)
        )
        for level in series
    ]
    if levels[0].time_type and index.nlevels == 1:
        return levels[0].cells, levels
    labels = np.asarray(index)
    if labels.dtype == object and not all(isinstance(x, str | int | float | tuple) for x in labels):
        labels = labels.astype(str)
    return labels, levels


def _read_plain(data: Any, usual: _Usual) -> Frame:
    if issparse(data):
        raise TypeError("Sparse input is not supported: pass a dense array, with X.toarray().")
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if isinstance(data, Mapping):
        arrays = {label: np.atleast_1d(_as_array(cells)) for label, cells in data.items()}
        if len({cells.shape for cells in arrays.values()}) != 1:
            raise ValueError("A dict must hold one or more columns, all of the same length.")
        n_rows, is_series = len(next(iter(arrays.values()))), False
    else:
        array = _as_array(data)
        if array.ndim not in (1, 2):
            raise ValueError(f"Expected a table or a column, got an array of shape {array.shape}.")
        n_rows, is_series = len(array), array.ndim == 1
        arrays = {f"x{j}": cells for j, cells in enumerate([array] if is_series else array.T)}
    rows = np.arange(n_rows)
    columns = [
        read_cells(label, cells, rows, usual(label, j))
        for j, (label, cells) in enumerate(arrays.items())
    ]
    return Frame(columns, rows, isinstance(data, Mapping), is_series=is_series)


def _as_array(data: Any) -> NDArray[Any]:
    """Convert lists so that numbers beside text stay numbers, and large integers exact."""
    if np.ma.isMaskedArray(data):
        return np.where(np.ma.getmaskarray(data), np.nan, data.data)
    array = np.asarray(data)
    is_mixed = array.dtype.kind == "U" or (array.dtype.kind == "f" and np.any(array > 2**63))
    return np.array(data, dtype=object) if is_mixed and isinstance(data, list | tuple) else array
