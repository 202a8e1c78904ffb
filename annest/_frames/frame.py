"""A user's table, once it has been read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from annest._checks import is_auto
from annest._frames.column import Column, Spelling
from annest._frames.words import fold
from annest._types import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Frame:
    """A table's columns. Those without a name are labelled "x0", "x1" and so on."""

    columns: list[Column]
    #: The rows' labels: a pandas index, or else positions.
    rows: NDArray[Any]
    #: Whether the caller's columns had names that are all text, or all tuples of a longer header.
    is_named: bool
    #: "pandas", "polars", "pyarrow", or "numpy" for anything else.
    library: str = "numpy"
    #: Whether it came as a series or a one-dimensional array.
    is_series: bool = False
    #: The levels of a pandas index, unless that only counts the rows from 0. Labels may be None.
    index: list[Column] = field(default_factory=list)

    @property
    def labels(self) -> list[Any]:
        """The columns' labels."""
        return [column.label for column in self.columns]

    def spellings(self) -> dict[Any, Spelling]:
        """Return how each column is written, by label, for reading later rows alike."""
        return {
            column.label: column.spelling
            | {"is_whole": column.is_whole and bool(np.any(column.numbers >= 10))}
            for column in (*self.index, *self.columns)
        }

    @cached_property
    def _by_key(self) -> dict[str, list[Column]]:
        by_key: dict[str, list[Column]] = {}
        for column in self.columns:
            by_key.setdefault(fold(column.label), []).append(column)
        return by_key

    def refuse_twins(self) -> None:
        """Refuse columns whose names differ only in spelling, such as ``kloc`` and ``KLOC``."""
        for first, *others in self._by_key.values():
            if others:
                raise _twins(first, others[0])

    def find(self, label: object) -> Column | None:
        """Return the column of that name, however either is spelled. The same spelling wins."""
        alike = self._by_key.get(fold(label), [])
        same = [column for column in alike if column.label == label] or alike
        if len(same) > 1:
            raise _twins(*same[:2])
        return same[0] if same else None

    def named_by(self, parameter: str, name: object) -> Column:
        """Return the column that a parameter gives by name or position."""
        column = self.find(name)
        if column is None and isinstance(name, int | np.integer) and 0 <= name < len(self.columns):
            column = self.columns[name]
        if column is None:
            raise ValueError(f"{parameter} names {name!r}, but the columns of X are {self.labels}.")
        return column

    def all_named_by(self, parameter: str, names: Any) -> list[Column]:
        """Return the columns that a parameter lists; none if it is "auto" or None."""
        if is_auto(names) or names is None:
            return []
        if isinstance(names, str) or not np.iterable(names):
            raise ValueError(f"{parameter} must be 'auto' or a list of columns, got {names!r}.")
        return [self.named_by(parameter, name) for name in names]

    def needed(self, label: object) -> Column:
        """Return a column that the model was fitted on."""
        column = self.find(label)
        if column is None:
            raise ValueError(
                f"X lacks the column {label!r}, which the model was fitted on. Add it, with empty "
                "cells if its values are not known."
            )
        return column

    def as_numbers(self, columns: Sequence[Column] | None = None) -> Floats:
        """Return columns, by default all, as rows x columns. See `Column.as_numbers`."""
        columns = self.columns if columns is None else columns
        numbers = np.array([c.numbers for c in columns]).reshape(len(columns), len(self.rows))
        for column, has_infinity in zip(columns, np.isinf(numbers).any(axis=1), strict=True):
            if has_infinity or column.words:
                column.as_numbers()
            if column.time_type:
                raise ValueError(f"Column {column.label!r} holds times, where numbers are needed.")
        return numbers.T

    def take(self, rows: Bools | Ints) -> Self:
        """Return some of the rows."""
        columns, index = ([c.take(rows) for c in part] for part in (self.columns, self.index))
        return replace(self, columns=columns, rows=self.rows[rows], index=index)

    def note_columns(self, estimator: BaseEstimator) -> None:
        """Record the columns on an estimator, for scikit-learn and for `read_queries`."""
        estimator.n_features_in_ = len(self.columns)
        spellings = self.spellings()
        estimator._columns_in = {
            "labels": self.labels,
            "spellings": [spellings[label] for label in self.labels],
            "is_named": self.is_named,
        }
        vars(estimator).pop("feature_names_in_", None)
        if self.is_named and all(isinstance(label, str) for label in self.labels):
            estimator.feature_names_in_ = np.array(self.labels, dtype=object)


def _twins(first: Column, second: Column) -> ValueError:
    return ValueError(
        f"Columns {first.label!r} and {second.label!r} have the same name. Rename one."
    )
