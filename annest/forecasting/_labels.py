"""Give answers the times, names and container that the caller's data had."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from annest._display import import_extra
from annest._types import Floats, Ints
from annest.forecasting._grid import Grid, times_at
from annest.forecasting._reading import Layout, Observations
from annest.forecasting._times import library_of


def labelled_times(grid: Grid, layout: Layout, positions: Ints) -> Any:
    """Return the times of positions: an index for pandas, a series for polars, else an array."""
    times = times_at(grid, positions)
    if layout["library"] == "pandas":
        return _pandas_index(times, grid, layout)
    if layout["library"] == "polars":
        column = import_extra("polars", "A polars result").Series(layout["time_name"], times)
        if grid["zone"] is not None:
            column = column.dt.replace_time_zone(grid["zone"] if grid["local"] else "UTC")
            return column.dt.convert_time_zone(grid["zone"])
        return column.dt.date() if layout["time_dtype"] == "Date" else column
    return times


def labelled(
    values: Floats,
    grid: Grid,
    layout: Layout,
    positions: Ints,
    last_axis: Sequence[Any] | None = None,
) -> Any:
    """Label an array of times x series, or of times x series x ``last_axis``.

    A frame has two axes only, so in the second case several series get a row per time and series.
    """
    single = layout["single"]
    if layout["library"] == "numpy" or (layout["library"] == "polars" and not layout["time_name"]):
        return values[:, 0] if single else values

    times = labelled_times(grid, layout, positions)
    names = series_names(layout, values.shape[1])
    columns = names if last_axis is None else last_axis
    table = values.reshape(-1, len(columns))
    stacked = last_axis is not None and not single
    if layout["library"] == "polars":
        keys = {times.name: times}
        if stacked:
            rows, series = np.divmod(np.arange(len(table)), len(names))
            keys = {times.name: times.gather(rows), "series": [names[i] for i in series]}
        polars = import_extra("polars", "A polars result")
        return polars.DataFrame(keys | dict(zip(map(str, columns), table.T, strict=True)))

    pandas = import_extra("pandas", "A pandas result")
    if single and last_axis is None:
        return pandas.Series(table[:, 0], times, name=layout["names"] and names[0])
    if stacked:
        times = pandas.MultiIndex.from_product([times, names], names=[times.name, "series"])
    return pandas.DataFrame(table, times, columns)


def labelled_rows(values: Any, found: Observations, layout: Layout, *, with_times: bool) -> Any:
    """Label an array of series, with a row for each of ``found`` that has a time, like ``found``.

    polars has no index, so its times come back as a column, and only ``with_times``.
    """
    table = np.full((len(found.values), values.shape[1]), values.dtype != bool and np.nan)
    table[found.timed()] = values
    names, library = series_names(layout, table.shape[1]), library_of(found.labels)
    if library == "pandas":
        pandas = import_extra("pandas", "A pandas result")
        index = pandas.Index(found.labels)
        if layout["single"]:
            return pandas.Series(table[:, 0], index, name=layout["names"] and names[0])
        return pandas.DataFrame(table, index, names)
    if library == "polars" and with_times:
        columns = {found.labels.name: found.labels} | dict(
            zip(map(str, names), table.T, strict=True)
        )
        return import_extra("polars", "A polars result").DataFrame(columns)
    return table[:, 0] if layout["single"] else table


def series_names(layout: Layout, n_series: int) -> list[Any]:
    """Return the series' names, or their numbers if they have none."""
    return layout["names"] or list(range(n_series))


def _pandas_index(times: Any, grid: Grid, layout: Layout) -> Any:
    index = import_extra("pandas", "A pandas result").Index(times, name=layout["time_name"])
    if period := re.fullmatch(r"period\[(.+)\]", layout["time_dtype"]):
        return index.to_period(period[1])
    if unit := re.match(r"datetime64\[(s|ms|us|ns)", layout["time_dtype"]):
        index = index.as_unit(unit[1])
    if grid["zone"] is None:
        return index
    if grid["local"]:
        summer = np.ones(len(index), dtype=bool)
        return index.tz_localize(grid["zone"], ambiguous=summer, nonexistent="shift_forward")
    return index.tz_localize("UTC").tz_convert(grid["zone"])
