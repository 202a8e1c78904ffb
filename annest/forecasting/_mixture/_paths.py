"""Paths from quantiles: a Gaussian copula with the dependence that past errors show.

A path's *score* at a step says how high it lies among that step's quantiles, on a normal scale.
Scores are sums of processes that forget at different rates. Each series gets the blend of them
that matches its own past errors, and their shocks are correlated across series as those were.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import nnls

from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints
from annest.forecasting._mixture._tables import golden
from annest.forecasting._model import History

#: A series' own correlations count fully beside the fleet's once it has this many past forecasts.
POOLING = 8


def backtest_plan(history: History, reach: int, budget: int) -> tuple[Ints, Ints]:
    """Choose past origins, and steps ahead below ``reach``, for about ``budget`` forecasts."""
    # Pairs of neighbours show the short memory of errors, and their spread shows the long.
    spread = np.linspace(0, 1, 16) ** 1.5 * (reach - 1)
    steps = np.unique(np.add.outer(spread.astype(np.intp), [0, 1]).clip(max=reach - 1))
    count = int(np.clip(budget // (len(steps) * history.values.shape[1]), 4, 64))
    latest = len(history) - reach
    earliest = max(latest // 3, latest - 2 * count * reach)
    return np.unique(latest - (golden(count) * (latest - earliest)).astype(np.intp)), steps


def normal_scores(actual: Floats, quantiles: Floats) -> Floats:
    """Score past values against their 10%, 50% and 90% quantiles. A missing one scores 0."""
    low, median, high = np.moveaxis(quantiles, -1, 0)
    error = actual - median
    width = np.where(error > 0, high - median, median - low) / 1.28
    # Where most values are alike the quantiles almost meet, and a slight error must not look large.
    width += 0.1 * np.nan_to_num(np.abs(error)).mean(axis=(0, 1))
    # Squashing brings heavy tails near to normal ones.
    scores: Floats = 3 * np.tanh(error / (3 * width + 1e-300))
    return np.nan_to_num(scores)


def draw_scores(
    past: Floats,
    past_leads: Ints,
    leads: Ints,
    near: Floats,
    n_paths: int,
    rng: np.random.Generator,
) -> Iterator[tuple[slice, Floats]]:
    """Yield standard normal scores a block of leads at a time: leads x series x paths.

    ``past`` is origins x ``past_leads`` x series. ``near`` (leads x series) is the share of each
    lead's variance that is like theirs. The rest, which only far leads have, is uncertain growth.
    """
    reach = int(past_leads[-1])
    shares = _shares(past, _clocks(past_leads, reach))
    slow_clock = 0.15 * np.log(leads)  # Doubling the lead leaves a correlation of 0.9.
    clocks = np.vstack([_clocks(leads, reach), slow_clock])
    keeps = np.exp(-np.diff(clocks, prepend=-np.inf)).T[:, :, None, None]

    # Across series, the first two processes go as single scores do, and the slower ones as the mean
    # scores of whole forecasts. Those are few, so the first kind steadies them.
    n_origins, _, n_series = past.shape
    fast, means = _loadings(past.reshape(-1, n_series)), _loadings(past.mean(axis=1))
    slow = _loadings(np.hstack([fast * POOLING**0.5, means * n_origins**0.5]).T)
    state = np.zeros((len(clocks), n_series, n_paths))
    for block in row_blocks(len(leads), state.size, 2**18):
        count = block.stop - block.start
        parts = [(fast, (count, 2)), (slow, (count, len(clocks) - 2))]
        states = np.hstack([_shocks(*part, n_paths, rng) for part in parts])
        states *= np.sqrt(1 - keeps[block] ** 2)
        for keep, shock in zip(keeps[block], states, strict=True):
            shock += keep * state
            state = shock
        variances = np.hstack([shares * near[block, None], 1 - near[block, None]])
        yield block, np.einsum("lks,lksp->lsp", np.sqrt(variances), states)


def _clocks(leads: Ints, reach: int) -> Floats:
    """Return processes x leads, such that two leads correlate by exp(-their distance).

    The processes are noise, three with memories up to a third of ``reach``, and a random walk.
    The last hardly forgets: it is the error in the level itself.
    """
    memories = np.append(0.01, np.geomspace(1.5, max(reach / 3, 6), 3))
    return np.vstack([leads / memories[:, None], 0.5 * np.log(leads), 0.02 * np.log(leads)])


def _shares(past: Floats, clocks: Floats) -> Floats:
    """Return processes x series: the shares of variance that fit the past scores' correlations."""
    kernels = np.exp(-np.abs(clocks[:, :, None] - clocks[:, None])).reshape(len(clocks), -1).T
    products = (past.T @ past.T.mT).reshape(past.shape[2], -1) / len(past)
    own = len(past) / (len(past) + POOLING)
    products = own * products + (1 - own) * products.mean(axis=0)
    shares = np.array([nnls(kernels, row)[0] for row in products]).T
    shares[0] += 1e-9  # With no past errors at all, scores are independent.
    return np.asarray(shares / shares.sum(axis=0))


def _loadings(scores: Floats) -> Floats:
    """Return series x factors, whose product with itself is the correlation of the columns."""
    factors = np.linalg.qr(scores, mode="r").T
    return np.asarray(factors / (np.linalg.norm(factors, axis=1, keepdims=True) + 1e-12))


def _shocks(
    loadings: Floats, shape: tuple[int, int], n_paths: int, rng: np.random.Generator
) -> Floats:
    """Draw ``shape`` x series x paths. A series with no past errors goes its own way."""
    shocks = loadings @ rng.standard_normal((*shape, loadings.shape[1], n_paths))
    unknown = ~loadings.any(axis=1)
    shocks[:, :, unknown] = rng.standard_normal((*shape, unknown.sum(), n_paths))
    return np.asarray(shocks)
