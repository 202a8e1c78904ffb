"""Gradient boosting of oblivious trees (Friedman, 2001; Prokhorenkova et al., 2018).

An oblivious tree asks every row the same questions, so a row's leaf is the binary number that its
answers spell, and growing a level takes one histogram. The models of all folds grow side by side
in the same arrays, and stop together when the error on their held-out rows stops falling.
"""

from typing import Any, TypedDict

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.stacking.problem import Problem
from annest._solvers.subsample import outline
from annest._types import Floats, Ints

# A feature has this many thresholds. Each tree sees every 16th, from a random start, which is
# quick, and makes the sum of the trees smooth.
_N_THRESHOLDS, _STRIDE = 255, 16
_N_BINS = 17
# The features that one tree may choose from: half of them, within these limits.
_FEWEST_FEATURES, _MOST_FEATURES = 4, 16
# A leaf's value is shrunk as if it had this many more rows with no error.
_LEAF_PENALTY = 3.0
# Questions are chosen on this many rows. The leaves' values come from all.
_SEARCHED_ROWS = 8_000
# More rows bear deeper trees, longer steps and more of them. Between these, all are interpolated.
_ROWS, _DEPTHS = (1_000, 8_000, 200_000), (5, 7, 8)
_RATES, _MOST_TREES = (0.08, 0.12, 0.15), (400, 500, 800)
# Boosting stops once the best round is this many rounds, and this share of them all, ago.
_PATIENCE, _PATIENT_SHARE = 20, 0.15


class Trees(TypedDict):
    """Trees whose values add up. Bit d of a leaf is ``X[:, feature[:, d]] > threshold[:, d]``."""

    feature: Ints
    threshold: Floats
    value: Floats


