"""Tell when a series will pass a threshold: the date by which a link must be upgraded."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy import pandas as pd

from annest._checks import check_memory, check_number, is_auto
from annest._display import Report, Table
from annest._types import Axes, Floats, Ints
from annest.forecasting._bounds import find_bounds
from annest.forecasting._forecaster import SlidingWindowForecaster
from annest.forecasting._growth import growth_paths
from annest.forecasting._plots import time_axes, with_legend
from annest.forecasting._scorer import unwrapped
from annest.forecasting._series import Panel

_N_PATHS = 1000
#: The most values that the forecaster's own paths may hold, and the fewest paths worth drawing.
_MOST_VALUES, _FEWEST_PATHS = 20_000_000, 100
#: Growth is learned from at most this many periods.
_MOST_PERIODS = 1100
_EARLY_MEDIAN_LATE = (0.1, 0.5, 0.9)
_DAYS_PER_YEAR = 365.25


def time_to_threshold(
    fitted: SlidingWindowForecaster,
    threshold: Any,
    *,
    within: Any,
    quantile: float = 0.95,
    period: Any = "auto",
    X: Any = None,
) -> TimeToThreshold:
    """Tell when a quantile of a period's values, such as a week's 95th percentile, first passes.

    Parameters
    ----------
    fitted : SlidingWindowForecaster
        A forecaster fitted on one series or a fleet. Growth shows only in months of history.
    threshold : float, sequence, dict or Series
        One for all series, or one for each: in their order, or by name. One that equals the
        forecaster's upper bound is passed when it is reached.
    within : int, str or timedelta
        How far to look: a count of steps, or a duration such as ``"730D"``.
    quantile : float, default=0.95
        The quantile of each period's values; 1 is the peak.
    period : int, str or timedelta, default="auto"
        Its length. "auto" is a week, or one step if steps are longer. Without dates it is the
        longest season.
    X : table, optional
        The inputs for the steps ahead, if the forecaster was fitted with any.

    Returns
    -------
    TimeToThreshold
        The chance of passing, and when. It prints as a table, most urgent first.

    Examples
    --------
    >>> from annest.datasets import make_traffic
    >>> traffic = make_traffic(24 * 182, growth=0.5, as_frame=True, random_state=0)
    >>> full = time_to_threshold(SlidingWindowForecaster().fit(traffic), 260, within="730D")
    >>> bool(full.probability > 0.9), bool(full.early < full.median < full.late)
    (True, True)
    """
    quantile = check_number("quantile", quantile, at_least=0, at_most=1)
    fitted, _ = unwrapped(fitted, None)
    panel = fitted._panel()
    thresholds, horizon = _thresholds(threshold, panel), panel.n_steps(within, "within")
    length = _period(period, fitted, panel)
    n_past = min(len(panel) // length, _MOST_PERIODS)
    values = _since_live(panel.values, length)[len(panel) - n_past * length :]
    past = _by_period(values, length, quantile)
    # Nothing passes a ceiling, so there it is enough to reach it.
    ceiling = find_bounds(panel.values)[1] if is_auto(fitted.bounds) else _bounds(fitted)[1]
    limits = np.where(thresholds == ceiling, np.nextafter(thresholds, -np.inf), thresholds)

    chances, firsts, bands = [], [], []
    futures = _futures(fitted, past, horizon, length, quantile, X)
    for paths, limit in zip(futures, limits, strict=True):
        passed = paths > limit
        # A path that never passes does so one period beyond the last.
        first = np.where(passed.any(axis=0), passed.argmax(axis=0), len(paths))
        chances.append(np.nan if np.isnan(paths).all() else float(np.mean(first < len(paths))))
        firsts.append(np.quantile(first, _EARLY_MEDIAN_LATE, method="inverted_cdf"))
        bands.append(np.quantile(paths, _EARLY_MEDIAN_LATE, axis=1))

    early, median, late = length * np.transpose(firsts)
    answers = {"probability": chances}
    for name, ahead in {"early": early, "median": median, "late": late}.items():
        answers[name] = _times(panel, ahead, horizon)
    latest = past[-1] if len(past) else thresholds * np.nan
    columns = {"series": panel.names, "latest": latest, "threshold": thresholds, **answers}
    order = np.lexsort([early, np.negative(chances), median])
    return TimeToThreshold(
        **{name: _for_each(panel, values) for name, values in answers.items()},
        _panel=panel,
        _ranked=Table(
            {name: [column[row] for row in order] for name, column in columns.items()},
            f"When the {quantile:g} quantile of {length:,} step(s) first passes the threshold",
        ),
        _thresholds=thresholds,
        _drawn=(length, past, np.array(bands)),
    )


def _thresholds(threshold: Any, panel: Panel) -> Floats:
    names = panel.names
    if hasattr(threshold, "keys"):
        if lacking := [name for name in names if name not in threshold]:
            raise ValueError(f"threshold has no value for the series {lacking}.")
        threshold = [threshold[name] for name in names]
    values = list(threshold) if np.ndim(threshold) else [threshold] * len(names)
    if len(values) != len(names):
        raise ValueError(f"threshold has {len(values)} values, for {len(names)} series.")
    return np.array([check_number("threshold", value) for value in values])


def _period(period: Any, fitted: SlidingWindowForecaster, panel: Panel) -> int:
    if not is_auto(period):
        return panel.n_steps(period, "period")
    if per_year := panel.calendar.steps_per_year:
        return max(1, round(per_year * 7 / _DAYS_PER_YEAR))
    return max(fitted.seasons_, default=1)


def _bounds(fitted: SlidingWindowForecaster) -> Any:
    """Return the bounds that were given, with None for each that was not."""
    return (None, None) if is_auto(fitted.bounds) or fitted.bounds is None else fitted.bounds


def _since_live(values: Floats, length: int) -> Floats:
    """Make missing the zeros before a series went live, if they last for a period or more."""
    first = (np.abs(values) > 0).argmax(axis=0)
    first[first < length] = 0
    return np.where(np.arange(len(values))[:, None] < first, np.nan, values)


def _by_period(values: Floats, length: int, quantile: float) -> Floats:
    """Return each period's quantile; NaN if it has under half of the series' usual readings."""
    periods = values.reshape(-1, length, values.shape[1]).swapaxes(1, 2)
    counts, found = (~np.isnan(periods)).sum(axis=2), np.quantile(periods, quantile, axis=2)
    has_gaps = (counts < length) & (2 * counts > counts.max(axis=0, initial=0))
    found[has_gaps] = np.nanquantile(periods[has_gaps], quantile, axis=1)
    return np.asarray(found)


def _futures(
    fitted: SlidingWindowForecaster,
    past: Floats,
    horizon: int,
    length: int,
    quantile: float,
    X: Any,
) -> Iterator[Floats]:
    """Yield, for each series, the quantile of each coming period: periods x paths."""
    panel, n_periods = fitted._panel(), -(-horizon // length)
    # Without dates, a year is taken to be as long as half the history, or 52 periods.
    steps_per_year = panel.calendar.steps_per_year or max(len(panel) / 2, 52 * length)
    per_year = steps_per_year / length
    if panel.calendar.steps_per_year:
        is_long, cycles = per_year < 367, [per_year * 7 / _DAYS_PER_YEAR, per_year]
    else:
        is_long, cycles = length >= max(fitted.seasons_, default=1), []
    if is_long and len(past) and X is None and not panel.inputs.size:
        check_memory(32.0 * n_periods * _N_PATHS, f"{n_periods:,} periods", "Use a longer period.")
        # In a series that is mostly in use, periods of silence that ended were an outage.
        is_live = np.logical_or.accumulate(past[::-1] > 0)[::-1]
        is_silent = (past == 0) & is_live & (np.sum(past > 0, axis=0) > np.sum(past <= 0, axis=0))
        for paths in growth_paths(
            np.where(is_silent, np.nan, past), n_periods, per_year, cycles, _N_PATHS
        ):
            yield paths.clip(*_bounds(fitted))
        return

    # Inputs, and cycles within a day, need the forecaster's own paths.
    n_series = panel.values.shape[1]
    n_paths = int(np.clip(_MOST_VALUES // (horizon * n_series), _FEWEST_PATHS, _N_PATHS))
    check_memory(
        16.0 * horizon * n_series * n_paths, "These paths", "Use a period of a day or more."
    )
    paths = fitted.model_.paths(
        panel.future(X, horizon), horizon, n_paths, np.random.default_rng(0)
    )
    for series in range(n_series):
        whole, rest = np.split(paths[:, series], [horizon // length * length])
        parts = [whole.reshape(-1, length, n_paths), rest[None]]
        yield np.vstack([np.quantile(part, quantile, axis=1) for part in parts if part.size])


def _times(panel: Panel, ahead: Ints, horizon: int) -> list[Any]:
    """Return the times of steps ahead, with a missing one for each beyond the horizon."""
    times = panel.times(len(panel) + ahead)
    if panel.layout.library == "pandas":
        return list(times.where(ahead < horizon))
    missing = np.nan if panel.layout.time_type is None else None
    return [time if step < horizon else missing for time, step in zip(times, ahead, strict=True)]


def _for_each(panel: Panel, values: list[Any]) -> Any:
    if panel.single:
        return values[0]
    return pd.Series(values, panel.names) if panel.layout.library == "pandas" else np.array(values)


@dataclass(frozen=True, repr=False, eq=False)
class TimeToThreshold(Report):
    """The result of `time_to_threshold`.

    Each attribute is a scalar for one series. For several it has an entry for each, in their
    order: a Series for pandas data, and otherwise an array.

    Attributes
    ----------
    probability : float, Series or ndarray
        The chance that the threshold is passed within the horizon.
    early, median, late : time, Series or ndarray
        The start of the period by which it has been passed with a chance of 10%, 50% and 90%.
        Missing if that is beyond the horizon.
    """

    probability: Any
    early: Any
    median: Any
    late: Any
    _panel: Panel = field(kw_only=True)
    _ranked: Table = field(kw_only=True)
    _thresholds: Floats = field(kw_only=True)
    #: The period's length; past periods x series; and series x (early, median, late) x periods.
    _drawn: tuple[int, Floats, Floats] = field(kw_only=True)

    def plot(self, ax: Axes | None = None, *, series: Any = None) -> Axes:
        """Plot each period's quantile, its projection with an 80% band, and the threshold.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw.
        series : optional
            The name of the series to draw; by default the most urgent.

        Returns
        -------
        matplotlib Axes
        """
        panel, (length, past, bands) = self._panel, self._drawn
        most_urgent = next(iter(self._ranked.columns["series"]))
        column = panel.column(most_urgent if series is None else series)
        low, median, high = bands[column]
        times = panel.grid.times(len(panel) + length * np.arange(-len(past), len(median)))
        before, after = np.split(times, [len(past)])
        ax = time_axes(ax, panel, column)
        ax.plot(before, past[:, column], color="0.25", linewidth=1, label="observed")
        ax.plot(after, median, color="C0", linewidth=1.6, label="projected")
        ax.fill_between(after, low, high, color="C0", alpha=0.2, linewidth=0, label="80% interval")
        ax.axhline(self._thresholds[column], color="C3", linestyle="--", label="threshold")
        return with_legend(ax)

    def _table(self) -> Table:
        return self._ranked
