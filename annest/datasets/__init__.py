"""Public data sets, downloaded once, and synthetic ones that need no network."""

from annest.datasets._effort import fetch_effort
from annest.datasets._synthetic import make_mackey_glass, make_projects, make_traffic
from annest.datasets._traffic import fetch_traffic

__all__ = ["fetch_effort", "fetch_traffic", "make_mackey_glass", "make_projects", "make_traffic"]
