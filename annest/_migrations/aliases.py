"""Keep the names in old files importable, after their classes have moved or gone."""

import sys
from types import ModuleType


def alias(module: str, **names: object) -> None:
    """Make each of ``names`` importable from ``module``, which need no longer exist as a file."""
    vars(sys.modules.setdefault(module, ModuleType(module))).update(names)
