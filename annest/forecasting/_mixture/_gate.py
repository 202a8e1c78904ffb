"""The gate: a small network that blends the experts, and sets quantiles around the blend.

One layer, shared by all experts, sums each up as a short vector. A trunk reads all of them with
the series' own features, and says what kind of expert it wants. Each expert's weight is how well
it matches. A head then turns the blend's spread into the gaps between quantiles.

The gradients are written out, so that the same code trains the prior and tunes it to a task.
"""

from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from annest._types import Floats, Ints
from annest.forecasting._mixture._features import Features

type Weights = dict[str, Floats]

#: The quantiles that the gate gives. `interpolate` finds any others.
LEVELS = np.array([0.002, 0.01, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 0.998])
MEDIAN = len(LEVELS) // 2
#: Sums the gaps outwards from the median, so that quantiles cannot cross: gaps x levels.
_ORDER = np.arange(len(LEVELS))
_GAPS = _ORDER[:-1, None]
OUTWARDS = ((_GAPS < _ORDER) * 1.0 - (_GAPS < MEDIAN)).astype(np.float32)
#: A head that says nothing gives the gaps of a normal distribution.
NORMAL_GAPS = np.diff(ndtri(LEVELS)).astype(np.float32)
#: A tail's pinball loss is small by nature, and is weighted up so that it is learned too.
LEVEL_WEIGHTS = ((4 * LEVELS * (1 - LEVELS)) ** -0.3 / len(LEVELS)).astype(np.float32)
#: Losses beyond this many usual errors count by their logarithm, as they may be glitches.
ROBUST = 10.0


class Samples(NamedTuple):
    """Forecasts to learn from. The first three fields are those of `Features`."""

    of_experts: Floats
    of_series: Floats
    forecasts: Floats
    #: What happened, and the least that could have, in the same units as the forecasts.
    actual: Floats
    floor: Floats
    importance: Floats

    def take(self, which: Ints | slice) -> Samples:
        """Return some of the samples."""
        return Samples(*(field[which] for field in self))


def load_prior() -> Weights:
    """Read the weights that examples/forecast_prior/train.py learned from synthetic series."""
    with (files(__package__) / "prior.npz").open("rb") as file:
        return {name: array.astype(np.float32) for name, array in np.load(file).items()}


def widened(weights: Weights, factor: float) -> Weights:
    """Return weights whose quantiles lie ``factor`` times as far from the median."""
    return weights | {"gaps bias": weights["gaps bias"] + np.float32(np.log(factor))}


