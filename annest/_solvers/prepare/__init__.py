"""Make training rows ready for a solver: merge repeats, scale columns, compress long tails."""
