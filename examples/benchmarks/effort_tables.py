"""The public effort sets as plain numeric tables in logs, for benchmarks of the regressors."""

import numpy as np
import pandas as pd

from annest.datasets import fetch_effort

EFFORT_SETS = (
    "nasa93", "coc81", "nasa93-dem", "coc81-dem", "desharnais", "maxwell", "china", "albrecht",
)  # fmt: skip
LEVELS = {level: rank for rank, level in enumerate(["vl", "l", "n", "h", "vh", "xh"])}


def load_effort_table(name):
    """Return X (ratings in order, sizes in logs, a column per category) and log effort."""
    X, y = fetch_effort(name, return_X_y=True)
    for label, column in X.items():
        if column.isin(LEVELS).all():
            X[label] = column.map(LEVELS)
        elif column.dtype == float:
            column = column.fillna(column.median())
            if column.max() > 10:
                column = np.log(column + (column.min() == 0))
            X[label] = column
    X = pd.get_dummies(X, dtype=float)
    return X.loc[:, X.nunique() > 1].to_numpy(float), np.log(y.to_numpy())
