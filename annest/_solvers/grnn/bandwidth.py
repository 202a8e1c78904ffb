"""Bandwidths for a Gaussian-weighted mean, by leave-one-out error and its exact gradient.

With z the rows in bandwidths, p_ij the share of row j in the leave-one-out mean m_i of row i, and
θ_k the logarithm of bandwidth k,

    ∂m_i/∂θ_k = Σ_j p_ij (y_j - m_i) (z_ik - z_jk)².

Expanding the square turns the sum into matrix products, so the gradient in all the bandwidths
costs less than the error itself.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from annest._solvers.blocks import Tick, no_tick, row_blocks
from annest._solvers.grnn.kernel_mean import LeftOut, exponentiate, exponents, make_keys, with_ones
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.weights import shares
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints

#: Bandwidths stay between these, in standard deviations: nearest neighbour, and input ignored.
_NARROWEST, WIDEST = 1e-4, 1e3

# At most this many rows are left out in turn, and predicted from at most this many.
_MAX_LEFT_OUT, _MAX_ROWS = 2_000, 10_000
# Most of the search is done on this many, and only its last steps on all.
_ROUGH_LEFT_OUT = 250
# Up to this many pairs, float64 is cheap enough, and keeps the search repeatable to rounding.
_FEW_PAIRS = 600**2
# Within this many bandwidths of the origin, float32 gives the exponents to about 1e-4.
_COMPACT = 40.0
# On few rows, many bandwidths can fit the noise of the leave-one-out error itself. So an input in
# full use must lower the log error by this much over the number of rows, and log
# bandwidths have this prior spread about their mean.
_DIMENSION_COST, _PRIOR_SPREAD = 10.0, 3.0
# An error below this share of the target's variance is as good as none.
_NO_ERROR = 1e-10


@dataclass(frozen=True)
class LeaveOneOut:
    """The weighted mean squared error of predicting each of the rows ``left_out`` from the rest.

    Rows that share one of the ``groups`` do not see each other.
    """

    X: Floats
    Y: Floats
    weight: Floats
    left_out: Ints
    groups: Ints | None = None
    tick: Tick = no_tick

    @property
    def n_independent(self) -> float:
        """How many rows the error is worth: with groups, between their number and the rows'."""
        if self.groups is None:
            return len(self.left_out)
        return float(np.sqrt(len(self.left_out) * len(np.unique(self.groups[self.left_out]))))

    def error(self, log_bandwidth: Floats) -> tuple[float, Floats]:
        """Return the error, summed over outputs, and its gradient."""
        dtype = np.float64 if len(self.X) ** 2 <= _FEW_PAIRS else np.float32
        Z = self.X * np.exp(-log_bandwidth)
        keys, queries = make_keys(Z, self.weight), with_ones(Z[self.left_out])
        # The rounding of the exponents grows with the rows' squared length.
        exact = dtype if -2 * keys[-1].min() < _COMPACT**2 else np.float64
        keys = keys.astype(exact, copy=False)
        asked: Floats = queries.astype(exact, copy=False)
        values = with_ones(self.Y, dtype)
        powers = np.hstack([Z, Z**2]).astype(dtype)
        share = shares(self.weight[self.left_out])
        squares, pulls = np.empty(len(queries)), np.empty((len(queries), powers.shape[1]))
        for block in row_blocks(len(queries), len(Z), max(2**15, 16 * len(Z))):
            own = self.left_out[block]
            tile = exponents(asked[block], keys, LeftOut.of(own, self.groups))
            tile -= tile.max(axis=1, keepdims=True)
            tile = exponentiate(tile, dtype)
            sums = tile @ values
            means = sums[:, :-1] / sums[:, -1:]
            miss = means - self.Y[own]
            squares[block] = np.einsum("ij,ij->i", miss, miss)
            # The tile becomes p_ij miss_i·(y_j - m_i), whose rows sum to zero: z_ik² drops out.
            lever = np.column_stack([miss, -np.einsum("ij,ij->i", miss, means)]) / sums[:, -1:]
            tile *= lever.astype(dtype) @ values.T
            pulls[block] = tile @ powers
        self.tick()
        linear, quadratic = np.hsplit(pulls, 2)
        return float(share @ squares), 2 * share @ (quadratic - 2 * queries[:, :-1] * linear)


