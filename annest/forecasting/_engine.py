"""Fit a regressor to windows, and step it forward from many origins at once."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict

import numpy as np
from sklearn.base import clone

from annest._solvers.blocks import row_blocks
from annest._types import Bools, Floats, Ints
from annest.forecasting._history import History
from annest.forecasting._mending import mended
from annest.forecasting._shocks import Norms, find_norms
from annest.forecasting._shortcuts import row_predictor, table_predictor
from annest.forecasting._transforms import Transform, decode, encode, fit_transform
from annest.forecasting._windows import window_table

#: The steps over which a series' usual change is measured.
_LATELY = 500

#: Per forecast, a lower and an upper bound, and how far they move apart at each step.
_Fences: TypeAlias = tuple[Floats, Floats, Floats]


class Recipe(TypedDict):
    """How to build a model."""

    name: str
    estimator: Any
    lags: Ints
    transform: str | None
    #: The steps of a direct model, which has a regressor for each; None for a recursive one.
    direct: int | None
    #: The history that a training row needs. Longer lags reuse the series' first ``wrap`` steps.
    warm_up: int
    wrap: int
    #: The most rows to learn from; None for all.
    max_rows: int | None
    #: The seasons by which gaps and shocks are mended; None reads the history as it is.
    seasons: list[int] | None


class Model(TypedDict):
    """A fitted recipe, and its weight in a blend: 0 for one that only stands by."""

    recipe: Recipe
    weight: float
    regressors: list[Any]
    norms: Norms | None
    transform: Transform
    input_transform: Transform
    #: The mean, least and greatest value of each series in training, and the steps that it had.
    level: Floats
    low: Floats
    high: Floats
    n_steps: int
    #: How much each series has lately changed, on average, over the shortest lag.
    change: Floats


def plain_recipe(
    name: str, estimator: Any, lags: Ints, transform: str | None, direct: int | None = None
) -> Recipe:
    """Return the recipe that fits a regressor to every full window."""
    return Recipe(
        name=name,
        estimator=estimator,
        lags=lags,
        transform=transform,
        direct=direct,
        warm_up=int(lags[-1]),
        wrap=1,
        max_rows=None,
        seasons=None,
    )


def fit_model(
    recipe: Recipe, history: History, weight: float = 1.0, held_out: slice = slice(0)
) -> Model:
    """Fit a recipe to all series together, with no target from the steps ``held_out``."""
    norms = None if recipe["seasons"] is None else _norms(history, recipe["seasons"])
    history = mended(history, norms)
    lags, n_ahead = recipe["lags"], recipe["direct"] or 1
    n_inputs, n_series = history.inputs.shape[1], history.values.shape[1]
    transform = fit_transform(recipe["transform"], history.values)
    input_transform = fit_transform(recipe["transform"] and "standardize", history.inputs)
    filled = history.filled if recipe["transform"] is None else encode(transform, history.filled)
    inputs = encode(input_transform, history.filled_inputs)

    origins = _training_origins(recipe, history, held_out)
    X = window_table(history, filled, origins, lags, recipe["wrap"], spare=n_inputs)
    regressors = []
    for step in range(n_ahead):
        targets = origins + step
        if n_inputs:
            X[:, len(lags) :] = np.repeat(inputs[targets], n_series, axis=0)
        rows, y = X, filled[-len(history) :][targets].ravel()
        if not history.complete:
            usable = _usable(history, origins, step, recipe["warm_up"]).ravel()
            rows, y = X[usable], y[usable]
        if not len(y):
            raise ValueError(
                f"No observed value has {recipe['warm_up'] + step} steps of history before it. "
                "Use a shorter window or a longer series."
            )
        # A regressor may overwrite its input, which the next step still needs.
        regressors.append(
            clone(recipe["estimator"]).fit(rows.copy() if step < n_ahead - 1 else rows, y)
        )
    return Model(
        recipe=recipe,
        weight=weight,
        regressors=regressors,
        norms=norms,
        transform=transform,
        input_transform=input_transform,
        level=(np.mean if history.complete else np.nanmean)(history.values, axis=0),
        low=np.fmin.reduce(history.values),
        high=np.fmax.reduce(history.values),
        n_steps=len(history),
        change=history.mean_change(int(lags[0]), _LATELY),
    )


def _norms(history: History, seasons: list[int]) -> Norms:
    if (key := tuple(seasons)) not in history.derived:
        history.derived[key] = find_norms(history, seasons)
    norms: Norms = history.derived[key]
    return norms


def floor_of(model: Model, history: History, origins: Ints) -> Floats:
    """Return 0 for each origin and series that has never been negative, else minus infinity."""
    low = np.fmin(model["low"], history.range_before(origins)[0])
    return np.where((low >= 0) & (model["recipe"]["transform"] is not None), 0.0, -np.inf)


def _training_origins(recipe: Recipe, history: History, held_out: slice) -> Ints:
    n_ahead = recipe["direct"] or 1
    origins = np.arange(recipe["warm_up"], len(history) - n_ahead + 1)
    if held_out.stop:
        origins = origins[(origins + n_ahead <= held_out.start) | (origins >= held_out.stop)]
    limit = recipe["max_rows"]
    if limit is not None and not history.complete:
        origins = origins[_usable(history, origins, 0, recipe["warm_up"]).any(axis=1)]
    if limit is not None and len(origins) * history.values.shape[1] > limit:
        # At random, since an even stride could fall in step with a season.
        keep = max(1, limit // history.values.shape[1])
        origins = np.sort(np.random.default_rng(0).choice(origins, keep, replace=False))
    return origins


def _usable(history: History, origins: Ints, step: int, warm_up: int) -> Bools:
    observed = ~np.isnan(history.values[origins + step])
    return np.asarray(observed & (origins[:, None] >= history.first + warm_up))


def run_model(model: Model, history: History, origins: Ints, horizon: int) -> Floats:
    """Return forecasts, origins x horizon x series, each from earlier values only."""
    recipe, transform = model["recipe"], model["transform"]
    history = mended(history, model["norms"])
    lags, n_series = recipe["lags"], history.values.shape[1]
    filled = encode(transform, history.filled)
    inputs = encode(model["input_transform"], history.filled_inputs)

    # Recall each past value once, however many steps will look at it.
    needed = np.zeros(lags[-1] + 1, dtype=bool)
    for lag in lags:
        needed[max(1, lag - (0 if recipe["direct"] else horizon - 1)) : lag + 1] = True
    recalled = np.flatnonzero(needed)[::-1]
    slots = np.concatenate([np.cumsum(needed[:0:-1]) - 1, len(recalled) + np.arange(horizon)])

    forecasts = np.empty((len(origins), horizon, n_series))
    for block in row_blocks(len(origins), (len(recalled) + horizon) * n_series, 2**20):
        starts = origins[block]
        unseen = history.latest_before(starts) < 0
        path = np.empty((len(recalled) + horizon, len(starts), n_series))
        path[: len(recalled)] = history.recall(filled, starts, recalled, recipe["wrap"])
        path[: len(recalled), unseen] = 0.0
        fences = None if recipe["transform"] is None else _fences(model, history, starts)
        alone = path[0].size == 1 and not inputs.shape[1] and not recipe["direct"]
        if alone and (predict := row_predictor(model["regressors"][0])):
            path[len(recalled) :, 0, 0] = _step_alone(predict, lags, path[slots, 0, 0], fences)
        else:
            _step(model, path.reshape(len(path), -1), slots, starts, inputs, fences)
        forecasts[block] = decode(transform, path[len(recalled) :]).swapaxes(0, 1)
        if unseen.any():
            forecasts[block] = np.where(unseen[:, None], model["level"], forecasts[block])
    if recipe["transform"] is None:
        return forecasts
    return np.maximum(forecasts, floor_of(model, history, origins)[:, None], out=forecasts)


def _fences(model: Model, history: History, origins: Ints) -> _Fences:
    """Return bounds that keep a model which is fed its own forecasts from running away.

    They start a quarter of the range outside the values seen so far, and widen at each step by
    three times the pace that would have crossed that range during training, so trends carry on.
    """
    low, high = history.range_before(origins)
    low, high = np.fmin(low, model["low"]), np.fmax(high, model["high"])
    low, high = encode(model["transform"], low).ravel(), encode(model["transform"], high).ravel()
    return low - (high - low) / 4, high + (high - low) / 4, 3 * (high - low) / model["n_steps"]


def _step(
    model: Model,
    path: Floats,
    slots: Ints,
    origins: Ints,
    inputs: Floats,
    fences: _Fences | None,
) -> None:
    """Fill the rows of ``path`` (time x forecasts) that follow the recalled ones."""
    lags, direct = model["recipe"]["lags"], model["recipe"]["direct"]
    predictors = [table_predictor(regressor) for regressor in model["regressors"]]
    looks, future = lags[-1] - lags, slots[lags[-1] :]
    for step, slot in enumerate(future):
        X = path.take(slots[looks if direct else looks + step], axis=0).T
        room: Floats | float = 0.0
        if inputs.shape[1]:
            known = inputs.take(origins + step, axis=0, mode="clip")
            known = np.repeat(known, len(X) // len(origins), axis=0)
            X = np.hstack([X, known])
            room = 2 * np.abs(known).sum(axis=1)  # Unusual inputs may rightly give unusual values.
        predicted = predictors[step if direct else 0](X)
        if fences is not None:
            low, high, pace = fences
            low -= pace
            high += pace
            predicted = np.minimum(np.maximum(predicted, low - room), high + room)
        path[slot] = predicted


def _step_alone(
    predict: Callable[[Floats], float], lags: Ints, path: Floats, fences: _Fences | None
) -> Floats:
    """Do the work of `_step` for one forecast without inputs, in as few numpy calls as can be."""
    reach = int(lags[-1])
    # A 1 lies beside each value, so that one ``take`` gives a window and the 1 for the biases.
    pairs = np.column_stack([path, np.ones(len(path))]).ravel()
    looks = np.append(2 * (reach - lags), 1)
    low, high, pace = (-np.inf, np.inf, 0.0) if fences is None else (f.item() for f in fences)
    for start in range(0, len(pairs) - 2 * reach, 2):
        value = predict(pairs[start:].take(looks))
        low, high = low - pace, high + pace
        pairs[start + 2 * reach] = low if value < low else high if value > high else value
    return pairs[2 * reach :: 2]
