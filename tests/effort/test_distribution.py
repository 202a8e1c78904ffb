import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

from annest.datasets import fetch_effort
from annest.effort import EffortRegressor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


def tasks(n, seed=0, noise=lambda place: 0.4):
    """Return tasks of 10 to 1,000 points, their efforts, and where each lies in that range."""
    rng = np.random.default_rng(seed)
    place = rng.uniform(size=n)
    X = pd.DataFrame({"points": 10 * 100**place, "team": rng.choice(["red", "blue"], n)})
    return X, 5 * X["points"].to_numpy() * rng.lognormal(0, noise(place), n), place


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_every_answer_comes_from_one_distribution(estimator):
    X, y, _ = tasks(60)
    median, mean = (EffortRegressor(estimator, point=p).fit(X, y) for p in ("median", "mean"))
    levels = np.arange(1, 2000) / 2000
    quantiles = median.predict_quantiles(X[:3], levels)
    assert np.all(np.diff(quantiles) > 0)
    assert np.allclose(quantiles[:, 999], median.predict(X[:3]))
    assert np.allclose(quantiles[:, [199, 1799]].T, mean.predict_interval(X[:3]))
    assert np.allclose(quantiles.mean(axis=1), mean.predict(X[:3]), rtol=0.01)
    alone, together = median.predict_total(X[:1]), median.predict_total(X)
    assert np.allclose(alone.quantile([0.1, 0.5, 0.9]), quantiles[0, [199, 999, 1799]], rtol=0.02)
    assert together.mean == pytest.approx(mean.predict(X).sum())
    assert together.samples.mean() == pytest.approx(together.mean, rel=0.005)


@pytest.mark.parametrize("noise", [lambda at: 0.1 + 0.6 * at, lambda at: 0.7 - 0.6 * at])
def test_ranges_hold_for_small_and_large_tasks(noise):
    X, y, place = tasks(3300, noise=noise)
    lower, upper = EffortRegressor().fit(X[:300], y[:300]).predict_interval(X)
    inside = (lower <= y) & (y <= upper)
    assert inside[place < 1 / 3].mean() == pytest.approx(0.8, abs=0.08)
    assert inside[place > 2 / 3].mean() == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_ranges_widen_outside_the_history(estimator):
    X, y, _ = tasks(50)
    new = pd.DataFrame({"points": [1000, 3000, 10_000, 10, 3, 1], "team": "red"})
    lower, upper = EffortRegressor(estimator).fit(X, y).predict_interval(new)
    widths = np.log(upper / lower).reshape(2, 3)
    assert np.all(np.diff(widths) > 0)
    assert np.all(widths[:, 2] > 1.2 * widths[:, 0])


def test_overruns_that_exceed_savings_skew_the_range():
    X, _, _ = tasks(2300)
    y = 5 * X["points"].to_numpy() * np.exp(np.random.default_rng(1).exponential(0.4, 2300))
    quantiles = EffortRegressor().fit(X[:300], y[:300]).predict_quantiles(X[300:])
    assert np.mean(y[300:, None] < quantiles, axis=0) == pytest.approx([0.1, 0.5, 0.9], abs=0.06)


def test_one_mistyped_effort_does_not_inflate_every_mean():
    X, y, _ = tasks(60)
    clean = EffortRegressor(point="mean").fit(X, y).predict(X).sum()
    y[7] *= 1000
    assert EffortRegressor(point="mean").fit(X, y).predict(X).sum() < 1.25 * clean


def test_means_add_up_on_nasa93(data_home):
    X, y = fetch_effort("nasa93", data_home=data_home, return_X_y=True)
    cv = KFold(5, shuffle=True, random_state=0)
    means = cross_val_predict(EffortRegressor(point="mean"), X, y, cv=cv)
    assert means.sum() / y.sum() == pytest.approx(1, abs=0.15)


def test_the_range_of_a_large_total_does_not_shrink_to_nothing():
    covered = []
    for seed in range(30):
        X, y, _ = tasks(325, seed)
        low, high = EffortRegressor().fit(X[:25], y[:25]).predict_total(X[25:]).quantile([0.1, 0.9])
        covered.append(low < y[25:].sum() < high)
    assert 0.65 <= np.mean(covered) <= 0.95  # Independent projects would give about 0.3.


