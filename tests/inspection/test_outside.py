import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest

from annest.inspection import is_outside


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(1, 3), (8, 20), (300, 2), (5000, 4)])
def test_training_rows_are_inside_and_far_rows_outside(rng, shape):
    X = rng.standard_t(3, shape)
    assert not is_outside(X, X).any()
    assert is_outside(X, X[:5] + 1000).all()


@pytest.mark.parametrize("n_columns", [1, 3, 8])
def test_few_new_rows_of_the_same_kind_are_outside(rng, n_columns):
    X, new = rng.normal(size=(2, 1000, n_columns)) * 10.0 ** np.arange(n_columns)
    assert is_outside(X, new).mean() < 0.04


@pytest.mark.parametrize("n_others", [0, 6])
@pytest.mark.parametrize("flaw", [None, "typing error", "missing cells"])
def test_columns_that_rise_together(rng, n_others, flaw):
    X = rng.uniform(size=(300, 2 + n_others))
    X[:, 1] = 1000 * (X[:, 0] + rng.normal(0, 0.03, 300))
    if flaw == "typing error":
        X[0, 0] = 9999
    elif flaw:
        X[:40, 1] = np.nan
    queries = np.column_stack([[0.3, 0.3], [300, 700], np.full((2, n_others), 0.5)])
    assert is_outside(X, queries).tolist() == [False, True]


def test_holes(rng):
    angle = rng.uniform(0, 2 * np.pi, 200)
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.05, (200, 2))
    assert is_outside(ring, [[0, 0], [0.7, 0.7]]).tolist() == [True, False]
    clusters = rng.normal(size=(200, 2)) + rng.choice([-6, 6], (200, 1)) * [1, 0]
    assert is_outside(clusters, [[0, 0], [6, 0]]).tolist() == [True, False]


def test_between_the_levels_of_a_design_is_inside(rng):
    factorial = np.array(list(itertools.product([10, 20], repeat=6)))
    assert not is_outside(factorial, rng.uniform(10, 20, (50, 6))).any()
    sweeps = np.array(list(itertools.product(np.linspace(0, 1, 100), [1, 2, 3])))
    assert not is_outside(sweeps, [[0.5, 1.5]])
    # Replicates whose inputs were measured, and so differ a little.
    grid = np.array(list(itertools.product(range(4), repeat=2)) * 3) + rng.normal(0, 0.01, (48, 2))
    assert not is_outside(grid, [[1.5, 1.5]])


def test_a_mixture_must_keep_its_total():
    lattice = [row for row in itertools.product(range(0, 101, 25), repeat=3) if sum(row) == 100]
    assert is_outside(lattice, [[30, 30, 40], [27, 27, 52]]).tolist() == [False, True]


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas], ids=["pandas", "polars"])
def test_a_raw_table(lab, convert):
    X, _ = lab
    X = X.assign(temperature=X.temperature + 100 * (X.catalyst == "Ni"))
    usual = {"run": "new", "temperature": 50.0, "passes": 3, "catalyst": "Pt", "mesh": 40}
    changes = {
        False: [{}, {"catalyst": " pt"}, {"temperature": None}],
        True: [{"catalyst": "Au"}, {"catalyst": None}, {"passes": None}, {"temperature": 165.0}],
    }
    for expected, some in changes.items():
        new = pd.DataFrame([usual | change for change in some]).assign(date=pd.Timestamp("2030"))
        assert is_outside(convert(X), convert(new.iloc[:, ::-1])).tolist() == [expected] * len(some)


def test_mismatched_tables(lab):
    X, _ = lab
    with pytest.raises(ValueError, match="lacks the column 'passes'"):
        is_outside(X, X.drop(columns="passes"))
    with pytest.raises(ValueError, match=r"'passes', row 219.*'three' is not a number"):
        is_outside(X, X.assign(passes="three"))
    with pytest.raises(ValueError, match="X has 3 columns, but X_train has 2"):
        is_outside(np.eye(2), np.eye(3))


def test_identifiers_are_not_needed_and_durations_are_compared():
    known = {"Run": range(1, 21), "name": [f"S-{i}" for i in range(20)]}
    known["time"] = [f"{minutes}:30" for minutes in range(20)]
    assert is_outside(known, {"time": ["7:00", "45:00"]}).tolist() == [False, True]
