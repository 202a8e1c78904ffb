import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence, permutation_importance

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor
from annest.inspection import sensitivity

rng = np.random.default_rng(0)
X = np.column_stack([rng.uniform(-2, 2, 80), rng.lognormal(0, 2, 80), rng.normal(900, 9, 80)])
y = 10 * np.sin(X[:, 0]) + np.log(X[:, 1]) + rng.normal(0, 0.2, 80)
Y = np.column_stack([y, X[:, 2] / 1000])


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (LMMLPRegressor((4, 3), n_networks=2, max_iter=20, random_state=0), Y),
        (LMMLPRegressor(3, activation="tanh", n_networks=1, random_state=0), y),
        (GRNNRegressor(0.5), Y),
        (RBFNetworkRegressor(), Y),
        (PSOSVR(3, max_iter=1, random_state=0), y),
        *((ELMRegressor(30, activation=a, random_state=0), Y) for a in ("tanh", "relu", "sine")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_exact_gradients_match_finite_differences(model, target):
    result = sensitivity(model.fit(X, target), X)
    steps = np.diag([1e-5, 1e-5, 1e-4])
    slopes = [(model.predict(X + h) - model.predict(X - h)) / (2 * h.sum()) for h in steps]
    assert_allclose(result.gradients, np.stack(slopes, axis=1), rtol=1e-4, atol=2e-5)
    assert result.importances.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", [LMMLPRegressor, GRNNRegressor, RBFNetworkRegressor, ELMRegressor])
def test_scikit_learn_s_own_tools_work(kind):
    model = kind().fit(X, y)
    importances = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    curve = partial_dependence(model, X, [0], grid_resolution=9)
    assert importances.argmax() == 0
    assert np.corrcoef(curve["average"][0], np.sin(curve["grid_values"][0]))[0, 1] > 0.98


def test_any_smooth_model(formula):
    result = sensitivity(formula(lambda X: np.sin(X[:, 0]) + np.log(X[:, 1])), X)
    expected = np.column_stack([np.cos(X[:, 0]), 1 / X[:, 1], np.zeros(80)])
    assert_allclose(result.gradients, expected, rtol=1e-5)


def test_importances_do_not_depend_on_units(formula):
    rows = np.array([[-1, -1e6], [1, 1e6], [-1, 1e6], [1, -1e6]])
    result = sensitivity(formula(lambda X: X @ [3, -1e-6]), rows)
    assert_allclose(result.effects, [3, 1])
    assert_allclose(result.importances, [0.75, 0.25])


@pytest.mark.parametrize(
    "model",
    [
        ExtraTreesRegressor(10, random_state=0),
        ELMRegressor(activation="threshold", random_state=0),
    ],
    ids=["trees", "threshold units"],
)
def test_models_that_are_flat_between_jumps(model):
    rows = np.random.default_rng(0).uniform(size=(300, 3))
    result = sensitivity(model.fit(rows, rows @ [3, -1, 0]), rows)
    assert_allclose(result.gradients.mean(axis=0), [3, -1, 0], atol=0.3)
    assert result.importances.argsort().tolist() == [2, 1, 0]


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas], ids=["pandas", "polars"])
def test_a_raw_table(lab, pipeline, convert):
    table, _ = lab
    result = sensitivity(pipeline, convert(table))
    assert result.names == list(table.columns)
    assert_allclose(result.gradients[0], [np.nan, 0.5, -2, np.nan, np.nan, np.nan], rtol=1e-6)
    assert np.isnan(result.gradients[3, 1])
    parts = [
        0.5 * table.temperature,
        2 * table.passes,
        6 * (table.catalyst == "Pt"),
        3 * (table.mesh == 40),
    ]
    assert_allclose(result.effects, [0, *map(np.std, parts), 0], rtol=0.1, atol=1e-9)
    assert result.to_frame()["input"].tolist()[0] == "temperature"
    assert result.plot().get_yticklabels()[-1].get_text() == "temperature"


def test_one_row_a_constant_column_and_a_constant_model(formula):
    line = formula(lambda X: X @ [3, 1])
    assert_allclose(sensitivity(line, [[1, 0]]).gradients, [[3, 1]])
    result = sensitivity(line, [[1, 0.1], [2, 0.1], [4, 0.1]])
    assert_allclose(result.gradients[0], [3, 1])
    assert result.importances.tolist() == [1, 0]
    assert not sensitivity(formula(lambda X: np.ones(len(X))), X).importances.any()


def test_the_model_refuses_what_it_cannot_predict():
    with pytest.raises(NotFittedError):
        sensitivity(GRNNRegressor(), X)
    with pytest.raises(ValueError, match="2 features"):
        sensitivity(GRNNRegressor(1.0).fit(X, y), X[:, :2])


def test_a_steep_but_small_response_is_not_overrated(formula):
    result = sensitivity(formula(lambda X: 10 * np.sin(X[:, 0]) + np.log(X[:, 1])), X)
    expected = [np.std(10 * np.sin(X[:, 0])), np.std(np.log(X[:, 1])), 0]
    assert_allclose(result.effects, expected, rtol=0.1, atol=1e-9)


def test_a_smooth_model_plus_steps(formula):
    rows = np.column_stack([np.linspace(0, 1, 200), np.arange(200) % 5])
    stairs = formula(lambda X: X[:, 0] + np.round(50 * X[:, 0]) / 50 + X[:, 1] + np.round(X[:, 1]))
    assert_allclose(sensitivity(stairs, rows).gradients, 2, rtol=0.1)
