"""Replay the end of a series: forecast from each origin, and compare with what happened."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from annest._checks import check_integer, check_number
from annest._display import progress
from annest._types import Floats, Ints
from annest.forecasting._backtest_result import Backtest
from annest.forecasting._blend import check_horizon, run
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._gridding import put_on_grid
from annest.forecasting._labels import labelled_times
from annest.forecasting._placing import Known
from annest.forecasting._reading import read
from annest.forecasting._uncertainty import check_coverage


def backtest(
    forecaster: SlidingWindowForecaster,
    X: Any,
    y: Any = None,
    *,
    horizon: int,
    test_size: float = 1 / 3,
    step: int = 1,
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
    horizon : int
        The steps to forecast from each origin. The last origin is the last with that many left.
    test_size : float or int, default=1/3
        The end of the series to hold out: a share of its steps, or a count of them.
    step : int, default=1
        The steps from one origin to the next.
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
    forecaster._check_parameters()
    horizon, step = check_integer("horizon", horizon), check_integer("step", step)
    if coverage is not None:
        check_coverage(coverage)
    found = read(X, y)
    grid, history = put_on_grid(found, forecaster.duplicates)
    known = Known(grid, found.layout, history, forecaster.duplicates)
    n_train = len(history) - _test_steps(test_size, len(history), horizon)
    origins = np.arange(n_train, len(history) - horizon + 1, step)
    check_horizon([], horizon, len(origins) * history.values.shape[1])

    every = int(refit) if isinstance(refit, bool | np.bool_) else check_integer("refit", refit)
    if every and every < len(origins):
        batches = np.split(origins, range(every, len(origins), every))
        jobs = Parallel(n_jobs=n_jobs, return_as="generator" if verbose else "list")(
            delayed(_replay)(forecaster, known, batch, horizon, coverage, keep=not number)
            for number, batch in enumerate(batches)
        )
        parts = list(progress(jobs, total=len(batches), label="refits", show=verbose))
    else:
        parts = [_replay(forecaster, known, origins, horizon, coverage, keep=True)]
    fitted, forecasts = parts[0][0], np.concatenate([part[1] for part in parts])
    assert fitted is not None

    series = 0 if found.layout["single"] else slice(None)
    return Backtest(
        y_true=history.ahead(origins, horizon)[:, :, series],
        y_pred=forecasts[:, :, series, 0],
        lower=None if coverage is None else forecasts[:, :, series, 1],
        upper=None if coverage is None else forecasts[:, :, series, 2],
        origins=labelled_times(grid, found.layout, origins),
        coverage=coverage,
        forecaster=fitted,
        _known=known,
        _origins=origins,
    )


def _test_steps(test_size: float, n_steps: int, horizon: int) -> int:
    if isinstance(test_size, Integral):
        n_test = check_integer("test_size", test_size)
    else:
        n_test = int(
            np.ceil(check_number("test_size", test_size, above=0, below=1) * n_steps - 1e-9)
        )
    if not horizon <= n_test <= n_steps - 2:
        raise ValueError(
            f"test_size={test_size:g} holds out {n_test:,} of {n_steps:,} steps. It must hold out "
            f"at least the horizon of {horizon:,}, and leave some to learn from."
        )
    return n_test


def _replay(
    forecaster: SlidingWindowForecaster,
    known: Known,
    origins: Ints,
    horizon: int,
    coverage: float | None,
    *,
    keep: bool,
) -> tuple[SlidingWindowForecaster | None, Floats]:
    """Fit before the first origin; return the forecasts, then any bounds, along a last axis."""
    past = known.history.between(0, int(origins[0]))
    fitted = clone(forecaster)._fit_history(Known(known.grid, known.layout, past, known.duplicates))
    forecasts = run(fitted.models_, known.history, origins, horizon)
    stacked = forecasts[..., None]
    if coverage is not None:
        bounds = fitted._past_errors().bounds(forecasts, known.history, origins, coverage)
        stacked = np.concatenate([stacked, bounds], axis=-1)
    return fitted if keep else None, stacked
