import numpy as np
import pytest
from scipy.stats import norm

from annest.forecasting._mixture._gate import (
    LEVELS,
    Pass,
    descend,
    interpolate,
    load_prior,
    pinball,
)
from annest.forecasting._mixture._tables import Tables
from annest.forecasting._mixture._tuning import make_samples, tuned


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    values = 5 + np.sin(np.arange(300) * np.pi / 6) + rng.normal(0, 0.3, 300)
    origins = np.arange(100, 280, 5)
    return make_samples(Tables(values[:, None], [12]), 0 * origins, origins, origins + 3)


def loss(weights, samples):
    return pinball(Pass(weights, samples).quantiles, samples)[0].sum()


def test_gradients_match_finite_differences(samples):
    weights = {name: array.astype(float) for name, array in load_prior().items()}
    weights["head"][-3:] = 0  # By design, no gradient passes through these three inputs.
    forward = Pass(weights, samples)
    gradient = forward.gradient(pinball(forward.quantiles, samples)[1])
    rng = np.random.default_rng(1)
    for name, array in weights.items():
        step = 1e-7 * rng.normal(size=array.shape)
        up, down = (loss(weights | {name: array + sign * step}, samples) for sign in (1, -1))
        assert (up - down) / 2 == pytest.approx(np.vdot(gradient[name], step), rel=1e-3), name


def test_descent_lowers_the_loss_and_leaves_the_first_weights_alone(samples):
    prior = load_prior()
    *_, weights = descend(prior, iter([samples] * 10), np.full(10, 1e-3))
    assert loss(weights, samples) < 0.9 * loss(prior, samples)
    assert all(np.array_equal(prior[name], array) for name, array in load_prior().items())


def test_one_short_series_is_not_tuned_on():
    prior, values = load_prior(), np.random.default_rng(0).normal(size=(2000, 1))
    assert tuned(prior, Tables(values, []), 12) is prior


def test_tuning_learns_what_many_series_share(monkeypatch):
    monkeypatch.setattr("annest.forecasting._mixture._tuning.MAX_STEPS", 60)
    steps = np.random.default_rng(0).normal(size=(81, 200))
    values = (steps[1:] + 0.9 * steps[:-1] + 2).cumsum(
        axis=0
    )  # Every series climbs, with momentum.
    weights = tuned(load_prior(), Tables(values[:70], []), 12)
    later = make_samples(
        Tables(values, []), np.arange(200), np.full(200, 70), 70 + np.arange(200) % 10
    )
    assert loss(weights, later) < loss(load_prior(), later)


def test_any_level_is_read_off_the_gates():
    wanted = np.array([0.001, 0.025, 0.1, 0.3, 0.5, 0.75, 0.95, 0.999])
    found = interpolate(norm.ppf(LEVELS)[None], wanted[None])[0]
    np.testing.assert_allclose(found, norm.ppf(wanted), atol=0.04)
