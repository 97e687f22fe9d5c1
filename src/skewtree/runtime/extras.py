"""Libraries that only one of the package's extras installs."""

import importlib
from typing import Any

from skewtree.runtime.errors import SkewtreeError


def optional(module: str, extra: str) -> Any:
    """A module that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SkewtreeError(
            f"This needs {module}, which cannot be imported. In skewtree's folder, run: "
            f'pip install ".[{extra}]"'
        ) from error
