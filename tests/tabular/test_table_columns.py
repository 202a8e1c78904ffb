"""How columns become variables, and variables features."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from annest._frames import read_table
from annest.tabular._columns import choose_readings, read_variables
from annest.tabular._encoding import encode, learn_encoding
from annest.tabular._rows import deal_folds, training_rows

NAN = np.nan


def read(training, queries, categorical="auto"):
    """Return the role of a column, and the variables of some new cells."""
    readings = choose_readings(read_table(pd.DataFrame({"a": training})), categorical)
    return readings[0]["role"], read_variables(read_table(pd.DataFrame({"a": queries})), readings)


@pytest.mark.parametrize(
    ("training", "queries", "role", "expected"),
    [
        (["1.5", "2.5", "?", "4"], ["3", ""], "number", [3, NAN]),
        (["red", "blue"] * 2, ["Red ", "green", None], "category", [1, NAN, -1]),
        (["1", "2", "3+"] * 2, [2, "3+"], "category", [1, 2]),
        (["2 - Mid", "1 - Low", "3 - High"], ["3 - High", "Other"], "ordinal", [2, NAN]),
        ([True, False, None, True], [False, True], "number", [0, 1]),
    ],
)
def test_cells_are_read_by_their_column_s_role(training, queries, role, expected):
    found, values = read(training, queries)
    assert found == role
    assert_array_equal(values[:, 0], expected)


def test_codes_are_categories_on_request():
    for named in (["a"], [0]):
        role, values = read([90210, 10001, 60601], [60601.0, 5.0], named)
        assert role == "category"
        assert_array_equal(values[:, 0], [1, NAN])


def test_a_word_among_numbers_is_refused_unless_they_are_a_short_scale():
    with pytest.raises(ValueError, match="'a', row 1: 'ten'"):
        read(np.arange(30) / 2, [1, "ten"])
    with pytest.warns(UserWarning, match="'rotary' is not a number"):
        assert_array_equal(read(["4", "6"] * 2, ["4", "rotary"])[1][:, 0], [4, NAN])


def test_dates_give_the_cycles_that_training_went_round_on_the_local_clock():
    times = pd.date_range("2024-03-20", periods=100, freq="5h", tz="Europe/Berlin")
    role, values = read(times, pd.to_datetime(["2024-07-03 09:30"]).tz_localize("Europe/Berlin"))
    assert role == "date"
    assert_allclose(values[0, 1:], [9.5, 2])  # A Wednesday; three weeks show no season.


def features_of(values, is_category, y):
    rows = np.arange(len(y))
    return learn_encoding(values, np.array(is_category), y, np.ones(len(y)), rows % 5)


def test_a_gap_is_filled_from_its_row_and_marked():
    x = np.linspace(-1, 1, 50)
    values = np.column_stack([x, np.where(np.arange(50) % 10 == 3, NAN, 5 * x)])
    X = features_of(values, [False, False], x)[1]
    assert np.corrcoef(X[:, 1], x)[0, 1] > 0.999
    assert_array_equal(X[:, 2] > 0, np.isnan(values[:, 1]))


def test_the_mean_target_of_a_level_carries_signal_and_no_leak():
    rng = np.random.default_rng(0)
    level, noise = rng.integers(1000, size=4000), rng.normal(size=4000)
    effect = rng.normal(size=1000)[level]
    encoding, X = features_of(level[:, None].astype(float), [True], (effect + noise) / np.sqrt(2))
    assert X.shape == (4000, 1)
    assert np.corrcoef(X[:, 0], effect)[0, 1] > 0.75
    assert abs(np.corrcoef(X[:, 0], noise)[0, 1]) < 0.05
    assert_array_equal(encode(encoding, np.array([[NAN], [5000.0]])), 0)


def test_copies_merge_even_with_gaps_and_unknown_targets_go():
    values = np.array([[1, NAN], [1, NAN], [1, 0], [2, 3]])
    rows = training_rows(values, np.array([5, 5, 5, NAN]), np.ones(4), None)
    assert_array_equal(rows.values, values[1:3])
    assert (rows.weight.tolist(), rows.position.tolist()) == ([2, 1], [0, 0, 1, -1])


@pytest.mark.parametrize(("n_rows", "n_held"), [(100, 100), (15_000, 6_000), (200_000, 10_000)])
def test_large_tables_hold_out_only_enough_rows(n_rows, n_held):
    fold = deal_folds(np.arange(n_rows) // 2)[1]
    assert np.sum(fold >= 0) == n_held
    assert_array_equal(fold[::2], fold[1::2])
