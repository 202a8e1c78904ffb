"""Parallel work gives the same results on a Dask cluster as in one process."""

import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1

from annest import PSOSVR, ELMRegressor, GRNNRegressor, LMMLPRegressor, SlidingWindowForecaster
from annest.datasets import make_projects, make_traffic
from annest.effort import CocomoRegressor, EffortRegressor
from annest.forecasting import backtest
from annest.model_selection import compare_models, training_size_sweep

X, y = make_friedman1(60, 5, noise=0.5, random_state=0)
SERIES = make_traffic(120, samples_per_day=6, as_frame=True, random_state=0)
FORECASTER = SlidingWindowForecaster(ELMRegressor(10, random_state=0), window=6)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # Without a dashboard the scheduler still serves its health, by default on a fixed port.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def committee(n_jobs):
    model = LMMLPRegressor(n_networks=3, max_iter=20, n_jobs=n_jobs, random_state=0)
    return model.fit(X, y).predict(X + 0.1, return_std=True)


def swarm(n_jobs):
    model = PSOSVR(4, max_iter=3, n_jobs=n_jobs, random_state=0).fit(X, y)
    return [*model.best_params_.values(), model.best_score_, *model.predict(X + 0.1)]


def sweep(n_jobs):
    options = {"train_sizes": [20, 40], "cv": 3, "n_jobs": n_jobs, "random_state": 0}
    return training_size_sweep(ELMRegressor(10), X, y, **options).test_scores["rmse"]


def sweep_of_a_series(n_jobs):
    result = training_size_sweep(FORECASTER, SERIES, train_sizes=[30, 60], n_jobs=n_jobs)
    return result.test_scores["rmse"]


def comparison(n_jobs):
    projects, effort = make_projects(30, expert_noise=0.3, as_frame=True, random_state=0)
    models = {"ours": EffortRegressor(), "COCOMO": CocomoRegressor(), "expert": "expert_estimate"}
    result = compare_models(models, projects, effort, cv=2, n_jobs=n_jobs, random_state=0)
    return list(result.predictions.values())


def committees_inside_a_comparison(n_jobs):
    models = {"LM": LMMLPRegressor(2, n_networks=2, n_jobs=n_jobs), "GRNN": GRNNRegressor()}
    result = compare_models(models, X, y, cv=2, n_jobs=n_jobs, random_state=0)
    return list(result.predictions.values())


def backtest_with_refits(n_jobs):
    result = backtest(FORECASTER, SERIES, horizon=3, refit=15, coverage=0.8, n_jobs=n_jobs)
    return [result.y_pred, result.lower, result.upper]


@pytest.mark.parametrize(
    "work",
    [
        committee,
        swarm,
        sweep,
        sweep_of_a_series,
        comparison,
        committees_inside_a_comparison,
        backtest_with_refits,
    ],
)
def test_the_cluster_does_the_work_and_gets_the_same(client, work):
    def n_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = n_tasks()
    with parallel_config(backend="dask"):
        found = work(n_jobs=-1)
    assert n_tasks() > before
    assert_allclose(np.asarray(found), np.asarray(work(n_jobs=1)), rtol=1e-7)
