"""Import the libraries of annest's extras."""

import importlib
from typing import Any


def import_extra(module: str, purpose: str) -> Any:
    """Return an optional module, or say what to install for ``purpose``."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        extra = "export" if package in ("onnx", "openpyxl") else "notebook"
        raise ImportError(
            f"{purpose} needs {package}. Install it, or annest's {extra!r} extra."
        ) from error
