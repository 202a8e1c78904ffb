"""An operator's whole job on a synthetic fleet: counters, rates, next week, alarms and upgrades.

With a path as its argument, it saves its figure there: docs/img/fleet.png is made so.
"""

import sys

import matplotlib.pyplot as plt

from annest import SlidingWindowForecaster
from annest.datasets import make_traffic
from annest.forecasting import Monitor, counter_to_rate, time_to_threshold

WEEK = 168

# A year of hourly traffic on six links, in Mbit/s. The last week has a flood and a cut fibre.
traffic = make_traffic(53 * WEEK, n_links=6, growth=0.5, as_frame=True, random_state=3)
traffic.loc["2025-01-01 02:00":"2025-01-01 06:00", "link-2"] *= 6
traffic.loc["2025-01-03 09:00":"2025-01-03 22:00", "link-2"] = 0
traffic.loc["2025-01-02 12:00":, "link-5"] *= 1.6  # A reroute.

# This is what a poller would export: counters of octets. One router restarted in spring.
octets = (traffic * 1e6 / 8 * 3600).cumsum().astype("uint64")
octets.loc["2024-04-10":, "link-3"] -= octets.loc["2024-04-10 00:00", "link-3"]

# From counters to rates.
rates = counter_to_rate(octets, scale=8 / 1e6)
past, last_week = rates[:-WEEK], rates[-WEEK:]
model = SlidingWindowForecaster().fit(past)

# Alarms, as the readings of the last week come in.
monitor = Monitor(model, min_duration=2)
found = monitor.observe(last_week)
print(found.to_frame()[["series", "kind", "start", "end", "size"]], end="\n\n")

# Next week, from a history that the incidents have not bent.
next_week = monitor.forecaster.forecast(WEEK)
print("Next week's peaks, in Mbit/s:", next_week.max().round(1).to_dict(), end="\n\n")

# The links to upgrade first: when does a week's 95th percentile pass 70% of the link's speed?
speeds = dict.fromkeys(rates, 1000) | {"link-3": 500, "link-4": 250, "link-5": 500}
limits = {link: 0.7 * speed for link, speed in speeds.items()}
full = time_to_threshold(model.update(found.cleaned), limits, within="730D")
print(full)

figure, axes = plt.subplots(3, 1, figsize=(9, 7.5), layout="constrained")
found.plot(axes[0], series="link-2")
monitor.forecaster.plot(WEEK, ax=axes[1], series="link-2", n_past=WEEK)
full.plot(axes[2])
for ax, title in zip(axes, ["Alarms", "Next week", "When is it full?"], strict=True):
    ax.set_title(title, loc="left", fontweight="bold")
    ax.set_ylabel(f"{ax.get_ylabel()}, Mbit/s")
    ax.spines[["top", "right"]].set_visible(False)
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=100)
