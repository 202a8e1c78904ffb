"""Effort estimation from a table of past projects."""

from annest.effort._cocomo.regressor import CocomoRegressor
from annest.effort._explanation import Explanation
from annest.effort._regressor import EffortRegressor
from annest.effort._standard import AnalogyRegressor, ATLMRegressor, LP4EERegressor
from annest.effort._table.encoder import EffortEncoder
from annest.effort._total import Total

__all__ = [
    "ATLMRegressor",
    "AnalogyRegressor",
    "CocomoRegressor",
    "EffortEncoder",
    "EffortRegressor",
    "Explanation",
    "LP4EERegressor",
    "Total",
]
