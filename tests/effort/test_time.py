"""Start dates, and columns that are known only afterwards."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from annest.effort import EffortEncoder, EffortRegressor

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def drifting(change=lambda years: 0.88**years, n=90):
    """Return ten years of projects, and the true effort of a new one of 100 points."""
    rng = np.random.default_rng(0)
    years, points = rng.uniform(0, 10, n), rng.lognormal(4.5, 0.8, n).round()
    start = pd.Timestamp("2012-01-01") + pd.to_timedelta((365 * years).round(), "D")
    y = 9 * points * change(years) * rng.lognormal(0, 0.2, n)
    return pd.DataFrame({"points": points, "start": start}), y, 900 * change(10.2)


NEW = pd.DataFrame({"points": [100], "start": [pd.Timestamp("2022-03-15")]})


@pytest.mark.parametrize(
    "change", [lambda t: 0.88**t, lambda t: 1 + (t > 7.5), lambda t: 1 + 0 * t]
)
def test_drift_is_followed(change):
    X, y, expected = drifting(change)
    model = EffortRegressor(cv=None).fit(X, y)
    assert (model.start_date_, model.column_roles_["start"]) == ("start", "date")
    assert model.predict(NEW)[0] == pytest.approx(expected, rel=0.15)
    assert model.predict(NEW[["points"]])[0] == pytest.approx(expected, rel=0.15)
    assert model.predict(NEW.assign(start="TBD")) == model.predict(NEW[["points"]])


@pytest.mark.parametrize(
    "write",
    [
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.strftime("%b %d, %Y"),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
        lambda dates: (dates - pd.Timestamp("1899-12-30")).dt.days,
        lambda dates: dates.dt.date,
    ],
)
def test_dates_may_be_written_in_any_way(write):
    X, y, _ = drifting()
    expected = EffortRegressor(cv=None).fit(X, y).predict(NEW)
    past, new = (t[["points"]].assign(start_date=write(t["start"])) for t in (X, NEW))
    assert EffortRegressor(cv=None).fit(past, y).predict(new) == pytest.approx(expected)
    as_polars = EffortRegressor(cv=None).fit(pl.DataFrame(past.to_dict("list")), y)
    assert as_polars.predict(new) == pytest.approx(expected)


def test_the_start_is_told_from_other_dates():
    X, y, _ = drifting()
    end = X["start"] + pd.to_timedelta(y.round(), "D")

    def chosen(start_date="auto", **dates):
        table = X[["points"]].assign(**dates)
        return EffortEncoder(start_date=start_date).fit(table).start_date_

    assert chosen(Finished=end, Opened=X["start"]) == "Opened"
    assert chosen(a=end, b=X["start"]) == "b"
    assert chosen(CompletedOn=end) is None
    assert chosen("completed on", CompletedOn=end) == "CompletedOn"
    assert chosen(None, start=X["start"]) is None
    with pytest.warns(UserWarning, match="not followed.*day or the month first"):
        assert chosen(start=X["start"].dt.strftime("01/%m/%Y")) is None


def test_a_placeholder_date_does_not_hide_the_drift():
    X, y, expected = drifting()
    X.loc[3, "start"], X.loc[4, "start"] = pd.Timestamp("1900-01-01"), pd.NaT
    with pytest.warns(UserWarning, match="'start', row 3.*far from all other dates"):
        model = EffortRegressor(cv=None).fit(X, y)
    assert model.predict(NEW)[0] == pytest.approx(expected, rel=0.15)
    assert model.predict(NEW.assign(start=None))[0] == pytest.approx(expected, rel=0.15)


def test_ranges_widen_into_the_future_and_reasons_show_the_date():
    X, y, _ = drifting()
    model = EffortRegressor().fit(X, y)
    lower, upper = model.predict_interval(
        {"points": [100] * 2, "start": ["2022-03-15", "2028-03-15"]}
    )
    assert np.diff(upper / lower) > 0
    reasons = model.explain(NEW)
    assert reasons.factors["start"][0] < 0.7
    assert "2022-03-15" in repr(reasons)
    assert model.explain(NEW[["points"]]).estimate == pytest.approx(model.predict(NEW[["points"]]))


def outcomes():
    X, y, _ = drifting(lambda years: 1 + 0 * years)
    rng = np.random.default_rng(1)
    y *= rng.lognormal(0, 0.4, len(y))
    return X[["points"]], y, lambda deviation: rng.lognormal(0, deviation, len(y))


@pytest.mark.parametrize("name", ["Duration", "actual_cost", "PDR_AFP", "Aufwand"])
def test_a_column_known_only_afterwards_is_named(name):
    X, y, noise = outcomes()
    cells = {
        "Duration": (y**0.4 * noise(0.15)).round(),
        "actual_cost": 80 * y * noise(0.2),
        "PDR_AFP": y / X["points"],
        "Aufwand": y / 8 * noise(0.03),
    }
    with pytest.warns(UserWarning, match=f"'{name}' seems to be known only once") as caught:
        EffortRegressor(cv=None).fit(X.assign(**{name: cells[name]}), y)
    assert len(caught) == 1


def test_plans_and_idle_columns_are_not_suspected():
    X, y, noise = outcomes()
    plans = {"estimated_hours": y * noise(0.05), "planned duration": y**0.4 * noise(0.1)}
    table = X.assign(**plans, warranty_months=12 * noise(0.5), screens=y / 50 * noise(0.3))
    assert EffortRegressor(cv=None).fit(table, y).score(table, y) > 0.9
