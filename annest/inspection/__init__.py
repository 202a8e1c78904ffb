"""See a fitted regressor's errors, ask what drives it, and find its best inputs."""

from annest.inspection._optimize import Suggestions, optimize_inputs
from annest.inspection._outside import is_outside
from annest.inspection._plot_fit import plot_fit
from annest.inspection._sensitivity import Sensitivity, sensitivity

__all__ = ["Sensitivity", "Suggestions", "is_outside", "optimize_inputs", "plot_fit", "sensitivity"]
