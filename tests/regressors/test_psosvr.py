import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit
from sklearn.svm import SVR

from annest import PSOSVR
from annest._solvers.svr import working_set
from annest.metrics import SCORERS, neg_mmre_scorer, rmse

X, y = make_friedman1(60, 5, noise=0.5, random_state=0)
X_TEST, Y_TEST = make_friedman1(300, 5, noise=0.5, random_state=1)
FIXED = {"C": 10, "gamma": 0.1, "epsilon": 0.1}
NAMES = ("C", "gamma", "epsilon")


def quick(**params):
    return PSOSVR(**{"n_particles": 4, "max_iter": 3, "random_state": 0, **params})


class Libsvm(SVR):
    """scikit-learn's SVR on a fitted model's scaling, in the caller's units."""

    def like(self, model):
        self.model = model
        return self.set_params(**model.best_params_, tol=1e-6)

    def scaled(self, X):
        return (X - self.model.x_mean_) / self.model.x_scale_

    def fit(self, X, y, weight=None):
        return super().fit(self.scaled(X), (y - self.model.y_mean_) / self.model.y_scale_, weight)

    def predict(self, X):
        return super().predict(self.scaled(X)) * self.model.y_scale_ + self.model.y_mean_


def slow_score(model, splits, scorer, X=X, y=y, weight=None):
    scores = []
    for train, test in splits:
        peer = (
            Libsvm().like(model).fit(X[train], y[train], None if weight is None else weight[train])
        )
        extra = {} if weight is None else {"sample_weight": weight[test]}
        scores.append(scorer(peer, X[test], y[test], **extra))
    return np.mean(scores)


@pytest.mark.parametrize("weight", [None, np.arange(60) % 4, np.linspace(0.01, 0.1, 60)])
def test_final_model_is_libsvms(weight):
    model = quick().fit(X, y, weight)
    kept = slice(None) if weight is None else weight > 0
    peer = Libsvm().like(model).fit(X[kept], y[kept], None if weight is None else weight[kept])
    assert_allclose(model.predict(X_TEST), peer.predict(X_TEST), atol=2e-3 * y.std())


@pytest.mark.parametrize(
    "scoring",
    [
        "neg_root_mean_squared_error",
        "neg_mean_squared_error",
        "neg_mean_absolute_error",
        "r2",
        "explained_variance",
        "neg_mmre",
        neg_mmre_scorer,
    ],
)
def test_best_score_is_the_cross_validated_score_in_the_callers_units(scoring):
    weight = np.linspace(0.5, 2, 60)
    model = quick(cv=KFold(3), scoring=scoring, bounds=FIXED, max_iter=1).fit(X, y, weight)
    scorer = SCORERS.get(scoring) or get_scorer(scoring)
    expected = slow_score(model, KFold(3).split(X), scorer, weight=weight)
    assert model.best_score_ == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("cv", [GroupKFold(2), TimeSeriesSplit(3), 3])
def test_splits_refer_to_the_rows_as_given(cv):
    rows = np.random.default_rng(0).permutation(np.r_[0:60, 0:15])
    groups = None if isinstance(cv, TimeSeriesSplit) else rows % 7
    model = quick(cv=cv, bounds=FIXED, max_iter=1).fit(X[rows], y[rows], groups=groups)
    splits = (GroupKFold(3) if cv == 3 else cv).split(rows, groups=groups)
    expected = slow_score(model, splits, SCORERS["neg_rmse"], X[rows], y[rows])
    assert model.best_score_ == pytest.approx(expected, rel=5e-3)


def test_a_generator_of_splits_equals_its_splitter():
    one, other = (quick(cv=cv).fit(X, y) for cv in (KFold(3), KFold(3).split(X)))
    assert one.best_params_ == other.best_params_


def test_defaults_match_the_best_of_a_grid():
    model = PSOSVR(cv=KFold(3), random_state=0).fit(X, y)
    for C in (1, 10, 100, 1000):
        for gamma in (0.01, 0.1, 1):
            point = quick(cv=KFold(3), bounds={**FIXED, "C": C, "gamma": gamma}, max_iter=1)
            assert model.best_score_ >= point.fit(X, y).best_score_


