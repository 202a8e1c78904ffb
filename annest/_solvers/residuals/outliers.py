"""Keep gross errors in y from bending a fit, without losing real peaks or a skewed target's mean.

A row's *error* is its target less what a model expects without having seen it, over the typical
size of errors there. A large one is treated in one of three ways:

- It stays, if the row's neighbours bear it out.
- It is *gross*, and the row is left out, if the tail of the other errors could not have reached it.
- Otherwise it is the far end of a real, heavy tail. It is pulled in, so that the model does not
  chase it, and what it loses is shared among all rows, so that the mean stays.

On few rows, a wrong target spoils the predictions for all the others, and hides among their errors.
So one that stands far apart is left out on trial, and replicates are judged by each other.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from annest._solvers.prepare.weights import shares
from annest._solvers.residuals.neighbours import borne_out
from annest._solvers.residuals.ramps import fit_ramps, relative_size
from annest._solvers.residuals.tail import stands_apart, tail_limits
from annest._solvers.residuals.twins import belied_by_twins
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

#: Gives out-of-sample predictions for the rows named, of shape (n_named, n_outputs).
type OutOfSample = Callable[[Ints], Floats]

# With fewer rows than this, an error cannot be told from the signal.
_FEWEST_ROWS = 8
# With more than this, one wrong target cannot hide by spoiling the fit.
_MOST_TRIAL_ROWS = 40
# A far target may be real if the model puts its row among this share of the lowest, or the highest.
_OUTERMOST = 0.1
# An error is large at this many times the root mean square of them all, and is pulled in to that.
_LARGE = 4.5
# Where the noise is low, an error must still be this many times that of the whole table.
_LARGE_OVERALL = 2.5
# The typical size of errors is learned with the largest cut to this quantile.
_CUT = 0.95
# A fit is judged on this many rows, and on all only if it has to be repeated.
_JUDGED_ROWS = 2_000
# It is repeated, at most this often, if cleaning would change this share of its squared error.
_MAX_REFITS, _WORTH_REFITTING = 3, 0.25


class Cleaned(NamedTuple):
    """Which rows to leave out, and the targets to fit the others to."""

    gross: Bools
    Y: Floats


class Judged(NamedTuple):
    """Which rows are gross errors, and the last fit's out-of-sample predictions for some `rows`."""

    gross: Bools
    rows: Ints
    expected: Floats


def fit_resistant(
    X: Floats,
    Y: Floats,
    weight: Floats,
    fit: Callable[[Bools, Floats], OutOfSample],
    twins: Ints | None = None,
) -> Judged:
    """Call ``fit(kept_rows, targets)`` until its errors call for no more cleaning.

    That takes one call on clean data, and on data whose wrong targets are plain without a model.
    Rows that share one of the labels ``twins`` have the same inputs.
    """
    used, sample = clean_targets(X, Y, None, weight), spread_rows(len(X), _JUDGED_ROWS)
    twins = twins if len(sample) == len(X) else None
    convicted = used.gross | belied_by_twins(Y, twins, None)
    used = Cleaned(convicted | _on_trial(Y, convicted), used.Y)
    for refits_left in range(_MAX_REFITS, -1, -1):
        out_of_sample = fit(~used.gross, used.Y)
        expected = out_of_sample(sample)
        fitted = Cleaned(used.gross[sample], used.Y[sample])
        found = clean_targets(X[sample], Y[sample], expected, weight[sample], convicted[sample])
        found.gross[belied_by_twins(Y[sample], twins, expected)] = True
        if (tried := fitted.gross & ~convicted[sample]).any():
            found.gross[tried] &= not _leads_there(Y[tried], expected[tried], expected[~tried])
        is_acquitted = np.any(tried & ~found.gross)
        if not (refits_left and (is_acquitted or _differ(fitted, found, expected, weight[sample]))):
            break
        if len(sample) < len(X):
            found = clean_targets(X, Y, out_of_sample(np.arange(len(X))), weight, used.gross)
        used, convicted = found, found.gross
    gross = used.gross.copy()
    gross[sample] = found.gross if len(sample) == len(X) else gross[sample] | found.gross
    return Judged(gross, sample, expected)


def _on_trial(Y: Floats, gross: Bools) -> Bools:
    """Mark the targets that the first fit to a small table should do without."""
    marks = np.zeros(len(Y), dtype=bool)
    if _FEWEST_ROWS <= len(Y) <= _MOST_TRIAL_ROWS and not gross.any():
        for y in Y.T:
            # The top of a skewed target stands apart too, but not in logarithms.
            marks |= stands_apart(y) & stands_apart(np.log(y) if y.min() > 0 else y)
    return marks & bool(marks.sum() == 1)


def _leads_there(target: Floats, expected: Floats, of_others: Floats) -> bool:
    """Tell whether a row errs the way the model was heading, as at the foot of a steep curve."""
    low, high = np.quantile(of_others, [_OUTERMOST, 1 - _OUTERMOST], axis=0)
    return bool(np.all(np.where(target < expected, expected < low, expected > high)))


