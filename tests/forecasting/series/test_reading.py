"""However a series and its times arrive, the result is that of the clean series, or an error."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_index_equal, assert_series_equal
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic

VALUES = make_traffic(200, random_state=0)
CLEAN = pd.Series(VALUES, pd.date_range("2024-03-25", periods=200, freq="h", name="at"), name="in")


def fitted(series, **options):
    return SlidingWindowForecaster(Ridge(), window=[1, 2, 24], **options).fit(series)


def assert_same(found, expected):
    assert list(found.index) == list(expected.index)
    assert_allclose(found, expected)


@pytest.mark.parametrize(
    "form",
    [
        lambda s: s[::-1],
        lambda s: s.sample(frac=1, random_state=0),
        lambda s: s.set_axis(pd.DatetimeIndex(list(s.index))),
        lambda s: s.set_axis(s.index.strftime("%Y-%m-%dT%H:%M:%S")),
        lambda s: s.set_axis(s.index.strftime(" %Y/%m/%d %H:%M ")),
        lambda s: s.set_axis(s.index.astype(object)),
        lambda s: s.set_axis(s.index.strftime("%d/%m/%Y %H:%M")),
        lambda s: s.astype("Float64"),
        lambda s: pd.DataFrame({"Day": s.index.date, "Clock": s.index.strftime("%H:%M"), "v": s}),
        lambda s: s.to_frame(),
        lambda s: s.reset_index(),
        lambda s: s.reset_index()[["in", "at"]],
        lambda s: pd.read_csv(io.StringIO(s.to_csv())),
        lambda s: pd.read_csv(io.StringIO(s.reset_index().to_csv())),
    ],
)
def test_forms_of_one_series(form):
    assert_same(fitted(form(CLEAN)).forecast(3), fitted(CLEAN).forecast(3))


def test_names_and_the_unit_of_time_come_back():
    series = CLEAN.set_axis(CLEAN.index.as_unit("s"))
    forecast = fitted(series[:190]).forecast(10)
    assert_index_equal(forecast.index, pd.DatetimeIndex(series.index[190:], freq=None))
    assert forecast.name == "in"


def test_text_with_offsets_across_a_clock_change():
    zoned = CLEAN.tz_localize("UTC").tz_convert("Europe/Berlin")
    assert_same(
        fitted(pd.read_csv(io.StringIO(zoned.to_csv()))).forecast(3), fitted(zoned).forecast(3)
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("earliest", [-4, 0])
def test_stamps_a_few_seconds_off_their_grid(seed, earliest):
    rng = np.random.default_rng(seed)
    clean = CLEAN.set_axis(pd.date_range("2024-01-01 00:04", periods=200, freq="5min"))
    clean = clean.drop(clean.index[rng.choice(np.arange(1, 199), 15)])
    jitter = pd.to_timedelta(rng.uniform(earliest, 4, len(clean)).round(seed % 2 * 3), unit="s")
    assert_same(fitted(clean.set_axis(clean.index + jitter)).forecast(3), fitted(clean).forecast(3))


def test_a_column_of_epoch_seconds_is_the_time():
    frame = pd.DataFrame({"Timestamp": 1_700_000_000 + 300 * np.arange(200), "value": VALUES})
    forecast = fitted(frame[::-1]).forecast(2)
    assert_same(forecast, pd.Series(fitted(VALUES).forecast(2), [1_700_060_000, 1_700_060_300]))


def test_polars_in_and_out():
    zoned = CLEAN.tz_localize("UTC").tz_convert("Europe/Berlin")
    times = pl.Series("at", CLEAN.index.to_numpy().astype("datetime64[us]"))
    times = times.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")
    frame = pl.DataFrame({"at": times, "in": VALUES})
    forecast, expected = fitted(frame).forecast(3), fitted(zoned).forecast(3)
    assert forecast["at"].to_list() == list(expected.index)
    assert_allclose(forecast["in"], expected)
    assert_allclose(fitted(frame["in"]).forecast(3), expected)
    two = fitted(frame.with_columns(out=pl.col("in") * 2)).forecast_interval(3)
    assert two.columns == ["at", "series", "lower", "upper"]
    model = SlidingWindowForecaster(Ridge(), window=[1, 2, 24]).fit(frame[["at"]], frame["in"])
    assert_allclose(model.predict(forecast[["at"]]), expected)


@pytest.mark.parametrize(
    ("rule", "value"), [("mean", 4), ("sum", 12), ("max", 7), ("first", 2), ("last", 3)]
)
def test_repeated_times_are_merged_on_request(rule, value):
    series = pd.Series([1, 2, 7, np.nan, 3, 5], [0, 1, 1, 1, 1, 2])
    model = SlidingWindowForecaster(Ridge(), window=1, duplicates=rule).fit(series)
    assert_array_equal(model.history_[:, 0], [1, value, 5])


def test_repeated_times_at_a_clock_change_are_shown(data_home):
    export = pd.read_csv(data_home / "ec2_network_in_5abac7.csv")
    with pytest.raises(ValueError, match=r"2014-03-09 03:00:00 \(13 rows\).*duplicates='mean'"):
        fitted(export)
    assert fitted(export, duplicates="mean").forecast(1).index[0] == pd.Timestamp(
        "2014-03-18 03:46"
    )


@pytest.mark.parametrize("freq", ["s", "5min", "D", "MS"])
def test_a_stray_stamp_is_shown(freq):
    times = list(pd.date_range("2014-01-01", periods=200, freq=freq))
    times[60] = pd.Timestamp("1970-01-01")
    with pytest.raises(ValueError, match=r"from 1970-01-01 00:00:00 \(row 60\).*Drop or correct"):
        fitted(CLEAN.set_axis(times))


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (CLEAN.set_axis(np.random.default_rng(0).random(200)), "not evenly spaced"),
        (CLEAN.reset_index().assign(day=CLEAN.index.day_name()), "series_columns="),
        (CLEAN.reset_index().assign(end=CLEAN.index), "all hold times"),
        (CLEAN.where(CLEAN.index.hour != 5, np.inf), "row 2024-03-25T05.*infinity"),
        (CLEAN * np.nan, "0 sample"),
        (CLEAN[:0], "empty"),
    ],
)
def test_what_cannot_be_read_is_named(series, message):
    with pytest.raises(ValueError, match=message):
        fitted(series)


def test_later_times_must_be_of_the_same_kind():
    later = CLEAN.shift(200, freq="h")
    with pytest.raises(ValueError, match="time zone"):
        fitted(CLEAN).update(later.tz_localize("UTC"))
    with pytest.raises(ValueError, match="fitted on numbers"):
        fitted(VALUES).update(later)
    weekdays = CLEAN.set_axis(pd.bdate_range("2024-01-01", periods=200))
    with pytest.raises(ValueError, match="weekend"):
        fitted(weekdays).update(pd.Series([1.0], pd.to_datetime(["2024-10-05"])))


EXPORT = "timestamp,bytes\n" + "".join(f"{t},{1000 + round(v)}\n" for t, v in CLEAN.items())


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + EXPORT.replace("\n", "\r\n"),
        EXPORT.replace("timestamp,bytes", " Heure , Débit "),
        EXPORT.replace(",", " , "),
        EXPORT.replace("\n", ",\n"),
        EXPORT.replace("\n", "\n,\n\n", 5) + ",\n",
    ],
)
def test_an_export_as_people_save_it(saved):
    clean, found = (fitted(pd.read_csv(io.StringIO(text))) for text in (EXPORT, saved))
    assert_series_equal(found.forecast(3), clean.forecast(3), check_names=False)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (EXPORT.replace(",1", ',"1,').replace("\n", '"\n').replace('"', "", 1), "thousands="),
        (EXPORT.replace(",", ";"), "sep="),
        ("Link 7,\n" + EXPORT, "row 0: 'timestamp'"),
        (EXPORT + "Total,123456\n", "row 200: 'Total'"),
    ],
)
def test_an_export_that_was_misread_is_refused(saved, message):
    with pytest.raises(ValueError, match=message):
        fitted(pd.read_csv(io.StringIO(saved)))


@pytest.mark.parametrize(("name", "unit"), [("ts", 1), ("Timestamp (ms)", 1000), ("Zeit", 10**9)])
def test_a_column_of_epoch_numbers_is_the_time_whatever_its_name(name, unit):
    stamps = (1_700_000_000 + 3600 * np.arange(203)) * unit
    forecast = fitted(pd.DataFrame({name: stamps[:200], "v": VALUES})[::-1]).forecast(3)
    assert forecast.index.tolist() == stamps[200:].tolist()
    assert np.allclose(forecast, fitted(VALUES).forecast(3))


@pytest.mark.filterwarnings("ignore:.*raw counter")
def test_a_large_counter_is_no_time():
    counter = 1_700_000_000 + np.cumsum(1000 * VALUES).round()
    assert fitted(pd.DataFrame({"octets": counter, "v": VALUES})).forecast(3).shape == (3, 2)


@pytest.mark.parametrize(
    ("name", "freq", "spelling"),
    [("ds", "D", "%Y%m%d"), ("DateKey", "D", "%Y%m%d"), ("month", "MS", "%Y%m")],
)
def test_dates_written_as_numbers_are_dates(name, freq, spelling):
    times = pd.date_range("2001-01-01", periods=203, freq=freq)
    frame = pd.DataFrame({name: times[:200].strftime(spelling).astype(int), "v": VALUES})
    assert fitted(frame).forecast(3).index.tolist() == times[200:].tolist()


def test_links_polled_seconds_apart_share_their_steps():
    times = pd.date_range("2024-01-01", periods=203, freq="5min")
    links = {k: pd.Series(VALUES + k, times[:200] + pd.Timedelta(k, "s")) for k in (0, 7, 15)}
    links[0] = links[0][5:]
    together = pd.DataFrame(
        {k: pd.Series(v.to_numpy(), v.index.floor("min")) for k, v in links.items()}
    )
    forecast = fitted(pd.DataFrame(links)).forecast(3)
    assert forecast.index.floor("min").tolist() == times[200:].tolist()
    assert np.allclose(forecast, fitted(together).forecast(3))


def test_misplaced_times_and_unexpected_inputs_are_named():
    table = pd.DataFrame({"flag": VALUES > 0, "when": pd.date_range("2024-01-01", periods=200)})
    with pytest.raises(ValueError, match="first column of X: move 'when'"):
        SlidingWindowForecaster().fit(table, VALUES)
    with pytest.raises(ValueError, match="fitted without inputs"):
        fitted(VALUES).forecast(3, table)


def test_a_year_column_and_elapsed_times_are_times():
    years = pd.DataFrame({"Year": np.arange(2030, 1830, -1), "v": VALUES})
    assert fitted(years).forecast(2).index.tolist() == [2031, 2032]
    elapsed = pd.to_timedelta(np.arange(202) * 10, "s")
    assert fitted(CLEAN.set_axis(elapsed[:200])).forecast("20s").index.equals(elapsed[200:])


def test_time_column_settles_a_table_with_two():
    table = CLEAN.reset_index().assign(end=CLEAN.index + pd.Timedelta("1h"))
    assert fitted(table, time_column="end").forecast(1).index[0] == pd.Timestamp("2024-04-02 09:00")
    X = pd.DataFrame({"flag": VALUES > 100, "when": CLEAN.index})
    model = SlidingWindowForecaster(Ridge(), time_column="when").fit(X, VALUES)
    assert model.predict(X[50:52]).shape == (2,)


def test_one_later_row_keeps_the_order_of_day_and_month():
    model = fitted(CLEAN.set_axis(CLEAN.index.strftime("%d/%m/%Y %H:%M")))
    model.update(pd.Series([1.0], ["02/04/2024 08:00"]))
    assert model.forecast(1).index[0] == pd.Timestamp("2024-04-02 09:00")


def test_the_days_that_a_spreadsheet_counts_are_dates():
    serial = ((CLEAN.index - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).round(8)
    table = pd.DataFrame({"Date": serial, "v": VALUES})
    assert_same(fitted(table).forecast(3), fitted(CLEAN).forecast(3))
