"""Simulate the total effort of projects whose errors are correlated.

Errors are drawn through a Gaussian copula: each project gets a normal score, partly shared with
the others and partly its own, which is then mapped to its predictive distribution.
"""

import numpy as np
from scipy.special import ndtr

from annest._solvers.blocks import row_blocks
from annest._types import Floats
from annest.effort._model.correction import Correction
from annest.effort._model.distribution import Distribution

# What projects share is worked out exactly for this many, and for the others through these.
_MAX_PIVOTS = 200
# The number of totals to draw. A large portfolio gets fewer, as its total is close to normal.
_MOST_SAMPLES, _FEWEST_SAMPLES, _DRAWS = 20_000, 2000, 10**6
# Efforts are looked up in a table of so many normal scores, up to this far from zero.
_TABLE_SIZE, _FURTHEST = 1024, 3.9


def shared_loadings(model: Correction, X: Floats, variances: Floats, n_errors: int) -> Floats:
    """Return how each project's normal score depends on factors that are common to all."""
    pivots = np.random.default_rng(0).permutation(len(X))[:_MAX_PIVOTS]
    covariance = model.covariance(X, X[pivots])
    values, vectors = np.linalg.eigh(covariance[pivots])
    kept = values > 1e-6 * variances.min()
    loadings = covariance @ (vectors[:, kept] / np.sqrt(values[kept])) / np.sqrt(variances)[:, None]
    # The distribution of errors is itself estimated, and so is off alike for every project.
    share = 1 / (n_errors + 1)
    return np.column_stack([np.sqrt(1 - share) * loadings, np.full(len(X), np.sqrt(share))])


def sample_totals(projects: Distribution, loadings: Floats) -> Floats:
    """Return equally likely totals, the same on every run."""
    rng = np.random.default_rng(0)
    n_pairs = int(np.clip(_DRAWS // len(loadings), _FEWEST_SAMPLES, _MOST_SAMPLES)) // 2
    factors = rng.standard_normal((loadings.shape[1], n_pairs), np.float32)
    own = np.sqrt((1 - np.sum(loadings**2, axis=1, keepdims=True)).clip(min=0)).astype(np.float32)
    grid, step = np.linspace(-_FURTHEST, _FURTHEST, _TABLE_SIZE, retstep=True)
    errors = projects.errors(ndtr(grid))
    totals = np.zeros((2, n_pairs))
    of_inputs = np.random.default_rng(1).standard_normal(n_pairs)
    for rows in row_blocks(len(loadings), n_pairs, 2**17):
        scores = loadings[rows].astype(np.float32) @ factors
        scores += own[rows] * rng.standard_normal(scores.shape, np.float32)
        places = (scores / np.float32(step) + _TABLE_SIZE / 2).clip(0, _TABLE_SIZE - 1)
        places = places.astype(np.intp) + _TABLE_SIZE * np.arange(len(places))[:, None]
        efforts = projects.efforts(rows, errors)
        # Each draw is also used with its sign changed, which halves the cost and steadies the mean.
        for total, table in zip(totals, (efforts, efforts[:, ::-1]), strict=True):
            drawn, (gappy, shifts) = table.take(places), projects.shifts.within(rows)
            if len(gappy):
                # The spread of an unknown input comes from the same few projects as that of errors.
                drawn[gappy] *= _draw(np.exp(shifts), loadings[0, -1], of_inputs, rng)
            total += drawn.sum(axis=0)
    return totals.ravel()


def _draw(values: Floats, loading: float, factor: Floats, rng: np.random.Generator) -> Floats:
    """Draw from each row of sorted values, by normal scores that share a common factor."""
    own = rng.standard_normal((len(values), len(factor)))
    levels = ndtr(loading * factor + np.sqrt(1 - loading**2) * own)
    places = (levels * values.shape[1]).astype(np.intp).clip(max=values.shape[1] - 1)
    return np.take_along_axis(values, places, axis=1)
