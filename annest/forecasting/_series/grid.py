"""A regular grid of times: convert times to steps and back."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from annest._frames.clock import DAY, HOUR, MINUTE, SECOND, YEAR, as_dates, to_local, to_utc
from annest._types import Floats, Ints


@dataclass(frozen=True)
class Grid:
    """The points ``origin + n * step``, less any at which the series is closed.

    They count plain numbers, ticks, or the ``days`` of successive months. By default they are
    0, 1, 2, ..., for values that come without times.
    """

    unit: Literal["number", "tick", "month"] = "number"
    origin: float = 0.0
    step: float = 1.0
    #: The number of open points before step 0.
    start: int = 0
    zone: str | None = None
    #: Whether points follow the local clock, as days do, rather than elapsed time, as hours do.
    is_local: bool = False
    #: Business days and opening hours: which points of a repeating cycle are open.
    is_open: Any = None
    #: For months: the days (31 is the last), their time of day, and the weekdays that they keep
    #: to, as numpy's business-day functions take them.
    days: list[int] = field(default_factory=list)
    time_of_day: float = 0.0
    weekmask: str = "1111111"
    roll: Literal["forward", "backward"] = "forward"

    @property
    def mean_step(self) -> float:
        """The ticks from one step to the next, on average."""
        if self.unit == "month":
            return self.step * YEAR / 12 / len(self.days)
        return self.step if self.is_open is None else self.step / float(self.is_open.mean())

    def ticks(self, steps: Ints) -> Floats:
        """Return the times of steps: numbers, or ticks in UTC."""
        points = steps + self.start
        if self.is_open is not None:
            cycles, rank = np.divmod(points, self.is_open.sum())
            points = cycles * len(self.is_open) + np.flatnonzero(self.is_open)[rank]
        counts = self.origin + points * self.step
        ticks = self.month_ticks(counts) if self.unit == "month" else counts
        return to_utc(ticks, self.zone) if self.is_local else ticks

    def tick(self, step: int) -> float:
        """Return the time of one step."""
        return float(self.ticks(np.array([step]))[0])

    def times(self, steps: Ints) -> Any:
        """Return the times of steps as numbers, or as ``datetime64`` in UTC."""
        ticks = self.ticks(steps)
        if self.unit != "number":
            return as_dates(ticks, "us")
        return ticks if self.origin % 1 or self.step % 1 else ticks.astype(np.int64)

    def steps(self, ticks: Floats) -> Ints:
        """Return the step that is nearest to each time. Refuse a time at which all is closed."""
        points = self._points(ticks)
        if (
            self.is_open is not None
            and not (is_open := self.is_open[points % len(self.is_open)]).all()
        ):
            raise ValueError(
                f"{self.show(ticks[is_open.argmin()])} is on a weekend or at another time at which "
                "the fitted series never had a row. Drop such rows, or fit again with them."
            )
        return self._open_before(points)

    def steps_until(self, tick: float) -> int:
        """Return the number of steps from step 0 up to and including a time."""
        return int(self._open_before(self._points(np.array([tick])) + 1)[0])

    def month_ticks(self, counts: Floats) -> Floats:
        """Return the local times of the grid's days, counted from the first in January 1970."""
        months, which = np.divmod(counts.astype(np.int64), len(self.days))
        first, following = (
            (months + n).astype("datetime64[M]").astype("datetime64[D]") for n in (0, 1)
        )
        days = np.minimum(first.astype(int) + np.take(self.days, which), following.astype(int)) - 1
        days = np.busday_offset(days.astype("datetime64[D]"), 0, self.roll, self.weekmask)
        return np.asarray(days.astype(int) * DAY + self.time_of_day)

    def month_counts(self, local: Floats) -> Floats:
        """Undo `month_ticks`, taking the nearest of the grid's days."""
        near = as_dates(local, "M").astype(float) * len(self.days) + np.arange(-1, 3)[:, None]
        return np.asarray(near[0] + np.abs(self.month_ticks(near) - local).argmin(axis=0))

    def show(self, tick: float) -> str:
        """Write a time as its owner would recognise it."""
        if self.unit == "number":
            return f"{tick:.15g}"
        return str(as_dates(to_local(np.array([tick]), self.zone), "s")[0]).replace("T", " ")

    def describe_step(self) -> str:
        """Write the step in words, such as "5 minutes"."""
        if self.unit == "number":
            return f"{self.step:g}"
        if self.unit == "month":
            name, count = "month", self.step / len(self.days)
        else:
            sizes = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
            name = next((name for name, size in sizes.items() if self.step % size == 0), "second")
            count = self.step / sizes[name]
        when = "" if self.is_open is None else ", while open"
        return f"{count:g} {name}{'' if count == 1 else 's'}{when}"

    def _points(self, ticks: Floats) -> Ints:
        counts = to_local(ticks, self.zone) if self.is_local else ticks
        if self.unit == "month":
            counts = self.month_counts(counts)
        nearest = np.floor((counts - self.origin) / self.step + 0.5)
        return np.asarray(np.clip(nearest, -(2.0**60), 2.0**60), dtype=np.int64)

    def _open_before(self, points: Ints) -> Ints:
        if self.is_open is not None:
            cycles, within = np.divmod(points, len(self.is_open))
            points = cycles * self.is_open.sum() + np.flatnonzero(self.is_open).searchsorted(within)
        return points - self.start


def distinct(values: Any) -> Any:
    """Do as ``np.unique`` does, without NaN, and far faster on long or sorted columns."""
    if np.all(values[1:] > values[:-1]):
        return values
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] > ordered[:-1])]
