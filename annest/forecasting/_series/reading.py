"""Take a user's table, in either form that ``fit`` takes, apart into times, values and inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from annest._frames import Column, Frame, holds_dates, read_frame
from annest._types import Floats, Ints
from annest.forecasting._series.long import name_rows
from annest.forecasting._series.roles import Layout, Stamps, find_roles, given_time, read_stamps


@dataclass(frozen=True)
class Observations:
    """A table's rows, in the caller's order."""

    layout: Layout
    values: Floats
    inputs: Floats
    #: The times, as numbers or ticks with NaN for a missing one; None if there are none.
    times: Floats | None = None
    #: The zone whose clock the times follow.
    zone: str | None = None
    #: For a long table, the series of each cell of ``values``, as a position in ``layout.names``.
    series: Ints | None = None
    #: The caller's own index or column of times, for a frame or series that came without ``y``.
    labels: Any = None
    #: The columns that ``values`` was read from, if it came without ``y``.
    columns: Sequence[Column] = ()

    @property
    def is_dated(self) -> bool:
        """Whether the times are ticks."""
        return bool(self.layout.time_type or self.layout.epoch_unit)


def read_rows(
    X: Any,
    y: Any = None,
    time_column: Any = "auto",
    series_columns: Any = "auto",
    fitted: Layout | None = None,
) -> Observations:
    """Read a series, or a table of times and inputs with its values ``y``."""
    if y is None:
        found = _read_series([X] if np.isscalar(X) else X, time_column, series_columns, fitted)
    else:
        found, targets = (
            read_inputs(X, time_column, fitted),
            read_frame([y] if np.isscalar(y) else y),
        )
        if len(targets.rows) != len(found.inputs):
            raise ValueError(f"X has {len(found.inputs)} rows, but y has {len(targets.rows)}.")
        names = column_names(targets, targets.columns)
        layout = replace(found.layout, n_series=len(targets.columns), names=names)
        found = replace(found, layout=layout, values=targets.as_numbers())
    if not found.values.size or (found.times is not None and np.isnan(found.times).all()):
        raise ValueError("The series is empty: no row has both a time and a value.")
    return found


def read_inputs(X: Any, time_column: Any, fitted: Layout | None) -> Observations:
    """Read the scikit-learn form's X: a column of times, then inputs known in advance."""
    frame = _read_filled(X, fitted)
    given = given_time(frame, time_column, fitted)
    time = (frame.columns + frame.index)[0] if given is None else given
    if given is None and not holds_dates(time):
        if dated := [column.label for column in frame.columns if holds_dates(column)]:
            raise ValueError(
                f"The times must be the first column of X: move {dated[0]!r} there, or name it "
                "with time_column=."
            )
        # An index of dates is the time, unless the first column counts the rows.
        is_count = len(frame.rows) > 2 and np.all(np.diff(np.sort(time.numbers)) == 1)
        if frame.index and holds_dates(frame.index[0]) and not is_count:
            time = frame.index[0]
    columns, stamps = [c for c in frame.columns if c is not time], read_stamps(time, fitted)
    for column in (column for column in columns if column.words):
        column.as_numbers("Inputs must be numbers. A long table goes to fit whole, without y.")
    names = column_names(frame, columns)
    layout = replace(_layout(frame, stamps), n_inputs=len(columns), input_names=names)
    no_values = np.empty((len(frame.rows), 0))
    return Observations(layout, no_values, frame.as_numbers(columns), stamps.times, stamps.zone)


def column_names(frame: Frame, columns: list[Column]) -> list[Any] | None:
    """Return the labels of some columns, if the caller gave them any."""
    has_names = frame.is_named or (frame.library == "pandas" and frame.labels != ["x0"])
    return [column.label for column in columns] if has_names and columns else None


def _read_series(
    X: Any, time_column: Any, series_columns: Any, fitted: Layout | None
) -> Observations:
    if (
        fitted
        and fitted.n_series > 1
        and hasattr(X, "iloc")
        and X.ndim == 1
        and X.index.isin(fitted.names or []).all()
    ):
        X = X.to_frame().T  # One row of a pandas frame.
    frame = _read_filled(X, fitted)
    stamps, keys, columns = find_roles(frame, time_column, series_columns, fitted)
    if not columns:
        raise ValueError(
            f"The frame has no column of values, only {frame.labels}. If it was read from a file, "
            "give pandas.read_csv the right sep=. If it holds times, pass y too."
        )
    values, names, series = frame.as_numbers(columns), column_names(frame, columns), None
    if keys:  # Series are named and ordered as the columns of a pivot are.
        groups, group = name_rows(keys, ~np.isnan(values).all(axis=1))
        series = len(groups) * np.arange(len(columns)) + group[:, None]
        prefixes = [(column.label,) for column in columns] if len(columns) > 1 else [()]
        tuples = [prefix + name for prefix in prefixes for name in groups]
        names = [name if len(name) > 1 else name[0] for name in tuples]
    layout = replace(_layout(frame, stamps), names=names, series_columns=[k.label for k in keys])
    layout = replace(layout, n_series=len(names or columns))
    found = Observations(layout, values, np.empty((len(values), 0)), series=series, columns=columns)
    labels = X.index if frame.library == "pandas" else None
    if stamps is None:
        return replace(found, labels=labels)
    if stamps.column in frame.columns and frame.library != "numpy":
        table = nw.from_native(X)
        table = table.collect() if isinstance(table, nw.LazyFrame) else table
        labels = table.get_column(stamps.column.label).to_native()
    return replace(found, times=stamps.times, zone=stamps.zone, labels=labels)


def _read_filled(X: Any, fitted: Layout | None) -> Frame:
    frame = read_frame(X, fitted.spellings if fitted else None)
    if not len(frame.rows) or not frame.columns + frame.index:
        raise ValueError(
            f"The data is empty: {len(frame.rows)} sample(s), {len(frame.columns)} column(s)."
        )
    return frame


def _layout(frame: Frame, stamps: Stamps | None) -> Layout:
    texts = [column for column in frame.columns if column.spelling]
    layout = Layout(frame.library, spellings=replace(frame, columns=texts, index=[]).spellings())
    if stamps is None:
        return layout
    is_named = stamps.column in frame.index or column_names(frame, [stamps.column])
    return replace(
        layout,
        time_name=stamps.column.label if is_named else None,
        time_type=stamps.time_type,
        date_order=stamps.date_order,
        epoch_unit=stamps.epoch_unit,
    )
