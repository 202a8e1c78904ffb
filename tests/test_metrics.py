import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from annest import metrics
from annest.metrics import SCORERS, make_pred_scorer, mmre, pearson_r, pred, standardized_accuracy

ACTUAL, ESTIMATE = np.random.default_rng(0).uniform(1, 9, (2, 12))
MRE = np.abs(ACTUAL - ESTIMATE) / ACTUAL
EXPECTED = {
    "mmre": MRE.mean(),
    "mdmre": np.median(MRE),
    "pred25": np.mean(MRE <= 0.25),
    "pred50": np.mean(MRE <= 0.5),
    "mae": mean_absolute_error(ACTUAL, ESTIMATE),
    "rmse": root_mean_squared_error(ACTUAL, ESTIMATE),
    "r2": r2_score(ACTUAL, ESTIMATE),
    "pearson_r": np.corrcoef(ACTUAL, ESTIMATE)[0, 1],
    "standardized_accuracy": 1
    - np.abs(ACTUAL - ESTIMATE).mean() / np.abs(ACTUAL[:, None] - ACTUAL).mean(),
}


@pytest.mark.parametrize(("name", "metric"), metrics._resolve(list(EXPECTED)).items())
def test_values_shapes_weights_and_direction(name, metric):
    assert metric(ACTUAL, ESTIMATE) == pytest.approx(EXPECTED[name])
    assert metric(ACTUAL, ESTIMATE[:, None]) == pytest.approx(EXPECTED[name])
    counts = np.arange(12) % 4
    repeated = metric(ACTUAL.repeat(counts), ESTIMATE.repeat(counts))
    assert metric(ACTUAL, ESTIMATE, sample_weight=counts) == pytest.approx(repeated)
    both = metric(np.c_[ACTUAL, ESTIMATE], np.c_[ESTIMATE, ACTUAL])
    assert both == pytest.approx((EXPECTED[name] + metric(ESTIMATE, ACTUAL)) / 2)
    assert metrics._greater_is_better(metric) == (name not in ("mmre", "mdmre", "mae", "rmse"))


def test_known_values():
    assert pred([1.2], [1.5]) == 1.0
    assert standardized_accuracy([1, 2, 4, 8], [2, 2, 4, 8]) == pytest.approx(1 - 0.25 / 2.875)
    assert metrics.mre(ACTUAL[:, None], ESTIMATE).tolist() == MRE.tolist()
    assert np.isnan(pearson_r([1, 2, 3], [0.1] * 3))
    assert np.isnan(standardized_accuracy([3], [4]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mmre([0, 1], [1, 1]), "positive actual values"),
        (lambda: mmre([1, 1], [1]), r"shape \(2,\).*shape \(1,\)"),
        (lambda: mmre([1, 1], [1, np.nan]), "y_pred contains NaN at row 1"),
        (lambda: mmre([], []), "non-empty"),
        (lambda: mmre([1], [1], sample_weight=[-1]), "negative"),
        (lambda: make_pred_scorer(25), "pass 0.25"),
        (lambda: metrics._resolve("neg_mmre"), "Unknown metric 'neg_mmre'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_scorers_follow_scikit_learns_sign():
    X, y = np.zeros((3, 1)), [4.0, 5.0, 10.0]
    model = DummyRegressor(strategy="median").fit(X, y)
    found = {name: scorer(model, X, y) for name, scorer in SCORERS.items()}
    expected = {
        "neg_mmre": -0.25,
        "neg_mdmre": -0.25,
        "neg_rmse": -((26 / 3) ** 0.5),
        "pred25": 2 / 3,
    }
    assert found == pytest.approx(expected)
    assert make_pred_scorer(0.5)(model, X, y) == 1.0


@pytest.mark.parametrize("name", ["mae", "rmse", "mape", "r2", "pearson_r"])
def test_measures_over_gaps_equal_those_of_the_known_cells(name):
    actual, estimate = np.random.default_rng(0).uniform(1, 9, (2, 12, 2, 3))
    actual[[0, 5], 0, 1] = estimate[7, 1, 2] = actual[:, 1, 0] = np.nan
    scores = getattr(metrics._Pairs.skipping_gaps(actual, estimate), name)()
    assert np.isnan(scores[1, 0])
    for cell in [(0, 0), (0, 1), (1, 2)]:
        one, other = actual[:, *cell], estimate[:, *cell]
        known = np.isfinite(one + other)
        assert scores[cell] == pytest.approx(metrics._named(name)(one[known], other[known]))