def test_a_total_reports_budgets(history):
    X, y = history
    model = EffortRegressor().fit(X, y)
    total = model.predict_total(X[:10])
    assert np.array_equal(total.samples, model.predict_total(X[:10]).samples)
    budget = total.quantile(0.8)
    assert total.probability_above(budget) == pytest.approx(0.2, abs=1e-3)
    assert total.probability_above([0, np.inf]).tolist() == [1, 0]
    assert total.to_frame().set_index("probability")["budget"][0.8] == budget
    assert "10 projects" in repr(total)
    ax = total.plot(budget=budget)
    assert np.interp(budget, *ax.lines[0].get_data()) == pytest.approx(0.8, abs=0.01)
    assert "20%" in ax.get_legend().get_texts()[-1].get_text()


@pytest.mark.parametrize("levels", [[10, 90], [], [0.5, np.nan], 1.0, [[0.5]]])
def test_bad_probabilities_are_named(history, levels):
    model = EffortRegressor(cv=2).fit(*history)
    with pytest.raises(ValueError, match="quantiles"):
        model.predict_quantiles(history[0], levels)


def test_a_model_of_format_1_has_quantiles_but_asks_for_a_refit_for_totals():
    saved = Path(__file__).parents[1] / "integration" / "saved" / "format-1"
    model = joblib.load(saved / "effort.joblib")
    new = json.loads((saved / "expected.json").read_text("utf-8"))["new_rows"]["projects"]
    lower, median, upper = model.predict_quantiles(new).T
    assert np.allclose(median, model.predict(new))
    assert np.allclose(lower * upper, median**2)
    with pytest.raises(ValueError, match="Fit it again"):
        model.predict_total(new)


def test_exact_efforts_give_narrow_ranges_and_no_overflow():
    X, _, _ = tasks(30)
    model = EffortRegressor().fit(X, np.full(30, 40.0))
    assert np.allclose(model.predict_quantiles(X), 40)
    assert model.predict_total(X).mean == pytest.approx(1200)


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
@pytest.mark.parametrize("past_gaps", [0, 60])
def test_an_unknown_size_widens_ranges_means_and_totals(estimator, past_gaps):
    X, y, _ = tasks(1200)
    past = X[:200].assign(points=X["points"].mask(X.index < past_gaps))
    model = EffortRegressor(estimator, point="mean").fit(past, y[:200])
    unsized, past_y, y = X[200:].assign(points=np.nan), y[:200], y[200:]
    for new in (X[200:], unsized):
        lower, upper = model.predict_interval(new)
        assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.8, abs=0.08)
    assert model.predict(unsized).mean() == pytest.approx(past_y.mean(), rel=0.1)
    total = model.predict_total(unsized[:20])
    assert total.samples.mean() == pytest.approx(total.mean, rel=0.03)
    real = np.random.default_rng(0).choice(past_y, (999, 20)).sum(axis=1)
    assert total.quantile([0.1, 0.9]) == pytest.approx(np.quantile(real, [0.1, 0.9]), rel=0.12)


def test_a_gap_changes_only_its_own_project_and_not_its_median():
    X, y, _ = tasks(80)
    model, new = EffortRegressor().fit(X, y), X[:4].assign(points=[50, np.nan, 300, np.nan])
    quantiles = model.predict_quantiles(new)
    assert np.allclose(quantiles[:, 1], model.predict(new))
    assert np.allclose(
        quantiles, np.vstack([model.predict_quantiles(new[i:][:1]) for i in range(4)])
    )
    model.set_params(point="mean")
    assert np.allclose(model.explain(new).estimate, model.predict(new))


def test_an_empty_box_is_no_gap():
    X, y, _ = tasks(120)
    is_ticked = X.index % 2 == 0
    X["rushed"] = np.where(is_ticked, "x", None)
    lower, upper = EffortRegressor().fit(X, y * np.where(is_ticked, 5, 1)).predict_interval(X)
    assert np.median((upper / lower)[~is_ticked]) < 3.5


def test_an_expert_makes_up_for_an_unknown_size_only_when_there():
    X, y, _ = tasks(80)
    X["guess"] = y * np.random.default_rng(1).lognormal(0, 0.1, 80)
    new = pd.DataFrame({"points": np.nan, "team": "red", "guess": [500, np.nan]})
    lower, upper = EffortRegressor(baseline="guess").fit(X, y).predict_interval(new)
    assert upper[0] / lower[0] < 2 < 20 < upper[1] / lower[1]
