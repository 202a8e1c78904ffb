"""The table of windows that turns forecasting into regression."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from annest._checks import check_integer
from annest._types import Floats
from annest.forecasting._lagged import Past, check_lags
from annest.forecasting._series import Panel, read_rows


def make_windows(series: Any, window: Any, horizon: int = 1) -> tuple[Floats, Floats]:
    """Cut a series into a table of past values and the values that follow them.

    Parameters
    ----------
    series : array-like, Series or DataFrame
        The values, with or without times, as `SlidingWindowForecaster.fit` takes them. The windows
        of several series are stacked, one series after another.
    window : int or list of int
        How many past values make a row, or which lags; lag 1 is the latest value.
    horizon : int, default=1
        How many following values are targets.

    Returns
    -------
    X : ndarray of shape (n_windows, n_lags)
        Past values, oldest first. For one series without gaps and a ``window`` that is a length,
        this is a read-only view that takes no memory of its own.
    y : ndarray of shape (n_windows,), or (n_windows, horizon) if ``horizon > 1``
        The values that follow. Rows with a missing target are left out.

    Examples
    --------
    >>> X, y = make_windows([1, 2, 3, 4, 5], window=3)
    >>> X.tolist(), y.tolist()
    ([[1.0, 2.0, 3.0], [2.0, 3.0, 4.0]], [4.0, 5.0])
    """
    horizon = check_integer("horizon", horizon)
    past = Past(Panel.of(read_rows(series)).values)
    n_steps, n_series = past.values.shape
    lags = check_lags("window", window, n_steps, horizon)
    reach = int(lags[-1])
    if past.complete and n_series == 1 and len(lags) == reach:
        rows = sliding_window_view(past.values[:, 0], reach + horizon)
        X, Y = rows[:, :reach], rows[:, reach:]
    else:
        origins = np.arange(reach, n_steps - horizon + 1)
        X = past.table(origins, lags[::-1]).reshape(len(origins), -1, len(lags)).swapaxes(0, 1)
        Y = past.ahead(origins, horizon).transpose(2, 0, 1)
        keep = ~np.isnan(Y).any(axis=2) & past.has_window(origins, reach).T
        X, Y = X[keep], Y[keep]
    return X, Y[:, 0].copy() if horizon == 1 else Y
