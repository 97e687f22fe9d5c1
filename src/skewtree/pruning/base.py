"""The base class of pruning rules, the tree that they work on, and the fit around them."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.options import Strategy
from skewtree.training.folds import Selection
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import TIE, Split, Tree


class UnprunedTree(NamedTuple):
    """A grown tree, with what pruning needs to know about each node."""

    tree: Tree
    #: Shape (n_nodes, n_classes).
    masses: Floats
    #: What each node's label costs on its rows beyond the right ones, or its squared error.
    label_costs: Floats
    #: Why each leaf is one.
    reasons: Array
    #: Each node's number in the grower that holds its rows.
    origins: Integers
    #: The splits of the grower's scaffold, which are never cut.
    fixed: Flags
    grower: Any

    def collapsed(self, cut: Flags, reason: str) -> UnprunedTree:
        cut = cut & (self.tree.n_children > 0) & ~self.fixed
        if not cut.any():
            return self
        tree, kept = self.tree.collapsed(cut)
        reasons = np.where(cut, reason, self.reasons)
        fields = (self.masses, self.label_costs, reasons, self.origins, self.fixed)
        return UnprunedTree(tree, *(each[kept] for each in fields), self.grower)  # type: ignore[call-arg]

    def errors(self) -> Floats:
        """Each node's rows, times the share of its mass that is outside its label."""
        mass = self.masses.sum(axis=1)
        outside = mass - self.masses[np.arange(len(mass)), self.tree.labels]
        return self.tree.counts.sum(axis=1) * outside / np.where(mass > 0, mass, 1)


class PruningContext(Protocol):
    """The fit that a pruning rule is part of."""

    training: TrainingSet
    seed: int
    #: Whether nominal columns get a child for each level.
    multiway: bool
    #: Tables for the user, by name.
    findings: dict[str, list[dict[str, float]]]

    def regrown(self, parts: Sequence[Selection]) -> list[UnprunedTree]:
        """Trees grown, and pruned by the earlier rules, on these parts of the rows."""

    def recounted(
        self, splits: Sequence[Split | None], gains: Floats, heaviest: Sequence[int], reasons: Array
    ) -> UnprunedTree:
        """A tree with these splits, in breadth-first order, counted on all the rows."""


@dataclasses.dataclass(frozen=True)
class Pruning(Strategy):
    """The base class of the values of the `pruning` parameter. `str` gives the short form.

    Examples
    --------
    >>> isinstance(st.pruning.LeafCut(), st.pruning.Pruning)
    True
    >>> str(st.pruning.Pessimistic(0.1))
    'pessimistic:0.1'
    """

    for_regression: ClassVar[bool] = False
    #: Whether the result is always a top part of the tree that it was given.
    only_cuts: ClassVar[bool] = True
    #: Whether it grows a tree of its own, and asks only whether the one given has a split.
    regrows: ClassVar[bool] = False

    @property
    def during_growth(self) -> bool:
        """Whether growth applies it, leaving nothing to cut afterwards."""
        return False

    @property
    def n_regrown(self) -> int:
        """How many more trees it grows."""
        return int(self.regrows)

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        raise NotImplementedError


def design_effects(tree: Tree, training: TrainingSet) -> tuple[Floats, Floats]:
    """How many rows are worth one independent row: in each node's average, and in its split."""
    if training.dependence is None:
        return np.ones(len(tree)), np.ones(len(tree))
    leaves = reach(Router(tree), training.table, rows=training.rows).leaves
    return training.dependence.by_node(tree, leaves)


def no_worse_as_leaf(tree: Tree, costs: Floats, tie: float = TIE, margin: float = 0.0) -> Flags:
    """From the bottom up, the nodes that cost no more as a leaf than the best subtree below.

    A negative `tie` keeps ties, and a `margin` is what a subtree must win by.
    """
    best, cut = costs.tolist(), np.zeros(len(tree), dtype=bool)
    first, count = tree.first_child.tolist(), tree.n_children.tolist()
    for node in tree.bottom_up():
        below = sum(best[first[node] : first[node] + count[node]])
        if best[node] <= below + tie * abs(below) + margin:
            cut[node] = True
        else:
            best[node] = below
    return cut
