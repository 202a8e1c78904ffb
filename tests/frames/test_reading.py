"""Every container gives the same columns, and answers go back in the same container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from annest._frames import find_kind, frame_like, make_frame, read_frame, read_table, read_targets

COLUMNS = {
    "size": [1.5, None, 30.0, 4.0],
    "team": [3, 4, None, 9],
    "os": ["a", "b", None, "a"],
    "done": [True, False, None, True],
}
TABLE = pd.DataFrame(COLUMNS)
CONTAINERS = {
    "pandas": TABLE,
    "nullable": TABLE.convert_dtypes(),
    "pandas on Arrow": TABLE.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": TABLE.astype({"os": "category"}),
    "polars": pl.DataFrame(COLUMNS),
    "lazy": pl.LazyFrame(COLUMNS),
    "Arrow": pa.table(COLUMNS | {"os": pa.array(COLUMNS["os"]).dictionary_encode()}),
    "dict": COLUMNS,
    "records": TABLE.to_dict("records"),
    "rows": TABLE.to_numpy().tolist(),
    "array": TABLE.to_numpy(),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(name):
    frame = read_table(CONTAINERS[name])
    size, team, system, done = frame.columns
    assert [find_kind(c) for c in frame.columns] == ["number", "number", "category", "number"]
    assert_array_equal(frame.as_numbers([size, team, done]), TABLE.drop(columns="os").astype(float))
    assert_array_equal(system.look_up({"a": 0, "b": 1}), [0, 1, np.nan, 0])


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("TaskNumber", [7, 900, 13, 55], "identifier"),
        ("NumberOfScreens", [7, 900, 13, 55], "number"),
        ("Client.code", [104, 230, 104, 230], "category"),
        ("depot code", [104, 230, 104, 230], "category"),
        ("new code", [104, 2300, 15, 230], "number"),
        ("unit", ["Marketing 1", "Marketing 2"] * 2, "category"),
        ("generation", ["3GL", "4GL"] * 2, "category"),
        ("load", [f"{n}kN" for n in range(10, 70, 10)], "number"),
        ("address", ["1020 Center St", "3 Elm Road", "77 High Street"], "identifier"),
        ("job", ["1 Intern", "2 Clerk", "3 Manager"] * 2, "category"),
        ("health", ["1. <=Good", "2. >=Very Good"] * 2, "category"),
        ("ref", ["P-700", "P-701", "P-702"], "identifier"),
        ("start date", [20240131, 20240201], "date"),
    ],
)
def test_kinds(name, cells, expected):
    assert find_kind(read_frame({name: cells}).columns[0]) == expected


def test_numbered_levels_are_in_the_order_of_their_numbers():
    column = read_frame(["10 - Sure", "2 - Unlikely", "5 - Even"]).columns[0]
    assert column.order == ["2unlikely", "5even", "10sure"]


def test_the_levels_of_an_index_are_columns_too():
    index = pd.MultiIndex.from_product([["a", "b"], pd.date_range("2024", periods=2)])
    assert [find_kind(level) for level in read_frame(TABLE.set_axis(index)).index] == [
        "category",
        "date",
    ]
    assert read_frame(TABLE).index == []


@pytest.mark.parametrize("name", ["pandas", "polars", "Arrow", "array"])
def test_answers_come_in_the_callers_container(name):
    X, values = CONTAINERS[name], np.arange(8.0).reshape(4, 2)
    answer = frame_like(X, values, ["low", "high"])
    assert type(answer) is type(X)
    assert_array_equal(read_frame(answer).as_numbers(), values)
    keyed = read_frame(make_frame(read_frame(X).library, values, "ab", {"k": list("wxyz")}))
    assert_array_equal(keyed.as_numbers(keyed.columns[-2:]), values)
    assert name == "array" or [*keyed.index, *keyed.columns][0].words == list("wxyz")


def test_targets_in_another_order_get_a_warning():
    with pytest.warns(UserWarning, match="paired by position"):
        read_targets(TABLE["size"][::-1], read_table(TABLE))


def test_columns_of_one_name_are_refused():
    with pytest.raises(ValueError, match="same name"):
        read_table(TABLE.set_axis(list("abca"), axis=1))
