"""Take what users pass, in either form, apart into times, values and inputs."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypedDict

import numpy as np
from scipy.sparse import issparse

from annest._types import Bools, Floats
from annest.forecasting._times import (
    Times,
    holds_dates,
    holds_stamps,
    is_blank,
    library_of,
    read_times,
)

#: In a frame with no dates, a numeric column of one of these names is the time, not a series.
_TIME_NAMES = frozenset({"date", "datetime", "ds", "epoch", "time", "timestamp"})


class Layout(TypedDict):
    """How the caller's data looked, so that answers can look the same."""

    library: str
    #: The series' names, if they had any.
    names: list[Any] | None
    #: Whether there was one series, which has no axis of its own in answers.
    single: bool
    time_name: Any
    time_dtype: str
    input_names: list[Any] | None


@dataclass(frozen=True)
class Observations:
    """Rows in the caller's order. Plain arrays of values have no times."""

    times: Times | None
    values: Floats
    inputs: Floats
    layout: Layout
    #: The caller's own index or column of times, for a series that had one.
    labels: Any = None
    #: Whether the times are absent or only row numbers, as pandas' default index is.
    numbered: bool = False

    def where(self, keep: Bools) -> Self:
        """Return the rows that ``keep`` marks."""
        times = None if self.times is None else self.times.where(keep)
        return replace(self, times=times, values=self.values[keep], inputs=self.inputs[keep])

    def timed(self) -> Bools:
        """Mark the rows whose time is not missing."""
        if self.times is None:
            return np.ones(len(self.values), dtype=bool)
        return ~np.isnan(self.times.ticks)


def read(X: Any, y: Any = None) -> Observations:
    """Read a series, or a table of times and inputs with its values ``y``."""
    if y is None:
        found = _read_series(X)
    else:
        found = read_table(X)
        values, names = _numbers(y, "y")
        if len(values) != len(found.inputs):
            raise ValueError(f"X has {len(found.inputs)} rows, but y has {len(values)}.")
        found.layout.update({"names": names, "single": values.shape[1] == 1})
        found = replace(found, values=values)
    if not found.values.size or not found.timed().any():
        raise ValueError(f"The series is empty: its values have shape {found.values.shape}.")
    return found


def read_table(X: Any) -> Observations:
    """Read the scikit-learn form's X: a column of times, then inputs known in advance."""
    if not _is_frame(X):
        if getattr(X, "dtype", None) is None or issparse(X) or np.ndim(X) != 1:
            X = _array(X, "X")
        column, rest = (X, np.empty((len(X), 0))) if np.ndim(X) == 1 else (X[:, 0], X[:, 1:])
    elif _index_is_time(X):
        column, rest = X.index, X
    elif library_of(X) == "pandas":
        column, rest = X.iloc[:, 0], X.iloc[:, 1:]
    else:
        column, rest = X[:, 0], X[:, 1:]
    if _is_frame(X) and not holds_dates(column):
        _refuse_misplaced_times(rest)
    times = read_times(column)
    inputs, names = read_inputs(rest) if rest.shape[1] else (np.empty((len(X), 0)), None)
    layout = _layout(X, column, None, single=True)
    layout["input_names"] = names
    return Observations(times, np.empty((len(inputs), 0)), inputs, layout)


def read_inputs(X: Any) -> tuple[Floats, list[Any] | None]:
    """Read inputs known in advance, and their names."""
    return _numbers(X, "X")


def _refuse_misplaced_times(inputs: Any) -> None:
    if dated := [name for name in inputs.columns if holds_dates(inputs[name])]:
        raise ValueError(f"The times must be the first column of X: move {dated[0]!r} there.")


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def _index_is_time(X: Any) -> bool:
    """Tell whether a frame keeps its times in the index, so that every column is an input."""
    if library_of(X) != "pandas" or not holds_dates(X.index):
        return False
    if not X.shape[1]:
        return True
    first = X.iloc[:, 0]
    counts = first.dtype.kind in "iu" and len(X) > 2 and np.ptp(first) == len(X) - 1
    return not (holds_dates(first) or (counts and first.is_unique))


