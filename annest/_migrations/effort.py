"""Effort models of format 1."""

from typing import Any

from annest._estimator import migration
from annest.effort import CocomoRegressor, EffortEncoder, EffortRegressor


@migration(CocomoRegressor, from_format=1)
@migration(EffortEncoder, from_format=1)
@migration(EffortRegressor, from_format=1)
def _note_columns(model: Any) -> None:
    """Record the columns as `Frame.note_columns` does. Their spelling is not known."""
    if labels := vars(model).pop("_labels", None) or list(getattr(model, "column_roles_", ())):
        model._columns_in = {
            "labels": labels,
            "spellings": [{} for _ in labels],
            "is_named": hasattr(model, "feature_names_in_"),
        }
