"""Draw docs/img/explain.png and total.png, from synthetic projects. Run it from the root."""

from annest.datasets import make_projects
from annest.effort import EffortRegressor

X, effort = make_projects(81, as_frame=True, random_state=4)
X.loc[80, "kloc"] = 55
model = EffortRegressor().fit(X[:80], effort[:80])
ax = model.explain(X[80:]).plot(n_inputs=7)
(lower,), (upper,) = model.predict_interval(X[80:])
ax.set(title=f"Why this estimate? (80% range: {lower:.0f} to {upper:.0f})", xlabel="person-months")
ax.figure.savefig("docs/img/explain.png", dpi=100)

portfolio, _ = make_projects(12, as_frame=True, random_state=1)
total = model.predict_total(portfolio)
ax = total.plot(budget=round(1.05 * total.mean, -2))
ax.set(xlabel="person-months")
ax.figure.savefig("docs/img/total.png", dpi=100)
