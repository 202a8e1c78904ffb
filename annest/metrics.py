"""Error measures of the effort and forecasting literature, and scikit-learn scorers for them.

Every function takes ``(y_true, y_pred)`` and returns a fraction, never a percentage. With several
outputs it returns their plain mean.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

from annest._checks import check_finite, check_number, check_weights
from annest._types import Floats

__all__ = [
    "SCORERS",
    "make_pred_scorer",
    "mdmre",
    "mmre",
    "mre",
    "neg_mdmre_scorer",
    "neg_mmre_scorer",
    "neg_rmse_scorer",
    "pearson_r",
    "pred",
    "pred25_scorer",
    "rmse",
    "standardized_accuracy",
]

_Metric: TypeAlias = Callable[..., float]
_Metrics: TypeAlias = str | Iterable[str] | Mapping[str, _Metric]


def mre(y_true: ArrayLike, y_pred: ArrayLike) -> Floats:
    """Magnitude of relative error of each row, ``|y_true - y_pred| / y_true``.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Actual values; each must be positive.
    y_pred : array-like of the same shape
        Estimates.

    Returns
    -------
    ndarray of shape (n_samples,) or (n_samples, n_outputs)

    Examples
    --------
    >>> mre([100, 200], [150, 150]).tolist()
    [0.5, 0.25]
    """
    errors, _ = _relative_errors(y_true, y_pred, None)
    return errors[:, 0] if errors.shape[1] == 1 else errors


def mmre(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Mean magnitude of relative error; forecasters know it as MAPE.

    An underestimate costs at most 1 and an overestimate has no limit, so choosing models by MMRE
    favours those that guess low.

    Examples
    --------
    >>> mmre([100, 200], [150, 150])
    0.375
    """
    errors, share = _relative_errors(y_true, y_pred, sample_weight)
    return float(np.mean(share @ errors))


