import pytest
from sklearn.base import clone

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor

# Cheap settings: these tests fit each model many times.
REGRESSORS = [
    LMMLPRegressor(3, n_networks=1, max_iter=20, random_state=0),
    GRNNRegressor(),
    RBFNetworkRegressor(),
    ELMRegressor(30, random_state=0),
    PSOSVR(3, max_iter=1, cv=3, random_state=0),
]


@pytest.fixture(params=REGRESSORS, ids=lambda model: type(model).__name__)
def regressor(request):
    return clone(request.param)
