"""Checks of what callers pass, with errors that name the parameter or cell to change."""

import warnings
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from annest._types import Floats

#: The most working memory that one fit may ask for, beyond copies of the data.
MAX_BYTES = 4 * 2**30


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the caller's own line, however deep in annest it arises."""
    warnings.warn(message, category, skip_file_prefixes=(str(Path(__file__).parent),))


def is_auto(value: object) -> bool:
    """Tell whether a parameter is ``"auto"``; safe on arrays, which ``==`` is not."""
    return isinstance(value, str) and value == "auto"


def check_integer(name: str, value: Any, *, at_least: int = 1) -> int:
    """Return ``value`` if it is a whole number of ``at_least`` or more."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise ValueError(f"{name} must be an integer of at least {at_least}, got {value!r}.")
    return int(value)


def check_number(
    name: str,
    value: Any,
    *,
    above: float = -np.inf,
    at_least: float = -np.inf,
    below: float = np.inf,
    at_most: float = np.inf,
) -> float:
    """Return ``value`` if it is a finite number within the bounds."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if above < number < below and at_least <= number <= at_most:
            return number
    bounds = {"above": above, "of at least": at_least, "below": below, "of at most": at_most}
    wanted = " and".join(f" {word} {at:g}" for word, at in bounds.items() if np.isfinite(at))
    raise ValueError(f"{name} must be a finite number{wanted}, got {value!r}.")


def check_option(name: str, value: object, options: Collection[object]) -> None:
    """Refuse a ``value`` that is none of ``options``."""
    if not (np.isscalar(value) or value is None) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_finite(name: str, values: Floats, columns: Sequence[Any] | None = None) -> None:
    """Refuse NaN and infinity, naming the first cell that holds one."""
    finite = np.isfinite(values)
    if finite.all():
        return
    cell = np.unravel_index(np.argmin(finite), values.shape)
    where = f"row {cell[0]}"
    if values.ndim == 2:
        where += f", column {cell[1] if columns is None else repr(columns[int(cell[1])])}"
    kind = "NaN" if np.isnan(values[cell]) else "infinity"
    raise ValueError(f"Input {name} contains {kind} at {where}. Fill it in or drop the row.")


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return one finite, non-negative weight per row; ones if there are none."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = np.asarray(sample_weight, dtype=np.float64)
    if weight.ndim == 0:
        weight = np.full(n_rows, weight)
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weight.shape}.")
    check_finite("sample_weight", weight)
    if weight.min() < 0:
        raise ValueError(f"sample_weight is negative at row {weight.argmin()}.")
    if not weight.any():
        raise ValueError("sample_weight is zero for every row: at least one must be non-zero.")
    return weight


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse work that needs more than `MAX_BYTES`, before anything is allocated."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{what} would need {n_bytes / 2**30:,.1f} GiB, over the limit of "
            f"{MAX_BYTES / 2**30:g} GiB. {remedy}"
        )