def test_record_of_the_search():
    model = quick(max_iter=6, n_iter_no_change=None).fit(X, y)
    scores = model.candidates_["score"]
    assert model.n_iter_ == 6
    assert scores.shape == (6, 4)
    assert_allclose(model.history_, np.fmax.accumulate(np.fmax.reduce(scores, axis=1)))
    assert model.history_[-1] == model.best_score_
    best = scores == model.best_score_
    assert model.best_params_ == {name: model.candidates_[name][best][0] for name in NAMES}
    assert quick(max_iter=50, n_iter_no_change=2, tol=0.5).fit(X, y).n_iter_ == 3


def test_units_order_and_copies_do_not_matter():
    expected = quick().fit(X, y).predict(X_TEST)
    units = np.array([1e-3, 1, 1e6, 1, 1])
    moved = quick().fit(X[::-1] * units + 1000, y[::-1] * 1e3 + 1e9).predict(X_TEST * units + 1000)
    assert_allclose((moved - 1e9) / 1e3, expected, atol=1e-4)
    twice = quick().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert_allclose(twice.predict(X_TEST), expected, atol=1e-6)
    for weight in (1 / 60, 1e6):
        assert_allclose(quick().fit(X, y, np.full(60, weight)).predict(X_TEST), expected, atol=1e-6)


def test_default_bounds_follow_unscaled_data():
    error = rmse(Y_TEST, quick().fit(X, y).predict(X_TEST))
    model = quick(scale=False).fit(X * 1e3 + 1e6, y * 1e-4)
    assert rmse(Y_TEST, model.predict(X_TEST * 1e3 + 1e6) * 1e4) < 1.1 * error


@pytest.mark.parametrize("scale", [True, False])
def test_a_column_that_was_constant_is_ignored(scale):
    model = quick(scale=scale).fit(np.c_[X, np.full(60, 0.1)], y)
    expected = quick(scale=scale).fit(X, y).predict(X_TEST)
    assert_allclose(model.predict(np.c_[X_TEST, np.full(300, 1e6)]), expected, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [True, False])
def test_degenerate_tables(scale):
    assert_array_equal(quick(scale=scale).fit(X, np.full(60, 0.1)).predict(X_TEST), 0.1)
    assert_array_equal(quick(scale=scale).fit(X[:1], y[:1]).predict(X_TEST), y[0])
    level = quick(scale=scale).fit(np.ones((60, 2)), y).predict([[5, 5]])
    assert abs(level - y.mean()) < 0.3 * y.std()


def test_learns_xor_and_does_not_wiggle_on_a_line():
    corners, xor = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    model = PSOSVR(random_state=0).fit(np.repeat(corners, 100, axis=0), np.repeat(xor, 100))
    assert_allclose(model.predict(corners), xor, atol=0.05)
    x = np.linspace(0, 1, 30)[:, None]
    noisy = 2 * x[:, 0] + np.random.default_rng(0).normal(0, 0.2, 30)
    assert rmse(2 * x[:, 0], PSOSVR(random_state=0).fit(x, noisy).predict(x)) < 0.12


def test_jobs_do_not_change_the_model():
    one, two = (quick(n_jobs=n_jobs, scoring="neg_mmre").fit(X, y) for n_jobs in (1, 2))
    assert one.best_params_ == two.best_params_
    assert_array_equal(one.predict(X_TEST), two.predict(X_TEST))


def test_search_is_thinned_but_the_final_fit_is_not():
    seen = []

    def scorer(model, X, y):
        seen.append(max(len(X), len(model.dual_coef_)))
        return -rmse(y, model.predict(X))

    model = quick(max_samples=30, scoring=scorer, bounds={"epsilon": 0.01}).fit(X_TEST, Y_TEST)
    assert max(seen) == 30
    assert len(model.dual_coef_) > 200


@pytest.mark.filterwarnings("error")
def test_candidates_that_libsvm_would_grind_on():
    noise = np.random.default_rng(0).normal(size=60)
    bounds = {"C": (1e-2, 1e14), "gamma": (1e-8, 1e8), "epsilon": (1e-12, 1)}
    model = quick(n_particles=12, bounds=bounds).fit(X[:, :1], noise)
    assert model.candidates_["C"].max() > 1e11
    assert -model.best_score_ < 1.1 * noise.std()


