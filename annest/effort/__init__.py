"""Effort estimation from a table of past projects."""

from annest.effort._cocomo import CocomoRegressor
from annest.effort._encoder import EffortEncoder
from annest.effort._explanation import Explanation
from annest.effort._regressor import EffortRegressor

__all__ = ["CocomoRegressor", "EffortEncoder", "EffortRegressor", "Explanation"]
