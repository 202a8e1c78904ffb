"""Sweeps over the size of the training set, and comparisons of models."""

from annest.model_selection._compare import compare_models
from annest.model_selection._comparison import Comparison
from annest.model_selection._power_law import PowerLaw
from annest.model_selection._rules import TrainingSizeRules, training_size_rules
from annest.model_selection._sweep import training_size_sweep
from annest.model_selection._sweep_result import TrainingSizeSweep

__all__ = [
    "Comparison",
    "PowerLaw",
    "TrainingSizeRules",
    "TrainingSizeSweep",
    "compare_models",
    "training_size_rules",
    "training_size_sweep",
]