def choose_bandwidths(rows: Rows, *, isotropic: bool, tick: Tick = no_tick) -> Floats:
    """Return a bandwidth per column of X. X and Y are centred, with a spread of about one."""
    n_rows, n_features = rows.X.shape
    kept = rows.take(spread_rows(n_rows, _MAX_ROWS))
    rough, problem = (
        LeaveOneOut(kept.X, kept.Y, kept.weight, spread_rows(len(kept.X), most), kept.group, tick)
        for most in (_ROUGH_LEFT_OUT, _MAX_LEFT_OUT)
    )

    with np.errstate(under="ignore"):
        log_bandwidth = _search(rough, 1 if isotropic else n_features)
        if len(problem.left_out) > len(rough.left_out):
            log_bandwidth = _descend(problem, log_bandwidth, max_calls=15)
    bandwidth = np.broadcast_to(np.exp(log_bandwidth), n_features)
    # The best bandwidth shrinks as n^(-1/(4 + d)) in d dimensions.
    active = _dimensions(bandwidth)
    rate = (active.mean() if isotropic else active) / (4 + active.sum())
    narrowed: Floats = bandwidth * (len(kept.X) / n_rows) ** rate
    return narrowed


def _dimensions(bandwidth: Floats) -> Floats:
    """Return how far each input is in use: 1 with a narrow bandwidth, 0 with a wide one."""
    return 1 / (1 + bandwidth**2)


def _search(problem: LeaveOneOut, size: int) -> Floats:
    """Return ``size`` log bandwidths, keeping clear of the plateau of very narrow ones.

    There only the nearest row counts, the error is level, and no slope leads back.
    """
    typical_distance = 0.5 * np.log(problem.X.shape[1])
    grid = typical_distance + np.log(2) * np.arange(1, -7, -1)

    def best(points: list[Floats]) -> Floats:
        """Return the first of the points that is about as good as any."""
        errors = np.array([problem.error(point)[0] for point in points])
        return points[np.argmax(errors <= 1.02 * errors.min() + _NO_ERROR)]

    common = best([np.full(size, level) for level in grid])
    if size == 1:
        return _descend(problem, common)
    # The best common bandwidth may lie on the plateau, so the descent starts from a wide one.
    found = _descend(problem, np.maximum(common, typical_distance - 1))
    # It can also overshoot onto the plateau, while useless inputs still blur the picture.
    again = best([found, *(np.maximum(found, at) for at in grid if at > found.min()), common])
    return found if again is found else _descend(problem, again)


def _descend(problem: LeaveOneOut, start: Floats, max_calls: int = 40) -> Floats:
    """Minimise the log error, plus a penalty that fades as rows are added."""
    # One common bandwidth has no room to overfit.
    strength = 1 / problem.n_independent if len(start) > 1 else 0.0

    def objective(log_bandwidth: Floats) -> tuple[float, Floats]:
        error, gradient = problem.error(log_bandwidth)
        error += _NO_ERROR
        gradient = gradient.reshape(len(start), -1).sum(axis=1)
        active = _dimensions(np.exp(log_bandwidth))
        apart = (log_bandwidth - log_bandwidth.mean()) / _PRIOR_SPREAD
        penalty = _DIMENSION_COST * active.sum() + apart @ apart
        slope = 2 * apart / _PRIOR_SPREAD - 2 * _DIMENSION_COST * active * (1 - active)
        return np.log(error) + strength * penalty, gradient / error + strength * slope

    bounds = [(np.log(_NARROWEST), np.log(WIDEST))] * len(start)
    options = {"maxfun": max_calls, "ftol": 1e-4, "gtol": 1e-3}
    found: Floats = minimize(objective, start, jac=True, bounds=bounds, options=options).x
    return found
