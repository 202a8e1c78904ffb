"""Blocks of the training data, each forecast by models that did not learn it."""

from typing import TypedDict

import numpy as np

from annest._types import Ints
from annest.forecasting._engine import Model, Recipe, fit_model
from annest.forecasting._history import History

_N_BLOCKS = 4


class Fold(TypedDict):
    """A block of steps, and a blend that was fitted with no target in it."""

    start: int
    stop: int
    models: list[Model]


def blocks(history: History, recipes: list[Recipe]) -> list[slice]:
    """Cut the steps that every recipe can forecast into blocks with equally many observations.

    Each block's models learn from both sides of it. Unlike growing windows, that gives every model
    nearly the data that the final one will have, and tests on the whole history.
    """
    warm_up = max(recipe["warm_up"] for recipe in recipes)
    margin = max(recipe["direct"] or 1 for recipe in recipes)
    usable = ~np.isnan(history.values) & (
        np.arange(len(history))[:, None] >= history.first + warm_up
    )
    steps = np.flatnonzero(usable.any(axis=1))
    if len(steps) < _N_BLOCKS * margin:
        return []
    return [slice(int(part[0]), int(part[-1]) + 1) for part in np.array_split(steps, _N_BLOCKS)]


def fit_folds(models: list[Model], history: History) -> list[Fold]:
    """Refit a blend once for each block of the history."""
    return [
        Fold(
            start=block.start,
            stop=block.stop,
            models=[fit_model(m["recipe"], history, m["weight"], block) for m in models],
        )
        for block in blocks(history, [model["recipe"] for model in models])
    ]


def some_origins(start: int, stop: int, at_most: int) -> Ints:
    """Return origins spread over a range, in step with no season."""
    if stop - start <= at_most:
        return np.arange(start, stop)
    # Multiples of the golden ratio fill an interval evenly without ever repeating a pattern.
    shares = np.arange(at_most) * 0.6180339887498949 % 1
    return np.unique(start + (shares * (stop - start)).astype(np.intp))
