"""A paired test between cross-validated models, which allows for their shared training rows.

A plain paired t-test takes the rows' losses for independent. They are not: each row also trained
the models that were tested on the others. So the variance of the mean difference has three parts.

1. *Rows*: other test rows would give other losses. This is the plain test's variance.
2. *Pairs*: row i moves the prediction for row j, and j that for i. This covariance is at most the
   part of the rows' variance that is due to the training set, so it is at most part 1.
3. *Fits*: another training set would make a model better or worse on all rows at once.

Parts 2 and 3 are jackknife estimates, from how the losses differ between the fits that
cross-validation has made anyway. They vanish for stable models, which keep the plain test's power.
``examples/benchmarks/comparisons.py`` measures the test's size and power by simulation.
"""

from itertools import combinations

import numpy as np
from scipy.special import stdtr

from annest._types import Bools, Floats, Ints

# The jackknife takes a model's own randomness for an effect of the few rows left out, and scales
# it up with them. Lest leave-one-out then find nothing, it adds at most this many times part 1.
_MOST_FIT_VARIANCE = 3.0


def paired_p_values(losses: Floats, is_tested: Bools, units: Ints) -> Floats:
    """Return a two-sided p-value for each pair of models, with Holm's correction over all pairs.

    The correction covers all pairs because the best model is picked after the results are seen.

    Parameters
    ----------
    losses : ndarray of shape (n_models, n_splits, n_rows)
        The loss of each split's fit on its training and test rows, with NaN for other rows.
    is_tested : ndarray of shape (n_splits, n_rows)
        Marks each split's test rows.
    units : ndarray of shape (n_rows,)
        Numbers the sets of related rows, each of which counts as one observation.
    """
    pairs = list(combinations(range(len(losses)), 2))
    raw = np.array([_p_value(losses[i], losses[j], is_tested, units) for i, j in pairs])
    order = np.argsort(raw)
    corrected = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    p_values = np.ones((len(losses), len(losses)))
    for index, p_value in zip(order, corrected, strict=True):
        p_values[pairs[index]] = p_values[pairs[index][::-1]] = p_value
    return p_values


def mean_where(values: Floats, where: Bools) -> Floats:
    """Average the marked cells along the first axis; NaN where none is marked."""
    counts = where.sum(axis=0)
    means: Floats = np.sum(values, axis=0, where=where) / np.where(counts, counts, np.nan)
    return means


def _p_value(one: Floats, other: Floats, is_tested: Bools, units: Ints) -> float:
    rows = is_tested.any(axis=0)
    n_units = np.count_nonzero(np.bincount(units[rows]))
    if n_units < 2 or np.allclose(one[is_tested], other[is_tested], rtol=1e-9, atol=0):
        return 1.0
    differences = one - other
    by_row = mean_where(differences, is_tested)[rows]
    totals = np.bincount(units[rows], by_row - by_row.mean())
    of_rows = totals @ totals / len(by_row) ** 2 * n_units / (n_units - 1)

    is_used = ~np.isnan(differences)
    n_folds = is_used.sum() / is_tested.sum()  # The jackknife's factor: 5 for five folds.
    if (is_tested == is_tested[0]).all():
        # One training set shows nothing of what another would do: Nadeau and Bengio's allowance.
        of_pairs, of_fits = of_rows / (n_folds - 1), 0.0
    else:
        shifts = np.where(is_used, differences - mean_where(differences, is_used), 0)
        by_fit = shifts.sum(axis=1) / is_used.sum(axis=1)
        rest = (shifts - by_fit[:, None] * is_used)[:, rows]
        scatter = np.mean([np.sum(np.bincount(units[rows], fit) ** 2) for fit in rest])
        # Doubled, since a fit hides much of its error on the rows that it was trained on.
        of_pairs = min(2 * n_folds * scatter / len(by_row) ** 2, of_rows)
        of_fits = min(n_folds * by_fit.var(), by_fit.var() + _MOST_FIT_VARIANCE * of_rows)

    variance = of_rows + of_pairs + of_fits
    if variance == 0:
        return 0.0
    # Satterthwaite's degrees of freedom. Repeats split the same rows again, so they add none.
    fit_freedom = max(min(len(is_tested), n_folds) - 1, 1)
    shares = np.array([of_rows + of_pairs, of_fits]) / variance
    freedom = 1 / np.sum(shares**2 / [n_units - 1, fit_freedom])
    return float(2 * stdtr(freedom, -abs(by_row.mean()) / np.sqrt(variance)))
