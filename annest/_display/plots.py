"""What every plot needs."""

from typing import TYPE_CHECKING

from annest._display.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_for(ax: Axes | None, size: tuple[float, float] = (7.0, 4.0)) -> Axes:
    """Return the caller's axes untouched, or new ones of ``size`` inches."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "Plotting")
    new: Axes = pyplot.subplots(figsize=size, layout="constrained")[1]
    new.spines[["top", "right"]].set_visible(False)
    new.grid(alpha=0.25)
    new.set_axisbelow(True)
    return new


def literal(label: object) -> str:
    """Make a user's label show as typed.

    matplotlib reads ``$...$`` as mathematics, and leaves a label that starts with an underscore
    out of the legend.
    """
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
