"""The model behind `EffortRegressor`: a baseline, its correction, and the spread of errors."""
