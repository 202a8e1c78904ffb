"""Forecasters and backtests of format 1."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from annest._estimator import migration
from annest._frames import TimeType
from annest._frames.clock import DAY
from annest._migrations.aliases import alias
from annest._types import Floats
from annest.forecasting import Backtest, SlidingWindowForecaster
from annest.forecasting._forecaster import Summary
from annest.forecasting._options import make_model
from annest.forecasting._series import Grid, Layout, Panel

_NEW_PARAMETERS = {
    "input_lags": "auto",
    "holidays": None,
    "bounds": "auto",
    "time_column": "auto",
    "series_columns": "auto",
}


class _Gone:
    """Stands in for a class of format 1 while its file loads."""

    def __new__(cls, *fields: object) -> _Gone:
        return super().__new__(cls)


alias("annest.forecasting._contrasts", ContrastRegressor=_Gone)
alias("annest.forecasting._learners", WindowMedian=_Gone, RobustLinear=_Gone, Tempered=_Gone)
alias("annest.forecasting._history", History=_Gone)
alias("annest.forecasting._mending", Mended=_Gone)
alias("annest.forecasting._placing", Known=_Gone)
alias("annest.forecasting._shocks", Shock=_Gone)
alias("annest.forecasting._choice", Summary=Summary)


@migration(SlidingWindowForecaster, from_format=1)
def _migrate_forecaster(forecaster: Any) -> None:
    """Keep a given regressor's weights. Fit the default model in place of an automatic choice."""
    state = vars(forecaster)
    state |= _NEW_PARAMETERS
    if forecaster.estimator is None and forecaster.strategy == "recursive":
        forecaster.strategy = "auto"  # That was the default, and now names a model of its own.
    if "models_" not in state:
        return
    old = state.pop("models_")[0]
    for name in ("folds_", "errors_", "weights_", "lags_"):
        del state[name]
    panel = _panel(state["grid_"], state["layout_"], state["history_"], state["inputs_"])
    if forecaster.estimator is None:
        forecaster._fit_panel(panel)
        return
    training = panel.head(old["n_steps"])
    model: Any = make_model(forecaster, training)
    model.seasons_, model.lags_ = forecaster.seasons_, old["recipe"]["lags"]
    model.scaling_, model.input_scaling_ = old["transform"], old["input_transform"]
    model.regressors_, model.has_holidays_ = old["regressors"], False
    model.measure(training.history)
    forecaster.model_, forecaster.fitted_until_ = model, panel.grid.start + len(training)
    forecaster._keep(panel)


@migration(Backtest, from_format=1)
def _migrate_backtest(result: Any) -> None:
    known = vars(result).pop("_known")
    history = known.history
    vars(result)["_panel"] = _panel(known.grid, known.layout, history.values, history.inputs)


def _panel(grid: dict[str, Any], layout: dict[str, Any], values: Floats, inputs: Floats) -> Panel:
    new_grid, time_type = _grid(grid), None
    if new_grid.unit != "number":
        dtype = layout["time_dtype"]
        unit, period = re.search(r"\b(s|ms|ns)\b", dtype), re.fullmatch(r"period\[(.+)\]", dtype)
        time_type = TimeType(
            unit="D" if dtype == "Date" else unit[1] if unit else "us",
            zone=new_grid.zone,
            period=period[1] if period else None,
        )
    new_layout = Layout(
        layout["library"],
        values.shape[1],
        inputs.shape[1],
        layout["names"],
        layout["input_names"],
        time_name=layout["time_name"],
        time_type=time_type,
    )
    latest = new_grid.tick(len(values) - 1)
    return Panel(new_grid, new_layout, values, inputs, np.arange(0), "raise", latest)


def _grid(old: dict[str, Any]) -> Grid:
    zone = old["zone"] and old["zone"].removeprefix("dateutil/")
    grid = Grid("tick", float(old["origin"]), float(old["step"]), zone=zone, is_local=old["local"])
    match old["unit"]:
        case "number":
            return replace(grid, unit="number")
        case "month":
            return replace(grid, unit="month", days=[old["day"]], time_of_day=old["time_of_day"])
        case "business day":
            first = np.busday_offset("1970-01-01", int(old["origin"]))
            is_open = np.is_busday(first + np.arange(7).astype("timedelta64[D]"))
            origin = float(first.astype(int) * DAY + old["time_of_day"])
            return replace(grid, origin=origin, step=DAY, is_open=is_open)
    return grid
