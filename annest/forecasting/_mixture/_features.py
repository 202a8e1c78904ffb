"""What the gate reads: how each expert did at earlier origins, and where it stands now.

Everything is measured from the experts' median and in units of their usual error, so it is free
of the series' scale.
"""

from typing import NamedTuple

import numpy as np

from annest._types import Bools, Floats, Ints
from annest.forecasting._mixture._experts import N_EXPERTS, find_echoes, forecast_experts
from annest.forecasting._mixture._tables import Queries, Tables, golden, remedian

#: How far before the origin the targets of the backtests lie, in leads.
AGO = np.array([0, 0.12, 0.3, 0.6, 1.1, 1.7, 2.6, 3.8, 5.7, 8.5, 12.6, 19.3])
#: The backtests whose errors are averaged together. The first three groups split `AGO`. The others
#: aim at the target's point of earlier short and long seasons, and at the latest steps from nearby.
GROUPS = [slice(0, 3), slice(3, 7), slice(7, 12), slice(12, 15), slice(15, 18), slice(18, 20)]
N_BACKTESTS = GROUPS[-1].stop
#: Rows that average the backtests: each group, and then all that have the full lead.
_EACH = np.eye(N_BACKTESTS, dtype=np.float32)
AVERAGES = np.array([_EACH[group].mean(axis=0) for group in [*GROUPS, slice(GROUPS[-1].start)]])
#: A sample of 27 experts from all the families, which is enough to tell what is typical.
PANEL = slice(0, 108, 4)
#: No expert counts as further from the others, or more wrong, than this many usual errors.
FAR = 100.0
#: An error below this many usual errors is only rounding.
EXACT = 1e-4


class Features(NamedTuple):
    """The gate's inputs for some queries, and the units of its outputs."""

    #: Queries x features x experts, and queries x features.
    of_experts: Floats
    of_series: Floats
    #: Queries x experts: their forecasts, as ``(forecast - center) / scale``.
    forecasts: Floats
    center: Floats
    scale: Floats
    #: A row for each query, from `find_echoes`.
    echoes: Ints
    #: Queries x experts: those that made no error in their backtests.
    is_exact: Bools


