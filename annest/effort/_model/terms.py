"""What is known of projects in general, stated as priors on the terms of a model of log effort.

Each term is multiplied by the prior standard deviation of its effect, so that all weights are
expected to be about 1.
"""

from typing import TypedDict

import numpy as np
from scipy.spatial.distance import pdist

from annest._solvers.analogy import MAX_CENTERS
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

# Prior standard deviations, in log effort. The data rescales these, input by input.
_PER_DEVIATION = 0.1  # Of any input: about one step of a COCOMO driver.
_PER_CATEGORY = 0.3
_ELASTICITY = 0.15  # Of any logged input.
_DRIFT = 0.15  # Of a steady trend per deviation of the start dates, and of the wandering around it.
# These stay as they are.
_SIZE_ELASTICITY = 2.0  # Of overall size, unless a baseline has accounted for it.
_BASELINE_ELASTICITY = 0.2  # COCOMO may overstate or understate the differences between projects.
_CURVATURE = 0.3  # Large projects may scale otherwise than small ones.
_ELASTICITY_BEYOND = 0.2  # Past the history's sizes, the elasticity may change by this much.
#: The effects of inputs that a baseline has allowed for are smaller by this factor.
BEYOND_BASELINE = 0.3

_REACH = 0.5  # Of an analogy, as a share of the mean distance between projects.
_SLOPE_SHARE = 0.7  # Similar projects share a slope in size; its deviation against their level's.
_N_DIRECTIONS = 8  # Principal components of the logged inputs; the later ones add next to nothing.
_N_PERIODS = 12  # Productivity may change course this many times within the history.
_MAX_SAMPLE = 2000  # Projects from which directions and periods are found.


class Terms(TypedDict):
    """How to turn encoded projects, followed by a column of log baselines, into a model's terms."""

    mean: Floats
    #: The lowest and highest centred value to which each column's trend is followed.
    bounds: Floats
    #: The prior deviation of each column's own effect.
    own: Floats
    #: Directions in which the logged columns vary together, scaled by their prior deviations.
    joint: Floats
    #: The first of these, overall size, scaled to a deviation of 1; and its range in the history.
    size: Floats
    size_range: Floats
    #: Prior deviations: of the intercept, of a bend in size, of a change of slope past its range.
    scales: Floats
    #: The column of start dates, if there is one; the bounds of its periods; and their deviation.
    date: Ints
    periods: Floats
    drift: float
    #: Scales of the columns, and of overall size, for `annest._solvers.analogy.similarity`.
    metric: Floats
    slope_share: float


def learn_terms(
    X: Floats, roles: list[str], baseline: str | None, covered: list[bool], intercept: float
) -> Terms:
    """Lay out the terms for a history. ``intercept`` is the prior deviation of the level.

    The other parameters are those of `Correction`.
    """
    role = np.array(roles, dtype=str)
    is_logged, is_category, is_date = role == "logged number", role == "category", role == "date"
    mean = X.mean(axis=0)
    X = X - mean
    span, deviation = np.ptp(X, axis=0), X.std(axis=0)
    per_deviation = 1 / np.where(span > 0, deviation, np.inf)
    # A trend in sizes goes on. Any other is followed for one more width of the history.
    goes_on = (is_logged | (role == "baseline")) & (span > np.log(1.5))
    margin = np.where(goes_on, np.inf, span)

    own = np.hypot(_PER_DEVIATION * per_deviation, _ELASTICITY * is_logged)
    # A column of two values, such as yes and no, is as good as a pair of categories.
    is_binary = (
        np.all((X.min(axis=0) == X) | (X.max(axis=0) == X), axis=0) & (span > 0) & ~is_logged
    )
    own[is_binary] = np.sqrt(2) * _PER_CATEGORY / span[is_binary]
    own = np.where(is_category, _PER_CATEGORY, own) * np.where(covered, BEYOND_BASELINE, 1)
    own[role == "baseline"] = _BASELINE_ELASTICITY * (baseline == "cocomo")
    # Productivity moves as a random walk does, so a history of months shows less drift.
    drift = _DRIFT * float(np.sqrt(deviation[is_date].sum().clip(max=1)))
    own[is_date] = drift * per_deviation[is_date]

    sample = X[spread_rows(len(X), _MAX_SAMPLE)]
    directions, variances = _principal_components(sample, is_logged)
    size_deviation = float(np.sqrt(variances[0]))
    size = directions[:, 0] / (size_deviation or np.inf)
    joint = directions * variances / (np.linalg.norm(variances) or 1.0)
    shrink = BEYOND_BASELINE if baseline == "expert" else 1.0
    joint *= shrink * _ELASTICITY if baseline else _SIZE_ELASTICITY

    periods = _periods(sample[:, is_date].ravel())
    scales = np.where(is_category, 0.5, per_deviation) * (role != "baseline")
    return Terms(
        mean=mean,
        bounds=np.array([X.min(axis=0) - margin, X.max(axis=0) + margin]),
        own=own,
        joint=joint,
        size=size,
        size_range=np.quantile(X @ size, [0, 1]),
        scales=np.array([intercept, shrink * _CURVATURE, _ELASTICITY_BEYOND * size_deviation]),
        date=np.flatnonzero(is_date),
        periods=periods,
        drift=2 * drift / np.sqrt(_N_PERIODS),
        metric=_metric(sample, scales),
        slope_share=_SLOPE_SHARE,
    )


