"""Both forms of the normal equations, against a Jacobian taken by finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from annest._solvers.mlp import problem as problem_module
from annest._solvers.mlp.network import Layout
from annest._solvers.mlp.problem import Data, Point, Problem
from annest._solvers.mlp.rows_form import RowsForm
from annest._solvers.mlp.weights_form import WeightsForm

SIZES = [(1, 1, 1), (3, 4, 1), (3, 4, 2), (2, 3, 4, 2, 3), (9, 12, 1), (8, 11, 10, 2)]


class Textbook:
    def __init__(self, sizes, activation="tanh", n_rows=17):
        rng = np.random.default_rng(0)
        self.layout = Layout(sizes, activation)
        self.X, self.Y = rng.normal(size=(n_rows, sizes[0])), rng.normal(size=(n_rows, sizes[-1]))
        self.weight, self.output_weight = rng.uniform(0.5, 2, n_rows), rng.uniform(1, 2, sizes[-1])
        self.weights = rng.normal(size=self.layout.n_weights) / 2
        self.penalty = rng.uniform(0.1, 1, self.layout.source[-1] + 1)
        self.residual = self.residuals(self.weights)
        nudges = 1e-6 * np.eye(len(self.weights))
        slopes = [
            self.residuals(self.weights - h) - self.residuals(self.weights + h) for h in nudges
        ]
        self.J = np.transpose(slopes) / 2e-6
        self.hessian = self.J.T @ self.J + np.diag(self.penalty[self.layout.source])

    def residuals(self, weights):
        signal = self.X
        for layer in self.layout.layers(weights):
            total = signal @ layer[:, :-1].T + layer[:, -1]
            signal = np.tanh(total) if self.layout.activation == "tanh" else expit(total)
        return ((self.Y - total) * np.sqrt(np.outer(self.weight, self.output_weight))).ravel()

    def step(self, penalty, damping):
        decay = penalty[self.layout.source]
        matrix = self.J.T @ self.J + np.diag(decay + damping)
        return np.linalg.solve(matrix, self.J.T @ self.residual - decay * self.weights)

    def fast(self, form, dtype=np.float64):
        problem = Problem(Data(self.X, self.Y, self.weight), self.layout, dtype)
        return form(Point(problem, self.weights), self.output_weight)


@pytest.mark.parametrize("form", [WeightsForm, RowsForm])
@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize("sizes", SIZES)
def test_step(form, activation, sizes):
    slow = Textbook(sizes, activation)
    for penalty in (slow.penalty, None):
        expected = slow.step(0 * slow.penalty if penalty is None else penalty, 0.3)
        assert_allclose(slow.fast(form).step(penalty, 0.3), expected, atol=1e-7)
        assert_allclose(slow.fast(form, np.float32).step(penalty, 0.3), expected, atol=1e-3)


@pytest.mark.parametrize("sizes", SIZES)
def test_blocks_add_up_and_may_be_recomputed(sizes, monkeypatch):
    monkeypatch.setattr(problem_module, "BLOCK_RESIDUALS", 50)
    monkeypatch.setattr(problem_module, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(problem_module, "_KEPT_SIZE", 0)
    slow = Textbook(sizes, n_rows=301)
    fast = slow.fast(WeightsForm)
    assert len(fast.point.problem.blocks) > 1
    assert_allclose(fast.step(slow.penalty, 0.3), slow.step(slow.penalty, 0.3), atol=1e-7)
    assert_allclose(fast.point.squared_error @ slow.output_weight, slow.residual @ slow.residual)


def test_sampled_curvature_averages_to_the_whole_over_the_turns(monkeypatch):
    monkeypatch.setattr(problem_module, "BLOCK_RESIDUALS", 100)
    monkeypatch.setattr(problem_module, "_FEWEST_ROWS", 1)
    slow = Textbook((3, 4, 2), n_rows=301)
    whole = slow.fast(WeightsForm)
    parts = [WeightsForm(whole.point, slow.output_weight, 2, turn) for turn in range(3)]
    assert not np.allclose(parts[0].curvature, whole.curvature)
    assert_allclose(np.mean([part.curvature for part in parts], axis=0), whole.curvature)
    assert_allclose(parts[0].gradient, whole.gradient)


@pytest.mark.parametrize("form", [WeightsForm, RowsForm])
@pytest.mark.parametrize("sizes", SIZES)
def test_determined_weights_and_volume(form, sizes):
    slow = Textbook(sizes)
    decay = slow.penalty[slow.layout.source]
    share = 1 - decay * np.diag(np.linalg.inv(slow.hessian))
    counts, log_volume = slow.fast(form).determined(slow.penalty)
    assert_allclose(counts, np.bincount(slow.layout.source, share), atol=1e-6)
    assert_allclose(log_volume, np.linalg.slogdet(slow.hessian / decay)[1])


@pytest.mark.parametrize("form", [WeightsForm, RowsForm])
def test_draws_have_the_posterior_covariance(form):
    slow = Textbook((2, 3, 2))
    draws = slow.fast(form).draw(slow.penalty, 4000, np.random.default_rng(0))
    whitened = draws @ np.linalg.cholesky(slow.hessian)
    assert_allclose(whitened.T @ whitened / len(draws), np.eye(draws.shape[1]), atol=0.08)
