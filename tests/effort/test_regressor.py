import io
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import BayesianRidge, Lasso, LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from annest.datasets import fetch_effort, make_projects
from annest.effort import CocomoRegressor, EffortRegressor

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "ignore:.*new category"
)


def log_error(actual, estimate):
    return np.abs(np.log(actual / estimate)).mean()


def function_points(n, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "fp": rng.lognormal(5, 1, n),
            "team": rng.integers(2, 30, n),
            "site": rng.choice(["Oslo", "Köln"], n),
            "luck": rng.normal(size=n),
        }
    )
    y = 8 * X["fp"] ** 0.9 * X["team"] ** 0.3 * np.where(X["site"] == "Oslo", 1.5, 1)
    return X, y * rng.lognormal(0, noise, n)


def test_scikit_learns_checks():
    check_estimator(EffortRegressor(cv=2), on_skip=None)


def test_linear_regression_gives_least_squares_on_logs():
    X, y = function_points(40)
    A = np.column_stack([np.ones(40), np.log(X[["fp", "team"]]), X["site"] == "Oslo", X["luck"]])
    expected = np.exp(A @ np.linalg.lstsq(A, np.log(y), rcond=None)[0])
    assert np.allclose(EffortRegressor(LinearRegression()).fit(X, y).predict(X), expected)


@pytest.mark.parametrize(("n", "limit"), [(1, 0.6), (10, 0.4), (100, 0.26), (700, 0.23)])
def test_accuracy_grows_from_one_project_up(n, limit):
    X, y = make_projects(n + 300, as_frame=True, random_state=1)  # The noise alone gives 0.2.
    model = EffortRegressor(cv=None).fit(X[:n], y[:n])
    assert log_error(y[n:], model.predict(X[n:])) < limit


@pytest.mark.parametrize("name", ["nasa93", "coc81", "maxwell"])
def test_it_beats_bayesian_ridge_on_public_sets(data_home, name):
    X, y = fetch_effort(name, data_home=data_home, return_X_y=True)
    cv = KFold(10, shuffle=True, random_state=0)
    ours, ridge = (
        log_error(y, cross_val_predict(model, X, y, cv=cv))
        for model in (
            EffortRegressor(cv=None),
            EffortRegressor(BayesianRidge(), baseline=None, cv=None),
        )
    )
    assert ours < ridge


def test_the_baseline_follows_the_columns(history):
    X, y = history
    assert EffortRegressor().fit(X, y).baseline_.version_ == "intermediate"
    assert (
        EffortRegressor(baseline=CocomoRegressor("basic")).fit(X, y).baseline_.version_ == "basic"
    )
    assert EffortRegressor().fit(X.assign(rely=[1, 4, 5] * 20), y).baseline_ is None
    assert EffortRegressor().fit(*function_points(20)).baseline_ is None


@pytest.mark.parametrize(
    ("noise", "bias", "limit"), [(0.1, 1, 1.06), (0.3, 1, 1.06), (0.3, 0.6, 0.7)]
)
def test_a_good_expert_is_kept_and_a_biased_one_corrected(noise, bias, limit):
    errors = np.zeros(2)
    for seed in range(10):
        X, y = make_projects(115, expert_noise=noise, as_frame=True, random_state=seed)
        X["expert_estimate"] *= bias
        model = EffortRegressor(baseline="Expert Estimate", cv=None).fit(X[:15], y[:15])
        errors += log_error(y[15:], model.predict(X[15:])), log_error(y[15:], X.iloc[15:, -1])
    assert errors[0] < limit * errors[1]