def test_an_unfinished_final_fit_warns(monkeypatch):
    for name in ("_SMALLEST_BLOCK", "_WHOLE", "_LARGE", "_LARGEST"):
        monkeypatch.setattr(working_set, name, 10)
    monkeypatch.setattr(working_set, "_BASE_WORK", 0)
    with pytest.warns(ConvergenceWarning, match="Lower the bounds of C"):
        quick(max_iter=1, bounds={**FIXED, "C": 1e6, "epsilon": 1e-3}).fit(X, y)


def test_inertia_of_two_stays_in_bounds():
    bounds = {"C": (0.5, 20), "gamma": (0.01, 1), "epsilon": (0.05, 0.3)}
    model = quick(inertia=2, max_iter=200, n_iter_no_change=None, cv=2, bounds=bounds)
    model.fit(X[:12], y[:12])
    for name, (low, high) in bounds.items():
        assert model.candidates_[name].shape == (200, 4)
        assert low <= model.candidates_[name].min() <= model.candidates_[name].max() <= high


@pytest.mark.parametrize("raises", [False, True])
def test_candidates_that_a_scorer_fails_rank_last(raises):
    def picky(model, X, y):
        if model.best_params_["C"] < 1:
            return -rmse(y, model.predict(X))
        if raises:
            raise ValueError("C is too large")
        return np.nan

    model = quick(n_particles=10, scoring=picky).fit(X, y)
    assert model.best_params_["C"] < 1
    assert np.isnan(model.candidates_["score"][model.candidates_["C"] >= 1]).all()


def test_a_scorer_that_fails_every_candidate_is_an_error():
    with pytest.raises(ValueError, match="NaN for every candidate"):
        quick(scoring=lambda model, X, y: np.nan).fit(X, y)
    with pytest.raises(ValueError, match="R² needs two test rows"):
        quick(scoring="r2", cv=LeaveOneOut()).fit(X, y)
    with pytest.raises(ValueError, match="needs positive actual values"):
        quick(scoring=neg_mmre_scorer).fit(X, y - y.mean())


@pytest.mark.filterwarnings("error")
def test_a_scorer_without_weights_on_a_weighted_frame():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = quick(scoring="neg_max_error").fit(frame, y, np.arange(60) + 1)
    assert -15 < model.best_score_ < 0


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"bounds": {"c": (1, 2)}}, "key of bounds must be one of 'C'"),
        ({"bounds": {"C": (0, 2)}}, r"low end of bounds\['C'\]"),
        ({"bounds": {"gamma": (2, 1)}}, r"high end of bounds\['gamma'\]"),
        ({"bounds": {"C": (1, 2, 3)}}, "pair or one number"),
        ({"bounds": [(1, 2)] * 3}, "bounds must be a dict"),
        ({"n_particles": 0}, "n_particles"),
        ({"n_particles": 10**9}, "Lower n_particles"),
        ({"n_iter_no_change": 0}, "n_iter_no_change"),
        ({"inertia": np.nan}, "inertia"),
        ({"cv": 1}, "cv must be an integer of at least 2"),
        ({"cv": []}, "no split"),
        ({"scoring": ["r2"]}, "one scorer"),
        ({"scoring": "rmse"}, "scoring"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        quick(**params).fit(X, y)


def test_limits_and_bad_groups():
    rows = np.arange(100_001.0)
    with pytest.raises(ValueError, match="at most 100,000 distinct rows"):
        quick().fit(rows[:, None], rows)
    with pytest.raises(ValueError, match="Lower max_samples"):
        quick(max_samples=9000).fit(rows[:9000, None], rows[:9000])
    with pytest.raises(ValueError, match="groups must have 60 labels"):
        quick().fit(X, y, groups=[1, 2])


def test_progress_bar_only_on_request(capsys):
    quick().fit(X, y)
    assert capsys.readouterr() == ("", "")
    quick(verbose=True).fit(X, y)
    assert "3/3" in capsys.readouterr().err


def test_plot_search():
    with pytest.raises(NotFittedError):
        quick().plot_search()
    model = quick().fit(X, y)
    ax = model.plot_search()
    assert (ax.get_xlabel(), ax.get_yscale()) == ("gamma", "log")
    assert_allclose(ax.lines[-1].get_xydata(), [[model.best_params_[n] for n in ("gamma", "C")]])
    ax = model.plot_search("generation", "score")
    assert_array_equal(ax.lines[0].get_ydata(), model.history_)
    with pytest.raises(ValueError, match="x must be one of"):
        model.plot_search("sigma")
