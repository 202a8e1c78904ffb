"""Error bars for any model, from its out-of-sample errors.

The errors' typical size, which `ramps` finds for each row, sets an interval's width. The errors
over that size give its two ends, as in conformal prediction, with Student's t standing in where
they are few. Away from the training rows, a term is added that grows with the distance.
"""

from typing import TypedDict

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import FARTHEST, Distances
from annest._solvers.prepare.weights import shares
from annest._solvers.residuals.ramps import Ramps, fit_ramps, no_ramps, relative_size
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

# This many errors place a 90% interval to within about 0.7%.
_MAX_ROWS = 2_000
# The normal scores at which quantiles are stored.
_SCORES = np.linspace(0, 5, 21)
# A quantile short of Student's is raised towards it: by half, if this many errors lie beyond.
_FEW_BEYOND = 3
# Many settings are held together by their prior, and fit no more noise than this many free ones.
_MOST_TUNED = 20
# The training rows kept to measure distances from.
_N_LANDMARKS = 128


class Noise(TypedDict):
    """A fitted noise model, with k outputs.

    The standard deviation is ``level`` times the `relative_size` of the ``ramps``. ``quantiles``,
    of shape (2, n_scores, k), are the errors below and above at the normal ``scores``, over that.

    Distances are taken in ``(X - origin) * stretch``, which puts the training rows in the unit
    cube. Past its faces, or ``reach`` from the ``landmarks``, the error grows by ``slope``.
    """

    ramps: Ramps
    level: Floats
    scores: Floats
    quantiles: Floats
    origin: Floats
    stretch: Floats
    landmarks: Floats
    reach: float
    slope: Floats


def fit_noise(
    X: Floats,
    Y: Floats,
    expected: Floats,
    weight: Floats,
    labels: Ints | None = None,
    n_tuned: int = 0,
) -> Noise | None:
    """Learn the noise in Y about its out-of-sample predictions; None from a single row.

    Rows that share one of the ``labels`` are not independent. ``n_tuned`` is the number of settings
    that were chosen on these same rows, each of which makes the errors look a little too small.
    """
    if len(X) < 2:
        return None
    kept = spread_rows(len(X), _MAX_ROWS)
    X, Y, expected = X[kept].astype(np.float64), Y[kept], expected[kept]
    share = shares(weight[kept])
    labels = np.arange(len(kept)) if labels is None else labels[kept]
    # Kish's effective sample size, of the groups.
    n_independent = 1 / np.sum(np.bincount(labels, share) ** 2)

    errors = Y - expected
    # A group's rows differ in their inputs, and so say more about the noise than one row would.
    n_rows = np.sqrt(n_independent / (share @ share))
    ramps = fit_ramps(X, expected, np.abs(errors), share, n_rows)
    errors /= relative_size(ramps, X, expected)
    unit = share @ np.abs(errors)  # Squares in the units of y could overflow.
    errors /= np.where(unit > 0, unit, 1.0)
    spread = np.sqrt(share @ errors**2)
    errors /= np.where(spread > 0, spread, 1.0)

    # Student's t has wider tails than the normal, by this factor at the 90% interval's end.
    freedom = max(n_independent - 1, 1.0)
    widening = stdtrit(freedom, 0.95) / ndtri(0.95)
    n_tuned = min(n_tuned, _MOST_TUNED) + int(np.count_nonzero(ramps["coef"], axis=0).max())
    optimism = 1 + min(n_tuned / n_rows, 0.5)
    origin, stretch, landmarks, reach = _outline(X, labels)
    return Noise(
        ramps=ramps,
        level=unit * spread * widening * optimism,
        scores=_SCORES.copy(),
        quantiles=_quantiles(errors, share, freedom) / widening,
        origin=origin,
        stretch=stretch,
        landmarks=landmarks,
        reach=reach,
        # That of a plane which spans the range of y across the cube.
        slope=np.ptp(Y, axis=0) / np.sqrt(np.count_nonzero(stretch) or 1),
    )


