"""A given regressor on a sliding window, recursive or direct. Arrays only."""

from annest.forecasting._lagged.model import Lagged
from annest.forecasting._lagged.scaling import mean_of_known
from annest.forecasting._lagged.windows import Past, check_lags

__all__ = ["Lagged", "Past", "check_lags", "mean_of_known"]
