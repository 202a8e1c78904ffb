"""The default model: a gated mixture of simple experts. Arrays only.

Read it in the order that data flows: `_tables`, `_experts`, `_features`, `_gate`, then `_model`.
"""

from annest.forecasting._mixture._model import Mixture

__all__ = ["Mixture"]
