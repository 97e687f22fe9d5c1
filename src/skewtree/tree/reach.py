"""Which levels can reach a node, so that its split is worded without the others."""

from collections.abc import Iterator

from msgspec.structs import replace

from skewtree.data.schema import Schema
from skewtree.tree.regions import fork
from skewtree.tree.structure import Condition, Levels, Split, Tree


def as_reached(split: Split, tree: Tree, node: int, schema: Schema) -> Split:
    """A split at this node, without the levels that the splits above it send elsewhere.

    A cut of ordered levels names them all, so below `grade in {B, C, D}` the branch {A, B} holds
    only B. A branch that no level can reach, which an edit may leave, keeps its own.
    """

    def narrowed(condition: Condition) -> Condition:
        if not isinstance(condition, Levels):
            return condition
        above = list(_levels_let_by(condition.column, tree, node, schema))
        groups = (
            tuple(level for level in group if all(level in each for each in above)) or group
            for group in condition.groups
        )
        return Levels(condition.column, tuple(groups))

    surrogates = (replace(each, condition=narrowed(each.condition)) for each in split.surrogates)
    return replace(split, condition=narrowed(split.condition), surrogates=tuple(surrogates))


def _levels_let_by(column: int, tree: Tree, node: int, schema: Schema) -> Iterator[frozenset[int]]:
    """For each split on the column above this node, the levels that it sends this way."""
    while node > 0:
        child, node = node, int(tree.parent[node])
        split = tree.splits[node]
        if split and isinstance(split.condition, Levels) and split.condition.column == column:
            region = fork(tree, node, schema).regions[child - int(tree.first_child[node])]
            yield region.levels or frozenset()