def test_an_unbiased_expert_who_knows_all_is_hardly_touched():
    errors = np.zeros(2)
    for seed in range(30):
        X, guess = function_points(115, seed, noise=0.7)
        y = guess * np.random.default_rng(1000 + seed).lognormal(0, 0.5, 115)
        model = EffortRegressor(baseline="guess", cv=None).fit(X[:15].assign(guess=guess), y[:15])
        with warnings.catch_warnings(action="ignore"):  # Of sizes far outside so short a history.
            corrected = model.predict(X[15:].assign(guess=guess))
        errors += log_error(y[15:], corrected), log_error(y[15:], guess[15:])
    assert errors[0] < 1.02 * errors[1]  # Applying the whole correction gives over 1.03.


def test_a_weak_expert_is_overruled():
    errors = np.zeros(2)
    for seed in range(5):
        X, y = function_points(140, seed)
        advised = X.assign(guess=0.75 * y * np.random.default_rng(9 + seed).lognormal(0, 0.5, 140))
        for k, (table, baseline) in enumerate([(advised, "guess"), (X, None)]):
            model = EffortRegressor(baseline=baseline, cv=None).fit(table[:40], y[:40])
            with warnings.catch_warnings(action="ignore"):  # Of sizes far outside the history.
                errors[k] += log_error(y[40:], model.predict(table[40:]))
    assert errors[0] < 1.03 * errors[1]


def test_an_expert_may_be_the_only_column():
    _, y = function_points(30)
    guesses = pd.DataFrame({"guess": y / 2 * np.random.default_rng(1).lognormal(0, 0.1, 30)})
    model = EffortRegressor(baseline="guess").fit(guesses, y)
    assert model.predict_total(guesses).mean == pytest.approx(y.sum(), rel=0.1)


def test_a_size_of_zero_is_unknown():
    X, y = function_points(50)
    zero, empty = (X.assign(fp=X["fp"].mask(X.index == 3, cell)) for cell in (0, np.nan))
    expected = EffortRegressor().fit(empty, y).predict_quantiles(empty)
    with pytest.warns(UserWarning, match="'fp', row 3: 0 is no size"):
        assert np.allclose(EffortRegressor().fit(zero, y).predict_quantiles(zero), expected)


@pytest.mark.parametrize(
    ("name", "cells"), [("reused lines", [0, 300, 900, 4000]), ("story points", [0, 1, 3, 8])]
)
def test_a_part_of_a_size_or_a_scale_of_points_may_be_zero(name, cells):
    X = pd.DataFrame({name: cells * 5})
    estimates = EffortRegressor().fit(X, [10, 20, 40, 80] * 5).predict(X[:4])
    assert np.all(np.diff(estimates) > 0)


def test_other_columns_stand_in_for_a_missing_expert():
    X, y = function_points(140)
    X["guess"] = y * np.random.default_rng(1).lognormal(0, 0.1, 140)
    X.loc[35:, "guess"] = np.nan
    model = EffortRegressor(baseline="guess").fit(X[:40], y[:40])
    assert log_error(y[40:], model.predict(X[40:])) < 0.25


def test_order_units_spelling_and_clutter_change_nothing(history):
    X, y = history
    model = EffortRegressor().fit(X, y)
    messy = X.replace({"very high": " VH ", "nominal": "N", "Java": "JAVA"}).assign(
        kloc=X["kloc"] * 1000, id=range(60), name=[f"P{i}" for i in range(60)], start="2020-01-31"
    )
    messy = messy.rename(columns={"kloc": "loc"}).rename(columns=str.upper).iloc[:, ::-1]
    other = EffortRegressor().fit(messy[::-1], 152 * y[::-1])
    assert np.allclose(other.predict(messy), 152 * model.predict(X))
    assert np.allclose(other.errors_, model.errors_)


@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "quoting": 1}])
def test_a_saved_table_gives_the_same_estimates(history, dialect):
    X, y = history
    lines = X.assign(effort=y).to_csv(index=False, **dialect).splitlines()
    lines.insert(5, dialect.get("sep", ",") * X.shape[1])
    file = io.BytesIO("\r\n".join(lines).encode("utf-8-sig"))
    table = pd.read_csv(file, sep=None, engine="python", encoding="utf-8-sig", dtype=str)
    model = EffortRegressor().fit(table.drop(columns="effort"), table["effort"])
    assert np.allclose(model.predict(X), EffortRegressor().fit(X, y).predict(X))


