import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from annest.forecasting import make_windows


def test_windows_are_views_with_the_oldest_value_first():
    X, y = make_windows(np.arange(100_000.0), 1000)
    assert X.shape == (99_000, 1000)
    assert X.strides == (8, 8)
    assert_array_equal(X[7], np.arange(7, 1007))
    assert y[7] == 1007


def test_lags_and_several_steps():
    X, Y = make_windows(np.arange(8), [1, 4], horizon=3)
    assert_array_equal(X, [[0, 3], [1, 4]])
    assert_array_equal(Y, [[4, 5, 6], [5, 6, 7]])


def test_a_gap_is_never_a_target_and_is_interpolated_only_once_it_has_closed():
    series = pd.Series([1.0, 2, 8, 9], [0, 1, 4, 5])
    X, y = make_windows(series, 2)
    assert_allclose(X, [[2, 2], [6, 8]])
    assert_array_equal(y, [8, 9])


def test_series_are_stacked_each_from_its_own_start():
    X, y = make_windows(np.array([[1, np.nan], [2, 20], [3, 30], [4, 40]]), 2)
    assert_array_equal(X, [[1, 2], [2, 3], [20, 30]])
    assert_array_equal(y, [3, 4, 40])


@pytest.mark.parametrize("window", [0, -1, 2.5, True, [], [0, 1], "auto", [[1, 2]]])
def test_bad_windows_are_refused(window):
    with pytest.raises(ValueError, match="window must be"):
        make_windows(np.arange(10), window)


def test_a_table_that_cannot_fit_is_refused_before_it_is_built():
    with pytest.raises(ValueError, match="GiB"):
        make_windows(np.zeros((200_000, 2)), 100_000)
