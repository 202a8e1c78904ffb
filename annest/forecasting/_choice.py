"""Choose a blend of models by multi-step backtests inside the training data."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from annest._display import Report, Table
from annest._types import Floats, Ints
from annest.forecasting._blend import run
from annest.forecasting._candidates import Candidate
from annest.forecasting._engine import Model, fit_model
from annest.forecasting._folds import Fold, blocks, fit_folds, some_origins
from annest.forecasting._history import History

# The choice looks at this much of the data: more would not change it.
_MAX_STEPS, _MAX_SERIES, _FORECASTS_PER_BLOCK = 30_000, 16, 6_000
#: Each model of a blend slows every forecast, and few beyond the first three add accuracy.
_MAX_MODELS = 5
_ROUNDS = 8
#: A far horizon is cut until the data holds this many of it: fewer would choose a model by luck.
_MIN_SPANS, _SURE_HORIZON = 40, 24


class Choice(TypedDict):
    """The fitted blend, its folds if they are at hand, and each candidate's relative error."""

    models: list[Model]
    folds: list[Fold] | None
    errors: dict[str, float]


def choose(candidates: list[Candidate], history: History, horizon: int) -> Choice:
    """Backtest the candidates, and fit the blend of them that erred least."""
    sample = _sample(history)
    held_out = blocks(sample, [candidate.recipe for candidate in candidates])
    if not held_out:  # Too short to test anything, so take the simplest.
        return Choice(models=[fit_model(candidates[0].recipe, history)], folds=None, errors={})

    horizon = min(horizon, max(_SURE_HORIZON, sample.values.size // _MIN_SPANS))
    fitted = [[fit_model(c.recipe, sample, held_out=b) for c in candidates] for b in held_out]
    errors = [
        _errors(models, sample, block, horizon)
        for models, block in zip(fitted, held_out, strict=True)
    ]
    weights = _blend_weights(errors, np.array([c.handicap for c in candidates]))
    pooled = np.hstack(errors)
    sizes = np.abs(np.vstack([pooled, weights @ pooled])).mean(axis=1)
    ranked = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    chosen = [(int(i), float(weights[i])) for i in ranked]
    naive = [i for i, candidate in enumerate(candidates) if candidate.naive]
    if naive:  # The better naive forecast stands by.
        chosen.append((min(naive, key=lambda i: sizes[i]), 0.0))
    models = [fit_model(candidates[i].recipe, history, weight) for i, weight in chosen]

    if sample is history:
        folds = [
            Fold(start=b.start, stop=b.stop, models=[m[i] | {"weight": w} for i, w in chosen])
            for m, b in zip(fitted, held_out, strict=True)
        ]
    else:
        folds = fit_folds(models, history)
    names = [*(candidate.recipe["name"] for candidate in candidates), "blend"]
    relative = (sizes + 1e-12) / (sizes[-1] + 1e-12)
    return Choice(
        models=models, folds=folds, errors=dict(zip(names, relative.tolist(), strict=True))
    )


def _sample(history: History) -> History:
    """Return the latest steps of a few series, spread over those that are observed most."""
    n_series = history.values.shape[1]
    if len(history) <= _MAX_STEPS and n_series <= _MAX_SERIES:
        return history
    latest = history.between(max(0, len(history) - _MAX_STEPS), len(history))
    counts = np.sum(~np.isnan(latest.values), axis=0)
    full = np.flatnonzero(counts >= max(np.median(counts), 1))
    columns = full[some_origins(0, len(full), _MAX_SERIES)]
    return History(np.ascontiguousarray(latest.values[:, columns]), latest.inputs)


def _errors(models: list[Model], history: History, block: slice, horizon: int) -> Floats:
    """Return a row of errors for each model, scaled so that every block and series counts alike."""
    horizon = min(horizon, (block.stop - block.start + 1) // 2)
    at_most = max(32, _FORECASTS_PER_BLOCK // max(horizon, 12) // history.values.shape[1])
    origins: Ints = some_origins(block.start, block.stop - horizon + 1, at_most)
    actual = history.ahead(origins, horizon)
    known = ~np.isnan(actual) & (history.latest_before(origins) >= 0)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):  # Unscaled models may run away.
        errors = np.array([run([model], history, origins, horizon) - actual for model in models])
    errors = np.where(known, np.clip(np.nan_to_num(errors, nan=1e100), -1e100, 1e100), 0.0)
    sizes = np.abs(errors).sum(axis=(1, 2)) / np.maximum(known.sum(axis=(0, 1)), 1)
    # The second term keeps rounding from being magnified where the better models are exact.
    scale = np.quantile(sizes, 0.25, axis=0) + 1e-3 * np.quantile(sizes, 0.75, axis=0)
    scale += 1e-12 * np.abs(models[0]["level"]) + 1e-300
    return np.asarray(errors / scale)[:, known]


def _blend_weights(errors: list[Floats], handicaps: Floats) -> Floats:
    """Average the greedy blends that each leave out one block, which steadies the choice."""
    rests = (np.hstack(errors[:i] + errors[i + 1 :]) for i in range(len(errors)))
    weights = np.sum([_greedy_counts(rest, handicaps) for rest in rests], axis=0)
    weights[np.argsort(-weights, kind="stable")[_MAX_MODELS:]] = 0
    return np.asarray(weights / weights.sum())


def _greedy_counts(errors: Floats, handicaps: Floats) -> Floats:
    """Add to a plain average, again and again, whichever model improves it most."""
    counts, total = np.zeros(len(errors)), np.zeros(errors.shape[1])
    for size in range(1, _ROUNDS + 1):
        loss = np.abs(errors + total).sum(axis=1) + 1e-6 * errors.shape[1]
        best = np.argmin(loss * (1 + (counts @ handicaps + handicaps) / size))
        counts[best] += 1
        total += errors[best]
    return counts


@dataclass(frozen=True, repr=False)
class Summary(Report):
    """What a forecaster uses: its models with their weights, and the others that it tried."""

    title: str
    weights: dict[str, float]
    errors: dict[str, float]

    def _table(self) -> Table:
        names = [*self.weights, *sorted(self.errors, key=self.errors.__getitem__)]
        names = [name for name in dict.fromkeys(names) if name != "blend"]
        columns: dict[str, list[str] | list[float]] = {
            "model": names,
            "weight": [round(self.weights.get(name, 0.0), 3) for name in names],
        }
        if not self.errors:
            return Table(columns, self.title)
        columns["error"] = [round(self.errors[name], 3) for name in names]
        note = "error: mean absolute error in backtests on the training data; the blend's is 1."
        return Table(columns, self.title, (note,))
