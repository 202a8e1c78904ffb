"""A scikit-learn scorer for forecasters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._series import check_horizon
from annest.metrics import _greater_is_better, _named


def make_rolling_scorer(
    metric: str | Callable[..., float], horizon: Any = 1, greater_is_better: bool = False
) -> Callable[..., float]:
    """Make a scorer that judges forecasts ``horizon`` steps ahead, as the test values arrive.

    A stock scorer calls ``predict``, and so judges a whole test block as one long forecast. This
    one forecasts each test value from everything known ``horizon`` steps before it, without
    refitting. Use it with `~sklearn.model_selection.TimeSeriesSplit`.

    Parameters
    ----------
    metric : callable or str
        A function of ``(y_true, y_pred)``, or a name such as ``"mae"``, ``"rmse"``, ``"mape"`` or
        ``"r2"``. Several series are scored one by one, and averaged.
    horizon : int, str or timedelta, default=1
        How far ahead. Of n steps, the first n - 1 values after the training data are not scored,
        since the model was trained past their origins.
    greater_is_better : bool, default=False
        Whether a function is a score. If not it is an error, and is negated, as in scikit-learn.
        A name brings its own sign.

    Returns
    -------
    callable
        ``scorer(forecaster, X, y=None)``, for ``scoring=``.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> model = SlidingWindowForecaster(LinearRegression(), window=1).fit([1, 2, 3, 4])
    >>> round(make_rolling_scorer("mae")(model, [5, 6, 10]), 6)
    -1.0
    """
    if not callable(metric):
        metric = _named(metric)
        greater_is_better = _greater_is_better(metric)
    check_horizon(horizon)
    return _RollingScorer(metric, horizon, greater_is_better)


@dataclass(frozen=True)
class _RollingScorer:
    metric: Callable[..., float]
    horizon: Any
    greater_is_better: bool

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        forecaster, X = unwrapped(estimator, X)
        score = forecaster._rolling_score(X, y, self.metric, self.horizon)
        return score if self.greater_is_better else -score


def unwrapped(estimator: Any, X: Any) -> tuple[SlidingWindowForecaster, Any]:
    """Return the forecaster inside a fitted search or pipeline, and ``X`` as it would reach it."""
    if hasattr(estimator, "best_estimator_"):
        return unwrapped(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        return unwrapped(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    if not isinstance(estimator, SlidingWindowForecaster):
        raise TypeError(f"Expected a SlidingWindowForecaster, got {type(estimator).__name__}.")
    return estimator, X
