import numpy as np
import pandas as pd
import pytest

from annest.datasets import fetch_effort
from annest.effort import CocomoRegressor
from annest.metrics import mdmre, mmre, pred

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def published(columns, **params):
    project = pd.DataFrame([columns])
    return CocomoRegressor(calibrate=False, **params).fit(project).predict(project)[0]


@pytest.mark.parametrize(
    ("name", "version", "scores"),
    [
        ("coc81", "intermediate", (0.323, 0.222, 0.556)),
        ("nasa93", "intermediate", (0.595, 0.259, 0.484)),
        ("coc81-dem", "II", (0.400, 0.335, 0.349)),
        ("nasa93-dem", "II", (0.506, 0.384, 0.301)),
    ],
)
def test_check_values(data_home, name, version, scores):
    X, y = fetch_effort(name, data_home=data_home, return_X_y=True)
    model = CocomoRegressor(calibrate=False).fit(X, y)
    assert model.version_ == version
    assert [f(y, model.predict(X)) for f in (mmre, mdmre, pred)] == pytest.approx(scores, abs=5e-4)


@pytest.mark.parametrize(
    ("columns", "params", "effort"),
    [
        ({"Dev Mode": "Embedded"}, {}, 3.6 * 50**1.2),
        ({}, {"mode": "organic"}, 2.4 * 50**1.05),
        ({"mode": "semi-detached", "RELY": "Very High", "acap": 0.9}, {}, 3 * 50**1.12 * 1.4 * 0.9),
        ({"mode": "organic", "rely": "vh"}, {"version": "basic"}, 2.4 * 50**1.05),
        ({}, {"version": "II"}, 2.94 * 50**1.0997),
        ({"team": "vh", "pmat": 0, "aexp": "h"}, {}, 2.94 * 50 ** (1.0997 - 0.0687) * 0.88),
        ({"mode": "organic", "team": 5, "site": "Oslo", "time": 14.5}, {}, 2.4 * 50**1.05),
    ],
)
def test_formulas(columns, params, effort):
    assert published({"KLOC": 50} | columns, **params) == pytest.approx(effort)


def test_an_absent_mode_is_not_guessed_in_silence():
    with pytest.warns(UserWarning, match="semidetached"):
        assert published({"kloc": 50}) == pytest.approx(3 * 50**1.12)


def test_driver_values():
    X = pd.DataFrame({"kloc": [9, 9], "RELY": ["vh", 1.2], "pmat": ["l", None]})
    values = CocomoRegressor(calibrate=False).fit(X).driver_values(X)
    assert pd.DataFrame(values).to_dict("list") == {"pmat": [6.24, 4.68], "rely": [1.26, 1.2]}


def test_schedule(history):
    X, y = history
    model = CocomoRegressor().fit(X, y)
    exponent = X["mode"].map({"organic": 0.38, "semidetached": 0.35, "embedded": 0.32})
    assert np.allclose(model.predict_schedule(X), 2.5 * model.predict(X) ** exponent)
    with pytest.raises(ValueError, match="person-months"):
        model.fit(X, y * 152).predict_schedule(X)
    with pytest.raises(ValueError, match="COCOMO II"):
        CocomoRegressor("II").fit(X, y).predict_schedule(X)


def test_calibration_recovers_the_constants_and_is_wary_of_little_evidence(history):
    X = history[0]
    effort = CocomoRegressor(calibrate=False).fit(X).predict(X)
    model = CocomoRegressor().fit(X, 1.7 * effort * X["kloc"] ** 0.2)
    assert (model.factor_, model.exponent_shift_) == pytest.approx((1.7, 0.2))
    assert model.fit(X[:1], 2 * effort[:1]).predict(X[:4]) == pytest.approx(2 * effort[:4])
    luck = np.array([3, 0.4, 1, 1])
    unguarded = np.polyfit(np.log(X["kloc"][:4]), np.log(luck), 1)[0]
    assert 0 < model.fit(X[:4], effort[:4] * luck).exponent_shift_ / unguarded < 0.3


@pytest.mark.parametrize("name", ["loc", "SLOC", "size", "kloc"])
@pytest.mark.parametrize("per_month", [1, 19, 152])
@pytest.mark.parametrize(("per_kloc", "unit"), [(1, "kloc"), (1000, "loc")])
def test_known_efforts_decide_the_unit_of_size(history, name, per_month, per_kloc, unit):
    X, y = history
    table = X.assign(kloc=X["kloc"] * per_kloc).rename(columns={"kloc": name})
    model = CocomoRegressor().fit(table, y * per_month)
    assert model.size_unit_ == unit
    assert np.allclose(model.predict(table), CocomoRegressor().fit(X, y).predict(X) * per_month)


def test_without_efforts_the_unit_must_be_given():
    for size in ({"loc": 50}, {"kloc": 50_000}):
        with pytest.raises(ValueError, match="size_unit"):
            published(size, mode="organic")
    assert published({"loc": 50_000}, mode="organic", size_unit="loc") == pytest.approx(
        2.4 * 50**1.05
    )


def test_a_new_project_in_another_unit_is_noticed(history):
    X, y = history
    with pytest.warns(UserWarning, match="another unit"):
        CocomoRegressor().fit(X, y).predict(X[:1].assign(kloc=20_000))


def test_an_undefined_rating_takes_the_nearest_level():
    with pytest.warns(UserWarning, match="'time', row 0: 'low'.*'nominal'"):
        effort = published({"kloc": 50, "time": "low"}, mode="organic")
    assert effort == pytest.approx(3.2 * 50**1.05)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"rely": "vrey high"}, "'rely', row 0: 'vrey high'.*'very high'"),
        ({"rely": 4}, "'rely', row 0: 4 is no value of RELY"),
        ({"mode": "orgnaic"}, "'mode', row 0: 'orgnaic'"),
        ({"kloc": 0}, "'kloc', row 0: 0 is no positive size"),
        ({"kloc": "1,200"}, "'kloc', row 0: '1,200'"),
        ({"sloc": 9}, "Pass size="),
    ],
)
def test_bad_cells_are_named(cells, message):
    with pytest.raises(ValueError, match=message):
        published({"kloc": 50, "mode": "organic"} | cells)


def test_calibration_needs_efforts(history):
    with pytest.raises(ValueError, match="calibrate=False"):
        CocomoRegressor().fit(history[0])
