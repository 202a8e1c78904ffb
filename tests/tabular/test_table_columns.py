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


MINUTES = np.arange(41, 130, 7)


@pytest.mark.parametrize(
    "write",
    [
        lambda m: f"{m // 60}:{m % 60:02}",
        lambda m: f"00:{m // 60:02}:{m % 60:02}",
        lambda m: f"{m // 60}:{m % 60:02} min",
        lambda m: f"{m // 60}h {m % 60}min" if m > 60 else f"{m} Min.",
        lambda m: str(pd.Timedelta(hours=m)),
        lambda m: f"{m}.0 ± 0.5",
        lambda m: f"({m} +/- 2) mm",
        lambda m: f"{m} °C ± 1%",
    ],
)
def test_durations_and_tolerances_are_numbers_in_one_unit(write):
    role, values = read([write(m) for m in MINUTES.tolist()], [write(50), write(125), None])
    assert role == "number"
    assert_allclose(values[:, 0] / values[0, 0], [1, 2.5, NAN])


@pytest.mark.parametrize("stray", ["1:02:10", "70", "1:75", "soon"])
def test_a_duration_in_a_doubtful_unit_is_refused(stray):
    with pytest.raises(ValueError, match=r"'a', row 1.* is not a duration"):
        read([f"{m}:30" for m in MINUTES], ["5:00", stray])


@pytest.mark.parametrize(
    "spelling", ["{0}-{1}", "{0} to {1} mm", "{0}:1", "{0} ft 3 in", "{0} x 20"]
)
def test_other_measurements_are_refused_and_not_dropped(spelling):
    with pytest.raises(ValueError, match=r"'a', row 0.*not a number beyond doubt"):
        read([spelling.format(m, m + 10) for m in MINUTES], ["1"])


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("a", [f"2024-{m:04}" for m in MINUTES], "identifier"),
        ("a", [f"S-{m}" for m in MINUTES], "identifier"),
        ("Sample", [f"{m}:10" for m in MINUTES], "identifier"),
        ("shift", ["06:00", "14:00", "22:00"] * 4, "category"),
        ("Run", np.arange(1, 25), "identifier"),
        ("Run", np.arange(24) // 3 + 1, "identifier"),
        ("RunOrder", np.arange(1, 9), "identifier"),
        ("Run", np.arange(60) // 20, "category"),
        ("Run", MINUTES, "number"),
        ("Temperature", np.arange(1, 25), "number"),
    ],
)
def test_names_and_counters_are_no_measurements(name, cells, role):
    assert choose_readings(read_table({name: cells}), "auto")[0]["role"] == role


def test_an_unseen_level_is_warned_of():
    with pytest.warns(UserWarning, match="'a', row 1: 'Ptt' is a new category"):
        read(["Pt", "Pd"] * 3, ["pt", "Ptt", None])
