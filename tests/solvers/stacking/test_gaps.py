import numpy as np
from numpy.testing import assert_allclose

from annest._solvers.stacking.gaps import fill_gaps, learn_precision


def related_columns(n_factors, noise):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(200, n_factors)) @ rng.normal(size=(n_factors, 8))
    Z += noise * rng.normal(size=Z.shape)
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    return Z, np.where(rng.random(Z.shape) < 0.15, np.nan, Z)


def test_gaps_get_their_conditional_means():
    Z, gappy = related_columns(3, 0.5)
    covariance = np.cov(Z.T)
    for row, filled in zip(gappy, fill_gaps(gappy, np.linalg.inv(covariance)), strict=True):
        known = ~np.isnan(row)
        slow = covariance[:, known] @ np.linalg.solve(covariance[known][:, known], row[known])
        assert_allclose(filled, slow, atol=1e-9)


def test_related_columns_fill_each_other_and_unrelated_ones_do_no_harm():
    for n_factors, noise, limit in [(2, 0.01, 0.1), (1, 100, 1.1)]:
        Z, gappy = related_columns(n_factors, noise)
        errors = (fill_gaps(gappy, learn_precision(gappy)) - Z)[np.isnan(gappy)]
        assert errors.std() < limit
