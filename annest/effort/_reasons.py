"""Work out the reasons for estimates, from a record of the past projects."""

from collections.abc import Callable, Mapping
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from annest._frames import Column, Frame, frame_like
from annest._types import Bools, Floats, Ints
from annest.effort._attribution import nearest, shapley_values
from annest.effort._explanation import Explanation
from annest.effort._model.baselines import Baseline
from annest.effort._model.gaps import Projects
from annest.effort._table.plans import is_outside

type Estimate = Callable[[Floats], Floats]


class Past(TypedDict):
    """What explanations, and the ranges of projects with gaps, need of the history."""

    design: Floats
    #: As `Encoding.gaps` marks them. Models of annest 0.1.0 did not record these.
    gaps: NotRequired[Bools]
    efforts: Floats
    #: The projects' row labels, and their cells in the column `identifier`, which may be None.
    rows: NDArray[Any]
    names: NDArray[Any]
    identifier: Any
    #: A project that is typical in every input: its design, and its cells by column.
    typical: Floats
    typical_cells: dict[Any, str | float]


def remember(
    baseline: Baseline, roles: Mapping[Any, str], table: Frame, design: Floats, effort: Floats
) -> Past:
    """Record the history."""
    typical, cells = design[0].copy(), {}
    gaps = baseline.encoding.gaps(table)
    is_known = dict(zip(baseline.encoding.plans, ~gaps.T, strict=True))
    for label, block in _blocks(baseline).items():
        column = table.needed(label)
        is_filled = column.is_filled & is_known.get(label, True)
        row = _typical_row(column, is_filled, design[:, block], roles[label])
        typical[block], cells[label] = design[row, block], column.cell(row)
    identifier = _find_identifier(table, roles)
    return Past(
        design=design,
        gaps=gaps,
        efforts=effort,
        rows=table.rows,
        names=_names(table, identifier),
        identifier=identifier,
        typical=typical,
        typical_cells=cells,
    )


def explain(
    X: Any,
    table: Frame,
    projects: Projects,
    added: Floats,
    baseline: Baseline,
    past: Past,
    log_point: Estimate,
    log_median: Estimate,
    n_similar: int,
) -> Explanation:
    """Explain the projects X, read as ``table``. The two functions take `Baseline.model_inputs`.

    ``added`` is what each project's gaps add to ``log_point``. They share it equally.
    """

    def of_design(estimate: Estimate) -> Estimate:
        return lambda design: estimate(baseline.model_inputs(design))

    design, typical, plans = projects.design, past["typical"], baseline.encoding.plans
    by_label = _blocks(baseline)
    labels, blocks = list(by_label), list(by_label.values())
    columns = [table.needed(label) for label in labels]
    base = float(np.exp(of_design(log_point)(typical[None])[0]))
    factors = np.exp(shapley_values(of_design(log_point), design, typical, blocks))
    shares = projects.gaps / projects.gaps.sum(axis=1, keepdims=True).clip(min=1)
    factors[:, [labels.index(label) for label in plans]] *= np.exp(added[:, None] * shares)
    similar = nearest(of_design(log_median), design, past["design"], typical, blocks, n_similar)
    # An input that only COCOMO reads was constant in the history, so any change is outside it.
    outside = [
        is_outside(column, plans[label])
        if label in plans
        else np.any(design[:, block] != typical[block], axis=1)
        for label, column, block in zip(labels, columns, blocks, strict=True)
    ]
    ranks = list(range(1, similar.shape[1] + 1))
    return Explanation(
        estimate=base * factors.prod(axis=1),
        base=base,
        factors=frame_like(X, factors, labels),
        similar=frame_like(X, past["rows"][similar], ranks),
        similar_efforts=frame_like(X, past["efforts"][similar], ranks),
        outside=frame_like(X, np.array(outside).T, labels),
        typical={label: past["typical_cells"][label] for label in labels},
        _columns=columns,
        _names=_names(table, past["identifier"]),
        _similar_names=past["names"][similar],
    )


def _blocks(baseline: Baseline) -> dict[Any, Ints]:
    """Return the columns of the design that belong to each input."""
    blocks: dict[Any, list[int]] = {}
    for position, label in enumerate(baseline.sources()):
        if label is not None:
            blocks.setdefault(label, []).append(position)
    return {label: np.array(block) for label, block in blocks.items()}


def _find_identifier(table: Frame, roles: Mapping[Any, str]) -> Any:
    """Return the label of the column that best names the projects, or None."""
    labels = [label for label, role in roles.items() if role == "identifier"]
    # A saved index, or a column that repeats some names, is second best.
    return min(
        labels,
        key=lambda label: (
            str(label).startswith("Unnamed") or label == "index",
            -len(table.needed(label).as_words().count_keys()),
        ),
        default=None,
    )


def _names(table: Frame, identifier: Any) -> NDArray[Any]:
    """Return each project's cell in the column of identifiers; "" where it has none."""
    if identifier is None or not (column := table.find(identifier)):
        return np.full(len(table.rows), "")
    names = column.as_words()
    return np.asarray(np.take(np.array([*names.words, ""], dtype=object), names.codes))


def _typical_row(column: Column, is_filled: Bools, block: Floats, role: str) -> int:
    """Return a row with the column's commonest category or median; blank if most rows are."""
    filled = np.flatnonzero(is_filled)
    if 2 * len(filled) < len(block):
        return int(is_filled.argmin())
    if role == "category":
        words = column.as_words()
        counts = words.count_keys()
        return int(np.nanargmax(words.look_up({max(sorted(counts), key=counts.__getitem__): 1})))
    middle = (len(filled) - 1) // 2
    return int(filled[np.argpartition(block[filled, 0], middle)[middle]])
