"""Ask any fitted regressor, pipeline or search the same few questions."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from annest._types import Floats

#: The share of new observations that an interval should hold.
COVERAGE = 0.9


def predict(model: Any, X: Any) -> Floats:
    """Return predictions with a column per output."""
    predictions = np.asarray(model.predict(X), dtype=np.float64)
    return predictions.reshape(len(predictions), -1)


def predict_interval(model: Any, X: Any) -> tuple[Floats, Floats] | None:
    """Return lower and upper bounds with a column per output, or None if the model has none."""
    if hasattr(model, "best_estimator_"):
        return predict_interval(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        return predict_interval(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if not hasattr(model, "predict_interval"):
        return None
    try:
        bounds = np.asarray(model.predict_interval(X, coverage=COVERAGE), dtype=np.float64)
    except ValueError:  # It has seen no errors to learn from, as after from_matlab.
        return None
    lower, upper = bounds.reshape(2, bounds.shape[1], -1)
    return lower, upper


def final_step(model: Any) -> Any:
    """Return the regressor at the end of a pipeline or search."""
    if hasattr(model, "best_estimator_"):
        return final_step(model.best_estimator_)
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def output_names(model: Any, n_outputs: int) -> list[str]:
    """Return the names of y's columns, if the model kept any; else "y0", "y1" and so on."""
    labels = getattr(final_step(model), "_outputs", [])
    # The columns of an array are labelled "x0", "x1" and so on.
    is_named = [isinstance(label, str) and label != f"x{k}" for k, label in enumerate(labels)]
    if len(labels) == n_outputs and all(is_named):
        return list(labels)
    return [f"y{k}" for k in range(n_outputs)]
