import matplotlib.pyplot as plt
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import backtest, find_anomalies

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


def test_the_anomaly_plot_rings_the_flagged_values():
    values = SERIES.to_numpy().copy()
    values[280] = 1e6
    ax = find_anomalies(MODEL.fit(values[:250]), values[250:]).plot()
    assert [280, 1e6] in ax.collections[0].get_offsets().tolist()
    assert ax.get_yscale() == "log"


def test_names_stay_text_in_notebooks():
    frame = pd.DataFrame({"a": SERIES, "<b>x</b>": SERIES.mask(SERIES.iloc[280] == SERIES, 1e6)})
    html = find_anomalies(MODEL.fit(frame[:250]), frame[250:])._repr_html_()
    assert "&lt;b&gt;x" in html
