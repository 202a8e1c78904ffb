"""Support vector regression with a Gaussian kernel: its solvers, and the search that tunes it."""
