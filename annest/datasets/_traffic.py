"""Five public series of network traffic."""

import os
from typing import Any, NamedTuple

import numpy as np

from annest._checks import check_option
from annest._display import import_extra
from annest.datasets._download import local_copy

_TSDL = "FinYang/tsdl/56e091544cb81e573ee6db20c6f9cd39c70e6243/data-raw/cortez"
_NAB = "numenta/NAB/ea702d75cc2258d9d7dd35ca8e5e2539d71f3140/data/realAWSCloudwatch"
_PROPHET = "facebook/prophet/181f4479878bea9234973e0fdfd46403657fed34/examples"
_BACKBONE = (
    "Traffic on the UK academic backbone, in a scaled unit. "
    "Credit: Cortez, Rio, Rocha and Sousa; Time Series Data Library (GPL-3)."
)


class _Source(NamedTuple):
    address: str
    sha256: str
    description: str
    clock: tuple[str, str] | None = None  # The start and step of a file that has values only.


_SOURCES = {
    "backbone-5min": _Source(
        f"{_TSDL}/B5M.txt",
        "bb6b142af295afef7297c71e74c5b44b9fb32dd5b7d2c8882beac8e2fe154c56",
        _BACKBONE,
        ("2004-11-19 09:30", "5min"),
    ),
    "backbone-hourly": _Source(
        f"{_TSDL}/B1H.txt",
        "6212fe156df442f49c6373e9ba295d69aa9b24de072f81b2a2c0ed6f555b90a0",
        _BACKBONE,
        ("2004-11-19 09:30", "h"),
    ),
    "backbone-daily": _Source(
        f"{_TSDL}/B1D.txt",
        "15093961a1f80472be7da012d8f3e0b484ab6808917f75fc7d9e3a4b1e634128",
        _BACKBONE,
        ("2004-11-19", "D"),
    ),
    "cloud-server": _Source(
        f"{_NAB}/ec2_network_in_257a54.csv",
        "39104b08f2e0a673b5137eb7681897fcadf0955fedf565740a6a94edc63a81a4",
        "Bytes into a cloud server per five minutes, with a labelled anomaly from 2014-04-14 23:59 "
        "to 2014-04-16 09:29. Credit: Numenta Anomaly Benchmark (MIT).",
    ),
    "wikipedia-daily": _Source(
        f"{_PROPHET}/example_wp_log_R.csv",
        "6be7cee8ce25f97e7bdf30444847e8fd36335c25611195b0bdc20f57ab06944e",
        "The logarithm of daily views of a Wikipedia page. Credit: Prophet (MIT).",
    ),
}


def fetch_traffic(name: str, *, data_home: str | os.PathLike[str] | None = None) -> Any:
    """Load a public traffic series. Needs pandas.

    Parameters
    ----------
    name : str
        One of ``"backbone-5min"``, ``"backbone-hourly"``, ``"backbone-daily"``,
        ``"cloud-server"`` and ``"wikipedia-daily"``.
    data_home : str or path, default=None
        The folder that the file is downloaded to, once. By default ``$ANNEST_DATA``, or else
        ``annest`` in scikit-learn's data home.

    Returns
    -------
    pandas.Series of shape (n_samples,)
        The values in time order, on a ``DatetimeIndex``. Times that the source lacks are absent.
        ``attrs["DESCR"]`` gives the unit and the credit.

    Examples
    --------
    >>> from annest.datasets import fetch_traffic
    >>> len(fetch_traffic("backbone-hourly"))  # doctest: +SKIP
    1657
    """
    check_option("name", name, _SOURCES)
    pandas = import_extra("pandas", "fetch_traffic")
    source = _SOURCES[name]
    path = local_copy(source.address, source.sha256, data_home)
    if source.clock:
        start, step = source.clock
        values = np.loadtxt(path)
        series = pandas.Series(values, pandas.date_range(start, periods=len(values), freq=step))
    else:
        series = pandas.read_csv(path, index_col=0, parse_dates=True).iloc[:, 0].sort_index()
    series = series.rename(name).rename_axis("time")
    series.attrs["DESCR"] = source.description
    return series
