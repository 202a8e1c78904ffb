"""Numbers as people write them are read rightly, or the cell is named."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from annest._frames import find_kind, read_frame


def column(cells, name="x", history=None):
    spellings = None if history is None else read_frame({name: history}).spellings()
    return read_frame(pd.DataFrame({name: cells}), spellings).columns[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2.560", "12,5", 850], [2560, 12.5, 850]),
        (["2.560", "12.5", 850], [2.56, 12.5, 850]),
        (["1.150", "1.075"], [1.15, 1.075]),
        (["1.234.567", "2.560"], [1_234_567, 2560]),
        (["−3", "+4", ".5", "1e-2", "45 %", "1'200"], [-3, 4, 0.5, 0.01, 45, 1200]),
        (["277pts", "1 pt", None], [277, 1, np.nan]),
        (["CHF 1'277.50", "chf 90"], [1277.5, 90]),
        (["1 month", "12,5 months"], [1, 12.5]),
        (["940 Mbps", "n/a", "12.5 Mbps"], [940, np.nan, 12.5]),
        ([Decimal("1.25"), True, None], [1.25, 1, np.nan]),
        (pd.to_timedelta(["36h", None]), [1.5, np.nan]),
    ],
)
def test_cells_that_show_their_meaning(cells, expected):
    assert_array_equal(column(cells).as_numbers(), expected)


@pytest.mark.parametrize(
    "cells",
    [
        [850, "2.560"],
        ["85", "2.560"],
        ["7", "1,200"],
        ["12.5", "12,5"],
        [3, "5k", "7k"],
        [None, "3 weeks", "2 months"],
        [None, "5k", "7k"],
    ],
)
def test_cells_in_doubt_are_named(cells):
    with pytest.raises(ValueError, match=f"Column 'x', row 1.*{cells[1]}"):
        find_kind(column(cells))


def test_new_rows_are_spelled_as_the_history_was():
    assert column(["12.400"], history=["2.560,5"]).as_numbers() == 12_400
    assert column(["12.400", "850"], history=["2.5"]).as_numbers().tolist() == [12.4, 850]
    assert column(["12.400"], history=[2.5]).as_numbers() == 12.4
    assert column(["3 months", 4], history=["12 months"]).as_numbers().tolist() == [3, 4]
    for cell, history in [("12.400", [850]), ("3 weeks", ["12 months"]), ("3 weeks", [12])]:
        with pytest.raises(ValueError, match=cell):
            column([cell], history=history).as_numbers()


def test_other_columns_show_the_decimal_mark():
    german = read_frame({"size": ["2.560", "850"], "share": ["0,5", "1"]})
    english = read_frame({"size": ["2,560", "850"], "share": ["0.5", "1"]})
    assert german.as_numbers().tolist() == english.as_numbers().tolist() == [[2560, 0.5], [850, 1]]
    with pytest.raises(ValueError, match=r"2\.560"):
        read_frame({"size": ["2.560", "850"], "version": ["1.2", "1.3"]}).as_numbers()


def test_thousands_that_a_file_reader_took_for_decimals_are_refused():
    sizes = np.random.default_rng(0).lognormal(7.5, 1, 60).astype(int) + 100
    with pytest.raises(ValueError, match="seems to mark thousands"):
        find_kind(column(np.where(sizes < 1000, sizes, sizes / 1000)))
    assert find_kind(column(sizes / 100)) == find_kind(column(sizes / 1000)) == "number"


@pytest.mark.parametrize("dtype", ["UInt64", "uint64[pyarrow]", object, "str"])
def test_large_integers_stay_exact(dtype):
    cells = pd.Series([2**63 + 1, None], dtype=object).astype(dtype)
    assert column(cells).as_integers().tolist() == [2**63 + 1, None]