class Pass:
    """One pass of the gate over some queries, which keeps what its gradient needs.

    Attributes
    ----------
    shares : ndarray of shape (n_queries, n_experts)
        The experts' weights in the blend.
    quantiles : ndarray of shape (n_queries, n_levels)
        The forecasts at `LEVELS`, in the units of the features.
    """

    def __init__(self, weights: Weights, features: Features | Samples) -> None:
        self.weights, self.features = weights, features
        self.inputs: dict[str, Floats] = {}
        of_experts, of_series, forecasts = features[:3]
        n_experts = forecasts.shape[1]

        context = self._dense("context", of_series)
        experts = weights["expert"] @ of_experts
        experts += weights["identity"]
        experts += context[:, :, None]
        self.experts = np.maximum(experts, 0, out=experts)  # Queries x units x experts.

        pooled = experts @ np.full(n_experts, 1 / n_experts, dtype=np.float32)
        # The trunk also sees every expert's position and overall loss directly.
        direct = [0.5 * of_experts[:, 0], 0.5 * of_experts[:, 7]]
        hidden = np.maximum(self._dense("first", np.hstack([pooled, of_series, *direct])), 0)
        trunk = np.maximum(self._dense("second", hidden), 0)

        # Two scores for each expert: one for its share, and one to push the blend past it or away.
        self.wanted = self._dense("wanted", trunk).reshape(len(trunk), 2, -1)
        scores = self.wanted @ experts
        logits = scores[:, 0] + self._dense("favoured", trunk)
        self.push = scores[:, 1] / n_experts
        if isinstance(features, Features):
            # A network is never exact. Where an expert has been, as on a straight line, it decides.
            logits += 100 * features.is_exact
            self.push[features.is_exact.any(axis=1)] = 0
        shares = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
        self.shares = shares / shares.sum(axis=1, keepdims=True)
        median = self.blend(forecasts)

        # The head reads the blend, but its loss does not steer the shares through these.
        apart = forecasts - median[:, None]
        spread = np.vecdot(self.shares, np.abs(apart))
        skew = np.vecdot(self.shares, apart * np.abs(apart))
        shape = np.stack([np.arcsinh(median), np.log(spread + 0.03), np.arcsinh(skew) / 2], axis=1)
        chosen = np.matvec(experts, self.shares)
        head = np.maximum(self._dense("head", np.hstack([trunk, chosen, shape])), 0)
        self.gaps = NORMAL_GAPS * np.exp(np.clip(self._dense("gaps", head), -12, 6))
        self.quantiles = median[:, None] + self.gaps @ OUTWARDS

    def blend(self, forecasts: Floats, which: Ints | slice = slice(None)) -> Floats:
        """Return the median that the weights of the queries ``which`` give to these forecasts."""
        pushed = np.vecdot(self.push[which], np.arcsinh(forecasts))
        return np.asarray(np.vecdot(self.shares[which], forecasts) + pushed)

    def gradient(self, of_quantiles: Floats) -> Weights:
        """Carry a loss's gradient from the quantiles back to the weights."""
        found: Weights = {}
        of_experts, _, forecasts = self.features[:3]
        n_units, n_experts = self.experts.shape[1:]

        def back(name: str, of_output: Floats) -> Floats:
            found[name] = self.inputs[name].T @ of_output
            found[f"{name} bias"] = of_output.sum(axis=0)
            return np.asarray(of_output @ self.weights[name].T)

        of_head = back("gaps", of_quantiles @ OUTWARDS.T * self.gaps) * (self.inputs["gaps"] > 0)
        of_trunk, of_chosen = np.hsplit(back("head", of_head)[:, :-3], [-n_units])
        of_median = of_quantiles.sum(axis=1, keepdims=True)
        of_shares = of_median * forecasts + np.vecmat(of_chosen, self.experts)
        of_logits = self.shares * (of_shares - np.vecdot(self.shares, of_shares)[:, None])
        of_scores = np.stack([of_logits, of_median * np.arcsinh(forecasts) / n_experts], axis=1)
        of_wanted = (of_scores @ self.experts.mT).reshape(len(forecasts), -1)
        of_trunk = of_trunk + back("wanted", of_wanted) + back("favoured", of_logits)
        of_hidden = back("second", of_trunk * (self.inputs["wanted"] > 0))
        of_pooled = back("first", of_hidden * (self.inputs["second"] > 0))[:, :n_units]

        # The experts' vectors were used four times: in two scores, the blend and the pool.
        uses = np.hstack([self.wanted, of_chosen[:, None], of_pooled[:, None]])
        even = np.full_like(self.shares, 1 / n_experts)
        of_units = uses.mT @ np.hstack([of_scores, self.shares[:, None], even[:, None]])
        of_units *= self.experts > 0
        found["expert"] = (of_units @ of_experts.mT).sum(axis=0)
        found["identity"] = of_units.sum(axis=0)
        back("context", of_units @ np.ones(n_experts, dtype=np.float32))
        return found

    def _dense(self, name: str, inputs: Floats) -> Floats:
        self.inputs[name] = inputs
        return np.asarray(inputs @ self.weights[name] + self.weights[f"{name} bias"])


def pinball(quantiles: Floats, samples: Samples) -> tuple[Floats, Floats]:
    """Return each sample's loss, and its gradient in the quantiles."""
    miss = samples.actual[:, None] - np.maximum(quantiles, samples.floor[:, None])
    slope = (LEVELS.astype(np.float32) - (miss < 0)) * LEVEL_WEIGHTS * (miss != 0)
    slope *= 2 * samples.importance[:, None]
    loss = np.vecdot(slope, miss)
    return ROBUST * np.log1p(loss / ROBUST), -slope / (1 + loss[:, None] / ROBUST)


def descend(
    weights: Weights, batches: Iterator[Samples], rates: Floats, decay: float = 0.0
) -> Iterator[Weights]:
    """Take a step of AdamW (Loshchilov and Hutter) for each rate, and yield the new weights."""
    mean = {name: np.zeros_like(array) for name, array in weights.items()}
    square = {name: np.zeros_like(array) for name, array in weights.items()}
    for step, (rate, batch) in enumerate(zip(rates.tolist(), batches, strict=False), start=1):
        forward = Pass(weights, batch)
        gradient = forward.gradient(pinball(forward.quantiles, batch)[1] / len(batch.actual))
        norm = sum(float(np.vdot(part, part)) for part in gradient.values()) ** 0.5
        unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights = dict(weights)
        for name, part in gradient.items():
            # The tiny term keeps the moments of unused weights from becoming slow subnormals.
            part = part / max(norm, 1.0) + 1e-15
            mean[name] += 0.1 * (part - mean[name])
            square[name] += 0.01 * (part * part - square[name])
            move = unbiased * mean[name] / (np.sqrt(square[name]) + 1e-8)
            weights[name] = (1 - rate * decay) * weights[name] - move
        yield weights


def interpolate(quantiles: Floats, levels: Floats) -> Floats:
    """Read any ``levels`` off quantiles at `LEVELS`, along the last axis of both.

    The curve is straight against the logit of the level, so the far tails are exponential.
    """
    knots, wanted = logit(LEVELS), logit(levels)
    below = np.searchsorted(knots[1:-1], wanted, side="right")
    low, high = (np.take_along_axis(quantiles, below + up, axis=-1) for up in (0, 1))
    return np.asarray(low + (high - low) * ((wanted - knots[below]) / np.diff(knots)[below]))
