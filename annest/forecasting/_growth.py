"""Project slow growth far ahead, from one value a period, such as each week's busy level.

The model is a local linear trend (Harvey 1989): a level and a growth rate that both wander, seen
through noise. How much each wanders decides the spread years ahead, and a history says little
about it. So a grid of settings is filtered at once, and each path draws one by its posterior.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from annest._types import Bools, Floats, Ints

#: The grid: the size of a period's change, over its robust estimate; the share of that change's
#: variance that lasts; and how far the yearly growth rate wanders in a year.
_SIZE, _LASTING, _WANDER = (
    axis.reshape(-1, 1)
    for axis in np.meshgrid(
        [0.7, 1, 1.4], [0, 0.01, 0.04, 0.15, 0.4, 0.7, 0.95], [0, 0.03, 0.06, 0.12, 0.25, 0.5]
    )
)
#: Before any data, growth is within about this share of the level a year.
_PRIOR_GROWTH = 0.5
#: A change of this many deviations is a break, such as a reroute, and says nothing of growth.
_BREAK = 6
#: The series of a fleet inform each other's settings. The flat prior counts as this many of them.
_PRIOR_SERIES = 5
_HARMONICS = 3
#: The chance that a break is a passing one, such as a flood or a holiday, by its age in weeks.
_AGES, _PASSING = (1, 2, 3, 4, 5), (0.7, 0.5, 0.2, 0.05, 0)
_WEEKS_PER_YEAR = 52


@dataclass(frozen=True)
class _Filtered:
    """The trend after the last period, in arrays of settings x series."""

    log_likelihood: Floats
    level: Floats
    slope: Floats
    level_variance: Floats
    covariance: Floats
    slope_variance: Floats
    noise_variance: Floats
    step_variance: Floats
    #: For each series, how far breaks have moved it from its usual level, and the chance of return.
    departure: Floats
    return_chance: Floats


def growth_paths(
    values: Floats, n_ahead: int, per_year: float, cycles: Sequence[float], n_paths: int
) -> Iterator[Floats]:
    """Yield periods x paths for each column of ``values``, which has a row per period.

    ``cycles`` are the lengths, in periods, of cycles that the values may have.
    """
    unit = np.fmax.reduce(np.abs(values[-round(per_year / 4) - 1 :]))
    unit = np.where(unit > 0, unit, 1.0)
    scaled = values / unit
    logs = np.log(np.where(scaled > 0, scaled, np.nan))

    # Growth adds or multiplies, with or without cycles: four forms, each on the whole grid.
    forms, evidence = [], []
    for is_log, series in (False, scaled), (True, logs):
        jacobian = np.where((scaled <= 0).any(axis=0), -np.inf, -_sum_after_first(logs))
        for lengths in dict.fromkeys([(), tuple(c for c in cycles if 2 <= c <= len(values) / 2)]):
            pattern, penalty = _cycles(series, lengths, n_ahead)
            trend = _filter(series - pattern[: len(values)], per_year)
            forms.append((is_log, trend, pattern[len(values) :]))
            evidence.append(trend.log_likelihood - penalty + (jacobian if is_log else 0))
    posterior = _pooled_posterior(np.concatenate(evidence))

    for column in range(values.shape[1]):
        rng = np.random.default_rng(0)
        counts = rng.multinomial(n_paths, posterior[:, column]).reshape(len(forms), -1)
        paths = []
        for (is_log, trend, pattern), count in zip(forms, counts, strict=True):
            settings = np.repeat(np.arange(len(count)), count)
            drawn = _draw(trend, (settings, column), n_ahead, per_year, rng) + pattern[:, [column]]
            paths.append(np.exp(drawn.clip(max=50)) if is_log else drawn)
        yield unit[column] * np.hstack(paths)


def _sum_after_first(values: Floats) -> Floats:
    """Sum the values that the likelihood covers: a series' first only sets its level."""
    return np.nansum(values, axis=0, where=np.cumsum(~np.isnan(values), axis=0) > 1)


def _changes(values: Floats) -> tuple[Floats, Bools]:
    """Return the usual size of each series' change from period to period, and its breaks."""
    changes = np.ma.masked_invalid(np.diff(values, axis=0, prepend=np.nan))
    sizes = np.abs(changes - np.ma.median(changes, axis=0))
    # 1.48 medians are a standard deviation. A short history leans on a guess of 5%.
    guess = 0.05 / (1 + changes.count(axis=0)) ** 2
    usual = 1.48 * np.ma.median(sizes, axis=0).filled(0) + guess
    breaks = (sizes > _BREAK * usual).filled(False)
    plain = np.ma.masked_where(breaks, sizes)
    return np.sqrt((plain**2).mean(axis=0).filled(0)) + guess, breaks


