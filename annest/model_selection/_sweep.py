"""Fit a model on more and more of the data, and score it at every size."""

from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state, indexable
from sklearn.utils.parallel import delayed

from annest._checks import check_integer, check_option
from annest._display import run_tasks
from annest._types import Floats, Ints, Seed
from annest.forecasting import SlidingWindowForecaster, make_rolling_scorer
from annest.forecasting._series import check_horizon
from annest.metrics import _greater_is_better, _Metric, _Metrics, _perfect_score, _resolve
from annest.model_selection._fitting import fit_with_groups, seeded, take, take_inputs
from annest.model_selection._splits import read_groups
from annest.model_selection._sweep_plan import Run, plan_runs, plan_sizes, timed_rows
from annest.model_selection._sweep_result import TrainingSizeSweep

# Metrics that are undefined on a single test row, or turn into another one.
_NEED_ROWS = ("mdmre", "rmse", "r2", "pearson_r", "standardized_accuracy")


def training_size_sweep(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    train_sizes: ArrayLike | None = None,
    cv: Any = None,
    groups: ArrayLike | None = None,
    subset: str | None = None,
    n_repeats: int = 1,
    metrics: _Metrics = ("rmse", "r2"),
    horizon: Any = 1,
    n_jobs: int | None = None,
    verbose: bool = False,
    random_state: Seed = None,
) -> TrainingSizeSweep:
    """Find out how much data a model needs, by fitting it on training sets of growing size.

    A *run* is one split of one repeat. Within a run, each training set holds the smaller ones and
    the test rows stay the same.

    Parameters
    ----------
    estimator : regressor or SlidingWindowForecaster
        The model, which may be inside a pipeline or a search. It is cloned for every fit. Each
        ``random_state`` in it that is None gets a seed per run.
    X : array-like of shape (n_samples, n_features)
        The inputs. For a forecaster, anything that its ``fit`` takes, such as a series.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The targets. Only a forecaster can do without.
    train_sizes : array-like of shape (n_sizes,), default=None
        Numbers of rows, or shares of the smallest training set; under a splitter that trains on a
        growing history, such as ``TimeSeriesSplit``, of the longest. By default, ten even steps up
        to all of it, from a tenth or, on small data, from ten rows or half. For a forecaster, rows
        are observations. A run whose training set is too short for a size has NaN there.
    cv : int, cross-validation splitter or iterable of splits, default=None
        For random subsets, a number is that many shuffled folds, drawn anew in each repeat; the
        default is 5. For recent ones, it is that many test blocks that share the last third of
        the rows, each with all earlier rows to train on; the default is 3.
    groups : array-like of shape (n_samples,) or str, default=None
        Labels for ``cv``, and for every part of the model that takes them; or the name of the
        column of X that holds them. With random subsets, a number of folds keeps groups whole, or
        by default replicates (rows with the same inputs).
    subset : {"random", "recent"}, default=None
        Whether to train on random rows or on the last ones. The default is ``"random"``, but a
        forecaster takes only ``"recent"``.
    n_repeats : int, default=1
        How many times to go through the splits, with new subsets and seeds.
    metrics : str, list of str or dict, default=("rmse", "r2")
        Names such as ``"mae"``, ``"mape"``, ``"mmre"``, ``"pred25"`` and ``"pearson_r"``, or a dict
        of functions of ``(y_true, y_pred)``. All are taken from the same predictions. The result
        goes by the first unless told otherwise.
    horizon : int, str or timedelta, default=1
        How far ahead a forecaster is judged, as the test values arrive.
    n_jobs : int, default=None
        The number of jobs that share the fits. It does not change the result.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, RandomState or None, default=None
        Seeds the folds, the subsets and the models.

    Returns
    -------
    TrainingSizeSweep
        The scores, with the smallest sufficient size, a power law and a plot.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import Ridge
    >>> X, y = make_regression(500, 10, noise=30, random_state=0)
    >>> sweep = training_size_sweep(Ridge(), X, y, train_sizes=[15, 30, 200, 400], random_state=0)
    >>> sweep.test_scores["rmse"].shape
    (4, 5)
    >>> sweep.smallest_sufficient_size()
    200
    """
    functions = _resolve(metrics)
    check_horizon(horizon)
    is_forecaster = any(
        isinstance(part, SlidingWindowForecaster)
        for part in (estimator, *clone(estimator).get_params().values())
    )
    subset = _check_subset(subset, is_forecaster)
    if is_forecaster:
        X, y, order = timed_rows(estimator, X, y)
    elif y is None or horizon != 1:
        raise ValueError(
            "A regressor needs y, and has no horizon. To sweep over a series, wrap the regressor "
            "in SlidingWindowForecaster, or cut the series into a table with make_windows."
        )
    else:
        order = None
    X, y = indexable(X, y)
    labels = read_groups(groups, X, len(X) if y is None else len(y))
    check_integer("n_repeats", n_repeats)
    rng = check_random_state(random_state)
    runs, full_size = plan_runs(X, y, labels, order, cv, subset, n_repeats, rng)
    pooled = [name for name in functions if name in _NEED_ROWS]
    if pooled and all(len(run.test) < 2 for run in runs):
        raise ValueError(
            f"A sweep scores each split by itself, and {', '.join(pooled)} cannot be taken on one "
            "test row. Use a cv with larger test sets, or a mean such as 'mae', 'mmre' or 'pred25'."
        )
    sizes = plan_sizes(train_sizes, full_size, max(len(run.train) for run in runs))

    sweep = _Sweep(estimator, functions, subset == "recent", horizon if is_forecaster else None)
    cells = [
        (row, column)
        for column, run in enumerate(runs)
        for row in np.flatnonzero(sizes <= len(run.train))
    ]
    tasks = [delayed(sweep.score)(X, y, labels, runs[column], sizes[row]) for row, column in cells]
    results = run_tasks(tasks, n_jobs=n_jobs, label="Sweep", show=verbose)
    train, test = np.full((2, len(functions), len(sizes), len(runs)), np.nan)
    fit_times = np.full((len(sizes), len(runs)), np.nan)
    for (row, column), result in zip(cells, results, strict=True):
        train[:, row, column], test[:, row, column], fit_times[row, column] = result
    return TrainingSizeSweep(
        train_sizes=sizes,
        train_scores=dict(zip(functions, train, strict=True)),
        test_scores=dict(zip(functions, test, strict=True)),
        fit_times=fit_times,
        greater_is_better={name: _greater_is_better(f) for name, f in functions.items()},
        perfect_scores={name: _perfect_score(f) for name, f in functions.items()},
    )


