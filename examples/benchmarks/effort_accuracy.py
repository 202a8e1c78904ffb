"""How well EffortRegressor estimates: python effort_accuracy.py [public | expert | speed]."""

import numpy as np
from effort_tables import EFFORT_SETS
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from timing import header, row, run_sections, timed

from annest.datasets import fetch_effort, make_projects
from annest.effort import EffortRegressor
from annest.metrics import mdmre, pred

# Leaving out the only project of a kind makes its category new.


def log_error(actual, estimate):
    return float(np.abs(np.log(actual / estimate)).mean())


def public():
    """Pool leave-one-out predictions (10-fold on china), with everything learned in the fold."""
    rivals = {
        "Bayesian ridge": EffortRegressor(BayesianRidge(), baseline=None, cv=None),
        "the same, from COCOMO": EffortRegressor(BayesianRidge(), cv=None),
        "least squares": EffortRegressor(LinearRegression(), baseline=None, cv=None),
    }
    header("set", "annest", *rivals, "MdMRE", "PRED(25)", "80% range covers", "summed means")
    errors, covered, totals = [], [], []
    for name in EFFORT_SETS:
        X, y = fetch_effort(name, return_X_y=True)
        cv = KFold(10, shuffle=True, random_state=0) if name == "china" else LeaveOneOut()
        mean, lower, upper = np.empty((3, len(y)))
        for train, test in cv.split(X):
            model = EffortRegressor(point="mean").fit(X.iloc[train], y.iloc[train])
            mean[test] = model.predict(X.iloc[test])
            lower[test], upper[test] = model.predict_interval(X.iloc[test])
        median = np.sqrt(lower * upper)
        others = [cross_val_predict(rival, X, y, cv=cv) for rival in rivals.values()]
        errors.append([log_error(y, estimate) for estimate in (median, *others)])
        covered.append(y.between(lower, upper))
        totals.append(mean.sum() / y.sum())
        row(name, *errors[-1], mdmre(y, median), pred(y, median), covered[-1].mean(), totals[-1])
    overall = np.exp(np.log(errors).mean(axis=0))
    row("all", *overall, "", "", np.concatenate(covered).mean(), np.median(totals))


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
    header("projects", "fit", "predict all", "predict one", "explain one")
    for n in (20, 100, 500, 5000):
        X, y = make_projects(n, as_frame=True, random_state=0)
        seconds, model = timed(lambda X=X, y=y: EffortRegressor().fit(X, y), budget=1)
        calls = [(model.predict, X), (model.predict, X[:1]), (model.explain, X[:1])]
        row(n, seconds, *(timed(lambda f=f, rows=rows: f(rows))[0] for f, rows in calls))


if __name__ == "__main__":
    run_sections(public, expert, speed)
