"""Draw docs/img/explain.png, from synthetic projects. Run it from the root of the repository."""

from annest.datasets import make_projects
from annest.effort import EffortRegressor

X, effort = make_projects(81, as_frame=True, random_state=4)
X.loc[80, "kloc"] = 55
model = EffortRegressor().fit(X[:80], effort[:80])
ax = model.explain(X[80:]).plot(n_inputs=7)
(lower,), (upper,) = model.predict_interval(X[80:])
ax.set(title=f"Why this estimate? (80% range: {lower:.0f} to {upper:.0f})", xlabel="person-months")
ax.figure.savefig("docs/img/explain.png", dpi=100)
