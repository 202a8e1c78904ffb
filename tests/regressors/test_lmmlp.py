import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import cross_val_predict

from annest import LMMLPRegressor
from annest._solvers.mlp import committee
from annest._solvers.mlp.embedding import find_embedding
from annest._solvers.mlp.evidence import Hyperparameters
from annest._solvers.mlp.initial import nguyen_widrow
from annest.metrics import rmse


def network(hidden=6, **params):
    return LMMLPRegressor(hidden, **{"n_networks": 1, "random_state": 0, **params})


def surface(n_rows=120, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, 2))
    return X, np.sin(X[:, 0]) * X[:, 1] + noise * rng.normal(size=n_rows)


def by_hand(model, X):
    for coef, intercept in zip(model.coefs_, model.intercepts_, strict=True):
        total = X @ coef + intercept
        X = np.tanh(total) if model.activation == "tanh" else expit(total)
    return total


@pytest.mark.parametrize("activation", ["logistic", "tanh"])
@pytest.mark.parametrize("alpha", ["auto", 0.1])
@pytest.mark.parametrize("hidden", [4, (4, 3, 2)])
def test_published_weights_reproduce_a_committee_in_raw_units(activation, alpha, hidden):
    X, y = surface()
    X, Y = X * [1e-3, 50] + [0, 1000], np.column_stack([y, 1e6 - 30 * y**2])
    model = network(hidden, activation=activation, alpha=alpha, n_networks=3, max_iter=40).fit(X, Y)
    assert_allclose(by_hand(model, X), model.predict(X), rtol=1e-9, atol=1e-9)
    assert model.score(X, Y) > 0.8
    sizes = [2, *np.atleast_1d(hidden), 2]
    assert model.n_weights_ == np.dot(np.add(sizes[:-1], 1), sizes[1:])
    assert model.coefs_[0].shape == (2, 3 * sizes[1])


@pytest.mark.parametrize("n_rows", [12, 120], ids=["rows form", "weights form"])
def test_steps_are_those_of_trainlm(n_rows):
    X, y = surface(n_rows)
    start = np.random.default_rng(1).uniform(-0.5, 0.5, 21)

    def unpack(w):
        return [w[:10].reshape(2, 5), w[15:20].reshape(5, 1)], [w[10:15], w[20:]]

    def residuals(w):
        (first, second), (bias, offset) = unpack(w)
        return y - (np.tanh(X @ first + bias) @ second + offset)[:, 0]

    w, mu, losses = start, 1e-3, []
    while len(losses) < 5:
        r = residuals(w)
        J = np.transpose([residuals(w - h) - residuals(w + h) for h in 1e-6 * np.eye(21)]) / 2e-6
        trial = w + np.linalg.solve(J.T @ J + mu * np.eye(21), J.T @ r)
        if np.sum(residuals(trial) ** 2) < r @ r:
            w, mu = trial, mu * 0.1
            losses.append(np.mean(residuals(w) ** 2))
        else:
            mu *= 10

    trainlm = {"alpha": 0, "mu": 1e-3, "mu_dec": 0.1, "mu_inc": 10, "max_iter": 5, "scale": False}
    model = LMMLPRegressor.from_weights(*unpack(start), "tanh", warm_start=True, **trainlm)
    assert_allclose(model.fit(X, y).loss_curve_, losses, rtol=1e-5)
    assert (model.n_iter_, model.stop_reason_) == (5, "max_iter")


def test_a_fixed_penalty_reaches_the_stationary_point_of_the_documented_objective():
    X, y = surface()
    weight = np.random.default_rng(0).uniform(1, 9, len(X))
    model = network(3, alpha=2.0, scale=False, tol=0).fit(X, y, sample_weight=weight)
    hidden = expit(X @ model.coefs_[0] + model.intercepts_[0])
    pull = weight * (y - model.predict(X))
    assert_allclose(hidden.T @ pull, 2.0 * model.coefs_[1][:, 0], atol=1e-4)
    assert abs(pull.sum()) < 1e-4


@pytest.mark.parametrize("n_rows", [200, 700], ids=["float64", "float32 at first"])
def test_exact_data_are_fitted_beyond_float32(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    y = 3 * np.tanh(X @ [0.5, -0.3] + 0.2)
    assert rmse(y, network(1, alpha=0).fit(X, y).predict(X)) < 1e-10


def test_a_failed_factorisation_is_a_rejected_step():
    X, y = [[0, 0], [1, 1], [2, 2]], [0, 1, 2]
    assert_allclose(network(10, alpha=0, mu=1e-20).fit(X, y).predict(X), y, atol=1e-6)


@pytest.mark.parametrize("alpha", [0, "auto"])
def test_contradictory_rows_stop_and_say_why(alpha):
    model = network(alpha=alpha, tol=0).fit([[0], [0]], [0, 1])
    assert model.stop_reason_ in ("mu_max", "evidence")
    assert_allclose(model.predict([[0]]), 0.5, atol=1e-3)


def test_evidence_with_more_weights_than_rows():
    x = np.linspace(0, 3, 10)
    model = network(10).fit(x[:, None], np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 10))
    assert model.n_weights_ == 31
    assert 0 < model.alpha_ < np.inf
    assert 0.02 < model.noise_std_[0] < 0.4
    assert model.n_effective_weights_ < 10


