"""Turn variables into the finite, centred features that the members learn from.

Features come in this order: numbers, with their gaps filled; an indicator for each number that had
gaps in training; indicators for the levels of categories; and, for a category with too many levels
for that, the mean target of its level.
"""

from typing import TypedDict

import numpy as np

from annest._solvers.prepare.scaling import input_scaling
from annest._solvers.stacking.gaps import fill_gaps, learn_precision
from annest._types import Bools, Floats, Ints

# A number may pass its training range by this share of it. Beyond, no member is to be trusted.
_MARGIN = 0.5
# Categories become indicators, smallest first, up to this many cells and within these counts.
_INDICATOR_CELLS, _FEWEST_INDICATORS, _MOST_INDICATORS = 4e6, 40, 500
# A lone indicator is this high, so that its two levels are as far apart as any other two.
_LONE_HEIGHT = np.sqrt(2)


class Category(TypedDict):
    """A category's ``levels`` in rising order, and a row of ``features`` for each.

    One more row, the last, serves every other level.
    """

    variable: int
    levels: Floats
    features: Floats


class Encoding(TypedDict):
    """The map from variables to features. ``variable`` numbers what each feature describes."""

    numbers: Ints
    mean: Floats
    scale: Floats
    low: Floats
    high: Floats
    precision: Floats | None
    #: Which of the numbers had gaps in training, and in what share of the rows.
    gappy: Ints
    gap_share: Floats
    categories: list[Category]
    variable: Ints
    is_indicator: Bools


def learn_encoding(
    values: Floats, is_category: Bools, y: Floats, weight: Floats, fold: Ints
) -> tuple[Encoding, Floats]:
    """Return an encoding, and the features of the training rows. ``y`` is standardised.

    A training row's mean targets come from the other folds, or its own target would show in them.
    """
    is_missing = np.isnan(values)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    numbers = np.flatnonzero(
        ~is_category & ~is_missing.all(axis=0) & (varies | is_missing.any(axis=0))
    )
    mean, scale = np.empty((2, len(numbers)))
    is_flag = np.empty(len(numbers), dtype=bool)
    for j, variable in enumerate(numbers):
        known = ~is_missing[:, variable]
        column = values[known, variable]
        mean[[j]], scale[[j]] = input_scaling(column[:, None], y[known, None], weight[known])
        is_flag[j] = np.all((column == column.min()) | (column == column.max()))
        if is_flag[j] and varies[variable]:
            scale[j] = np.ptp(column) / _LONE_HEIGHT
    Z = (values[:, numbers] - mean) / scale
    low, high = np.fmin.reduce(Z), np.fmax.reduce(Z)
    gappy = np.flatnonzero(is_missing[:, numbers].any(axis=0))

    variables = np.flatnonzero(is_category & varies)
    categories, by_mean = _categories(values, variables, y, weight)
    widths = [1] * (len(numbers) + len(gappy)) + [c["features"].shape[1] for c in categories]
    encoding = Encoding(
        numbers=numbers,
        mean=mean,
        scale=scale,
        low=low - _MARGIN * (high - low),
        high=high + _MARGIN * (high - low),
        precision=learn_precision(Z),
        gappy=gappy,
        gap_share=weight @ is_missing[:, numbers[gappy]] / weight.sum(),
        categories=categories,
        variable=np.repeat(np.arange(len(widths)), widths),
        is_indicator=np.repeat(np.r_[is_flag, np.ones(len(gappy), bool), ~by_mean], widths),
    )
    features = encode(encoding, values)
    n_means = int(by_mean.sum())
    for j in range(-n_means, 0):
        codes = np.unique(values[:, categories[j]["variable"]], return_inverse=True)[1]
        for held in (fold == each for each in np.unique(fold)):
            features[held, j] = _level_means(codes, y, weight * ~held)[codes[held]]
    return encoding, features


