"""Small neural and kernel regressors for scikit-learn."""

__version__ = "0.1.0"
