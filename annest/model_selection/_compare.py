"""Run several models on the same splits."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing, check_random_state, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from annest._checks import check_finite, check_integer, check_option
from annest._display import progress
from annest._types import Floats, Ints, Seed
from annest.effort._reading import read_sheet, read_target
from annest.metrics import _Metrics, _resolve
from annest.model_selection._comparison import Comparison
from annest.model_selection._repeats import N_SEEDS, Split, repeated_splits, seeded
from annest.model_selection._significance import paired_p_values


def compare_models(
    models: Mapping[str, Any],
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    n_repeats: int = 1,
    metrics: _Metrics = ("mmre", "mdmre", "pred25", "mae", "rmse", "standardized_accuracy"),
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
    y : array-like of shape (n_samples,)
        The actual values.
    cv : int, splitter or iterable of (train, test), default=5
        A number gives folds that are shuffled anew in each run. A splitter is used as it is.
    groups : array-like of shape (n_samples,), default=None
        Labels of related rows. They go to the splitter (a number of folds keeps groups whole) and
        to any ``fit`` that takes them, and the test counts each group as one observation.
    n_repeats : int, default=1
        The number of runs. Each draws new seeds for the estimators whose ``random_state`` is None.
    metrics : str, list of str or dict of functions, default=MMRE, MdMRE, PRED(25), MAE, RMSE, SA
        Names such as ``"mmre"``, ``"pred25"`` and ``"r2"``, or functions of ``(y_true, y_pred)``.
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
    actual = read_target(y, np.arange(np.shape(y)[0])).as_numbers()
    check_finite("y", actual)
    functions = _resolve(metrics)
    for function in functions.values():
        function(actual, actual)  # A metric that cannot score y should fail before the fits.
    if groups is not None and np.shape(groups) != actual.shape:
        raise ValueError(
            f"groups must hold a label for each of the {len(actual)} rows, as X['client'] would; "
            f"got {groups if np.isscalar(groups) else np.shape(groups)!r}."
        )
    labels = None if groups is None else np.unique(np.asarray(groups, str), return_inverse=True)[1]
    X, actual, groups = indexable(X, actual, groups)
    contenders = {name: _contender(name, model, X) for name, model in models.items()}
    if loss == "auto":
        loss = "relative" if actual.min() > 0 else "absolute"

    rng = check_random_state(random_state)
    runs = list(islice(repeated_splits(cv, X, actual, groups, rng), n_repeats))
    seeds = [rng.randint(N_SEEDS, size=len(splits)).tolist() for splits in runs]
    fits = Parallel(n_jobs, return_as="generator")(
        delayed(_fit_and_predict)(name, contender, X, actual, labels, split, seed)
        for name, contender in contenders.items()
        for splits, run_seeds in zip(runs, seeds, strict=True)
        for split, seed in zip(splits, run_seeds, strict=True)
    )
    total = len(models) * sum(map(len, runs))
    results = iter(progress(fits, total=total, label="Comparing", show=verbose))

    train_scores, test_scores, predictions, row_losses = {}, {}, {}, []

    def score(pooled_runs: Sequence[tuple[Ints, Floats]]) -> dict[str, Floats]:
        return {
            metric: np.array([function(actual[rows], values) for rows, values in pooled_runs])
            for metric, function in functions.items()
        }

    for name in models:
        train, test = zip(*(_pool(splits, results) for splits in runs), strict=True)
        train_scores[name], test_scores[name] = score(train), score(test)
        predictions[name] = np.array([_mean_by_row(r, p, len(actual)) for r, p in test])
        rows, estimates = map(np.concatenate, zip(*test, strict=True))
        row_losses.append(_mean_by_row(rows, _errors(actual[rows], estimates, loss), len(actual)))
    next(results, None)  # Lets the progress bar finish.

    is_tested = ~np.isnan(row_losses[0])
    losses = np.array(row_losses)[:, is_tested]
    best = int(losses.mean(axis=1).argmin())
    p_values = paired_p_values(losses, None if labels is None else labels[is_tested])[best]
    return Comparison(
        train_scores=train_scores,
        test_scores=test_scores,
        predictions=predictions,
        loss=loss,
        best=list(models)[best],
        p_values=dict(zip(models, p_values.tolist(), strict=True)),
    )


def _contender(name: str, model: Any, X: Any) -> Any:
    """Return an estimator as it is, and for the name of a column, its estimates."""
    if hasattr(model, "fit"):
        return model
    if not isinstance(model, str | Integral):
        raise ValueError(f"Model {name!r} must be an estimator or a column's name, got {model!r}.")
    column = read_sheet(X).named_by(f"Model {name!r}", model)
    column.refuse(~column.is_filled, "has no estimate. Compare on the rows that have one.")
    return column.as_numbers()


def _fit_and_predict(
    name: str, model: Any, X: Any, y: Floats, groups: Ints | None, split: Split, seed: int
) -> list[Floats]:
    """Return the predictions for a split's training rows, and for its test rows."""
    if isinstance(model, np.ndarray):
        return [model[rows] for rows in split]
    model = seeded(model, seed)
    tables, train = [_safe_indexing(X, rows) for rows in split], split[0]
    extra = (
        {"groups": groups[train]}
        if groups is not None and has_fit_parameter(model, "groups")
        else {}
    )
    try:
        model.fit(tables[0], y[train], **extra)
        estimates = [np.asarray(model.predict(table), np.float64).ravel() for table in tables]
        check_finite("y_pred", np.concatenate(estimates))
    except Exception as error:
        error.add_note(f"This happened in the model {name!r}.")
        raise
    return estimates


def _pool(splits: list[Split], results: Iterator[list[Floats]]) -> list[tuple[Ints, Floats]]:
    """Take one run's results, and join their rows and predictions: for training, then for test."""
    pairs = list(islice(results, len(splits)))
    return [
        (np.concatenate([s[half] for s in splits]), np.concatenate([p[half] for p in pairs]))
        for half in (0, 1)
    ]


def _errors(actual: Floats, estimates: Floats, loss: str) -> Floats:
    errors: Floats = np.abs(actual - estimates)
    if loss == "relative":
        np.divide(errors, np.abs(actual) + np.abs(estimates), out=errors, where=errors > 0)
    return errors


def _mean_by_row(rows: Ints, values: Floats, n_rows: int) -> Floats:
    """Average the values that belong to each row; NaN for a row that has none."""
    counts = np.bincount(rows, minlength=n_rows)
    means: Floats = np.bincount(rows, values, n_rows) / np.where(counts, counts, np.nan)
    return means
