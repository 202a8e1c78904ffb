"""Find rows that are not independent: replicates of one specimen, and the user's groups.

Replicates share most of their noise. A model that is tested on one after training on the others
is rewarded for fitting that noise, so they are left out together, or merged into their mean.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

# Fewer distinct inputs than this are too few to choose a model by.
_FEWEST_SPECIMENS = 10
# On a grid of settings, this many rows to a setting are observations of it, not replicates.
_MANY_REPLICATES = 8
# Nearly equal inputs are sought in tables of up to this many rows, first around a few of them.
_MAX_ROWS, _N_PROBES = 20_000, 32
# The largest differences between replicates to try, in standard deviations of any one column.
_RADII = np.geomspace(1e-6, 0.3, 60)
# A clump has at most this many rows, and no other row within this many times its radius.
_LARGEST_CLUMP, _CLEARANCE = 24, 2.5
# The share of rows that must be in clumps. By chance, at most a fifth are, even along one input.
_CLUMPED = 0.6
# How the missing values of Python, numpy and pandas print.
_MISSING = ("None", "nan", "<NA>", "NaT")


class Twins(NamedTuple):
    """Labels from 0, shared by rows with equal or nearly equal inputs. At most one is not None.

    Rows are replicates of a ``specimen``, unless they have a few fixed settings. New rows may have
    those same settings, so what a setting's rows have in common is signal. A ``setting`` is given
    only if some input has three levels or more, and so may be a number to interpolate along.
    """

    specimen: Ints | None = None
    setting: Ints | None = None


def replicate_labels(X: Floats) -> Ints:
    """Number the specimens from 0. A row that is no replicate keeps a label of its own."""
    specimen = find_twins(X).specimen
    return np.arange(len(X)) if specimen is None else specimen


def find_twins(X: Floats) -> Twins:
    """Find the rows with equal or nearly equal inputs, and tell what they are."""
    labels, first = _equal_rows(X)
    if _FEWEST_SPECIMENS < len(first) <= _MAX_ROWS:
        clumps = _nearly_equal_rows(X[first])
        labels, first = clumps[labels], first[np.unique(clumps, return_index=True)[1]]
    if len(first) == len(X):
        return Twins()
    n_levels = 1 + np.count_nonzero(np.diff(np.sort(X[first], axis=0), axis=0), axis=0)
    if n_levels.max() <= 2:
        return Twins()
    is_fixed = _are_fixed_settings(n_levels, len(first), len(X))
    return Twins(setting=labels) if is_fixed else Twins(specimen=labels)


def _equal_rows(X: Floats) -> tuple[Ints, Ints]:
    """Return a label for each row, and one row for each label."""
    # Sorting by one mixture of the columns puts equal rows side by side, far faster than by all.
    key = np.einsum("ij,j->i", X, np.sin(1.0 + np.arange(X.shape[1])))
    order = np.argsort(key)
    is_new = np.append(True, np.diff(key[order]) != 0)
    tied = np.flatnonzero(~is_new)
    is_new[tied] = np.any(X[order[tied]] != X[order[tied - 1]], axis=1)
    labels = np.empty(len(X), dtype=np.intp)
    labels[order] = np.cumsum(is_new) - 1
    return labels, order[is_new]


def _nearly_equal_rows(X: Floats) -> Ints:
    """Label distinct rows by their clump, if most rows lie in small clumps that stand clear."""
    alone = np.arange(len(X))
    spread = X.std(axis=0)
    Z = (X - X[0]) / np.where(spread > 0, spread, 1.0)
    distances = cdist(Z[spread_rows(len(Z), _N_PROBES)], Z, "chebyshev")
    count = min(_LARGEST_CLUMP, len(Z) - 1)
    nearest = np.partition(distances, count, axis=1)[:, : count + 1, None]
    inside = np.sum(nearest <= _RADII, axis=1)
    clear = np.sum(nearest <= _CLEARANCE * _RADII, axis=1) == inside
    clumped = np.mean(clear & (inside > 1) & (inside <= count), axis=0)
    if clumped.max() < _CLUMPED:
        return alone

    radius = _RADII[clumped == clumped.max()][-1]
    found = KDTree(Z).query(Z, count, p=np.inf, distance_upper_bound=radius)[1]
    rows, ranks = np.nonzero(found < len(Z))
    links = coo_array((np.ones(len(rows)), (rows, found[rows, ranks])), shape=(len(Z), len(Z)))
    clumps = connected_components(links, directed=False)[1]
    # A chain of close rows can stretch far, and is then no clump.
    first = np.unique(clumps, return_index=True)[1]
    stretched = clumps[np.abs(Z - Z[first[clumps]]).max(axis=1) > _CLEARANCE * radius]
    clumps = np.where(np.isin(clumps, stretched), len(Z) + alone, clumps)
    return np.unique(clumps, return_inverse=True)[1]


def _are_fixed_settings(n_levels: Ints, n_settings: int, n_rows: int) -> bool:
    """Tell whether the distinct inputs are the levels of a design, rather than specimens."""
    if n_settings < _FEWEST_SPECIMENS:
        return True
    is_grid = 2 * n_levels.max() <= n_settings or np.sum(n_levels > 1) == 1
    return bool(is_grid and n_rows > _MANY_REPLICATES * n_settings)


def group_codes(groups: ArrayLike, n_rows: int) -> Ints:
    """Number a user's labels from 0 in sorted order. A missing label makes a group of one row.

    Letter case, and spaces around a label or repeated within it, do not tell labels apart.
    """
    if isinstance(groups, str):
        raise ValueError(f"groups takes a label for each row, such as X[{groups!r}], not a name.")
    labels = np.asarray(groups)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"groups must have {n_rows} labels, one per row; got {labels.shape}.")
    labels = labels.ravel()
    if labels.dtype.kind not in "OSUT":
        return np.asarray(np.unique(labels, return_inverse=True, equal_nan=False)[1])
    # Objects of mixed types, or with gaps among them, cannot be sorted, but their texts can.
    cells = (labels.astype(str) if labels.dtype.kind == "S" else labels).tolist()
    texts = [" ".join(str(cell).casefold().split()) for cell in cells]
    codes = np.unique(texts, return_inverse=True)[1]
    missing = [not isinstance(cell, str) and str(cell) in _MISSING for cell in cells]
    return np.unique(np.where(missing, n_rows + np.arange(n_rows), codes), return_inverse=True)[1]


def group_folds(labels: Ints, n_folds: int) -> Ints:
    """Return a fold for each row. Groups are dealt out in the order of their first rows.

    Of rows that are sorted by target, every fold thus spans the target's range.
    """
    _, first, group = np.unique(labels, return_index=True, return_inverse=True)
    folds: Ints = np.argsort(np.argsort(first))[group] % n_folds
    return folds


def group_members(labels: Ints) -> list[Ints]:
    """Return the rows of each group, in the order of the labels."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