def boost(problem: Problem, rng: np.random.Generator) -> tuple[Trees, Floats]:
    """Return the mean of the folds' models, and their predictions for the rows they held out."""
    y, n_rows, n_folds = problem.y, len(problem.y), problem.n_folds
    thresholds = _thresholds(problem.X)
    ranks = np.array(
        [
            np.searchsorted(*pair).astype(np.uint8)
            for pair in zip(thresholds, problem.X.T, strict=True)
        ]
    )
    # A feature is offered as often as it has been chosen when it was, and a rare indicator less.
    appeal = np.minimum(problem.X[:_SEARCHED_ROWS].std(axis=0), 0.5) + 1e-6
    n_offered = min(np.clip((len(ranks) + 1) // 2, _FEWEST_FEATURES, _MOST_FEATURES), len(ranks))
    depth, rate, max_trees = _schedule(n_rows)

    folds = np.arange(n_folds)[:, None]
    weight = problem.weight * (problem.fold != folds)
    held = np.flatnonzero(problem.fold >= 0)
    residual = np.tile(y, (n_folds, 1))
    samples = row_blocks(n_rows, 1, -(-n_rows // max(n_rows // _SEARCHED_ROWS, 1)))
    n_offers, n_choices = np.ones(len(ranks)), np.full(len(ranks), depth / n_offered)
    grown: list[Any] = []
    predictions = np.full(n_rows, np.nan)
    least, n_best = np.inf, 0
    while len(grown) < min(max_trees, (1 + _PATIENT_SHARE) * n_best + _PATIENCE):
        odds = appeal * n_choices / n_offers
        offered = rng.choice(len(ranks), n_offered, replace=False, p=odds / odds.sum())
        start = rng.integers(_STRIDE, size=n_offered)
        gradient, rows = weight * residual, samples[len(grown) % len(samples)]
        bins = (ranks[offered, rows] + start[:, None]) // _STRIDE
        choice, last_bin = _choose_questions(bins, gradient[:, rows], weight[:, rows], depth, rng)
        feature = offered[choice]
        n_offers[offered] += 1
        n_choices[offered] += np.bincount(choice.ravel(), minlength=n_offered) / n_folds
        rank = np.minimum(_STRIDE * (last_bin + 1) - start[choice] - 1, _N_THRESHOLDS)

        leaf = _leaves(ranks, feature, rank.astype(np.uint8)) + (folds << depth)
        sums, counts = (
            np.bincount(leaf.ravel(), part.ravel(), n_folds << depth) for part in (gradient, weight)
        )
        value = rate * sums / (counts + _LEAF_PENALTY)
        residual -= value[leaf]
        grown.append((feature, rank, value.reshape(n_folds, -1)))

        errors = residual[problem.fold[held], held]
        if (loss := problem.weight[held] @ errors**2) < least:
            least, n_best, predictions[held] = loss, len(grown), y[held] - errors

    feature, rank, value = map(np.concatenate, zip(*grown[:n_best], strict=True))
    threshold = np.column_stack([thresholds, np.full(len(ranks), np.inf)])[feature, rank]
    return Trees(feature=feature, threshold=threshold, value=value / n_folds), predictions


def predict_trees(trees: Trees, X: Floats) -> Floats:
    """Return the sum of the trees' values for each row."""
    value, total = trees["value"], np.empty(len(X))
    first_leaf = value.shape[1] * np.arange(len(value))[:, None]
    for rows in row_blocks(len(X), len(value), 2**18):
        leaf = _leaves(np.ascontiguousarray(X[rows].T), trees["feature"], trees["threshold"])
        total[rows] = value.take(leaf + first_leaf).sum(axis=0)
    return total


def _schedule(n_rows: int) -> tuple[int, float, int]:
    """Return the depth of the trees, the learning rate, and the most trees."""
    depth, rate, most_trees = (
        float(np.interp(np.log(n_rows), np.log(_ROWS), at)) for at in (_DEPTHS, _RATES, _MOST_TREES)
    )
    return round(depth), rate, round(most_trees)


def _thresholds(X: Floats) -> Floats:
    """Return rising thresholds for each feature: at even quantiles, midway between two values."""
    thresholds = np.empty((X.shape[1], _N_THRESHOLDS))
    for feature, ordered in enumerate(outline(X, _SEARCHED_ROWS).T):
        values = np.unique(ordered)
        gaps = (values[:-1] + values[1:]) / 2 if len(values) > 1 else values
        quantiles = ordered[np.linspace(0, len(ordered) - 1, _N_THRESHOLDS).astype(np.intp)]
        thresholds[feature] = gaps[np.searchsorted(gaps, quantiles).clip(max=len(gaps) - 1)]
    return thresholds


def _leaves(columns: Floats | Ints, feature: Ints, threshold: Floats | Ints) -> Ints:
    """Return the leaf of each row in each tree, of shape (n_trees, n_rows)."""
    leaf = np.zeros((len(feature), columns.shape[1]), dtype=np.uint8)
    for level in reversed(range(feature.shape[1])):
        leaf += leaf
        leaf += columns[feature[:, level]] > threshold[:, level, None]
    return leaf


def _choose_questions(
    bins: Ints, gradient: Floats, weight: Floats, depth: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Grow a tree for each fold; return each level's row of ``bins``, and its last bin for "no".

    ``bins`` has a row per feature, and ``gradient`` and ``weight`` have one per fold.
    """
    n_features, n_folds = len(bins), len(gradient)
    # Histograms have the axes leaf, bin, feature and fold.
    per_leaf = _N_BINS * n_features * n_folds
    cell = (bins * n_features + np.arange(n_features)[:, None])[:, None] * n_folds
    cell = cell + np.arange(n_folds)[:, None]
    # As the two parts of a complex number, gradients and weights are summed in one pass.
    both = np.tile((gradient + 1j * weight).ravel(), n_features)
    variance = np.sum(gradient**2) / np.sum(weight**2)

    choice, last_bin = np.empty((2, n_folds, depth), dtype=np.intp)
    for level in range(depth):
        n_leaves = 1 << level
        histogram = np.zeros((n_leaves, _N_BINS, n_features * n_folds), dtype=np.complex128)
        np.add.at(histogram.ravel(), cell.ravel(), both)
        histogram.cumsum(axis=1, out=histogram)
        sums, counts = histogram.real, histogram.imag
        gain: Floats = sums**2 / (counts + _LEAF_PENALTY)
        gain += (sums[:, -1:] - sums) ** 2 / (counts[:, -1:] - counts + _LEAF_PENALTY)
        gain = gain.sum(axis=0).reshape(-1, n_folds)
        # Noise as large as chance differences in gain varies the trees, as in a random forest.
        gain += variance * np.sqrt(n_leaves) * rng.standard_normal(gain.shape)
        last_bin[:, level], choice[:, level] = np.divmod(gain.argmax(axis=0), n_features)
        if level + 1 < depth:
            cell += (bins[choice[:, level]] > last_bin[:, level, None]) * (n_leaves * per_leaf)
    return choice, last_bin
