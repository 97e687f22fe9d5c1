"""What stands in the way of an export."""

import importlib
from typing import Any

from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.structure import Tree


def require_one_leaf_a_row(tree: Tree, target: str) -> None:
    if tree.spreads:
        raise SkewtreeError(
            f"This tree cannot be exported exactly as {target}: with missing='fractional', a row "
            "with a missing value is spread over several leaves. Export it as Python, or fit it "
            "with missing='learn' or 'surrogate'."
        )


def optional(module: str, extra: str) -> Any:
    """A module that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SkewtreeError(
            f"This needs {module}, which cannot be imported. In skewtree's folder, run: "
            f'pip install ".[{extra}]"'
        ) from error
