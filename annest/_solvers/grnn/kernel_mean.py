"""Gaussian-weighted means (Nadaraya-Watson), in tiles that stay in cache.

Rows are measured in bandwidths, so training row x of weight w counts ``w exp(-|q - x|² / 2)`` at
query q. The exponent is

    q·x + (log w - |x|² / 2) - |q|² / 2,

of which the first two terms are one matrix product of ``[q, 1]`` with the *keys* of `make_keys`.
The last cancels in a mean, so any number may take its place. `neighbourhoods` takes the query's
largest exponent, so that the nearest row counts 1 however far away it is. `kernel_means` saves the
search for it by keeping |q|² / 2, and hands over the queries whose weights then all but vanish.
"""

from typing import NamedTuple

import numpy as np

from annest._solvers.blocks import row_blocks
from annest._types import Bools, Floats, Ints

# A tile fits a core's own cache, and is too small for BLAS to share between threads at a loss.
_TILE_SIZE, _TILE_WIDTH = 2**15, 2**8
# Exponents are raised to these, by bytes a number: subnormal results are slow.
_FLOOR = {4: -70.0, 8: -300.0}
# From this many query-row pairs on, exponentials are taken in float32, at a quarter of the cost.
_MANY_PAIRS = 2**23
# So are the exponents, for queries this many bandwidths from the origin at most. The product's
# rounding error grows with the square of that, to about 1e-5 here.
_NEAR = 12.0
# Beyond this many, |q|² would swamp the exponents even in float64.
_FAR = 1e4


class Neighbourhoods(NamedTuple):
    """What surrounds each query.

    Attributes
    ----------
    means : ndarray of shape (n_queries, n_values)
    support : ndarray of shape (n_queries,)
        The sum of the weights over the largest: how many rows the mean rests on.
    distance : ndarray of shape (n_queries,)
        How far the heaviest row is; a row of less than the top weight counts as further.
    """

    means: Floats
    support: Floats
    distance: Floats


class LeftOut(NamedTuple):
    """Which training rows each query may not see: those whose label is its ``own``.

    Without ``labels``, a row's label is its number.
    """

    own: Ints
    labels: Ints | None = None

    @classmethod
    def of(cls, rows: Ints, labels: Ints | None) -> LeftOut:
        """Return what the training rows named may not see: themselves and their groups."""
        return cls(rows if labels is None else labels[rows], labels)

    def take(self, queries: Bools | Ints | slice, rows: Ints | slice = slice(0, None)) -> LeftOut:
        """Return the same for some of the queries, and some of the training rows."""
        if self.labels is not None:
            return LeftOut(self.own[queries], self.labels[rows])
        if isinstance(rows, slice):
            return LeftOut(self.own[queries] - rows.start)
        return LeftOut(self.own[queries], rows)

    def hide(self, exponents: Floats) -> None:
        """Give the rows that are left out no weight."""
        if self.labels is not None:
            exponents[self.own[:, None] == self.labels] = -np.inf
        else:
            inside = np.flatnonzero((self.own >= 0) & (self.own < exponents.shape[1]))
            exponents[inside, self.own[inside]] = -np.inf


def make_keys(rows: Floats, weight: Floats) -> Floats:
    """Return the array of shape (n_features + 1, n_rows) that stands for the training rows."""
    keys = np.empty((rows.shape[1] + 1, len(rows)))
    keys[:-1] = rows.T
    keys[-1] = np.log(weight) - np.log(weight.max()) - 0.5 * np.einsum("ij,ij->i", rows, rows)
    return keys


def with_ones(rows: Floats, dtype: type = np.float64) -> Floats:
    """Append a column of ones."""
    padded: Floats = np.empty((len(rows), rows.shape[1] + 1), dtype=dtype)
    padded[:, :-1] = rows
    padded[:, -1] = 1.0
    return padded


def exponents(queries: Floats, keys: Floats, own: LeftOut | None = None) -> Floats:
    """Return log weights, up to a constant per query. ``queries`` come from `with_ones`."""
    tile: Floats = queries @ keys
    if own:
        own.hide(tile)
    return tile


def exponentiate(tile: Floats, dtype: type = np.float64) -> Floats:
    """Return the exponentials, as ``dtype``, of a tile of at most zero; it is overwritten."""
    if tile.dtype != dtype:
        with np.errstate(over="ignore", under="ignore"):
            tile = tile.astype(dtype)
    np.exp(tile.clip(_FLOOR[tile.itemsize], 0.0, out=tile), out=tile)
    return tile


