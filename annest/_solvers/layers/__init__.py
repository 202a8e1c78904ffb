"""The hidden layers of the ELM and the RBF network, whose outputs ridge regression fits."""
