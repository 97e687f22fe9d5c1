"""The immutable, array-backed tree, with its conditions and its decision rule."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from skewtree.runtime.arrays import Flags, Floats, Integers

#: Weights or expected costs this close, relatively, count as equal.
TIE = 1e-9


class Threshold(Struct, frozen=True):
    """Branch 0 takes values up to and including `value`; branch 1 takes the rest."""

    column: int
    value: float


class Levels(Struct, frozen=True):
    """Branch `i` takes the levels in `groups[i]`. A level in no group gives no answer.

    A group is empty if its branch is only for missing values.
    """

    column: int
    groups: tuple[tuple[int, ...], ...]


class IsMissing(Struct, frozen=True):
    """Branch 0 takes rows that have a value; branch 1 takes those that do not."""

    column: int


class Linear(Struct, frozen=True):
    """A threshold on a weighted sum, added from left to right in float64.

    The sum is missing if any of its columns is.
    """

    columns: tuple[int, ...]
    coefficients: tuple[float, ...]
    value: float


Condition = Threshold | Levels | IsMissing | Linear


class Surrogate(Struct, frozen=True):
    """A two-way condition that stands in for another; `flipped` swaps its branches."""

    condition: Threshold | Levels
    flipped: bool = False


class Split(Struct, frozen=True):
    """A condition, and what happens to rows for which it has no answer.

    A level that the condition does not list follows the branch with the most training weight.
    A missing value follows the first of these that applies: the first surrogate with an answer;
    every branch at once, by their shares of the weight, if `spread`; the branch `missing`; the
    branch with the most weight.
    """

    condition: Condition
    missing: int | None = None
    surrogates: tuple[Surrogate, ...] = ()
    spread: bool = False

    @property
    def n_branches(self) -> int:
        return len(self.condition.groups) if type(self.condition) is Levels else 2

    @property
    def orders_values(self) -> bool:
        """False if it asks only whether there is a value."""
        return not isinstance(self.condition, IsMissing)

    @property
    def columns(self) -> tuple[int, ...]:
        """The columns that the condition reads; surrogates may read others."""
        condition = self.condition
        return condition.columns if isinstance(condition, Linear) else (condition.column,)


@dataclasses.dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in breadth-first order, so the splits alone fix the shape. Node 0 is the root.

    The arrays have a row per node and, where they have columns, one per class. A regression
    tree has one such column, with the mean in `values`.
    """

    #: None for a leaf.
    splits: tuple[Split | None, ...]
    #: Training rows. They are whole numbers unless rows with missing values were spread.
    counts: Floats
    weights: Floats
    #: The reported probabilities.
    values: Floats
    #: The decision, as a position in the classes.
    labels: Integers
    #: What each split adds to the whole tree's score under its criterion; 0 for a leaf.
    gains: Floats

    #: What `size` counts.
    SIZE_NAME = "leaves"

    def __post_init__(self) -> None:
        for array in (self.counts, self.weights, self.values, self.labels, self.gains):
            if len(array) != len(self.splits):
                raise ValueError("every array needs a row for each node")
            array.flags.writeable = False
        inner = np.flatnonzero(self.n_children)
        if self.n_children.sum() != len(self) - 1 or (self.first_child[inner] <= inner).any():
            raise ValueError("the splits do not form a tree in breadth-first order")

    def __len__(self) -> int:
        return len(self.splits)

    @property
    def size(self) -> int:
        return len(self.leaves)

    @cached_property
    def n_children(self) -> Integers:
        return np.array([0 if split is None else split.n_branches for split in self.splits])

    @cached_property
    def first_child(self) -> Integers:
        return self.n_children.cumsum() - self.n_children + 1

    @cached_property
    def parent(self) -> Integers:
        """-1 for the root."""
        return np.concatenate(([-1], np.arange(len(self)).repeat(self.n_children)))

    @cached_property
    def depth(self) -> Integers:
        depths = [0]
        for parent in self.parent[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths)

    @cached_property
    def leaves(self) -> Integers:
        return np.flatnonzero(self.n_children == 0)

    @cached_property
    def shares(self) -> Floats:
        """Each node's share of its parent's weight."""
        weight = self.weights.sum(axis=1)
        above = weight[np.maximum(self.parent, 0)]
        return np.divide(weight, above, out=np.zeros(len(self)), where=above > 0)

    @cached_property
    def heaviest_branch(self) -> Integers:
        """For each split, the first branch with the most training weight."""
        shares, found = self.shares.tolist(), np.zeros(len(self), dtype=np.int64)
        spans = zip(self.first_child.tolist(), self.n_children.tolist(), strict=True)
        for node, (first, count) in enumerate(spans):
            if count:
                below = shares[first : first + count]
                enough = max(below) * (1 - TIE)
                found[node] = next(i for i, share in enumerate(below) if share >= enough)
        return found

    @cached_property
    def agreed_labels(self) -> Integers:
        """For each node, the decision that all the leaves below it share, or else -1."""
        agreed = self.labels.copy()
        for node in self.bottom_up():
            below = set(agreed[list(self.children(node))].tolist())
            agreed[node] = below.pop() if len(below) == 1 else -1
        return agreed

    @cached_property
    def spreads(self) -> bool:
        """Whether a row can reach several leaves."""
        return any(split.spread for split in filter(None, self.splits))

    @cached_property
    def used_columns(self) -> tuple[int, ...]:
        """Every column that routing may read."""
        used: set[int] = set()
        for split in filter(None, self.splits):
            used.update(split.columns, (s.condition.column for s in split.surrogates))
        return tuple(sorted(used))

    def children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    def preorder(self) -> Iterator[int]:
        """Nodes in reading order: each one, then everything below it."""
        pending = [0]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(self.children(node)))

    def bottom_up(self) -> list[int]:
        """The nodes that are split, each after all of those below it."""
        return np.flatnonzero(self.n_children)[::-1].tolist()

    def summed_up(self, amounts: Floats) -> Floats:
        """Each node's `amounts`, plus those of all the nodes below it."""
        sums, starts = amounts.copy(), np.searchsorted(self.depth, np.arange(self.depth[-1] + 2))
        for depth in range(self.depth[-1], 0, -1):
            level = slice(starts[depth], starts[depth + 1])
            np.add.at(sums, self.parent[level], sums[level].copy())
        return sums

    def saved(self, costs: Floats) -> Floats:
        """Each split node's cost less its children's, and 0 for a leaf."""
        return (costs - np.bincount(self.parent[1:], costs[1:], len(self))) * (self.n_children > 0)

    def collapsed(self, cut: Flags) -> tuple[Tree, Integers]:
        """The tree with the marked nodes made leaves, and the old number of each new node."""
        splits = [None if gone else s for s, gone in zip(self.splits, cut.tolist(), strict=True)]
        kept = breadth_first(splits, self.first_child.tolist())
        nodes = np.array(kept)
        arrays = (self.counts, self.weights, self.values, self.labels, self.gains * ~cut)
        return Tree(tuple(splits[i] for i in kept), *(array[nodes] for array in arrays)), nodes


def breadth_first(splits: list[Split | None], first_child: list[int]) -> list[int]:
    """The nodes that can be reached from node 0, when siblings have consecutive numbers."""
    order = [0]
    for node in order:
        if (split := splits[node]) is not None:
            order.extend(range(first_child[node], first_child[node] + split.n_branches))
    return order


class DecisionRule(NamedTuple):
    """The label of probabilities `q` is the column that minimises `q @ loss`.

    A recall floor or alert budget also has a `flagged` class, which is the label exactly when its
    probability is at least `threshold`.
    """

    loss: Floats
    flagged: int = -1
    threshold: float = 0.0
    #: What the rule was set to do and what it does, in sentences.
    account: tuple[str, ...] = ()
