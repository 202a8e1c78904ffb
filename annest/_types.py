"""Names for the types that recur in annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib import axes, figure

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Seed = int | np.random.RandomState | None

# An alias is evaluated only on demand, so signatures can be read where matplotlib is absent.
type Axes = axes.Axes
type Figure = figure.Figure
