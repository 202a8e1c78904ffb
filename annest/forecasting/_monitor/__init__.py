"""Alarms: `detector` scores readings, `events` groups them, and `watch` runs both on a forecast."""

from annest.forecasting._monitor.anomalies import Anomalies
from annest.forecasting._monitor.monitor import Monitor, find_anomalies

__all__ = ["Anomalies", "Monitor", "find_anomalies"]
