"""A long table is read as its pivot."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster

TIMES = pd.date_range("2024-01-01", periods=60, freq="5min", name="time")
WIDE = pd.DataFrame(np.random.default_rng(0).integers(90, 110, (60, 3)), TIMES, list("abc"))
LONG = WIDE.reset_index().melt("time", var_name="link", value_name="mbps")


def fitted(table, **options):
    return SlidingWindowForecaster(Ridge(), window=2, seasons=None, **options).fit(table)


def renamed(*names):
    return LONG.assign(link=LONG["link"].map(dict(zip("abc", names, strict=True))))


@pytest.mark.parametrize(
    "table",
    [
        LONG.sample(frac=1, random_state=0),
        LONG.astype({"link": "category"}),
        LONG.set_index("time"),
        LONG.set_index(["link", "time"]),
        WIDE.stack(),
        LONG.assign(unit="Mbit/s", status=np.resize(["ok", "ok", "late"], 180)),
        LONG.assign(time=LONG["time"] + pd.to_timedelta(np.repeat([0, 7, 15], 60), "s")),
        renamed(3, 7, 11)[["time", "mbps", "link"]],
        renamed("10.0.0.1", "10.0.0.2", "10.0.1.1"),
        renamed("ge-0/0/1", "ge-0/0/2", "ge-1/0/1"),
        renamed("EU", "NA", "unknown"),
        pl.from_pandas(LONG),
        pa.Table.from_pandas(LONG),
    ],
    ids=range(13),
)
def test_forms_of_a_long_table(table):
    assert_array_equal(fitted(table).history_, WIDE)


def test_several_keys_and_values_are_named_as_in_a_pivot():
    table = pd.concat([LONG.assign(site=site) for site in "yx"]).assign(errors=1.5)
    table["mbps"] += table["site"] == "y"
    pivot = table.pivot(index="time", columns=["link", "site"]).sort_index(axis=1)
    forecast = fitted(table).forecast(2).sort_index(axis=1)
    assert_frame_equal(forecast, fitted(pivot).forecast(2), check_names=False)


def test_series_join_and_go_missing_at_an_update():
    model, later = fitted(LONG), TIMES[-1] + pd.Timedelta("5min")
    model.update(pd.DataFrame({"time": later, "link": ["c", "aa"], "mbps": [1, 2]}))
    model.update(pd.DataFrame({"time": [later], "link": ["a"], "mbps": [3]}))
    assert_array_equal(model.history_[-1], [3, np.nan, 1, 2])
    assert list(model.forecast(1).columns) == ["a", "b", "c", "aa"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([LONG, LONG[:1]]), "repeated, such as 2024-01-01 00:00:00"),
        (renamed("a", "b", None), "names no series"),
        (WIDE.assign(shift=np.resize(["early", "late"], 60)), "series_columns="),
        (
            pd.DataFrame(
                {"year": np.repeat([2023, 2024], 12), "month": [*range(12)] * 2, "v": 0.5}
            ),
            "parts of the time",
        ),
    ],
)
def test_what_is_in_doubt_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        fitted(table)


def test_series_columns_settles_the_doubt():
    labelled = WIDE.assign(shift=np.resize(["early", "late"], 60))
    assert_array_equal(fitted(labelled, series_columns=[]).history_, WIDE)
    assert_array_equal(fitted(renamed(0.5, 1.5, 2.5), series_columns="link").history_, WIDE)


def test_a_measure_that_is_called_an_index_stays_a_series():
    table = pd.DataFrame({"temperature": WIDE["a"] / 3, "uv index": WIDE["b"] % 4})
    assert fitted(table).history_.shape == (60, 2)


def test_a_name_that_is_spelled_in_two_ways_is_joined_or_pointed_out():
    table = renamed("Zürich", "b", "c")
    table.loc[0, "link"] = " Zu\u0308rich"
    assert fitted(table).history_.shape == (60, 3)
    table.loc[0, "link"] = "ZÜRICH"
    with pytest.warns(UserWarning, match="read as two series"):
        fitted(table)
