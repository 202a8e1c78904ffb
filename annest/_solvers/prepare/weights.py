"""Sample weights, in the two forms that solvers use."""

from annest._types import Floats


def relative(weight: Floats) -> Floats:
    """Return weights with a mean of one, under which automatic smoothing counts distinct rows."""
    return weight / float(weight.mean())


def shares(weight: Floats) -> Floats:
    """Return weights with a sum of one, for weighted means."""
    return weight / float(weight.sum())