def describe(tables: Tables, queries: Queries) -> Features:
    """Forecast with every expert, now and at earlier origins, and sum that up for the gate."""
    targets, leads = _backtests(tables, queries)
    lasts = np.vstack([queries.last, np.maximum(targets - leads, queries.first)]).ravel()
    firsts = np.tile(queries.first, N_BACKTESTS + 1)
    both = queries._replace(
        first=firsts, last=lasts, age=lasts - firsts + 1, lead=np.append(queries.lead, leads)
    )
    echoes = find_echoes(tables, queries)
    experts = forecast_experts(tables, both, np.tile(echoes, N_BACKTESTS + 1))
    experts = experts.reshape(N_EXPERTS, N_BACKTESTS + 1, -1)
    center = np.sort(experts[:, 0].T, axis=1)[:, N_EXPERTS // 2]
    actual = tables.values.take(targets)
    usual = remedian(np.abs(actual - experts[PANEL, 1:]))
    scale = _scale(tables, queries, usual, remedian(np.abs(experts[PANEL, 0] - center)), center)

    forecasts = standardize(experts[:, 0], center, scale)
    errors = standardize(experts[:, 1:], actual, scale)
    sizes = np.abs(errors)
    losses = np.log(AVERAGES @ sizes + 0.03)
    typical = losses.mean(axis=0)
    # Errors relative to the usual one at each target, so that no single target decides.
    relative = np.log(sizes + 0.2 * standardize(usual, 0.0, scale) + 0.01)
    relative = AVERAGES[-1:] @ (relative - relative.mean(axis=0))
    away = np.arcsinh(forecasts)[:, None]
    biases = np.arcsinh(AVERAGES[[0, 3, 4, 5, 6]] @ errors)
    # How far it would have paid to move from the others towards this expert: a regression slope.
    consensus = remedian(errors[PANEL])
    apart = (errors - consensus).clip(-4, 4)
    pull = -(AVERAGES[-1:] @ (apart * consensus.clip(-4, 4))) / (AVERAGES[-1:] @ apart**2 + 0.1)
    skill = [2 * (losses - typical), 2 * relative, np.abs(away), biases, 2 * pull, pull * away]
    of_experts = np.hstack([away, *skill])

    of_series = [
        typical,
        np.arcsinh(consensus),
        np.log(np.sort(np.abs(consensus), axis=0)[[2, 6, 10, 14, 17, 19]] + 0.03),
        np.arcsinh(standardize(_landmarks(tables, queries), center, scale)),
        np.log(standardize(_roughness(tables, queries), 0.0, scale) + 0.01) / 2,
        _timing(queries, leads[0]),
    ]
    # Backtests from the first quarter of the history had too little to go on to be exact.
    is_early = 4 * both.age.reshape(N_BACKTESTS + 1, -1)[1:] < queries.age
    is_exact = np.all((sizes < EXACT) | is_early, axis=1) & (queries.age >= N_BACKTESTS)
    return Features(
        np.ascontiguousarray(of_experts.T),
        np.vstack(of_series, dtype=np.float32).T,
        forecasts.T,
        center,
        scale,
        echoes.T,
        is_exact.T,
    )


def concatenate(parts: list[Features]) -> Features:
    """Join the features of several blocks of queries."""
    return Features(*map(np.concatenate, zip(*parts, strict=True)))


def standardize(values: Floats, center: Floats | float, scale: Floats) -> Floats:
    """Return values in the gate's units and precision."""
    with np.errstate(over="ignore"):
        apart = values - center
        apart *= 1 / scale
        return apart.astype(np.float32).clip(-FAR, FAR)


def _backtests(tables: Tables, queries: Queries) -> tuple[Ints, Ints]:
    """Return the targets and leads of earlier forecasts like each of these: backtests x queries."""
    _, last, age, lead, short, long = queries
    tested = np.clip(age // 3, 1, lead)
    near = np.minimum(max(short // 12, 1), tested)
    apart = AGO[:, None] * np.maximum(tested, short / 6) + np.arange(len(AGO))[:, None]
    ago = [apart.astype(np.intp)]
    ago += [-lead % season + season * np.arange(3)[:, None] for season in (short, long)]
    ago.append(near * np.arange(2)[:, None])
    leads = np.repeat([tested, near], [GROUPS[-1].start, 2], axis=0)

    # A backtest should have a season behind it. One that would not is wrapped round to the end.
    warm_up = np.where(age > 2 * long, long, np.minimum(short, age // 3))
    targets = tables.latest.take(last - np.vstack(ago) % np.maximum(age - tested - warm_up, 1))
    return targets, leads


def _scale(
    tables: Tables, queries: Queries, usual: Floats, disagreement: Floats, center: Floats
) -> Floats:
    """Return the unit of each query: between the usual error and the experts' disagreement."""
    # The two largest errors may be glitches.
    error = np.minimum(usual, 3 * np.sort(usual, axis=0)[-3]).mean(axis=0)
    change = tables.change(queries, queries.last, np.minimum(queries.age, 4 * queries.long))
    scale = 0.5 * (error + disagreement) + 0.02 * change
    # A series that mostly stands still has only its rare events to give it a scale. Each makes two
    # moves, and their size is averaged in square roots, so that one glitch counts for little.
    moves = tables.moves(queries, queries.last, queries.age)
    size = (2 * tables.spikes(queries, queries.last, queries.age) / (moves + 1e-12)) ** 2
    unit: Floats = np.maximum(scale, (moves < 0.5) * size / 10) + 1e-12 * np.abs(center) + 1e-300
    return unit


def _landmarks(tables: Tables, queries: Queries) -> Floats:
    """Return levels to compare a forecast with: zero, the latest path, and the range of values."""
    last, age = queries.last, queries.age
    width = np.maximum(np.minimum(queries.lead, age // 8) // 4, 1)
    spans = np.array([1, 1, 2, 4, 8, 16])[:, None] * width
    path = tables.level(queries, last - np.cumsum(spans, axis=0) + spans, spans)
    ago = (np.minimum(age, 4 * queries.long + queries.lead)[:, None] * golden(64)).astype(np.intp)
    sample = np.sort(tables.values.take(last[:, None] - ago), axis=1).T
    return np.vstack([np.zeros(len(last)), path, sample[[0, 6, 16, 32, 47, 57, 61, 63]]])


def _roughness(tables: Tables, queries: Queries) -> Floats:
    """Return the usual change in a step, and the weight of spikes, lately and in the long run."""
    spans = np.array([4, queries.short + 12, queries.long + 24, 8 * queries.long + 200])[:, None]
    change = tables.change(queries, queries.last, spans)
    spikes = tables.spikes(queries, queries.last, spans[1:])
    return np.vstack([change, 30 * spikes**2])


def _timing(queries: Queries, tested: Ints) -> Floats:
    """Compare the lead, the seasons and the length of the history, on scales of about 1."""
    lead, short, long = np.broadcast_arrays(*queries[3:])
    age = np.minimum(queries.age, 30 * long + 3 * lead)
    ratios = [lead, short, long, lead / short, lead / long, lead / tested, age / long, age / lead]
    phases = [(lead - 1) % season / season for season in (short, long)]
    return np.vstack([np.log(ratios).clip(-6, 7) / 2, *phases, 2 / lead, 4 / queries.age])
