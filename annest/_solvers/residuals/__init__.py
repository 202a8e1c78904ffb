"""What out-of-sample errors tell of any model: which targets are wrong, and the local noise."""
