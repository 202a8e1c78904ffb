from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from annest._solvers.stacking import process
from annest._solvers.stacking.basis import CURVE, LEVEL, LINE, expand, find_basis


@pytest.fixture
def basis(problem):
    return find_basis(problem.X, problem.is_indicator)


def test_numbers_get_curves_and_codes_get_levels(problem, basis):
    features = {kind: set(basis["feature"][basis["kind"] == kind]) for kind in (LINE, CURVE, LEVEL)}
    assert features == {LINE: {0, 1, 2, 3, 4}, CURVE: {0, 1, 2}, LEVEL: {2}}
    at_level = (expand(basis, problem.X) + basis["mean"])[:, basis["kind"] == LEVEL]
    assert_allclose(at_level, problem.X[:, [2]] == np.unique(problem.X[:, 2]), atol=1e-12)


def test_the_gradient_is_that_of_finite_differences(problem, basis):
    block = process.Block.of(problem, basis, np.arange(60))
    point = np.random.default_rng(0).normal(-0.5, 0.3, 4 + len(process._PRIOR_MEAN))

    def evidence(at):
        return process.neg_log_evidence(at, block, problem.variable, basis)

    slow = approx_fprime(point, lambda at: evidence(at)[0], 1e-6)
    assert_allclose(evidence(point)[1], slow, atol=1e-3)


def test_predictions_are_the_textbook_posterior_means(problem, basis, monkeypatch):
    settings = process.Settings(np.full(5, 0.4), np.full(len(basis["kind"]), 0.1), 0.05, 0.02)
    monkeypatch.setattr(process, "_likeliest_settings", lambda *_: settings)
    processes, held_out = process.fit_processes(problem, basis, np.random.default_rng(0))

    r, functions = 0.4 * cdist(problem.X, problem.X), 0.1 * expand(basis, problem.X)
    kernel = 1 + (1 + r) * np.exp(-r) + functions @ functions.T
    noise = 0.05 * (problem.group[:, None] == problem.group) + np.diag(0.02 / problem.weight)
    for train, held in problem.splits():
        dual = np.linalg.solve((kernel + noise)[np.ix_(train, train)], problem.y[train])
        assert_allclose(held_out[held], kernel[np.ix_(held, train)] @ dual, atol=1e-8)
    on_all_rows = kernel @ np.linalg.solve(kernel + noise, problem.y)
    assert_allclose(process.predict_processes(processes, basis, problem.X), on_all_rows, atol=1e-8)


def test_a_fold_s_targets_do_not_reach_its_predictions(problem, basis):
    spoiled = replace(problem, y=np.where(problem.fold == 0, 3.0, problem.y))
    one, other = (
        process.fit_processes(rows, basis, np.random.default_rng(0))[1]
        for rows in (problem, spoiled)
    )
    assert_allclose(one[problem.fold == 0], other[problem.fold == 0], atol=1e-9)
