"""Give answers the times, names and container that the caller's data had."""

from typing import Any

import numpy as np
lazy import pandas as pd

from annest._frames import Times, make_frame, make_labels
from annest._frames.clock import DAY
from annest._types import Ints
from annest.forecasting._series.grid import Grid
from annest.forecasting._series.roles import Layout


def time_labels(grid: Grid, layout: Layout, steps: Ints) -> Any:
    """Return the times of steps as the caller wrote theirs: dates, durations or numbers."""
    if layout.time_type:
        return Times(grid.ticks(steps), layout.time_type)
    if not (unit := layout.epoch_unit):
        return grid.times(steps)
    ticks = np.rint(grid.ticks(steps)).astype(np.int64)
    if unit == DAY:
        return ticks.astype("timedelta64[us]")
    if unit < 1:
        return ticks * round(1 / unit)
    return ticks / unit if (ticks % unit).any() else ticks // int(unit)


def series_frame(library: str, table: Any, names: list[Any] | None, times: dict[Any, Any]) -> Any:
    """Return a frame with a column for each series; in pandas, a Series if there is only one."""
    if library != "pandas":
        return make_frame(library, table, written(names, table.shape[1]), times)
    index = make_labels(library, *next(iter(times.items())))
    if table.shape[1] == 1:
        return pd.Series(table[:, 0], index, name=names and names[0])
    return pd.DataFrame(table, index, names and pd.Index(names))


def written(names: list[Any] | None, n_series: int) -> list[str]:
    """Write the names of series as text, for frames that allow nothing else."""
    parts = (name if isinstance(name, tuple) else (name,) for name in names or range(n_series))
    return [" ".join(map(str, part)) for part in parts]
