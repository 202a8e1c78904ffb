"""A search over one positive number whose score is costly, and flat near its best."""

from collections.abc import Callable


def climb(
    score: Callable[[float], float], start: float, factor: float, max_steps: int, margin: float
) -> float:
    """Multiply ``start`` by ``factor``, or failing that divide, while the score falls.

    Changes within ``margin`` are noise. The first direction should lead to rougher fits: it is
    followed across level ground too, as all fits too smooth to see the signal score alike.
    """
    best, lowest = start, score(start)
    for step in range(1, max_steps + 1):
        found = score(start * factor**step)
        if found < lowest - margin:
            best, lowest = start * factor**step, found
        elif found > lowest + margin or best != start:
            break
    if best == start:
        for step in range(1, max_steps + 1):
            found = score(start / factor**step)
            if found >= lowest - margin:
                break
            best, lowest = start / factor**step, found
    return best
