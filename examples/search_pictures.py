"""Draw the pictures of docs/psosvr.md and docs/sweeps.md into a given folder, or this one."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import make_friedman1
from sklearn.svm import SVR

from annest import PSOSVR
from annest.model_selection import training_size_sweep

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")

model = PSOSVR(random_state=0).fit(*make_friedman1(200, 5, noise=0.5, random_state=0))
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
model.plot_search(ax=left)
model.plot_search("generation", "score", ax=right)
figure.savefig(folder / "psosvr-search.png", dpi=80)

X, y = make_friedman1(600, noise=1, random_state=0)
sweep = training_size_sweep(SVR(C=30), X, y, n_repeats=2, random_state=0)
sweep.plot().figure.savefig(folder / "sweep.png", dpi=80)
