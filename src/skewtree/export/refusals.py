"""What stands in the way of an export."""

from collections import defaultdict
from typing import TYPE_CHECKING

from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.tree.structure import Tree

if TYPE_CHECKING:
    from skewtree.export.dialects import SqlDialect
    from skewtree.model.fitted import FittedModel


def require_one_leaf_a_row(tree: Tree, target: str) -> None:
    if tree.spreads:
        raise SkewtreeError(
            f"This tree cannot be exported exactly as {target}: with missing='fractional', a row "
            "with a missing value is spread over several leaves. Export it as Python, or fit it "
            "with missing='learn' or 'surrogate'."
        )


def require_distinct_names(model: "FittedModel", dialect: "SqlDialect") -> None:
    """Given `Age` and `age`, DuckDB renames one and finds the other under either name."""
    alike = defaultdict(set)
    for name in [*model.schema.names, *([model.target] if model.target else [])]:
        alike[name.lower()].add(name)
    for i in () if dialect.minds_case else model.tree.used_columns:
        if len(names := alike[model.schema.columns[i].name.lower()]) > 1:
            raise SkewtreeError(
                f"{dialect.title} cannot tell the columns {listing(sorted(names))} apart, because "
                "it ignores the case of names. Rename one of them, and fit again."
            )
