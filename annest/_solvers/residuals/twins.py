"""Judge a reading by its twins, the other rows with the same inputs.

A model that has not seen a setting may miss it by far more than its readings differ. Their scatter
is noise alone, and so shows a wrong reading that the model's errors hide.
"""

import numpy as np

from annest._solvers.residuals.tail import tail_limits
from annest._types import Bools, Floats, Ints

# With fewer differences between twins than this, their usual size is not known.
_FEWEST_DIFFERENCES = 8
# A wrong reading differs by this many times the upper quartile of the differences, and by this many
# times as much as the others at its own setting.
_FAR, _FAR_FROM_OWN = 8.0, 5.0


def belied_by_twins(Y: Floats, twins: Ints | None, expected: Floats | None) -> Bools:
    """Mark the rows that lie farther from their middle twin than noise could put them.

    Of two middle ones, that nearer to what a model ``expected`` is taken. So it takes a model to
    tell which of a pair is wrong.
    """
    wrong = np.zeros(len(Y), dtype=bool)
    if twins is None:
        return wrong
    counts = np.bincount(twins)
    starts, n_twins = (np.cumsum(counts) - counts)[twins], counts[twins]
    for output, y in enumerate(Y.T):
        ordered = y[np.lexsort([y, twins])]
        middle, upper = ordered[starts + (n_twins - 1) // 2], ordered[starts + n_twins // 2]
        if expected is not None:
            guess = np.bincount(twins, expected[:, output])[twins] / n_twins
            middle = np.where(np.abs(upper - guess) < np.abs(middle - guess), upper, middle)
        differences = y - middle
        if not (far := _is_far(differences)).any():
            continue
        below, above = tail_limits(differences[differences != 0])
        far &= (differences < -below) | (differences > above)
        if middle.min() > 0:  # Noise may grow in step with the target.
            far &= _is_far(differences / middle)
        # Nor is a reading wrong if its setting is noisy in other rows too.
        others = np.bincount(twins, np.abs(differences) * ~far)[twins] / np.maximum(n_twins - 2, 1)
        far &= (np.abs(differences) > _FAR_FROM_OWN * others) & (
            np.bincount(twins, far)[twins] == 1
        )
        wrong |= far & (n_twins > (2 if expected is None else 1))
    return wrong


def _is_far(differences: Floats) -> Bools:
    size = np.abs(differences)
    if np.count_nonzero(size) < _FEWEST_DIFFERENCES:
        return np.zeros(len(size), dtype=bool)
    return np.asarray(size > _FAR * np.quantile(size[size > 0], 0.75))
