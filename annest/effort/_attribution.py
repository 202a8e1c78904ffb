"""Share an estimate out among its inputs, and find the past projects most like a new one.

``estimate`` maps rows of numbers to log effort, and each of ``blocks`` lists one input's columns.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from annest._solvers.blocks import row_blocks
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

_N_ORDERS = 8
_N_PROBES = 100  # Past projects from which an input's influence is judged.
_LEAST_INFLUENCE = 0.02  # Even an input that does not move the estimate tells projects apart.


def shapley_values(
    estimate: Callable[[Floats], Floats], rows: Floats, typical: Floats, blocks: Sequence[Ints]
) -> Floats:
    """Return each input's share of ``estimate(rows) - estimate(typical)``.

    The typical project is turned into each row one input at a time, and the steps are averaged over
    several orders. They always add up. Each order is also taken backwards, which makes the shares
    Shapley's exactly if inputs interact in pairs at most.
    """
    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(blocks)) for _ in range(_N_ORDERS)]
    orders += [order[::-1] for order in orders]
    shares = np.zeros((len(rows), len(blocks)))
    for part in row_blocks(len(rows), len(orders) * len(typical), 2**20):
        targets = rows[part]
        current = np.tile(typical, (len(orders), len(targets), 1))
        level = np.full(current.shape[:2], estimate(typical[None])[0])
        for step in np.transpose(orders):
            before = current.copy()
            for walk, index in zip(current, step, strict=True):
                walk[:, blocks[index]] = targets[:, blocks[index]]
            moved, gains = (current != before).any(axis=2), np.zeros_like(level)
            if moved.any():
                gains[moved] = estimate(current[moved]) - level[moved]
            level += gains
            np.add.at(shares[part].T, step, gains)
    return shares / len(orders)


def nearest(
    estimate: Callable[[Floats], Floats],
    rows: Floats,
    history: Floats,
    typical: Floats,
    blocks: Sequence[Ints],
    n_nearest: int,
) -> Ints:
    """Return the positions of each row's nearest past projects, nearest first.

    An input counts by how far it moves the estimate of a typical project over its past values.
    """
    probes = history[spread_rows(len(history), _N_PROBES)]
    metric = np.zeros(len(typical))
    for block in blocks:
        if np.ptp(history[:, block], axis=0).any():
            varied = np.tile(typical, (len(probes), 1))
            varied[:, block] = probes[:, block]
            influence = estimate(varied).std() + _LEAST_INFLUENCE
            metric[block] = influence / history[:, block].std(axis=0).sum()
    past, n_nearest = np.ascontiguousarray(history * metric), min(n_nearest, len(history))
    found = np.empty((len(rows), n_nearest), dtype=np.intp)
    for part in row_blocks(len(rows), len(past)):
        distances = cdist(rows[part] * metric, past, "cityblock")
        for rank in range(n_nearest):
            found[part, rank] = distances.argmin(axis=1)
            distances[np.arange(len(distances)), found[part, rank]] = np.inf
    return found