def even_noise(std: Floats, n_features: int) -> Noise:
    """Return normal noise that is the same everywhere, with one ``std`` for each output."""
    return Noise(
        ramps=no_ramps(len(std)),
        level=std,
        scores=_SCORES.copy(),
        quantiles=np.tile(_SCORES[:, None], (2, 1, len(std))),
        origin=np.zeros(n_features),
        stretch=np.zeros(n_features),
        landmarks=np.zeros((1, n_features)),
        reach=0.0,
        slope=np.zeros(len(std)),
    )


def noise_std(noise: Noise, X: Floats, predictions: Floats) -> Floats:
    """Return the standard deviation of a new observation about each prediction."""
    local = noise["level"] * relative_size(noise["ramps"], X, predictions)
    std: Floats = np.hypot(local, noise["slope"] * _remoteness(noise, X)[:, None])
    return std


def noise_quantiles(noise: Noise, coverage: float) -> tuple[Floats, Floats]:
    """Return each output's interval about the prediction, in multiples of `noise_std`."""
    scores, score = noise["scores"], -ndtri((1 - coverage) / 2)
    beyond_table = max(score / scores[-1], 1.0)
    below, above = (
        beyond_table * np.array([np.interp(score, scores, output) for output in side.T])
        for side in noise["quantiles"]
    )
    return -below, above


def _quantiles(errors: Floats, share: Floats, freedom: float) -> Floats:
    """Return how far below and above zero the errors reach, at each of `_SCORES`."""
    beyond = ndtr(-_SCORES)
    student, n_beyond = -stdtrit(freedom, beyond), freedom * beyond
    table = np.empty((2, len(_SCORES), errors.shape[1]))
    for output, values in enumerate(errors.T):
        order = np.argsort(values)
        # The ith of n errors has a share i / (n + 1) of new ones below it.
        below = 0.5 + (np.cumsum(share[order]) - share[order] / 2 - 0.5) * (1 - 1 / (freedom + 2))
        own = np.interp([beyond, 1 - beyond], below, values[order]) * [[-1], [1]]
        blend = student + (own - student) * n_beyond / (n_beyond + _FEW_BEYOND)
        table[..., output] = np.maximum(own, blend)
    table[:, 0] = 0.0  # An interval always holds the prediction.
    return np.maximum.accumulate(table, axis=1)


def _outline(X: Floats, labels: Ints) -> tuple[Floats, Floats, Floats, float]:
    """Return a map of X onto the unit cube, some rows in it, and the widest gap among those."""
    origin, width = X.min(axis=0), np.ptp(X, axis=0)
    stretch = 1 / np.where(width > 0, width, np.inf)
    kept = spread_rows(len(X), _N_LANDMARKS)
    landmarks = (X[kept] - origin) * stretch
    squares = Distances(landmarks)(landmarks)
    squares[labels[kept, None] == labels[kept]] = np.inf
    # A lone wild row must not make every gap look small.
    gap = np.sort(squares.min(axis=1))[len(kept) * 98 // 100]
    return origin, stretch, landmarks, float(np.sqrt(max(gap, 0)))


def _remoteness(noise: Noise, X: Floats) -> Floats:
    """Return how far each row lies outside the training rows, in ranges of the inputs."""
    remoteness, to_landmarks = np.empty(len(X)), Distances(noise["landmarks"])
    for rows in row_blocks(len(X), sum(noise["landmarks"].shape)):
        Z = ((X[rows] - noise["origin"]) * noise["stretch"]).clip(-FARTHEST, FARTHEST)
        nearest = np.sqrt(np.maximum(to_landmarks(Z).min(axis=1), 0))
        outside = np.linalg.norm(Z - Z.clip(0, 1), axis=1)
        remoteness[rows] = np.maximum(nearest - noise["reach"], outside)
    return remoteness
