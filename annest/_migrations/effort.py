"""Effort models of format 1."""

from typing import Any

import numpy as np

from annest._estimator import migration
from annest._migrations.aliases import alias
from annest._types import Floats
from annest.effort import CocomoRegressor, EffortEncoder, EffortRegressor
from annest.effort._model.correction import Correction
from annest.effort._model.distribution import Spread
from annest.effort._model.terms import Terms
from annest.effort._reasons import Past

alias("annest.effort._cocomo", CocomoRegressor=CocomoRegressor)
alias("annest.effort._correction", Correction=Correction)
alias("annest.effort._encoder", EffortEncoder=EffortEncoder)


@migration(CocomoRegressor, from_format=1)
def _note_columns(model: Any) -> None:
    """Record the columns as `Frame.note_columns` does. Their spelling is not known."""
    if labels := vars(model).pop("_labels", None) or list(getattr(model, "column_roles_", ())):
        model._columns_in = {
            "labels": labels,
            "spellings": [{} for _ in labels],
            "is_named": hasattr(model, "feature_names_in_"),
        }


@migration(EffortEncoder, from_format=1)
def _encoder(encoder: Any) -> None:
    """Leave dates out, as before."""
    _note_columns(encoder)
    encoder.start_date = None
    if hasattr(encoder, "column_roles_"):
        encoder.start_date_ = None


@migration(Correction, from_format=1)
def _correction(model: Any) -> None:
    """Give the new terms weights of zero, and the model no doubt of its own.

    The new columns are the log baseline among the inputs, and overall size among the positions.
    """
    old = vars(model)
    mean, coef, centers = old.pop("mean_"), old.pop("coef_"), old.pop("centers_")
    model.roles, model.inputs = [*model.roles, "baseline"], [*model.inputs, len(mean)]
    model.covered = [model.baseline is not None] * len(model.roles)
    _clear_state(model, np.append(mean, 0), len(centers))
    model.terms_["bounds"][:, :-1] = old.pop("bounds_")
    model.terms_["metric"][:-1] = old.pop("metric_")
    model.centers_[:, :-2] = centers
    model.coef_[: len(coef)], model.coef_[-len(centers) :] = coef, old.pop("center_weights_")


def _clear_state(model: Correction, mean: Floats, n_centers: int) -> None:
    """Give a model the plainest state: weights of zero, and a variance of 1 for every project."""
    width = len(mean)
    model.terms_ = Terms(
        mean=mean,
        bounds=np.zeros((2, width)),
        own=np.ones(width),
        joint=np.zeros((width, 0)),
        size=np.zeros(width),
        size_range=np.zeros(2),
        scales=np.zeros(3),
        date=np.empty(0, np.intp),
        periods=np.empty(0),
        drift=0.0,
        metric=np.zeros(width),
        slope_share=0.0,
    )
    model.centers_, model.prior_ = np.zeros((n_centers, width + 1)), np.zeros(width + 3)
    model.coef_ = np.zeros(width + 3 + n_centers)
    model.explained_ = np.zeros((len(model.coef_), len(model.coef_)))
    model.analogy_variance_, model.noise_variance_, model.pull_ = 0.0, 1.0, {"strength": 0.0}


@migration(EffortRegressor, from_format=1)
def _regressor(model: Any) -> None:
    """Gather the history in one record, and the errors in a distribution that is alike for all."""
    _note_columns(model)
    model.start_date, old = "auto", vars(model)
    if "errors_" not in old:
        return
    model.start_date_, model._stand_in = None, old.get("_stand_in")
    roles = model.column_roles_
    model._past = Past(
        design=old.pop("_history"),
        efforts=old.pop("_efforts"),
        rows=old.pop("_rows"),
        names=old.pop("_names"),
        identifier=next((label for label, role in roles.items() if role == "identifier"), None),
        typical=old.pop("_typical"),
        typical_cells=old.pop("_typical_cells"),
    )
    del old["_blocks"]
    model._default = Correction([], [], None, [])
    _clear_state(model._default, np.zeros(old.pop("_n_encoded") + 1), 0)
    model._spread = _symmetric_spread(model.errors_) if len(model.errors_) else None


def _symmetric_spread(errors: Floats) -> Spread:
    """Describe ranges that divide and multiply by one factor, and means by Duan's smearing."""
    n, widths = len(errors), np.sort(np.abs(errors))
    # Below a coverage of 1 / (n + 1), ranges kept the width of the smallest error.
    halves = np.append(1e-12, np.arange(1, n + 1) / (n + 1) / 2)
    widths = np.append(widths[0], widths)
    return Spread(
        sizes=np.array([0.0, 0.0, 0.0, 1.0]),
        by_size=np.zeros(3),
        bands=np.zeros(1),
        levels=0.5 + np.concatenate([-halves[::-1], [0], halves]),
        quantiles=np.concatenate([-widths[::-1], [0], widths])[None],
        freedom=n,
        nodes=errors[None],
        masses=np.full(n, 1 / n),
        worst=errors[-1:],
        least_limit=0.0,
    )
