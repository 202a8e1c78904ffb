"""Turn PSOSVR's ``cv`` and ``scoring`` into folds of distinct rows, and a judge of fits on them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold

from annest._checks import check_integer, is_auto
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.replicates import group_codes, group_folds
from annest._solvers.subsample import spread_rows
from annest._solvers.svr.race import Fits, Fold
from annest._types import Floats, Ints
from annest.metrics import SCORERS
from annest.regressors._base import Given

# On a small table a call of a scorer costs more than the fit, so these score a batch at once.
_BATCHED = (
    "neg_root_mean_squared_error",
    "neg_mean_squared_error",
    "neg_mean_absolute_error",
    "r2",
)
# Up to this many folds may be asked of fewer rows, which then make a fold each.
_USUAL_FOLDS = 20


def make_folds(
    cv: Any,
    given: Given,
    groups: ArrayLike | None,
    rows: Rows,
    max_samples: int,
    rng: np.random.RandomState,
) -> list[Fold]:
    """Split the ``given`` X, Y and weights, and name each side by its distinct ``rows``."""
    X, Y, weight = given
    groups = None if groups is None else group_codes(groups, len(X))
    if is_auto(cv):
        # More folds only serve to train on more of the rows, which max_samples puts an end to.
        cv = next((k for k in (2, 3, 4) if rows.n_independent * (1 - 1 / k) >= max_samples), 5)
    if isinstance(cv, Integral):
        cv = check_integer("cv", cv, at_least=2)
        if groups is None or rows.group is None:
            sides = _stratified(rows, cv, rng)
            return [_thinned(train, test, max_samples) for train, test in sides]
        cv = GroupKFold(min(cv, len(np.unique(groups))))

    def merged(side: Ints) -> Floats:
        # Rows that were dropped have the position -1, and fall into the bin that is cut off.
        return np.bincount(rows.position[side] + 1, weight[side], len(rows.X) + 1)[1:]

    sides = ((merged(train), merged(test)) for train, test in cv.split(X, Y[:, 0], groups))
    folds = [
        _thinned(train, test, max_samples) for train, test in sides if train.any() and test.any()
    ]
    if not folds:
        raise ValueError("cv gave no split with rows of positive weight to train and to test on.")
    return folds


def _stratified(
    rows: Rows, n_folds: int, rng: np.random.RandomState
) -> Iterator[tuple[Floats, Floats]]:
    """Deal out rows that are sorted by target, so that every fold spans the target's range."""
    weight, count = rows.weight, rows.n_independent
    if count == 1:
        yield weight, weight
        return
    if n_folds > max(count, _USUAL_FOLDS):
        raise ValueError(
            f"cv={n_folds:,} asks for more folds than the {count:,} independent rows. Lower cv."
        )
    n_folds = min(n_folds, count)
    deals = rng.uniform(size=(-(-count // n_folds), n_folds)).argsort(axis=1)
    rank = np.arange(count) if rows.labels is None else group_folds(rows.labels, count)
    fold_of = deals.ravel()[rank]
    for fold in range(n_folds):
        yield weight * (fold_of != fold), weight * (fold_of == fold)


def _thinned(train_weight: Floats, test_weight: Floats, max_samples: int) -> Fold:
    """Make a fold of the rows that have weight, with at most ``max_samples`` on each side."""
    train, test = (
        rows[spread_rows(len(rows), max_samples)]
        for rows in (np.flatnonzero(train_weight), np.flatnonzero(test_weight))
    )
    return Fold(train, train_weight[train], test, test_weight[test])


def _batched_score(name: str, y: Floats, errors: Floats, share: Floats, unit: float) -> Floats:
    """Score each row of ``errors``, which like ``y`` are in multiples of ``unit``."""
    scores: Floats
    squared = np.sum(errors**2 * share, axis=1)
    if name == "neg_root_mean_squared_error":
        scores = -np.sqrt(squared) * unit
    elif name == "neg_mean_squared_error":
        scores = -squared * unit * unit
    elif name == "neg_mean_absolute_error":
        scores = -np.sum(np.abs(errors) * share, axis=1) * unit
    elif y.min() < y.max():
        scores = 1 - squared / (share @ (y - share @ y) ** 2)
    else:  # R² of a constant target, by scikit-learn's convention.
        scores = np.where(squared > 0, 0.0, 1.0) if len(y) > 1 else squared * np.nan
    return scores


@dataclass(frozen=True)
class Judge:
    """Scores fits on a fold's test rows, in the caller's units.

    Attributes
    ----------
    scoring : str or callable
        A name in `_BATCHED`, or a scorer.
    given : Given
        The data in the caller's units.
    scaled : Rows
        The distinct rows as the solver sees them.
    y_scale : float
    model_of : callable
        Makes a fitted estimator, for a scorer, of parameters, rows, coefficients and intercept.
    strict : bool
        Whether a scorer's refusal is raised. If not, it fails that one candidate.
    """

    scoring: Any
    given: Given
    scaled: Rows
    y_scale: float
    model_of: Callable[[Floats, Floats, Floats, float], Any]
    strict: bool = False

    def __call__(self, fold: Fold, fits: Fits) -> Floats:
        if isinstance(self.scoring, str):
            y, share = self.scaled.Y[fold.test, 0], fold.test_weight / fold.test_weight.sum()
            return _batched_score(self.scoring, y, fits.predictions - y, share, self.y_scale)
        rows = self.scaled.X[fold.train]
        test = self.scaled.source[fold.test]
        X, y = self.given.X[test], self.given.Y[test, 0]
        scores = np.full(len(fits.params), np.nan)
        for index, (params, coef, intercept, _) in enumerate(zip(*fits, strict=True)):
            model = self.model_of(params, rows, coef, intercept)
            try:
                scores[index] = self._score(model, X, y, fold.test_weight)
            except ValueError:  # A logarithmic error refuses a negative estimate, for one.
                if self.strict:
                    raise
        return scores

    def _score(self, model: Any, X: Floats, y: Floats, weight: Floats) -> float:
        if weight.min() < weight.max():
            # A scorer that takes no weights, such as the largest error, goes without.
            with suppress(TypeError):
                return float(self.scoring(model, X, y, sample_weight=weight))
        return float(self.scoring(model, X, y))


def make_scoring(estimator: Any, scoring: Any) -> Any:
    """Return ``scoring`` as a `Judge` takes it."""
    if scoring is None:
        return "r2"
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one scorer or its name, got {scoring!r}.")
    if scoring in _BATCHED:
        return scoring
    if isinstance(scoring, str) and scoring in SCORERS:
        return SCORERS[scoring]
    return check_scoring(estimator, scoring)
