"""What stands in the way of an export."""

from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.structure import Tree


def require_one_leaf_a_row(tree: Tree, target: str) -> None:
    if tree.spreads:
        raise SkewtreeError(
            f"This tree cannot be exported exactly as {target}: with missing='fractional', a row "
            "with a missing value is spread over several leaves. Export it as Python, or fit it "
            "with missing='learn' or 'surrogate'."
        )
