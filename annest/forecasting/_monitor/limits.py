"""Limits for a detector's checks, from the peaks that each has reached before.

Real errors are heavy-tailed and come in runs, so no check has a fixed limit. Each remembers its
peak in every block of steps. The largest peaks are extended by a power law to the wanted rate.
"""

import numpy as np

from annest._types import Floats, Ints

#: The peaks that make the tail.
_TAIL = 8
#: The least and greatest power of the tail: about a normal distribution's, and Student's t's with
#: three degrees of freedom. So few peaks overstate it, and only a share of their own is used.
_POWERS, _SHRINK = (0.07, 0.35), 0.6
#: A limit that comes out too low costs more alarms than one too high saves. So the power is raised
#: by this times the logarithm of the rarity.
_DOUBT = 0.006
#: That power holds up to this factor in rarity. Beyond it, limits grow as normal ones do far out.
_TRUSTED, _FAR_POWER = 60, 0.05
#: What has happened in more blocks than this is normal, and the limit lies this far above it.
_RARE, _MARGIN = 6, 1.3


def descending(peaks: Floats) -> Floats:
    """Sort blocks x ... with the largest first, and those not yet seen last."""
    return -np.sort(-peaks, axis=0)


def tail_limits(ordinary: Floats, n_blocks: Ints, due: Floats) -> Floats:
    """Return the values that ``due`` of ``n_blocks`` peaks like these would pass.

    ``ordinary`` is blocks x directions x checks x series, and ``due`` is checks x series.
    """
    largest = descending(ordinary)[: n_blocks.max() // 2 + 1].astype(float)
    count = np.minimum(np.maximum(_TAIL, 2 * due.sum(axis=0)), np.maximum(n_blocks // 2, 1))
    count = count.astype(np.intp)
    mean = _ranked(np.cumsum(largest, axis=0), count - 1) / count + 1e-300
    # Under a power law, the next peak is (1 - power) times the mean of those above it. That mean
    # is about the peak whose rank is their count over e.
    power = _SHRINK * (1 - _ranked(largest, np.minimum(count, n_blocks // 2)) / mean)
    rarity = count / (np.e * due)
    trusted = np.minimum(rarity, _TRUSTED)
    power = power.clip(*_POWERS) + _DOUBT * np.log(np.maximum(trusted, 1))
    return np.asarray(mean * trusted**power * (rarity / trusted) ** _FAR_POWER)


def commonplace(peaks: Floats, n_blocks: Ints, due: Floats) -> Floats:
    """Return limits that pass what the series does time and again, incident or not."""
    rank = np.minimum(np.maximum(_RARE, 8 * due), n_blocks // 2).astype(np.intp)
    # At a high rate of false alarms, common things are meant to be flagged.
    return _MARGIN * _ranked(descending(peaks), rank) * (due < n_blocks / 16)


def _ranked(largest: Floats, rank: Ints) -> Floats:
    """Take a given rank for each series."""
    return np.asarray(np.take_along_axis(largest, rank[None, None, None], axis=0)[0])
