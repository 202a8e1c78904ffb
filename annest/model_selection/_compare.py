"""Run several models on the same splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import isqrt
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, indexable
from sklearn.utils.parallel import delayed

from annest._checks import check_finite, check_integer, check_option
from annest._display import run_tasks
from annest._frames import read_frame, read_table
from annest._solvers.prepare.replicates import group_codes
from annest._types import Floats, Ints, Seed
from annest.metrics import _Metric, _Metrics, _resolve
from annest.model_selection._comparison import Comparison
from annest.model_selection._fitting import N_SEEDS, fit_with_groups, seeded, take_inputs
from annest.model_selection._significance import mean_where, paired_p_values
from annest.model_selection._splits import (
    Split,
    is_time_ordered,
    splits_of_related_rows,
)

_METRICS_OF_POSITIVE = ("mmre", "mdmre", "pred25", "mae", "rmse", "standardized_accuracy")
_METRICS_OF_ANY_SIGN = ("mae", "rmse", "r2", "standardized_accuracy")


def compare_models(
    models: Mapping[str, Any],
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    n_repeats: int = 1,
    metrics: _Metrics | None = None,
    loss: str = "auto",
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> Comparison:
    """Score models on the same splits, and test whether the best can be told from the others.

    A run's predictions are pooled over its splits before they are scored, so that medians and
    other pooled measures are right even under leave-one-out.

    Parameters
    ----------
    models : dict
        Names, each with an estimator, or with the name of a column of X that holds estimates.
    X : DataFrame or array-like of shape (n_samples, n_features)
        The inputs, passed to each estimator as they are.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The actual values. Several outputs count equally.
    cv : int, splitter or iterable of (train, test), default=5
        A number gives folds that are shuffled anew in each run. A splitter is used as it is.
    groups : array-like of shape (n_samples,), default=None
        Labels of related rows. They go to the splitter (a number of folds keeps groups whole) and
        to every part of a model that takes them, and the test counts each group as one
        observation. By default, replicates (rows with the same inputs) are groups.
    n_repeats : int, default=1
        The number of runs. Each draws new seeds for the estimators whose ``random_state`` is None.
    metrics : str, list of str or dict of functions, default=None
        Names such as ``"mmre"``, ``"pred25"`` and ``"r2"``, or functions of ``(y_true, y_pred)``.
        By default MMRE, MdMRE, PRED(25), MAE, RMSE and standardised accuracy; with R² in place of
        the first three unless y is always positive.
    loss : {"auto", "relative", "absolute"}, default="auto"
        The error of one row, by which models are ranked and tested. ``"relative"`` is
        ``|y - ŷ| / (|y| + |ŷ|)``, which treats double and half alike and lets no large project
        decide alone. ``"auto"`` takes it if y is always positive.
    n_jobs : int, default=None
        How many fits joblib runs at once. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the estimators.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Comparison
        Scores, predictions and the verdict. It prints as a table, and has ``plot`` and
        ``to_frame``.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from annest.datasets import make_projects
    >>> from annest.effort import CocomoRegressor
    >>> X, y = make_projects(40, as_frame=True, random_state=0)
    >>> models = {"COCOMO": CocomoRegressor(), "average": DummyRegressor()}
    >>> result = compare_models(models, X, y, random_state=0)
    >>> result.best, result.tied
    ('COCOMO', [])
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError("models must be a dict of names and estimators, with at least one.")
    check_integer("n_repeats", n_repeats)
    check_option("loss", loss, ("auto", "relative", "absolute"))
    actual = _read_outputs(y)
    is_positive = actual.min() > 0
    if metrics is None:
        metrics = _METRICS_OF_POSITIVE if is_positive else _METRICS_OF_ANY_SIGN
    if loss == "auto":
        loss = "relative" if is_positive else "absolute"
    functions = _resolve(metrics)
    for function in functions.values():
        function(actual, actual)  # A metric that cannot score y should fail before the fits.
    X, actual = indexable(X, actual)
    labels = None if groups is None else group_codes(groups, len(actual))
    contenders = {name: _contender(name, model, X, actual) for name, model in models.items()}

    rng = check_random_state(random_state)
    runs, related = splits_of_related_rows(cv, X, actual, labels, n_repeats, rng)
    splits = list(chain.from_iterable(runs))
    seeds = rng.randint(N_SEEDS, size=len(splits)).tolist()
    tasks = [
        delayed(_fit_and_predict)(name, contender, X, actual, labels, split, seed)
        for name, contender in contenders.items()
        for split, seed in zip(splits, seeds, strict=True)
    ]
    fits = np.array(run_tasks(tasks, n_jobs=n_jobs, label="Comparing", show=verbose))
    fits = fits.reshape(len(models), len(splits), 2, *actual.shape)
    on_train, on_test = fits[:, :, 0], fits[:, :, 1]

    losses = _losses(actual, np.where(np.isnan(on_test), on_train, on_test), loss)
    is_tested = ~np.isnan(on_test[0]).reshape(len(splits), len(actual), -1)[:, :, 0]
    mean_losses = [float(np.nanmean(mean_where(each, is_tested))) for each in losses]
    best = int(np.argmin(mean_losses))
    p_values = paired_p_values(losses, is_tested, _independent_units(related, runs[0], len(actual)))

    pool = _Pool(actual, np.cumsum([len(run) for run in runs[:-1]], dtype=np.intp), functions)
    return Comparison(
        train_scores=dict(zip(models, map(pool.scores, on_train), strict=True)),
        test_scores=dict(zip(models, map(pool.scores, on_test), strict=True)),
        predictions=dict(zip(models, map(pool.predictions, on_test), strict=True)),
        loss=loss,
        mean_losses=dict(zip(models, mean_losses, strict=True)),
        best=list(models)[best],
        p_values=dict(zip(models, p_values[best].tolist(), strict=True)),
    )


