"""What repeated cross-validation needs: new splits and new seeds, from one generator."""

from collections.abc import Iterator
from copy import copy
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, check_cv

from annest._checks import check_integer
from annest._types import Ints

Split: TypeAlias = tuple[Ints, Ints]

#: Seeds are drawn from below this.
N_SEEDS = 2**31 - 1


def repeated_splits(
    cv: Any, X: Any, y: Any, groups: ArrayLike | None, rng: np.random.RandomState
) -> Iterator[list[Split]]:
    """Yield the splits of one repeat after another. A number is that many shuffled folds."""
    if cv is None or isinstance(cv, Integral):
        n_folds = 5 if cv is None else check_integer("cv", cv, at_least=2)
        cv = (KFold if groups is None else GroupKFold)(n_folds, shuffle=True, random_state=rng)
    splitter, rows = check_cv(cv), np.arange(len(y))
    if getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", 0) is None:
        splitter = copy(splitter)
        splitter.random_state = rng
    while splits := [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]:
        yield splits
    raise ValueError("cv gives no splits.")


def seeded(estimator: Any, seed: int) -> Any:
    """Return a clone in which every ``random_state`` that was None is ``seed``."""
    model = clone(estimator)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: seed})
    return model
