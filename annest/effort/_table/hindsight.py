"""Catch columns that give the effort away, because they are known only once a project is over."""

import re
from typing import Any

import numpy as np

from annest._checks import warn
from annest._frames import Column, Frame, phrase
from annest._solvers.subsample import spread_rows
from annest._types import Floats
from annest.effort._table.plans import Encoding
from annest.effort._table.vocabulary import names_a_size, names_an_effort

_OUTCOME_NAME = re.compile(
    r"spent|elapsed|duration|effort|cost|invoic|billed|booked|defect|overrun|productivity"
    r"|delivery rate|lead time|cycle time|pd[ru]\b|\b(hours|hrs|days|weeks|months|bugs|faults)\b"
)
# These words mark an outcome too, unless they qualify a size: every history has actual sizes.
_OUTCOME_QUALIFIER = re.compile(r"actual|final|logged|\blength\b")
_FORESIGHT_NAME = re.compile(
    r"estim|plan|budget|forecast|expect|target|quot|guess|propos|schedul|deadline|desired|allot"
    r"|required|initial|original|exp(erience)?\b|\b(est|bid|max|per (hour|day|week))\b"
)
# A column named for an outcome is suspect if it removes this share of the variance that the other
# columns leave, with a t statistic that chance does not reach.
_LEAST_SHARE, _LEAST_T = 0.2, 3.5
# Any other column is suspect if it removes this share and leaves errors under this size in logs,
# which no real estimate reaches, although the other columns already explain much.
_NEARLY_ALL, _TOO_GOOD, _MUCH = 0.9, 0.06, 0.3
_MAX_CONTROLS, _ROWS_PER_CONTROL, _MAX_ROWS = 20, 4, 2000


def refuse_the_effort_itself(table: Frame, effort: Floats, expert: Any) -> None:
    """Refuse a table that still has the effort among its columns."""
    for column in table.columns if table.is_named and len(effort) > 2 else ():
        if column.label != expert and _is_the_effort(column, effort):
            raise ValueError(f"Column {column.label!r} is the effort itself. Drop it from X.")


def _is_the_effort(column: Column, effort: Floats) -> bool:
    """Tell whether a column is the effort: as it is, or in another unit and rounded."""
    if np.array_equal(column.numbers, effort):
        return True
    if not (names_an_effort(column.label) and np.all(column.numbers > 0)):
        return False
    ratios, spread = np.log(column.numbers / effort), np.log(effort).std()
    return bool(
        len(effort) > 5 and np.quantile(np.abs(ratios - np.median(ratios)), 0.8) < spread / 100
    )


def warn_of_hindsight(encoding: Encoding, inputs: Floats, effort: Floats, expert: Any) -> None:
    """Warn of each column that seems to be an outcome, and tells much of the effort.

    ``inputs`` are the encoded projects, followed by their log baseline.
    """
    rows = spread_rows(len(effort), _MAX_ROWS)
    inputs, log_effort = inputs[rows], np.log(effort[rows])
    if len(rows) < 2 * _ROWS_PER_CONTROL:
        return
    quantities = {
        label: inputs[:, position]
        for position, label in enumerate(encoding.sources)
        if encoding.plans[label]["role"] in ("number", "logged number")
    }
    planned = {q for q in quantities if q == expert or _FORESIGHT_NAME.search(phrase(q))}
    innocent = planned | {label for label in quantities if names_a_size(label)}
    outcomes = [label for label in quantities if label not in planned and _names_an_outcome(label)]
    # Each column is judged beside the other telling ones, but not beside outcomes, which would
    # hide one another.
    controls = sorted(
        (label for label in quantities if label not in outcomes),
        key=lambda label: (not names_a_size(label), _unexplained([quantities[label]], log_effort)),
    )[: min(_MAX_CONTROLS, len(rows) // _ROWS_PER_CONTROL)]

    for label in [*outcomes, *(label for label in controls if label not in innocent)]:
        others = [inputs[:, -1], *(quantities[other] for other in controls if other != label)]
        before = _unexplained(others, log_effort)
        after = _unexplained([*others, quantities[label]], log_effort)
        if label in outcomes:
            t_squared = (before - after) * (len(rows) - len(others) - 2)
            tells = after < (1 - _LEAST_SHARE) * before and t_squared > _LEAST_T**2 * after
        else:
            is_exact = after < min((1 - _NEARLY_ALL) * before, _TOO_GOOD**2)
            tells = is_exact and before < (1 - _MUCH) * float(log_effort.var())
        if tells and before > 1e-12:
            warn(
                f"Column {label!r} seems to be known only once a project is over, and gives the "
                f"effort away: it explains {1 - after / before:.0%} of what the other columns "
                "leave. If so, drop it from X, or estimates will look better than they are."
            )


def _names_an_outcome(label: object) -> bool:
    is_qualified = _OUTCOME_QUALIFIER.search(phrase(label)) and not names_a_size(label)
    return bool(is_qualified or _OUTCOME_NAME.search(phrase(label)))


def _unexplained(columns: list[Floats], values: Floats) -> float:
    """Return the mean squared residual of least squares on some columns and a constant."""
    A = np.column_stack([np.ones(len(values)), *columns])
    return float(np.mean((values - A @ np.linalg.lstsq(A, values)[0]) ** 2))