def test_each_output_has_its_own_noise():
    X, y = surface(400, noise=0)
    Y = np.column_stack([y, X[:, 0]]) + np.random.default_rng(1).normal(size=(400, 2)) * [0.02, 1]
    assert_allclose(network(10).fit(X, Y).noise_std_, [0.02, 1], rtol=0.25)


def test_topology_follows_the_data():
    X, y = surface(300)
    line = X @ [1, 2] + np.random.default_rng(1).normal(size=300)
    assert network("auto").fit(X, line).hidden_layer_sizes_ == (1,)
    assert sum(network("auto").fit(X, np.sin(4 * y)).hidden_layer_sizes_) >= 10
    assert network("auto", alpha=0).fit(X, line).hidden_layer_sizes_ == (1,)


def test_useless_inputs_do_little_harm():
    X, y = make_friedman1(2000, 30, noise=1.0, random_state=0)
    model = LMMLPRegressor(random_state=0)
    few, all_ = (
        rmse(y[500:], model.fit(X[:500, :width], y[:500]).predict(X[500:, :width]))
        for width in (5, 30)
    )
    assert all_ < 1.2 * few < 1.5


def test_a_network_of_summed_indicators_widens_to_the_same_function():
    rng = np.random.default_rng(0)
    X = rng.permuted(np.tile(np.eye(30), (4, 1)), axis=0)
    X = np.c_[X[:, :10], rng.normal(size=(120, 2)), X[:, 10:]]
    embedding = find_embedding(X, nguyen_widrow((32, 10, 1), rng))
    narrow = nguyen_widrow((8, 5, 3, 1), rng)
    wide, hyper = embedding.widened(narrow, Hyperparameters.initial(narrow.layout, 120))
    assert_allclose(wide.outputs(X), narrow.outputs(embedding.narrowed(X)), atol=1e-12)
    assert hyper.variance.shape == Hyperparameters.initial(wide.layout, 120).variance.shape
    assert find_embedding(rng.normal(size=X.shape), wide) is None


def test_many_one_hot_levels_are_learned_beside_a_curve():
    X, truth = make_friedman1(1600, 5, random_state=0)
    rng = np.random.default_rng(0)
    level = rng.integers(30, size=len(X))
    X, truth = np.c_[X, np.eye(30)[level]], truth + 2 * np.sin(level)
    model = LMMLPRegressor(random_state=0).fit(X[:600], rng.normal(truth[:600]))
    assert rmse(truth[600:], model.predict(X[600:])) < 0.7
    assert 0 < model.best_iteration_ <= model.n_iter_ == len(model.loss_curve_)


def test_a_few_huge_targets_raise_no_spikes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 10))
    mean = np.exp(0.7 * np.sin(2 * X[:, 0]))
    y = mean * rng.lognormal(-1.125, 1.5, len(X)) * 2 * (rng.random(len(X)) < 0.5)
    model = LMMLPRegressor(random_state=0).fit(X[:400], y[:400])
    assert rmse(mean[400:], model.predict(X[400:])) < 2 * mean.std()


def test_a_small_noisy_table_is_fitted_as_well_as_by_ridge():
    X, y = load_diabetes(return_X_y=True)
    ours = cross_val_predict(LMMLPRegressor(random_state=0), X, y)
    assert rmse(y, ours) < 1.03 * rmse(y, cross_val_predict(BayesianRidge(), X, y))


@pytest.mark.parametrize("params", [{"n_networks": 4}, {"alpha": 0.01}, {"alpha": 0}])
def test_bands_cover_new_rows_and_widen_far_from_the_data(params):
    model = network(**params).fit(*surface(300, noise=0.2))
    X, y = surface(3000, noise=0.2, seed=1)
    mean, std = model.predict(X, return_std=True)
    assert 0.85 < np.mean(np.abs(y - mean) < 1.645 * std) < 0.95
    assert model.predict([[9, -9]], return_std=True)[1] > 2 * np.median(std)


def test_many_rows_are_searched_on_a_sample_and_finished_on_all(monkeypatch):
    monkeypatch.setattr(committee, "_SAMPLE_ROWS", 60)
    X, y = surface(1200, noise=0.3)
    model = network("auto", n_networks=2).fit(X, y)
    X, y = surface(1000, noise=0, seed=1)
    assert rmse(y, model.predict(X)) < 0.08


def test_given_validation_data_pick_the_best_step():
    (X, y), (X_val, y_val) = surface(40, noise=0.5), surface(50, noise=0.5, seed=1)
    model = network(20, alpha=0, n_iter_no_change=4).fit(X, y, X_val=X_val, y_val=y_val)
    curve = model.validation_loss_curve_
    assert model.stop_reason_ == "validation"
    assert np.argmin(curve) == len(curve) - 5 == model.best_iteration_ - 1
    assert len(curve) == len(model.loss_curve_)
    assert_allclose(rmse(y_val, model.predict(X_val)) ** 2, min(curve) * model.y_scale_[0] ** 2)