def kernel_means(
    queries: Floats, keys: Floats, values: Floats, own: LeftOut | None = None
) -> Floats:
    """Average ``values``, of shape (n_rows, n_values), about each query, less its ``own`` rows."""
    n_pairs = len(queries) * len(values)
    if n_pairs <= _TILE_SIZE:
        tile = exponents(with_ones(queries), keys, own)
        tile -= tile.max(axis=1, keepdims=True)
        exponentiate(tile)
        means: Floats = tile @ values / tile.sum(axis=1, keepdims=True)
        return means
    if len(queries) < _TILE_SIZE // _TILE_WIDTH:  # Too few to repay copying the keys.
        return neighbourhoods(queries, keys, values, own).means

    dtype = np.float32 if n_pairs >= _MANY_PAIRS else np.float64
    squares = np.einsum("ij,ij->i", queries, queries)
    sums: Floats = np.zeros((len(queries), values.shape[1] + 1))
    near = squares <= _NEAR**2
    for group, precision in (near, dtype), (~near & (squares <= _FAR**2), np.float64):
        if group.any():
            shifted = np.column_stack([with_ones(queries[group]), -0.5 * squares[group]])
            left_out = own and own.take(group)
            sums[group] = _sums(shifted.astype(precision), keys, values, left_out, dtype)

    # The floor must count for nothing beside a query's real weights.
    faint = sums[:, -1] < len(values) * np.exp(_FLOOR[np.dtype(dtype).itemsize] + 25)
    sums[faint, -1] = 1.0
    means = sums[:, :-1] / sums[:, -1:]
    if faint.any():
        left_out = own and own.take(faint)
        means[faint] = neighbourhoods(queries[faint], keys, values, left_out).means
    return means


def _sums(
    queries: Floats, keys: Floats, values: Floats, own: LeftOut | None, dtype: type
) -> Floats:
    """Return the weighted sums of the values and of one. ``queries`` are ``[q, 1, -|q|² / 2]``."""
    sums = np.zeros((len(queries), values.shape[1] + 1))
    band_sums: Floats = np.empty_like(sums, dtype=dtype)
    nowhere = np.append(np.zeros(len(keys) - 1), -1e30)[:, None]
    blocks = row_blocks(len(queries), min(_TILE_WIDTH, len(values)), _TILE_SIZE)
    for band in row_blocks(len(values), 1, _TILE_WIDTH):
        band_values = with_ones(values[band], dtype)
        band_keys = np.ones((len(keys) + 1, len(band_values)), dtype=queries.dtype)
        # Rows far enough out to overflow float32 count for nothing either way.
        band_keys[:-1] = np.where(keys[-1, band] > -1e30, keys[:, band], nowhere)
        for block in blocks:
            left_out = own and own.take(block, band)
            tile = exponentiate(exponents(queries[block], band_keys, left_out), dtype)
            np.matmul(tile, band_values, out=band_sums[block])
        sums += band_sums
    return sums


def neighbourhoods(
    queries: Floats, keys: Floats, values: Floats, own: LeftOut | None = None
) -> Neighbourhoods:
    """Do as `kernel_means` does, at any distance from the rows, and say what each mean rests on."""
    n_queries, n_rows = len(queries), len(values)
    dtype = np.float32 if n_queries * n_rows >= _MANY_PAIRS else np.float64
    padded = with_ones(queries)
    sums = np.zeros((n_queries, values.shape[1] + 1))
    band_sums: Floats = np.empty_like(sums, dtype=dtype)
    # Finite, so that a tile in which a query sees only itself subtracts no infinity.
    peak = np.full(n_queries, -1e300)
    # Maxima along short rows are slow, so these tiles are wider.
    for band in row_blocks(n_rows, 1, max(4 * _TILE_WIDTH, _TILE_SIZE // n_queries)):
        band_values, earlier = with_ones(values[band], dtype), peak.copy()
        for block in row_blocks(n_queries, len(band_values), _TILE_SIZE):
            left_out = own and own.take(block, band)
            tile = exponents(padded[block], keys[:, band], left_out)
            tile -= np.maximum(peak[block], tile.max(axis=1), out=peak[block])[:, None]
            np.matmul(exponentiate(tile, dtype), band_values, out=band_sums[block])
        sums *= exponentiate(earlier - peak)[:, None]
        sums += band_sums
    distance = np.sqrt(np.maximum(np.einsum("ij,ij->i", queries, queries) - 2 * peak, 0))
    return Neighbourhoods(sums[:, :-1] / sums[:, -1:], sums[:, -1], distance)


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
        tile -= tile.max(axis=1, keepdims=True)
        exponentiate(tile)
        shares[block] = np.take_along_axis(tile, rows[block], axis=1) / tile.sum(axis=1)[:, None]
    return shares, rows
