"""Score one model on raw tables: pooled five-fold RMSE, 90% coverage, and CPU seconds for a fit.

    python table_accuracy.py MODEL [TABLE...]

The tables are the CSV files in $ANNEST_DATA/tables, each with its target last; docs/tables.md gives
their sources. Only the model that is named is imported, so CatBoost can run in a Python of its own.
"""

import argparse
import os
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PEERS = {
    "extra_trees": ExtraTreesRegressor(300, random_state=0),
    "histogram_boosting": HistGradientBoostingRegressor(random_state=0),
    "ridge": RidgeCV(np.logspace(-6, 6, 25)),
}


def prepare(name, X):
    """Return a model, and the table as that model needs it."""
    if name == "annest":
        from annest import TableRegressor

        return TableRegressor(), X
    if name == "catboost":
        from catboost import CatBoostRegressor

        text = list(X.select_dtypes(exclude="number"))
        options = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
        return CatBoostRegressor(cat_features=text, **options), X.fillna(dict.fromkeys(text, ""))
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=one_hot
    )
    return make_pipeline(encoder, PEERS[name]), X


def score(name, path):
    X = pd.read_csv(path)
    y = X.pop(X.columns[-1]).to_numpy()
    model, X = prepare(name, X)
    errors, covered, seconds = np.empty(len(y)), np.full(len(y), np.nan), []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        start = process_time()
        model.fit(X.iloc[train], y[train])
        seconds.append(process_time() - start)
        errors[test] = y[test] - model.predict(X.iloc[test])
        if hasattr(model, "predict_interval"):
            lower, upper = model.predict_interval(X.iloc[test])
            covered[test] = (lower <= y[test]) & (y[test] <= upper)
    return np.sqrt(np.mean(errors**2)), covered.mean(), np.mean(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", choices=["annest", "catboost", *PEERS])
    parser.add_argument("tables", nargs="*", help="default: all")
    args = parser.parse_args()
    folder = Path(os.environ.get("ANNEST_DATA", "."), "tables")
    paths = [folder / f"{table}.csv" for table in args.tables] or sorted(folder.glob("*.csv"))
    if not paths:
        parser.error(f"{folder} holds no CSV files")
    print(f"{'table':14}{'RMSE':>10}{'coverage':>10}{'CPU s':>8}")
    for path in paths:
        print(
            "{:14}{:10.5g}{:10.3f}{:8.2f}".format(path.stem, *score(args.model, path)), flush=True
        )
