"""Import the libraries of the ``notebook`` extra."""

import importlib
from typing import Any


def import_extra(module: str, purpose: str) -> Any:
    """Return an optional module, or say what to install for ``purpose``."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"{purpose} needs {package}. Install it, or annest's 'notebook' extra."
        ) from error
