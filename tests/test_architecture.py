import re
from pathlib import Path

import annest

FLOORS = [
    {"_types"},
    {"_checks", "_estimator"},
    {"_solvers"},
    {"metrics", "_display", "_frames"},
    {"regressors"},
    {"effort", "forecasting", "tabular"},
    {"export"},
    {"model_selection", "inspection", "datasets"},
    {"_migrations"},
    {"__init__"},
]


def test_imports_point_down():
    floor = {room: level for level, rooms in enumerate(FLOORS) for room in rooms}
    package = Path(annest.__file__).parent
    for path in package.rglob("*.py"):
        room = path.relative_to(package).parts[0].removesuffix(".py")
        for used in re.findall(r"^\s*(?:from|import) annest\.(\w+)", path.read_text("utf-8"), re.M):
            assert used == room or floor[used] < floor[room], f"{path.name} imports {used}"
