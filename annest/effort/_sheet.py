"""A table of projects, as columns of numbers and words."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from annest._types import Bools, Floats, Ints
from annest.effort._spelling import fold


@dataclass(frozen=True)
class Column:
    """A column whose every cell is a number, a word (any other text) or empty."""

    label: Any
    rows: NDArray[Any]  # The rows' labels.
    numbers: Floats  # NaN where the cell is not a number.
    codes: Ints  # Positions in `words`; -1 where the cell is not a word.
    words: Sequence[str] = ()
    is_dated: bool = False  # By its type, as is the next.
    is_categorical: bool = False
    order: Sequence[str] = ()  # The levels of an ordered categorical type.

    @cached_property
    def keys(self) -> list[str]:
        """The words, folded."""
        return [fold(word) for word in self.words]

    @cached_property
    def is_filled(self) -> Bools:
        """Which cells are not empty."""
        return (self.codes >= 0) | ~np.isnan(self.numbers)

    @property
    def is_whole(self) -> bool:
        """Whether every number is a whole one."""
        return not np.any(self.numbers > np.floor(self.numbers))

    def share(self, test: Callable[[str], bool], *, numbers: bool = False) -> float:
        """Return the share of filled cells whose word passes a test; ``numbers`` pass or fail."""
        passes = np.array([*map(test, self.words), numbers])[self.codes[self.is_filled]]
        return np.count_nonzero(passes) / max(len(passes), 1)

    def look_up(self, values: Mapping[str, float]) -> Floats:
        """Return the value of each cell's folded word; NaN for every other cell."""
        return np.array([*(values.get(key, np.nan) for key in self.keys), np.nan])[self.codes]

    def count_keys(self) -> Counter[str]:
        """Count the cells that hold each folded word."""
        counts: Counter[str] = Counter()
        for code, count in enumerate(np.bincount(self.codes[self.codes >= 0]).tolist()):
            counts[self.keys[code]] += count
        return counts

    def as_words(self) -> Self:
        """Return the column with its numbers written as words, as codes of categories are."""
        is_number = ~np.isnan(self.numbers)
        if not is_number.any():
            return self
        distinct, position = np.unique(self.numbers[is_number], return_inverse=True)
        codes = self.codes.copy()
        codes[is_number] = len(self.words) + position
        # A true minus sign survives folding, which drops hyphens.
        words = [*self.words, *(f"{number:.15g}".replace("-", "−") for number in distinct)]
        return replace(self, numbers=np.full(len(codes), np.nan), codes=codes, words=words)

    def as_numbers(self) -> Floats:
        """Return the numbers, with NaN for empty cells. Refuse a word or an infinity."""
        self.refuse(np.isinf(self.numbers), "is not a finite number.")
        self.refuse(
            self.codes >= 0,
            "cannot be read as a number beyond doubt. Write bare numbers, without units or marks "
            'between thousands; pandas.read_csv drops those if given thousands="," and no dtype. '
            "If the column holds categories, name it in categorical=.",
        )
        return self.numbers

    def cell(self, row: int) -> str | float:
        """Return what a cell holds; NaN if it is empty."""
        return self.words[self.codes[row]] if self.codes[row] >= 0 else float(self.numbers[row])

    def locate(self, cells: Bools) -> str:
        """Name the first of some cells, to start a message."""
        row = int(cells.argmax())
        cell = self.cell(row)
        content = repr(cell) if isinstance(cell, str) else f"{cell:.10g}"
        others = f" (and {cells.sum() - 1} more)" if cells.sum() > 1 else ""
        return (
            f"Column {self.label!r}, row {self.rows[row]}{others}: "
            f"{content if self.is_filled[row] else 'an empty cell (NaN)'}"
        )

    def refuse(self, cells: Bools, reason: str) -> None:
        """Raise an error that names the first of some cells, if there are any."""
        if cells.any():
            raise ValueError(f"{self.locate(cells)} {reason}")

    def take(self, rows: Bools) -> Self:
        """Return some of the rows."""
        return replace(
            self, rows=self.rows[rows], numbers=self.numbers[rows], codes=self.codes[rows]
        )


@dataclass(frozen=True)
class Sheet:
    """A table's columns. Those of an array are labelled "x0", "x1" and so on."""

    columns: list[Column]
    is_named: bool

    @property
    def rows(self) -> NDArray[Any]:
        """The rows' labels: a pandas index, or else positions."""
        return self.columns[0].rows

    @cached_property
    def _by_key(self) -> dict[str, Column]:
        by_key: dict[str, Column] = {}
        for column in self.columns:
            twin = by_key.setdefault(fold(column.label), column)
            if twin is not column:
                raise ValueError(
                    f"Columns {twin.label!r} and {column.label!r} have the same name. Rename one."
                )
        return by_key

    def find(self, label: object) -> Column | None:
        """Return the column of that name, however either is spelled."""
        return self._by_key.get(fold(label))

    def named_by(self, parameter: str, name: object) -> Column:
        """Return the column that a parameter gives by name or position."""
        column = self.find(name)
        if column is None and isinstance(name, int | np.integer) and 0 <= name < len(self.columns):
            column = self.columns[name]
        if column is None:
            labels = [column.label for column in self.columns]
            raise ValueError(f"{parameter} names {name!r}, but the columns of X are {labels}.")
        return column

    def needed(self, label: object) -> Column:
        """Return a column that the model was fitted on."""
        column = self.find(label)
        if column is None:
            raise ValueError(
                f"X lacks the column {label!r}, which the model was fitted on. Add it, with empty "
                "cells if its values are not known."
            )
        return column

    def take(self, rows: Bools) -> Self:
        """Return some of the rows."""
        return replace(self, columns=[column.take(rows) for column in self.columns])

    def note_columns(self, estimator: BaseEstimator) -> None:
        """Set the attributes in which scikit-learn expects a fit to record its columns."""
        estimator.n_features_in_ = len(self._by_key)
        vars(estimator).pop("feature_names_in_", None)
        if self.is_named:
            estimator.feature_names_in_ = np.array([c.label for c in self.columns], dtype=object)
