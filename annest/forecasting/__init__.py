"""Forecast series from their past values, test the forecasts, and flag what they do not explain."""

from annest.forecasting._backtest import backtest
from annest.forecasting._backtest_result import Backtest
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._scorer import make_rolling_scorer
from annest.forecasting._windows import make_windows

__all__ = [
    "Backtest",
    "SlidingWindowForecaster",
    "backtest",
    "make_rolling_scorer",
    "make_windows",
]
