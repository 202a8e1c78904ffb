from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from annest.effort import EffortRegressor
from annest.effort._attribution import shapley_values


@pytest.mark.parametrize(
    "params",
    [{}, {"point": "mean"}, {"estimator": ExtraTreesRegressor(5)}, {"baseline": "kloc"}],
)
def test_factors_multiply_up_to_the_estimate(history, params):
    X, y = history
    model = EffortRegressor(**params).fit(X, y)
    reasons = model.explain(X[:5])
    assert np.allclose(reasons.base * reasons.factors.prod(axis=1), model.predict(X[:5]))
    typical = model.explain(pd.DataFrame([reasons.typical]))
    assert np.allclose(typical.factors, 1)
    assert typical.estimate[0] == pytest.approx(reasons.base)


def test_factors_are_the_true_ones():
    X = pd.DataFrame({"fp": [10, 20, 40, 80, 160], "os": list("abaab")})
    y = X["fp"] ** 2 * X["os"].map({"a": 1, "b": 3})
    reasons = EffortRegressor(LinearRegression(), cv=None).fit(X, y).explain(X[4:])
    assert reasons.typical == {"fp": 40, "os": "a"}
    assert reasons.factors.loc[4].to_dict() == pytest.approx({"fp": 16, "os": 3})


def test_shares_are_shapleys_when_inputs_interact_in_pairs():
    def estimate(Z):
        return Z[:, 0] * Z[:, 1] + np.sin(Z[:, 1] + Z[:, 2]) + Z[:, 3] ** 2

    row, typical = np.random.default_rng(0).normal(size=(2, 4))
    expected = np.zeros(4)
    for order in permutations(range(4)):
        current = typical.copy()
        for j in order:
            before, current[j] = estimate(current[None])[0], row[j]
            expected[j] += (estimate(current[None])[0] - before) / 24
    assert np.allclose(
        shapley_values(estimate, row[None], typical, np.arange(4)[:, None]), expected
    )


def test_similar_projects_and_outside_inputs_keep_their_labels(history):
    X, y = history
    X.index = [f"P{i}" for i in X.index]
    model = EffortRegressor().fit(X, y)
    new = X.loc[["P7", "P9"]].set_axis(["twin", "giant"])
    new.loc["giant", ["kloc", "language"]] = 2 * X["kloc"].max(), "Rust"
    with pytest.warns(UserWarning, match="new category"):
        reasons = model.explain(new)
    assert reasons.similar.loc["twin", 1] == "P7"
    assert reasons.similar_efforts.loc["twin", 1] == y[7]
    flagged = reasons.to_frame().query("`outside history` == 'yes'")
    assert flagged[["project", "input"]].to_numpy().tolist() == [
        ["giant", "kloc"],
        ["giant", "language"],
    ]


def test_other_containers(history):
    X, y = history
    expected = EffortRegressor().fit(X, y).explain(X[:2]).factors
    for table, kind in [
        (pl.DataFrame(X.to_dict("list")), pl.DataFrame),
        (X.to_numpy(), np.ndarray),
    ]:
        reasons = EffortRegressor().fit(table, y).explain(table[:2])
        assert isinstance(reasons.factors, kind)
        assert reasons.factors.shape == expected.shape
        assert "Most similar: project 0" in repr(reasons)


def test_labels_stay_text(history):
    X, y = history
    label = r"<b>$\oops$</b>"
    X = X.rename(columns={"language": label}).assign(name=[f"<i>{i}" for i in range(60)])
    reasons = (
        EffortRegressor().fit(X, y).explain(X[X[label] == X[label].value_counts().idxmin()][:1])
    )
    assert "&lt;b&gt;" in reasons._repr_html_()
    assert "&lt;i&gt;" in reasons._repr_html_()
    ax = plt.subplots()[1]
    assert reasons.plot(ax, n_inputs=4) is ax
    ax.figure.canvas.draw()
    last = ax.patches[-1]
    assert len(ax.patches) == 5
    assert last.get_x() + last.get_width() == pytest.approx(reasons.estimate[0])


def test_projects_are_named_by_their_identifiers(history):
    X, y = history
    X = X.assign(key=[f"P-{700 + row}" for row in range(len(X))])
    assert "Project P-759: estimate" in str(EffortRegressor().fit(X[:59], y[:59]).explain(X[59:]))
