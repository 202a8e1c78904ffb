"""Forecast a backbone's hourly traffic, and ask how much history that takes.

The series is the UK academic backbone's, from Cortez, Rio, Rocha and Sousa. It is downloaded once.
"""

import numpy as np

from annest import SlidingWindowForecaster
from annest.datasets import fetch_traffic
from annest.forecasting import backtest
from annest.model_selection import training_size_sweep

traffic = fetch_traffic("backbone-hourly")

# Fit on the first two thirds, then forecast each later hour from the hours before it.
result = backtest(SlidingWindowForecaster(), traffic, horizon=1, coverage=0.9)
print(result.forecaster.summary(), result, sep="\n\n")
print(
    f"\nOne hour ahead, MAPE is {result.scores['forecast']['mape']:.1%}; "
    f"the last value scores {result.scores['naive']['mape']:.1%}.\n"
)

# The same test, with only the latest 110, 220, ... hours to learn from.
n_test = len(result.y_true)
sweep = training_size_sweep(
    SlidingWindowForecaster(),
    traffic,
    train_sizes=np.linspace(0.1, 1, 10),
    cv=[(np.arange(len(traffic) - n_test), np.arange(len(traffic) - n_test, len(traffic)))],
    metrics=["mape", "rmse", "r2"],
)
print(sweep)