def _check_subset(subset: str | None, is_forecaster: bool) -> str:
    check_option("subset", subset, ("random", "recent", None))
    if is_forecaster and subset == "random":
        raise ValueError(
            "A forecaster needs consecutive observations, so it takes only subset='recent'. For "
            "random windows, sweep a regressor over the table of make_windows."
        )
    return subset or ("recent" if is_forecaster else "random")


@dataclass(frozen=True)
class _Sweep:
    """What all fits have in common. ``horizon`` is None for a regressor."""

    estimator: Any
    metrics: Mapping[str, _Metric]
    recent: bool
    horizon: Any

    def score(
        self, X: Any, y: Any, groups: Ints | None, run: Run, size: int
    ) -> tuple[Floats, Floats, float]:
        """Fit on ``size`` rows. Return each metric on them and on the test rows, and the time."""
        train = run.train[-size:] if self.recent else run.train[:size]
        model = seeded(self.estimator, run.seed)
        sides = [(take_inputs(model, X, rows, train), take(y, rows)) for rows in (train, run.test)]
        try:
            start = perf_counter()
            fit_with_groups(model, *sides[0], take(groups, train))
            seconds = perf_counter() - start
            return self._measure(model, *sides[0]), self._measure(model, *sides[1]), seconds
        except Exception as error:
            error.add_note(f"The sweep was at a training size of {size}; see train_sizes.")
            raise

    def _measure(self, model: Any, X: Any, y: Any) -> Floats:
        """Take every metric from one prediction; of several series, the mean."""
        per_series = []

        def record(actual: ArrayLike, estimate: ArrayLike) -> float:
            per_series.append([metric(actual, estimate) for metric in self.metrics.values()])
            return 0.0  # A scorer wants one number, which is not used.

        if self.horizon is None:
            record(np.asarray(y), model.predict(X))
        else:
            make_rolling_scorer(record, self.horizon)(model, X, y)
        means: Floats = np.mean(per_series, axis=0)
        return means
