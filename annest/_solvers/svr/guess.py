"""Guess good SVR parameters from kernel ridge regression, whose error has a closed form.

With A = (K + λI)⁻¹, kernel ridge has the coefficients Ay, and misses a row that is left out by
(Ay)ᵢ / Aᵢᵢ. One eigendecomposition of K gives that for every λ. A residual r earns a coefficient
of r / λ there, and one of C in an SVR, so the matching C is a typical residual over λ.
"""

import numpy as np
from scipy.linalg.lapack import dsyevd

from annest._solvers.blas import product
from annest._solvers.gaussian import Distances, gaussian
from annest._solvers.subsample import spread_rows
from annest._solvers.svr.ridge import level_and_unit
from annest._types import Floats

# Six eigendecompositions of this size cost as much as scoring two candidates.
_MAX_ROWS, _N_GAMMAS = 400, 6
_PENALTIES = np.logspace(-7, 2, 28)
# Ridge has no tube to go by. The best width depends on the tails of the noise, so the guesses
# take these shares of the mean error in turn.
_TUBES = (0.5, 1.0, 0.2, 0.75, 0.05, 0.5)


def guess_parameters(X: Floats, y: Floats, low: Floats, high: Floats) -> Floats:
    """Return rows of (C, gamma, epsilon) within the bounds, the most promising first."""
    kept = spread_rows(len(y), _MAX_ROWS)
    level, unit = level_and_unit(y)
    X, y = X[kept], (y[kept] - level) / unit
    distances = Distances(X, product)(X)
    guesses, errors = [], []
    for gamma in np.geomspace(low[1], high[1], 2 * _N_GAMMAS + 1)[1::2]:
        # A constant in the kernel stands in for the intercept.
        values, vectors, _ = dsyevd(gaussian(distances, gamma) + 1)
        inverse = 1 / (values + _PENALTIES[:, None])
        coef = np.einsum("pk,ik->pi", inverse * np.einsum("ik,i->k", vectors, y), vectors)
        missed = coef / np.einsum("pk,ik->pi", inverse, vectors**2)
        error, C = np.sqrt(np.mean(missed**2, axis=1)), unit * np.abs(coef).mean(axis=1)
        best = np.lexsort((error, high[0] < C))[0]
        guesses.append([C[best], gamma, unit * np.abs(missed[best]).mean()])
        errors.append(error[best])
    ranked: Floats = np.array(guesses)[np.argsort(errors, kind="stable")]
    ranked[:, 2] *= _TUBES
    return ranked.clip(low, high)