def _read_series(series: Any) -> Observations:
    index = series.index if library_of(series) == "pandas" else None
    if getattr(index, "nlevels", 1) > 1:
        raise ValueError("The index has several levels. Give each series a column, with unstack().")
    column, data = index, series
    if _is_frame(series):
        data = _without_filler(series)
        if (name := _time_column(data, index)) is not None:
            column, data = data[name], data[[other for other in data.columns if other != name]]
        if len(data) and not len(data.columns):
            raise ValueError(
                f"The frame has no column of values, only {list(series.columns)}. If it was read "
                "from a file, give pandas.read_csv the right sep=. If it holds times, pass y too."
            )
    values, names = _numbers(data, "the series")
    layout = _layout(series, column, names, single=values.shape[1] == 1)
    times = None if column is None else read_times(column)
    numbered = times is None or (
        layout["time_name"] is None and np.array_equal(times.ticks, np.arange(len(values)))
    )
    return Observations(times, values, np.empty((len(values), 0)), layout, column, numbered)


def _without_filler(frame: Any) -> Any:
    """Drop the nameless columns that a trailing comma or a saved row number leaves in a CSV."""

    def is_filler(name: Any) -> bool:
        if not (str(name).startswith("Unnamed: ") or name == ""):
            return False
        cells = np.asarray(frame[name])
        return all(map(is_blank, cells)) or (
            cells.dtype.kind == "i" and bool((np.diff(cells) == 1).all())
        )

    filler = [name for name in frame.columns if is_filler(name)]
    return frame[[name for name in frame.columns if name not in filler]] if filler else frame


def _time_column(frame: Any, index: Any) -> Any:
    """Name the column that holds the times, if one does."""
    kinds = zip(frame.columns, frame.dtypes, strict=True)
    others = [name for name, kind in kinds if getattr(kind, "kind", "O") not in "fiub"]
    dated = [name for name in others if holds_dates(frame[name])]
    if len(dated) > 1:
        raise ValueError(f"The columns {dated} all hold times. Keep one, or join them into one.")
    if dated or (index is not None and holds_dates(index)):
        return dated[0] if dated else None
    named = (name for name in frame.columns if str(name).strip().lower() in _TIME_NAMES)
    stamped = (name for name in frame.columns if holds_stamps(frame[name]))
    return next(chain(named, stamped if len(frame.columns) > 1 else ()), None)


def _layout(data: Any, column: Any, names: list[Any] | None, *, single: bool) -> Layout:
    library = library_of(data)
    return Layout(
        library=library if library in ("pandas", "polars") else "numpy",
        names=names,
        single=single,
        time_name=getattr(column, "name", None),
        time_dtype=str(getattr(column, "dtype", "")),
        input_names=None,
    )


def _array(data: Any, what: str) -> Any:
    if issparse(data):
        raise TypeError(f"Sparse input is not supported: pass {what} as a dense array.")
    array = np.atleast_1d(np.asarray(data))
    if array.ndim > 2 or not array.size:
        raise ValueError(f"Expected {what} to be 1-D or 2-D and not empty, got {array.shape}.")
    return array


def _numbers(data: Any, what: str) -> tuple[Floats, list[Any] | None]:
    """Return floats with a column per variable, NaN where a cell is empty, and the names."""
    names = None
    if _is_frame(data):
        names = list(data.columns)
    elif getattr(data, "name", None) is not None:
        names = [data.name]
    cells = _array(data, what)
    cells = cells.reshape(len(cells), -1)

    def place(row: int, column: int) -> str:
        return f"row {row} of {what if names is None else f'column {names[column]!r}'}"

    if cells.dtype.kind in "cMm":
        kind = "Complex data" if cells.dtype.kind == "c" else "A column of times"
        raise ValueError(f"{kind} not supported as {what}, which must hold real numbers.")
    try:
        values = cells.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        values = np.empty(cells.shape)
        for (row, column), cell in np.ndenumerate(cells):
            try:
                values[row, column] = np.nan if is_blank(cell) else float(cell)
            except (TypeError, ValueError):
                raise ValueError(
                    f"{str(cell)!r} in {place(row, column)} is not a number. Drop columns that "
                    "are not measurements, or tell pandas.read_csv how the file is written, with "
                    "sep=, skiprows=, thousands=, decimal= or na_values=."
                ) from None
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0].tolist()
        raise ValueError(f"There is infinity in {place(row, column)}. Mark a missing value as NaN.")
    return values, names
