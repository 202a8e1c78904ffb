"""Decide which rows each run of a sweep trains on, in what order, and how many of them."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from annest._checks import check_integer
from annest._types import Ints
from annest.forecasting._reading import read
from annest.model_selection._repeats import N_SEEDS, Split, repeated_splits

_FEWEST_ROWS = 10


class Run(NamedTuple):
    """One split of one repeat. The training set of size n is the first n rows of ``train``."""

    train: Ints
    test: Ints
    seed: int


def timed_rows(X: Any, y: Any) -> tuple[Any, Any, Ints]:
    """Return a forecaster's data with a time on every row, and its observations in time order."""
    found = read(X, y)
    observed = np.flatnonzero(found.timed() & ~np.isnan(found.values).all(axis=1))
    if found.times is None:
        values = found.values[:, 0] if found.values.shape[1] == 1 else found.values
        return np.arange(len(values))[:, None], values, observed
    return X, y, observed[np.argsort(found.times.ticks[observed], kind="stable")]


def plan_runs(
    X: Any,
    y: Any,
    groups: ArrayLike | None,
    order: Ints | None,
    cv: Any,
    subset: str,
    n_repeats: int,
    rng: np.random.RandomState,
) -> list[Run]:
    """List the runs, repeat by repeat. ``order`` is a forecaster's rows in time order."""
    check_consistent_length(X, y, groups)
    repeats: Iterator[list[Split]]
    if subset == "recent" and (cv is None or isinstance(cv, Integral)):
        if groups is not None:
            raise ValueError("With subset='recent', groups need a cv that splits by them.")
        rows = np.arange(len(y)) if order is None else order
        repeats = repeat(_last_third(rows, 3 if cv is None else check_integer("cv", cv)))
    elif order is None:
        repeats = repeated_splits(cv, X, y, groups, rng)
    elif hasattr(cv, "split"):
        # A splitter goes by position, so it must see a forecaster's rows in time order.
        labels = None if groups is None else np.asarray(groups)[order]
        by_position = repeated_splits(cv, order[:, None], order, labels, rng)
        repeats = ([(order[a], order[b]) for a, b in splits] for splits in by_position)
    else:
        repeats = repeated_splits(cv, X, range(len(X)), groups, rng)

    runs = []
    for split in chain.from_iterable(islice(repeats, n_repeats)):
        train, test = (np.sort(split[0]), split[1]) if order is None else _in_order(split, order)
        if not (len(train) and len(test)):
            raise ValueError("cv gave a split with no rows to train on, or none to test on.")
        chosen = rng.permutation(train) if subset == "random" else train[::-1]
        runs.append(Run(chosen, test, int(rng.randint(N_SEEDS))))
    return runs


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
    if len(train) and len(test) and train[-1] >= test[0]:
        raise ValueError(
            "A forecaster must train on times before those it is tested on, but a split of cv "
            "does not. Pass a number, or a TimeSeriesSplit."
        )
    return order[train], order[test]


def plan_sizes(train_sizes: ArrayLike | None, available: list[int]) -> Ints:
    """Return distinct numbers of rows, in rising order, given each run's ``available`` rows."""
    if train_sizes is None:
        train_sizes = np.linspace(np.clip(_FEWEST_ROWS / min(available), 0.1, 0.5), 1, 10)
    sizes = np.asarray(train_sizes)
    if sizes.ndim != 1 or not sizes.size or sizes.dtype.kind not in "iuf" or not sizes.min() > 0:
        raise ValueError(f"train_sizes must be a list of positive numbers, got {train_sizes!r}.")
    if sizes.dtype.kind == "f" and sizes.max() <= 1:
        sizes = np.maximum(np.round(sizes * min(available)), 1)
    if sizes.max() > max(available):
        raise ValueError(
            f"train_sizes asks for {sizes.max():,.0f} rows, but the largest training set has "
            f"{max(available):,}."
        )
    if (sizes % 1).any():
        raise ValueError(
            f"train_sizes must be all whole numbers or all shares up to 1, got {train_sizes!r}."
        )
    return np.unique(sizes.astype(np.intp))
