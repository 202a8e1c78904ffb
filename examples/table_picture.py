"""Draw docs/img/table.png: TableRegressor on a made-up plant's batches, with text and gaps."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from annest import TableRegressor

rng, n_rows = np.random.default_rng(0), 400
X = pd.DataFrame(
    {
        "heat": rng.uniform(20, 80, n_rows),
        "dose": rng.uniform(0, 1, n_rows),
        "line": rng.choice(["north", "south"], n_rows),
    }
)
y = 50 + 8 * np.sin(X["heat"] / 12) + 2 * X["dose"] + 12 * (X["line"] == "north") * (X["heat"] > 45)
y += rng.normal(0, X["heat"] / 35)
X.loc[::9, "dose"] = np.nan
y[:3] += [35, -25, 30]  # Mistyped.
model = TableRegressor().fit(X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
heat = np.linspace(20, 80, 200)
for line, colour in [("north", "C0"), ("south", "C2")]:
    rows, new = X["line"] == line, pd.DataFrame({"heat": heat, "dose": 0.5, "line": line})
    left.plot(X["heat"][rows], y[rows], ".", color=colour, markersize=3)
    left.plot(heat, model.predict(new), color=colour, label=f"{line} line")
    left.fill_between(heat, *model.predict_interval(new), color=colour, alpha=0.2, linewidth=0)
left.plot(X["heat"][model.outliers_], y[model.outliers_], "x", color="C3", label="left out")
left.set(xlabel="heat", ylabel="yield", title="Predictions, with 90% intervals")
left.legend(frameon=False)
model.summary().plot(right).set(title="The stack")
for ax in (left, right):
    ax.spines[["top", "right"]].set_visible(False)
figure.savefig(Path(__file__).parents[1] / "docs" / "img" / "table.png", dpi=100)