@pytest.mark.parametrize("alpha", [0, "auto"])
def test_last_validates_on_the_last_rows_given(alpha):
    X, y = surface(100, noise=0.3)
    X[:2], y[:2] = [[-2, -2], [2, 2]], [-4, 4]  # Both fits then see the same ranges.
    settings = {"alpha": alpha, "scale": "minmax", "outliers": "keep"}
    split = network(early_stopping="last", validation_fraction=0.2, **settings)
    given = network(**settings).fit(X[:80], y[:80], X_val=X[80:], y_val=y[80:])
    assert_allclose(split.fit(X, y).predict(X), given.predict(X), atol=1e-8)
    assert_array_equal(split.validation_mask_, np.arange(100) >= 80)
    assert not given.validation_mask_.any()


def test_random_validation_never_splits_twins():
    X, y = surface(60, noise=0.5)
    model = network(20, alpha=0, early_stopping=True)
    once = model.fit(X, y).validation_loss_curve_
    assert_allclose(model.fit(np.tile(X, (2, 1)), np.tile(y, 2)).validation_loss_curve_, once)


def test_an_error_in_the_validation_data_says_so():
    with pytest.raises(ValueError, match=r"X_val.*NaN at row 0"):
        network().fit(*surface(), X_val=[[np.nan, 0]], y_val=[0])


def test_the_evidence_is_not_misled_by_unscaled_data():
    X, y = surface()
    assert network(scale=False).fit(X + 50, 1000 * y).score(X + 50, 1000 * y) > 0.99


def test_early_stopping_on_five_rows_is_refused():
    with pytest.raises(ValueError, match="early_stopping needs at least 2 rows"):
        network(early_stopping=True).fit(*surface(5))


def test_warm_start_goes_on_where_it_stopped():
    X, y = surface()
    whole = network(alpha=0.01, max_iter=10).fit(X, y)
    halves = network(alpha=0.01, max_iter=5, warm_start=True).fit(X, y).fit(X, y)
    assert_allclose(halves.loss_curve_, whole.loss_curve_[5:], rtol=1e-8)
    with pytest.raises(ValueError, match="warm_start=False"):
        halves.set_params(hidden_layer_sizes=9).fit(X, y)


def test_warm_start_adapts_a_committee_to_new_rows():
    model = LMMLPRegressor(n_networks=2, warm_start=True, random_state=0).fit(*surface(60))
    X, y = surface(500, seed=2)
    before, topology = rmse(y, model.predict(X)), model.hidden_layer_sizes_
    assert rmse(y, model.fit(*surface(400, seed=1)).predict(X)) < before
    assert (model.n_networks_, model.hidden_layer_sizes_) == (2, topology)


def test_uniform_start_is_the_stated_range():
    frozen = network(60, alpha=0, init="uniform", scale=False, mu=1e9, max_iter=1).fit(*surface())
    weights = np.concatenate([*frozen.coefs_, *frozen.intercepts_], axis=None)
    assert 0.48 < np.abs(weights).max() < 0.501


def test_from_weights_folds_in_mapminmax():
    rng = np.random.default_rng(0)
    IW, LW, b1, b2 = rng.normal(size=(3, 2)), rng.normal(size=3), rng.normal(size=(3, 1)), 0.3
    X = rng.uniform([0, 10], [4, 30], (9, 2))
    mapped = (X - [0, 10]) / [4, 20] * 2 - 1
    expected = (LW @ np.tanh(IW @ mapped.T + b1) + b2 + 1) / 2 * 600 + 100
    model = LMMLPRegressor.from_weights(
        [IW.T, LW.T], [b1, b2], "tanh", x_range=([0, 10], [4, 30]), y_range=(100, 700)
    )
    assert_allclose(model.predict(X), expected)
    with pytest.raises(ValueError, match="fitted to data"):
        model.predict(X, return_std=True)
    with pytest.raises(ValueError, match="must be transposed"):
        LMMLPRegressor.from_weights([IW, LW], [b1, b2], "tanh")


def test_a_network_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"GiB.*hidden_layer_sizes"):
        network(20_000).fit(*surface(20_000))


@pytest.mark.parametrize(
    "params",
    [
        {"hidden_layer_sizes": ()},
        {"hidden_layer_sizes": (4, 0)},
        {"hidden_layer_sizes": 2.5},
        {"activation": "relu"},
        {"alpha": np.nan},
        {"n_networks": True},
        {"mu_inc": 1},
        {"mu_max": 1e-9},
        {"early_stopping": "first"},
        {"scale": "robust"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        network().set_params(**params).fit(*surface())


def test_progress_shows_only_on_request(capsys):
    network("auto", n_networks=3).fit(*surface(30))
    assert capsys.readouterr() == ("", "")
    network("auto", n_networks=3, verbose=True).fit(*surface(30))
    assert "Networks" in capsys.readouterr().err
