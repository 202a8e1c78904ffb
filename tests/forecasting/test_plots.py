import matplotlib.pyplot as plt
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import backtest

SERIES = make_traffic(300, as_frame=True, random_state=0)
MODEL = SlidingWindowForecaster(Ridge())


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "-03:00"])
def test_the_forecast_plot_shows_history_forecast_and_band(zone):
    frame = pd.DataFrame({"a": SERIES, r"$\bad{$": 2 * SERIES}).tz_localize(zone)
    model, (figure, ax) = MODEL.fit(frame), plt.subplots()
    assert model.plot(6, series=r"$\bad{$", n_past=20, coverage=0.8, ax=ax) is ax
    figure.canvas.draw()
    assert ax.get_legend_handles_labels()[1] == ["observed", "forecast", "80% interval"]
    assert_allclose(ax.lines[0].get_ydata(), 2 * SERIES[-20:])
    assert_allclose(ax.lines[1].get_ydata(), model.forecast(6).iloc[:, 1])
    with pytest.raises(ValueError, match="series must be one of"):
        model.plot(series="c")


def test_the_backtest_plot_shows_errors_by_step():
    result = backtest(MODEL, SERIES, horizon=6)
    lines = result.plot(metric="rmse").lines
    assert [line.get_label() for line in lines] == list(result.scores)
    assert_allclose(lines[1].get_ydata(), result.step_scores["naive"]["rmse"])
