"""Error measures of the effort and forecasting literature, and scikit-learn scorers for them.

Every function takes ``(y_true, y_pred)`` and returns a fraction, never a percentage. With several
outputs it returns their plain mean.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

from annest._checks import check_finite, check_number, check_weights
from annest._types import Bools, Floats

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

type _Metric = Callable[..., float]
type _Metrics = str | Iterable[str] | Mapping[str, _Metric]

# Any positive, distinct values will show which way a metric runs.
_PROBE = np.array([1.0, 2.0, 4.0, 8.0])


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
    errors = _positive_pairs(y_true, y_pred, None).relative_errors()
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
    return float(_positive_pairs(y_true, y_pred, sample_weight).mape().mean())


def mdmre(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Median magnitude of relative error. Pool the predictions: on one-row folds it is MMRE.

    Examples
    --------
    >>> mdmre([100, 100, 100], [110, 125, 900])
    0.25
    """
    pairs = _positive_pairs(y_true, y_pred, sample_weight)
    share, medians = pairs.weight[:, 0] / pairs.weight.sum(), []
    for column in pairs.relative_errors().T:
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
    pairs = _positive_pairs(y_true, y_pred, sample_weight)
    # The slack keeps the boundary inside: in binary, (1.5 - 1.2) / 1.2 is a little over 0.25.
    return float(pairs.mean(pairs.relative_errors() <= level + 1e-12).mean())


def rmse(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Root mean squared error. Pool the predictions: on one-row folds it is the mean error.

    Examples
    --------
    >>> rmse([1, 2], [4, 5])
    3.0
    """
    return float(_pairs(y_true, y_pred, sample_weight).rmse().mean())


def pearson_r(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Correlation of estimates with actual values; NaN if either is constant.

    Examples
    --------
    >>> round(pearson_r([1, 2, 3], [2, 4, 7]), 3)
    0.993
    """
    return float(_pairs(y_true, y_pred, sample_weight).pearson_r().mean())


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
    pairs = _pairs(y_true, y_pred, sample_weight)
    actual, share = pairs.actual, pairs.weight[:, 0] / pairs.weight.sum()
    # Sorting avoids the n² pairs: the gap between two sorted neighbours is part of the distance of
    # every pair that has one value below it and one above.
    order = np.argsort(actual, axis=0)
    gaps = np.diff(np.take_along_axis(actual, order, axis=0), axis=0)
    below = np.cumsum(share[order], axis=0)[:-1]
    guessing = 2 * np.sum(gaps * below * (1 - below), axis=0)
    return float(1 - _ratio(pairs.mae(), guessing).mean())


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
    return float(_pairs(y_true, y_pred, sample_weight).mae().mean())


def _r2(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    return float(_pairs(y_true, y_pred, sample_weight).r2().mean())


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


def _perfect_score(metric: _Metric) -> float:
    """Return what a metric gives to exact estimates."""
    return float(metric(_PROBE, _PROBE))


def _greater_is_better(metric: _Metric) -> bool:
    """Tell a score from an error by whether it rates perfect estimates above poor ones."""
    return _perfect_score(metric) > metric(_PROBE, _PROBE[::-1])


@dataclass(frozen=True)
class _Pairs:
    """Actual values beside their estimates, and the formulas of the measures that average them.

    Each measure reduces the first axis and keeps the others, such as outputs, or steps and series.
    It is NaN where it is undefined. ``weight`` broadcasts against the values.
    """

    actual: Floats
    estimate: Floats
    weight: Floats

    @classmethod
    def skipping_gaps(cls, actual: Floats, estimate: Floats) -> Self:
        """Pair arrays of one shape, leaving out the cells where either is NaN."""
        is_known = ~(np.isnan(actual) | np.isnan(estimate))
        return cls(np.where(is_known, actual, 0), np.where(is_known, estimate, 0), 1.0 * is_known)

    def mean(self, values: Floats | Bools) -> Floats:
        """Average finite values, one for each pair."""
        return _ratio(np.einsum("i...,i...->...", self.weight, values), self.weight.sum(axis=0))

    def relative_errors(self) -> Floats:
        return _ratio(np.abs(self.actual - self.estimate), np.abs(self.actual))

    def mae(self) -> Floats:
        return self.mean(np.abs(self.actual - self.estimate))

    def rmse(self) -> Floats:
        return np.sqrt(self.mean((self.actual - self.estimate) ** 2))

    def mape(self) -> Floats:
        """Average the relative errors of the pairs whose actual value is not zero."""
        nonzero = replace(self, weight=self.weight * (self.actual != 0))
        return nonzero.mean(np.where(self.actual != 0, self.relative_errors(), 0))

    def r2(self) -> Floats:
        return 1 - _ratio(self.rmse() ** 2, self.mean(self._centred(self.actual) ** 2))

    def pearson_r(self) -> Floats:
        actual, estimate = self._centred(self.actual), self._centred(self.estimate)
        spread = np.sqrt(self.mean(actual**2)) * np.sqrt(self.mean(estimate**2))
        return np.clip(_ratio(self.mean(actual * estimate), spread), -1, 1)

    def _centred(self, values: Floats) -> Floats:
        # Subtracting one of the values first makes a constant column exactly zero, not nearly so.
        heaviest = self.weight.argmax(axis=0, keepdims=True)
        shifted: Floats = values - np.take_along_axis(values, heaviest, axis=0)
        return shifted - self.mean(shifted)


def _pairs(y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> _Pairs:
    """Check a metric's arguments, and return the rows of positive weight, a column per output."""
    actual, estimate = _as_columns("y_true", y_true), _as_columns("y_pred", y_pred)
    if actual.shape != estimate.shape:
        raise ValueError(
            f"y_true has shape {np.shape(y_true)}, but y_pred has shape {np.shape(y_pred)}."
        )
    weight = check_weights(sample_weight, len(actual))
    if not weight.all():
        actual, estimate, weight = actual[weight > 0], estimate[weight > 0], weight[weight > 0]
    return _Pairs(actual, estimate, weight[:, None])


def _positive_pairs(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None
) -> _Pairs:
    pairs = _pairs(y_true, y_pred, sample_weight)
    if (least := pairs.actual.min()) <= 0:
        raise ValueError(
            f"A relative error needs positive actual values, but y_true holds {least:g}. "
            "Score in the original units rather than logs, or use rmse."
        )
    return pairs


def _as_columns(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"{name} must be a non-empty 1-D or 2-D array, got shape {array.shape}.")
    check_finite(name, array)
    return array.reshape(len(array), -1)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, giving NaN and no warning where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
