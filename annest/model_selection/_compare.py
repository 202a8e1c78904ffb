"""Run several models on the same splits."""

from collections.abc import Mapping, Sequence
from itertools import batched, chain, islice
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
from annest._types import Floats, Ints, Seed
from annest.metrics import _Metrics, _resolve
from annest.model_selection._comparison import Comparison
from annest.model_selection._fitting import N_SEEDS, fit_with_groups, seeded, take, take_inputs
from annest.model_selection._significance import mean_where, paired_p_values
from annest.model_selection._splits import (
    Split,
    is_time_ordered,
    read_groups,
    splits_of_related_rows,
)

type _Pooled = tuple[Ints, Floats]  # Rows, and an estimate for each.

_TRAIN, _TEST = 0, 1  # The sides of a split.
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
    groups : array-like of shape (n_samples,) or str, default=None
        Labels of related rows, or the name of the column of X that holds them. They go to the
        splitter (a number of folds keeps groups whole) and to every part of a model that takes
        them, and the test counts each group as one observation. By default, replicates (rows with
        the same inputs) are groups.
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
    labels = read_groups(groups, X, len(actual))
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
    results = run_tasks(tasks, n_jobs=n_jobs, label="Comparing", show=verbose)
    fits = dict(zip(models, batched(results, len(splits), strict=True), strict=True))

    is_tested = np.zeros((len(splits), len(actual)), dtype=bool)
    losses = np.full((len(models), *is_tested.shape), np.nan)
    for index, (train, test) in enumerate(splits):
        is_tested[index, test] = True
        for of_model, estimates in zip(losses, fits.values(), strict=True):
            for rows, values in zip((train, test), estimates[index], strict=True):
                of_model[index, rows] = _losses(actual, rows, values, loss)
    mean_losses = [float(np.nanmean(mean_where(each, is_tested))) for each in losses]
    best = int(np.argmin(mean_losses))
    p_values = paired_p_values(losses, is_tested, _independent_units(related, runs[0], len(actual)))

    def scores(pooled: list[_Pooled]) -> dict[str, Floats]:
        return {
            name: np.array([metric(actual[rows], values) for rows, values in pooled])
            for name, metric in functions.items()
        }

    tested = {name: _pool(runs, fits[name], _TEST) for name in models}
    return Comparison(
        train_scores={name: scores(_pool(runs, fits[name], _TRAIN)) for name in models},
        test_scores={name: scores(tested[name]) for name in models},
        predictions={name: _mean_by_row(tested[name], actual.shape) for name in models},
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
) -> list[Floats]:
    """Return the predictions for a split's training rows, and for its test rows."""
    if isinstance(model, np.ndarray):
        return [model[rows] for rows in split]
    model, train = seeded(model, seed), split[_TRAIN]
    tables = [take_inputs(model, X, rows, train) for rows in split]
    try:
        fit_with_groups(model, tables[_TRAIN], y[train], take(groups, train))
        estimates = [
            np.asarray(model.predict(table), np.float64).reshape(len(rows), *y.shape[1:])
            for rows, table in zip(split, tables, strict=True)
        ]
        check_finite("y_pred", np.concatenate(estimates))
    except Exception as error:
        error.add_note(f"This happened in the model {name!r}.")
        raise
    return estimates


def _losses(y: Floats, rows: Ints, estimates: Floats, loss: str) -> Floats:
    """Return the loss of the estimates for some rows; of several outputs, their mean."""
    errors: Floats = np.abs(y[rows] - estimates)
    if loss == "relative":
        np.divide(errors, np.abs(y[rows]) + np.abs(estimates), out=errors, where=errors > 0)
    elif y.ndim > 1:  # Outputs may have different units, so each is measured in its spread.
        errors /= np.where(np.ptp(y, axis=0) > 0, y.std(axis=0), 1)
    return errors.mean(axis=1) if y.ndim > 1 else errors


def _independent_units(related: Ints | None, splits: Sequence[Split], n_rows: int) -> Ints:
    """Number the sets of rows that the test may take for independent observations."""
    if related is not None:
        return related
    # In a series, neighbouring errors are alike. Blocks of √n rows are the usual remedy.
    return np.arange(n_rows) // (isqrt(n_rows) if is_time_ordered(splits) else 1)


def _pool(runs: list[list[Split]], fits: Sequence[list[Floats]], side: int) -> list[_Pooled]:
    """Join the training or the test rows of each run's splits, and their estimates."""
    remaining = iter(fits)
    return [
        (
            np.concatenate([split[side] for split in splits]),
            np.concatenate([fit[side] for fit in islice(remaining, len(splits))]),
        )
        for splits in runs
    ]


def _mean_by_row(pooled: list[_Pooled], shape: tuple[int, ...]) -> Floats:
    """Return each run's mean estimate for every row; NaN for a row that has none."""
    sums, counts = np.zeros((2, len(pooled), *shape))
    for run, (rows, estimates) in enumerate(pooled):
        np.add.at(sums[run], rows, estimates)
        np.add.at(counts[run], rows, 1.0)
    means: Floats = sums / np.where(counts, counts, np.nan)
    return means
