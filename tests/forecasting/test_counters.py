import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from annest.forecasting import counter_to_rate

N = 600
SECONDS = 300 * np.arange(N) + np.random.default_rng(0).integers(-20, 20, N)
TIMES = pd.Timestamp("2024-01-01") + pd.to_timedelta(SECONDS, unit="s")


def polled(per_second, bits=64, start=0, seed=1):
    """Return a counter as exact integers, and the true rate before each poll."""
    daily = 1 + 0.3 * np.sin(2 * np.pi * np.arange(1, N) / 288)
    noise = np.random.default_rng(seed).lognormal(0, 0.03, N - 1)
    gains = (per_second * daily * noise * np.diff(SECONDS)).astype(int)
    counts = [(start + total) % 2**bits for total in [0, *gains.cumsum().tolist()]]
    return pd.Series(counts, TIMES, "uint64", "octets"), np.r_[np.nan, gains / np.diff(SECONDS)]


@pytest.mark.parametrize(
    ("per_second", "bits", "start"),
    [(1e5, 32, 0), (9e6, 32, 0), (3, 64, 2**64 - 10**5), (3, 64, 2**63 - 10**5), (1e10, 64, 0)],
)
def test_wraps_are_undone_exactly(per_second, bits, start):
    counts, rates = polled(per_second, bits, start)
    found = counter_to_rate(counts, scale=8)
    assert_allclose(found, 8 * rates, rtol=1e-14)
    assert found.name == "octets"
    assert found.index.equals(TIMES)


@pytest.mark.parametrize("dtype", ["UInt64", "str", "object", "int64"])
def test_large_counters_keep_their_digits_in_any_type(dtype):
    counts, rates = polled(3, start=2**63 - 10**5)
    assert_allclose(counter_to_rate(counts.astype(dtype)), rates, rtol=1e-14)


@pytest.mark.parametrize(
    ("bits", "start"), [(32, 0), (32, 4_000_000_000), (64, 2**63), (64, 10**12)]
)
def test_a_reset_is_one_missing_rate(bits, start):
    counts, rates = polled(1e3, bits, start)
    counts.iloc[200:] -= counts.iloc[200] - 5
    rates[200] = np.nan
    assert_allclose(counter_to_rate(counts), rates)


def test_a_poll_that_reads_zero_once_leaves_no_spike():
    counts, rates = polled(1e6, start=10**14)
    counts.iloc[50], rates[50:52] = 0, np.nan
    assert_allclose(counter_to_rate(counts), rates)


@pytest.mark.parametrize("lost", [np.nan, -1])
def test_the_rate_after_missed_polls_is_the_mean_over_them(lost):
    counts, rates = polled(5e6, 32)  # It wraps every third poll.
    counts = counts.astype(float)
    counts.iloc[100:104] = counts.iloc[300:400] = lost
    found = counter_to_rate(counts)
    assert found.iloc[104] == pytest.approx(
        np.average(rates[100:105], weights=np.diff(SECONDS)[99:104])
    )
    # Nothing tells how often it wrapped in the long gap.
    assert np.flatnonzero(found.isna()).tolist() == [0, *range(100, 104), *range(300, 401)]


def test_rates_above_the_speed_of_the_link_are_missing():
    found = counter_to_rate([0, 10, 20, 5000, 5010], scale=8, max_rate=100)
    assert_allclose(found, [np.nan, 80, 80, np.nan, 80])


def test_counters_with_fractions_reset_but_never_wrap():
    seconds = pl.DataFrame({"timestamp": 1.7e9 + 15 * np.arange(4), "cpu": [0.5, 8.0, 0.1, 3.1]})
    found = counter_to_rate(seconds)
    assert_allclose(found["cpu"], [np.nan, 0.5, np.nan, 0.2])
    assert found["timestamp"].equals(seconds["timestamp"])


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_long_and_wide_tables_agree_in_any_order(read):
    (a, a_rates), (b, b_rates) = polled(2e6, 32), polled(1e9, start=2**60, seed=2)
    wide = pd.DataFrame({"a": a, "b": b}).rename_axis("time").reset_index()
    assert_allclose(counter_to_rate(wide)[["a", "b"]], np.c_[a_rates, b_rates], rtol=1e-14)

    long = wide.melt("time", var_name="link", value_name="octets").sample(frac=1, random_state=0)
    table = read(io.StringIO(long.to_csv(index=False)))
    found = counter_to_rate(table)
    assert type(found) is type(table)
    assert list(found.columns) == ["time", "link", "octets"]
    assert list(found["link"]) == list(long["link"])
    assert_allclose(found["octets"], np.r_[a_rates, b_rates][long.index], rtol=1e-14)


def test_a_repeated_poll_counts_once():
    counts, rates = polled(1e3)
    found = counter_to_rate(pd.concat([counts, counts.iloc[[7]]]))
    assert_allclose(found, [*rates, np.nan])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"width": 16}, "width"), ({"width": 32}, "row 1.*32 bits"), ({"scale": 0}, "scale")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        counter_to_rate([1, 2**40], **options)


@pytest.mark.parametrize(("per_second", "bits", "start"), [(1e6, 64, 10**14), (5e6, 32, 12345)])
@pytest.mark.parametrize(("first", "stop"), [(50, 52), (50, 90), (0, 3), (N - 3, N)])
def test_polls_that_fail_as_zero_are_missing(per_second, bits, start, first, stop):
    counts, rates = polled(per_second, bits, start)
    counts.iloc[first:stop], rates[first : stop + 1] = 0, np.nan
    if bits == 32 and not first:
        counts.iloc[stop:] = (counts.iloc[stop:] - counts.iloc[stop] + 4 * 10**9) % 2**32
    assert_allclose(counter_to_rate(counts), rates)


def test_an_idle_counter_keeps_its_zeros_and_bursts():
    counts = [0] * 9 + [5] * 9 + [900] * 9 + [0] * 9 + [3] * 9
    gains = np.diff(counts, prepend=np.nan)
    assert_allclose(counter_to_rate(counts), np.where(gains < 0, np.nan, gains))


@pytest.mark.parametrize("day", ["2025-03-29", "2025-10-25"])
@pytest.mark.parametrize("jitter", [0, 4])
@pytest.mark.parametrize(("step", "bits"), [(60, 32), (300, 32), (300, 64), (420, 64), (3600, 64)])
def test_rates_across_a_clock_change_are_right_or_missing(day, jitter, step, bits):
    rng, n = np.random.default_rng(0), 2 * 86_400 // step
    seconds = step * np.arange(n) + rng.integers(-jitter, jitter + 1, n)
    gains = (2e6 * rng.lognormal(0, 0.05, n - 1) * np.diff(seconds)).astype(int)
    counts = (10**12 + np.r_[0, gains.cumsum()]) % min(2**bits, 2**62)
    times = pd.Timestamp(day, tz="Europe/Berlin") + pd.to_timedelta(seconds, unit="s")
    rates = np.r_[np.nan, gains / np.diff(seconds)]
    assert_allclose(counter_to_rate(pd.Series(counts, times)), rates)
    found = counter_to_rate(pd.Series(counts, times.tz_localize(None))).to_numpy()
    is_known = ~np.isnan(found)
    assert_allclose(found[is_known], rates[is_known])
    assert np.sum(~is_known) <= 2 * 3600 / step + 5