def _read_outputs(y: ArrayLike) -> Floats:
    """Return y as finite numbers, with no axis for a single output."""
    outputs = read_frame(y).as_numbers()
    actual = outputs if outputs.shape[1] > 1 else outputs[:, 0]
    check_finite("y", actual)
    return actual


def _contender(name: str, model: Any, X: Any, y: Floats) -> Any:
    """Return an estimator as it is, and for the name of a column, its estimates."""
    if hasattr(model, "fit"):
        return model
    if not isinstance(model, str | Integral):
        raise ValueError(f"Model {name!r} must be an estimator or a column's name, got {model!r}.")
    if y.ndim > 1:
        raise ValueError(f"Model {name!r} is one column of estimates, but y has {y.shape[1]}.")
    column = read_table(X).named_by(f"Model {name!r}", model)
    column.refuse(~column.is_filled, "has no estimate. Compare on the rows that have one.")
    return column.as_numbers()


def _fit_and_predict(
    name: str, model: Any, X: Any, y: Floats, groups: Ints | None, split: Split, seed: int
) -> Floats:
    """Return a split's predictions for its training rows and its test rows, with NaN elsewhere."""
    estimates, train = np.full((2, *y.shape), np.nan), split[0]
    if isinstance(model, np.ndarray):
        for side, rows in zip(estimates, split, strict=True):
            side[rows] = model[rows]
        return estimates
    model = seeded(model, seed)
    tables = [take_inputs(model, X, rows, train) for rows in split]
    try:
        fit_with_groups(model, tables[0], y[train], None if groups is None else groups[train])
        for side, rows, table in zip(estimates, split, tables, strict=True):
            side[rows] = np.reshape(model.predict(table), (len(rows), *y.shape[1:]))
            check_finite("y_pred", side[rows])
    except Exception as error:
        error.add_note(f"This happened in the model {name!r}.")
        raise
    return estimates


def _losses(actual: Floats, estimates: Floats, loss: str) -> Floats:
    """Return the loss of each estimate of a row; of several outputs, their mean."""
    errors: Floats = np.abs(actual - estimates)
    if loss == "relative":
        np.divide(errors, np.abs(actual) + np.abs(estimates), out=errors, where=errors > 0)
    elif actual.ndim > 1:  # Outputs may have different units, so each is measured in its spread.
        errors /= np.where(np.ptp(actual, axis=0) > 0, actual.std(axis=0), 1)
    return errors.mean(axis=-1) if actual.ndim > 1 else errors


def _independent_units(related: Ints | None, splits: Sequence[Split], n_rows: int) -> Ints:
    """Number the sets of rows that the test may take for independent observations."""
    if related is not None:
        return related
    # In a series, neighbouring errors are alike. Blocks of √n rows are the usual remedy.
    return np.arange(n_rows) // (isqrt(n_rows) if is_time_ordered(splits) else 1)


@dataclass(frozen=True)
class _Pool:
    """Pools a model's estimates (splits x rows, NaN where there is none) over each run's splits."""

    actual: Floats
    #: Where the splits of the second and later runs start.
    starts: Ints
    metrics: Mapping[str, _Metric]

    def scores(self, estimates: Floats) -> dict[str, Floats]:
        pooled = []
        for run in np.split(estimates, self.starts):
            split, row = np.nonzero(~np.isnan(run if run.ndim == 2 else run[:, :, 0]))
            pooled.append((self.actual[row], run[split, row]))
        return {
            name: np.array([metric(*pair) for pair in pooled])
            for name, metric in self.metrics.items()
        }

    def predictions(self, estimates: Floats) -> Floats:
        return np.array(
            [mean_where(run, ~np.isnan(run)) for run in np.split(estimates, self.starts)]
        )
