"""Draw a forecast with its band, errors by step ahead, and flagged points."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from annest._display import axes_for, import_extra, literal
from annest._types import Bools, Floats, Ints
from annest.forecasting._grid import Grid, times_at
from annest.forecasting._labels import series_names
from annest.forecasting._reading import Layout

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDE = (9.0, 3.6)
_OBSERVED = "0.25"


def series_column(layout: Layout, n_series: int, series: Any) -> int:
    """Return the column of the series that is named, or of the first."""
    names = series_names(layout, n_series)
    if series is not None and series not in names:
        raise ValueError(f"series must be one of {names}, got {series!r}.")
    return 0 if series is None else names.index(series)


def time_axes(ax: Axes | None, grid: Grid, layout: Layout, column: int) -> Axes:
    """Return axes labelled for one series over time."""
    ax = axes_for(ax, _WIDE)
    if layout["names"]:
        ax.set_ylabel(literal(layout["names"][column]))
    if grid["unit"] == "number":
        ax.set_xlabel(literal(layout["time_name"] or "time"))
        return ax
    dates = import_extra("matplotlib.dates", "Plotting")
    zone = None if grid["local"] or str(grid["zone"])[0] in "+-" else grid["zone"]
    zone = zone and zone.removeprefix("dateutil/")
    locator = dates.AutoDateLocator(tz=zone)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=zone))
    return ax


def draw_forecast(
    ax: Axes, grid: Grid, steps: Ints, past: Floats, forecast: Floats, band: Mapping[float, Floats]
) -> Axes:
    """Draw the latest values, the forecast after them, and the bounds for a coverage, if any."""
    times = times_at(grid, steps)
    before, after = times[: len(past)], times[len(past) :]
    ax.plot(before, past, color=_OBSERVED, linewidth=1, label="observed")
    marker = "o" if len(forecast) < 4 else None
    ax.plot(after, forecast, color="C0", linewidth=1.6, marker=marker, label="forecast")
    for coverage, bounds in band.items():
        label = f"{100 * coverage:g}% interval"
        ax.fill_between(after, *bounds.T, color="C0", alpha=0.2, linewidth=0, label=label)
    return _with_legend(ax)


def draw_errors(ax: Axes | None, curves: Mapping[str, Floats], metric: str, step: str) -> Axes:
    """Draw a line for each model, the first boldest, against the steps ahead."""
    ax = axes_for(ax)
    for rank, (name, curve) in enumerate(curves.items()):
        style: dict[str, Any] = {"linestyle": "--"} if rank else {"linewidth": 2.2}
        marker = "o" if len(curve) <= 12 else None
        ax.plot(np.arange(1, len(curve) + 1), curve, label=name, marker=marker, **style)
    ax.set(xlabel=f"steps ahead (step: {step})", ylabel=metric)
    ax.locator_params(axis="x", integer=True)
    if min(np.fmin.reduce(curve) for curve in curves.values()) >= 0:
        ax.set_ylim(bottom=0)
    return _with_legend(ax)


def draw_anomalies(ax: Axes, times: Any, actual: Floats, expected: Floats, flags: Bools) -> Axes:
    """Draw the values and what was expected, and ring the flagged ones."""
    order = np.argsort(times, kind="stable")
    ax.plot(times[order], actual[order], color=_OBSERVED, linewidth=0.9, label="observed")
    ax.plot(times[order], expected[order], color="C0", linewidth=0.9, alpha=0.8, label="expected")
    ax.scatter(
        times[flags], actual[flags], facecolor="none", edgecolor="C3", zorder=3, label="anomaly"
    )
    # On a linear axis, an attack a hundred times the usual traffic would flatten all the rest.
    if np.nanmin(actual) > 0 and np.nanmax(actual) > 50 * np.nanmedian(actual):
        ax.set_yscale("log")
    return _with_legend(ax)


def _with_legend(ax: Axes) -> Axes:
    """Put the legend above the data, where it covers none."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderaxespad=0)
    return ax
