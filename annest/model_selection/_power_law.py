"""What more data would buy, if the measured curve supports a guess."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from annest._checks import check_number
from annest._display import Report, Table
from annest._display.tables import format_cell
from annest._solvers.power_law import Laws, fit_power_law
from annest._types import Floats, Ints

# Three parameters need two sizes to spare, and a range wide enough to show a bend.
_MIN_SIZES, _MIN_SPAN = 5, 3
_MIN_EXPLAINED = 0.8  # The share of the curve's variance that the law must explain.
# The share of resampled curves that must fall at all.
_MIN_FALLING = 0.9
# A loss this small beside the largest one is rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class PowerLaw(Report):
    """A learning curve's test score as ``limit + scale * size ** -exponent``.

    `TrainingSizeSweep.power_law` makes it. It prints as a table of the scores to expect from 2, 4
    and 10 times the data.

    Attributes
    ----------
    metric : str
        The name of the metric.
    largest_size : int
        The largest size that was measured.
    refusal : str or None
        Why the curve does not support a guess, if it does not. The numbers below are then NaN,
        and `predict` raises.
    limit : float
        The score that unlimited data would give; the least certain of the three.
    scale : float
        Positive for an error, and negative for a score that rises.
    exponent : float
        How fast the score nears its limit.
    """

    metric: str
    largest_size: int
    refusal: str | None = None
    limit: float = np.nan
    scale: float = np.nan
    exponent: float = np.nan
    #: In the metric's units: the best law, and then one for each resample of the curve.
    _laws: Laws | None = field(default=None, kw_only=True)

    @property
    def supported(self) -> bool:
        """Whether the curve supports a guess."""
        return self.refusal is None

    def predict(self, sizes: ArrayLike) -> Floats:
        """Return the test scores to expect.

        Parameters
        ----------
        sizes : int or array-like of shape (n_sizes,)
            Numbers of training rows.

        Returns
        -------
        ndarray of shape (n_sizes,)
        """
        expected: Floats = self._scores(sizes)[0]
        return expected

    def predict_interval(self, sizes: ArrayLike, coverage: float = 0.9) -> Floats:
        """Return the range of the mean test score, given the scatter of runs and the law's misfit.

        Parameters
        ----------
        sizes : int or array-like of shape (n_sizes,)
            Numbers of training rows.
        coverage : float, default=0.9
            The share of resampled curves that the range holds.

        Returns
        -------
        ndarray of shape (n_sizes, 2)
            The lower and upper ends.
        """
        return _interval(self._scores(sizes)[1:], coverage)

    def _scores(self, sizes: ArrayLike) -> Floats:
        if self._laws is None:
            raise ValueError(self._summary())
        rows = np.ravel(np.asarray(sizes, dtype=np.float64))
        if not (rows >= 1).all():
            raise ValueError(f"sizes must be numbers of rows, of at least 1; got {sizes!r}.")
        return self._laws.at(rows / self.largest_size)

    def _summary(self) -> str:
        """Say in a sentence what twice the data would buy."""
        if self.refusal:
            return (
                f"The curve does not support a guess at what more data would buy:\n{self.refusal}."
            )
        now, then = self._scores([self.largest_size, 2 * self.largest_size]).T
        low, high = _interval((then - now)[1:, None], 0.9)[0]
        return (
            f"Twice the data would take {self.metric} from {format_cell(now[0])} to about "
            f"{format_cell(then[0])}\n(90% range of the change: {low:+.2g} to {high:+.2g})."
        )

    def _table(self) -> Table:
        if self.refusal:
            return Table({"metric": [self.metric], "supported": [False]}, notes=(self._summary(),))
        sizes = self.largest_size * np.array([1, 2, 4, 10])
        low, high = self.predict_interval(sizes).T
        return Table(
            {"size": sizes, self.metric: self.predict(sizes), "lower": low, "upper": high},
            f"{self.metric} = {self.limit:.4g} {self.scale:+.4g} * size ** -{self.exponent:.2g}, "
            "with 90% ranges",
            (self._summary(),),
        )


def _interval(samples: Floats, coverage: float) -> Floats:
    tail = (1 - check_number("coverage", coverage, above=0, below=1)) / 2
    ends: Floats = np.quantile(samples, [tail, 1 - tail], axis=0).T
    return ends


def power_law_of(metric: str, sizes: Ints, scores: Floats, perfect: float, sign: int) -> PowerLaw:
    """Fit ``scores`` (sizes x runs), which lie on the ``sign`` side of a ``perfect`` score."""
    largest = int(sizes[-1])
    if len(sizes) < _MIN_SIZES or largest < _MIN_SPAN * sizes[0]:
        needs = f"it needs {_MIN_SIZES} sizes, with the largest {_MIN_SPAN} times the smallest"
        return PowerLaw(metric, largest, needs)
    losses = sign * (scores - perfect)
    if not losses.size or not np.isfinite(losses).all():
        return PowerLaw(metric, largest, f"{metric} is not defined at every size")
    mean = losses.mean(axis=1)
    if mean.min() <= _ROUNDING * mean.max():
        return PowerLaw(metric, largest, f"{metric} is perfect already")
    no_gain = f"{metric} does not improve with size beyond doubt"
    if mean[0] <= mean[-1]:
        return PowerLaw(metric, largest, no_gain)

    unit = float(mean[-1])
    (floor, scale, exponent), explained = fit_power_law(sizes / largest, losses / unit)
    if np.mean(scale > 0) < _MIN_FALLING:
        return PowerLaw(metric, largest, no_gain)
    if explained < _MIN_EXPLAINED:
        return PowerLaw(metric, largest, f"a power law explains only {explained:.0%} of its shape")
    laws = Laws(perfect + sign * unit * floor, sign * unit * scale, exponent)
    limit, scale_there, rate = (float(values[0]) for values in laws)
    return PowerLaw(metric, largest, None, limit, scale_there * largest**rate, rate, _laws=laws)
