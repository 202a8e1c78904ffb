import numpy as np
import pytest

from annest.forecasting._mixture import _quantiles
from annest.forecasting._mixture._experts import N_EXPERTS, USUAL, find_echoes, forecast_experts
from annest.forecasting._mixture._gate import MEDIAN, Pass, load_prior
from annest.forecasting._mixture._tables import Tables

RNG = np.random.default_rng(0)


def ask(tables, origin, horizon, series=0):
    steps = np.arange(horizon)
    ((_, queries),) = tables.ask(0 * steps + series, 0 * steps + origin, origin + steps)
    return queries


@pytest.mark.parametrize("span", [1, 7, 60])
def test_running_means_match_plain_means(span):
    values = np.linspace([1, 50], [9, 20], 50)
    values[:10, 1] = np.nan
    tables = Tables(values, [])
    queries = ask(tables, 45, 1, series=1)
    seen = tables.clean[queries.first[0] : queries.last[0] + 1]
    for given in span, np.array([span]):
        assert tables.level(queries, queries.last, given) == pytest.approx(seen[-span:].mean())
        assert tables.level(queries, queries.first, given) == pytest.approx(seen[:span].mean())


def test_a_long_gap_is_filled_from_the_season_before():
    whole = np.tile(RNG.random(24), 5)
    values = np.where(np.arange(120) // 40 == 1, np.nan, whole)
    filled = Tables(values[:, None], [24]).values[1:]
    assert filled[40] == whole[39]
    np.testing.assert_array_equal(filled[41:], whole[41:])


def test_the_usual_experts_repeat_an_exact_cycle():
    week = RNG.random(35)
    tables = Tables(np.tile(week, 12)[:, None], [5, 35])
    queries = ask(tables, 420, 70)
    experts = forecast_experts(tables, queries, find_echoes(tables, queries))
    assert len(experts) == N_EXPERTS
    np.testing.assert_array_equal(experts[USUAL[1]], np.tile(week, 2))


def test_sharing_the_gate_between_leads_keeps_a_daily_job():
    steps = np.arange(288 * 11)
    curve = 100 + 30 * np.sin(steps * np.pi / 144) + 200 * (steps % 288 == 171)
    tables = Tables((curve + RNG.normal(0, 3, len(steps)))[:-288, None], [288])
    weights, queries = load_prior(), ask(tables, 2880, 288)
    shared = _quantiles.gated_quantiles(weights, tables, queries, [4, 16])[:, MEDIAN]
    each = [
        features.center + features.scale * Pass(weights, features).quantiles[:, MEDIAN]
        for _, features in _quantiles.described(tables, queries)
    ]
    assert shared[171] == pytest.approx(curve[171], rel=0.1)
    assert np.abs(shared - np.concatenate(each)).mean() < 1
