"""The estimators inside scikit-learn's own tools, which must get what a plain loop gets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    TimeSeriesSplit,
    cross_validate,
    learning_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from annest import PSOSVR, LMMLPRegressor, SlidingWindowForecaster
from annest.datasets import make_projects, make_traffic
from annest.effort import EffortRegressor
from annest.metrics import SCORERS, mmre, neg_mmre_scorer

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
y = 10 + 2 * X[:, 0] + np.sin(X[:, 1]) + 0.1 * rng.normal(size=60)
WEIGHT, GROUPS = rng.uniform(0.2, 5, 60), np.arange(60) // 5
TRAIN, TEST = np.arange(40), np.arange(40, 60)

# For each regressor, a parameter with a poor value and a good one.
GRIDS = {
    "LMMLPRegressor": ("alpha", 1e4, 0.01),
    "GRNNRegressor": ("bandwidth", 50.0, 0.5),
    "RBFNetworkRegressor": ("alpha", 1e6, 0.01),
    "ELMRegressor": ("alpha", 1e6, 0.01),
    "PSOSVR": ("bounds", {"C": (1e-4, 1e-3)}, None),
}


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def test_a_parallel_search_over_a_pipeline(regressor):
    name, poor, good = GRIDS[type(regressor).__name__]
    pipeline = make_pipeline(FunctionTransformer(np.arcsinh), regressor)
    key = f"{pipeline.steps[1][0]}__{name}"
    search = GridSearchCV(
        pipeline, {key: [poor, good]}, scoring=SCORERS, refit="neg_mmre", cv=[(TRAIN, TEST)]
    )
    search.set_params(n_jobs=2).fit(X, y)
    assert search.best_params_ == {key: good}
    regressor.set_params(**{name: good}).fit(np.arcsinh(X[TRAIN]), y[TRAIN])
    for metric, scorer in SCORERS.items():
        expected = scorer(regressor, np.arcsinh(X[TEST]), y[TEST])
        assert search.cv_results_[f"mean_test_{metric}"][1] == pytest.approx(expected)


def test_a_parallel_search_over_the_automatic_forecaster():
    times, values = np.arange(120)[:, None], make_traffic(120, samples_per_day=6, random_state=0)
    pipeline = make_pipeline(FunctionTransformer(), SlidingWindowForecaster())
    grid, cv = {"slidingwindowforecaster__window": [1, 8]}, TimeSeriesSplit(2, test_size=12)
    search = GridSearchCV(pipeline, grid, scoring=SCORERS, refit=False, cv=cv, n_jobs=2)
    scores = search.fit(times, values).cv_results_["split1_test_neg_mmre"]
    forecast = SlidingWindowForecaster(window=8).fit(values[:108]).forecast(12)
    assert scores[0] < scores[1] == pytest.approx(-mmre(values[108:], forecast))


def test_learning_curve(regressor):
    options = {"cv": [(TRAIN, TEST)], "train_sizes": [10, 40], "scoring": neg_mmre_scorer}
    scores = learning_curve(regressor, X, y, **options)[2][:, 0]
    expected = [-mmre(y[TEST], regressor.fit(X[:n], y[:n]).predict(X[TEST])) for n in (10, 40)]
    assert_allclose(scores, expected)


def test_stacking_with_weights(regressor):
    stack = StackingRegressor([("ours", regressor), ("flat", Ridge(1e9))], cv=2)
    stack.fit(X[TRAIN], y[TRAIN], sample_weight=WEIGHT[TRAIN])
    regressor.fit(X[TRAIN], y[TRAIN], WEIGHT[TRAIN])
    assert_allclose(stack.transform(X)[:, 0], regressor.predict(X))
    assert stack.score(X[TEST], y[TEST]) > 0.7


def test_a_transformed_target(regressor):
    logged = TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp).fit(X, y)
    assert_allclose(logged.predict(X), np.exp(regressor.fit(X, np.log(y)).predict(X)))


def test_successive_halving(regressor):
    name, poor, good = GRIDS[type(regressor).__name__]
    search = HalvingGridSearchCV(regressor, {name: [poor, good]}, factor=2, cv=2, random_state=0)
    search.set_params(scoring=neg_mmre_scorer, error_score="raise").fit(X, y)
    assert (search.n_resources_, search.best_params_) == ([30, 60], {name: good})


def test_inspection_finds_the_true_effects(regressor):
    regressor.fit(X, y)
    first, second, idle = permutation_importance(regressor, X, y, random_state=0).importances_mean
    assert first > second > abs(idle)
    curve = partial_dependence(regressor, X, [0], grid_resolution=5)
    assert np.polyfit(curve["grid_values"][0], curve["average"][0], 1)[0] == pytest.approx(2, 0.15)


@pytest.mark.usefixtures("routing")
def test_weights_are_routed(regressor):
    regressor.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    found = cross_validate(regressor, X, y, cv=[(TRAIN, TEST)], params={"sample_weight": WEIGHT})
    regressor.fit(X[TRAIN], y[TRAIN], WEIGHT[TRAIN])
    assert found["test_score"][0] == pytest.approx(regressor.score(X[TEST], y[TEST], WEIGHT[TEST]))


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize(
    ("model", "data"),
    [
        (PSOSVR(3, max_iter=1, cv=GroupKFold(2), random_state=0), (X, y)),
        (EffortRegressor(point="mean"), make_projects(60, random_state=0)),
    ],
    ids=["PSOSVR", "EffortRegressor"],
)
def test_groups_are_routed(model, data):
    model, (X, y) = clone(model).set_fit_request(groups=True), data
    found = cross_validate(model, X, y, cv=KFold(3), params={"groups": GROUPS})["test_score"]
    model.fit(X[TRAIN], y[TRAIN], groups=GROUPS[TRAIN])
    assert found[-1] == pytest.approx(model.score(X[TEST], y[TEST]))
    assert found[-1] != pytest.approx(
        model.fit(X[TRAIN], y[TRAIN], groups=TRAIN % 7).score(X[TEST], y[TEST])
    )


@pytest.mark.usefixtures("routing")
def test_validation_rows_are_routed_and_transformed():
    network = LMMLPRegressor(5, alpha=0, random_state=0).set_fit_request(X_val=True, y_val=True)
    pipeline = make_pipeline(FunctionTransformer(np.tanh), network, transform_input=["X_val"])
    pipeline.fit(X[TRAIN], y[TRAIN], X_val=X[TEST], y_val=y[TEST])
    direct = clone(network).fit(np.tanh(X[TRAIN]), y[TRAIN], X_val=np.tanh(X[TEST]), y_val=y[TEST])
    assert network.validation_loss_curve_ == direct.validation_loss_curve_ != []


@pytest.mark.usefixtures("routing")
def test_return_std_is_routed():
    network = LMMLPRegressor(3, n_networks=1, random_state=0).set_predict_request(return_std=True)
    pipeline = make_pipeline(FunctionTransformer(), network).fit(X, y)
    assert_allclose(pipeline.predict(X, return_std=True), network.predict(X, return_std=True))
