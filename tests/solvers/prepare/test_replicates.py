from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from annest._solvers.prepare.distinct import distinct_rows
from annest._solvers.prepare.replicates import group_codes, group_folds, replicate_labels


def together(labels):
    return labels[:, None] == labels


@pytest.mark.parametrize("jitter", [0, 1e-9, 0.01])
def test_replicates_share_a_label(jitter):
    rng = np.random.default_rng(0)
    specimen = rng.permutation(np.repeat(np.arange(30), rng.integers(1, 6, 30)))
    X = (rng.normal(size=(30, 4))[specimen] + jitter * rng.normal(size=(len(specimen), 4))) * 1e3
    assert_array_equal(together(replicate_labels(X)), together(specimen))


@pytest.mark.parametrize("shape", [(15, 1), (40, 1), (3000, 1), (200, 2), (50, 30)])
def test_random_rows_have_no_replicates(shape):
    for seed in range(10):
        X = np.random.default_rng(seed).lognormal(size=shape)
        assert len(np.unique(replicate_labels(X))) == len(X)


@pytest.mark.parametrize(
    ("settings", "copies"),
    [(np.eye(20), 3), (np.arange(6.0)[:, None], 3), (list(product(range(4), range(5))), 20)],
    ids=["categories", "a few doses", "a grid"],
)
def test_rows_of_fixed_settings_stay_apart(settings, copies):
    X = np.tile(np.array(settings, dtype=float), (copies, 1))
    assert_array_equal(replicate_labels(X), np.arange(len(X)))


def test_merged_rows_are_weighted_means_and_keep_groups_apart():
    rng = np.random.default_rng(0)
    X, Y, weight = (
        np.repeat(rng.normal(size=(12, 2)), 4, 0),
        rng.normal(size=(48, 1)),
        rng.random(48),
    )
    rows = distinct_rows(X, Y, weight).labelled(np.arange(48) % 2, find_replicates=True)
    means = rows.merged()[0]
    assert len(means.X) == 24
    assert_array_equal(means.X[means.position], X)
    assert_array_equal(means.group[means.position], np.arange(48) % 2)
    assert_allclose(means.Y[means.position[0]], np.average(Y[[0, 2]], 0, weight[[0, 2]]))
    assert_allclose(means.weight[means.position[0]], weight[[0, 2]].sum())


def test_a_missing_label_is_a_group_of_its_own():
    labels = pd.Series(["a", None, "a", "None", np.nan, "None", 3], dtype=object)
    assert_array_equal(together(group_codes(labels, 7)), together(np.array([0, 1, 0, 2, 3, 2, 4])))
    assert len(set(group_codes([1.0, np.nan, np.nan, 1.0], 4))) == 3


def test_folds_take_whole_groups_in_turn():
    assert_array_equal(group_folds(np.array([7, 7, 2, 9, 2, 4]), 3), [0, 0, 1, 2, 1, 0])


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical])
def test_case_and_spaces_do_not_tell_groups_apart(wrap):
    labels = ["Lot 3", "lot 3 ", " LOT\u00a0 3", "1-12", "11-2", "1 12", "11 2"]
    expected = np.array([0, 0, 0, 1, 2, 3, 4])
    assert_array_equal(together(group_codes(wrap(labels), 7)), together(expected))
