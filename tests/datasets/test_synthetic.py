import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from annest.datasets import make_mackey_glass, make_projects, make_traffic


def efforts(*args, **kwargs):
    return make_projects(*args, **kwargs)[1]


@pytest.mark.parametrize("make", [efforts, make_traffic, make_mackey_glass])
def test_the_seed_decides_and_the_form_does_not(make):
    values = make(30, random_state=0)
    assert values.shape == (30,)
    assert np.array_equal(values, make(30, random_state=0, as_frame=True))
    assert not np.allclose(values, make(30, random_state=1))


@pytest.mark.parametrize("make", [make_projects, make_traffic, make_mackey_glass])
@pytest.mark.parametrize("bad", [{"n_samples": 0}, {"n_samples": 10**12}, {"noise": -1}])
def test_bad_arguments_are_named(make, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make(**bad)


def test_generators_need_no_pandas():
    code = (
        "import sys; sys.modules['pandas'] = None; from annest.datasets import *;"
        "make_projects(); make_traffic(); make_mackey_glass()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_experts_error_is_as_asked():
    X, y = make_projects(2000, expert_noise=0.4, as_frame=True, random_state=0)
    assert np.log(X["expert_estimate"] / y).std() == pytest.approx(0.4, rel=0.05)


def test_traffic_is_busy_on_weekday_afternoons():
    series = make_traffic(288 * 14, samples_per_day=288, as_frame=True, random_state=0)
    assert series.index.freq == pd.Timedelta("5min")
    by_hour = series.groupby(series.index.hour).mean()
    assert by_hour[15] > 2 * by_hour[3] > 0
    assert series[series.index.day_of_week < 5].mean() > 1.2 * series.loc["2024-01-06"].mean()


def test_mackey_glass_obeys_its_equation():
    x = make_mackey_glass(400, tau=17, random_state=0)
    t = np.arange(20, 398)
    slope = (x[t - 2] - 8 * x[t - 1] + 8 * x[t + 1] - x[t + 2]) / 12
    assert np.allclose(slope, 0.2 * x[t - 17] / (1 + x[t - 17] ** 10) - 0.1 * x[t], atol=2e-3)
    assert x.std() > 0.2


def test_the_links_of_a_fleet_differ_in_size_busy_hour_and_growth():
    fleet = make_traffic(24 * 364, n_links=12, noise=0, as_frame=True, random_state=0)
    assert list(fleet.columns[[0, -1]]) == ["link-01", "link-12"]
    assert np.array_equal(fleet, make_traffic(24 * 364, n_links=12, noise=0, random_state=0))
    assert fleet.mean().max() > 2 * fleet.mean().min()
    assert fleet[:24].idxmax().nunique() > 3
    growth = fleet[-168:].mean() / fleet[:168].mean() - 1
    assert 0 < growth.min() < 0.3 < growth.max()
