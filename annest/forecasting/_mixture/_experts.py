"""The experts: simple forecasts in closed form, for any origin and any lead.

Most are *analogues*: what followed an earlier moment, moved to today's level. An analogue is
chosen three ways (whole short seasons ago, whole long seasons ago, or where the past looks most
like the present), anchored to the present in several ways, and pooled in several. The others are
plain levels, and trends laid on some of the above. None reads another's forecast of the future, so
nothing can run away.
"""

import numpy as np

from annest._types import Floats, Ints
from annest.forecasting._mixture._tables import Queries, Tables, median3, remedian

#: The analogues in each family. Nine suits `remedian`.
N_ANALOGUES = 9
#: How many seasons back each analogue lies (rows), given how many the history holds (columns).
CYCLES = 1 + np.arange(N_ANALOGUES)[:, None] % np.maximum(np.arange(N_ANALOGUES + 1), 1)
#: The weights of the analogues in their mean, which favours the latest or the most alike.
FADING = 0.85 ** np.arange(N_ANALOGUES) / np.sum(0.85 ** np.arange(N_ANALOGUES))
#: An analogue is rescaled by at most this factor, so that an idle spell cannot blow it up.
MAX_RATIO = 6.0
#: Compound growth is followed up to this factor.
MAX_GROWTH = 30.0
#: The families, with their counts of experts, in the order that `forecast_experts` gives them.
FAMILIES = {"level": 12, "short season": 27, "long season": 27, "similar past": 12, "trend": 18}
N_EXPERTS = sum(FAMILIES.values())
#: The two experts that are plain medians of past seasons.
USUAL = [FAMILIES["level"] + 2, FAMILIES["level"] + FAMILIES["short season"] + 2]

#: Makes the ratio of two zeros 1. It is far below the square root of any level.
_TINY = 1e-150


def forecast_experts(tables: Tables, queries: Queries, similar: Ints) -> Floats:
    """Return experts x queries. ``similar`` is from `find_similar`."""
    # A backtest may start before a whole season has passed, and then uses the next shorter.
    short = np.where(queries.age > queries.short, queries.short, 1)
    long = np.where(queries.age > queries.long, queries.long, short)
    by_short = _seasonal(_Analogues.by_season(tables, queries, short))
    by_long = _seasonal(_Analogues.by_season(tables, queries, long))
    back = np.where(similar < queries.age, similar, short)
    by_similar = _similar(_Analogues(tables, queries, back, _fold(queries.lead, back)))
    trends = _trends(tables, queries, by_short, by_long)
    levels = _levels(tables, queries)
    return np.stack([*levels, *by_short.values(), *by_long.values(), *by_similar, *trends])


