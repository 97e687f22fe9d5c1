"""Pruning rules that need only the grown tree."""

import dataclasses
from statistics import NormalDist

import numpy as np

from skewtree.pruning.draft import Draft
from skewtree.runtime.arrays import Flags, Floats
from skewtree.runtime.strategy import Strategy
from skewtree.tree.structure import TIE, Tree


@dataclasses.dataclass(frozen=True)
class Pruning(Strategy):
    def prune(self, draft: Draft) -> Draft:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Avoid(Pruning):
    """During growth, pass over splits whose children would get the same label."""

    name = "avoid"

    def prune(self, draft: Draft) -> Draft:
        return draft


@dataclasses.dataclass(frozen=True)
class LeafCut(Pruning):
    """Merge sibling leaves that have the same label, repeatedly."""

    name = "leafcut"

    def prune(self, draft: Draft) -> Draft:
        tree = draft.tree
        labels, is_leaf = tree.labels.tolist(), (tree.n_children == 0).tolist()
        for node in tree.bottom_up():
            below = tree.children(node)
            is_leaf[node] = all(is_leaf[i] and labels[i] == labels[below[0]] for i in below)
        return draft.collapsed(np.array(is_leaf) & (tree.n_children > 0))


@dataclasses.dataclass(frozen=True)
class Pessimistic(Pruning):
    """Cut a subtree unless it beats its root on an upper confidence bound of the error.

    A lower `cf` prunes more.
    """

    name = "pessimistic"
    cf: float = 0.25

    def __post_init__(self) -> None:
        self.require_numbers(self.cf)
        self.require(0 < self.cf <= 0.5, "cf must be above 0 and at most 0.5")

    def prune(self, draft: Draft) -> Draft:
        tree, z = draft.tree, -NormalDist().inv_cdf(self.cf)
        n, mass = tree.counts.sum(axis=1), draft.masses.sum(axis=1)
        outside = mass - draft.masses[np.arange(len(tree)), tree.labels]
        error = outside / np.where(mass > 0, mass, 1)
        spread = z * np.sqrt(error * (1 - error) / n + (z / (2 * n)) ** 2)
        wilson = (error + z * z / (2 * n) + spread) / (1 + z * z / n)
        return draft.collapsed(no_worse_as_leaf(tree, n * wilson))


def no_worse_as_leaf(tree: Tree, costs: Floats) -> Flags:
    """From the bottom up, the nodes that cost no more as a leaf than the best subtree below."""
    best, cut = costs.tolist(), np.zeros(len(tree), dtype=bool)
    for node in tree.bottom_up():
        below = sum(best[child] for child in tree.children(node))
        if best[node] <= below + TIE * abs(below):
            cut[node] = True
        else:
            best[node] = below
    return cut
