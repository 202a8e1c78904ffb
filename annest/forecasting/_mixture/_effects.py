"""The effects of known inputs, holidays and days of the month, by regression.

They are taken out of the history before the experts read it, and added to their forecasts.
"""

from typing import TypedDict

import numpy as np

from annest._types import Floats, Ints
from annest.forecasting._mixture._seasons import week_of
from annest.forecasting._mixture._tables import Tables, median3
from annest.forecasting._model import History

DAY_SECONDS = 86_400
#: Days of the month are tried once the history has seen each this often.
MIN_MONTHS = 4
#: Those days are the last, the last two, the first and the 15th.
N_DAYS = 4
#: The past values of the inputs that are tried, unless the user names some.
AUTO_LAGS = np.arange(1, 13)
#: The latest steps that the regression reads.
MAX_STEPS = 20_000
#: The most terms that one series' regression takes.
MAX_TERMS = 40
#: An effect is a driver times one of these: 1, the usual value at that point of the season, or the
#: distance from there to the usual Sunday's.
PLAIN, USUAL, SUNDAY = range(3)


class Effects(TypedDict):
    """A fitted regression."""

    #: The seasons that usual values follow, and whether days of the month are among the drivers.
    seasons: list[int]
    monthly: bool
    #: The inputs' lags, their means, and the quintiles at which their effects may bend.
    lags: Ints
    means: Floats
    knots: Floats
    #: Series x factors x drivers. The first driver is the holidays.
    coefficients: Floats


def fit_effects(history: History, seasons: list[int], lags: Ints | str) -> Effects:
    """Choose and size each series' effects."""
    steps, step_seconds = np.arange(len(history))[-MAX_STEPS:], history.calendar.step_seconds or 0
    inputs = [
        c[~np.isnan(c)] if np.isfinite(c).any() else [0] for c in history.inputs[: len(history)].T
    ]
    effects = Effects(
        seasons=seasons,
        monthly=MIN_MONTHS * 30 * DAY_SECONDS / len(steps) <= step_seconds <= DAY_SECONDS,
        lags=AUTO_LAGS if isinstance(lags, str) else lags,
        means=np.array([np.mean(column) for column in inputs]),
        knots=np.array([np.quantile(column, [0.2, 0.4, 0.6, 0.8]) for column in inputs]),
        coefficients=np.empty(0),
    )
    drivers = _drivers(effects, history, steps)
    coefficients: Floats = np.zeros((history.values.shape[1], 3, drivers.shape[1]))
    if not drivers[:, 0].any():
        coefficients[:, SUNDAY, 0] = 1  # Until one has been seen, a holiday is like a Sunday.
    # Lagged and bent inputs only add, and only a holiday can be like a Sunday.
    tried = np.tile(np.ptp(drivers, axis=0) > 0, (3, 1))
    tried[USUAL, 1 + N_DAYS + len(inputs) :] = tried[SUNDAY, 1:] = False
    factor, driver = np.nonzero(tried)
    memory = sorted({1, 2, *(s + k for s in seasons[:2] for k in (0, 1) if 4 * s < len(steps))})
    for series in range(len(coefficients) if tried.any() else 0):
        values = history.values[:, [series]]
        terms = _factors(effects, history, values, steps, steps)[factor, 0] * drivers.T[driver]
        coefficients[series][tried] = _regress(terms, values[steps, 0], memory)
    effects["coefficients"] = coefficients
    effects["monthly"] = bool(coefficients[:, :, 1 : 1 + N_DAYS].any())
    return effects


def effect_sizes(
    effects: Effects, history: History, series: slice, origins: Ints, steps: Ints
) -> Floats:
    """Return the effects at ``steps``, as known at ``origins``: steps x series."""
    values = history.values[:, series]
    coefficients = effects["coefficients"][series]
    coefficients = np.pad(coefficients, [(0, values.shape[1] - len(coefficients)), (0, 0), (0, 0)])
    sizes = coefficients.swapaxes(0, 1) @ _drivers(effects, history, steps).T
    if not sizes[USUAL:].any():
        return np.asarray(sizes[PLAIN].T)
    return np.asarray(np.sum(sizes * _factors(effects, history, values, origins, steps), axis=0).T)


