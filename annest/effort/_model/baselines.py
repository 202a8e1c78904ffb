"""The first estimate that the model corrects: none, COCOMO's, or an expert's.

A project's *design* is all the numbers that its estimate depends on: its encoding, followed by any
columns that the baseline needs for itself.
"""

from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from annest._frames import Frame
from annest._types import Bools, Floats
from annest.effort._cocomo.formula import Cocomo
from annest.effort._model.correction import Correction
from annest.effort._model.expert import ExpertCorrection
from annest.effort._table.plans import Encoding


@dataclass(frozen=True)
class Baseline:
    """No baseline, which is an estimate of 1 for every project; and the interface of the others."""

    kind: ClassVar[str | None] = None
    encoding: Encoding

    def sources(self) -> list[Any]:
        """Return the label of the table's column behind each column of the design, or None."""
        return self.encoding.sources

    def prepare(self, table: Frame) -> Frame:
        """Return new projects as they will be read, and warn of what is assumed."""
        return self.encoding.with_start_dates(table)

    def design(self, table: Frame) -> Floats:
        """Return the design of projects."""
        return self.encoding.encode(table)

    def with_gaps(self, design: Floats, gaps: Bools, example: Floats) -> Floats:
        """Return the design that projects would have with the ``gaps`` that an ``example`` has."""
        unknown = set(compress(self.encoding.plans, gaps))
        return np.where([label in unknown for label in self.sources()], example, design)

    def log_effort(self, design: Floats) -> Floats:
        """Return the logarithm of the baseline's estimates."""
        return np.zeros(len(design))

    def covers(self, label: Any) -> bool:
        """Tell whether the baseline's estimate allows for one of the table's columns."""
        return False

    def new_correction(self) -> Correction:
        """Return the default model for `model_inputs`."""
        plans, sources = self.encoding.plans, self.encoding.sources
        numbers = {label: number for number, label in enumerate(plans)}
        return Correction(
            roles=[*(plans[label]["role"] for label in sources), "baseline"],
            inputs=[*(numbers[label] for label in sources), len(numbers)],
            baseline=self.kind,
            covered=[*map(self.covers, sources), False],
        )

    def model_inputs(self, design: Floats) -> Floats:
        """Return what a `Correction` reads: the encoding, and then the log baseline."""
        return np.column_stack([design[:, : len(self.encoding.sources)], self.log_effort(design)])


@dataclass(frozen=True)
class CocomoBaseline(Baseline):
    """COCOMO as published."""

    kind = "cocomo"
    cocomo: Cocomo

    def sources(self) -> list[Any]:
        """Add COCOMO's size, mode and drivers."""
        return [*self.encoding.sources, *self.cocomo.sources]

    def prepare(self, table: Frame) -> Frame:
        """Replace undefined ratings, and warn of the empty cells that the encoding does not."""
        self.cocomo.warn_of_gaps(table, but=self.encoding.plans)
        return self.cocomo.with_defined_ratings(super().prepare(table))

    def design(self, table: Frame) -> Floats:
        """Add COCOMO's inputs."""
        inputs = self.cocomo.inputs(table)  # First, as it refuses what the encoding only warns of.
        return np.hstack([self.encoding.encode(table), inputs])

    def log_effort(self, design: Floats) -> Floats:
        """Apply COCOMO's formula."""
        return self.cocomo.log_effort(design[:, len(self.encoding.sources) :])

    def covers(self, label: Any) -> bool:
        """Cover the size, the mode and the drivers."""
        return label in self.cocomo.columns.values()


@dataclass(frozen=True)
class ExpertBaseline(Baseline):
    """A column of estimates, whose logarithm is part of the encoding."""

    kind = "expert"
    label: Any
    #: Guesses from the other columns what the expert would have said; see `fit_stand_in`.
    stand_in: Correction

    def design(self, table: Frame) -> Floats:
        """Fill in the estimates that the expert did not give."""
        expert = table.needed(self.label)
        expert.refuse(expert.numbers <= 0, "is no positive estimate. Empty the cell if unknown.")
        return self._with_guesses(self.encoding.encode(table), ~expert.is_filled)

    def with_gaps(self, design: Floats, gaps: Bools, example: Floats) -> Floats:
        """Guess the expert's estimates anew, if they are among the gaps."""
        is_unknown = np.full(len(design), self.label in compress(self.encoding.plans, gaps))
        return self._with_guesses(super().with_gaps(design, gaps, example), is_unknown)

    def log_effort(self, design: Floats) -> Floats:
        """Pick the expert's column."""
        return design[:, self.encoding.sources.index(self.label)]

    def covers(self, label: Any) -> bool:
        """Cover everything, since the expert knew the project."""
        return True

    def new_correction(self) -> Correction:
        """Return a model that can also overrule the expert."""
        column = self.encoding.sources.index(self.label)
        return ExpertCorrection(**super().new_correction().get_params(), column=column)

    def _with_guesses(self, design: Floats, rows: Bools) -> Floats:
        guesses = self.stand_in.predict(self.model_inputs(design[rows]))
        design[rows, self.encoding.sources.index(self.label)] = guesses
        return design


def fit_stand_in(encoding: Encoding, table: Frame, label: Any) -> Correction:
    """Learn an expert's log estimates from the other columns."""
    known = encoding.encode(table)[table.needed(label).is_filled]
    column = encoding.sources.index(label)
    inputs = np.column_stack([known, np.zeros(len(known))])
    inputs[:, column] = 0  # A constant column has no effect, whatever it holds later.
    return Baseline(encoding).new_correction().fit(inputs, known[:, column])
