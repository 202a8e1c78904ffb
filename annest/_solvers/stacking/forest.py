"""Extremely randomised trees (Geurts et al., 2006), grown by scikit-learn and kept as arrays."""

from typing import TypedDict

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from annest._solvers.blocks import row_blocks
from annest._types import Floats, Ints

# Each split chooses among half of the features, but no more than this many.
_MOST_FEATURES = 32


class Forest(TypedDict):
    """The nodes of all trees. A leaf has a ``feature`` below 0, and its value as its ``number``.

    From any other node, a row goes to ``children[node, x > number]``.
    """

    roots: Ints
    feature: Ints
    number: Floats
    children: Ints


def grow_forest(X: Floats, y: Floats, weight: Floats, n_trees: int, seed: int) -> Forest:
    """Grow trees on all the rows."""
    grower = ExtraTreeRegressor(
        max_features=min((X.shape[1] + 1) // 2, _MOST_FEATURES),
        random_state=np.random.RandomState(seed),
    )
    inputs, weights = np.asfortranarray(X, np.float32), weight if np.ptp(weight) else None
    # On a small table, scikit-learn's own forest spends most of its time on clones and checks.
    with config_context(skip_parameter_validation=True):
        trees = [grower.fit(inputs, y, weights, check_input=False).tree_ for _ in range(n_trees)]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [
        root + np.column_stack([tree.children_left, tree.children_right])
        for root, tree in zip(roots, trees, strict=True)
    ]
    numbers = [np.where(tree.feature < 0, tree.value.ravel(), tree.threshold) for tree in trees]
    return Forest(
        roots=roots,
        feature=np.concatenate([tree.feature for tree in trees], dtype=np.int32),
        number=np.concatenate(numbers),
        children=np.concatenate(children, dtype=np.int32),
    )


def predict_forest(forest: Forest, X: Floats) -> Floats:
    """Return the mean of the trees' leaves for each row."""
    roots, mean = forest["roots"], np.empty(len(X))
    for rows in row_blocks(len(X), len(roots)):
        block = X[rows].astype(np.float32)  # The precision that the trees were grown in.
        # One walk for each tree and row. All take a step at a time, and leave as they end.
        node, row = np.repeat(roots, len(block)), np.tile(np.arange(len(block)), len(roots))
        total = np.zeros(len(block))
        while len(node):
            feature, number = forest["feature"].take(node), forest["number"].take(node)
            if (ended := feature < 0).any():
                total += np.bincount(row[ended], number[ended], len(block))
                walking = np.flatnonzero(~ended)
                node, row = node.take(walking), row.take(walking)
                feature, number = feature.take(walking), number.take(walking)
            goes_right = block.take(row * block.shape[1] + feature) > number
            node = forest["children"].take(2 * node + goes_right)
        mean[rows] = total / len(roots)
    return mean
