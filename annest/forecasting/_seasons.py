"""Find the seasons of a series: peaks of its spectrum, read in the light of the calendar."""

from collections.abc import Mapping

import numpy as np
from scipy.fft import next_fast_len, rfft

from annest._types import Floats
from annest.forecasting._history import History

_MAX_SEASONS = 3
# More steps or series than these add time and no certainty.
_MAX_STEPS = 2**17
_MAX_SERIES = 16
#: Zero-padding, which samples each peak of the spectrum finely enough to find its top.
_PADDING = 4


def find_seasons(history: History, calendar: Mapping[str, int]) -> list[int]:
    """Return the lengths of up to three seasons, shortest first, each seen at least twice."""
    stride = -(-history.values.shape[1] // _MAX_SERIES)
    values = _tamed(history.filled[-_MAX_STEPS:, ::stride])
    if len(values) < 8 or not values.size:
        return []
    seasons: list[int] = []
    for frequency in _peaks(values):
        if not any(_explains(season, frequency, len(values)) for season in seasons):
            season = _season_of(frequency, seasons, calendar, len(values))
            if season and len(seasons) < 2 * _MAX_SEASONS:
                seasons.append(season)
    # A strong harmonic can be met before its season: 12 hours before 24.
    seasons = [s for s in seasons if not any(t % s == 0 and s < t <= 4 * s for t in seasons)]
    seasons = seasons[:_MAX_SEASONS]

    # A few weeks are too few for a sharp peak, so the week gets a test of its own.
    day = calendar.get("day") if calendar else min(seasons, default=1)
    week = calendar.get("week", 7 * (day or 0))
    if day and week not in seasons and _repeats(values, week, day):
        seasons = [s for s in seasons if not 0.8 < s / week < 1.25][: _MAX_SEASONS - 1] + [week]
    return sorted(seasons)


def _tamed(values: Floats) -> Floats:
    """Remove each series' linear trend, scale and wildest values; drop constant series."""
    values = values - values[0]
    size = np.abs(values).max(axis=0)
    time = np.linspace(-1, 1, len(values))[:, None]
    for _ in range(2):  # A spike tilts the first line; the second is fitted without it.
        values = values - values.mean(axis=0)
        values -= time * (time * values).sum(axis=0) / (time**2).sum()
        cut = len(values) // 200
        ends = np.partition(values, [cut, len(values) - 1 - cut], axis=0)
        values = np.clip(values, ends[cut], ends[-1 - cut])
    spread = values.std(axis=0)
    varies = spread > 1e-9 * size
    return np.asarray(values[:, varies] / spread[varies])


def _peaks(values: Floats) -> Floats:
    """Return the frequencies that stand out from the spectrum around them, strongest first."""
    n = len(values)
    size = next_fast_len(_PADDING * n, real=True)
    # Taking out what the last value predicts flattens the spectrum of a wandering series.
    memory = np.sum(values[1:] * values[:-1]) / np.sum(values**2)
    news = values[1:] - memory * values[:-1]
    taper = np.minimum(1, 5 * (1 - np.abs(np.linspace(-1, 1, n + 1)[1:-1])))[:, None]
    power = np.mean(np.abs(rfft((news - news.mean(axis=0)) * taper, size, axis=0)) ** 2, axis=1)

    edges = [0]
    while edges[-1] < len(power):
        edges.append(edges[-1] + max(16 * _PADDING, edges[-1] // 2))
    edges = [*edges[: max(1, len(edges) - 2)], len(power)]
    medians = [np.median(band) for band in np.split(power, edges[1:-1])]
    centres = np.convolve(edges, [0.5, 0.5], "valid")
    noise = np.interp(np.arange(len(power)), centres, medians) / np.log(2) + 1e-2 * power.mean()

    # Noise exceeds x times its mean with a chance of exp(-x), at each of about n frequencies.
    padded = np.concatenate([[np.inf], power, [0.0]])
    tops = (power >= padded[:-2]) & (power > padded[2:]) & (power > (np.log(n) + 6) * noise)
    frequency = np.flatnonzero(tops) / size
    strength = power[tops] / np.abs(1 - memory * np.exp(2j * np.pi * frequency)) ** 2
    order = np.argsort(-strength)[:20]
    # Peaks a thousand times weaker than the first are its side lobes, or too slight to matter.
    return np.asarray(frequency[order[strength[order] > 1e-3 * strength.max(initial=0)]])


def _explains(season: int, frequency: float, n: int, bins: float = 3.0) -> bool:
    """Tell whether a frequency is within ``bins`` of a harmonic of the season."""
    harmonic = max(1, round(frequency * season))
    return abs(frequency - harmonic / season) * n <= bins


def _season_of(frequency: float, known: list[int], calendar: Mapping[str, int], n: int) -> int:
    """Return the likeliest whole season with a harmonic at this frequency, or 0."""
    expected = sorted({*calendar.values(), *(m * season for season in known for m in (2, 7))})
    plain = [round(harmonic / frequency) for harmonic in range(1, 5)]
    for season in expected:
        if (
            2 <= season <= n / 2
            and frequency * season < 16
            and _explains(season, frequency, n, 0.6)
        ):
            return season
    fitting = (season for season in plain if _explains(season, frequency, n, 0.5))
    season = next(fitting, plain[0])
    return season if 2 <= season <= n / 3 else 0


def _repeats(values: Floats, week: int, day: int) -> bool:
    """Tell whether a week ago is a clearly better guide than a day more or less than that."""
    if len(values) < 2 * week + day:
        return False
    now = values[week + day :]
    before, at, after = (
        np.abs(now - values[week + day - lag : -lag]).mean()
        for lag in (week - day, week, week + day)
    )
    return bool(at < (1 - max(0.02, 1 / np.sqrt(len(now)))) * (before + after) / 2)
