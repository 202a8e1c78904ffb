"""Paired tests between models, corrected for the number of pairs."""

import numpy as np
from scipy.special import stdtr

from annest._types import Floats, Ints


def paired_p_values(losses: Floats, groups: Ints | None) -> Floats:
    """Return a p-value for each pair of models, from their losses of shape (n_models, n_rows).

    Each pair gets a two-sided paired t-test, in which a group counts as one observation. Holm's
    correction then covers all pairs, since the best model is picked after the results are seen.
    """
    n_models, n_rows = losses.shape
    units = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    first, second = np.triu_indices(n_models, 1)
    raw = np.array(
        [_t_test(losses[i], losses[j], units) for i, j in zip(first, second, strict=True)]
    )
    order = np.argsort(raw)
    corrected = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    p_values = np.ones((n_models, n_models))
    p_values[first[order], second[order]] = p_values[second[order], first[order]] = corrected
    return p_values


def _t_test(one: Floats, other: Floats, units: Ints) -> float:
    n_units = int(units.max()) + 1
    if n_units < 2 or np.allclose(one, other, rtol=1e-9, atol=0):
        return 1.0
    gaps = one - other
    scatter = np.sum(np.bincount(units, gaps - gaps.mean()) ** 2) * n_units / (n_units - 1)
    if scatter == 0:
        return 0.0
    return float(2 * stdtr(n_units - 1, -abs(gaps.sum()) / np.sqrt(scatter)))
