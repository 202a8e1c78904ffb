import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from annest import GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor
from annest.inspection import plot_fit

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (100, 2))
y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 100)


def test_the_panels_show_the_fit(lab, pipeline):
    table, target = lab
    actual = target.rename("yield $_^$").mask(table.passes == 5)
    figure = plot_fit(pipeline, table, actual)
    figure.canvas.draw()
    fit, residuals, histogram = figure.axes
    known = actual.notna()
    predicted = pipeline.predict(table)[known]
    assert_allclose(fit.lines[0].get_xydata(), np.column_stack([actual[known], predicted]))
    assert_allclose(residuals.lines[0].get_ydata(), actual[known] - predicted)
    assert sum(bar.get_height() for bar in histogram.patches) == known.sum()
    assert "yield" in fit.get_xlabel()


def test_a_network_shows_both_curves_and_the_step_it_kept():
    network = LMMLPRegressor(8, alpha=0, early_stopping=True, random_state=0)
    figure = plot_fit(make_pipeline(StandardScaler(), network).fit(X, y), X, y)
    training, validation, kept = figure.axes[-1].lines
    assert_allclose(training.get_ydata(), network.loss_curve_)
    assert_allclose(validation.get_ydata(), network.validation_loss_curve_)
    assert kept.get_xdata()[0] == validation.get_xdata()[np.argmin(validation.get_ydata())]


def test_a_typing_error_is_named_and_does_not_stretch_the_axes():
    table, typed = pd.DataFrame(X, index=np.arange(100) + 500), y.copy()
    typed[7] = 250
    model = RBFNetworkRegressor().fit(table, typed)
    fit, residuals, _ = plot_fit(model, table, typed).axes
    assert [text.get_text() for text in residuals.texts] == ["row 507: 250"]
    assert fit.get_xlim()[1] < 5
    assert residuals.get_ylim()[1] < 1
    # Other rows, though as many, have no part in what the model set aside.
    assert not plot_fit(model, table[::-1], typed[::-1]).axes[1].texts


def test_several_outputs_and_mismatches():
    Y = np.column_stack([y, np.ones(100)])
    model = GRNNRegressor(0.3).fit(X, Y)
    assert len(plot_fit(model, X, Y).axes) == 6
    assert len(plot_fit(LMMLPRegressor(2, n_networks=1).fit(X, Y), X, Y).axes) == 7
    with pytest.raises(ValueError, match="y has 1 outputs, but the model has 2"):
        plot_fit(model, X, y)
    with pytest.raises(ValueError, match="100 rows, but y has 99"):
        plot_fit(model, X, Y[1:])
