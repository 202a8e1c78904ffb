"""Fit a design whose few numeric settings were each run several times.

Tested on a row whose twins it has seen, a model gains nothing by being smooth between the settings,
and a spike on each does best. Tested on whole settings, of which there are few, it may give up on
effects that the twins prove. So whole settings are tried first, and that fit stands if it passes
close to the settings' means.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from annest._solvers.prepare.distinct import Rows
from annest._types import Floats, Ints

# A fit may miss the means by this many times their own variance, plus this share of that of y.
_CHANCE, _LACK_OF_FIT = 2.0, 0.005
# A row whose twins have less than this share of their setting's weight is as good as alone.
_LEAST_SLACK = 0.2

type Predictor = Callable[[Ints], Floats]


def solve_design(rows: Rows, solve: Callable[[Rows], Predictor], fitted: Predictor) -> Predictor:
    """Call ``solve``, and return what predicts any of the rows as if it had been left out.

    ``fitted`` gives the latest fit's predictions for the rows named.
    """
    if rows.setting is None:
        return solve(rows)
    by_setting = replace(rows, replicate=rows.setting, setting=None)
    without_setting = solve(by_setting)
    (means, went), first = by_setting.merged(), np.unique(rows.setting, return_index=True)[1]
    predictions, mean = fitted(first)[rows.setting], means.Y[went]
    lack, scatter, total = (
        rows.weight @ part**2
        for part in (predictions - mean, rows.Y - mean, rows.Y - rows.Y.mean(axis=0))
    )
    by_chance = scatter * len(first) / (len(rows.Y) - len(first))
    if np.any(lack > _CHANCE * by_chance + _LACK_OF_FIT * total):
        return solve(rows)

    # A row draws the fit towards itself by at most its share of its setting's weight.
    slack = 1 - rows.weight / np.bincount(rows.setting, rows.weight)[rows.setting]
    expected = rows.Y - (rows.Y - predictions) / np.maximum(slack, _LEAST_SLACK)[:, None]
    if len(alone := np.flatnonzero(slack < _LEAST_SLACK)):
        expected[alone] = without_setting(alone)
    return lambda some: expected[some]
