"""A search over one positive number whose score is costly, and flat near its best."""

from collections.abc import Callable

# A log error that falls by less than this is no reason to move.
_WORTHWHILE = 0.005


def climb(score: Callable[[float], float], start: float, factor: float, max_steps: int) -> float:
    """Multiply ``start`` by ``factor``, or failing that divide, for as long as the score falls."""
    best, lowest = start, score(start)
    for step in (factor, 1 / factor):
        for _ in range(max_steps):
            found = score(best * step)
            if found > lowest - _WORTHWHILE:
                break
            best, lowest = best * step, found
        if best != start:
            break
    return best
