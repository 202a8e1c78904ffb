import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from annest import LMMLPRegressor
from annest.model_selection import training_size_rules


def test_the_studys_networks():
    rules = training_size_rules(150, 60)
    assert (rules.n_weights, rules.hush) == (9121, 679_500)
    assert rules.moyo_sibanda == (rules.klimasauskas, rules.baum_haussler) == (45_605, 91_210)
    assert training_size_rules(1, (5, 35)).n_weights == 256
    assert rules.to_frame()["to"].tolist() == [679_500, 45_605, 91_210, 91_210]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "network",
    [
        MLPRegressor(hidden_layer_sizes=(4, 3), max_iter=1),
        LMMLPRegressor((4, 3), n_networks=3, max_iter=1),
    ],
)
def test_a_fitted_network_counts_as_one_member(network):
    X, Y = np.random.default_rng(0).normal(size=(2, 20, 2))
    assert training_size_rules(network.fit(X, Y)) == training_size_rules(2, (4, 3), n_outputs=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((8,), "Pass a fitted network"),
        ((MLPRegressor(),), "Pass a fitted network"),
        ((0, 5), "number of inputs"),
        ((8, (5, 0)), "hidden_layer_sizes"),
        ((8, "auto"), "hidden_layer_sizes"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        training_size_rules(*arguments)
