"""The general regression neural network: Gaussian-weighted means, and their bandwidths."""
