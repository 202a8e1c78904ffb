import numpy as np
import pytest
from scipy.stats import norm

from annest.forecasting._mixture._features import describe
from annest.forecasting._mixture._gate import (
    LEVELS,
    Pass,
    descend,
    interpolate,
    load_prior,
    make_samples,
    pinball,
)
from annest.forecasting._mixture._tables import Tables
from annest.forecasting._mixture._tuning import tuned


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    values = 5 + np.sin(np.arange(300) * np.pi / 6) + rng.normal(0, 0.3, 300)
    tables, origins, series = (
        Tables(values[:, None], [12]),
        np.arange(100, 280, 5),
        np.zeros(36, int),
    )
    ((_, queries),) = tables.ask(series, origins, origins + 3)
    return make_samples(describe(tables, queries), values[origins + 3], np.zeros(36), series)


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


def test_any_level_is_read_off_the_gates():
    wanted = np.array([0.001, 0.025, 0.1, 0.3, 0.5, 0.75, 0.95, 0.999])
    found = interpolate(norm.ppf(LEVELS)[None], wanted[None])[0]
    np.testing.assert_allclose(found, norm.ppf(wanted), atol=0.04)
