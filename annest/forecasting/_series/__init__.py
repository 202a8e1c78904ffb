"""From a user's table to values on a regular grid, and answers back again. It knows no model."""

from annest.forecasting._series.calendar import check_horizon
from annest.forecasting._series.grid import Grid
from annest.forecasting._series.panel import Panel
from annest.forecasting._series.reading import read_rows
from annest.forecasting._series.roles import Layout
from annest.forecasting._series.rows import DUPLICATES, Rows
from annest.forecasting._series.symptoms import warn_of_counters, warn_of_silence

__all__ = [
    "DUPLICATES",
    "Grid",
    "Layout",
    "Panel",
    "Rows",
    "check_horizon",
    "read_rows",
    "warn_of_counters",
    "warn_of_silence",
]
