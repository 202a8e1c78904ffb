"""Each of the five regressors as a list of layers that computes what its ``predict`` does."""

import numpy as np

from annest._solvers.feedforward import Compress, Dense, Gaussian, Layer, Scale
from annest._types import Floats
from annest.regressors._elm import ELMRegressor
from annest.regressors._grnn import GRNNRegressor
from annest.regressors._lmmlp import LMMLPRegressor
from annest.regressors._psosvr import PSOSVR
from annest.regressors._rbf_network import RBFNetworkRegressor

type Layered = LMMLPRegressor | GRNNRegressor | RBFNetworkRegressor | ELMRegressor | PSOSVR


def as_layers(model: Layered) -> list[Layer]:
    """Return the layers of a fitted regressor, from raw inputs to raw outputs."""
    match model:
        case LMMLPRegressor():
            return _network(model)
        case GRNNRegressor():
            return _kernel_mean(model)
        case RBFNetworkRegressor():
            return _radial_network(model)
        case ELMRegressor():
            return _random_network(model)
        case PSOSVR():
            return _support_vectors(model)


def has_layers(model: object) -> bool:
    """Tell whether ``model`` is one of the five. A subclass with its own ``predict`` is not."""
    predict = getattr(type(model), "predict", None)
    return any(
        isinstance(model, kind) and predict is kind.predict for kind in Layered.__value__.__args__
    )


def _network(model: LMMLPRegressor) -> list[Layer]:
    activations = [model._activation] * (len(model.coefs_) - 1) + ["identity"]
    parts = zip(model.coefs_, model.intercepts_, activations, strict=True)
    return [
        Dense({k: coef.T}, bias, activation) for k, (coef, bias, activation) in enumerate(parts)
    ]


def _kernel_mean(model: GRNNRegressor) -> list[Layer]:
    # The query's own square cancels in a weighted mean, which leaves a softmax of linear terms.
    targets = model._targets * model._unit
    return [
        _then(_standardised(model), model._origin, model._stretch),
        Dense({1: model._keys[:-1].T}, model._keys[-1], "softmax"),
        _output(model, {2: targets}, model._level),
    ]


def _radial_network(model: RBFNetworkRegressor) -> list[Layer]:
    *layers, last = _compressed(model)
    assert isinstance(last, Scale)
    layers += [_then(last, model._origin, model._stretch), Gaussian(model._centers)]
    return [*layers, _output(model, {len(layers): model.output_coef_}, model.output_intercept_)]


def _random_network(model: ELMRegressor) -> list[Layer]:
    layers = _compressed(model)
    inputs = len(layers)
    layers.append(Dense({inputs: model.hidden_coef_.T}, model.hidden_intercept_, model._activation))
    linear, straight = np.vsplit(model.linear_coef_, [model.n_features_in_])
    coefs, intercept = {inputs + 1: model.output_coef_, inputs: linear}, model.output_intercept_
    if len(straight):
        # Long-tailed inputs also reach the output uncompressed. Signal 1 holds them, measured in
        # knees from their centres.
        tails, straight = model._tails, straight / model._tail_spread[:, None]
        coefs[1] = np.zeros_like(linear)
        coefs[1][tails["columns"]] = straight * tails["knee"][:, None]
        intercept = intercept + tails["centre"] @ straight
    return [*layers, _output(model, coefs, intercept)]


def _support_vectors(model: PSOSVR) -> list[Layer]:
    stretch = np.sqrt(2 * model.best_params_["gamma"]) * model.varying_
    scale, intercept = _then(_standardised(model), 0.0, stretch), np.array([model.intercept_])
    if not len(model.dual_coef_):  # A constant y needs no support vectors.
        return [scale, _output(model, {1: np.zeros((len(stretch), 1))}, intercept)]
    units = Gaussian(model.support_vectors_ * stretch)
    return [scale, units, _output(model, {2: model.dual_coef_[:, None]}, intercept)]


def _standardised(model: Layered) -> Scale:
    return Scale(model.x_mean_, 1 / model.x_scale_)


def _compressed(model: RBFNetworkRegressor | ELMRegressor) -> list[Layer]:
    """Return the layers that standardise the inputs and compress their long tails."""
    tails, n_inputs = model._tails, model.n_features_in_
    if not len(tails["columns"]):
        return [_standardised(model)]
    (centre, mean), (knee, spread) = np.zeros((2, n_inputs)), np.ones((2, n_inputs))
    at = tails["columns"]
    centre[at], knee[at] = tails["centre"], tails["knee"]
    mean[at], spread[at] = tails["mean"], tails["spread"]
    return [
        _then(_standardised(model), centre, 1 / knee),
        Compress(np.isin(np.arange(n_inputs), at)),
        Scale(mean, 1 / spread),
    ]


def _then(first: Scale, offset: Floats | float, factor: Floats) -> Scale:
    """Return one scaling that does the ``first`` and then another."""
    return Scale(first.offset + offset / first.factor, first.factor * factor)


def _output(model: Layered, coefs: dict[int, Floats], intercept: Floats) -> Dense:
    """Return the last layer, given weights onto scaled y with a column per output."""
    weights = {source: (coef * model.y_scale_).T for source, coef in coefs.items()}
    return Dense(weights, intercept * model.y_scale_ + model.y_mean_)
