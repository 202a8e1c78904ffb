import numpy as np

from annest._solvers.residuals.twins import belied_by_twins


def test_the_model_tells_which_of_a_pair_is_wrong():
    twins = np.arange(40) // 2
    y = 5.0 * twins + np.random.default_rng(0).normal(0, 0.1, 40)
    y[7] -= 4
    assert not belied_by_twins(y[:, None], twins, None).any()
    assert np.flatnonzero(belied_by_twins(y[:, None], twins, 5.0 * twins[:, None])).tolist() == [7]


def test_noise_that_grows_with_the_target_is_no_error():
    twins = np.arange(36) // 3
    for seed in range(20):
        y = 4.0**twins * np.random.default_rng(seed).normal(1, 0.05, 36)
        assert not belied_by_twins(y[:, None], twins, None).any()
