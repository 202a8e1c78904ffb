"""The models that only TableRegressor uses, and the weights that blend them."""