def encode(encoding: Encoding, values: Floats, *, clip: bool = True) -> Floats:
    """Return rows x features. Without ``clip``, numbers are as far out as they really are."""
    Z = _standardised(encoding, values)
    has_gap = np.isnan(Z[:, encoding["gappy"]]) - encoding["gap_share"]
    limits = (encoding["low"], encoding["high"]) if clip else (-np.inf, np.inf)
    Z = fill_gaps(Z.clip(*limits, out=Z), encoding["precision"])
    parts = [Z.clip(*limits, out=Z), _LONE_HEIGHT * has_gap]
    parts += [c["features"][_level_rows(c, values)] for c in encoding["categories"]]
    return np.hstack(parts)


def unforeseen_cells(encoding: Encoding, values: Floats) -> Bools:
    """Mark the gaps in numbers that had none in training, and levels unlike any in training."""
    marks = np.zeros(values.shape, dtype=bool)
    complete = np.delete(encoding["numbers"], encoding["gappy"])
    marks[:, complete] = np.isnan(values[:, complete])
    for category in encoding["categories"]:
        marks[:, category["variable"]] = _level_rows(category, values) == len(category["levels"])
    return marks


def borrow_cells(encoding: Encoding, values: Floats, cells: Bools, donor: Floats) -> Floats:
    """Return ``values`` with some ``cells`` drawn from what they might be, as one row suggests.

    A category takes the donor's level. A number takes its expected value, plus as much as the
    donor's differs from what would be expected of it.
    """
    drawn, numbers = np.where(cells, donor, values), encoding["numbers"]
    unknown, own = cells[:, numbers], _standardised(encoding, donor[None])
    expected, of_donor = (
        fill_gaps(Z, encoding["precision"])
        for Z in (_standardised(encoding, values), np.where(unknown, np.nan, own))
    )
    guess = (expected + own - of_donor) * encoding["scale"] + encoding["mean"]
    drawn[:, numbers] = np.where(unknown, guess, values[:, numbers])
    return drawn


def _standardised(encoding: Encoding, values: Floats) -> Floats:
    Z = values.take(encoding["numbers"], axis=1)
    Z -= encoding["mean"]
    Z /= encoding["scale"]
    return Z


def _level_rows(category: Category, values: Floats) -> Ints:
    """Return each cell's row of the category's features."""
    levels, cells = category["levels"], values[:, category["variable"]]
    place = np.searchsorted(levels, cells).clip(max=len(levels) - 1)
    return np.where(levels[place] == cells, place, len(levels))


def _categories(
    values: Floats, variables: Ints, y: Floats, weight: Floats
) -> tuple[list[Category], Bools]:
    """Return the categories, fewest levels first, and which of them are encoded by their mean."""
    found = {int(v): np.unique(values[:, v], return_inverse=True) for v in variables}
    room = np.clip(_INDICATOR_CELLS / len(values), _FEWEST_INDICATORS, _MOST_INDICATORS)
    categories, by_mean = [], []
    for variable in sorted(found, key=lambda v: len(found[v][0])):
        levels, codes = found[variable]
        # One of two levels says it all, and a level with a single row teaches nothing.
        shown = [1] if len(levels) == 2 else np.flatnonzero(np.bincount(codes) > 1)
        room -= len(shown)
        by_mean.append(room < 0)
        if room < 0:
            features = np.append(_level_means(codes, y, weight), 0.0)[:, None]
        else:
            share = np.bincount(codes, weight)[shown] / weight.sum()
            centred = np.equal.outer(np.arange(len(levels)), shown) - share
            features = np.vstack([centred, np.zeros(len(shown))])
            features *= _LONE_HEIGHT if len(levels) == 2 else 1.0
        categories.append(Category(variable=variable, levels=levels, features=features))
    return categories, np.array(by_mean, dtype=bool)


def _level_means(codes: Ints, y: Floats, weight: Floats) -> Floats:
    """Return each level's mean target, shrunk towards zero as in a random-effects model."""
    counts, sums = np.bincount(codes, weight), np.bincount(codes, weight * y)
    seen = counts > 0
    explained = np.sum(sums[seen] ** 2 / counts[seen])
    within = max(weight @ y**2 - explained, 0) / max(int(np.sum(weight > 0) - seen.sum()), 1)
    between = max((explained - seen.sum() * within) / max(counts.sum(), 1), 1e-3)
    means: Floats = sums / (counts + within / between + 1e-9)
    return means
