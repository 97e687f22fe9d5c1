"""`Outline`: a tree's splits without its counts or probabilities.

Nodes are keyed by their path from the root, which an edit elsewhere does not change.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

import msgspec
import numpy as np

from skewtree.estimators.model import Model
from skewtree.growth.grower import Scaffold
from skewtree.tree.structure import Levels, Split, Tree

#: The branches taken from the root.
Path = tuple[int, ...]


class Mark(NamedTuple):
    """One node of an outline."""

    split: Split | None = None
    heaviest: int = 0
    gain: float = 0.0
    locked: bool = False
    #: The position of the class that a person gave this leaf.
    decision: int | None = None


def paths_of(tree: Tree) -> list[Path]:
    """Each node's path, in the order of their numbers."""
    paths: list[Path] = [()]
    for node in np.flatnonzero(tree.n_children).tolist():
        paths += [(*paths[node], branch) for branch in range(tree.n_children[node])]
    return paths


def is_within(path: Path, top: Path) -> bool:
    return path[: len(top)] == top


class Outline:
    """An immutable map from paths to nodes. Each change returns a new outline."""

    def __init__(self, marks: dict[Path, Mark]) -> None:
        #: In breadth-first order, which is how a tree numbers its nodes.
        self.paths = sorted(marks, key=lambda path: (len(path), path))
        self.numbers = {path: number for number, path in enumerate(self.paths)}
        self.marks = marks

    @classmethod
    def of(cls, model: Model) -> Self:
        tree = model.tree
        nodes = zip(tree.splits, tree.heaviest_branch.tolist(), tree.gains.tolist(), strict=True)
        marks = (
            Mark(*fields, n in model.locked, int(tree.labels[n]) if n in model.overridden else None)
            for n, fields in enumerate(nodes)
        )
        return cls(dict(zip(paths_of(tree), marks, strict=True)))

    def leaves(self, tops: Collection[Path] = ((),)) -> list[Path]:
        return [
            path
            for path in self.paths
            if self.marks[path].split is None and any(is_within(path, top) for top in tops)
        ]

    def locks(self, top: Path) -> list[Path]:
        """The locked nodes at or below `top`."""
        return [path for path in self.paths if self.marks[path].locked and is_within(path, top)]

    def marked(self, path: Path, mark: Mark) -> Outline:
        return Outline(self.marks | {path: mark})

    def cut(self, tops: Iterable[Path]) -> Outline:
        """Remove everything below these nodes, except the splits that lead to a locked node."""
        marks = dict(self.marks)
        for top in tops:
            needed = {lock[:depth] for lock in self.locks(top) for depth in range(len(lock) + 1)}
            for path in [path for path in marks if is_within(path, top) and path not in needed]:
                if path == top or path[:-1] in needed:
                    marks[path] = Mark()
                else:
                    del marks[path]
        return Outline(marks)

    def with_split(self, path: Path, split: Split, keep_below: bool) -> Outline:
        """Set a node's split. To keep what is below, it must have as many branches as the old."""
        if keep_below and self.marks[path].split:
            return self.marked(path, Mark(split))
        children = {(*path, branch): Mark() for branch in range(split.n_branches)}
        return Outline(self.cut([path]).marks | {path: Mark(split)} | children)

    def without(self, empty: Path) -> Outline:
        """Remove a branch. If only one sibling is left, that takes the place of their parent."""
        parent, depth, gone = empty[:-1], len(empty) - 1, empty[-1]
        mark = self.marks[parent]
        assert mark.split is not None
        remaining = _less_one_branch(mark.split, gone)
        marks = {path: own for path, own in self.marks.items() if not is_within(path, parent)}
        if remaining:
            marks[parent] = mark._replace(split=remaining, heaviest=0)
        for path, own in self.marks.items():
            if len(path) > depth and is_within(path, parent) and path[depth] != gone:
                branch = (path[depth] - (path[depth] > gone),) if remaining else ()
                marks[(*parent, *branch, *path[depth + 1 :])] = own
        return Outline(marks)

    def scaffold(self, frontier: Collection[Path] = ()) -> Scaffold:
        """A `Grower`'s scaffold. The frontier is left to right, as depth-first growth needs."""
        splits, heaviest, gains, _, _ = zip(*map(self.marks.__getitem__, self.paths), strict=True)
        return Scaffold(
            splits, np.array(gains), heaviest, [self.numbers[p] for p in sorted(frontier)]
        )


def _less_one_branch(split: Split, gone: int) -> Split | None:
    condition = split.condition
    if split.n_branches == 2:
        return None
    assert isinstance(condition, Levels)
    missing = None if split.missing in (None, gone) else split.missing
    return msgspec.structs.replace(
        split,
        condition=Levels(condition.column, condition.groups[:gone] + condition.groups[gone + 1 :]),
        missing=missing and missing - (missing > gone),
    )
