"""Find the seasons of a series: peaks of its spectrum, read in the light of the calendar."""

import numpy as np
from scipy.fft import next_fast_len, rfft

from annest._types import Floats
from annest.forecasting._model import History

_MAX_SEASONS = 3
# More steps or series than these add time and no certainty.
_MAX_STEPS = 2**17
_MAX_SERIES = 16
#: Zero-padding, which samples each peak of the spectrum finely enough to find its top.
_PADDING = 4
#: Weeks, years and days at the usual steps. Without dates, a peak that could be one of them is.
_FAMILIAR = (7, 12, 24, 48, 52, 60, 96, 144, 288, 1440)


def find_seasons(history: History) -> list[int]:
    """Return the lengths of up to three seasons, shortest first, each seen at least twice."""
    values, calendar = _sample(history.values[-_MAX_STEPS:]), history.calendar.seasons
    if len(values) < 8 or not (values := _standardized(values)).size:
        return []
    n = len(values)
    peaks = _peaks(values)
    found: list[int] = []
    for frequency in peaks:
        if not any(_explains(season, frequency, n) for season in found):
            found.append(_season_of(frequency, found, calendar, n))
    found = [season for season in dict.fromkeys(found) if 2 * season <= n]

    def strength(season: int) -> float:
        return sum(power for frequency, power in peaks.items() if _explains(season, frequency, n))

    def is_harmonic(short: int, long: int) -> bool:
        """Tell 12 hours within a day, which is only a part of its shape, from a day in a week."""
        minor = long <= 4 * short or 3 * strength(short) < strength(long)
        return long > short and long % short == 0 and minor and short not in calendar

    seasons: list[int] = []
    for season in sorted(found):
        real = _repeats(values, season, seasons)
        if real and not any(is_harmonic(season, s) and _repeats(values, s, []) for s in found):
            seasons.append(season)
    seasons = sorted(seasons, key=strength, reverse=True)[:_MAX_SEASONS]

    # A few weeks or Decembers make no sharp peak, but people follow the calendar: try it anyway.
    usual = max(calendar, default=7 * min(seasons, default=1))
    others = [season for season in seasons if not 0.8 < season / usual < 1.25]
    if usual <= n / 2 and _repeats(values, usual, others):
        seasons = [*others[: _MAX_SEASONS - 1], usual]
    return sorted(seasons)


def _sample(values: Floats) -> Floats:
    """Return a few of the fullest series from their first reading on, with gaps interpolated."""
    missing = np.isnan(values)
    counts = len(values) - missing.sum(axis=0)
    full = np.flatnonzero(2 * counts > counts.max())
    chosen = full[:: len(full) // _MAX_SERIES + 1]
    values, missing = values[:, chosen], missing[:, chosen]
    for column in np.flatnonzero(missing.any(axis=0)):
        known = np.flatnonzero(~missing[:, column])
        values[:, column] = np.interp(np.arange(len(values)), known, values[known, column])
    return values[missing.all(axis=1).argmin() :]


def _standardized(values: Floats) -> Floats:
    """Remove each series' linear trend, scale and wildest values; drop constant series."""
    # Spikes would tilt the line, and drown the spectrum.
    values = _clipped(values - np.median(values, axis=0), 200, room=1.0)
    bulk = _clipped(values, 20, room=2.0)
    values = np.where(bulk.any(axis=0), bulk, values)
    size = np.abs(values).max(axis=0)
    values = values / np.where(size > 0, size, 1)  # Huge values would overflow when squared.
    time = np.linspace(-1, 1, len(values))[:, None]
    values -= values.mean(axis=0) + time * (time * values).sum(axis=0) / (time**2).sum()
    values = _clipped(values, 200, room=0.0)
    spread = values.std(axis=0)
    varies = spread > 1e-9
    return np.asarray(values[:, varies] / spread[varies])


def _clipped(values: Floats, one_in: int, room: float) -> Floats:
    """Clip to the range of all but ``one_in`` so many at each end, widened ``room`` times."""
    cut = max(1, len(values) // one_in)
    low, high = np.partition(values, [cut, len(values) - 1 - cut], axis=0)[[cut, -1 - cut]]
    return np.asarray(np.clip(values, low - room * (high - low), high + room * (high - low)))


def _peaks(values: Floats) -> dict[float, float]:
    """Return the power of each frequency that stands out from those around it, strongest first."""
    n = len(values)
    size = next_fast_len(_PADDING * n, real=True)
    # Taking out what the last value predicts flattens the spectrum of a wandering series.
    memory = np.sum(values[1:] * values[:-1]) / np.sum(values**2)
    news = values[1:] - memory * values[:-1]
    places = np.linspace(-1, 1, n + 1)[1:-1, None]
    taper = (5 - 5 * np.abs(places)).clip(max=1)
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
    return {frequency[i]: strength[i] for i in order if strength[i] > 1e-3 * strength.max()}


def _explains(season: int, frequency: float, n: int, bins: float = 3.0) -> bool:
    """Tell whether a frequency is within ``bins`` of a harmonic of the season."""
    harmonic = max(1, round(frequency * season))
    return abs(frequency - harmonic / season) * n <= bins


def _season_of(frequency: float, known: list[int], calendar: tuple[int, ...], n: int) -> int:
    """Return the likeliest whole season with a harmonic at this frequency."""
    expected = sorted({*calendar, *(m * season for season in known for m in (2, 7))})
    plain = [round(harmonic / frequency) for harmonic in range(1, 5)]
    for season in expected:
        if (
            2 <= season <= n / 2
            and frequency * season < 16
            and _explains(season, frequency, n, 0.6)
        ):
            return season
    for season in () if calendar else _FAMILIAR:
        if abs(frequency - 1 / season) * n <= 0.4:
            return season
    fitting = (season for season in plain if _explains(season, frequency, n, 0.5))
    return max(2, next(fitting, plain[0]))


def _repeats(values: Floats, season: int, shorter: list[int]) -> bool:
    """Tell whether a season ago is a clearly better guide than half a season more or less."""
    # Moving by whole shorter seasons keeps them from taking the credit.
    unit = max((s for s in shorter if season % s == 0), default=1)
    shift = unit * (season // unit // 2)
    now = values[season + shift :]
    before, at, after = (
        np.abs(now - values[season + shift - lag : -lag]).mean()
        for lag in (season - shift, season, season + shift)
    )
    return bool(at < (1 - max(0.02, 1 / np.sqrt(len(now)))) * (before + after) / 2)
