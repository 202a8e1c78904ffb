"""Fit a model on more and more of the data, and score it at every size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs, parallel_config
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import learning_curve
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from annest._checks import check_integer, check_option
from annest._display import progress
from annest._types import Floats, Ints, Seed
from annest.forecasting import SlidingWindowForecaster, make_rolling_scorer
from annest.metrics import _greater_is_better, _Metric, _Metrics, _resolve
from annest.model_selection._repeats import seeded
from annest.model_selection._sweep_plan import Run, plan_runs, plan_sizes, timed_rows
from annest.model_selection._sweep_result import TrainingSizeSweep

_NEED_ROWS = ("mdmre", "rmse", "r2", "pearson_r", "standardized_accuracy")
# Any positive, distinct values will show how a metric rates perfect estimates.
_PROBE = np.array([1.0, 2.0, 4.0, 8.0])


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
    horizon: int = 1,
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
        Numbers of rows, or shares of the smallest training set. By default, ten even steps up to
        all of it, from a tenth or, on small data, from ten rows or half. For a forecaster, rows are
        observations. A run whose training set is too short for a size has NaN there.
    cv : int, cross-validation splitter or iterable of splits, default=None
        For random subsets, a number is that many shuffled folds, drawn anew in each repeat; the
        default is 5. For recent ones, it is that many test blocks that share the last third of
        the rows, each with all earlier rows to train on; the default is 3.
    groups : array-like of shape (n_samples,), default=None
        Labels for ``cv``. With random subsets and a number of folds, groups are kept whole. An
        estimator whose ``fit`` takes ``groups`` gets them too, unless metadata routing is on.
    subset : {"random", "recent"}, default=None
        Whether to train on random rows or on the last ones. The default is ``"random"``, but a
        forecaster takes only ``"recent"``.
    n_repeats : int, default=1
        How many times to go through the splits, with new subsets and seeds.
    metrics : str, list of str or dict, default=("rmse", "r2")
        Names such as ``"mae"``, ``"mape"``, ``"mmre"``, ``"pred25"`` and ``"pearson_r"``, or a dict
        of functions of ``(y_true, y_pred)``. All are taken from the same predictions. The result
        goes by the first unless told otherwise.
    horizon : int, default=1
        How many steps ahead a forecaster is judged, as the test values arrive.
    n_jobs : int, default=None
        The number of jobs that share the runs. It does not change the result.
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
    functions, horizon = _resolve(metrics), check_integer("horizon", horizon)
    is_forecaster = any(
        isinstance(part, SlidingWindowForecaster)
        for part in (estimator, *clone(estimator).get_params().values())
    )
    subset = _check_subset(subset, is_forecaster)
    if is_forecaster:
        X, y, order = timed_rows(X, y)
    elif y is None or horizon != 1:
        raise ValueError(
            "A regressor needs y, and has no horizon. To sweep over a series, wrap the regressor "
            "in SlidingWindowForecaster, or cut the series into a table with make_windows."
        )
    else:
        order = None
    rng = check_random_state(random_state)
    runs = plan_runs(X, y, groups, order, cv, subset, check_integer("n_repeats", n_repeats), rng)
    pooled = [name for name in functions if name in _NEED_ROWS]
    if pooled and all(len(run.test) < 2 for run in runs):
        raise ValueError(
            f"A sweep scores each split by itself, and {', '.join(pooled)} cannot be taken on one "
            "test row. Use a cv with larger test sets, or a mean such as 'mae', 'mmre' or 'pred25'."
        )
    sizes = plan_sizes(train_sizes, [len(run.train) for run in runs])
    directions = {name: _greater_is_better(metric) for name, metric in functions.items()}
    perfect = {name: float(metric(_PROBE, _PROBE)) for name, metric in functions.items()}

    # With more workers than runs, each run is dealt out by size.
    n_shares = -(-effective_n_jobs(n_jobs) // len(runs))
    tasks = [
        (column, rows)
        for column, run in enumerate(runs)
        for first in range(n_shares)
        if len(rows := np.flatnonzero(sizes <= len(run.train))[first::n_shares])
    ]
    takes_groups = has_fit_parameter(estimator, "groups")
    routed = get_config()["enable_metadata_routing"]
    params = {"groups": groups} if groups is not None and takes_groups and not routed else {}
    sweep = _Sweep(
        estimator, params, functions, subset == "recent", horizon if is_forecaster else None
    )
    curves = Parallel(n_jobs, return_as="generator")(
        delayed(sweep.curve)(X, y, runs[column], sizes[rows]) for column, rows in tasks
    )
    train, test = np.full((2, len(functions), len(sizes), len(runs)), np.nan)
    fit_times = np.full((len(sizes), len(runs)), np.nan)
    curves = progress(curves, total=len(tasks), label="Sweep", show=verbose)
    for curve, (column, rows) in zip(curves, tasks, strict=True):
        train[:, rows, column], test[:, rows, column], fit_times[rows, column] = curve
    return TrainingSizeSweep(
        train_sizes=sizes,
        train_scores=dict(zip(functions, train, strict=True)),
        test_scores=dict(zip(functions, test, strict=True)),
        fit_times=fit_times,
        greater_is_better=directions,
        perfect_scores=perfect,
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
    """What all runs have in common. ``horizon`` is None for a regressor."""

    estimator: Any
    fit_params: Mapping[str, Any]
    metrics: Mapping[str, _Metric]
    recent: bool
    horizon: int | None

    def curve(self, X: Any, y: Any, run: Run, sizes: Ints) -> tuple[Floats, Floats, Floats]:
        """Return one run's training and test scores (metrics x sizes), and its fit times."""
        model = seeded(self.estimator, run.seed)
        scorer = _NotingScorer(self.metrics, self.horizon)
        try:
            # The scorer keeps its notes in this process, so the fits must not leave it.
            with parallel_config(require="sharedmem"):
                _, train, test, fit_times, _ = learning_curve(
                    _OldestFirst(model) if self.recent else model,
                    X,
                    y,
                    train_sizes=sizes,
                    cv=[(run.train, run.test[::-1] if self.recent else run.test)],
                    scoring=scorer,
                    n_jobs=1,
                    error_score="raise",
                    return_times=True,
                    params=dict(self.fit_params),
                )
        except Exception as error:
            size = sizes[min(len(scorer.notes) // 2, len(sizes) - 1)]
            error.add_note(f"The sweep was at a training size of {size}; see train_sizes.")
            raise
        notes = np.array(scorer.notes).T
        return notes[:, train[:, 0].astype(int)], notes[:, test[:, 0].astype(int)], fit_times[:, 0]


class _OldestFirst(BaseEstimator):
    """Put back in order the rows that come newest first, for a model that splits them by time."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any = None, **per_row: Any) -> Self:
        per_row = {name: values[::-1] for name, values in per_row.items()}
        self.estimator.fit(X[::-1], None if y is None else y[::-1], **per_row)
        return self


@dataclass(frozen=True)
class _NotingScorer:
    """Take every metric from one prediction.

    ``learning_curve`` accepts one number from a scorer, so it gets the place of the note.
    """

    metrics: Mapping[str, _Metric]
    horizon: int | None
    notes: list[Floats] = field(default_factory=list)

    def __call__(self, model: Any, X: Any, y: Any = None) -> int:
        if isinstance(model, _OldestFirst):
            model, X, y = model.estimator, X[::-1], None if y is None else y[::-1]
        per_series = []

        def note(actual: ArrayLike, estimate: ArrayLike) -> float:
            per_series.append([metric(actual, estimate) for metric in self.metrics.values()])
            return 0.0

        if self.horizon is None:
            note(np.asarray(y), model.predict(X))
        else:
            make_rolling_scorer(note, self.horizon)(model, X, y)
        self.notes.append(np.mean(per_series, axis=0))
        return len(self.notes) - 1
