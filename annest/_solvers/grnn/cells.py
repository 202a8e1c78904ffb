"""Gaussian-weighted means of very many rows, which skip the rows too far away to matter.

The rows are cut into cells, as by a k-d tree. No row of a cell is nearer to a query than the cell's
box is, which bounds the cell's weight. Each query skips its faintest cells for as long as their
bounds add up to a negligible share of the weight that its nearest cell is found to have.
"""

from functools import partial
from typing import TypedDict

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import squared_norms
from annest._solvers.grnn.kernel_mean import (
    LeftOut,
    Neighbourhoods,
    exponentiate,
    exponents,
    neighbourhoods,
    with_ones,
)
from annest._types import Bools, Floats, Ints

# With up to this many rows, every mean is exact.
_MANY_ROWS = 50_000
# Smaller cells skip more rows, but take longer to sort through.
_CELL_ROWS = 512
# The most that skipping may move a mean of values whose spread is one.
_TOLERANCE = 9e-4
# A query whose nearest cell weighs less than this is far from all rows, and gets the exact mean.
_FAINT = 1e-15
# In a cell of up to this radius, in bandwidths, float32 gives the exponents to about 5e-5.
_COMPACT = 20.0


class Cells(TypedDict):
    """Cell i holds the rows ``order[edges[i]:edges[i + 1]]``, between ``low[i]`` and ``high[i]``.

    A query may skip cells whose weight is at most ``negligible`` times that of its nearest.
    """

    order: Ints
    edges: Ints
    low: Floats
    high: Floats
    weight: Floats
    negligible: float


def make_cells(rows: Floats, weight: Floats, values: Floats) -> Cells | None:
    """Halve rows that are in bandwidths, again and again; None if they are too few to repay it."""
    if len(rows) <= _MANY_ROWS:
        return None
    columns = np.ascontiguousarray(rows.T)
    parts: list[Ints] = [np.arange(len(rows))]
    while len(parts[-1]) > _CELL_ROWS:
        parts = [half for part in parts for half in _halves(columns, part)]
    order, edges = np.concatenate(parts), np.cumsum([0, *map(len, parts)])
    ordered = columns.take(order, axis=1)
    return Cells(
        order=order,
        edges=edges,
        low=np.minimum.reduceat(ordered, edges[:-1], axis=1).T,
        high=np.maximum.reduceat(ordered, edges[:-1], axis=1).T,
        weight=np.add.reduceat(weight[order] / weight.max(), edges[:-1]),
        negligible=_TOLERANCE / max(float(np.ptp(values, axis=0).max()), 1.0),
    )


def _halves(columns: Floats, part: Ints) -> tuple[Ints, Ints]:
    """Split rows at the median of the column in which a sample of them varies most."""
    widest = columns[:, part[:: len(part) // 64 + 1]].std(axis=1).argmax()
    middle = len(part) // 2
    ranked = part[np.argpartition(columns[widest].take(part), middle)]
    return ranked[:middle], ranked[middle:]


def nearby(
    queries: Floats, keys: Floats, values: Floats, cells: Cells, own: LeftOut | None = None
) -> Neighbourhoods:
    """Do as `neighbourhoods` does, but over the nearby ``cells`` only."""
    found = Neighbourhoods(np.empty((len(queries), values.shape[1])), *np.empty((2, len(queries))))
    is_faint = np.empty(len(queries), dtype=bool)
    for block in row_blocks(len(queries), len(cells["weight"]), 2**23):
        some, left_out = queries[block], own and own.take(block)
        sums, peak = np.zeros((len(some), values.shape[1] + 1)), np.zeros(len(some))
        add_cells = partial(_add_cells, sums, peak, some, keys, values, cells, left_out)
        bounds = _weight_bounds(some, cells)
        nearest = np.arange(bounds.shape[1]) == bounds.argmax(axis=1)[:, None]
        add_cells(nearest)
        is_faint[block] = faint = sums[:, -1] < _FAINT
        add_cells(_needed(bounds, cells["negligible"] * sums[:, -1]) & ~nearest & ~faint[:, None])
        found.means[block], found.support[block] = sums[:, :-1] / sums[:, -1:], sums[:, -1] / peak
        found.distance[block] = np.sqrt(-2 * np.log(peak))
    if is_faint.any():
        exact = neighbourhoods(queries[is_faint], keys, values, own and own.take(is_faint))
        for part, exact_part in zip(found, exact, strict=True):
            part[is_faint] = exact_part
    return found


def _weight_bounds(queries: Floats, cells: Cells) -> Floats:
    """Return the most that each cell can weigh for each query."""
    low, high = np.ascontiguousarray(cells["low"].T), np.ascontiguousarray(cells["high"].T)
    bounds = np.empty((len(queries), low.shape[1]), dtype=np.float32)
    for block in row_blocks(len(queries), low.shape[1], 2**15):
        squares = np.zeros(bounds[block].shape)
        for at, lows, highs in zip(queries[block].T[:, :, None], low, high, strict=True):
            gap = np.maximum(at, lows)
            np.minimum(gap, highs, out=gap)
            gap -= at
            squares += np.square(gap, out=gap)
        bounds[block] = exponentiate(-0.5 * squares, np.float32) * cells["weight"]
    return bounds


def _needed(bounds: Floats, allowance: Floats) -> Bools:
    """Mark all but the faintest cells, whose bounds add up to each query's allowance at most."""
    rising = np.sort(bounds, axis=1)
    first_needed = np.argmax(rising.cumsum(axis=1) > allowance[:, None], axis=1)
    needed: Bools = bounds >= rising[np.arange(len(bounds)), first_needed, None]
    return needed


def _add_cells(
    sums: Floats,
    peak: Floats,
    queries: Floats,
    keys: Floats,
    values: Floats,
    cells: Cells,
    own: LeftOut | None,
    wanted: Bools,
) -> None:
    """Add the cells that each query wants to its ``sums`` of values and of one, and its peak."""
    wanted = np.ascontiguousarray(wanted.T)
    for cell in np.flatnonzero(wanted.any(axis=1)):
        rows = cells["order"][cells["edges"][cell] : cells["edges"][cell + 1]]
        asking, low, high = np.flatnonzero(wanted[cell]), cells["low"][cell], cells["high"][cell]
        own_keys = keys.take(rows, axis=1)
        places, centre = own_keys[:-1].T, (low + high) / 2
        log_weight = own_keys[-1] + 0.5 * squared_norms(places)
        # About the cell's own centre, the squares are small enough for float32.
        places, asked = places - centre, queries[asking] - centre
        is_compact = max(np.linalg.norm(high - centre), np.abs(asked).max()) <= _COMPACT
        dtype = np.float32 if is_compact else np.float64
        right = np.vstack(
            [places.T, log_weight - 0.5 * squared_norms(places), np.ones(len(rows))], dtype=dtype
        )
        left = np.hstack([with_ones(asked), -0.5 * squared_norms(asked)[:, None]], dtype=dtype)
        own_values = with_ones(values[rows], np.float32)
        for block in row_blocks(len(asking), len(rows), 2**16):
            some = asking[block]
            tile = exponentiate(
                exponents(left[block], right, own and own.take(some, rows)), np.float32
            )
            sums[some] += tile @ own_values
            peak[some] = np.maximum(peak[some], tile.max(axis=1))
