"""Group anomalies and gaps into incidents, and name their kind."""

from copy import copy
from math import nan
from typing import Any, NamedTuple, Self

#: An incident goes on through this many normal readings.
BRIDGE = 3


class Event(NamedTuple):
    """An incident in one series."""

    #: The times of its first and latest affected steps, and how many it has.
    start: Any
    end: Any
    n_points: int
    #: The direction, value and forecast of its furthest point, and its highest score.
    direction: str
    value: float
    expected: float
    score: float
    #: Whether it was taken for the start of a lasting change.
    lasting: bool
    series: Any
    #: "spike", "drop", "outage", "missing", "shift" or "drift".
    kind: str
    #: The mean distance of its values from their forecasts, with its sign.
    size: float = nan
    #: Whether it affected the series' latest reading, and has not been taken to last.
    ongoing: bool = False


class EventLog:
    """The events so far, as dicts with steps for times and columns for series.

    Each also counts its ``run`` of anomalies in a row, its ``longest`` one, and the anomalies
    that are ``pending``: not yet taken for a lasting change. It points to the ``previous`` event
    of its series.
    """

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.events: list[dict[str, Any]] = []
        #: The position of each series' latest event.
        self.latest: dict[int, int] = {}

    def copy(self) -> Self:
        """Return a log that later changes to this one leave alone."""
        twin = copy(self)
        twin.events, twin.latest = self.events.copy(), self.latest.copy()
        return twin

    def last(self, series: int) -> dict[str, Any]:
        """Return a series' latest event, which is empty if it has had none."""
        return self.events[self.latest[series]] if series in self.latest else {}

    def since(self, step: int) -> list[int]:
        """Return the positions of the events that affected this step or a later one."""
        positions = []
        for position in self.latest.values():
            while position >= 0 and self.events[position]["end"] >= step:
                positions.append(position)
                position = self.events[position]["previous"]
        return positions

    def amend(self, series: int, **changes: Any) -> None:
        """Change a series' latest event."""
        self.events[self.latest[series]] = self.events[self.latest[series]] | changes

    def add_gap(self, series: int, start: int, end: int) -> None:
        """Record that a series has had no reading since ``start``."""
        old, length = self.last(series), end - start + 1
        if old and old["kind"] == "missing" and old["start"] == start:
            self.amend(series, end=end, n_points=length, longest=length)
        elif not old or old["end"] < start - 1 or (length > BRIDGE and old["kind"] != "outage"):
            self._open(Event(start, end, length, "down", nan, nan, nan, False, series, "missing"))

    def add(self, point: Event, gap: int) -> None:
        """Add an anomaly that follows ``gap`` missing readings."""
        old = self.last(point.series)
        quiet = point.end - old["end"] - 1 - gap if old else 0
        if not old or not self._continues(old, point, quiet):
            self._open(point)
            return

        n_points, run = old["n_points"] + 1, 1 if quiet else old["run"] + 1
        self.amend(
            point.series,
            end=point.end,
            n_points=n_points,
            score=max(old["score"], point.score),
            size=old["size"] + (point.size - old["size"]) / n_points,
            run=run,
            longest=max(old["longest"], run),
            pending=old["pending"] + 1,
        )
        if abs(point.size) > abs(old["value"] - old["expected"]):
            furthest = {name: getattr(point, name) for name in ("direction", "value", "expected")}
            self.amend(point.series, **furthest)
        if point.kind == "outage":
            self.amend(point.series, kind="outage")

    def _open(self, event: Event) -> None:
        counts = {"run": 1, "longest": event.n_points, "pending": 1}
        previous, self.latest[event.series] = self.latest.get(event.series, -1), len(self.events)
        self.events.append(event._asdict() | counts | {"previous": previous})

    def _continues(self, old: dict[str, Any], point: Event, quiet: int) -> bool:
        if old["kind"] == "missing" or (old["kind"] == "outage" and point.kind != "outage"):
            return False
        if point.kind == "outage":
            return quiet <= BRIDGE and not old["lasting"]
        # A slow change passes its limit only now and then, as the forecast catches up with it.
        is_slow = "drift" in (point.kind, old["kind"]) and point.direction == old["direction"]
        return quiet <= (2 * self.patience if is_slow else BRIDGE)