def test_bad_histories_are_named(history):
    X, y = history
    total = pd.concat([X, pd.DataFrame({"kloc": [X["kloc"].sum()]}, ["sum"])]), [*y, y.sum()]
    average = pd.concat([X, X[:1].set_axis(["Average"])]), [*y, y.mean()]
    titles = pd.DataFrame({"language": ["Total 2023", "average"]})
    subtotals = pd.concat([X, titles], ignore_index=True), [*y, y[:20].sum(), y.mean()]
    for table, effort, message in [
        (X, y.mask(y.index == 7), "'effort', row 7: an empty cell"),
        (X, y.mask(y.index == 7, 0), "row 7: 0 is no positive effort"),
        (X, y[1:], "60 rows, but y has 59"),
        (X.assign(actual=y), y, "'actual' is the effort itself"),
        (X.assign(hours=(152 * y).round()), y, "'hours' is the effort itself"),
        (*total, "row sum.*line of totals"),
        (*subtotals, r"row 60 \(and 1 more\).*line of totals or averages"),
        (*average, "row Average.*line of totals or averages"),
        (X.assign(hours=[f"{i}:30" for i in range(60)]), y, "'0:30' is not one number"),
        (pd.DataFrame({"a;b": [f"{i};x" for i in range(60)]}), y, "'a;b': 'identifier'"),
        (X.iloc[0], y, r"X.iloc\[\[row\]\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            EffortRegressor().fit(table, effort)


@pytest.mark.parametrize(
    "bad", [{"point": "mode"}, {"cv": 1}, {"baseline": "guess"}, {"categorical": "language"}]
)
def test_bad_parameters_are_named(history, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        EffortRegressor(**bad).fit(*history)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"language": "Rust"}, "new category"),
        ({"cplx": None}, "'cplx', row 0: an empty cell"),
        ({"kloc": np.nan}, "'kloc', row 0: an empty cell"),
    ],
)
def test_unfamiliar_cells_give_a_sensible_estimate_and_one_warning(history, cells, message):
    X, y = history
    model = EffortRegressor().fit(X, y)
    with pytest.warns(UserWarning, match=message) as caught:
        estimate = model.predict(X[:1].assign(**cells))
    assert len(caught) == 1
    usual = model.predict(
        X[:1].assign(kloc=X["kloc"].median() if "kloc" in cells else X["kloc"][0])
    )
    assert 1 / 2 < estimate[0] / usual[0] < 2


def test_an_undefined_rating_is_the_nearest_defined(history):
    X, y = history
    model = EffortRegressor().fit(X, y)
    with pytest.warns(UserWarning, match="'rely', row 0: 'xh'"):
        assert model.predict(X[:1].assign(rely="xh")) == model.predict(X[:1].assign(rely="vh"))


def test_sizes_extrapolate_but_a_slip_in_a_year_does_not_explode():
    X, y = function_points(40)
    X["year"] = 2010 + np.arange(40) % 10
    model = EffortRegressor().fit(X, y * 1.05 ** (X["year"] - 2010))
    top = X[:1].assign(fp=X["fp"].max())
    assert model.predict(top.assign(fp=3 * top["fp"])) > 2.3 * model.predict(top)
    with pytest.warns(UserWarning, match="another unit"):
        assert model.predict(top.assign(year=19)) > 0.4 * model.predict(top)
    with pytest.warns(UserWarning, match="another unit"):
        model.predict(top.assign(fp=200_000))


