from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from sklearn.tree import ExtraTreeRegressor

from annest._solvers.stacking.boosting import boost, predict_trees
from annest._solvers.stacking.forest import grow_forest, predict_forest


def test_stored_trees_give_each_fold_s_held_out_predictions(problem):
    trees, held_out = boost(problem, np.random.default_rng(0))
    assert np.mean((held_out - problem.y) ** 2) < 0.4 * problem.y.var()
    for fold, (_, held) in enumerate(problem.splits()):
        own = {name: part[fold::5] for name, part in trees.items()}
        assert_allclose(5 * predict_trees(own, problem.X[held]), held_out[held], atol=1e-10)


def test_boosting_finds_nothing_in_noise(problem):
    noise = replace(problem, y=np.random.default_rng(1).normal(size=120))
    trees, held_out = boost(noise, np.random.default_rng(0))
    assert np.mean((held_out - noise.y) ** 2) > 0.93 * noise.y.var()
    assert predict_trees(trees, problem.X).std() < 0.3


def test_the_forest_s_arrays_predict_as_scikit_learn_s_trees_do(problem):
    X, y, weight = problem.X[:80], problem.y[:80], problem.weight[:80]
    tree = ExtraTreeRegressor(max_features=3, random_state=np.random.RandomState(3))
    slow = np.mean([tree.fit(X, y, weight).predict(problem.X) for _ in range(6)], axis=0)
    assert_allclose(predict_forest(grow_forest(X, y, weight, 6, seed=3), problem.X), slow)
