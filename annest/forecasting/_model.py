"""The interface that both kinds of forecasting model stand behind. It knows arrays only.

A *step* is a row of the regular grid, counted from the history's first. An *origin* is the first
step that a forecast does not know, and so the number of rows that it has seen.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np

from annest._types import Bools, Floats, Ints


class Dates(NamedTuple):
    """What a calendar says about some steps, with an entry for each."""

    #: The steps by which the local clock is ahead of step 0's. Summer time makes it 1 in hourly
    #: data, so ``(step + clock_shift) % 24`` follows the clock on the wall.
    clock_shift: Ints
    #: The local date in days since 1970, or None if the series has no dates.
    day: Ints | None
    holiday: Bools


class Calendar:
    """The calendar of values without dates. One with dates overrides all of it."""

    #: The usual seconds from one step to the next, and the steps in an average year.
    step_seconds: float | None = None
    steps_per_year: float | None = None
    #: The steps in a day and a week, or in a year of weeks or months, shortest first. These are
    #: the cycles to look for: the values need not have them.
    seasons: tuple[int, ...] = ()

    def at(self, steps: Ints) -> Dates:
        """Describe any steps, past or future."""
        return Dates(np.zeros(len(steps), dtype=np.intp), None, np.zeros(len(steps), dtype=bool))


@dataclass(frozen=True)
class History:
    """Series on a regular grid, with NaN where a value or an input is missing."""

    #: Steps x series. A series may start late, stop, or be empty.
    values: Floats
    #: Steps x inputs, shared by all series; there may be no columns. The rows run on past the
    #: values as far as the inputs are known in advance.
    inputs: Floats = field(default_factory=lambda: np.empty((0, 0)))
    calendar: Calendar = field(default_factory=Calendar)

    def __len__(self) -> int:
        return len(self.values)


class Model(Protocol):
    """A forecasting model. Its fitted state is plain arrays, numbers and estimators.

    The history that it is asked about may have gained steps since `fit`, lost its oldest ones, or
    gained series as last columns. Nothing at or after an origin reaches its forecast, except
    inputs. A series with no value before an origin is forecast as NaN. Steps ahead count from 0.
    """

    #: The seasons in use, in steps, shortest first.
    seasons_: list[int]

    @property
    def reach(self) -> int:
        """How many of the latest steps a short forecast needs; older ones may be dropped."""

    def fit(self, history: History) -> Self:
        """Learn from a history in which at least one series has two values."""

    def forecast(self, history: History, origins: Ints, horizon: int) -> Floats:
        """Return medians: origins x horizon x series. No origin lies beyond ``len(history)``."""

    def quantiles(self, history: History, origins: Ints, horizon: int, levels: Floats) -> Floats:
        """Return origins x horizon x series x levels, for increasing levels between 0 and 1."""

    def paths(
        self,
        history: History,
        horizon: int,
        n_paths: int,
        rng: np.random.Generator,
        steps: Ints | None = None,
    ) -> Floats:
        """Return futures that follow the history: horizon x series x paths.

        With ``steps``, which increase and lie below ``horizon``, only those rows are returned.
        """

    def weights(self, history: History) -> dict[str, float]:
        """Name the parts of the forecast that follows the history, with their shares of it."""