def _departure(values: Floats, breaks: Bools, per_year: float) -> tuple[Floats, Floats]:
    """Return how far breaks have moved each series lately, and the chance that it moves back."""
    changes = np.ma.masked_invalid(np.diff(values, axis=0, prepend=np.nan))
    jumps = np.where(breaks, (changes - np.ma.median(changes, axis=0)).filled(0), 0)
    # Measured from the usual level of the last quarter, the end of a flood is no departure.
    offsets = jumps.cumsum(axis=0)[-max(round(per_year / 4), 5) :]
    offsets -= np.median(offsets, axis=0)
    age = (np.abs(offsets) <= np.abs(offsets[-1]) / 2)[::-1].argmax(axis=0)
    weeks = age * _WEEKS_PER_YEAR / max(per_year, _WEEKS_PER_YEAR)
    return offsets[-1], np.where(age > 0, np.interp(weeks, _AGES, _PASSING), 0)


def _cycles(values: Floats, lengths: Sequence[float], n_ahead: int) -> tuple[Floats, float]:
    """Fit cycles to the changes. Return them for all periods, and their Schwarz penalty."""
    frequencies = [k / n for n in lengths for k in range(1, _HARMONICS + 1) if k <= n / 2]
    angles = 2 * np.pi * np.outer(np.arange(len(values) + n_ahead), frequencies)
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    design = np.column_stack([np.diff(waves[: len(values)], axis=0), np.ones(len(values) - 1)])
    weights = np.linalg.lstsq(design, np.nan_to_num(np.diff(values, axis=0)), rcond=1e-8)[0]
    return waves @ weights[:-1], waves.shape[1] / 2 * np.log(len(values))


def _filter(values: Floats, per_year: float) -> _Filtered:
    """Run the Kalman filter for every setting and series."""
    size, breaks = _changes(values)
    variance = (_SIZE * size) ** 2
    noise, step = variance * (1 - _LASTING) / 2, variance * _LASTING
    log_likelihood, level, slope, covariance = np.zeros((4, *variance.shape))
    level_variance = np.full(variance.shape, 1e4)  # Nothing is known of the level at first.
    slope_variance = np.full(variance.shape, (_PRIOR_GROWTH / per_year) ** 2)
    started = np.zeros(values.shape[1], dtype=bool)
    for row, is_break in zip(values, breaks, strict=True):
        level = level + slope
        level_variance = level_variance + 2 * covariance + slope_variance + step + is_break
        covariance = covariance + slope_variance
        slope_variance = slope_variance + _WANDER**2 / per_year**3

        seen = ~np.isnan(row)
        error, total = np.where(seen, row - level, 0), level_variance + noise
        log_likelihood = log_likelihood - (seen & started) * (np.log(total) + error**2 / total) / 2
        started |= seen
        level_gain, slope_gain = seen * level_variance / total, seen * covariance / total
        level, slope = level + level_gain * error, slope + slope_gain * error
        slope_variance = slope_variance - slope_gain * covariance
        level_variance, covariance = (
            level_variance * (1 - level_gain),
            covariance * (1 - level_gain),
        )
    level = np.where(started, level, np.nan)
    state = level, slope, level_variance, covariance, slope_variance
    return _Filtered(log_likelihood, *state, noise, step, *_departure(values, breaks, per_year))


def _pooled_posterior(evidence: Floats) -> Floats:
    """Weigh the settings for each series, under a prior made of the other series' posteriors."""
    posterior = softmax(evidence, axis=0)
    for _ in range(10):
        others = (posterior.sum(axis=1, keepdims=True) - posterior).clip(min=0)
        posterior = softmax(evidence + np.log(others + _PRIOR_SERIES / len(evidence)), axis=0)
    return np.asarray(posterior)


def _draw(
    trend: _Filtered, at: tuple[Ints, int], n_ahead: int, per_year: float, rng: np.random.Generator
) -> Floats:
    """Draw periods x paths for one series, with a path for each of the settings in ``at``."""
    first, second = rng.standard_normal((2, len(at[0])))
    noise, steps, turns = rng.standard_normal((3, n_ahead, len(at[0])))
    deviation = np.sqrt(trend.level_variance[at])
    shared = trend.covariance[at] / deviation
    own = np.sqrt((trend.slope_variance[at] - shared**2).clip(min=0))
    slopes = trend.slope[at] + shared * first + own * second
    slopes = slopes + np.cumsum(turns, axis=0) * _WANDER[at[0], 0] / per_year**1.5
    levels = trend.level[at] + deviation * first
    levels -= trend.departure[at[1]] * (rng.random(len(levels)) < trend.return_chance[at[1]])
    levels = levels + np.cumsum(slopes + steps * np.sqrt(trend.step_variance[at]), axis=0)
    return np.asarray(levels + noise * np.sqrt(trend.noise_variance[at]))
