"""Users' names show as typed: never as markup in a notebook, nor as mathematics in a plot."""

import html

import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster
from annest.datasets import make_projects, make_traffic
from annest.effort import EffortRegressor
from annest.forecasting import backtest, find_anomalies
from annest.metrics import rmse
from annest.model_selection import compare_models, training_size_sweep

# matplotlib cannot parse this as mathematics, so drawing fails wherever it tries to.
NAME = r"_<kbd>R&D $\oops{$"
VALUES = make_traffic(200, as_frame=True, random_state=0)
TRAFFIC = pd.DataFrame({NAME: VALUES.mask(VALUES.iloc[190] == VALUES, 1e6), "b": VALUES})
TRAFFIC = TRAFFIC.rename_axis(f"time {NAME}")
PROJECTS, EFFORT = make_projects(40, as_frame=True, random_state=0)


def forecaster():
    return SlidingWindowForecaster(Ridge(), window=3).fit(TRAFFIC[:180])


def anomalies():
    return find_anomalies(forecaster(), TRAFFIC[180:])


def explanation():
    named = PROJECTS.assign(language=NAME + PROJECTS["language"].astype(str))
    named = named.rename(columns={"language": NAME}).rename(index=lambda row: f"{NAME}{row}")
    return (
        EffortRegressor().fit(named, EFFORT.rename(NAME).set_axis(named.index)).explain(named[:1])
    )


def comparison():
    models = {NAME: Ridge(), "b": Ridge(1e9)}
    return compare_models(models, PROJECTS[["kloc"]], EFFORT, metrics={NAME: rmse})


def sweep():
    return training_size_sweep(Ridge(), PROJECTS[["kloc"]], EFFORT, metrics={NAME: rmse})


def power_law():
    return sweep().power_law()


def summary():
    return forecaster().summary()


def backtest_of_one_series():
    return backtest(forecaster(), TRAFFIC[NAME], horizon=2)


@pytest.mark.parametrize("result", [anomalies, explanation, comparison, sweep, power_law])
def test_notebooks_show_the_name(result):
    shown = result()._repr_html_()
    assert html.escape(NAME) in shown
    assert "<kbd>" not in shown


@pytest.mark.parametrize("result", [summary, backtest_of_one_series, forecaster])
def test_other_notebook_views_hold_no_markup_of_the_users(result):
    assert "<kbd>" not in result()._repr_html_()


@pytest.mark.parametrize(
    ("result", "options"),
    [
        (forecaster, {"series": NAME}),
        (anomalies, {"series": NAME}),
        (explanation, {"n_inputs": 30}),
        (comparison, {}),
        (sweep, {}),
    ],
)
def test_plots_show_the_name(result, options):
    figure = result().plot(**options).figure
    figure.canvas.draw()
    assert any(NAME in text.get_text().replace(r"\$", "$") for text in figure.findobj(Text))
