"""The rows that every member of a stack learns from, and the folds that judge them all alike."""

from dataclasses import dataclass

import numpy as np

from annest._types import Bools, Floats, Ints


@dataclass(frozen=True)
class Problem:
    """One output to learn, from distinct rows in random order.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        Finite and centred features: standardised numbers, and indicators.
    y : ndarray of shape (n_rows,)
        Standardised targets.
    weight : ndarray of shape (n_rows,)
        Positive, with a mean of one.
    group : ndarray of shape (n_rows,)
        Rows with one label are not independent, and are in one fold.
    fold : ndarray of shape (n_rows,)
        The fold that holds each row out, counted from 0; -1 if none does.
    variable : ndarray of shape (n_features,)
        What each feature describes, counted from 0. The indicators of a category share one.
    is_indicator : ndarray of shape (n_features,)
        Which features have only two values.
    """

    X: Floats
    y: Floats
    weight: Floats
    group: Ints
    fold: Ints
    variable: Ints
    is_indicator: Bools

    @property
    def n_folds(self) -> int:
        """How many folds are held out in turn."""
        return int(self.fold.max()) + 1

    def splits(self) -> list[tuple[Ints, Ints]]:
        """Return the rows to train on and the rows held out, for each fold."""
        held = (self.fold == fold for fold in range(self.n_folds))
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held]
