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

#: The longest cycle that a series may have apart from the shared seasons, such as an hourly job.
MAX_RHYTHM = 30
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
FAMILIES = {
    "level": 12,
    "short season": 30,
    "long season": 30,
    "similar past": 16,
    "own rhythm": 4,
    "trend": 20,
}
N_EXPERTS = sum(FAMILIES.values())
#: The two experts that are plain medians of past seasons.
USUAL = [FAMILIES["level"] + 2, FAMILIES["level"] + FAMILIES["short season"] + 2]

#: Makes the ratio of two zeros 1. It is far below the square root of any level.
_TINY = 1e-150


def forecast_experts(tables: Tables, queries: Queries, echoes: Ints) -> Floats:
    """Return experts x queries. ``echoes`` is from `find_echoes`."""
    # A backtest may start before a whole season has passed, and then uses the next shorter.
    short = np.where(queries.age > queries.short, queries.short, 1)
    long = np.where(queries.age > queries.long, queries.long, short)
    by_short = _seasonal(_Analogues.by_season(tables, queries, short))
    by_long = _seasonal(_Analogues.by_season(tables, queries, long))
    echoes = np.where(echoes < queries.age, echoes, short)
    rhythm, back = echoes[0], echoes[1:]
    by_similar = _similar(_Analogues(tables, queries, back, _fold(queries.lead, back)))
    by_rhythm = _rhythmic(_Analogues.by_season(tables, queries, rhythm), by_short["lately mean"])
    trends = _trends(tables, queries, by_short, by_long)
    seasonal = [*by_short.values(), *by_long.values()]
    return np.stack([*_levels(tables, queries), *seasonal, *by_similar, *by_rhythm, *trends])


def find_echoes(tables: Tables, queries: Queries) -> Ints:
    """Return how far back the present has echoes: its own rhythm, then the most similar moments."""
    return np.vstack([_find_rhythm(tables, queries), _find_similar(tables, queries)])


def _find_rhythm(tables: Tables, queries: Queries) -> Ints:
    """Return the lag, from 2 to `MAX_RHYTHM`, at which the latest changes repeat best."""
    ago = np.arange(3 * MAX_RHYTHM)[:, None]
    changes = np.diff(tables.values.take(np.maximum(queries.last - ago, queries.first)), axis=0)
    changes = np.copysign(np.sqrt(np.abs(changes)), changes)  # No single spike should decide.
    matches = [(changes[lag:] * changes[:-lag]).sum(axis=0) for lag in range(2, MAX_RHYTHM + 1)]
    return np.asarray(2 + np.argmax(matches, axis=0))


