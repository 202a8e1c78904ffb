"""One column of a user's table."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from annest._frames.words import fold, split_rank
from annest._types import Bools, Floats, Ints


class Spelling(TypedDict, total=False):
    """What the cells of a column showed of how they are written."""

    decimal_mark: str
    #: Whether all numbers were whole, and some of two or more digits.
    is_whole: bool
    unit: str


class TimeType(TypedDict):
    """The type of a column of times, from which answers get the same."""

    #: "D" for dates without a time of day; else "s", "ms", "us" or "ns".
    unit: str
    #: A name such as "Europe/Berlin" or an offset such as "+05:30"; None for a local clock.
    zone: str | None
    #: The frequency of pandas periods, such as "M"; else None.
    period: str | None


@dataclass(frozen=True, eq=False)
class Column:
    """A column whose every cell is a number, a word (any other text) or empty.

    In a column that is typed as times, the numbers are microseconds since 1970, in UTC if there is
    a zone. Durations count in days.
    """

    label: Any
    #: The rows' labels, for messages.
    rows: NDArray[Any]
    #: The cells as they came.
    cells: NDArray[Any]
    #: NaN where the cell is not a number.
    numbers: Floats
    #: Positions in `words`; -1 where the cell is not a word.
    codes: Ints
    words: Sequence[str] = ()
    spelling: Spelling = field(default_factory=Spelling)
    time_type: TimeType | None = None
    #: Whether its type is categorical.
    is_categorical: bool = False
    #: The folded levels, lowest first, of an ordered type or of words like "1 - Low".
    order: Sequence[str] = ()

    @cached_property
    def keys(self) -> list[str]:
        """The words, folded."""
        return [fold(word) for word in self.words]

    @cached_property
    def levels(self) -> list[str]:
        """The words, folded, and without the numbering of "3 - High"."""
        return [fold(split_rank(word)[1]) for word in self.words]

    @cached_property
    def is_filled(self) -> Bools:
        """Which cells are not empty."""
        return (self.codes >= 0) | ~np.isnan(self.numbers)

    @property
    def says_none(self) -> Bools:
        """Which of the empty cells hold the text "None", which may also be a level of a scale."""
        found = ~self.is_filled
        found[found] = [isinstance(x, str) and fold(x) == "none" for x in self.cells[found]]
        return found

    @property
    def is_whole(self) -> bool:
        """Whether every number is a whole one."""
        return not np.any(self.numbers > np.floor(self.numbers))

    def share(self, test: Callable[[str], bool], *, numbers: bool = False) -> float:
        """Return the share of filled cells whose word passes a test; ``numbers`` pass or fail."""
        passes = np.array([*map(test, self.words), numbers])[self.codes[self.is_filled]]
        return np.count_nonzero(passes) / max(len(passes), 1)

    def look_up(self, values: Mapping[str, float]) -> Floats:
        """Return the value of each cell's folded word, or else level; NaN for every other cell."""
        pairs = zip(self.keys, self.levels, strict=True)
        found = [values.get(key, values.get(level, np.nan)) for key, level in pairs]
        return np.array([*found, np.nan])[self.codes]

    def count_keys(self) -> Counter[str]:
        """Count the cells that hold each folded word."""
        counts: Counter[str] = Counter()
        for code, count in enumerate(np.bincount(self.codes[self.codes >= 0]).tolist()):
            if count:
                counts[self.keys[code]] += count
        return counts

    def with_word(self, word: str, cells: Bools) -> Self:
        """Return the column with a word in some empty cells."""
        codes = np.where(cells, len(self.words), self.codes)
        return replace(self, codes=codes, words=[*self.words, word])

    def as_words(self) -> Self:
        """Return the column with its numbers written as words, as codes of categories are."""
        is_number = ~np.isnan(self.numbers)
        if not is_number.any():
            return self
        cells = self.cells[is_number]
        if "unit" in self.spelling:
            distinct, position = np.unique(cells.astype(str), return_inverse=True)
            written = [text.strip() for text in distinct.tolist()]
        else:
            exact = cells if cells.dtype.kind in "iu" else self.numbers[is_number]
            distinct, position = np.unique(exact, return_inverse=True)
            texts = (str(x) if isinstance(x, int) else f"{x:.15g}" for x in distinct.tolist())
            # A true minus sign survives folding, which drops hyphens.
            written = [text.replace("-", "−") for text in texts]
        codes = self.codes.copy()
        codes[is_number] = len(self.words) + position
        no_numbers = np.full(len(codes), np.nan)
        return replace(self, numbers=no_numbers, codes=codes, words=[*self.words, *written])

    def as_numbers(self, advice: str = "") -> Floats:
        """Return the numbers, with NaN for empty cells. Refuse a word or an infinity."""
        self.refuse(np.isinf(self.numbers), "is infinity, and no finite number.")
        self.refuse(
            self.codes >= 0,
            "is not a number beyond doubt. Write bare numbers, in one unit and without marks "
            "between thousands, or tell pandas.read_csv how the file is written, with sep=, "
            f"skiprows=, thousands=, decimal= or na_values=. {advice}".rstrip(),
        )
        return self.numbers

    def as_integers(self) -> NDArray[np.object_]:
        """Return whole numbers as Python's own, exact beyond a float's digits; None if empty."""
        self.refuse(self.as_numbers() % 1 > 0, "is not a whole number.")
        integers = np.full(len(self.cells), None)
        pairs = zip(self.cells[self.is_filled].tolist(), self.numbers[self.is_filled], strict=True)
        integers[self.is_filled] = [
            int(cell if str(cell).strip().isdecimal() else number) for cell, number in pairs
        ]
        return integers

    def cell(self, row: int) -> str | float:
        """Return what a cell holds; NaN if it is empty."""
        return self.words[self.codes[row]] if self.codes[row] >= 0 else float(self.numbers[row])

    def locate(self, cells: Bools) -> str:
        """Name the first of some cells, to start a message."""
        row = int(cells.argmax())
        cell = self.cell(row)
        content = repr(cell) if isinstance(cell, str) else f"{cell:.15g}"
        others = f" (and {cells.sum() - 1} more)" if cells.sum() > 1 else ""
        return (
            f"Column {self.label!r}, row {self.rows[row]}{others}: "
            f"{content if self.is_filled[row] else 'an empty cell (NaN)'}"
        )

    def refuse(self, cells: Bools, reason: str) -> None:
        """Raise an error that names the first of some cells, if there are any."""
        if cells.any():
            raise ValueError(f"{self.locate(cells)} {reason}")

    def take(self, rows: Bools | Ints) -> Self:
        """Return some of the rows."""
        return replace(
            self,
            rows=self.rows[rows],
            cells=self.cells[rows],
            numbers=self.numbers[rows],
            codes=self.codes[rows],
        )