def mdmre(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Median magnitude of relative error. Pool the predictions: on one-row folds it is MMRE.

    Examples
    --------
    >>> mdmre([100, 100, 100], [110, 125, 900])
    0.25
    """
    errors, share = _relative_errors(y_true, y_pred, sample_weight)
    medians = []
    for column in errors.T:
        order = np.argsort(column)
        # Where half of the weight ends exactly between two rows, the median is their midpoint.
        middle = np.searchsorted(np.cumsum(share[order]), [0.5 - 1e-10, 0.5 + 1e-10])
        medians.append(column[order[middle]].mean())
    return float(np.mean(medians))


def pred(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    level: float = 0.25,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Share of estimates whose relative error is at most ``level``: PRED(25) by default.

    Examples
    --------
    >>> pred([1.2, 1.2], [1.5, 1.6])
    0.5
    """
    _check_level(level)
    errors, share = _relative_errors(y_true, y_pred, sample_weight)
    # The slack keeps the boundary inside: in binary, (1.5 - 1.2) / 1.2 is a little over 0.25.
    return float(np.average(errors <= level + 1e-12, axis=0, weights=share).mean())


def rmse(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Root mean squared error. Pool the predictions: on one-row folds it is the mean error.

    Examples
    --------
    >>> rmse([1, 2], [4, 5])
    3.0
    """
    actual, estimate, share = _columns(y_true, y_pred, sample_weight)
    return float(np.sqrt(share @ (actual - estimate) ** 2).mean())


def pearson_r(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Correlation of estimates with actual values; NaN if either is constant.

    Examples
    --------
    >>> round(pearson_r([1, 2, 3], [2, 4, 7]), 3)
    0.993
    """
    actual, estimate, share = _columns(y_true, y_pred, sample_weight)
    actual, estimate = _centred(actual, share), _centred(estimate, share)
    spread = np.sqrt(share @ actual**2) * np.sqrt(share @ estimate**2)
    return float(np.clip(_ratio(share @ (actual * estimate), spread), -1, 1).mean())


def standardized_accuracy(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """How much of the error of random guessing the estimates remove: 1 is perfect, 0 is none.

    It is ``1 - MAE / (Σᵢⱼ |yᵢ - yⱼ| / n²)``, where the divisor is the exact mean error of guessing
    the value of a random row. It is NaN if ``y_true`` is constant, as on a one-row fold.

    Examples
    --------
    >>> round(standardized_accuracy([1, 2, 4, 8], [2, 2, 4, 8]), 3)
    0.913
    """
    actual, estimate, share = _columns(y_true, y_pred, sample_weight)
    # A gap between sorted neighbours lies between the pairs that have one row on each side of it.
    order = np.argsort(actual, axis=0)
    gaps = np.diff(np.take_along_axis(actual, order, axis=0), axis=0)
    below = np.cumsum(share[order], axis=0)[:-1]
    guessing = 2 * np.sum(gaps * below * (1 - below), axis=0)
    return float(1 - _ratio(share @ np.abs(actual - estimate), guessing).mean())


def make_pred_scorer(level: float = 0.25) -> Any:
    """Return a scikit-learn scorer for `pred` at ``level``, a fraction such as 0.3."""
    _check_level(level)
    return make_scorer(pred, level=level)


def _check_level(level: float) -> None:
    if check_number("level", level, at_least=0) > 1:
        raise ValueError(f"level is a fraction: for PRED({level:g}) pass {level / 100:g}.")


neg_mmre_scorer = make_scorer(mmre, greater_is_better=False)
neg_mdmre_scorer = make_scorer(mdmre, greater_is_better=False)
neg_rmse_scorer = make_scorer(rmse, greater_is_better=False)
pred25_scorer = make_pred_scorer(0.25)

#: The four scorers, ready for ``scoring=`` in ``cross_validate`` and ``GridSearchCV``.
SCORERS = {
    "neg_mmre": neg_mmre_scorer,
    "neg_mdmre": neg_mdmre_scorer,
    "neg_rmse": neg_rmse_scorer,
    "pred25": pred25_scorer,
}


def _mae(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    actual, estimate, share = _columns(y_true, y_pred, sample_weight)
    return float(np.mean(share @ np.abs(actual - estimate)))


def _r2(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    actual, estimate, share = _columns(y_true, y_pred, sample_weight)
    unexplained = _ratio(share @ (actual - estimate) ** 2, share @ _centred(actual, share) ** 2)
    return float(1 - unexplained.mean())


_BY_NAME: dict[str, _Metric] = {
    "mmre": mmre,
    "mape": mmre,
    "mdmre": mdmre,
    "mae": _mae,
    "rmse": rmse,
    "r2": _r2,
    "pearson_r": pearson_r,
    "standardized_accuracy": standardized_accuracy,
}


def _resolve(metrics: _Metrics) -> dict[str, _Metric]:
    """Turn a ``metrics=`` argument, which holds names or a dict of functions, into functions."""
    if isinstance(metrics, Mapping):
        functions = {name: _named(f) if isinstance(f, str) else f for name, f in metrics.items()}
    else:
        names = [metrics] if isinstance(metrics, str) or callable(metrics) else metrics
        functions = {name: _named(name) for name in names}
    if not functions:
        raise ValueError("metrics is empty: name at least one.")
    return functions


def _named(name: object) -> _Metric:
    if isinstance(name, str) and name in _BY_NAME:
        return _BY_NAME[name]
    if match := re.fullmatch(r"pred(\d\d?|100)", str(name)):
        return partial(pred, level=int(match[1]) / 100)
    raise ValueError(
        f"Unknown metric {name!r}. Use {', '.join(_BY_NAME)}, pred25 (or another level), "
        "or a dict of functions of (y_true, y_pred)."
    )


def _greater_is_better(metric: _Metric) -> bool:
    """Tell a score from an error by whether it rates perfect estimates above poor ones."""
    actual = np.array([1.0, 2.0, 4.0, 8.0])
    return metric(actual, actual) > metric(actual, actual[::-1])


def _columns(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """Return the rows of positive weight, a column per output, and weights that sum to one."""
    actual, estimate = _as_columns("y_true", y_true), _as_columns("y_pred", y_pred)
    if actual.shape != estimate.shape:
        raise ValueError(
            f"y_true has shape {np.shape(y_true)}, but y_pred has shape {np.shape(y_pred)}."
        )
    weight = check_weights(sample_weight, len(actual))
    if not weight.all():
        actual, estimate, weight = actual[weight > 0], estimate[weight > 0], weight[weight > 0]
    return actual, estimate, weight / weight.sum()


def _as_columns(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"{name} must be a non-empty 1-D or 2-D array, got shape {array.shape}.")
    check_finite(name, array)
    return array.reshape(len(array), -1)


def _relative_errors(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Floats, Floats]:
    actual, estimate, share = _columns(y_true, y_pred, sample_weight)
    if actual.min() <= 0:
        raise ValueError(
            f"A relative error needs positive actual values, but y_true holds {actual.min():g}. "
            "Score in the original units rather than logs, or use rmse."
        )
    return np.abs(actual - estimate) / actual, share


def _centred(values: Floats, share: Floats) -> Floats:
    shifted: Floats = values - values[0]  # A constant column becomes exactly zero.
    shifted -= share @ shifted
    return shifted


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)
