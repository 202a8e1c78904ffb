"""The front door for any table."""

from annest.tabular._regressor import TableRegressor

__all__ = ["TableRegressor"]
