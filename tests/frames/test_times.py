"""Times in any common spelling are the same times, and no order of day and month is guessed."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil.tz import gettz
from numpy.testing import assert_array_equal

from annest._frames import holds_dates, make_labels, read_frame, read_times

HOURS = pd.date_range("2023-07-28", periods=150, freq="h")


def times(cells, name="when", **options):
    column = read_frame(pd.DataFrame({name: cells})).columns[0]
    assert holds_dates(column)
    return read_times(column, **options)


def ticks(index):
    return pd.DatetimeIndex(index).as_unit("us").asi8


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%-m/%-d %-H:%M",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S,%f",
        "%Y-%m-%d %H:%M:%S +0000 UTC",
        "%d.%m.%Y %H:%M",
        "%d/%m/%y %H:%M",
        "%-m/%-d/%Y, %-I:%M:%S %p",
        "%d-%b-%Y %H:%M",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %d %H:%M:%S UTC %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%A, %B %-d, %Y at %-I:%M %p",
        "%Y%m%dT%H%M%SZ",
    ],
)
def test_spellings(form):
    assert_array_equal(times(HOURS.strftime(form)).ticks, ticks(HOURS))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("3rd March 2020", "2020-03-03"),
        ("Sept 2020", "2020-09-01"),
        ("2020-03", "2020-03-01"),
        ("3/2020", "2020-03-01"),
        ("Q3 2020", "2020-07-01"),
        ("2020Q2", "2020-04-01"),
        ("2020-W02", "2020-01-06"),
        ("2020-01-01 24:00", "2020-01-02"),
        ("2020-01-01 05:30+05:30", "2020-01-01"),
        ("2020-07-01 02:00 CEST", "2020-07-01"),
        (date(2020, 1, 1), "2020-01-01"),
        (202003, "2020-03-01"),
        (2020030123, "2020-03-01 23:00"),
    ],
)
def test_single_cells(cell, expected):
    assert_array_equal(times([cell, None], "date").ticks, [*ticks([expected]), np.nan])


@pytest.mark.parametrize(
    "cell", ["Marketing 1", "Decking 2020", "ge-0/0/1", "10.0.1.15", "100-120", "801:30", "May"]
)
def test_names_are_no_dates(cell):
    assert not holds_dates(read_frame([cell]).columns[0])


def test_the_order_of_day_and_month_is_settled_or_refused():
    early = pd.date_range("2024-01-05", periods=5)
    with pytest.raises(ValueError, match="'01/05/2024' has the day or the month first"):
        times(early.strftime("%m/%d/%Y"), is_series=True)
    order = times(HOURS.strftime("%m/%d/%Y")).date_order
    assert_array_equal(times(early.strftime("%m/%d/%Y"), date_order=order).ticks, ticks(early))
    months = pd.date_range("2020", periods=30, freq="MS")
    for form in ("%m/%d/%Y", "%d/%m/%Y"):
        assert_array_equal(times(months.strftime(form), is_series=True).ticks, ticks(months))


@pytest.mark.parametrize("cell", ["Total", "2023-02-30 01:00", "2023-07-28 01:00+02:00", 7])
def test_a_cell_unlike_the_others_is_named(cell):
    with pytest.raises(ValueError, match=r"Column 'when', row [03].* cannot be read as a time"):
        times([*HOURS[:3].strftime("%Y-%m-%d %H:%M"), cell])


ZONED = HOURS.tz_localize("Europe/Berlin")


@pytest.mark.parametrize(
    "typed",
    [
        ZONED,
        HOURS.as_unit("s"),
        HOURS.tz_localize("+05:30"),
        pd.period_range("2020-01", periods=5, freq="M"),
        pl.Series(ZONED.as_unit("ms")),
        pl.Series([date(2020, 1, 1), None]),
        pa.chunked_array([pa.array(ZONED.as_unit("ns"))]),
        HOURS.as_unit("s").to_numpy(),
    ],
    ids=lambda typed: type(typed).__name__,
)
def test_typed_times_come_back_as_they_were(typed):
    frame = read_frame(typed)
    back = make_labels(frame.library, None, read_times(frame.columns[0]))
    assert list(back) == list(typed)
    assert str(getattr(back, "dtype", None)) == str(getattr(typed, "dtype", None))


def test_zones_of_dateutil_and_arrow_keep_their_name():
    arrow = pd.Series(ZONED).astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin")))
    for cells in (HOURS.tz_localize(gettz("Europe/Berlin")), arrow):
        assert times(cells).type["zone"] == "Europe/Berlin"
        assert_array_equal(times(cells).ticks, ticks(ZONED))


def test_the_local_clock_is_that_of_the_zone_or_the_written_offset():
    zoned = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin")
    for cells in (zoned, zoned.astype(str)):
        local = times([*cells, None]).local_ticks()
        assert_array_equal(local, [*ticks(zoned.tz_localize(None)), np.nan])
