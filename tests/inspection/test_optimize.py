import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, minimize
from scipy.spatial.distance import pdist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from annest import LMMLPRegressor, RBFNetworkRegressor
from annest.inspection import is_outside, optimize_inputs

rng = np.random.default_rng(0)
CUBE = rng.uniform(size=(200, 3))
MIXTURES = 100 * rng.dirichlet([2] * 4, 200)
TOTAL = LinearConstraint(np.ones(4), 100, 100)


def best(*args, **options):
    return optimize_inputs(*args, random_state=0, **options)


@pytest.fixture
def bowl(formula):
    return formula(lambda X: ((X - [0.3, 0.6, 0.5]) ** 2).sum(axis=1))


@pytest.fixture
def blend(formula):
    return formula(lambda X: -((X - [13, 33, 28, 38]) ** 2).sum(axis=1))


def test_goals(bowl):
    lowest = best(bowl, CUBE, goal="min")
    assert_allclose(lowest.inputs, [[0.3, 0.6, 0.5]], atol=1e-3)
    assert lowest.lower is lowest.upper is None
    assert_allclose(best(bowl, CUBE, goal=0.2).predictions, 0.2, atol=1e-5)
    assert best(bowl, CUBE).predictions[0] >= bowl.predict(CUBE).max()
    assert_array_equal(best(bowl, CUBE, goal="min").inputs, lowest.inputs)


def test_it_stays_where_there_is_data_unless_bounds_say_otherwise(formula):
    X = np.column_stack([CUBE[:, 0], CUBE[:, 0] + 0.1 * CUBE[:, 1]])
    gap = formula(lambda X: X[:, 1] - X[:, 0])
    for bounds in None, {0: (0.2, 0.6)}:
        result = best(gap, X, bounds=bounds)
        assert 0.095 < result.predictions[0] < 0.13
        assert not is_outside(X, result.inputs).any()
    for bounds in [(0, 1), (0, 2)], {"x0": (0, None), 1: (None, 2)}, Bounds(0, 2):
        assert_allclose(best(gap, X, bounds=bounds).inputs, [[0, 2]])
    with pytest.warns(UserWarning, match="extrapolations"):
        assert_allclose(best(gap, X, bounds={0: (0.1, 0.2), 1: (0.8, 0.9)}).inputs, [[0.1, 0.9]])


def test_fixed_values_and_sets(bowl):
    result = best(bowl, CUBE, goal="min", fixed={0: 1.5}, bounds={1: {0.1, 0.5, 0.9}})
    assert_allclose(result.inputs, [[1.5, 0.5, 0.5]], atol=1e-3)
    assert best(bowl, CUBE, fixed=dict(enumerate(CUBE[7]))).inputs.tolist() == [CUBE[7].tolist()]


def test_whole_numbers(formula):
    X = np.column_stack([np.round(10 * CUBE[:, 0]), np.round(2 * CUBE[:, 1] - 1)])
    hill = formula(lambda X: -((X - [3.3, 0.4]) ** 2).sum(axis=1))
    assert_allclose(best(hill, X).inputs, [[3, 0.4]], atol=1e-3)
    assert_allclose(best(hill, X, bounds={0: (3.5, 8)}).inputs, [[4, 0.4]], atol=1e-3)
    assert_allclose(best(hill, X, whole_numbers=[1]).inputs, [[3.3, 0]], atol=1e-3)


@pytest.mark.parametrize(
    "X", [MIXTURES, MIXTURES.round(1), MIXTURES.round()], ids=["exact", "rounded", "whole"]
)
@pytest.mark.parametrize("total", [TOTAL, [{"type": "eq", "fun": lambda x: x.sum() - 100}]])
def test_a_mixture_sums_to_its_total(blend, X, total):
    result = best(blend, X, constraints=total, n_suggestions=2)
    assert_allclose(result.inputs.sum(axis=1), 100, rtol=1e-10)
    assert_allclose(result.inputs[0], [10, 30, 25, 35], atol=0.02)


def test_a_total_that_the_data_keeps_is_kept_unasked(blend):
    assert_allclose(best(blend, MIXTURES).inputs, [[10, 30, 25, 35]], atol=0.02)


def test_several_constraints_agree_with_scipy(blend):
    constraints = [
        TOTAL,
        NonlinearConstraint(lambda x: x[0] * x[1], 0, 200),
        {"type": "ineq", "fun": lambda x, most: most - x[2], "args": (22,)},
    ]
    oracle = minimize(lambda x: -blend.predict([x])[0], [25] * 4, constraints=constraints)
    assert_allclose(best(blend, MIXTURES, constraints=constraints).inputs[0], oracle.x, atol=0.05)


def test_suggestions_differ_and_come_best_first(bowl):
    result = best(bowl, CUBE, goal="min", n_suggestions=5)
    assert np.all(np.diff(result.predictions) >= 0)
    assert result.predictions[-1] < 0.025
    assert pdist(result.inputs, "chebyshev").min() > 0.095


def test_fewer_suggestions_if_there_are_no_more(formula):
    with pytest.warns(UserWarning, match="Only 3 of the 5"):
        result = best(formula(np.ravel), [[1], [2], [3]], n_suggestions=5)
    assert result.inputs.tolist() == [[3], [2], [1]]


