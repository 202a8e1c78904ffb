"""Forecast series from their past values, test the forecasts, and flag what they do not explain."""

from annest.forecasting._backtest import backtest
from annest.forecasting._backtest_result import Backtest
from annest.forecasting._capacity import TimeToThreshold, time_to_threshold
from annest.forecasting._counters import counter_to_rate
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._monitor import Anomalies, Monitor, find_anomalies
from annest.forecasting._scorer import make_rolling_scorer
from annest.forecasting._windows import make_windows

__all__ = [
    "Anomalies",
    "Backtest",
    "Monitor",
    "SlidingWindowForecaster",
    "TimeToThreshold",
    "backtest",
    "counter_to_rate",
    "find_anomalies",
    "make_rolling_scorer",
    "make_windows",
    "time_to_threshold",
]
