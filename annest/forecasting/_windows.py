"""Lags, and the table of windows that turns forecasting into regression."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from annest._checks import check_integer, check_memory
from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints
from annest.forecasting._gridding import put_on_grid
from annest.forecasting._history import History
from annest.forecasting._reading import read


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
    _, history = put_on_grid(read(series), "raise")
    lags = check_lags(window, len(history), horizon)
    reach = int(lags[-1])
    if history.complete and history.values.shape[1] == 1 and len(lags) == reach:
        rows = sliding_window_view(history.values[:, 0], reach + horizon)
        X, Y = rows[:, :reach], rows[:, reach:]
    else:
        origins = np.arange(reach, len(history) - horizon + 1)
        X = window_table(history, history.filled, origins, lags[::-1])
        X = X.reshape(len(origins), -1, len(lags)).swapaxes(0, 1)
        Y = history.ahead(origins, horizon).transpose(2, 0, 1)
        keep = ~np.isnan(Y).any(axis=2) & (origins >= history.first[:, None] + reach)
        X, Y = X[keep], Y[keep]
    return X, Y[:, 0].copy() if horizon == 1 else Y


def check_lags(window: Any, n_steps: int, horizon: int = 1) -> Ints:
    """Return the sorted lags that ``window`` stands for, if ``n_steps`` values give a row."""
    is_length = isinstance(window, Integral)
    if not is_length and (np.ndim(window) != 1 or not len(window)):
        raise ValueError(f"window must be a length or a list of lags, got {window!r}.")
    lags = [check_integer("window", lag) for lag in ([window] if is_length else window)]
    if n_steps < max(lags) + horizon:
        raise ValueError(
            f"A window of {max(lags)} and {horizon} step(s) ahead need at least "
            f"{max(lags) + horizon} points, but the series has {n_steps}."
        )
    return np.arange(1, lags[0] + 1) if is_length else np.unique(lags)


def window_table(
    history: History, filled: Floats, origins: Ints, lags: Ints, wrap: int = 1, spare: int = 0
) -> Floats:
    """Return a row per origin and series: a column per lag, then ``spare`` unset columns."""
    n_series, width = filled.shape[1], len(lags) + spare
    check_memory(
        8.0 * len(origins) * n_series * width,
        f"A table of {len(origins) * n_series:,} windows of {width:,} values",
        "Pass a shorter window, or a list of the lags that matter.",
    )
    table = np.empty((width, len(origins), n_series))
    for block in row_blocks(len(lags), len(origins) * n_series):
        table[block] = history.recall(filled, origins, lags[block], wrap)
    return table.reshape(width, -1).T


def seasonal_lags(seasons: list[int], n_steps: int, horizon: int = 1) -> Ints:
    """Return recent lags, and those around each season for every step of a direct horizon.

    No lag is over half of the series, so that at least half of it is left to learn from.
    """
    recent = min(max(seasons[:1] or [12]), 24)
    lags = set(range(1, max(1, min(max(recent, 7), n_steps // 5)) + 1))
    for season in seasons:
        if 2 * season <= n_steps:
            lags.update(range(max(1, season - horizon), season + 2))
    return np.array(sorted(lags))
