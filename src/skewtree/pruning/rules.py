"""Pruning rules that go by the labels and costs of the training rows."""

import dataclasses
from statistics import NormalDist

import numpy as np

from skewtree.pruning.draft import (
    Pruning,
    PruningContext,
    UnprunedTree,
    design_effects,
    no_worse_as_leaf,
)
from skewtree.runtime.arrays import Floats
from skewtree.tree.structure import TIE


@dataclasses.dataclass(frozen=True)
class Avoid(Pruning):
    """During growth, pass over splits whose children would get the same label."""

    name = "avoid"

    @property
    def during_growth(self) -> bool:
        return True


@dataclasses.dataclass(frozen=True)
class LeafCut(Pruning):
    """Merge sibling leaves that have the same label, repeatedly."""

    name = "leafcut"

    def prune(self, draft: UnprunedTree, context: PruningContext) -> UnprunedTree:
        tree = draft.tree
        labels, is_leaf = tree.labels.tolist(), (tree.n_children == 0).tolist()
        for node in tree.bottom_up():
            below = tree.children(node)
            is_leaf[node] = all(is_leaf[i] and labels[i] == labels[below[0]] for i in below)
        return draft.collapsed(np.array(is_leaf), self.name)


@dataclasses.dataclass(frozen=True)
class Confidence(Pruning):
    """A rule that goes by an upper confidence bound on the error. A lower `cf` prunes more."""

    cf: float = 0.25

    def __post_init__(self) -> None:
        self.require_numbers(self.cf)
        self.require(0 < self.cf <= 0.5, "cf must be above 0 and at most 0.5")

    def wilson(self, errors: Floats, n: Floats) -> Floats:
        """The upper bound on the errors among `n` rows."""
        z, rate = -NormalDist().inv_cdf(self.cf), np.minimum(errors / n, 1)
        spread = z * np.sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2)
        return n * (rate + z * z / (2 * n) + spread) / (1 + z * z / n)


@dataclasses.dataclass(frozen=True)
class Pessimistic(Confidence):
    """Cut a subtree unless it beats its root on Wilson's upper bound of the error."""

    name = "pessimistic"

    def prune(self, draft: UnprunedTree, context: PruningContext) -> UnprunedTree:
        effects, rows = (
            design_effects(draft.tree, context.training)[0],
            draft.tree.counts.sum(axis=1),
        )
        bounds = effects * self.wilson(draft.errors() / effects, rows / effects)
        return draft.collapsed(no_worse_as_leaf(draft.tree, bounds), self.name)


@dataclasses.dataclass(frozen=True)
class TotalCost(Pruning):
    """Cut each subtree whose tests cost more than the mistakes that they prevent."""

    name = "total_cost"

    def prune(self, draft: UnprunedTree, context: PruningContext) -> UnprunedTree:
        return draft.collapsed(
            no_worse_as_leaf(draft.tree, total_costs(draft, context), -TIE), self.name
        )


def total_costs(draft: UnprunedTree, context: PruningContext) -> Floats:
    """What each node's training rows pay, in tests and mistakes, if it is a leaf."""
    feature_costs = context.training.feature_costs
    assert feature_costs is not None
    return draft.label_costs + draft.tree.weights.sum(axis=1) * feature_costs.path_costs(draft.tree)
