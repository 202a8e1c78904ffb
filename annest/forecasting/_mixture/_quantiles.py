"""From tables to quantiles: run the experts and the gate over many queries, in bounded memory."""

from collections.abc import Iterator

import numpy as np

from annest._types import Floats
from annest.forecasting._mixture._experts import USUAL, forecast_experts
from annest.forecasting._mixture._features import Features, describe, standardize
from annest.forecasting._mixture._gate import LEVELS, MEDIAN, Pass, Weights
from annest.forecasting._mixture._tables import Queries, Tables

#: Queries that are described together: enough to hide numpy's overhead, few enough for the cache.
BLOCK = 192
#: A step is gated by itself if its usual value departs from the blend by this many usual errors.
SURPRISE = 4.0


def gated_quantiles(
    weights: Weights, tables: Tables, queries: Queries, density: list[int]
) -> Floats:
    """Return queries x `LEVELS`.

    Where a season has hundreds of steps, neighbouring leads want the same blend. So the gate,
    which costs twenty times as much as the experts, runs at a few leads, the knots, and serves
    those nearby. ``density`` has their count as the lead doubles, and the least in a season.
    """
    per_octave, per_season = density
    widest = max(min(tables.seasons, default=0) // per_season, 1)
    spacing = 2 ** np.log2(np.clip(queries.lead // per_octave, 1, widest)).astype(np.intp)
    leads = queries.lead // spacing * spacing + spacing // 2
    _, first, knot_of = np.unique(
        queries.last * (leads.max() + 1) + leads, return_index=True, return_inverse=True
    )
    knots = queries._replace(lead=leads).take(first)
    quantiles = np.empty((len(leads), len(LEVELS)))
    alone = np.zeros(len(leads), dtype=bool)
    for block, features, gate in _passes(weights, tables, knots):
        places = np.flatnonzero((knot_of >= block.start) & (knot_of < block.stop))
        knot = knot_of[places] - block.start
        center, scale = features.center[knot], features.scale[knot]
        blended = gate.quantiles[knot]
        if spacing[places].max() > 1:
            experts = forecast_experts(tables, queries.take(places), features.echoes.T[:, knot])
            forecasts = standardize(experts, center, scale).T
            moved = gate.blend(forecasts, knot) - blended[:, MEDIAN]
            blended += moved[:, None]
            # A daily job or a sharp edge may fall between two knots.
            usual = forecasts[:, USUAL] - features.forecasts[:, USUAL][knot]
            alone[places] = np.abs(usual - moved[:, None]).max(axis=1) > SURPRISE
        quantiles[places] = center[:, None] + scale[:, None] * blended

    places = np.flatnonzero(alone)
    for block, features, gate in _passes(weights, tables, queries.take(places)):
        center, scale = features.center[:, None], features.scale[:, None]
        quantiles[places[block]] = center + scale * gate.quantiles
    return quantiles


def described(tables: Tables, queries: Queries) -> Iterator[tuple[slice, Features]]:
    """Yield the features of the queries, a block at a time."""
    for start in range(0, len(queries.lead), BLOCK):
        block = slice(start, start + BLOCK)
        yield block, describe(tables, queries.take(block))


def _passes(
    weights: Weights, tables: Tables, queries: Queries
) -> Iterator[tuple[slice, Features, Pass]]:
    for block, features in described(tables, queries):
        yield block, features, Pass(weights, features)
