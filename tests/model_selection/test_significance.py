import numpy as np
import pytest
from scipy.stats import ttest_rel

from annest.model_selection._significance import paired_p_values


def folds(rng, n_rows, n_folds, n_repeats=1):
    ranks = [rng.permutation(n_rows) % n_folds for _ in range(n_repeats)]
    return np.vstack([rank == np.arange(n_folds)[:, None] for rank in ranks])


def test_fixed_estimates_get_paired_t_tests_under_holms_correction():
    rng = np.random.default_rng(0)
    by_row, is_tested = rng.normal([[0], [0.5], [1.2]], 1, (3, 25)), folds(rng, 25, 5)
    pairs = [(0, 1), (0, 2), (1, 2)]
    raw = sorted(ttest_rel(by_row[i], by_row[j]).pvalue for i, j in pairs)
    losses = np.repeat(by_row[:, None], 5, axis=1)
    p_values = paired_p_values(losses, is_tested, np.arange(25))
    expected = np.maximum.accumulate(np.multiply(raw, [3, 2, 1]))
    assert np.allclose(sorted(p_values[pair] for pair in pairs), expected)
    copies = np.tile(losses, 4), np.tile(is_tested, 4), np.tile(range(25), 4)
    assert np.allclose(paired_p_values(*copies), p_values)


def nearest(x, y, train):
    return y[train][np.abs(x[:, None] - x[train]).argmin(axis=1)]


def line(x, y, train):
    return x * (x[train] @ y[train]) / (x[train] @ x[train])


def share_rejected(learner, slopes, n_repeats, n_trials):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(n_trials):
        X, is_tested = rng.normal(size=(2, 50)), folds(rng, 50, 5, n_repeats)
        y = slopes @ X + rng.normal(size=50)
        losses = np.abs(y - [[learner(x, y, ~test) for test in is_tested] for x in X])
        p_values.append(paired_p_values(losses, is_tested, np.arange(50))[0, 1])
    return np.mean(np.less(p_values, 0.05))


@pytest.mark.parametrize("learner", [nearest, line])
@pytest.mark.parametrize("n_repeats", [1, 3])
def test_equal_learners_tie_and_unequal_ones_do_not(learner, n_repeats):
    assert share_rejected(learner, [0.5, 0.5], n_repeats, 300) <= 0.05
    assert share_rejected(learner, [2.5, 0], n_repeats, 30) >= 0.9
