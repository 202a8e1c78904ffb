"""Draw docs/img/forecast.png: three days of backbone traffic, forecast from the weeks before."""

from pathlib import Path

from annest import SlidingWindowForecaster
from annest.datasets import fetch_traffic

HORIZON = 72

traffic = fetch_traffic("backbone-hourly")
past, future = traffic[:-HORIZON], traffic[-HORIZON:]
ax = SlidingWindowForecaster().fit(past).plot(HORIZON, n_past=168)
ax.plot(future.index, future, ".", color="0.25", markersize=3, label="what happened")
ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderaxespad=0)
ax.set(ylabel="hourly traffic, UK academic backbone", ylim=(0, None))
ax.figure.savefig(Path(__file__).parents[1] / "docs" / "img" / "forecast.png", dpi=100)
