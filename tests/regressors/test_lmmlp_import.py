import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from annest import LMMLPRegressor

rng = np.random.default_rng(0)
COEFS = [rng.normal(size=(3, 4)), rng.normal(size=(4, 1))]
INTERCEPTS = [rng.normal(size=4), rng.normal(size=1)]


@pytest.mark.parametrize(
    ("name", "ours", "function"), [("tansig", "tanh", np.tanh), ("logsig", "logistic", expit)]
)
def test_activations_go_by_matlab_names_too(name, ours, function):
    X = np.linspace(-1, 1, 30).reshape(10, 3)
    model = LMMLPRegressor.from_weights(COEFS, INTERCEPTS, name)
    expected = function(X @ COEFS[0] + INTERCEPTS[0]) @ COEFS[1] + INTERCEPTS[1]
    assert_allclose(model.predict(X), expected[:, 0])
    assert model.activation == ours


def test_the_activation_is_never_guessed():
    with pytest.raises(TypeError, match="activation"):
        LMMLPRegressor.from_weights(COEFS, INTERCEPTS)
    with pytest.raises(ValueError, match=r"activation.*tansig"):
        LMMLPRegressor.from_weights(COEFS, INTERCEPTS, "poslin")
