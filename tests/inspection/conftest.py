import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


class Formula:
    """A known function in the place of a fitted model."""

    def __init__(self, function):
        self.function = function

    def predict(self, X):
        return self.function(np.asarray(X, dtype=float))


@pytest.fixture
def formula():
    return Formula


@pytest.fixture(scope="session")
def lab():
    """A table with each kind of column, and a yield that is linear in them."""
    rng, n = np.random.default_rng(0), 120
    X = pd.DataFrame(
        {
            "run": [f"R{i:03}" for i in range(n)],
            "temperature": rng.uniform(20, 80, n),
            "passes": rng.integers(1, 6, n),
            "catalyst": rng.choice(["Pd", "Pt", "Ni"], n),
            "mesh": rng.choice([10, 40, 70], n),
            "date": pd.date_range("2024-01-01", periods=n),
        },
        index=np.arange(n)[::-1] + 100,
    )
    y = 0.5 * X.temperature - 2 * X.passes + 6 * (X.catalyst == "Pt") + 3 * (X.mesh == 40)
    X.iloc[[3, 50], 1] = np.nan
    return X, y


@pytest.fixture(scope="session", params=["error", "ignore"])
def pipeline(lab, request):
    X, y = lab
    encoder = make_column_transformer(
        (SimpleImputer(), ["temperature", "passes"]),
        (OneHotEncoder(handle_unknown=request.param), ["catalyst", "mesh"]),
    )
    known = X.temperature.notna()
    return make_pipeline(encoder, LinearRegression()).fit(X[known], y[known])
