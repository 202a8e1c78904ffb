"""Replay the end of a series: forecast from each origin, and compare with what happened."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import delayed

from annest._checks import check_integer, check_number
from annest._display import run_tasks
from annest._types import Floats, Ints
from annest.forecasting._backtest_result import Backtest
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._lagged import Past
from annest.forecasting._options import band_levels, check_size
from annest.forecasting._series import Panel


def backtest(
    forecaster: SlidingWindowForecaster,
    X: Any,
    y: Any = None,
    *,
    horizon: Any,
    test_size: Any = 1 / 3,
    step: Any = 1,
    refit: bool | int = False,
    coverage: float | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Backtest:
    """Fit a clone on the start of a series, and forecast from each origin in the rest.

    Nothing at or after an origin reaches its forecast, except inputs known in advance.

    Parameters
    ----------
    forecaster : SlidingWindowForecaster
        It is cloned, and stays as it is.
    X, y
        The whole series, in either form that `SlidingWindowForecaster.fit` takes.
    horizon : int, str or timedelta
        How far to forecast from each origin. The last origin is the last with that much left.
    test_size : float, int, str or timedelta, default=1/3
        The end of the series to hold out: a share of its steps, a count of them or a duration.
    step : int, str or timedelta, default=1
        How far it is from one origin to the next.
    refit : bool or int, default=False
        Whether to fit again at each origin, on everything before it. A number does so at every
        so many origins. Without refits the model is fixed, but its windows see each new value.
    coverage : float, optional
        Also give intervals of this coverage, such as 0.9, and measure what they achieve.
    n_jobs : int, optional
        How many refits run at once, through joblib.
    verbose : bool, default=False
        Whether to show a progress bar of the refits.

    Returns
    -------
    Backtest
        The forecasts, and scores beside those of the naive forecasts. It prints as a table.

    Examples
    --------
    >>> from annest.datasets import make_traffic
    >>> traffic = make_traffic(600, random_state=0)
    >>> result = backtest(SlidingWindowForecaster(), traffic, horizon=24)
    >>> result.y_pred.shape
    (177, 24)
    >>> result.scores["forecast"]["mae"] < result.scores["seasonal naive"]["mae"]
    True
    """
    if not isinstance(forecaster, SlidingWindowForecaster):
        raise TypeError(f"Expected a SlidingWindowForecaster, got {type(forecaster).__name__}.")
    if coverage is not None:
        band_levels(coverage)
    panel = forecaster._read(X, y)
    horizon, step = panel.n_steps(horizon), panel.n_steps(step, "step")
    n_train = len(panel) - _test_steps(test_size, panel, horizon)
    origins = np.arange(n_train, len(panel) - horizon + 1, step)
    check_size(horizon, len(origins) * len(panel.names))

    every = int(refit) if isinstance(refit, bool | np.bool_) else check_integer("refit", refit)
    if 0 < every < len(origins):
        tasks = [
            delayed(_replay)(forecaster, panel, batch, horizon, coverage, keep=not number)
            for number, batch in enumerate(np.split(origins, range(every, len(origins), every)))
        ]
        parts = run_tasks(tasks, n_jobs=n_jobs, label="refits", show=verbose)
    else:
        parts = [_replay(forecaster, panel, origins, horizon, coverage, keep=True)]

    series = 0 if panel.single else slice(None)
    curves = np.moveaxis(np.concatenate([part[1] for part in parts])[:, :, series], -1, 0)
    return Backtest(
        y_true=Past(panel.values).ahead(origins, horizon)[:, :, series],
        y_pred=curves[len(curves) // 2],
        lower=None if coverage is None else curves[0],
        upper=None if coverage is None else curves[2],
        origins=panel.times(origins),
        coverage=coverage,
        forecaster=parts[0][0],
        _panel=panel,
        _origins=origins,
    )


def _test_steps(test_size: Any, panel: Panel, horizon: int) -> int:
    if isinstance(test_size, float | np.floating):
        share = check_number("test_size", test_size, above=0, below=1)
        n_test = int(np.ceil(share * len(panel) - 1e-9))
    else:
        n_test = panel.n_steps(test_size, "test_size")
    if not horizon <= n_test <= len(panel) - 2:
        raise ValueError(
            f"test_size holds out {n_test:,} of {len(panel):,} steps. It must hold out at least "
            f"the horizon of {horizon:,}, and leave some to learn from."
        )
    return n_test


def _replay(
    forecaster: SlidingWindowForecaster,
    panel: Panel,
    origins: Ints,
    horizon: int,
    coverage: float | None,
    *,
    keep: bool,
) -> tuple[Any, Floats]:
    """Fit before the first origin, and forecast from all. Return the clone only to ``keep`` it."""
    fitted = clone(forecaster)._fit_panel(panel.head(int(origins[0])))
    return fitted if keep else None, fitted._with_band(panel.history, origins, horizon, coverage)
