"""What every export starts from: a model's layers, their constants by name, and its inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from annest._solvers.feedforward import Compress, Dense, Gaussian, Layer, Scale, width
from annest._types import Floats
from annest.regressors import PSOSVR, GRNNRegressor
from annest.regressors._as_layers import as_layers, has_layers

#: The most numbers in source text or a workbook: about 25 MB of text, which compilers and
#: spreadsheets still open in seconds.
MAX_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Description:
    """A fitted model, ready to be written out.

    Attributes
    ----------
    kind : str
        The name of its class.
    layers : list of Layer
        The steps from raw inputs to raw outputs.
    constants : dict of ndarray
        The layers' arrays, under the names that every export uses: ``bias_2`` is layer 2's bias,
        and ``weights_2_1`` its weights on signal 1.
    inputs : list of str
        The inputs' names, which may hold any character.
    """

    kind: str
    layers: list[Layer]
    constants: dict[str, Floats]
    inputs: list[str]

    @property
    def n_outputs(self) -> int:
        """How many outputs the model has."""
        return width(self.layers[-1])


def describe(model: Any, target: str, max_numbers: int = MAX_NUMBERS) -> Description:
    """Describe a fitted regressor, unless it is of another kind or too large for ``target``."""
    kind = type(model).__name__
    if not has_layers(model):
        raise ValueError(
            f"A {kind} cannot be exported. Fit one of LMMLPRegressor, GRNNRegressor, "
            "RBFNetworkRegressor, ELMRegressor and PSOSVR on numeric columns, and export that: "
            "they scale their own inputs. Of a search, export best_estimator_."
        )
    check_is_fitted(model, "x_mean_")
    layers = as_layers(model)
    constants = _constants(layers)
    n_numbers = sum(values.size for values in constants.values())
    if n_numbers > max_numbers:
        raise too_large(model, f"holds {n_numbers:,} numbers, and {target} at most {max_numbers:,}")
    names = getattr(model, "feature_names_in_", [f"x{i}" for i in range(model.n_features_in_)])
    return Description(kind, layers, constants, list(map(str, names)))


def too_large(model: Any, reason: str) -> ValueError:
    """Return the error for a model that a target cannot hold, with the way to a smaller one."""
    remedy = "Fit it with fewer units or inputs, or use LMMLPRegressor(10, n_networks=1)"
    if isinstance(model, GRNNRegressor | PSOSVR):
        remedy = (
            "It keeps its training rows: fit it on fewer, or use RBFNetworkRegressor(100) or "
            "LMMLPRegressor, whose size does not grow with the rows"
        )
    return ValueError(f"The model is too large: this {type(model).__name__} {reason}. {remedy}.")


def _constants(layers: list[Layer]) -> dict[str, Floats]:
    constants: dict[str, Any] = {}
    for k, layer in enumerate(layers, 1):
        match layer:
            case Scale(offset, factor):
                constants |= {f"offset_{k}": offset, f"factor_{k}": factor}
            case Compress(compressed):
                constants[f"compressed_{k}"] = compressed
            case Gaussian(centers):
                constants[f"centers_{k}"] = centers
            case Dense(weights, bias):
                constants |= {f"weights_{k}_{source}": w for source, w in weights.items()}
                constants[f"bias_{k}"] = bias
    return {name: np.asarray(values, dtype=np.float64) for name, values in constants.items()}
