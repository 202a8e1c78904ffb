"""Eight public tables of finished software projects, from the PROMISE repository."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from annest._checks import check_option
from annest._display import import_extra
from annest.datasets._download import local_copy

_JONES = "Derek-Jones/Software-estimation-datasets/e3fbd4faa2a5aec94b06535369664c3ebbcbac39"
_ESEUR = "Derek-Jones/ESEUR-code-data/1a49d102b38680531cb1d79ca131510b11b64e06/regression/cocomo81"
_MONTGE = "montge/datasets/68c91fcb11266f33a22832fe95ad724ff7186741/CostEstimation"
_NASA = "Jairus Hihn (JPL); Menzies et al., ICSE 2005"
_BOEHM = "Boehm, Software Engineering Economics, 1981"


@dataclass(frozen=True)
class _Source:
    folder: str
    sha256: str
    about: str
    credit: str
    target: str
    unit: str
    left_out: tuple[str, ...] = ()  # Identifiers, and what is known only after the project.
    codes: tuple[str, ...] = ()  # Categories written as numbers.
    renamed: dict[str, str] = field(default_factory=dict)
    mended: dict[tuple[str, int], str] = field(default_factory=dict)  # (column, row): cell


_SOURCES = {
    "nasa93": _Source(
        _JONES,
        "bcc97ecc9ab3f0f05da692075288d682478866bf8a7bb2b779b6b8de617d41d5",
        "NASA projects, with COCOMO 81 ratings in words.",
        _NASA,
        "act_effort",
        "person-months",
        left_out=("recordnumber",),
        codes=("center",),
    ),
    "coc81": _Source(
        _ESEUR,
        "571cf246824365de865a483a0af2e10e4aade8db33e2510cf55932c33a881091",
        "The projects behind COCOMO 81, with numeric multipliers. loc is in thousands of lines.",
        _BOEHM,
        "actual",
        "person-months",
        left_out=("project_id",),
    ),
    "nasa93-dem": _Source(
        _MONTGE,
        "0d0f76abcf872ddf34179263cf5b5fea3b9db20001662eb973d0c2789e355169",
        "nasa93 converted to COCOMO II ratings, eight of which are constant.",
        _NASA,
        "effort",
        "person-months",
        left_out=("id", "defects", "months"),
    ),
    "coc81-dem": _Source(
        _ESEUR,
        "ac058fc65dc66bfe95643e2b3d14c30fef4393be85e7fb18497d93eb049019a1",
        "coc81 converted to COCOMO II ratings. The file gives project 40 the size 'n'; it is "
        "read as 3, as in other copies.",
        _BOEHM,
        "effort",
        "person-months",
        left_out=("id", "defects", "months"),
        mended={("kloc", 39): "3"},
    ),
    "desharnais": _Source(
        _MONTGE,
        "347bcc04c8dfad3c8c50d41812872abb67e6575f16230c60beaa641a93418a04",
        "Projects sized in function points; four have empty cells. The file swaps the names of "
        "adjusted and unadjusted points; here they are the right way round.",
        "Desharnais, University of Montreal, 1989",
        "Effort",
        "hours",
        left_out=("Project", "Length"),
        codes=("Language",),
        renamed={"PointsAdjust": "PointsNonAjust", "PointsNonAjust": "PointsAdjust"},
    ),
    "maxwell": _Source(
        _MONTGE,
        "13ea83d5cded12ec694f3e1a72e24c55708bf6e28ea810ee88f1d7c8da910fde",
        "Projects sized in function points, with fifteen ratings from 1 to 5.",
        "Maxwell, 2002",
        "Effort",
        "hours",
        left_out=("Duration", "Time"),  # Time repeats Syear.
        codes=("App", "Har", "Dba", "Ifc", "Source"),
    ),
    "china": _Source(
        _JONES,
        "ae9df9c52c5bc5ba03b9732ecc159093f0c500ffa0f3d8260ddd7350f0a22c58",
        "Projects with function points and their components. Dev.Type is constant.",
        "Yun, 2010",
        "Effort",
        "hours",
        left_out=("ID", "N_effort", "PDR_AFP", "PDR_UFP", "NPDR_AFP", "NPDU_UFP", "Duration"),
    ),
    "albrecht": _Source(
        _JONES,
        "cfd9713c6a0a45e318fd5345d3f45ac1cfbbf59191d91a645eabd6541890fd18",
        "Projects with function points and their components.",
        "Albrecht and Gaffney, IEEE Transactions on Software Engineering, 1983",
        "Effort",
        "thousands of hours",
    ),
}


def fetch_effort(
    name: str,
    *,
    data_home: str | os.PathLike[str] | None = None,
    return_X_y: bool = False,
    as_frame: bool = True,
) -> Any:
    """Load a public table of finished projects and the effort that each took.

    Identifiers, and columns that are known only once a project is over, are left out.

    Parameters
    ----------
    name : str
        One of ``"nasa93"``, ``"coc81"``, ``"nasa93-dem"``, ``"coc81-dem"``, ``"desharnais"``,
        ``"maxwell"``, ``"china"`` and ``"albrecht"``.
    data_home : str or path, default=None
        The folder that the file is downloaded to, once. By default ``$ANNEST_DATA``, or else
        ``annest`` in scikit-learn's data home.
    return_X_y : bool, default=False
        Return ``(data, target)`` alone.
    as_frame : bool, default=True
        Return pandas objects, in which category codes have the ``category`` type. Otherwise
        ``data`` is an array: of objects if the table holds text.

    Returns
    -------
    Bunch
        With ``data`` of shape (n_projects, n_features), ``target`` of shape (n_projects,),
        ``frame`` (both together; None without ``as_frame``), ``feature_names``, ``target_names``,
        ``unit`` (of effort) and ``DESCR``, which gives the credit.

    Examples
    --------
    >>> from annest.datasets import fetch_effort
    >>> X, y = fetch_effort("nasa93", return_X_y=True)  # doctest: +SKIP
    >>> X.shape  # doctest: +SKIP
    (93, 22)
    """
    check_option("name", name, _SOURCES)
    source = _SOURCES[name]
    cells = _read_arff(local_copy(f"{source.folder}/{name}.arff", source.sha256, data_home))
    for (column, row), cell in source.mended.items():
        cells[column][row] = cell
    columns = {
        source.renamed.get(column, column): _typed(
            texts, np.int64 if column in source.codes else float
        )
        for column, texts in cells.items()
        if column not in source.left_out
    }
    target = columns.pop(source.target)
    frame = None
    if as_frame:
        pandas = import_extra("pandas", "as_frame=True")
        data = pandas.DataFrame(columns).astype(dict.fromkeys(source.codes, "category"))
        target = pandas.Series(target, name=source.target)
        frame = pandas.concat([data, target], axis=1)
    else:
        data = np.column_stack(list(columns.values()))
    if return_X_y:
        return data, target
    description = (
        f"{name}: {len(target)} projects. {source.about}\n"
        f"Target: {source.target}, in {source.unit}.\n"
        f"Left out: {', '.join(source.left_out) or 'nothing'}.\n"
        f"Credit: {source.credit}; from the PROMISE repository."
    )
    return Bunch(
        data=data,
        target=target,
        frame=frame,
        feature_names=list(columns),
        target_names=[source.target],
        unit=source.unit,
        DESCR=description,
    )


def _read_arff(path: Path) -> dict[str, list[str]]:
    """Return each column's cells. scipy's reader refuses the dialects of the two coc81 files."""
    names, rows = [], []
    for line in path.read_text(encoding="utf-8").splitlines():
        words = line.partition("%")[0].replace(",", " ").split()
        if words and words[0] in ("@attribute", "@class"):
            names.append(words[1])
        elif words and not words[0].startswith("@"):
            rows.append(words)
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def _typed(texts: list[str], number_type: type) -> Any:
    try:
        return np.array([np.nan if text == "?" else float(text) for text in texts], number_type)
    except ValueError:
        return np.array(texts, dtype=object)
