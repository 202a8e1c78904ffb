"""Which seasons the experts use: two at a time, from those found and those of the calendar."""

from itertools import combinations

import numpy as np

from annest.forecasting._model import Calendar

#: A season this many times as long as the one before is like a year to a week: a slow background.
YEARLY = 20


def season_options(found: list[int], calendar: Calendar, n_steps: int) -> list[list[int]]:
    """Return the lists of seasons that are worth trying, the likeliest first.

    The calendar's are used even if they do not show yet, since the gate ignores what is useless.
    """
    usual, year = list(calendar.seasons), calendar.steps_per_year or np.inf
    own = [season for season in found if season not in usual and not 0.8 < season / year < 1.2]
    held = [season for season in usual if season < n_steps]
    pairs = [list(pair) for pair in combinations(sorted(own + held), 2) if {*pair} & {*own}]
    options = [[season] for season in own if not pairs or held] + pairs[::-1]
    if usual and year > YEARLY * usual[-1]:
        usual.append(52 * usual[-1])  # A year of whole weeks keeps the weekday.
    return [usual, *options] if held or not options else options


def week_of(seasons: list[int]) -> int:
    """Return the longest season that a short forecast relies on: a week rather than a year."""
    return max([1, *(season for season in seasons[:2] if season <= YEARLY * seasons[0])])


def part_of(season: int) -> int:
    """Return a divisor of the season near a sixth of it, to stand in for a shorter season."""
    parts = np.arange(1, season // 4 + 2)
    parts = parts[season % parts == 0]
    return int(parts[np.abs(np.log(6 * parts / season)).argmin()])
