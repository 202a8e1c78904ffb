"""Draw a forecast with its band, and errors by step ahead."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from annest._display import axes_for, import_extra, literal
from annest._frames.clock import time_zone
from annest._types import Axes, Floats
from annest.forecasting._series import Panel

_WIDE = (9.0, 3.6)


def time_axes(ax: Axes | None, panel: Panel, column: int) -> Axes:
    """Return axes labelled for one series over time, to be given `Grid.times`."""
    ax = axes_for(ax, _WIDE)
    if panel.layout.names:
        ax.set_ylabel(literal(panel.names[column]))
    if panel.grid.unit == "number":
        ax.set_xlabel(literal(panel.layout.time_name or "time"))
        return ax
    dates = import_extra("matplotlib.dates", "Plotting")
    zone = time_zone(panel.grid.zone or "+00:00")
    locator = dates.AutoDateLocator(tz=zone)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=zone))
    return ax


def draw_forecast(
    ax: Axes | None, panel: Panel, column: int, n_past: int, curves: Floats, coverage: float | None
) -> Axes:
    """Draw the latest values, and after them the median, between its bounds if there are any."""
    ax, past = time_axes(ax, panel, column), panel.values[-n_past:, column]
    times = panel.grid.times(len(panel) + np.arange(-len(past), len(curves)))
    before, after, median = times[: len(past)], times[len(past) :], curves[:, curves.shape[1] // 2]
    ax.plot(before, past, color="0.25", linewidth=1, label="observed")
    marker = "o" if len(curves) < 4 else None
    ax.plot(after, median, color="C0", linewidth=1.6, marker=marker, label="forecast")
    if coverage is not None:
        label = f"{100 * coverage:g}% interval"
        ax.fill_between(after, *curves.T[::2], color="C0", alpha=0.2, linewidth=0, label=label)
    return with_legend(ax)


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
    return with_legend(ax)


def with_legend(ax: Axes) -> Axes:
    """Put the legend above the data, where it covers none."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderaxespad=0)
    return ax
