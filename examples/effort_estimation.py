"""Cross-validate annest's regressors on NASA93, then estimate one project and give the reasons.

Every model learns log effort, and is scored in person-months. Needs pandas; downloads NASA93 once.
"""

import warnings

from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, RBFNetworkRegressor
from annest.datasets import fetch_effort
from annest.effort import AnalogyRegressor, ATLMRegressor, EffortRegressor, LP4EERegressor
from annest.model_selection import compare_models

# Some applications occur once in NASA93, so they are new to the folds that leave them out.
warnings.filterwarnings("ignore", ".*new category")


def on_logs(regressor):
    """Encode the table and learn log effort, without COCOMO's help."""
    return EffortRegressor(regressor, baseline=None, cv=None)


X, effort = fetch_effort("nasa93", return_X_y=True)
size_only = make_column_transformer(("passthrough", ["equivphyskloc"]))
models = {
    "size-only power law": make_pipeline(size_only, on_logs(LinearRegression())),
    "least squares on logs": on_logs(LinearRegression()),
    "ATLM": ATLMRegressor(),
    "LP4EE": LP4EERegressor(),
    "analogy": AnalogyRegressor(),
    "LMMLPRegressor": on_logs(LMMLPRegressor()),
    "GRNNRegressor": on_logs(GRNNRegressor()),
    "RBFNetworkRegressor": on_logs(RBFNetworkRegressor()),
    "ELMRegressor": on_logs(ELMRegressor()),
    "PSOSVR": on_logs(PSOSVR()),
    "EffortRegressor": EffortRegressor(cv=None),
}
print(compare_models(models, X, effort, cv=10, metrics=["mmre", "pred25", "rmse"], random_state=0))

model = EffortRegressor().fit(X[:-1], effort[:-1])
lower, upper = model.predict_interval(X[-1:])
print(f"\nThe last project took {effort.iloc[-1]:.0f}; 80% range {lower[0]:.0f} to {upper[0]:.0f}.")
print(model.explain(X[-1:]))