@pytest.mark.parametrize(
    ("convert", "pipeline"),
    [(lambda X: X, "error"), (pl.from_pandas, "ignore")],
    ids=["pandas", "polars"],
    indirect=["pipeline"],
)
def test_a_raw_table(lab, pipeline, convert):
    X = convert(lab[0])
    result = best(pipeline, X)
    assert type(result.inputs) is type(X)
    assert list(result.inputs.dtypes) == list(X.dtypes)
    row = result.to_frame().iloc[0]
    assert row[["run", "passes", "catalyst", "mesh"]].tolist() == ["R119", 1, "Pt", 40]
    assert row["temperature"] == pytest.approx(lab[0].temperature.max())

    budget = LinearConstraint([0, 1, -10, 0, 0, 0], ub=30)
    options = {"bounds": {"catalyst": ["pd", "Ni"]}, "fixed": {"mesh": 70}, "constraints": budget}
    row = best(pipeline, X, **options).to_frame().iloc[0]
    assert row["catalyst"] != "Pt"
    assert row["mesh"] == 70
    assert row["temperature"] - 10 * row["passes"] <= 30 + 1e-8

    cool = {"type": "ineq", "fun": lambda row: (30 if row[3] == "Pt" else 80) - row[1]}
    assert best(pipeline, X, constraints=cool).to_frame()["catalyst"][0] != "Pt"
    assert len(best(pipeline, X, explore=True, n_suggestions=3).inputs) == 3


def test_intervals_and_several_outputs(bowl):
    X = pd.DataFrame(CUBE, columns=["a", "b", "lower y0"])
    Y = np.column_stack([CUBE[:, 0], bowl.predict(CUBE)]) + rng.normal(0, 0.01, (200, 2))
    model = make_pipeline(StandardScaler(), RBFNetworkRegressor()).fit(X, Y)
    with pytest.raises(ValueError, match="output must be one of 0, 1"):
        best(model, X)
    result = best(model, X, goal="min", output=1)
    assert_allclose(result.inputs, [[0.3, 0.6, 0.5]], atol=0.05)
    assert_array_equal(result.predictions, model.predict(result.inputs))
    assert np.all((result.lower < result.predictions) & (result.predictions < result.upper))
    assert result.to_frame().shape == (1, 9)
    assert result.plot().lines[0].get_xdata() == result.predictions[0, 1]


def test_an_imported_network_has_no_interval():
    model = LMMLPRegressor.from_weights([np.ones((3, 1)), [[1]]], [[0], [0]], "tanh")
    assert best(model, CUBE, explore=True).lower is None


@pytest.mark.parametrize("model", [RBFNetworkRegressor(), LMMLPRegressor(random_state=0)], ids=str)
def test_exploring_needs_half_the_experiments_of_random_search(model):
    def response(X):
        """A low, wide hill and a high, narrow one."""
        wide, narrow = (((X - top) ** 2).sum(axis=1) for top in ([0.2, 0.7], [0.75, 0.3]))
        return 0.6 * np.exp(-wide / 0.08) + np.exp(-narrow / 0.04)

    draws = np.random.default_rng(1).uniform(size=(100_000, 2))
    random_search = 1 / np.mean(response(draws) > 0.97)
    X = draws[:8]
    while response(X).max() <= 0.97:
        model.fit(X, response(X))
        X = np.vstack(
            [X, best(model, X, bounds=[(0, 1)] * 2, explore=True, n_suggestions=2).inputs]
        )
        assert len(X) <= random_search / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "best"}, "goal"),
        ({"goal": np.nan}, "goal"),
        ({"n_suggestions": 0}, "n_suggestions"),
        ({"n_suggestions": 10**6}, "n_suggestions"),
        ({"fixed": {"pressure": 1}}, "fixed names 'pressure'"),
        ({"fixed": {"catalyst": "Au"}}, "'Au', but X has only"),
        ({"fixed": {"passes": "many"}}, r"fixed\['passes'\] must be a finite number"),
        ({"fixed": {"passes": 2}, "bounds": {"passes": (3, 4)}}, "both bounds and fixed"),
        ({"bounds": {"passes": (4, 2)}}, "low first"),
        ({"bounds": {"passes": (2.2, 2.8)}}, "no whole number"),
        ({"bounds": {"passes": 3}}, r"must be \(low, high\)"),
        ({"bounds": {"catalyst": "Pt"}}, "must list the values"),
        ({"bounds": (0, 1)}, "bounds must be a dict"),
        ({"constraints": [lambda row: 1]}, "LinearConstraint or NonlinearConstraint"),
        ({"constraints": LinearConstraint([1, 1], 0, 1)}, "a weight for each"),
        ({"constraints": LinearConstraint([1, 0, 0], 500, 600)}, "No row was found"),
    ],
)
@pytest.mark.parametrize("pipeline", ["error"], indirect=True)
def test_bad_requests(lab, pipeline, options, message):
    with pytest.raises(ValueError, match=message):
        best(pipeline, lab[0], **options)
