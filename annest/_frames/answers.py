"""Hand answers back in the caller's kind of frame."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from annest._frames.times import Times

type Keys = Mapping[Any, Times | NDArray[Any] | Sequence[Any]]


def make_frame(
    library: str, values: NDArray[Any], columns: Sequence[Any], keys: Keys | None = None
) -> Any:
    """Label an array of rows x columns as a frame of a `Frame.library`, unless that is numpy.

    The ``keys`` tell the rows apart, as times and the names of series do. They are the index in
    pandas, and the first columns elsewhere.
    """
    if library == "numpy":
        return values
    labels = [make_labels(library, name, key) for name, key in (keys or {}).items()]
    if library == "pandas":
        index = pd.MultiIndex.from_arrays(labels) if len(labels) > 1 else next(iter(labels), None)
        return pd.DataFrame(values, index, list(columns))
    names = [str(name) for name in (*(keys or {}), *columns)]
    if len(set(names)) < len(names):
        raise ValueError(f"The answer would have two columns of one name, among {names}.")
    cells = [*labels, *(values.T.tolist() if values.dtype == object else values.T)]
    return nw.from_dict(dict(zip(names, cells, strict=True)), backend=_backend(library)).to_native()


def make_labels(library: str, name: Any, key: Times | NDArray[Any] | Sequence[Any]) -> Any:
    """Return times or other labels: as an index for pandas, else as a series or an array."""
    if not isinstance(key, Times):
        if library == "pandas":
            return pd.Index(key, name=name, tupleize_cols=False)
        cells = key.tolist() if isinstance(key, np.ndarray) and key.dtype.kind in "OU" else key
        return key if library == "numpy" else _series(name, cells, library).to_native()
    unit, zone, period = key.type["unit"], key.type["zone"], key.type["period"]
    stamps = np.round(key.ticks).astype("timedelta64[us]") + np.datetime64(0, "us")
    if library == "numpy":
        return stamps.astype(f"datetime64[{unit}]")
    if library == "pandas":
        index = pd.DatetimeIndex(stamps, name=name).as_unit("s" if unit == "D" else unit)
        if period:
            return index.to_period(period)
        return index.tz_localize("UTC").tz_convert(zone) if zone else index
    series = _series(name, stamps, library)
    series = series.cast(nw.Date if unit == "D" else nw.Datetime(cast("Any", unit)))
    if zone:
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return series.to_native()


def _backend(library: str) -> Any:
    return nw.Implementation.from_string(library)


def _series(name: Any, cells: Any, library: str) -> nw.Series[Any]:
    return nw.new_series(str(name), cells, backend=_backend(library))


def frame_like(X: Any, values: NDArray[Any], columns: Sequence[Any]) -> Any:
    """Label an array that has a row for each of X's as a frame of X's kind, with X's index."""
    wrapped = nw.from_native(X, allow_series=True, pass_through=True)
    if not isinstance(wrapped, nw.DataFrame | nw.Series | nw.LazyFrame):
        return values
    if wrapped.implementation.is_pandas_like():
        return pd.DataFrame(values, nw.maybe_get_index(wrapped), list(columns))
    return make_frame(str(wrapped.implementation.value), values, columns)
