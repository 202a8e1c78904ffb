"""One figure that shows how well a model fits."""

from typing import Any, cast

import numpy as np

from annest._display import import_extra, literal
from annest._frames import read_table, read_targets
from annest._types import Axes, Bools, Figure, Floats
from annest.inspection._model import final_step, predict
from annest.metrics import _Pairs

_MAX_OUTPUTS = 12
_MAX_LABELS = 5
# A gross error lies at least this many median residuals from its prediction.
_GROSS = 3


def plot_fit(model: Any, X: Any, y: Any) -> Figure:
    """Draw predicted against actual values, the residuals and their histogram, for each output.

    A network's training curve goes beside them, with its validation curve and the step that it
    kept. On the training rows, those that the model set aside as gross errors are marked and
    named, and do not stretch the axes.

    Parameters
    ----------
    model : estimator
        Any fitted regressor or pipeline.
    X : table or array-like of shape (n_samples, n_features)
        The inputs. Rows that the model has not seen give the honest picture.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The actual values, of at most 12 outputs. Missing ones are left out.

    Returns
    -------
    matplotlib Figure
    """
    predicted, table = predict(model, X), read_table(X)
    targets = read_targets(y, table)
    actual, n_outputs = targets.as_numbers(), predicted.shape[1]
    if actual.shape[1] != n_outputs:
        raise ValueError(f"y has {actual.shape[1]} outputs, but the model has {n_outputs}.")
    if n_outputs > _MAX_OUTPUTS:
        raise ValueError(f"plot_fit draws at most {_MAX_OUTPUTS} outputs, but y has {n_outputs}.")
    if np.isnan(actual).all(axis=0).any():
        raise ValueError("y has an output with no values.")

    regressor = final_step(model)
    has_curve = len(getattr(regressor, "loss_curve_", ())) > 0
    panels = [
        [f"{kind}{k}" for kind in ("fit", "residuals", "histogram")] for k in range(n_outputs)
    ]
    if has_curve and n_outputs == 1:
        panels = [panels[0][:2], [panels[0][2], "curve"]]
    elif has_curve:
        panels.append(["curve"] * 3)
    figure, axes = import_extra("matplotlib.pyplot", "Plotting").subplot_mosaic(
        panels, figsize=(4.0 * len(panels[0]), 3.3 * len(panels)), layout="constrained"
    )
    gross = _gross_errors(regressor, actual - predicted)
    for k in range(n_outputs):
        name = literal(targets.labels[k]) if targets.is_named else f"y{k}" if n_outputs > 1 else "y"
        own = [axes[f"{kind}{k}"] for kind in ("fit", "residuals", "histogram")]
        _draw_output(own, name, actual[:, k], predicted[:, k], gross[:, k], table.rows)
    if has_curve:
        _draw_curve(axes["curve"], regressor)
    return cast("Figure", figure)


def _gross_errors(regressor: Any, residuals: Floats) -> Bools:
    """Mark the cells that the model set aside, if these are the rows that it was fitted on."""
    flagged = np.asarray(getattr(regressor, "outliers_", ()), dtype=bool)
    is_far = np.abs(residuals) > _GROSS * np.nanmedian(np.abs(residuals), axis=0)
    if len(flagged) == len(residuals):
        flagged = flagged.reshape(len(flagged), -1)
        if is_far[flagged.any(axis=1)].any(axis=1).all():
            return np.asarray(flagged & is_far)
    return np.zeros_like(is_far)


def _draw_output(
    axes: list[Axes], name: str, actual: Floats, predicted: Floats, gross: Bools, rows: Any
) -> None:
    fit, residuals, histogram = axes
    kept = ~gross & ~np.isnan(actual)
    truth, guess = actual[kept], predicted[kept]
    # Many points are drawn smaller and fainter, and as an image even in a vector file.
    crowding = float(np.clip(np.sqrt(len(truth) / 200), 1, 8))
    dots: dict[str, Any] = {"markersize": 4.5 / np.sqrt(crowding), "alpha": 0.7 / np.sqrt(crowding)}
    dots |= {"markeredgewidth": 0, "rasterized": len(truth) > 5000}

    fit.plot(truth, guess, "o", **dots)
    fit.axline((truth[0], truth[0]), slope=1, color="0.3", linewidth=1)
    ends = [*fit.get_xlim(), *fit.get_ylim()]
    limits, errors = (min(ends), max(ends)), _Pairs.skipping_gaps(truth, guess)
    fit.set(xlabel=f"actual {name}", ylabel=f"predicted {name}", xlim=limits, ylim=limits)
    fit.set_title(f"R² {errors.r2():.3f}, RMSE {errors.rmse():.3g}, on {len(truth):,} rows")

    residuals.plot(guess, truth - guess, "o", **dots)
    residuals.axhline(0, color="0.3", linewidth=1)
    residuals.set(xlabel=f"predicted {name}", ylabel="actual − predicted", title="Residuals")
    if gross.any():
        _mark_gross_errors(residuals, actual[gross], predicted[gross], rows[gross])

    histogram.hist(truth - guess, bins=int(np.clip(np.sqrt(len(truth)), 5, 50)), edgecolor="white")
    histogram.set(xlabel="actual − predicted", ylabel="rows", title="Histogram of residuals")
    for ax in axes:
        ax.locator_params(axis="x", nbins=5)  # Leaves room for long numbers.


def _mark_gross_errors(ax: Axes, actual: Floats, predicted: Floats, rows: Any) -> None:
    """Draw gross errors at the edge of the residuals, and name the largest."""
    low, high = ax.get_ylim()
    margin = 0.12 * (high - low)
    heights = (actual - predicted).clip(low - margin, high + margin)
    ax.plot(predicted, heights, "x", color="C3")
    ax.set_title(f"Residuals; {len(rows):,} set aside (×)")
    ax.set_ymargin(0.08)
    middle = np.mean(ax.get_xlim())
    for i in np.argsort(-np.abs(actual - predicted))[:_MAX_LABELS]:
        side = -1 if predicted[i] > middle else 1
        ax.annotate(
            f"row {literal(rows[i])}: {actual[i]:g}",
            (predicted[i], heights[i]),
            xytext=(7 * side, 0),
            textcoords="offset points",
            ha="right" if side < 0 else "left",
            va="center",
            color="C3",
            fontsize="small",
        )


def _draw_curve(ax: Axes, regressor: Any) -> None:
    curves = {
        "training": regressor.loss_curve_,
        "validation": getattr(regressor, "validation_loss_curve_", ()),
    }
    for label, losses in curves.items():
        if len(losses):
            ax.plot(
                np.arange(1, len(losses) + 1),
                losses,
                ".-" if len(losses) < 30 else "-",
                label=label,
            )
    if kept := getattr(regressor, "best_iteration_", None):
        ax.axvline(kept, color="0.3", linestyle=":", label=f"kept: step {kept}")
    scale = "log" if min(regressor.loss_curve_) > 0 else "linear"
    ax.set(xlabel="step", ylabel="loss", yscale=scale, title="Training")
    ax.locator_params(axis="x", integer=True)
    ax.legend()