def test_intervals_are_positive_nested_and_cover():
    covered = []
    for seed in range(15):
        X, y = function_points(130, seed, noise=0.8)
        model = EffortRegressor().fit(X[:30], y[:30])
        lower, upper = model.predict_interval(X[30:])
        covered.append(y[30:].between(lower, upper).mean())
    assert 0.75 < np.mean(covered) < 0.87
    assert lower.min() > 0
    tops = [model.predict_interval(X[:1], coverage)[1][0] for coverage in (0.5, 0.8, 0.99, 0.999)]
    assert np.all(np.diff(tops) > 0)
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 80)
    with pytest.raises(ValueError, match="cv"):
        EffortRegressor(cv=None).fit(X, y).predict_interval(X)


def test_errors_are_out_of_sample_even_with_copies_or_groups():
    X, y = function_points(30)
    memoriser = EffortRegressor(KNeighborsRegressor(1))
    twice = pd.concat([X, X]), pd.concat([y, y])
    assert np.abs(memoriser.fit(*twice).errors_).min() > 0
    releases = pd.concat([X, X.assign(fp=X["fp"] * 1.01)]), pd.concat([y, y * 1.01])
    by_row = np.median(np.abs(memoriser.fit(*releases).errors_))
    by_group = np.median(np.abs(memoriser.fit(*releases, groups=[*range(30)] * 2).errors_))
    assert by_group > 10 * by_row


def test_means_add_up_where_medians_do_not():
    X, y = function_points(20_300, noise=0.8)
    median, mean = (
        EffortRegressor(point=point).fit(X[:300], y[:300]).predict(X[300:]).sum() / y[300:].sum()
        for point in ("median", "mean")
    )
    assert median < 0.85
    assert mean == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(
    "selector",
    [
        SelectFromModel(Lasso(0.02), max_features=2),
        SequentialFeatureSelector(LinearRegression(), n_features_to_select=1, cv=2),
    ],
)
def test_input_selection_inside_cross_validation(selector):
    X, y = function_points(60)
    model = EffortRegressor(make_pipeline(selector, LinearRegression()), cv=None)
    assert log_error(y, cross_val_predict(model, X, y, cv=3)) < 0.4
    kept = model.fit(X, y).encoder_.get_feature_names_out()[model.estimator_[0].get_support()]
    assert "log(fp)" in kept
    assert "luck" not in kept


@pytest.mark.parametrize("baseline", ["auto", "expert_estimate"])
def test_a_saved_model_answers_the_same(tmp_path, baseline):
    X, y = make_projects(30, expert_noise=0.3, as_frame=True, random_state=0)
    X.index = [f"P{i}" for i in X.index]
    model = EffortRegressor(baseline=baseline).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    assert repr(joblib.load(tmp_path / "model").explain(X[:2])) == repr(model.explain(X[:2]))


@pytest.mark.parametrize(
    "levels", [(None, "x"), ("", "Yes"), (np.nan, 1), ("NA", "EU"), ("A", "A-")], ids=str
)
def test_ticks_and_levels_that_look_empty_count(levels):
    X, y = function_points(60)
    marked = np.arange(60) % 3 == 0
    X["audit"] = [levels[mark] for mark in marked.tolist()]
    model = EffortRegressor().fit(X, y * np.where(marked, 3, 1))
    pair = X.iloc[[0, 0]].assign(audit=levels)
    without, with_mark = model.predict(pair)
    assert with_mark / without == pytest.approx(3, rel=0.15)
    assert model.explain(pair).factors["audit"].iloc[0] == pytest.approx(1)


def test_a_share_given_in_per_cent_is_warned_of():
    X, y = function_points(30)
    model = EffortRegressor().fit(X.assign(reuse=np.linspace(0, 0.9, 30) ** 3), y)
    with pytest.warns(UserWarning, match="'reuse', row 0: 80 is far outside"):
        model.predict(X[:1].assign(reuse="80%"))


def test_rows_in_another_order_are_warned_of():
    X, y = function_points(30)
    with pytest.warns(UserWarning, match=r"y.loc\[X.index\]"):
        EffortRegressor().fit(X.sort_values("fp"), y)