def _differ(old: Cleaned, new: Cleaned, expected: Floats, weight: Floats) -> bool:
    """Tell whether two cleanings are far enough apart to give noticeably different fits."""
    old_errors, new_errors = ((c.Y - expected) * ~c.gross[:, None] for c in (old, new))
    unit = np.abs([old_errors, new_errors]).max(axis=(0, 1)) + np.finfo(np.float64).tiny
    change = weight @ ((old_errors - new_errors) / unit) ** 2
    return bool(np.any(change > _WORTH_REFITTING * (weight @ (new_errors / unit) ** 2)))


def clean_targets(
    X: Floats, Y: Floats, expected: Floats | None, weight: Floats, earlier: Bools | None = None
) -> Cleaned:
    """Judge each target by its out-of-sample prediction or, with None, by the others alone.

    A row that was found gross ``earlier`` stays so for as long as its error is large.
    """
    gross, cleaned = np.zeros(len(Y), dtype=bool), Y.copy()
    earlier = gross.copy() if earlier is None else earlier
    for output, y in enumerate(Y.T):
        guess = None if expected is None else expected[:, output]
        wrong, cleaned[:, output] = _clean_output(X, y, guess, weight, earlier)
        gross |= wrong
    # Many outputs, each with a few errors of its own, must not use up the rows.
    return Cleaned(gross & (gross.mean() < 0.5), cleaned)


def _clean_output(
    X: Floats, y: Floats, expected: Floats | None, weight: Floats, earlier: Bools
) -> tuple[Bools, Floats]:
    gross, raw = np.zeros(len(y), dtype=bool), y if expected is None else y - expected
    raw = raw + _dither(y)
    raw -= np.median(raw)
    # Where most targets are one value, as with claims or rainfall, the rest make the tail.
    telling = y != np.median(y)
    telling |= telling.mean() >= 0.5
    if telling.sum() < _FEWEST_ROWS:
        return gross, y
    overall = _robust_rms(raw[telling])
    if not np.abs(raw).max() > _LARGE * overall > 0:
        return gross, y

    scale = np.ones(len(y)) if expected is None else _local_scale(X, expected, raw, telling)
    errors = raw / scale
    large = np.maximum(_LARGE * _robust_rms(errors[telling]) * scale, _LARGE_OVERALL * overall)
    below, above = tail_limits(errors[telling])
    is_beyond = (errors < -below) | (errors > above) | earlier
    # Before any fit the errors hold the signal too, and must not be pulled in.
    suspects = np.flatnonzero((np.abs(raw) > large) & (is_beyond | (expected is not None)))
    if len(suspects):
        suspects = suspects[~borne_out(X, y, raw, suspects)]
    gross[suspects] = is_beyond[suspects]

    pulled, excess = suspects[~gross[suspects]], np.zeros(len(y))
    excess[pulled] = raw[pulled] - np.sign(raw[pulled]) * large[pulled]
    return gross, y - excess + scale * (weight @ excess / (weight[~gross] @ scale[~gross]))


def _dither(y: Floats) -> Floats | float:
    """Return offsets that spread counts or grades evenly across their steps, as a tail is."""
    values = np.unique(y)
    if not 1 < len(values) < len(y) / 4:
        return 0.0
    # Multiples of the golden ratio fill an interval evenly.
    evenly: Floats = np.arange(len(y)) * (1 + np.sqrt(5)) / 2 % 1 - 0.5
    return evenly * float(np.quantile(np.diff(values), 0.25, method="lower"))


def _robust_rms(errors: Floats) -> float:
    """Return the root mean square of the errors, with the large ones pulled in (Huber, 1964)."""
    size = np.abs(errors)
    rms = float(np.median(size)) or float(size.mean())
    for _ in range(10 if rms else 0):  # It climbs to its fixed point, or near enough.
        growth = float(np.sqrt(np.mean(np.minimum(size / rms, _LARGE) ** 2)))
        rms *= growth
        if abs(growth - 1) < 0.01:
            break
    # If over one in twenty is large there is no fixed point, but the others still set a bound.
    return min(rms, 2 * float(np.quantile(size, 0.85, method="lower")) or rms)


def _local_scale(X: Floats, expected: Floats, errors: Floats, telling: Bools) -> Floats:
    """Return the typical size of the error in each row, up to a factor."""
    rows = np.flatnonzero(telling)
    rows = rows[spread_rows(len(rows), _JUDGED_ROWS)]
    size = np.abs(errors[rows, None])
    size = size.clip(max=np.quantile(size, _CUT, method="lower"))
    ramps = fit_ramps(X[rows], expected[rows, None], size, shares(np.ones(len(rows))), len(rows))
    return relative_size(ramps, X, expected[:, None])[:, 0]
