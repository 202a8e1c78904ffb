"""Time TableRegressor as a table of 20 columns grows: python table_speed.py [ROWS...]."""

import pickle
import sys
from time import perf_counter

from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error as rmse

from annest import TableRegressor


def table(n_rows, seed):
    """Return Friedman's smooth function with a step added, in noise of size one."""
    X, y = make_friedman1(n_rows, n_features=20, noise=1.0, random_state=seed)
    return X, y + 3 * (X[:, 5] > 0.3) * (X[:, 6] < 0.6)


def timed(call, *args):
    start = perf_counter()
    return call(*args), perf_counter() - start


X_new, y_new = table(10_000, seed=1)
print("     rows   fit s  predict 10,000 s  1 row ms  saved MB   RMSE  boosting's")
for n_rows in map(int, sys.argv[1:] or [100, 1_000, 10_000, 100_000]):
    X, y = table(n_rows, seed=0)
    model, fit = timed(TableRegressor().fit, X, y)
    predictions, many = timed(model.predict, X_new)
    one = min(timed(model.predict, X_new[:1])[1] for _ in range(5))
    peer = HistGradientBoostingRegressor(random_state=0).fit(X, y).predict(X_new)
    print(
        f"{n_rows:9,}{fit:8.1f}{many:18.2f}{1e3 * one:10.1f}{len(pickle.dumps(model)) / 1e6:10.1f}"
        f"{rmse(y_new, predictions):7.3f}{rmse(y_new, peer):12.3f}",
        flush=True,
    )
