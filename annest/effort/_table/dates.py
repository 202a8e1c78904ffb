"""Find the date on which each project started, and read it as a number of years."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from annest._checks import warn
from annest._frames import Column, Frame, phrase, read_times
from annest._types import Floats

_START_NAME = re.compile(r"start|beg[iau]n|open|creat|kick|initiat|request|submit|approv|d[eé]but")
_END_NAME = re.compile(
    r"\b(end|ende|ended|enddate|fin|due|done|live)\b|finish|deliver|clos|complet|resol|releas"
    r"|deadline|updat|modif|ship|accept|invoic"
)
_DAY, _DAYS_A_YEAR = 86_400e6, 365.25  # A day in microseconds.
# A date further than this many interquartile ranges from the middle half is a slip or a
# placeholder, such as 1900-01-01; unless it is within this many years of it.
_FENCE, _LEAST_FENCE = 5, 10


def find_start_date(dated: Sequence[Column]) -> Column | None:
    """Pick the start among columns of dates: by its name, or else the earliest that is no end."""
    named = [column for column in dated if _START_NAME.search(phrase(column.label))]
    others = [column for column in dated if not _END_NAME.search(phrase(column.label))]
    medians = {}
    for column in [column for column in named if column in others] or others:
        try:
            medians[column] = np.nanmedian(read_times(column).ticks)
        except ValueError as error:
            warn(f"Drift in productivity is not followed, as dates cannot be read. {error}")
    return min(medians, key=medians.__getitem__, default=None)


def learn_dates(column: Column) -> dict[str, Any]:
    """Return the plan for a column of start dates."""
    times = read_times(column)
    years = _years(times.ticks[column.is_filled])
    lower, upper = np.quantile(years, [0.25, 0.75])
    margin = max(_FENCE * (upper - lower), _LEAST_FENCE)
    years = years[(years >= lower - margin) & (years <= upper + margin)]
    return {
        "role": "date",
        "date_order": times.date_order,
        "usual": [float(np.median(years))],
        "latest": float(years.max()),
        "credible": [float(lower - margin), float(upper + margin)],
        # New projects start after the old ones, so the next year does not count as outside.
        "low": float(years.min()),
        "high": float(years.max()) + 1,
        "is_constant": not np.ptp(years),
    }


def start_dates(table: Frame, label: Any, plan: dict[str, Any], *, is_history: bool) -> Column:
    """Return the start dates as text like 2024-03-31.

    A past project without one is taken to be of the usual age, and a new one as recent as any.
    """
    years = np.full(len(table.rows), plan["usual"][0] if is_history else plan["latest"])
    if column := table.find(label):
        given = _years(read_times(column, plan["date_order"]).ticks)
        is_credible = (given >= plan["credible"][0]) & (given <= plan["credible"][1])
        years[is_credible] = given[is_credible]
        if (is_stray := ~is_credible & ~np.isnan(given)).any():
            where = _as_dates(label, table, np.where(is_stray, given, years)).locate(is_stray)
            warn(f"{where} is far from all other dates, and is taken as unknown.")
    return _as_dates(label, table, years)


def _as_dates(label: Any, table: Frame, years: Floats) -> Column:
    days, codes = np.unique(np.round((years - 1970) * _DAYS_A_YEAR), return_inverse=True)
    texts = np.datetime_as_string(days.astype("datetime64[D]"))
    no_numbers = np.full(len(codes), np.nan)
    return Column(label, table.rows, texts[codes], no_numbers, codes, texts.tolist())


def as_years(dates: Column) -> Floats:
    """Return the column of `start_dates` as years, such as 2024.25."""
    return _years(read_times(dates).ticks)


def _years(ticks: Floats) -> Floats:
    years: Floats = 1970 + np.floor(ticks / _DAY) / _DAYS_A_YEAR
    return years
