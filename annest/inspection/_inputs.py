"""A user's table as a matrix that can be varied, and such a matrix as a table again."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from annest._frames import Column, Frame, find_duration_form, find_kind, holds_numbers, read_table
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats
from annest.inspection._model import predict
from annest.regressors._as_layers import has_layers

#: "other" is a date, an identifier, free text or an empty column: nothing that one can choose.
type Role = Literal["number", "category", "other"]

# What annest's models call their columns. Every other kind, such as a rating, is a category here.
_ROLES: dict[str, Role] = dict.fromkeys(["number", "logged number"], "number")
_ROLES |= dict.fromkeys(["date", "identifier", "text", "constant", "empty"], "other")
# A column of numbers with more levels than this is not suspected of holding codes.
_MAX_CODES = 100
# The rows on which a model is asked whether it takes a column for codes.
_N_PROBES = 8


@dataclass(frozen=True, eq=False)
class Inputs:
    """The table X, read for a model.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        Numbers are themselves, and NaN where missing. Any other cell is the position of the first
        row that has the same one, so that it can be handed to the model exactly as it came.
    is_numeric : ndarray of shape (n_columns,)
        Which columns hold their own numbers in ``values``. Categories may be coded as numbers.
    """

    source: Any
    frame: Frame
    values: Floats
    is_numeric: Bools
    roles: list[Role]

    def having(self, role: Role) -> Bools:
        """Mark the columns that have a role."""
        return np.array([own == role for own in self.roles])

    def position(self, parameter: str, name: object) -> int:
        """Return the position of the column that a parameter gives by name or position."""
        return self.frame.columns.index(self.frame.named_by(parameter, name))

    def cells(self, values: Floats) -> NDArray[Any]:
        """Return rows of ``values`` as an array of what the cells hold."""
        if self.is_numeric.all():
            return values
        cells = values.astype(object)
        for j in np.flatnonzero(~self.is_numeric):
            cells[:, j] = self.frame.columns[j].cells[values[:, j].astype(np.intp)]
        return cells

    def table(self, values: Floats) -> Any:
        """Return rows of ``values`` as a table of X's kind, with X's columns."""
        if self.frame.library == "numpy":
            cells = self.cells(values)
            return (
                dict(zip(self.frame.labels, cells.T, strict=True)) if self.frame.is_named else cells
            )
        source = nw.from_native(self.source).lazy().collect()
        columns = {}
        for j, column in enumerate(self.frame.columns):
            if self.is_numeric[j]:
                # Integers stay integers, unless they have been moved off the whole numbers.
                stays_whole = column.cells.dtype.kind in "iu" and not np.any(values[:, j] % 1)
                columns[column.label] = values[:, j].astype(np.int64 if stays_whole else np.float64)
            else:
                rows = values[:, j].astype(np.intp)
                columns[column.label] = nw.maybe_reset_index(source[:, j][rows])
        return nw.from_dict(columns, backend=source.implementation).to_native()


def read_inputs(model: Any, X: Any) -> Inputs:
    """Read X, and find out which of its columns the model takes for numbers or categories."""
    frame = read_table(X)
    # annest's models for raw tables say how they read each column, and fold its spellings.
    declared = getattr(model, "column_roles_", None)
    is_folded = declared is not None
    roles = [_role(column, declared) for column in frame.columns]
    is_numeric = np.array(
        [
            role == "number" or (role == "category" and _is_typed_number(column))
            for role, column in zip(roles, frame.columns, strict=True)
        ]
    )
    values = np.column_stack(
        [
            column.numbers if numeric else _first_rows(column, folded=is_folded)
            for column, numeric in zip(frame.columns, is_numeric, strict=True)
        ]
    )
    inputs = Inputs(X, frame, values, is_numeric, roles)
    if has_layers(model) or declared is not None:
        return inputs
    for j in np.flatnonzero(inputs.having("number")).tolist():
        if _takes_for_codes(model, inputs, j):
            inputs.roles[j] = "category"
            if not _is_typed_number(frame.columns[j]):
                is_numeric[j], values[:, j] = False, _first_rows(frame.columns[j], folded=False)
    return inputs


def _role(column: Column, declared: Mapping[Any, str] | None) -> Role:
    if declared is not None:
        kind = declared.get(column.label, "text")
        if kind == "number" and find_duration_form(column):
            kind = "category"  # The model reads these only as they are written.
    elif column.cells.dtype.kind == "b" or (column.words and holds_numbers(column)):
        kind = "category"
    elif column.words or column.is_categorical or column.time_type or not column.is_filled.any():
        kind = find_kind(column)
    else:
        kind = "number"
    return _ROLES.get(kind, "category")


def _is_typed_number(column: Column) -> bool:
    return column.cells.dtype.kind in "iuf" and not (column.is_categorical or column.time_type)


def _first_rows(column: Column, *, folded: bool) -> Floats:
    """Return, for each cell, the first row that holds the same.

    If spellings are ``folded``, that is the first row with the word's commonest spelling.
    """
    texts = [str(cell) for cell in column.cells]
    _, first, which, counts = np.unique_all(texts)
    if folded and column.words:
        words, usual = column.as_words(), dict[str, int]()
        keys = np.array([*words.keys, ""])[words.codes[first]]
        for spelling in np.argsort(-counts, kind="stable"):
            first[spelling] = usual.setdefault(keys[spelling], int(first[spelling]))
    return first[which].astype(np.float64)


def _takes_for_codes(model: Any, inputs: Inputs, j: int) -> bool:
    """Tell whether a model one-hot encodes a column of numbers.

    Such a model refuses a number that it has not seen, or gives the same answer for any of them.
    """
    column = inputs.values[:, j]
    filled = np.flatnonzero(~np.isnan(column))
    levels = np.unique(column[filled])
    if not 1 < len(levels) <= min(_MAX_CODES, len(filled) - 1):
        return False
    rows = inputs.values[filled[spread_rows(len(filled), _N_PROBES)]]
    # The two lowest levels, and a number just inside of each.
    nudge = 1e-3 * (levels[1] - levels[0])
    tried = [levels[0], levels[0] + nudge, levels[1] - nudge, levels[1]]
    probes = np.tile(rows, (len(tried), 1))
    probes[:, j] = np.repeat(tried, len(rows))
    try:
        with warnings.catch_warnings(action="ignore"):
            low, above, below, high = np.split(predict(model, inputs.table(probes)), len(tried))
    except ValueError, TypeError:
        return True
    return np.allclose(above, below, rtol=1e-12, atol=0) and not np.allclose(low, high, 1e-9, 0)
