"""From a lab's table to the best recipe, the next experiments and a workbook.

The table is synthetic: 60 mortars, each tested twice, with one strength mistyped. The script writes
lab-fit.png and strength.xlsx in the current folder. Needs the notebook and export extras.
"""

import numpy as np
import pandas as pd
from scipy.optimize import LinearConstraint

from annest import LMMLPRegressor
from annest.export import to_excel
from annest.inspection import is_outside, optimize_inputs, plot_fit, sensitivity

rng = np.random.default_rng(0)
recipes = pd.DataFrame(100 * rng.dirichlet([6, 2, 2], 60), columns=["cement", "slag", "ash"])
recipes["water"] = rng.uniform(0.3, 0.6, 60).round(2)
recipes["days"] = rng.integers(3, 57, 60)
X = recipes.loc[recipes.index.repeat(2)].reset_index(drop=True)
binder = X.cement + 1.7 * X.slag - X.slag**2 / 70 + 0.4 * X.ash
true = 0.7 * binder * np.exp(-(((X.water - 0.4) / 0.25) ** 2)) * X.days / (X.days + 5)
strength = (true + rng.normal(0, 1, 120)).round(1).rename("strength (MPa)")
strength[17] *= 10  # A slipped decimal point.

model = LMMLPRegressor(random_state=0).fit(X, strength)
print("Rows to check:", strength[model.outliers_].round(1).to_dict())
plot_fit(model, X, strength).savefig("lab-fit.png", dpi=100)

print("\nWhat matters:")
print(sensitivity(model, X))

total = LinearConstraint([1, 1, 1, 0, 0], 100, 100)
rules = {"bounds": {"cement": (None, 60)}, "fixed": {"days": 28}, "constraints": total}
print("\nThe strongest at 28 days, with at most 60% cement:")
print(optimize_inputs(model, X, **rules, random_state=0))
print("\nThe three experiments to run next:")
print(optimize_inputs(model, X, **rules, explore=True, n_suggestions=3, random_state=0))

ideas = pd.DataFrame([[60, 25, 15, 0.4, 28], [60, 40, 30, 0.4, 28]], columns=X.columns)
print("\nBeyond the data?", is_outside(X, ideas).tolist(), "(the second sums to 130%)")

to_excel(model, "strength.xlsx", X=ideas[:1])
