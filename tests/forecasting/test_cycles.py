import numpy as np
import pytest

from annest.datasets import make_traffic
from annest.forecasting._bounds import find_bounds, range_before, within_bounds
from annest.forecasting._cycles import find_seasons
from annest.forecasting._model import History

T = np.arange(700)
NOISE = np.random.default_rng(0).normal(size=700)
DAY = 10 + 4 * np.sin(2 * np.pi * T / 24)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (make_traffic(1000, random_state=0), [24, 168]),
        (DAY + NOISE + T / 10, [24]),
        (DAY + 6 * np.sin(2 * np.pi * T / 12) + NOISE, [24]),
        (np.where(T == 300, 1e9, DAY + NOISE), [24]),
        (np.where(T % 5 == 0, np.nan, DAY + NOISE) * 1e160, [24]),
        (np.c_[DAY + NOISE, T * np.nan, np.ones(700)], [24]),
        (np.sin(2 * np.pi * T / 37) + NOISE / 2, [37]),
        (20.0 * (T % 10 == 3) + NOISE, [10]),
        (NOISE, []),
        (NOISE.cumsum(), []),
        (T * 1.0, []),
        (np.ones(700), []),
    ],
)
def test_seasons_are_found(values, expected):
    assert find_seasons(History(values.reshape(len(values), -1))) == expected


def test_only_a_value_that_readings_pile_up_on_is_a_bound():
    counts = np.random.default_rng(0).poisson(0.05, 700)
    floor, ceiling = find_bounds(np.c_[DAY + NOISE, (DAY + NOISE).clip(7, 13), counts.clip(max=1)])
    assert floor.tolist() == [-np.inf, 7, 0]
    assert ceiling.tolist() == [np.inf, 13, np.inf]


def test_a_bound_holds_until_a_reading_passes_it():
    values = np.array([[5.0, 1], [9, 1], [12, -1]])
    known = [np.array([5.0]), np.array([9.0])]
    floor, ceiling = within_bounds(known, *range_before(values, np.array([2, 3])))
    assert floor.tolist() == [[5, 0], [5, -np.inf]]
    assert ceiling.tolist() == [[9, np.inf], [np.inf, np.inf]]
