"""annest's models for raw tables, on tables as people type them."""

import numpy as np
import pandas as pd
import pytest

from annest import TableRegressor
from annest.datasets import make_projects
from annest.effort import EffortRegressor
from annest.export import to_python
from annest.inspection import is_outside, optimize_inputs, plot_fit, sensitivity


@pytest.fixture(scope="module")
def typed(lab):
    X, y = lab
    X = X.assign(
        temperature=[f"{t:.2f}".replace(".", ",").replace("nan", "") for t in X.temperature],
        catalyst=X.catalyst.mask(np.arange(len(X)) % 20 == 0, X.catalyst.str.lower() + " "),
        date=X.date.sample(frac=1, random_state=0).dt.strftime("%d.%m.%Y").to_numpy(),
    )
    X.iloc[9, 3] = None
    return TableRegressor().fit(X, y), X, y


def test_sensitivity(typed):
    model, X, _ = typed
    result = sensitivity(model, X)
    np.testing.assert_allclose(np.nanmean(result.gradients[:, 1:3], axis=0), [0.5, -2], rtol=0.15)
    assert result.importances.argmax() == 1
    assert result.importances[0] == 0
    assert result.importances[3] > 0.1


def test_best_inputs(typed):
    model, X, y = typed
    result = optimize_inputs(model, X, n_suggestions=2, random_state=0)
    row = result.inputs.iloc[0]
    assert row[["passes", "catalyst"]].tolist() == [1, "Pt"]
    assert row["temperature"] > 75
    assert np.all(result.lower < result.predictions)
    assert not is_outside(X, result.inputs).any()
    assert len(plot_fit(model, X, y).axes) == 3
    with pytest.raises(ValueError, match="LMMLPRegressor"):
        to_python(model)


def test_an_effort_model():
    X, effort = make_projects(60, as_frame=True, random_state=0)
    model = EffortRegressor().fit(X, effort)
    result = sensitivity(model, X)
    assert result.names[result.importances.argmax()] == "kloc"
    cheapest = optimize_inputs(model, X, goal="min", fixed={"kloc": 30}, random_state=0)
    assert cheapest.predictions[0] <= model.predict(X.assign(kloc=30)).min()


def test_outputs_go_by_name_and_durations_stay_as_written():
    minutes = np.arange(40, 100, 2)
    X = pd.DataFrame({"time": [f"{m // 60}h {m % 60}min" for m in minutes]})
    model = TableRegressor().fit(
        X, pd.DataFrame({"Cost": minutes, "Yield": -((minutes - 70) ** 2)})
    )
    best = optimize_inputs(model, X, output="yield", random_state=0)
    assert (best.output, best.inputs["time"][0]) == (1, "1h 10min")
    assert "prediction Yield" in best.to_frame()
    assert "effect on Cost" in sensitivity(model, X).to_frame()
    with pytest.raises(ValueError, match="one of 0, 1, 'Cost', 'Yield'"):
        optimize_inputs(model, X, output="Purity")