def _find_similar(tables: Tables, queries: Queries) -> Ints:
    """Return how far back the moments most like the present lie: analogues x queries, best first.

    The candidates are whole seasons ago, and a little either side, for cycles that slip.
    """
    short, long = queries.short, queries.long
    slips = np.array([0, -1, 1, -2, 2, -4, 4, -7, 7][: 9 if short > 48 else 5])[:, None]
    slips *= max(short // 72, 1)
    by_short = np.arange(1, 9) * max(short, 5) + slips
    by_long = np.arange(1, 17) * long + slips[:-2]
    back = np.append(by_long, by_short)
    back = back[(back < queries.age.max()) | (np.arange(len(back)) < N_ANALOGUES), None]

    # Moments are compared by their means over blocks that grow longer into the past.
    width = np.clip(queries.lead // 8, max(short // 48, 1), long // 16 + 1)
    gaps = []
    for ago, span in [(0, 1), (1, 1), (2, 2), (4, 3), (7, 5), (12, 8), (20, 12)]:
        end = queries.last - ago * width
        now = tables.root(queries, end, span * width)
        gaps.append(tables.root(queries, end - back, span * width) - now)
    # A difference of level counts for less than one of shape, since anchoring removes it.
    offset = 0.6 * sum(gaps) / len(gaps)
    distance = np.asarray(sum(np.abs(gap - offset) for gap in gaps))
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
        self.targets = np.minimum(self.then + ahead, queries.last)
        self.plain = tables.values.take(self.targets)
        #: The same, averaged over about two hours of a day, and over about half an hour.
        self.smooth = self.around(self.targets, max(queries.short // 24, 1))
        self.fine = (
            self.around(self.targets, queries.short // 96) if queries.short >= 96 else self.plain
        )
        #: Spans short enough to follow the level within a short season.
        self.now, self.lately = max(queries.short // 60, 2), max(queries.short // 12, 4)

    @classmethod
    def by_season(cls, tables: Tables, queries: Queries, season: Ints) -> _Analogues:
        """Take the same point of the latest seasons."""
        held = np.minimum((queries.age - 1) // season, N_ANALOGUES)
        return cls(tables, queries, season * CYCLES.take(held, 1), _fold(queries.lead, season))

    def around(self, middle: Ints, reach: int) -> Floats:
        """Return means over ``reach`` steps either side, as far as those lie before the origin."""
        ends = np.minimum(middle + reach, self.queries.last)
        return self.tables.level(self.queries, ends, 2 * reach + 1)

    def step(self, ago: Ints | int = 0) -> Floats:
        """Return how far the latest value, or an earlier one, lies above each analogue's."""
        values, first = self.tables.values, self.queries.first
        now, then = (np.maximum(end - ago, first) for end in (self.queries.last, self.then))
        return np.asarray(values.take(now) - values.take(then))

    def rise(self, span: int) -> Floats:
        """Return the same for the mean of the latest steps."""
        level, queries = self.tables.level, self.queries
        return level(queries, queries.last, span) - level(queries, self.then, span)

    def ratio(self, span: int) -> Floats:
        """Return the same as a factor."""
        root, queries = self.tables.root, self.queries
        return _ratio(
            root(queries, queries.last, span), root(queries, self.then, span), limit=MAX_RATIO
        )


def _levels(tables: Tables, queries: Queries) -> list[Floats]:
    """Forecast no change, from the last value and from means and medians of several spans."""
    _, last, age, lead, short, long = queries
    spans: list[Ints | int] = [
        3,
        np.maximum(lead, 6),
        max(short, 2),
        long,
        4 * long + 8 * lead + 60,
    ]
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
    latest = past.tables.values.take(past.queries.last)
    anchored = {
        "plain": plain,
        "smooth": smooth,
        "step": plain + past.step(),
        "smooth step": smooth + (latest - past.around(past.then, max(short // 24, 1))),
        "scaled now": past.fine * past.ratio(past.now),
        "lately": smooth + past.rise(past.lately),
        "scaled short": past.fine * past.ratio(max(short, 6)),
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
    scaled = [past.fine * past.ratio(past.now), past.smooth * past.ratio(2 * past.lately)]
    anchored = [past.fine, past.plain + past.step(), *scaled]
    return [pool for a in anchored for pool in (a[0], median3(*a[:3]), FADING @ a, remedian(a))]


def _rhythmic(past: _Analogues, seasonal: Floats) -> list[Floats]:
    """Forecast from a short cycle, alone and laid on a smooth seasonal forecast."""
    period, last = past.back[0], past.queries.last
    level = past.tables.level(past.queries, last, period)
    shapes = past.plain - past.around(past.targets, MAX_RHYTHM // 2)
    shape = remedian(shapes)
    return [remedian(past.plain), level + shape, seasonal + shape, seasonal + FADING @ shapes]


def _trends(
    tables: Tables, queries: Queries, by_short: dict[str, Floats], by_long: dict[str, Floats]
) -> list[Floats]:
    """Lay linear and compound growth, measured over several spans, on other experts."""
    _, last, age, lead, short, long = queries

    def growth(span: Ints | int, apart: Ints | int) -> tuple[Floats, Floats]:
        """Return the slope and the rate between two spans that end ``apart`` steps apart."""
        gap: Ints = (age - span).clip(1, apart)
        ends = np.stack([last, last - gap])
        levels, roots = tables.level(queries, ends, span), tables.root(queries, ends, span)
        rate: Floats = np.log(_ratio(roots[0], roots[1], limit=MAX_GROWTH))
        return (levels[0] - levels[1]) / gap, rate / gap

    def compound(rate: Floats, steps: Ints) -> Floats:
        factor: Floats = np.exp(np.minimum(rate * steps, np.log(MAX_GROWTH)))
        return factor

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
    for span in 3, long:
        experts.append(tables.level(queries, last, span) + overall * (lead + (span - 1) / 2))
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
    then: Ints = last - long * CYCLES[:3].take(np.minimum((age - 1) // long, N_ANALOGUES), 1)
    later: Ints = then + (lead - beyond_long) + short // 2
    ends = np.stack([later.clip(max=last), then])
    moved = _ratio(*tables.root(queries, ends, short), limit=MAX_RATIO)
    experts.append(by_short["scaled short mean"] * median3(*moved))
    return experts


def _fold(lead: Ints, period: Ints | int) -> Ints:
    """Bring leads into the first period, from 1 to ``period``."""
    return (lead - 1) % period + 1


def _ratio(root: Floats, other_root: Floats, *, limit: float) -> Floats:
    """Return the ratio of two levels from their square roots, within a factor of ``limit``."""
    ratio: Floats = np.clip((root + _TINY) / (other_root + _TINY), limit**-0.5, limit**0.5) ** 2
    return ratio
