import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from annest.effort import AnalogyRegressor, ATLMRegressor, LP4EERegressor

BASELINES = [ATLMRegressor, LP4EERegressor, AnalogyRegressor]


@pytest.fixture
def projects():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "fp": rng.lognormal(5, 1, 50),
            "screens": rng.normal(6, 1.5, 50) ** 2,
            "staff": 30 - rng.exponential(3, 50),
            "os": rng.choice(["linux", "zos", "mac"], 50),
        }
    )
    return X, (6 * X["fp"] + 9 * X["screens"]).to_numpy() * rng.lognormal(0, 0.3, 50)


@pytest.mark.parametrize("baseline", BASELINES)
def test_scikit_learns_checks(baseline):
    check_estimator(baseline(), on_skip=None)


def test_atlm_is_least_squares_on_the_least_skewed_transforms(projects):
    X, y = projects
    transforms = {"none": np.asarray, "sqrt": np.sqrt, "log": np.log}
    chosen = {
        c: min(transforms, key=lambda t: abs(skew(transforms[t](X[c][:40])))) for c in X.columns[:3]
    }
    A = pd.get_dummies(
        X.assign(**{c: transforms[t](X[c]) for c, t in chosen.items()}), drop_first=True
    )
    expected = np.exp(LinearRegression().fit(A[:40], np.log(y[:40])).predict(A[40:]))
    model = ATLMRegressor().fit(X[:40], y[:40])
    assert model.transforms_ == chosen
    assert np.allclose(model.predict(X[40:]), expected)
    assert np.all(np.isfinite(model.predict(X[:2].assign(fp=0, screens=-1))))


def test_lp4ee_has_the_least_absolute_error_among_non_negative_weights(projects):
    X, y = projects
    model, numbers = LP4EERegressor().fit(X, y), X.iloc[:, :3].to_numpy()
    assert np.allclose(model.predict(X), numbers @ model.coef_)
    others = (model.coef_ + np.random.default_rng(0).normal(0, 0.3, (5000, 3))).clip(min=0)
    assert np.abs(y - model.predict(X)).sum() <= np.abs(y - others @ numbers.T).sum(axis=1).min()


def test_analogy_equals_a_double_loop(projects):
    X, y = projects
    past, new = X[:40], X[40:].assign(os=["bsd", *X["os"][41:]])
    numbers, expected = X.columns[:3], []
    for _, project in new.iterrows():
        gaps = (past[numbers] - project[numbers]) / np.ptp(past[numbers].to_numpy(), axis=0)
        distances = (gaps**2).sum(axis=1) + (past["os"] != project["os"])
        expected.append(y[np.argsort(distances.to_numpy())[:3]].mean())
    with pytest.warns(UserWarning, match="new category"):
        assert np.allclose(AnalogyRegressor().fit(past, y[:40]).predict(new), expected)


@pytest.mark.parametrize("baseline", BASELINES)
def test_an_untidy_table_gives_the_same_positive_estimates(history, baseline):
    X, y = history
    expected = baseline().fit(X, y).predict(X)
    untidy = X.replace({"very high": " VH "}).assign(
        kloc=X["kloc"].astype(str), id=[f"P{row}" for row in X.index], start="2020-01-31"
    )
    model = pickle.loads(pickle.dumps(baseline().fit(untidy, y)))
    assert np.allclose(model.predict(untidy.iloc[:, ::-1]), expected)
    assert expected.min() > 0
