"""COCOMO's formula, and the reading of its inputs from a table."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annest._checks import warn
from annest._frames import Frame
from annest._types import Floats
from annest.effort import _constants as cocomo
from annest.effort._cocomo.columns import DRIVERS, nearest_defined, read_driver, read_sizes
from annest.effort._table.plans import warn_of_gaps
from annest.effort._table.roles import read_ranks
from annest.effort._table.vocabulary import MODE_CODES

KLOC_PER_UNIT = {"kloc": 1.0, "loc": 1e-3}
_SEMIDETACHED = cocomo.MODES.index("semidetached")


@dataclass(frozen=True)
class Cocomo:
    """One version of COCOMO, tied to a table's columns. See `CocomoRegressor` for the fields."""

    version: str
    columns: dict[str, Any]
    mode: str
    size_unit: str
    #: The history's median size, which stands in for an empty cell.
    usual_size: float
    #: The keys of `columns` that had empty cells in the history.
    gappy: list[str]
    factor: float
    exponent_shift: float

    def warn_of_gaps(self, table: Frame, but: Container[Any] = ()) -> None:
        """Warn of empty cells that the history did not have, ``but`` not in those columns."""
        for name, label in self.columns.items():
            if label not in but and (name not in self.gappy or name == "size"):
                stand_in = {"size": "the median size", "mode": "semidetached"}.get(name, "nominal")
                warn_of_gaps(table.needed(label), stand_in)

    def with_defined_ratings(self, table: Frame) -> Frame:
        """Replace each rating that COCOMO does not define by the nearest, with a warning."""
        for name in self.drivers:
            column = table.needed(self.columns[name])
            ranks = read_ranks(column, "rating")
            levels = nearest_defined(ranks, DRIVERS[self.version][name])
            if (is_undefined := np.abs(levels - ranks) > 0).any():
                warn(
                    f"{column.locate(is_undefined)} is not defined for {name.upper()}. Using the "
                    f"nearest rating that is, {cocomo.LEVELS[levels[is_undefined.argmax()]]!r}."
                )
                codes = np.where(is_undefined, len(column.words) + levels, column.codes)
                defined = replace(column, codes=codes, words=[*column.words, *cocomo.LEVELS])
                table = replace(
                    table, columns=[defined if c is column else c for c in table.columns]
                )
        return table

    @property
    def sources(self) -> list[Any]:
        """The label behind each column of `inputs`; None for a mode that has none."""
        return list(({"size": None, "mode": None} | self.columns).values())

    @property
    def drivers(self) -> list[str]:
        """The names of the drivers that have a column."""
        return [name for name in self.columns if name not in ("size", "mode")]

    def inputs(self, table: Frame) -> Floats:
        """Return columns of log KLOC, the mode's code and each driver's value."""
        sizes = read_sizes(table.needed(self.columns["size"]))
        kloc = np.where(np.isnan(sizes), self.usual_size, sizes) * KLOC_PER_UNIT[self.size_unit]
        modes = np.full(len(kloc), float(MODE_CODES.get(self.mode, _SEMIDETACHED)))
        if "mode" in self.columns:
            column = table.needed(self.columns["mode"]).as_words()
            modes = np.nan_to_num(read_ranks(column, "mode"), nan=_SEMIDETACHED)
        drivers = [
            read_driver(table.needed(self.columns[name]), name, self.version)
            for name in self.drivers
        ]
        return np.array([np.log(kloc), modes, *drivers]).T

    def log_effort(self, inputs: Floats) -> Floats:
        """Return the logarithm of ``a * KLOC ** b * product of multipliers``."""
        log_size, modes, values = inputs[:, 0], inputs[:, 1].astype(int), inputs[:, 2:]
        is_scale = np.array([name in cocomo.SCALE_FACTORS_II for name in self.drivers], bool)
        if self.version == "II":
            absent = [n for n in cocomo.SCALE_FACTORS_II if n not in self.columns]
            nominal = sum(cocomo.SCALE_FACTORS_II[name][cocomo.NOMINAL] for name in absent)
            a = cocomo.COEFFICIENT_II
            b = cocomo.EXPONENT_II + (nominal + values[:, is_scale].sum(axis=1)) / 100
        else:
            a = np.take(cocomo.COEFFICIENTS_81[self.version], modes)
            b = np.take(cocomo.EXPONENTS, modes)
        adjusted = self.factor * a * values[:, ~is_scale].prod(axis=1)
        log_effort: Floats = np.log(adjusted) + (b + self.exponent_shift) * log_size
        return log_effort
