"""What all exports share: names for their outputs, and the trees that they refuse."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import TYPE_CHECKING

from skewtree.explanation.reason_lists import ReasonLists
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.tree.structure import Tree

if TYPE_CHECKING:
    from skewtree.export.dialects import SqlDialect


#: In bytes. PostgreSQL cuts names at 63, and a number may follow.
_LONGEST = 58


def unique_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Each name, with `_2`, `_3`, ... where it is taken in any mix of upper and lower case."""
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        stem = name.encode()[:_LONGEST].decode(errors="ignore").rstrip()
        tries = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        names.append(next(each for each in tries if each.casefold() not in used))
        used.add(names[-1].casefold())
    return names


def reason_names(lists: ReasonLists | None) -> list[str]:
    """As `explain` names the codes and the reasons."""
    fields = ("code", "reason") if lists and lists.codes else ("reason",)
    return [
        f"{field}_{rank + 1}" for rank in range(lists.width if lists else 0) for field in fields
    ]


def require_one_leaf_a_row(tree: Tree, target: str) -> None:
    if tree.spreads:
        raise SkewtreeError(
            f"This tree cannot be exported exactly as {target}: with missing='fractional', a row "
            "with a missing value is spread over several leaves. Export it as Python, or fit it "
            "with missing='learn' or 'surrogate'."
        )


def require_distinct_names(model: FittedModel, dialect: "SqlDialect") -> None:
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
