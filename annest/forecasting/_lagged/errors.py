"""Quantiles and paths, from the errors of forecasts whose regressors had not learned them."""

from collections.abc import Callable

import numpy as np

from annest._checks import check_memory
from annest._types import Bools, Floats, Ints
from annest.forecasting._lagged.scaling import mean_of_known, padded
from annest.forecasting._lagged.windows import Past

#: A function that forecasts from some origins, for a horizon: origins x horizon x series.
type Run = Callable[[Past, Ints, int], Floats]

#: The steps over which a series' roughness is averaged, and for which it is expected to last.
MEMORY = 100

_N_BLOCKS = 4
#: The number of past forecasts to learn from: fewer for long horizons or many series.
_MAX_PATHS, _MIN_PATHS, _MAX_VALUES = 1_500, 120, 500_000
#: A series with fewer errors than this at some step is given those of a random walk there.
_FEWEST_ERRORS = 5
#: Errors are skewed if their mean and median differ by this many standard errors.
_SKEWED = 3


class PastErrors:
    """The errors over the training data, in four blocks, each forecast by a fit to the others.

    They are shares of the forecast where errors grow with the level, and in units of the series'
    recent *roughness*: its mean change from step to step, less that of a season before. So a band
    widens in a restless week and narrows in a calm one. Errors are only ever multiplied, never
    exponentiated, so that paths keep their mean, and with it their totals.
    """

    def __init__(
        self,
        past: Past,
        fit_without: Callable[[range], Run],
        warm_up: int,
        n_direct: int,
        season: int,
    ) -> None:
        self.past, self.warm_up, self.season = past, warm_up, season
        steps = np.arange(len(past.values))
        self.steps = steps[(~np.isnan(past.values) & past.has_window(steps, warm_up)).any(axis=1)]
        # Beside each block, the other steps must hold a whole direct horizon to learn from.
        is_enough = len(self.steps) >= max(2 * _N_BLOCKS, 3 * n_direct)
        parts = np.array_split(self.steps, _N_BLOCKS) if is_enough else []
        blocks = [range(part[0], part[-1] + 1) for part in parts]
        self.folds = [(block, fit_without(block)) for block in blocks]

        _, actual, forecasts = self._replay(1, past.values.shape[1])
        self.knee = _knees(actual[:, 0], forecasts[:, 0])
        self.is_skewed = _is_skewed(((actual - forecasts) / self._size(forecasts))[:, 0])
        # The second term keeps the unit above zero for a series that repeats itself exactly.
        one_step = mean_of_known(np.abs(self._warp(actual) - self._warp(forecasts))[:, 0])
        self.usual = mean_of_known(self._roughness(past.values)) + 0.1 * np.nan_to_num(one_step)
        # A series that is mostly zero gets true zeros, where an error nearly cancels the forecast.
        is_sparse = np.sum(past.values == 0, axis=0) > np.sum(np.abs(past.values) > 0, axis=0)
        self.negligible = np.where(is_sparse, mean_of_known(past.values) / 4, 0.0)
        self._kept: tuple[tuple[int, int], Floats] | None = None

    def quantiles(self, horizon: int, levels: Floats, n_series: int) -> Floats:
        """Return levels x horizon x series."""
        errors, rows, widening = self._errors_at(np.arange(horizon), n_series)
        found = np.quantile(errors, levels, axis=0, method="weibull")
        # Beyond the largest of n errors, which has the chance 1 / (n + 1), the tail is exponential.
        rarity = np.maximum(-np.log((len(errors) + 1) * np.minimum(levels, 1 - levels)), 0)
        side = np.sign(levels - 0.5)[:, None, None]
        found += side * rarity[:, None, None] * np.abs(errors).mean(axis=0)
        return np.asarray(found[:, rows] * widening)

    def draw(self, steps: Ints, n_paths: int, n_series: int, rng: np.random.Generator) -> Floats:
        """Return paths x steps x series. Series share an origin, and so move as they did."""
        errors, rows, widening = self._errors_at(steps, n_series)
        drawn = np.resize(rng.permutation(len(errors)), n_paths)
        return np.asarray(errors[drawn[:, None], rows] * widening)

    def added(
        self, forecasts: Floats, errors: Floats, past: Past, origins: Ints, steps: Ints
    ) -> Floats:
        """Add each of k x steps x series to origins x steps x series, in each origin's units."""
        units = self._units(past, origins, steps) * self._size(forecasts)
        values = forecasts + errors[:, None] * units
        if self.negligible.any():
            values[np.abs(values) < padded(self.negligible, values)] = 0
        return np.asarray(values)

    def _errors_at(self, steps: Ints, n_series: int) -> tuple[Floats, Ints, Floats]:
        """Return error paths, the step of theirs to use for each of ``steps``, and its factor.

        Paths are at most half as long as the training data. Later steps reuse their second half,
        widened at the rate at which errors grew along them: from none, to a random walk's.
        """
        length = max(1, min(int(steps[-1]) + 1, len(self.steps) // 2))
        if self._kept is None or self._kept[0] != (length, n_series):
            self._kept = (length, n_series), self._paths(length, n_series)
        errors, half = self._kept[1], length // 2
        rows = np.where(steps < length, steps, half + (steps - half) % (length - half))
        sizes = np.abs(errors).mean(axis=0) + 1e-300
        growth = np.full(n_series, 0.5)
        if half:  # The second half lies three times as far ahead as the first.
            growth = np.log(sizes[half:].mean(axis=0) / sizes[:half].mean(axis=0)) / np.log(3)
        widening = ((steps + 1) / (rows + 1))[:, None] ** np.clip(growth, 0, 0.5)
        return errors, rows, widening

    def _paths(self, length: int, n_series: int) -> Floats:
        """Return whole paths of errors in their units, with none missing."""
        what = f"The past errors of {n_series:,} series, {length:,} steps ahead,"
        check_memory(6 * 8.0 * _MIN_PATHS * length * n_series, what, "Shorten the horizon.")
        origins, actual, forecasts = self._replay(length, n_series)
        rng = np.random.default_rng(0)
        walks = rng.standard_normal((max(len(origins), _MIN_PATHS), length, n_series)).cumsum(1)
        if len(origins) < _FEWEST_ERRORS or not self.folds:
            return _centred(_widened(walks, 1.0, len(self.steps)), np.zeros(n_series, dtype=bool))
        errors, paths = (actual - forecasts) / self._size(forecasts), walks[: len(origins)]
        errors /= self._units(self.past, origins, np.arange(length))
        is_known = ~np.isnan(errors)
        if not is_known.all():  # A gap borrows another error of its own series and step.
            ranks = rng.random((len(errors), 1, errors.shape[2])) * is_known.sum(axis=0)
            borrowed = np.take_along_axis(np.sort(errors, axis=0), ranks.astype(np.intp), axis=0)
            errors = np.where(is_known, errors, borrowed)
        is_enough = is_known.sum(axis=0) >= _FEWEST_ERRORS
        np.copyto(paths[:, :, : errors.shape[2]], errors, where=is_enough)
        shares = np.ones(paths.shape)
        np.copyto(shares[:, :, : errors.shape[2]], _shares(actual), where=is_enough & is_known)
        is_skewed = np.pad(self.is_skewed, (0, n_series - len(self.is_skewed)))
        return _centred(_widened(paths, shares, len(self.steps)), is_skewed)

    def _replay(self, length: int, n_series: int) -> tuple[Ints, Floats, Floats]:
        """Return some origins, what followed each, and its forecast by the fold that lacks it."""
        origins = self.steps[self.steps + length <= len(self.past.values)]
        at_most = int(np.clip(_MAX_VALUES // (length * n_series), _MIN_PATHS, _MAX_PATHS))
        if len(origins) > at_most:  # At random, since an even stride could fall in with a season.
            origins = np.random.default_rng(0).choice(origins, at_most, replace=False)
        actual = self.past.ahead(origins, length)
        forecasts = np.full(actual.shape, np.nan)
        for block, run in self.folds:
            if (inside := (origins >= block.start) & (origins < block.stop)).any():
                forecasts[inside] = run(self.past, origins[inside], length)
        is_fair = self.past.has_window(origins, self.warm_up)[:, None]
        return origins, actual, np.where(is_fair, forecasts, np.nan)

    def _size(self, forecasts: Floats) -> Floats:
        """Return what the errors of forecasts, whose last axis is the series, are shares of."""
        knee = padded(self.knee, forecasts)
        return np.where(np.isnan(knee), 1.0, np.hypot(forecasts, knee))

    def _warp(self, values: Floats) -> Floats:
        """Put values on a scale whose small changes are such shares: logarithms above the knee."""
        knee = padded(self.knee, values)
        return np.where(np.isnan(knee), values, np.arcsinh(values / knee))

    def _roughness(self, values: Floats) -> Floats:
        """Return the size of each step's change, less the change a season before."""
        changes = np.diff(self._warp(values), axis=0, prepend=np.nan)
        if self.season:
            changes[self.season :] -= changes[: -self.season].copy()
            changes[: self.season] = np.nan
        return np.abs(changes)

    def _units(self, past: Past, origins: Ints, steps: Ints) -> Floats:
        """Return the roughness to expect after each origin: origins x steps x series."""
        start = max(0, int(origins.min()) - MEMORY - self.season - 1)
        roughness = self._roughness(past.values[start : origins.max()])
        usual = padded(self.usual, roughness)
        # A spike is no sign that the steps after it will be rough.
        capped = np.nan_to_num(np.where(roughness > 10 * usual, 10 * usual, roughness))
        sums = np.cumulative_sum([capped, ~np.isnan(roughness)], axis=1, include_initial=True)
        total, count = sums[:, origins - start] - sums[:, np.maximum(origins - start - MEMORY, 0)]
        # A series that training lacked starts from a fifth of its level, which counts as one step.
        level = np.abs(past.recall(origins, np.ones(1, np.intp))[0])
        usual = np.where(np.isnan(usual), (total + level / 5) / (count + 1), usual)
        recent = (total + (MEMORY - count) * usual) / MEMORY
        # The tenth more is there because a silent spell does not promise silence.
        holds = MEMORY / (MEMORY + steps[:, None])
        return np.asarray(holds * recent[:, None] + (1.1 - holds) * usual[:, None] + 1e-300)


def _widened(errors: Floats, shares: Floats | float, n_steps: int) -> Floats:
    """Widen the lasting part of each path, of which ``n_steps`` of history hold few examples.

    Overlapping forecasts repeat one another. Estimating a centre and a spread from n independent
    ones widens a band by about 1 + 3 / n. The noise of single steps is well known, and is left.
    """
    lasting = _lasting(errors - errors.mean(axis=0))
    ahead = np.arange(1, errors.shape[1] + 1)[:, None]
    return np.asarray(errors + shares * lasting * 3 * ahead / max(n_steps, 1))


def _lasting(paths: Floats) -> Floats:
    """Return, for each step of each path, its mean over the second half of the way there."""
    ahead = np.arange(1, paths.shape[1] + 1)
    sums = np.cumulative_sum(paths, axis=1, include_initial=True)
    return np.asarray((sums[:, ahead] - sums[:, ahead // 2]) / (ahead - ahead // 2)[:, None])


def _shares(actual: Floats) -> Floats:
    """Return how much of a lasting change each step takes: by its size, so that zeros stay zero."""
    level = _lasting(np.where(np.isnan(actual), mean_of_known(actual), actual))
    shares = np.divide(actual, level, out=np.zeros(actual.shape), where=level > 0)
    return np.where((actual < 0).any(axis=(0, 1)), 1.0, shares)


def _centred(errors: Floats, is_skewed: Bools) -> Floats:
    """Move the middle of the paths to 0, since the forecast is that, and leave their extremes.

    So the tails of a band still allow for a regressor's bias. The middle is the median. With skewed
    errors it is anywhere from there to the mean, since a regressor may aim at either.
    """
    median = np.median(errors, axis=0)
    mean = np.where(is_skewed, errors.mean(axis=0), median)
    bias = np.clip(0, np.minimum(median, mean), np.maximum(median, mean))
    place = np.linspace(-1, 1, len(errors))[errors.argsort(axis=0).argsort(axis=0)]
    moved, median = errors - (1 - np.abs(place)) * bias, median - bias
    # The middle one or two errors become the median, and no other may cross it.
    is_apart = (np.abs(place) > 1.5 / (len(errors) - 1)) & (place * (moved - median) > 0)
    centred: Floats = np.where(is_apart, moved, median)
    return centred


def _is_skewed(errors: Floats) -> Bools:
    """Mark the series whose errors have a mean that is plainly not their median."""
    counts = np.sum(~np.isnan(errors), axis=0)
    median = np.take_along_axis(np.sort(errors, axis=0), counts[None] // 2, 0) if len(errors) else 0
    # Under a normal distribution, the standard error is about the mean distance over root n.
    gap, distance = mean_of_known(errors - median), mean_of_known(np.abs(errors - median))
    return np.asarray(np.abs(gap) * np.sqrt(counts) > _SKEWED * distance)


def _knees(actual: Floats, forecasts: Floats) -> Floats:
    """Return the value above which each series' errors grow with its level; NaN if they do not.

    The choice that makes the one-step errors likelier, under a Laplace distribution, is taken.
    """
    actual = np.where(np.isnan(forecasts), np.nan, actual)
    knee = mean_of_known(actual) / 10
    knee = np.where((knee > 0) & ~(actual < 0).any(axis=0), knee, np.nan)
    errors = np.abs(actual - forecasts)
    sizes = np.where(np.isnan(errors), np.nan, np.hypot(forecasts, knee))
    as_shares = mean_of_known(errors / sizes) * np.exp(mean_of_known(np.log(sizes)))
    return np.where(as_shares < mean_of_known(errors), knee, np.nan)