def find_similar(tables: Tables, queries: Queries) -> Ints:
    """Return how far back the moments most like the present lie: analogues x queries, best first.

    The candidates are whole seasons ago, and a little either side, for cycles that slip.
    """
    short, long = queries.short, queries.long
    slips = np.array([0, -1, 1, -2, 2])[:, None] * max(short // 36, 1)
    by_short = np.arange(1, 11) * max(short, 5) + slips
    by_long = np.arange(1, 13) * long + slips[:3]
    back = np.append(by_long, by_short)[:, None]

    # Moments are compared by their means over blocks that grow longer into the past.
    width = np.clip(queries.lead // 8, max(short // 48, 1), long // 16 + 1)
    gaps = []
    for ago, span in [(0, 1), (1, 1), (2, 2), (4, 3), (7, 5), (12, 8), (20, 12)]:
        end = queries.last - ago * width
        now = tables.root(queries, end, span * width)
        gaps.append(tables.root(queries, end - back, span * width) - now)
    # A difference of level counts for less than one of shape, since anchoring removes it.
    offset = 0.6 * sum(gaps) / len(gaps)
    distance = sum(np.abs(gap - offset) for gap in gaps)
    distance[back >= queries.age] = np.inf
    best = back[np.argsort(distance.T, axis=1, kind="stable")[:, :N_ANALOGUES].T, 0]
    return np.where(best < queries.age, best, best[0])


class _Analogues:
    """What followed some earlier moments, and ways to anchor that to the present.

    ``back`` says how many steps ago those moments were, and ``ahead`` how far after them to look.
    """

    def __init__(self, tables: Tables, queries: Queries, back: Ints, ahead: Ints) -> None:
        self.tables, self.queries, self.back = tables, queries, back
        self.then = np.maximum(queries.last - back, queries.first)
        targets = np.minimum(self.then + ahead, queries.last)
        self.plain = tables.values.take(targets)
        #: The same, averaged with its neighbours in time.
        reach = max(queries.short // 24, 1)
        ends = np.minimum(targets + reach, queries.last)
        self.smooth = tables.level(queries, ends, 2 * reach + 1)
        #: A span short enough to follow the level within a short season.
        self.lately = max(queries.short // 8, 3)

    @classmethod
    def by_season(cls, tables: Tables, queries: Queries, season: Ints) -> _Analogues:
        """Take the same point of the latest seasons."""
        held = np.minimum((queries.age - 1) // season, N_ANALOGUES)
        return cls(tables, queries, season * CYCLES.take(held, 1), _fold(queries.lead, season))

    def step(self, ago: Ints | int = 0) -> Floats:
        """Return how far the latest value, or an earlier one, lies above each analogue's."""
        values, first = self.tables.values, self.queries.first
        now, then = (np.maximum(end - ago, first) for end in (self.queries.last, self.then))
        return values.take(now) - values.take(then)

    def rise(self, span: int) -> Floats:
        """Return the same for the mean of the latest steps."""
        level, queries = self.tables.level, self.queries
        return level(queries, queries.last, span) - level(queries, self.then, span)

    def ratio(self, span: int) -> Floats:
        """Return the same as a factor."""
        root, queries = self.tables.root, self.queries
        return _ratio(root(queries, queries.last, span), root(queries, self.then, span), MAX_RATIO)


def _levels(tables: Tables, queries: Queries) -> list[Floats]:
    """Forecast no change, from the last value and from means and medians of several spans."""
    _, last, age, lead, short, long = queries
    spans = [3, np.maximum(lead, 6), max(short, 2), long, 4 * long + 8 * lead + 60]
    means = [tables.level(queries, last, span) for span in spans]
    medians = []
    for count, span in [(3, 3), (9, 9), (9, 2 * short + 16), (9, long + 27), (27, 5 * long + 81)]:
        ago = np.arange(count)[:, None] * (np.minimum(span, age) / count)
        medians.append(remedian(tables.values.take(last - ago.astype(np.intp))))
    return [tables.values.take(last), tables.clean.take(last), *means, *medians]


def _seasonal(past: _Analogues) -> dict[str, Floats]:
    """Forecast from the same point of earlier seasons."""
    plain, smooth = past.plain, past.smooth
    lead, short, long = past.queries[3:]
    anchored = {
        "plain": plain,
        "smooth": smooth,
        "step": plain + past.step(),
        "lately": smooth + past.rise(past.lately),
        "scaled lately": plain * past.ratio(past.lately),
        "scaled short": plain * past.ratio(max(short, 6)),
        "scaled long": smooth * past.ratio(long),
        "long": plain + past.rise(long),
        # Anchored at the target's point of the short season, such as that hour yesterday.
        "in phase": plain + past.step(-lead % short),
    }
    experts = {}
    for index, (name, analogues) in enumerate(anchored.items()):
        # The latest analogue and the median of the latest three take turns, to halve their cost.
        experts[f"{name} few"] = median3(*analogues[:3]) if index % 2 else analogues[0]
        experts[f"{name} mean"] = FADING @ analogues
        experts[f"{name} median"] = remedian(analogues)
    return experts


def _similar(past: _Analogues) -> list[Floats]:
    """Forecast from the moments that look most like the present."""
    anchored = [past.plain, past.plain + past.step(), past.smooth * past.ratio(past.lately)]
    return [pool for a in anchored for pool in (a[0], median3(*a[:3]), FADING @ a, remedian(a))]


def _trends(
    tables: Tables, queries: Queries, by_short: dict[str, Floats], by_long: dict[str, Floats]
) -> list[Floats]:
    """Lay linear and compound growth, measured over several spans, on other experts."""
    _, last, age, lead, short, long = queries

    def growth(span: Ints | int, apart: Ints | int) -> tuple[Floats, Floats]:
        """Return the slope and the rate between two spans that end ``apart`` steps apart."""
        apart = np.maximum(np.minimum(apart, age - span), 1)
        ends = np.stack([last, last - apart])
        now, then = tables.level(queries, ends, span)
        ratio = _ratio(*tables.root(queries, ends, span), MAX_GROWTH)
        return (now - then) / apart, np.log(ratio) / apart

    def compound(rate: Floats, steps: Ints) -> Floats:
        return np.exp(np.minimum(rate * steps, np.log(MAX_GROWTH)))

    # Means over whole seasons, or values whole seasons apart, show growth free of the cycle.
    whole = np.where(age >= 3 * long // 2, long, short)
    overall, overall_rate = growth(whole * np.maximum(age // (6 * whole), 1), age)
    medium, medium_rate = growth(whole * (lead // (3 * whole) + 1), np.maximum(lead, whole))
    local, _ = growth(short, short * (lead // (2 * short) + 1))
    instant, _ = growth(1, max(short // 12, 1))
    # The median slope of nine stretches ignores a sudden change of level in one of them.
    apart = np.maximum((age - whole) // N_ANALOGUES, 1)
    ends = last - np.arange(N_ANALOGUES + 1)[:, None] * apart
    steady = remedian(-np.diff(tables.level(queries, ends, whole), axis=0)) / apart

    value = tables.values.take(last)
    experts = [value + slope * lead for slope in (overall, medium, local, steady)]
    experts.append(value + instant * np.minimum(lead, max(short // 4, 4)))
    # An analogue already holds the growth up to its own target, within the first season.
    beyond_short, beyond_long = lead - _fold(lead, short), lead - _fold(lead, long)
    for base, beyond in [
        (by_short["scaled short mean"], beyond_short),
        (by_long["long mean"], beyond_long),
    ]:
        experts += [base + slope * beyond for slope in (overall, medium, steady)]
        experts += [base * compound(rate, beyond) for rate in (overall_rate, medium_rate)]
    experts.append(by_short["step few"] + local * beyond_short)
    experts.append(by_long["plain few"] + overall * (beyond_long + long))

    # The short season's shape, moved as the level moved over the same stretch of the long season.
    then = last - long * CYCLES[:3].take(np.minimum((age - 1) // long, N_ANALOGUES), 1)
    ends = np.stack([np.minimum(then + (lead - beyond_long) + short // 2, last), then])
    moved = _ratio(*tables.root(queries, ends, short), MAX_RATIO)
    experts.append(by_short["scaled short mean"] * median3(*moved))
    return experts


def _fold(lead: Ints, period: Ints | int) -> Ints:
    """Bring leads into the first period, from 1 to ``period``."""
    return (lead - 1) % period + 1


def _ratio(root: Floats, other_root: Floats, limit: float) -> Floats:
    """Return the ratio of two levels from their square roots, within a factor of ``limit``."""
    return np.clip((root + _TINY) / (other_root + _TINY), limit**-0.5, limit**0.5) ** 2
