"""PSOSVR beside pyswarms over scikit-learn's and intelex's SVR, and on large tables.

python psosvr_speed.py [small] [medium[:annest,scikit-learn,intelex]] [large] [predict]

intelex has no build for Python 3.15, so run `medium:intelex` in an older one, without annest.
"""

import contextlib
import logging
import tempfile

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVR
from tables import FOLDS, load_table
from timing import header, row, run_sections, timed

BOUNDS = {"C": (0.1, 1000), "gamma": (0.001, 10), "epsilon": (0.001, 1)}
PARTICLES, GENERATIONS = 20, 15


def cv_error(params, X, y, svr=SVR):
    scoring = "neg_root_mean_squared_error"
    return -cross_val_score(svr(**params), X, y, cv=FOLDS, scoring=scoring).mean()


def pyswarms_search(svr, X, y, seed=0):
    """Return the best parameters of a swarm with Clerc and Kennedy's usual coefficients."""

    def params(point):
        return dict(zip(BOUNDS, np.exp(point), strict=True))

    # pyswarms writes a log file into the current folder, and draws from the global generator.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        from pyswarms.single import GlobalBestPSO

        logging.disable(logging.INFO)  # It also turns on logging, which would slow intelex down.
        np.random.seed(seed)
        options = {"w": 0.7298, "c1": 1.49618, "c2": 1.49618}
        swarm = GlobalBestPSO(PARTICLES, 3, options, tuple(np.log(list(BOUNDS.values())).T))
        _, best = swarm.optimize(
            lambda points: np.array([cv_error(params(point), X, y, svr) for point in points]),
            GENERATIONS,
            verbose=False,
        )
    return params(best)


def psosvr(*arguments, **settings):
    from annest import PSOSVR

    return PSOSVR(*arguments, **settings)


def annest_search(X, y, seed=0, **settings):
    return psosvr(cv=FOLDS, bounds=BOUNDS, random_state=seed, **settings).fit(X, y).best_params_


def swarms(title, X, y, sides, repeats):
    """Time each search, and score what it found by one judge: scikit-learn's SVR."""
    X, y = scale(X), scale(y)
    header(title, "Seconds", "Cross-validated RMSE")

    def report(name, search):
        seeds, found = iter(range(repeats + 1)), []
        seconds, _ = timed(
            lambda: found.append(search(next(seeds))),
            repeats=repeats,
            budget=20,
            warm_up=repeats > 1,
        )
        row(name, seconds, f"{np.median([cv_error(params, X, y) for params in found]):.4f}")

    if "annest" in sides:
        budget = {"n_particles": PARTICLES, "max_iter": GENERATIONS, "n_iter_no_change": None}
        report("PSOSVR, equal budget", lambda seed: annest_search(X, y, seed, **budget))
        report("PSOSVR, defaults", lambda seed: annest_search(X, y, seed))
    if "scikit-learn" in sides:
        report("pyswarms, scikit-learn", lambda seed: pyswarms_search(SVR, X, y, seed))
    if "intelex" in sides:
        from sklearnex.svm import SVR as IntelSVR

        report("pyswarms, intelex", lambda seed: pyswarms_search(IntelSVR, X, y, seed))


def small(*sides):
    from effort_tables import load_effort_table

    swarms("nasa93, 93 rows", *load_effort_table("nasa93"), sides or SIDES, repeats=4)


def medium(*sides):
    X, y = load_table("concrete")
    rows = np.random.default_rng(0).permutation(len(y))[:500]
    swarms("concrete, 500 rows", X[rows], y[rows], sides or SIDES, repeats=1)


def large(noise="1"):
    X, y = make_friedman1(25_000, noise=float(noise), random_state=0)
    model = psosvr(random_state=0)
    seconds, _ = timed(lambda: model.fit(X[:20_000], y[:20_000]), repeats=1, warm_up=False)
    error = np.sqrt(np.mean((model.predict(X[20_000:]) - y[20_000:]) ** 2))
    header("Friedman #1, 20,000 x 10", "Seconds", "Test RMSE", "Support vectors")
    row(f"noise {noise}", seconds, error, len(model.dual_coef_))


def predict():
    X, y = load_table("concrete")
    X, y = scale(X), scale(y)
    model = psosvr(4, max_iter=1, random_state=0).fit(X, y)
    peer = SVR(**model.best_params_).fit(X, y)
    header(f"Predicting, {len(model.dual_coef_)} support vectors", "PSOSVR, ms", "SVR, ms")
    for n_rows in (1, 50, 5_000, 100_000):
        queries = np.resize(X, (n_rows, X.shape[1]))
        times = [
            timed(lambda m=m, q=queries: m.predict(q), repeats=50, budget=1)[0]
            for m in (model, peer)
        ]
        row(f"{n_rows:,} rows", *(1000 * seconds for seconds in times))


SIDES = ("annest", "scikit-learn")

if __name__ == "__main__":
    run_sections(small, medium, large, predict)
