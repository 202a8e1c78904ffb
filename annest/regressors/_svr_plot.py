"""The plot of PSOSVR's search."""

from collections.abc import Mapping

import numpy as np

from annest._checks import check_option
from annest._display import axes_for
from annest._types import Axes, Floats


def plot_candidates(
    candidates: Mapping[str, Floats], history: Floats, x: str, y: str, ax: Axes | None
) -> Axes:
    """Scatter the candidates, whose arrays have a row per generation, on two of their values."""
    score = candidates["score"]
    values: dict[str, Floats] = {**candidates, "generation": np.ones(score.shape).cumsum(axis=0)}
    check_option("x", x, values)
    check_option("y", y, values)
    ax = axes_for(ax)
    across, up, scored = values[x], values[y], np.isfinite(score)
    if "score" not in (x, y) and not scored.all():
        ax.plot(across[~scored], up[~scored], "x", color="0.6", markersize=4, label="dropped early")
    # The first generation's worst would leave one colour for all the contenders.
    floor = float(np.quantile(score[scored], 0.25))
    dots = ax.scatter(
        across[scored], up[scored], 28, score[scored], vmin=floor, zorder=3, label="scored"
    )
    ax.figure.colorbar(dots, ax=ax, label="cross-validated score", extend="min")
    if (x, y) == ("generation", "score"):
        ax.step(across[:, 0], history, "k", where="post", linewidth=1, label="best so far")
    best = np.unravel_index(np.nanargmax(score), score.shape)
    ax.plot(across[best], up[best], "*", color="crimson", markersize=13, zorder=4, label="best")

    for axis, name in (("x", x), ("y", y)):
        is_parameter = name not in ("generation", "score")
        ax.set(**{f"{axis}label": name, f"{axis}scale": "log" if is_parameter else "linear"})
    ax.legend()
    return ax