def _drivers(effects: Effects, history: History, steps: Ints) -> Floats:
    """Return steps x drivers: holidays, days of the month, and inputs lagged and bent."""
    dates = history.calendar.at(steps)
    days = np.zeros((len(steps), N_DAYS))
    if dates.day is not None and effects["monthly"]:
        # A month's first and last days are those that have data, such as working days.
        per_day = _per_day(history)
        nearby = [history.calendar.at(steps + k * per_day).day for k in (-1, 1, 2)]
        month, before, after, later = np.array([dates.day, *nearby], "M8[D]").astype("M8[M]")
        middle = dates.day - month.astype("M8[D]").astype(np.int64) == 14
        days = np.stack([month != after, month != later, month != before, middle], axis=1)
    drivers = [dates.holiday[:, None], days]
    if len(means := effects["means"]):
        at = [np.maximum(steps - lag, 0) for lag in (0, *effects["lags"])]
        lagged = [np.nan_to_num(history.inputs.take(s, axis=0, mode="clip") - means) for s in at]
        drivers += lagged + [np.maximum(lagged[0] + means - knot, 0) for knot in effects["knots"].T]
    return np.hstack(drivers, dtype=float)


def _per_day(history: History) -> int:
    calendar = history.calendar
    return 1 if calendar.step_seconds == DAY_SECONDS else min(calendar.seasons, default=1)


def _factors(
    effects: Effects, history: History, values: Floats, origins: Ints, steps: Ints
) -> Floats:
    """Return 3 x series x steps: what `PLAIN`, `USUAL` and `SUNDAY` stand for."""
    raw, season = Tables(values, effects["seasons"]), week_of(effects["seasons"])
    filled, first = raw.values.reshape(-1, raw.width), raw.first[:, None] % raw.width

    def usual(steps: Ints) -> Floats:
        latest = origins - (origins - steps - 1) % season
        return median3(*(filled[:, np.maximum(latest - k * season, 0)] for k in range(3)))

    day, now = history.calendar.at(steps).day, usual(steps)
    sunday = now
    if day is not None and season == 7 * _per_day(history):
        sunday = usual(steps + (3 - day) % 7 * _per_day(history))  # Day 3 was a Sunday.
    factors = np.stack([np.ones_like(now), now, sunday - now])
    factors[USUAL:, origins < first] = 0  # The series has not begun.
    return factors


def _regress(terms: Floats, values: Floats, memory: list[int]) -> Floats:
    """Return the terms' coefficients, most of them zero (Cochrane and Orcutt's method).

    What the terms leave is a series with trends and seasons, not noise. So both sides are passed
    through an autoregression of it, on the lags ``memory``, which is refitted a few times.
    """
    coefficients: Floats = np.zeros(len(terms))
    size = np.fmax.reduce(np.abs(values))
    term_sizes = np.abs(terms).max(axis=1) + 1e-300
    table = np.vstack([terms / term_sizes[:, None], values / (size or 1)])
    table[:-1] -= table[:-1].mean(axis=1, keepdims=True)
    steps = np.arange(memory[-1], len(values))
    # After a gap, the latest reading stands in for a missing one.
    known = ~np.isnan(values)
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))
    steps = steps[known[steps] & (steps > known.argmax())]
    if len(steps) < 8 + len(memory):
        return coefficients
    earlier = latest[steps - np.array(memory)[:, None]]
    carried = np.eye(len(memory))[0]  # The first round looks at changes.
    trust = np.ones(len(steps))
    for _ in range(4):
        news = table[:, steps] - sum(c * table[:, e] for c, e in zip(carried, earlier, strict=True))
        news -= np.average(news, axis=1, weights=trust**2, keepdims=True)
        coefficients = _select((news * trust) @ (news * trust).T, len(steps))
        if not coefficients.any():
            break
        residuals = news[-1] - coefficients @ news[:-1]
        # Cauchy weights, so that a glitch on a holiday is not taken for its effect.
        trust = 1 / np.hypot(1, residuals / (4 * np.quantile(np.abs(residuals), 0.8) + 1e-9))
        rest = table[-1] - coefficients @ table[:-1]
        rest -= np.nanmedian(rest)
        carried = np.linalg.lstsq((rest[earlier] * trust).T, rest[steps] * trust)[0]
    return coefficients * (size / term_sizes)


def _select(products: Floats, n_rows: int) -> Floats:
    """Fit the last column on those of the others that plainly help, from their cross products.

    Terms are added greedily while the extended Bayesian information criterion falls.
    """
    left, chosen = products.copy(), list[int]()
    hurdle = np.log(n_rows) + 2 * np.log(len(products)) + 2
    while len(chosen) < min(MAX_TERMS, n_rows // 4):
        variances = left.diagonal()[:-1]
        usable = variances > 1e-9 * products.diagonal()[:-1] + 1e-20
        gains = left[-1, :-1] ** 2 / np.where(usable, variances, np.inf)
        best = int(gains.argmax())
        if gains[best] <= -np.expm1(-hurdle / n_rows) * left[-1, -1] + 1e-13 * products[-1, -1]:
            break
        chosen.append(best)
        left -= np.outer(left[best], left[best] / left[best, best])
    coefficients: Floats = np.zeros(len(products) - 1)
    coefficients[chosen] = np.linalg.solve(products[np.ix_(chosen, chosen)], products[chosen, -1])
    return coefficients
