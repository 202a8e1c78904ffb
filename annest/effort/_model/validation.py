"""Fit the correction, and measure its errors on projects that it has not seen."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from annest._solvers.prepare.distinct import distinct_rows
from annest._solvers.prepare.replicates import group_folds
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints
from annest.effort._model.correction import Correction

_MAX_VALIDATED = 2000  # Projects. Their errors pin the coverage of an interval to about 1%.
# From this many projects on, one fold hardly sways the variances, so its fit may start from them.
_WARM_START = 200


def fit_given(estimator: Any, inputs: Floats, target: Floats, groups: Ints | None) -> Any:
    """Fit a copy of the user's regressor. It gets the encoding, without the log baseline."""
    model = clone(estimator)
    takes_groups = groups is not None and has_fit_parameter(model, "groups")
    return model.fit(inputs[:, :-1], target, **({"groups": groups} if takes_groups else {}))


def log_medians(model: Any, inputs: Floats) -> Floats:
    """Return the log baseline plus a model's correction to it."""
    shown = inputs if isinstance(model, Correction) else inputs[:, :-1]
    corrected: Floats = inputs[:, -1] + np.ravel(model.predict(shown))
    return corrected


def cross_validate(
    default: Correction, given: Any, inputs: Floats, target: Floats, groups: Ints | None, cv: int
) -> tuple[Ints, Floats]:
    """Return the projects left out, and three rows: their errors, log medians and variances.

    The medians are the ``given`` regressor's, unless that is None. The variances are always those
    of the ``default`` model, which has been fitted to all projects.
    """
    # Folds follow the order of the targets, not of the rows, and keep copies of a row together.
    rank = distinct_rows(inputs, target[:, None], np.ones(len(target))).position
    rows = np.argsort(rank)[spread_rows(len(rank), _MAX_VALIDATED)]
    folds = group_folds((rank if groups is None else groups)[rows], cv)
    if not folds.any():
        raise ValueError("Errors are measured on two or more distinct projects or groups.")
    found = []
    for fold in range(folds.max() + 1):
        train, test = rows[folds != fold], rows[folds == fold]
        start = default if len(rows) >= _WARM_START else None
        model = process = clone(default).fit(inputs[train], target[train], start)
        if given is not None:
            inner = None if groups is None else groups[train]
            model = fit_given(given, inputs[train], target[train], inner)
        medians = log_medians(model, inputs[test])
        errors = target[test] + inputs[test, -1] - medians
        found.append([errors, medians, process.variance(inputs[test])])
    return rows[np.argsort(folds, kind="stable")], np.hstack(found)
