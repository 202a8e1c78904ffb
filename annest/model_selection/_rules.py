"""Rules of thumb for the number of rows that a network needs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from annest._checks import check_integer
from annest._display import Report, Table, axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A rule further out than this many times the plotted sizes would squash the curve.
_MAX_STRETCH = 5


@dataclass(frozen=True, repr=False)
class TrainingSizeRules(Report):
    """The training sizes that four rules of thumb ask for; see `training_size_rules`.

    Attributes
    ----------
    n_inputs : int
        Ni, the network's inputs.
    n_weights : int
        Nw, its weights, counting the biases.
    """

    n_inputs: int
    n_weights: int

    @property
    def hush(self) -> int:
        """Hush's size: 30 Ni (Ni + 1)."""
        return 30 * self.n_inputs * (self.n_inputs + 1)

    @property
    def klimasauskas(self) -> int:
        """Klimasauskas's size: 5 Nw."""
        return 5 * self.n_weights

    @property
    def baum_haussler(self) -> int:
        """Baum and Haussler's size: 10 Nw."""
        return 10 * self.n_weights

    @property
    def moyo_sibanda(self) -> tuple[int, int]:
        """The range that Moyo and Sibanda advise: 5 Nw to 10 Nw."""
        return self.klimasauskas, self.baum_haussler

    def plot(self, ax: Axes | None = None) -> Axes:
        """Mark the rules on axes whose x is a training size.

        A rule far beyond what the axes already show is named in the legend only.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        ax = axes_for(ax)
        reach = _MAX_STRETCH * ax.dataLim.x1 if ax.has_data() else np.inf
        marks = {
            "Hush": (self.hush, ":"),
            "Klimasauskas, 5 Nw": (self.klimasauskas, "-."),
            "Baum-Haussler, 10 Nw": (self.baum_haussler, "--"),
        }
        for name, (size, style) in marks.items():
            if size <= reach:
                ax.axvline(size, color="0.3", ls=style, linewidth=1, label=f"{name}: {size:,}")
            else:
                ax.plot([], [], " ", label=f"{name}: {size:,} (off the scale)")
        if self.klimasauskas <= reach:
            ax.axvspan(self.klimasauskas, min(self.baum_haussler, reach), color="0.5", alpha=0.1)
        ax.set_xlabel("training size")
        ax.legend(fontsize="small")
        return ax

    def _table(self) -> Table:
        sizes = [self.hush, self.klimasauskas, self.baum_haussler]
        return Table(
            {
                "rule": ["Hush", "Klimasauskas", "Baum-Haussler", "Moyo-Sibanda"],
                "formula": ["30 Ni (Ni + 1)", "5 Nw", "10 Nw", "5 Nw to 10 Nw"],
                "from": [*sizes, self.moyo_sibanda[0]],
                "to": [*sizes, self.moyo_sibanda[1]],
            },
            f"Training sizes for Ni = {self.n_inputs:,} inputs and Nw = {self.n_weights:,} weights",
        )


def training_size_rules(
    network: Any, hidden_layer_sizes: Any = None, n_outputs: int = 1
) -> TrainingSizeRules:
    """Give the training sizes that rules of thumb ask for, for a fully connected network.

    The rules are as usually quoted. They know nothing of noise or regularisation, so check them
    with `training_size_sweep`, whose plot can mark them.

    Parameters
    ----------
    network : int or estimator
        The number of inputs; or a fitted ``LMMLPRegressor`` or ``MLPRegressor``, which also gives
        the other two parameters.
    hidden_layer_sizes : int or tuple of int, default=None
        The units in each hidden layer. Needed with a number of inputs.
    n_outputs : int, default=1
        The number of outputs.

    Returns
    -------
    TrainingSizeRules
        With the sizes ``hush``, ``klimasauskas``, ``baum_haussler`` and ``moyo_sibanda``.

    Examples
    --------
    >>> rules = training_size_rules(1, 60)
    >>> rules.n_weights, rules.hush, rules.moyo_sibanda
    (181, 60, (905, 1810))
    """
    if hasattr(network, "coefs_") and hidden_layer_sizes is None:
        n_weights = sum(part.size for part in (*network.coefs_, *network.intercepts_))
        # A committee's coefs_ are its members merged, and the rules are about one of them.
        return TrainingSizeRules(len(network.coefs_[0]), getattr(network, "n_weights_", n_weights))
    if hasattr(network, "fit") or hidden_layer_sizes is None:
        raise ValueError(
            "Pass a fitted network alone, or the number of inputs and hidden_layer_sizes, as in "
            "training_size_rules(8, (10, 5))."
        )
    widths = [
        check_integer("The number of inputs", network),
        *(check_integer("hidden_layer_sizes", units) for units in np.ravel(hidden_layer_sizes)),
        check_integer("n_outputs", n_outputs),
    ]
    n_weights = sum((inputs + 1) * units for inputs, units in pairwise(widths))
    return TrainingSizeRules(widths[0], n_weights)
