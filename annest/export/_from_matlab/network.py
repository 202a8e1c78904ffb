"""Fold the steps of a MATLAB network into the weights of an `LMMLPRegressor`."""

import re
from os import PathLike
from pathlib import Path

import numpy as np

from annest._checks import check_integer, check_memory
from annest._types import Floats
from annest.export._from_matlab.helpers import ACTIVATIONS, Call
from annest.export._from_matlab.syntax import read_functions
from annest.export._from_matlab.trace import Weighted, trace
from annest.regressors import LMMLPRegressor

# The help text gives the input's size as "13xQ" or "Qx13", in whatever language.
_INPUT_SIZE = re.compile(r"(?:x1?|X\{1,ts\}) ?=.{0,40}?(?:(\d+)xQ|Qx(\d+))")
# A regressor has one activation. In each pair (f, g), f(z) = gain g(gain z) + shift.
_STAND_INS = {("tanh", "logistic"): (2.0, -1.0), ("logistic", "tanh"): (0.5, 0.5)}


def from_matlab(path: str | PathLike[str], *, n_inputs: int | None = None) -> LMMLPRegressor:
    """Read a trained network from a file that MATLAB's ``genFunction`` wrote.

    The file is parsed, never run. Hidden layers may be ``tansig``, ``logsig`` or linear, and the
    output layer is linear. ``mapminmax``, ``mapstd`` and ``removeconstantrows`` are folded into
    the weights.

    Parameters
    ----------
    path : str or path
        The ``.m`` file.
    n_inputs : int, default=None
        How many inputs callers pass. It is needed only if the network drops its last inputs as
        constant, and the file has lost the comment that gives their number.

    Returns
    -------
    LMMLPRegressor
        A fitted model. It takes a row per sample, with every input that MATLAB was given.

    Raises
    ------
    ValueError
        If the file is incomplete or holds any other kind of network. The message says which.
    """
    text = Path(path).read_text("utf-8-sig", errors="replace")  # Only comments are not ASCII.
    if n_inputs is not None:
        n_inputs = check_integer("n_inputs", n_inputs)
    try:
        steps = trace(read_functions(text))
        match steps:
            case [Call("removeconstantrows_apply", [keep]), *rest]:
                if n_inputs is None and (size := _INPUT_SIZE.search(text)):
                    n_inputs = int(size[1] or size[2])
                coefs, intercepts, activation = _fold(rest)
                coefs[0] = _with_dropped_inputs(coefs[0], keep, n_inputs)
            case _:
                coefs, intercepts, activation = _fold(steps)
        if n_inputs not in (None, len(coefs[0])):
            raise ValueError(f"the network has {len(coefs[0])} inputs, not n_inputs={n_inputs}")
        return LMMLPRegressor.from_weights(coefs, intercepts, activation)
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from None


@np.errstate(all="ignore")  # A gain of zero gives weights that from_weights refuses.
def _fold(steps: list[Weighted | Call]) -> tuple[list[Floats], list[Floats], str]:
    """Return coefs, intercepts and one activation for all the hidden layers.

    Everything between two activations is linear, and is gathered into ``x @ coef + intercept``.
    """
    activations = [ACTIVATIONS[step.name] for step in steps if step.name in ACTIVATIONS]
    layers = [step for step in steps if isinstance(step, Weighted)]
    if not (layers and activations):
        raise ValueError("the network has no tansig or logsig layer, so it is a linear model")
    coefs, intercepts = [], []
    # Until it meets a matrix, coef is a vector that stands for a diagonal one.
    coef, intercept = np.ones(layers[0].matrix.shape[1]), np.zeros(layers[0].matrix.shape[1])
    for step in steps:
        match step:
            case Weighted(name, matrix, bias):
                if matrix.shape[1] != len(intercept):
                    raise ValueError(
                        f"{name} has {matrix.shape[1]} columns for {len(intercept)} units"
                    )
                coef = coef[:, None] * matrix.T if coef.ndim == 1 else coef @ matrix.T
                intercept = matrix @ intercept + bias
            case Call(name) if name in ACTIVATIONS:
                if coef.ndim == 1:
                    raise ValueError(f"it calls {name} on values that passed through no weights")
                gain, shift = _STAND_INS.get((ACTIVATIONS[name], activations[0]), (1.0, 0.0))
                coefs.append(gain * coef)
                intercepts.append(gain * intercept)
                coef, intercept = np.full(len(intercept), gain), np.full(len(intercept), shift)
            case Call(name, [offset, gains, level]):
                if {len(offset), len(gains)} != {len(intercept)} or len(level) != 1:
                    raise ValueError(f"the settings of {name} are not for {len(intercept)} values")
                if name.endswith("reverse"):
                    offset, gains, level = level, 1 / gains, offset
                coef, intercept = coef * gains, (intercept - offset) * gains + level
            case Call("removeconstantrows_apply"):
                raise ValueError("removeconstantrows is not the first step on the inputs")
    if coef.ndim == 1:
        squashing = [step.name for step in steps if step.name in ACTIVATIONS][-1]
        raise ValueError(f"the output layer is squashed by {squashing}; it must be linear")
    return [*coefs, coef], [*intercepts, intercept], activations[0]


def _with_dropped_inputs(coef: Floats, keep: Floats, n_inputs: int | None) -> Floats:
    """Give weights of zero to the inputs that ``removeconstantrows`` drops."""
    if len(keep) != len(coef) or np.any(keep % 1) or np.any(np.diff(keep, prepend=0) < 1):
        raise ValueError(f"keep must list {len(coef)} inputs in rising order, counted from 1")
    if n_inputs is None:
        # MATLAB writes this step only if it drops an input. If none is missing, the last was.
        n_inputs = max(int(keep[-1]), len(keep) + 1)
    if n_inputs < keep[-1]:
        raise ValueError(
            f"the network reads input {keep[-1]:.0f}, so n_inputs cannot be {n_inputs}"
        )
    check_memory(8 * n_inputs * coef.shape[1], f"{n_inputs:,} inputs", "Check keep and n_inputs.")
    full = np.zeros((n_inputs, coef.shape[1]))
    full[keep.astype(np.intp) - 1] = coef
    return full