def expand(terms: Terms, X: Floats) -> tuple[Floats, Floats]:
    """Return the linear terms of projects, and their positions for analogy.

    The terms are each column's own effect, then the periods of time, then all the rest.
    """
    centred = (X - terms["mean"]).clip(*terms["bounds"])
    size = centred @ terms["size"]
    inside = size.clip(*terms["size_range"])
    # No past project lies beyond the range, so the last term moves no estimate. It only adds doubt.
    shapes = np.column_stack([np.ones(len(X)), np.hypot(1, inside), np.abs(size - inside)])
    # Each period has a ramp from 0 to 1, and their sum with random weights is a random walk.
    dates = centred[:, terms["date"]].sum(axis=1, keepdims=True)
    ramps = ((dates - terms["periods"][:-1]) / np.diff(terms["periods"])).clip(0, 1)
    parts = [terms["own"] * centred, terms["drift"] * ramps, centred @ terms["joint"]]
    positions = np.column_stack([centred * terms["metric"], terms["slope_share"] * inside])
    return np.hstack([*parts, terms["scales"] * shapes]), positions


def variance_groups(terms: Terms, inputs: list[int]) -> Ints:
    """Number the terms that share a learned variance: an input's columns, or the periods."""
    n_periods = max(len(terms["periods"]) - 1, 0)
    n_fixed = terms["joint"].shape[1] + len(terms["scales"])
    return np.array([*inputs, *[max(inputs) + 1] * n_periods, *[-1] * n_fixed])


def _principal_components(X: Floats, is_logged: Bools) -> tuple[Floats, Floats]:
    """Return the main directions of the logged columns, and the variance along each."""
    if not is_logged.any():
        return np.zeros((X.shape[1], 1)), np.zeros(1)
    _, singular, axes = np.linalg.svd(X[:, is_logged], full_matrices=False)
    directions = np.zeros((X.shape[1], min(len(axes), _N_DIRECTIONS)))
    directions[is_logged] = axes[:_N_DIRECTIONS].T
    return directions, singular[:_N_DIRECTIONS] ** 2 / len(X)


def _periods(dates: Floats) -> Floats:
    """Cut the history into equal periods, and go on as far again into the future."""
    if not len(dates) or not np.ptp(dates):
        return np.empty(0)
    return dates.min() + np.ptp(dates) * np.linspace(0, 2, 2 * _N_PERIODS + 1)


def _metric(X: Floats, scales: Floats) -> Floats:
    """Stretch the columns' scales so that a distance of 1 is the reach of an analogy."""
    distances = pdist(X[spread_rows(len(X), MAX_CENTERS)] * scales, "cityblock")
    return scales / (_REACH * float(distances.mean())) if distances.any() else scales
