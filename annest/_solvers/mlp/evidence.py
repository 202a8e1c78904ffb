"""Bayesian regularisation: penalties and noise that maximise the evidence (MacKay, 1992).

Each group of weights has a Gaussian prior, and its penalty is the noise variance over the prior
variance. With γ the number of a group's weights that the data determine, the evidence is
stationary where the prior variance is |w|² / γ and the noise is the squared error over (n - γ).

The groups are each layer's biases, each later layer's weights, and each input's weights, so that
a useless input fades out. Hyperpriors enter as imaginary weights of the expected size. Variances
are in units of the variance of y.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annest._solvers.mlp.descent import Descent, NormalEquations
from annest._solvers.mlp.network import Layout
from annest._types import Floats

# A network that first expects much noise is smoothed flat before it has found any structure.
# The more rows per input, the less it can overfit meanwhile, and the lower it may start.
_FIRST_NOISE, _FEW_ROWS_PER_INPUT = 0.015, 25
# Without a floor, exact data would end all regularisation.
_MIN_NOISE = 1e-10
# Errors far below a thousandth of y's spread are not worth more steps or a larger network.
NEGLIGIBLE = 1e-6
# The prior variance of an output's bias, which should be free.
_FREE = 100.0
# How many imaginary weights of the typical input's size each input has.
_INPUT_POOLING = 3.0
# With more noise than this, output weights are held to their expected size.
_NOISY = 0.05
# Kim and Gu (2004) count each degree of freedom 1.4 times, to stop GCV from undersmoothing.
_GCV_INFLATION = 1.4
# With this many rows, the evidence and GCV have an equal say in a network's risk.
_EQUAL_SAY = 150


@dataclass(frozen=True)
class Hyperparameters:
    """The prior variance of each source's weights, and the noise variance of each output."""

    variance: Floats
    noise: Floats
    n_determined: float = 0.0

    @classmethod
    def initial(cls, layout: Layout, n_rows: float) -> Hyperparameters:
        """Return the hyperparameters to start from."""
        noise = _FIRST_NOISE * min(1.0, _FEW_ROWS_PER_INPUT * layout.sizes[0] / n_rows)
        return cls(_expected_variance(layout), np.full(layout.sizes[-1], noise))

    @cached_property
    def typical_noise(self) -> float:
        """The noise of an output whose weight is one."""
        return float(np.exp(np.log(self._bounded_noise).mean()))

    @property
    def penalty(self) -> Floats:
        """The penalty on each source's weights."""
        return self.typical_noise / self.variance

    @property
    def _bounded_noise(self) -> Floats:
        # An exact or constant output may outweigh the rest only so far.
        bounded: Floats = np.maximum(self.noise, 1e-4 * self.noise.max())
        return bounded

    @property
    def output_weight(self) -> Floats:
        """The weight of each output's squared error."""
        return self.typical_noise / self._bounded_noise


def revise(
    hyper: Hyperparameters, descent: Descent, equations: NormalEquations
) -> tuple[Hyperparameters, float] | None:
    """Return better hyperparameters, and the present network's risk; None if rounding forbids it.

    The risk stands for a test error, up to a factor that is the same for all networks. It blends
    the evidence, which is steady on few rows but charges too much for weights when rows are many,
    with generalised cross-validation, which is the other way round.
    """
    found = equations.determined(hyper.penalty)
    if found is None:
        return None
    counts, log_volume = np.maximum(found[0], 0.0), found[1]
    point, layout = descent.point, equations.layout
    n_rows, n_outputs = point.problem.data.n_rows, layout.sizes[-1]
    squares = np.bincount(layout.source, point.weights**2)

    variance = _layer_variances(layout, squares, counts, hyper.typical_noise)
    inputs, hyperprior = slice(layout.sizes[0]), 0.0
    if layout.sizes[1] > 1:  # With one unit, an input has one weight: too few to judge it by.
        before = hyper.variance[inputs]
        variance[inputs] = _input_variances(before, squares[inputs], counts[inputs])
        hyperprior = _log_hyperprior(before, counts[inputs])
    used = float(counts.sum()) / n_outputs
    noise = np.maximum(point.squared_error / max(n_rows - used, 1.0), _MIN_NOISE)

    n_residuals = n_rows * n_outputs
    misfit = descent.objective(point) / n_residuals + NEGLIGIBLE
    by_evidence = np.log(misfit) + (log_volume - 2 * hyperprior) / n_residuals
    spare = max(1 - _GCV_INFLATION * used / n_rows, 0.01)
    by_gcv = np.log(point.squared_error / n_rows + NEGLIGIBLE).mean() - 2 * np.log(spare)
    risk = np.exp(by_evidence + _say_of_gcv(n_rows) * (by_gcv - by_evidence))
    return Hyperparameters(variance, noise, float(counts.sum())), float(risk)


def committee_risk(risk: float, hyper: Hyperparameters, n_rows: float) -> float:
    """Return the risk of a committee of networks like one, each from another start.

    Averaging removes the variance that comes from the start, taken to be one of the 2.8 parts
    that GCV charges for each determined weight.
    """
    used = hyper.n_determined / len(hyper.noise)
    return float(risk * np.exp(-_say_of_gcv(n_rows) * used / n_rows))


def _say_of_gcv(n_rows: float) -> float:
    return n_rows / (n_rows + _EQUAL_SAY)


def _expected_variance(layout: Layout) -> Floats:
    """Return prior variances that keep tanh units and the outputs of order one."""
    variance = np.ones(layout.source_spans[-1].stop)
    for depth, span in enumerate(layout.source_spans):
        variance[span.start : span.stop - 1] = (4.0 if depth else 1.0) / layout.sizes[depth]
    if layout.sizes[1:-1] == (1,):  # A lone unit is expected to stay in its straight middle part.
        variance[layout.source_spans[0]] /= 100
        variance[layout.source_spans[1]] *= 25
    variance[-1] = _FREE
    return variance


def _layer_variances(layout: Layout, squares: Floats, counts: Floats, noise: float) -> Floats:
    """Return one prior variance for each layer's weights, and one for its biases."""
    expected = _expected_variance(layout)
    variance = np.empty_like(expected)
    for span in layout.source_spans:
        for group in (slice(span.start, span.stop - 1), slice(span.stop - 1, span.stop)):
            variance[group] = (squares[group].sum() + expected[group]) / (counts[group].sum() + 1)
    # Left free, output weights grow huge and cancel, and unless the data are precise the network
    # runs wild between the rows. A lone unit has nothing to cancel.
    if layout.sizes[-2] > 1:
        output = layout.source_spans[-1]
        variance[output] = np.minimum(variance[output], max(1.0, _NOISY / noise) * expected[output])
    variance[-1] = _FREE
    return variance


def _input_variances(before: Floats, squares: Floats, counts: Floats) -> Floats:
    """Return a prior variance per input, each drawn toward their harmonic mean."""
    variance = before
    for _ in range(3):
        typical = 1 / np.mean(1 / variance)
        variance = (squares + _INPUT_POOLING * typical) / (counts + _INPUT_POOLING)
    # Their common level is set as for one group, which pooling alone would be slow to reach.
    level = (np.sum(squares / variance) + 1 / variance.sum()) / (counts.sum() + 1)
    bounded: Floats = np.maximum(level * variance, 1e-12)
    return bounded


def _log_hyperprior(variance: Floats, counts: Floats) -> float:
    """Return what the evidence loses by giving each input a variance of its own."""
    spread = np.log(variance * np.mean(1 / variance)).sum()
    return float(-_INPUT_POOLING * spread - np.log1p(counts / _INPUT_POOLING).sum()) / 2
