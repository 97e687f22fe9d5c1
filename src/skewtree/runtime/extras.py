"""Libraries that only one of the package's extras installs."""

import importlib
from typing import Any

from skewtree.runtime.errors import SkewtreeError


def optional(module: str, extra: str) -> Any:
    """A module that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        from importlib.metadata import requires

        wanted = (line.partition(";") for line in requires("skewtree") or ())
        names = [f'"{name}"' for name, _, marker in wanted if extra in marker]
        raise SkewtreeError(
            f"This needs {module}, from the extra {extra!r}. Run: pip install {' '.join(names)}\n"
            f'Or, in a checkout of skewtree: pip install ".[{extra}]"'
        ) from error


def dask_backend() -> Any:
    """`skewtree.cluster.backend`: the one way by which the other packages reach Dask's workers."""
    optional("distributed", "dask")
    return importlib.import_module("skewtree.cluster.backend")
