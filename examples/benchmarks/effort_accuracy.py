"""How well EffortRegressor estimates.

python effort_accuracy.py [public | totals | expert | drift | speed]
"""

import numpy as np
import pandas as pd
from effort_tables import EFFORT_SETS
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, cross_val_predict
from timing import header, row, run_sections, timed

from annest.datasets import fetch_effort, make_projects
from annest.effort import AnalogyRegressor, ATLMRegressor, EffortRegressor, LP4EERegressor
from annest.metrics import mdmre, pred


def log_error(actual, estimate):
    return float(np.abs(np.log(actual / estimate)).mean())


def public():
    """Pool leave-one-out predictions (10-fold on china), with everything learned in the fold."""
    rivals = {
        "Bayesian ridge": EffortRegressor(BayesianRidge(), baseline=None, cv=None),
        "ATLM": ATLMRegressor(),
        "LP4EE": LP4EERegressor(),
        "analogy": AnalogyRegressor(),
    }
    header("set", "annest", *rivals, "MdMRE", "PRED(25)", "80% range covers", "summed means")
    errors, covered, thirds = [], [], []
    for name in EFFORT_SETS:
        X, y = fetch_effort(name, return_X_y=True)
        cv = KFold(10, shuffle=True, random_state=0) if name == "china" else LeaveOneOut()
        mean, quantiles = np.empty(len(y)), np.empty((len(y), 3))
        for train, test in cv.split(X):
            model = EffortRegressor(point="mean").fit(X.iloc[train], y.iloc[train])
            mean[test] = model.predict(X.iloc[test])
            quantiles[test] = model.predict_quantiles(X.iloc[test])
        lower, median, upper = quantiles.T
        others = [cross_val_predict(rival, X, y, cv=cv) for rival in rivals.values()]
        errors.append([log_error(y, estimate) for estimate in (median, *others)])
        covered.append(y.between(lower, upper))
        thirds.append(3 * median.argsort().argsort() // len(y))
        scores = mdmre(y, median), pred(y, median), covered[-1].mean(), mean.sum() / y.sum()
        row(name, *errors[-1], *scores)
    overall = np.exp(np.log(errors).mean(axis=0))
    covered, thirds = np.concatenate(covered), np.concatenate(thirds)
    row("all", *overall, "", "", covered.mean(), "")
    header("log error over Bayesian ridge's", "smallest third covered", "middle", "largest")
    row(overall[0] / overall[1], *(covered[thirds == third].mean() for third in range(3)))


def totals(n_draws="30"):
    """Hold out random portfolios; count the totals below, within and above their 10-90% range."""
    header("projects", "portfolios", "below", "within", "above")
    for size in (10, 30):
        places = []
        for name in EFFORT_SETS:
            X, y = fetch_effort(name, return_X_y=True)
            if len(y) < size + 10:
                continue
            for train, test in ShuffleSplit(int(n_draws), test_size=size, random_state=0).split(X):
                total = (
                    EffortRegressor().fit(X.iloc[train], y.iloc[train]).predict_total(X.iloc[test])
                )
                places.append(np.searchsorted(total.quantile([0.1, 0.9]), y.iloc[test].sum()))
        row(size, len(places), *np.bincount(places, minlength=3) / len(places))


def drift():
    """Learn from eight years of synthetic projects, and estimate those of the ninth."""
    changes = {
        "none": lambda years: 0 * years,
        "10% less effort each year": lambda years: np.log(0.9) * years,
        "40% less from the seventh year": lambda years: np.log(0.6) * (years > 6),
    }
    header("drift", "log error", "without dates", "80% range covers", "without dates")
    for name, change in changes.items():
        scores = []
        for seed in range(20):
            X, y = make_projects(180, as_frame=True, random_state=seed)
            years = np.append(np.linspace(0, 8, 80), np.linspace(8, 9, 100))
            X["start"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(365 * years, "D")
            y *= np.exp(change(years))
            for start_date in ("auto", None):
                model = EffortRegressor(start_date=start_date).fit(X[:80], y[:80])
                lower, median, upper = model.predict_quantiles(X[80:]).T
                scores.append([log_error(y[80:], median), y[80:].between(lower, upper).mean()])
        row(name, *np.reshape(scores, (-1, 2, 2)).mean(axis=0).T.ravel())


def expert():
    """Correct experts of varying skill; report the log error as a share of the expert's own."""
    header("expert's error", "bias", *(f"{n} projects" for n in (10, 20, 50, 200)))
    for noise, bias in [(0.1, 1.0), (0.3, 1.0), (0.3, 0.7), (0.8, 1.0)]:
        ratios = []
        for n in (10, 20, 50, 200):
            errors = np.zeros(2)
            for seed in range(20):
                X, y = make_projects(n + 200, expert_noise=noise, as_frame=True, random_state=seed)
                X["expert_estimate"] *= bias
                model = EffortRegressor(baseline="expert_estimate", cv=None).fit(X[:n], y[:n])
                errors += [log_error(y[n:], p) for p in (model.predict(X[n:]), X.iloc[n:, -1])]
            ratios.append(errors[0] / errors[1])
        row(noise, bias, *ratios)


def speed():
    """Time the public calls, in seconds."""
    header("projects", "fit", "predict all", "predict one", "explain one", "total of all")
    for n in (20, 100, 500, 5000):
        X, y = make_projects(n, as_frame=True, random_state=0)
        seconds, model = timed(lambda X=X, y=y: EffortRegressor().fit(X, y), budget=1)
        calls = [(model.predict, X), (model.predict, X[:1]), (model.explain, X[:1])]
        calls.append((model.predict_total, X))
        row(n, seconds, *(timed(lambda f=f, rows=rows: f(rows))[0] for f, rows in calls))


if __name__ == "__main__":
    run_sections(public, totals, expert, drift, speed)
