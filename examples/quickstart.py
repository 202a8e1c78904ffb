"""A first look at annest, on synthetic data: no network and no extras are needed."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import KFold, cross_validate

from annest import (
    PSOSVR,
    ELMRegressor,
    GRNNRegressor,
    LMMLPRegressor,
    RBFNetworkRegressor,
    SlidingWindowForecaster,
)
from annest.datasets import make_projects, make_traffic
from annest.forecasting import make_windows
from annest.metrics import SCORERS, mmre
from annest.model_selection import training_size_sweep

print("Software effort: 100 synthetic projects, learned in logs, scored in person-months")
X, effort = make_projects(100, random_state=0)
X[:, 0] = np.log(X[:, 0])  # Size acts as a power law.
folds = KFold(5, shuffle=True, random_state=0)
print(f"{'':20}{'MMRE':>7}{'PRED(25)':>10}{'RMSE':>7}")
for regressor in (
    LMMLPRegressor(random_state=0),
    GRNNRegressor(),
    RBFNetworkRegressor(),
    ELMRegressor(random_state=0),
    PSOSVR(random_state=0),
):
    in_logs = TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)
    results = cross_validate(in_logs, X, effort, cv=folds, scoring=SCORERS)
    score = {name: abs(results[f"test_{name}"].mean()) for name in SCORERS}
    print(
        f"{type(regressor).__name__:20}"
        f"{score['neg_mmre']:7.2f}{score['pred25']:10.0%}{score['neg_rmse']:7.0f}"
    )

print("\nNetwork traffic: six weeks of synthetic hours, with the last day held back")
traffic = make_traffic(1008, random_state=0)
past, last_day = traffic[:-24], traffic[-24:]
forecaster = SlidingWindowForecaster().fit(past)
lower, upper = forecaster.forecast_interval(24, coverage=0.9).T
print(f"Mean error of the forecast:      {mmre(last_day, forecaster.forecast(24)):.1%}")
print(f"Mean error of the day before:    {mmre(last_day, past[-24:]):.1%}")
print(f"Hours inside the 90% band:       {np.sum((lower <= last_day) & (last_day <= upper))} of 24")

print("\nHow much of that history does a model need to forecast the next hour?")
windows, next_hour = make_windows(traffic, window=24)
sweep = training_size_sweep(
    ELMRegressor(random_state=0),
    windows,
    next_hour,
    train_sizes=[25, 50, 100, 200, 400, 750],
    metrics=["mmre"],
    random_state=0,
)
print(sweep)
