"""Decide which rows each run of a sweep trains on, in what order, and how many of them."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from annest._checks import check_integer
from annest._types import Ints
from annest.forecasting._series import read_rows
from annest.model_selection._fitting import N_SEEDS
from annest.model_selection._splits import (
    Split,
    is_fold_count,
    is_time_ordered,
    repeated_splits,
    splits_of_related_rows,
)

_FEWEST_ROWS = 10  # Default sizes start here at least, since few models can learn from less.


class Run(NamedTuple):
    """One split of one repeat. ``train`` is shuffled for random subsets, or else oldest first."""

    train: Ints
    test: Ints
    seed: int


def timed_rows(estimator: Any, X: Any, y: Any) -> tuple[Any, Any, Ints]:
    """Return a forecaster's data with a time on every row, and its observations in time order."""
    roles = [getattr(estimator, name, "auto") for name in ("time_column", "series_columns")]
    found = read_rows(X, y, roles[0], roles[1])
    is_observed = ~np.isnan(found.values).all(axis=1)
    if found.times is None:
        values = found.values[:, 0] if found.values.shape[1] == 1 else found.values
        return np.arange(len(values))[:, None], values, np.flatnonzero(is_observed)
    observed = np.flatnonzero(is_observed & ~np.isnan(found.times))
    return X, y, observed[np.argsort(found.times[observed], kind="stable")]


def plan_runs(
    X: Any,
    y: Any,
    groups: Ints | None,
    order: Ints | None,
    cv: Any,
    subset: str,
    n_repeats: int,
    rng: np.random.RandomState,
) -> tuple[list[Run], int]:
    """List the runs, repeat by repeat, and give the training size that counts as 100%.

    ``order`` is a forecaster's rows in time order, and None for a regressor.
    """
    if subset == "recent" and is_fold_count(cv):
        if groups is not None:
            raise ValueError("With subset='recent', groups need a cv that splits by them.")
        rows = np.arange(len(y)) if order is None else order
        repeats = [_last_third(rows, 3 if cv is None else check_integer("cv", cv))] * n_repeats
    elif order is None:
        repeats, _ = splits_of_related_rows(cv, X, y, groups, n_repeats, rng)
        repeats = [[(np.sort(train), test) for train, test in splits] for splits in repeats]
    else:
        repeats = _splits_in_time(X, groups, order, cv, n_repeats, rng)

    runs = [
        Run(rng.permutation(train) if subset == "random" else train, test, rng.randint(N_SEEDS))
        for train, test in chain.from_iterable(repeats)
    ]
    # Folds are about equal, and all should reach every size. A growing history starts far shorter.
    is_growing = not is_fold_count(cv) and (order is not None or is_time_ordered(repeats[0]))
    return runs, (max if is_growing else min)(len(run.train) for run in runs)


def _splits_in_time(
    X: Any, groups: Ints | None, order: Ints, cv: Any, n_repeats: int, rng: np.random.RandomState
) -> list[list[Split]]:
    """Return each repeat's splits of a forecaster's observations, from the user's ``cv``."""
    repeats: Iterator[list[Split]]
    if hasattr(cv, "split"):
        # A splitter goes by position, so it must see the rows in time order.
        labels = None if groups is None else groups[order]
        by_position = repeated_splits(cv, order[:, None], order, labels, rng)
        repeats = ([(order[a], order[b]) for a, b in splits] for splits in by_position)
    else:
        repeats = repeated_splits(cv, X, range(len(X)), groups, rng)
    return [[_in_order(split, order) for split in splits] for splits in islice(repeats, n_repeats)]


def _last_third(rows: Ints, n_blocks: int) -> list[Split]:
    """Test on consecutive blocks. TimeSeriesSplit's own would leave very few rows to train on."""
    size = len(rows) // (3 * n_blocks)
    if not size:
        raise ValueError(f"cv={n_blocks} needs at least {3 * n_blocks} rows, got {len(rows)}.")
    starts = range(len(rows) - n_blocks * size, len(rows), size)
    return [(rows[:start], rows[start : start + size]) for start in starts]


def _in_order(split: Split, order: Ints) -> Split:
    """Keep a split's observations, oldest first, and refuse one that trains on the future."""
    train, test = (np.flatnonzero(np.isin(order, side)) for side in split)
    if not (len(train) and len(test)):
        raise ValueError("cv gave a split with no observations to train on, or none to test on.")
    if train[-1] >= test[0]:
        raise ValueError(
            "A forecaster must train on times before those it is tested on, but a split of cv "
            "does not. Pass a number, or a TimeSeriesSplit."
        )
    return order[train], order[test]


def plan_sizes(train_sizes: ArrayLike | None, full: int, longest: int) -> Ints:
    """Return distinct numbers of rows, in rising order, where a share is one of ``full``."""
    if train_sizes is None:
        train_sizes = np.linspace(np.clip(_FEWEST_ROWS / full, 0.1, 0.5), 1, 10)
    sizes = np.asarray(train_sizes)
    if sizes.ndim != 1 or not sizes.size or sizes.dtype.kind not in "iuf" or not sizes.min() > 0:
        raise ValueError(f"train_sizes must be a list of positive numbers, got {train_sizes!r}.")
    if sizes.dtype.kind == "f" and sizes.max() <= 1:
        sizes = np.maximum(np.round(sizes * full), 1)
    if sizes.max() > longest:
        raise ValueError(
            f"train_sizes asks for {sizes.max():,.0f} rows, but the largest training set has "
            f"{longest:,}."
        )
    if (sizes % 1).any():
        raise ValueError(
            f"train_sizes must be all whole numbers or all shares up to 1, got {train_sizes!r}."
        )
    return np.unique(sizes.astype(np.intp))
