"""Turn PSOSVR's ``cv`` and ``scoring`` into folds of distinct rows, and a judge of fits on them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, check_cv

from annest._checks import check_integer
from annest._solvers.prepare.distinct import Rows
from annest._solvers.subsample import spread_rows
from annest._solvers.svr.race import Fits, Fold
from annest._types import Floats, Ints
from annest.metrics import SCORERS

# On a small table a call of a scorer costs more than the fit, so these score a batch at once.
_BATCHED = (
    "neg_root_mean_squared_error",
    "neg_mean_squared_error",
    "neg_mean_absolute_error",
    "r2",
)


def make_folds(
    cv: Any,
    given: tuple[Floats, Floats, Floats],
    groups: ArrayLike | None,
    rows: Rows,
    max_samples: int,
    rng: np.random.RandomState,
) -> list[Fold]:
    """Split the ``given`` X, Y and weights, and name each side by its distinct ``rows``."""
    X, Y, weight = given
    if groups is not None and np.shape(groups)[:1] != (len(X),):
        raise ValueError(f"groups must have {len(X)} labels, one per row; got {np.shape(groups)}.")
    if isinstance(cv, Integral):
        cv = check_integer("cv", cv, at_least=2)
        if groups is None:
            sides = _stratified(rows.weight, cv, rng)
            return [_thinned(train, test, max_samples) for train, test in sides]
        cv = GroupKFold(max(2, min(cv, len(np.unique(groups)))))

    def merged(side: Ints) -> Floats:
        # Rows of zero weight have the position -1, and fall into the bin that is cut off.
        return np.bincount(rows.position[side] + 1, weight[side], len(rows.X) + 1)[1:]

    sides = (
        (merged(train), merged(test)) for train, test in check_cv(cv).split(X, Y[:, 0], groups)
    )
    folds = [
        _thinned(train, test, max_samples) for train, test in sides if train.any() and test.any()
    ]
    if not folds:
        raise ValueError("cv gave no split with rows of positive weight to train and to test on.")
    return folds


def _stratified(
    weight: Floats, n_folds: int, rng: np.random.RandomState
) -> Iterator[tuple[Floats, Floats]]:
    """Deal out rows that are sorted by target, so that every fold spans the target's range."""
    n_folds = min(n_folds, len(weight))
    if n_folds == 1:
        yield weight, weight
        return
    deals = rng.uniform(size=(-(-len(weight) // n_folds), n_folds)).argsort(axis=1)
    fold_of = deals.ravel()[: len(weight)]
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
    given, scaled : Rows
        The distinct rows, in the caller's units and as the solver sees them.
    y_scale : float
    model_of : callable
        Makes a fitted estimator, for a scorer, of parameters, rows, coefficients and intercept.
    strict : bool
        Whether a scorer's refusal is raised. If not, it fails that one candidate.
    """

    scoring: Any
    given: Rows
    scaled: Rows
    y_scale: float
    model_of: Callable[[Floats, Floats, Floats, float], Any]
    strict: bool = False

    def __call__(self, fold: Fold, fits: Fits) -> Floats:
        if isinstance(self.scoring, str):
            y, share = self.scaled.Y[fold.test, 0], fold.test_weight / fold.test_weight.sum()
            return _batched_score(self.scoring, y, fits.predictions - y, share, self.y_scale)
        rows = self.scaled.X[fold.train]
        X, y = self.given.X[fold.test], self.given.Y[fold.test, 0]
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
