"""Synthetic series for the forecaster's prior. No real series is read.

A series is a sum of parts on a logarithmic scale (cycles, wandering levels, growth, shifts, noise
and bursts), which is then distorted as measurements are: switched off, saturated, counted or lost.
Each part is present by chance, with a size drawn from a wide range.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter


class Kind(NamedTuple):
    """A sampling step: its seasons, and its usual ranges of lengths and horizons."""

    day: int  # The steps in a day, week and year; 0 where the step is too long or too short.
    week: int
    year: int
    lengths: tuple[int, int]
    horizons: tuple[int, int]
    share: float


KINDS = {
    "5 minutes": Kind(288, 2016, 0, (700, 30_000), (24, 600), 0.13),
    "15 minutes": Kind(96, 672, 0, (400, 12_000), (24, 400), 0.05),
    "30 minutes": Kind(48, 336, 0, (300, 8000), (24, 340), 0.03),
    "hours": Kind(24, 168, 0, (150, 4000), (12, 200), 0.26),
    "hours, far ahead": Kind(24, 168, 8736, (700, 36_000), (500, 18_000), 0.05),
    "opening hours": Kind(10, 50, 0, (100, 2000), (10, 100), 0.02),
    "a cycle of any length": Kind(-1, 0, 0, (150, 8000), (12, 600), 0.04),
    "no cycle": Kind(0, 0, 0, (100, 4000), (10, 200), 0.02),
    "days": Kind(0, 7, 364, (60, 3600), (14, 730), 0.15),
    "weeks": Kind(0, 0, 52, (40, 1000), (8, 104), 0.06),
    "months": Kind(0, 0, 12, (36, 360), (12, 36), 0.13),
    "quarters": Kind(0, 0, 4, (20, 160), (6, 12), 0.03),
    "years": Kind(0, 0, 0, (14, 100), (6, 20), 0.03),
}


class Series:
    """One random series, with its ``values``, ``seasons`` and ``horizon``."""

    def __init__(self, rng):
        self.rng = rng
        kinds = list(KINDS.values())
        kind = kinds[rng.choice(len(kinds), p=[kind.share for kind in kinds])]
        if kind.day < 0:
            kind = kind._replace(day=int(self.between(3, 500)))
        self.kind = kind
        self.seasons = [season for season in kind[:3] if season]
        self.horizon = int(self.between(*kind.horizons))
        self.n = int(self.between(*kind.lengths)) + self.horizon
        # Two time scales for everything that is not a cycle.
        self.fast = kind.day or kind.week or max(kind.year // 6, 1)
        self.slow = (kind.week if kind.day else kind.year) or 6 * self.fast
        #: A tidy series is as in a textbook: fixed cycles, steady growth and plain noise, if any.
        self.tidy = self.maybe(0.1)
        self.time = self.clock()

        if kind.day and self.maybe(0.1):
            values = self.backlog()
        else:
            cycles = self.daily_cycles() if kind.day else self.longer_cycles()
            size = max(cycles.std(), 0.05) * self.between(*self.pick((0.01, 0.5), *[(0.15, 3)] * 2))
            signal = cycles + self.growth()
            if not self.tidy:
                signal += self.drift(size) + self.shocks()
            if not self.tidy and self.maybe(0.3):  # A second regime, which takes over or returns.
                other = self.drift(size * self.between(0.5, 3))
                busy = np.clip(self.wander(self.n / self.between(1, 10), smooth=True), 0, 1.5)
                signal += np.cumsum(busy * np.diff(other, prepend=other[0])).clip(-2, 2)
            values = self.measure(signal, self.noise(size))
        self.values = self.lose_readings(1.0 * values if self.tidy else self.distort(values))

    # Random draws

    def between(self, low, high):
        return low * (high / low) ** self.rng.random()

    def maybe(self, probability):
        return self.rng.random() < probability

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def wander(self, span, smooth=False):
        """Return noise of unit size that forgets over ``span`` steps."""
        # Slow noise is drawn at every few steps only, which saves most of the generator's time.
        stride = max(int(span / 30), 1)
        keep = np.exp(-stride / span)
        shocks = self.rng.standard_t(self.pick(3, 6, 30), self.n // stride + 2)
        path = lfilter([np.sqrt(1 - keep**2)], [1, -keep], shocks, zi=[self.rng.normal() * keep])[0]
        if smooth:
            path = 1.4 * lfilter([1 - keep], [1, -keep], path, zi=[path[0] * keep * 0.7])[0]
        # Some paths are exponents, which a rare huge shock would overflow.
        return np.interp(np.arange(self.n) / stride, np.arange(len(path)), path.clip(-8, 8))

    def spells(self, count, length):
        """Return zeros with about ``count`` spells of a positive height."""
        heights = np.zeros(self.n)
        for start in self.rng.integers(self.n, size=min(self.rng.poisson(count), 500)):
            stop = start + 1 + int(self.rng.exponential(length))
            heights[start:stop] = self.rng.lognormal(0, 0.5)
        return heights

    # Cycles

    def clock(self):
        """Return the true time of each step, which slips where rows were lost or clocks changed."""
        time = np.arange(self.n) + self.rng.integers(1000, 100_000)
        if self.tidy:
            return time
        if self.kind.day and self.maybe(0.15):
            slips = self.rng.random(self.n) < self.between(1, self.n / self.fast) / self.n
            size = max(self.fast // self.pick(12, 24, 24, 96), 1) * self.pick(1, 1, 1, -1)
            time += np.cumsum(slips * size)
        if self.kind.day and self.maybe(0.3):  # Mornings that start earlier or later.
            early = self.wander(self.fast * self.between(0.3, 10), smooth=True)
            time += np.rint(early * self.fast * self.between(0.004, 0.04)).astype(int)
        return time

    def shape(self, period):
        """Return a random profile of unit size, repeated: waves, a plateau, a ramp or peaks."""
        rng, length = self.rng, round(period)
        phase = (np.arange(length) / length + rng.random()) % 1
        form = rng.random()
        if form < 0.55:
            waves = np.arange(1, min(length // 2, 24) + 1)[:, None]
            heights = rng.normal(size=len(waves)) * waves[:, 0] ** -rng.uniform(0.4, 2.8)
            profile = heights @ np.cos(2 * np.pi * (waves * phase + rng.random(waves.shape)))
        elif form < 0.77:
            wave = np.cos(2 * np.pi * phase) - rng.uniform(-0.6, 0.6)
            profile = np.tanh(self.between(1, 15) * wave)
            profile += rng.uniform(0, 0.3) * np.cos(4 * np.pi * (phase + rng.random()))
        elif form < 0.82:
            profile = np.minimum(phase, rng.uniform(0.4, 1.2)) * self.pick(1, 1, -1)
        else:
            profile = np.zeros(length)
            for _ in range(rng.integers(1, 5)):
                width = self.between(0.3 / length, max(0.1, 0.5 / length))
                away = (phase - rng.choice(phase) + 0.5) % 1 - 0.5
                profile += rng.normal(1, 0.7) * np.exp(-0.5 * (away / width) ** 2)
        profile = (profile - profile.mean()) / (profile.std() + 1e-9)
        return profile[(self.time * (length / period)).astype(int) % length]

    def cycle(self, period):
        """Return a cycle whose size and shape may change slowly."""
        if self.tidy or self.maybe(0.15):
            return self.shape(period)
        smooth = self.maybe(0.5)
        size = 1 + self.between(0.01, 0.3) * self.wander(period * self.between(1, 30), smooth)
        change = self.between(0.02, 0.5) * self.wander(period * self.between(2, 40), smooth)
        return size * self.shape(period) + change * self.shape(period)

    def days_off(self):
        """Return 1 at weekends and on holidays, which come singly or for a week or two."""
        day = self.time // max(self.kind.day, 1)
        day -= day.min()
        off = (np.arange(day.max() + 1) + self.rng.integers(7)) % 7 >= self.pick(5, 5, 5, 6)
        off = off.astype(float)
        if self.maybe(0.5) and not self.tidy:
            off[self.rng.random(len(off)) < 0.02] = 1
            for start in self.rng.integers(len(off), size=self.rng.poisson(len(off) / 100)):
                stop = start + self.rng.integers(3, 18)
                off[start:stop] = np.maximum(off[start:stop], self.rng.uniform(0.5, 1.4))
        keep = np.exp(-12 / self.fast) * self.maybe(0.5)
        return lfilter([1 - keep], [1, -keep], off[day])

    def daily_cycles(self):
        day, week, year = self.kind[:3]
        cycles = self.cycle(day)
        if week == 7 * day and self.maybe(0.7):
            quieter = self.rng.uniform(-0.8, 0) * cycles - self.rng.uniform(0, 1.5)
            cycles = cycles + self.days_off() * (
                quieter + self.between(0.05, 0.6) * self.shape(day)
            )
        if week and self.maybe(0.5):
            cycles += self.between(0.02, 0.3 if self.maybe(0.8) else 3) * self.shape(week)
        cycles *= self.between(0.05, 1) * self.maybe(0.8) / max(cycles.std(), 1)
        if self.maybe(0.15):  # A job that runs several times a day, or a rhythm of its own.
            period = self.pick(day / self.pick(2, 3, 4, 6, 12, 24), self.between(2, 40))
            cycles += self.between(0.03, 0.6) * self.cycle(max(period, 2))
        if year and self.maybe(0.5):
            cycles += self.between(0.02, 0.3) * self.cycle(year * 365.25 / 364)
        return cycles

    def longer_cycles(self):
        _, week, year = self.kind[:3]
        cycles = np.zeros(self.n)
        if week and self.maybe(0.8):
            weekly = self.cycle(week) if self.maybe(0.5) else -2 * self.days_off()
            cycles += self.between(0.02, 0.4) * weekly
        if year and self.maybe(0.7):
            cycles += self.between(0.02, 0.6) * self.cycle(year * (1.0034 if year > 12 else 1))
        if self.maybe(0.08):  # A cycle of no calendar length.
            cycles += self.between(0.02, 0.4) * self.cycle(self.between(3, 5 * self.slow))
        return cycles

    # Everything else

    def drift(self, size):
        """Return a level that wanders: at a few time scales, at all of them, or without return."""
        fast, slow = self.fast, self.slow
        total, form = np.zeros(self.n), self.rng.random()
        if form < 0.1:
            return total
        if form < 0.35:  # Long memory, as in network traffic.
            spans = np.geomspace(1.5, 3 * self.n, 6)
            heights = spans ** self.rng.uniform(-0.1, 0.4)
            for span, height in zip(spans, heights / np.interp(slow, spans, heights), strict=True):
                total += height * self.wander(span)
            return total * size * self.between(0.05, 0.6)
        for low, high in [(1, 6), (4, max(fast, 8)), (fast, slow), (slow, 40 * slow)]:
            if self.maybe(0.65 if self.kind.day else 0.4):
                path = self.wander(self.between(low, high), smooth=self.maybe(0.25))
                total += size * self.between(0.03, 0.8) * path
        if self.maybe(0.2 if self.kind.day else 0.75):  # A random walk, with momentum.
            steps = self.wander(self.between(0.2, 2 if self.maybe(0.7) else slow))
            steps *= np.exp(self.between(0.05, 0.6) * self.wander(3 * slow))
            walk = np.cumsum(steps)
            usual = np.abs(walk[slow:] - walk[:-slow]).mean() if self.n > 2 * slow else walk.std()
            total += walk / usual * min(size * self.between(0.1, 1.5), (slow / self.n) ** 0.5)
        return total

    def growth(self):
        """Return linear or compound growth, at a rate that is steady, wanders or changes."""
        if not self.maybe(0.25 if self.kind.day and not self.kind.year else 0.75):
            return 0.0
        rate = np.full(self.n, self.rng.normal(0.8, 0.8))
        if self.maybe(0.2 if self.tidy else 0.6):
            rate += self.between(0.1, 1.5) * self.wander(self.between(self.n / 40, 2 * self.n))
        if self.maybe(0.25) and not self.tidy:
            rate[self.rng.integers(self.n) :] += self.rng.normal()
        path = np.cumsum(rate) / self.n * self.between(0.1, 2)
        return path if self.maybe(0.5) else np.log1p(path - path.min())

    def shocks(self):
        """Return lasting shifts of level, slumps that recover, and bursts."""
        rng, total = self.rng, np.zeros(self.n)
        if self.maybe(0.3):
            shifts = rng.normal(size=self.n) * (rng.random(self.n) < self.between(0.5, 8) / self.n)
            total += np.cumsum(shifts) * self.between(0.05, 0.8)
        if self.maybe(0.12):
            length = self.between(self.n / 200, self.n / 10)
            slumps = self.spells(self.between(0.7, 4), length) * self.between(0.1, 1.5)
            keep = np.exp(-1 / (length * self.between(0.2, 2)))
            recovery = lfilter([1 - keep], [1, -keep], slumps)
            total += np.maximum(slumps, recovery) * self.pick(-1, -1, 1)
        if self.maybe(0.35 if self.kind.week else 0.15):
            length = self.between(0.3, max(2, self.fast / 3))
            bursts = self.spells(self.between(1, self.n / 15 + 1), length) * self.between(0.2, 2)
            if self.maybe(0.4):  # Bursts come in busy times, or at some times of day.
                busy = self.pick(self.wander(2 * self.slow), self.shape(max(self.fast, 2)))
                bursts *= busy > 0
            keep = rng.uniform(0, 0.8) * self.maybe(0.5)
            total += lfilter([1], [1, -keep], bursts * self.pick(1, 1, 1, -1)).clip(-4, 4)
        return total

    def noise(self, size):
        if self.tidy:
            return self.rng.normal(0, self.between(0.005, 0.3) * self.maybe(0.85), self.n)
        noise = self.rng.standard_t(self.pick(2.5, 4, 10, 100, 100), self.n)
        if self.maybe(0.6):
            noise *= np.exp(self.between(0.05, 0.6) * self.wander(self.between(3, 3 * self.slow)))
        if self.maybe(0.15):
            noise *= np.exp(0.5 * self.shape(max(self.fast, 2)).clip(-2, 3))
        if self.maybe(0.15):  # Noise that alternates, or rings.
            angle, keep = self.rng.uniform(0.2, np.pi), self.rng.uniform(0.3, 0.95)
            noise = lfilter([1], [1, -2 * keep * np.cos(angle), keep**2], noise)
            noise /= noise.std()
        return np.clip(size * self.between(0.02, 1) * noise, -3, 3)

    def measure(self, signal, noise):
        """Turn the sum of the parts into values, in which they multiply, add or lie between."""
        signal = (signal - np.median(signal)).clip(-7, 6)
        power = self.pick(0, 0, 0, 0.5, 1, 1)
        if power == 0:
            return np.exp(signal) + noise if self.maybe(0.15) else np.exp(signal + noise)
        if power == 1 and self.maybe(0.3):  # Such as a temperature, which may be negative.
            return signal + noise + self.rng.normal(0, signal.std() + 0.01)
        return np.maximum(1 + power * (signal + noise), 0) ** (1 / power)

    def backlog(self):
        """Return the work in a queue, which fills in busy spells and drains or is emptied."""
        period = self.pick(self.fast, self.slow, self.slow)
        timing = self.shape(period) + self.between(0.02, 1) * self.wander(period / 5, smooth=True)
        busy = timing > self.rng.uniform(-1, 0.5)
        load = np.exp(self.between(0.1, 0.8) * self.wander(period * self.between(0.05, 1)))
        keep = np.exp(-1 / (period * self.between(0.005, 0.2)))
        size = self.between(3, 300)
        arrivals = self.rng.poisson(busy * load * size * (1 - keep))
        work = lfilter([1], [1, -keep], arrivals)
        if self.maybe(0.5):  # Each job leaves after a time of its own.
            starts = np.repeat(np.arange(self.n), arrivals)
            stays = self.rng.lognormal(-np.log(1 - keep), self.between(0.2, 1), len(starts))
            leaving = np.bincount(starts + stays.astype(int) + 1, minlength=self.n)[: self.n]
            work = np.cumsum(arrivals - leaving)
        elif self.maybe(0.5):
            work = np.cumsum(arrivals)
            work = work - np.maximum.accumulate(work * ~busy)
        return work

    def distort(self, values):
        rng = self.rng
        if self.maybe(0.08 if self.kind.week else 0.01):  # Switched between idle and busy.
            busy = self.wander(self.between(3, 3 * self.slow)) > rng.uniform(-1, 1.5)
            idle = 1 + self.between(0.001, 0.2) * values
            values = np.where(busy, values * self.between(2, 50), idle)
        if self.maybe(0.06):  # Outages.
            values = values * (self.spells(self.between(1, 6), self.between(1, 2 * self.slow)) == 0)
        if self.maybe(0.15):
            values = values + self.between(0.3, 10)
        if self.maybe(0.08 if self.kind.day else 0.02):  # Brief outages, which are the usual kind.
            values = values * (
                self.spells(self.between(1, 5), self.between(1, self.fast / 2 + 1)) == 0
            )
        if self.maybe(0.04):  # Intermittent: nothing but bursts.
            sizes = rng.lognormal(0, self.between(0.1, 1.2), self.n)
            values = values * sizes * (rng.random(self.n) < self.between(0.005, 0.4))
        if self.maybe(0.05):  # Saturated, or resting on a floor for much of the time.
            values = np.minimum(values, np.quantile(values, rng.uniform(0.6, 0.97)))
        if self.maybe(0.05):
            values = np.maximum(values - np.quantile(values, rng.uniform(0.1, 0.7)), 0)
        if self.maybe(0.12):
            rate = np.abs(values) / (np.abs(values).mean() + 1e-9) * self.between(0.02, 300)
            values = rng.poisson(rate)
        elif self.maybe(0.08):  # Rounded to few digits.
            values = np.round(values / (values.std() + 1e-9) * self.between(3, 50))
        return values.astype(float)

    def lose_readings(self, values):
        if self.maybe(0.03):  # Glitches.
            values[self.rng.random(self.n) < self.between(0.001, 0.01)] *= self.between(10, 1000)
        if self.maybe(0.06):
            values[self.rng.random(self.n) < self.between(0.005, 0.5)] = np.nan
        if self.maybe(0.06):
            values[self.spells(self.between(1, 5), self.between(2, self.n / 8)) > 0] = np.nan
        return values
