import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import backtest

SERIES = make_traffic(300, as_frame=True, random_state=0)
MODEL = SlidingWindowForecaster(Ridge(), window=24, seasons=24)


def test_each_row_is_the_forecast_after_an_update():
    series = SERIES.mask(np.isin(np.arange(300), [30, 269, 270, 290]))
    result = backtest(MODEL, series, horizon=5, test_size=40, step=10, coverage=0.8)
    assert list(result.origins) == list(series.index[260:296:10])
    assert not hasattr(MODEL, "model_")
    model = clone(MODEL).fit(series[:260])
    assert_allclose(
        np.c_[result.lower[0], result.upper[0]], model.forecast_interval(5, coverage=0.8)
    )
    for row, origin in enumerate(range(260, 296, 10)):
        assert_allclose(result.y_pred[row], model.forecast(5))
        assert_array_equal(result.y_true[row], series[origin : origin + 5])
        model.update(series[origin : origin + 10])


@pytest.mark.parametrize(("refit", "n_jobs"), [(True, None), (2, 2)])
def test_refits_learn_from_everything_before_their_origin(refit, n_jobs):
    with parallel_config("threading"):
        result = backtest(MODEL, SERIES, horizon=3, test_size=7, refit=refit, n_jobs=n_jobs)
    for row in range(0, 5, refit):
        assert_allclose(result.y_pred[row], clone(MODEL).fit(SERIES[: 293 + row]).forecast(3))


def test_scores_equal_their_definitions():
    values = np.where(np.arange(300) == 250, np.nan, SERIES)
    values[260] = 0
    result = backtest(MODEL, values, horizon=30, coverage=0.8)
    assert result.y_pred.shape == (71, 30)
    assert_array_equal(result.baselines["naive"][0], values[199])
    assert_array_equal(result.baselines["seasonal naive"][0], np.resize(values[176:200], 30))

    last = {name: scores[-1] for name, scores in result.step_scores["forecast"].items()}
    for scores, steps in [(result.scores["forecast"], slice(None)), (last, -1)]:
        arrays = [a[:, steps] for a in (result.y_true, result.y_pred, result.lower, result.upper)]
        y, f, lower, upper = (a[~np.isnan(arrays[0])] for a in arrays)
        assert scores == pytest.approx(
            {
                "mae": np.abs(y - f).mean(),
                "rmse": np.sqrt(np.mean((y - f) ** 2)),
                "mape": np.abs(f[y > 0] / y[y > 0] - 1).mean(),
                "mase": np.abs(y - f).mean() / np.abs(values[24:200] - values[:176]).mean(),
                "pearson_r": np.corrcoef(y, f)[0, 1],
                "r2": r2_score(y, f),
                "coverage": np.mean((lower <= y) & (y <= upper)),
            }
        )


def test_tables_and_several_series():
    result = backtest(MODEL, pd.DataFrame({"a": SERIES, "b": SERIES * 1e6}), horizon=4)
    assert result.y_pred.shape == (97, 4, 2)
    assert result.lower is None
    assert list(result.to_frame()["model"]) == ["forecast", "naive", "seasonal naive"]
    by_step = result.to_frame(by_step=True).set_index(["model", "step"])
    assert by_step.loc[("naive", 4), "mase"] == result.step_scores["naive"]["mase"][3]
    assert "97 origins" in repr(result)


@pytest.mark.parametrize(
    "options",
    [{"test_size": 3}, {"test_size": 300}, {"test_size": 1.5}, {"step": 0}, {"coverage": 90}],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        backtest(MODEL, SERIES, horizon=4, **options)


def test_horizon_test_size_and_step_may_be_durations():
    by_time = backtest(MODEL, SERIES, horizon="6h", test_size="3D", step="1D")
    by_count = backtest(MODEL, SERIES, horizon=6, test_size=72, step=24)
    assert_array_equal(by_time.y_pred, by_count.y_pred)


def test_a_long_table_and_a_series_that_starts_in_the_test_period():
    wide = pd.DataFrame({"a": SERIES, "late": SERIES[250:]}).rename_axis("time")
    table = wide.reset_index().melt("time").dropna()
    result = backtest(MODEL, table, horizon=2, coverage=0.8)
    assert_array_equal(result.y_pred, backtest(MODEL, wide, horizon=2).y_pred)
    assert_array_equal(np.isnan(result.y_pred[:, 0, 1]), np.arange(200, 299) <= 250)
    assert np.isfinite(list(result.scores["forecast"].values())).all()
