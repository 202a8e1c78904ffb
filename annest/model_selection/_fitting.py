"""Fit a fresh copy of a user's model on some of the rows."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from annest._types import Ints

#: Seeds are drawn from below this.
N_SEEDS = 2**31 - 1


def seeded(estimator: Any, seed: int) -> Any:
    """Return a clone in which every ``random_state`` that was None is ``seed``."""
    model = clone(estimator)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: seed})
    return model


def take(data: Any, rows: Ints) -> Any:
    """Return some rows of an array, list or frame; None stays None."""
    if data is None:
        return None
    return data[rows] if isinstance(data, np.ndarray) else _safe_indexing(data, rows)


def take_inputs(model: Any, X: Any, rows: Ints, train: Ints) -> Any:
    """Return some rows of X. A precomputed kernel also keeps only the training rows' columns."""
    if get_tags(model).input_tags.pairwise:
        return np.asarray(X)[np.ix_(rows, train)]
    return take(X, rows)


def fit_with_groups(model: Any, X: Any, y: Any, groups: Any) -> None:
    """Fit a clone in place, and hand ``groups`` to every part of it that can use them.

    Those are the estimators whose ``fit`` takes ``groups``, and the splitters of searches, however
    deep in pipelines and searches they sit. scikit-learn's metadata routing finds the way.
    """
    if groups is None:
        model.fit(X, y)
    elif has_fit_parameter(model, "groups"):
        model.fit(X, y, groups=groups)
    else:
        with config_context(enable_metadata_routing=True):
            for part in model.get_params().values():
                if has_fit_parameter(part, "groups") and hasattr(part, "set_fit_request"):
                    part.set_fit_request(groups=True)
            if _routes_groups(model):
                model.fit(X, y, groups=groups)
                return
        model.fit(X, y)


def _routes_groups(model: Any) -> bool:
    try:
        return bool(get_routing_for_object(model).consumes("fit", ["groups"]))
    except NotImplementedError:  # A few of scikit-learn's ensembles have no routing.
        return False
