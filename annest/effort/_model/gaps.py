"""How far an estimate may be off because some of a project's inputs are not known.

A *gap* is filled with a typical value. To see what that costs, past projects are estimated twice:
as they were, and with the same gaps. The differences in log effort are the project's *shifts*.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from annest._types import Bools, Floats, Ints
from annest.effort._model.baselines import Baseline

_N_SHIFTS = 100
_FEWEST_COMPLETE = 5  # Short of so many past projects without the gaps, the fullest ones serve.
_NOISE_SHARES = np.geomspace(0.1, 1, 11)


class Projects(NamedTuple):
    """The design of some projects, and their gaps as `Encoding.gaps` marks them."""

    design: Floats
    gaps: Bools


class Shifts(NamedTuple):
    """The positions of projects with gaps, and each one's equally likely shifts, sorted."""

    rows: Ints
    values: Floats

    def within(self, rows: slice) -> Shifts:
        """Return those of a block of projects, with positions counted from its start."""
        first, last = np.searchsorted(self.rows, [rows.start, rows.stop])
        return Shifts(self.rows[first:last] - rows.start, self.values[first:last])

    def log_means(self, n_projects: int) -> Floats:
        """Return what gaps add to the logarithm of each project's mean effort."""
        added = np.zeros(n_projects)
        added[self.rows] = np.log(np.exp(self.values).mean(axis=1))
        return added


NO_SHIFTS = Shifts(np.empty(0, np.intp), np.empty((0, _N_SHIFTS)))


def find_shifts(
    baseline: Baseline, log_median: Callable[[Floats], Floats], past: Projects, new: Projects
) -> Shifts:
    """Return the shifts of new projects. ``log_median`` takes `Baseline.model_inputs`."""
    rows = np.flatnonzero(new.gaps.any(axis=1))
    if not len(rows):
        return NO_SHIFTS
    patterns, first, which = np.unique(
        new.gaps[rows], axis=0, return_index=True, return_inverse=True
    )
    informed = log_median(baseline.model_inputs(past.design))
    by_size = np.argsort(informed)
    values = np.empty((len(patterns), _N_SHIFTS))
    for shifts, pattern, example in zip(values, patterns, new.design[rows[first]], strict=True):
        n_gaps = past.gaps[:, pattern].sum(axis=1)[by_size]
        complete = by_size[n_gaps <= np.sort(n_gaps)[:_FEWEST_COMPLETE][-1]]
        chosen = _evenly(complete, min(len(complete), _N_SHIFTS))
        blanked = baseline.with_gaps(past.design[chosen], pattern, example)
        differences = informed[chosen] - log_median(baseline.model_inputs(blanked))
        shifts[:] = _evenly(np.sort(differences), _N_SHIFTS)
    return Shifts(rows, values[which])


def without_shifts(errors: Floats, variances: Floats, shifts: Shifts) -> Floats:
    """Shrink past projects' errors to what they would have been without gaps.

    Otherwise those gaps would widen the ranges of complete projects, and count twice in others.
    """
    added = np.zeros(len(errors))
    added[shifts.rows] = np.mean(shifts.values**2, axis=1)
    # The model took past gaps for noise, so its variances are cut to what best explains the errors.
    own = _NOISE_SHARES[:, None] * variances
    deviations = np.sqrt(own + added)
    misfit = np.sum(np.log(deviations) + np.sqrt(2) * np.abs(errors) / deviations, axis=1)
    shrunk: Floats = errors / np.sqrt(1 + added / own[misfit.argmin()])
    return shrunk


def _evenly[T: np.generic](ordered: NDArray[T], count: int) -> NDArray[T]:
    """Return the middle one of each of so many equal stretches."""
    return ordered[(2 * np.arange(count) + 1) * len(ordered) // (2 * count)]
