"""Gaussian-weighted means (Nadaraya-Watson), in tiles that stay in cache.

Rows are measured in bandwidths, so training row x of weight w counts ``w exp(-|q - x|² / 2)`` at
query q. The factor ``exp(-|q|² / 2)`` cancels in a mean, which leaves the exponent

    q·x + (log w - |x|² / 2),

one matrix product of ``[q, 1]`` with the *keys* of `make_keys`. Each query's largest exponent is
subtracted before exponentiating, so its nearest row counts 1 however far away it is.
"""

from typing import NamedTuple

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints

_TILE_SIZE = 2**15
_TILE_WIDTH = 2**11
# Exponents are raised to these: lower ones add nothing, and subnormal results are slow.
_FLOOR = {4: -60.0, 8: -300.0}
# From this many query-row pairs on, exponentials are taken in float32, at a quarter of the cost.
# The exponents stay in float64, so a mean moves by about 1e-7 of the values' spread.
_MANY_PAIRS = 2**24


class KernelMeans(NamedTuple):
    """The result of `kernel_means`, with a row per query.

    Attributes
    ----------
    means : ndarray of shape (n_queries, n_values)
    count : ndarray of shape (n_queries,)
        The sum of the weights over the largest: how many rows the mean rests on.
    peak : ndarray of shape (n_queries,)
        The largest exponent.
    """

    means: Floats
    count: Floats
    peak: Floats


def make_keys(rows: Floats, weight: Floats) -> Floats:
    """Return the array of shape (n_features + 1, n_rows) that stands for the training rows."""
    keys = np.empty((rows.shape[1] + 1, len(rows)))
    keys[:-1] = rows.T
    keys[-1] = np.log(weight) - np.log(weight.max()) - 0.5 * np.einsum("ij,ij->i", rows, rows)
    return keys


def exponents(queries: Floats, keys: Floats, own: Ints | None = None) -> Floats:
    """Return log weights, up to a constant per query. ``queries`` end in a column of ones.

    ``own`` names a key for each query to leave out; numbers out of range leave none out.
    """
    tile = queries @ keys
    if own is not None:
        inside = np.flatnonzero((own >= 0) & (own < keys.shape[1]))
        tile[inside, own[inside]] = -np.inf
    return tile


def exponentiate(tile: Floats, peak: Floats, dtype: type) -> Floats:
    """Return ``exp(tile - peak)`` as ``dtype``, overwriting ``tile``."""
    tile -= peak[:, None]
    with np.errstate(over="ignore", under="ignore"):
        tile = tile.astype(dtype, copy=False)
    tile.clip(_FLOOR[tile.itemsize], 0.0, out=tile)
    return np.exp(tile, out=tile)


def with_ones(rows: Floats) -> Floats:
    """Append a column of ones."""
    padded = np.empty((len(rows), rows.shape[1] + 1), dtype=rows.dtype)
    padded[:, :-1] = rows
    padded[:, -1] = 1.0
    return padded


def kernel_means(
    queries: Floats, keys: Floats, values: Floats, own: Ints | None = None
) -> KernelMeans:
    """Average ``values``, of shape (n_rows, n_values), about each query.

    ``own`` names a row for each query to leave out.
    """
    n_queries, n_rows = len(queries), keys.shape[1]
    dtype = np.float32 if n_queries * n_rows >= _MANY_PAIRS else np.float64
    queries = with_ones(queries)
    sums = np.zeros((n_queries, values.shape[1] + 1))
    # Finite, so that a tile in which a query sees only itself subtracts no infinity.
    peak = np.full(n_queries, -1e300)
    for band in row_blocks(n_rows, 1, max(_TILE_WIDTH, _TILE_SIZE // n_queries)):
        band_keys, band_values = keys[:, band], with_ones(values[band].astype(dtype, copy=False))
        band_sums, earlier = np.empty_like(sums, dtype=dtype), peak.copy()
        for block in row_blocks(n_queries, len(band_values), _TILE_SIZE):
            left_out = None if own is None else own[block] - band.start
            tile = exponents(queries[block], band_keys, left_out)
            top = np.maximum(peak[block], tile.max(axis=1), out=peak[block])
            np.matmul(exponentiate(tile, top, dtype), band_values, out=band_sums[block])
        if band.start:
            sums *= exponentiate(earlier[:, None], peak, np.float64)
        sums += band_sums
    return KernelMeans(sums[:, :-1] / sums[:, -1:], sums[:, -1], peak)


def heaviest_rows(queries: Floats, keys: Floats, n_rows: int) -> tuple[Floats, Ints]:
    """Return the ``n_rows`` largest shares in each query's mean, largest first, and their rows."""
    queries = with_ones(queries)
    shares = np.empty((len(queries), n_rows))
    rows = np.empty(shares.shape, dtype=np.intp)
    for block in row_blocks(len(queries), keys.shape[1], 2**18):
        tile = exponents(queries[block], keys)
        top = np.argpartition(tile, -n_rows, axis=1)[:, -n_rows:]
        order = np.lexsort((top, -np.take_along_axis(tile, top, axis=1)))
        rows[block] = np.take_along_axis(top, order, axis=1)
        tile = exponentiate(tile, tile.max(axis=1), np.float64)
        shares[block] = np.take_along_axis(tile, rows[block], axis=1) / tile.sum(axis=1)[:, None]
    return shares, rows
