"""Pruning by labels, error bounds and costs, to a leaf budget, and for monotone constraints."""

import dataclasses
from statistics import NormalDist

import numpy as np

from skewtree.pruning.base import (
    Pruning,
    PruningContext,
    UnprunedTree,
    design_effects,
    no_worse_as_leaf,
)
from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.tree.structure import TIE, Tree


@dataclasses.dataclass(frozen=True)
class Avoid(Pruning):
    """During growth, pass over splits whose children would get the same label.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.Avoid())
    >>> tree.fit(X, y).get_n_leaves()
    6
    """

    name = "avoid"

    @property
    def during_growth(self) -> bool:
        return True


@dataclasses.dataclass(frozen=True)
class LeafCut(Pruning):
    """Merge sibling leaves that have the same label, repeatedly.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.LeafCut())
    >>> tree.fit(X, y).get_n_leaves()
    11
    """

    name = "leafcut"

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        tree = unpruned.tree
        labels, is_leaf = tree.labels.tolist(), (tree.n_children == 0).tolist()
        for node in tree.bottom_up():
            below = tree.children(node)
            is_leaf[node] = all(is_leaf[i] and labels[i] == labels[below[0]] for i in below)
        return unpruned.collapsed(np.array(is_leaf), self.name)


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
    """Cut a subtree unless it beats its root on Wilson's upper bound of the error.

    Parameters
    ----------
    cf : float, default=0.25
        The confidence factor, above 0 and at most 0.5. A lower one prunes more.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.Pessimistic(cf=0.1))
    >>> tree.fit(X, y).get_n_leaves()
    12
    """

    name = "pessimistic"

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        effects, rows = (
            design_effects(unpruned.tree, context.training)[0],
            unpruned.tree.counts.sum(axis=1),
        )
        bounds = effects * self.wilson(unpruned.errors() / effects, rows / effects)
        return unpruned.collapsed(no_worse_as_leaf(unpruned.tree, bounds), self.name)


@dataclasses.dataclass(frozen=True)
class TotalCost(Pruning):
    """Cut each subtree whose tests cost more than the mistakes that they prevent.

    It needs `test_costs`, and prices for mistakes in the same unit.

    Examples
    --------
    >>> cost = {"bad": {"good": 5}, "good": {"bad": 1}}
    >>> prices = dict.fromkeys(X.columns, 0.02)
    >>> tree = st.TreeClassifier(cost=cost, test_costs=prices, pruning=st.pruning.TotalCost())
    >>> tree.fit(X, y).get_n_leaves()
    13
    """

    name = "total_cost"

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        return unpruned.collapsed(
            no_worse_as_leaf(unpruned.tree, total_costs(unpruned, context), -TIE), self.name
        )


def total_costs(unpruned: UnprunedTree, context: PruningContext) -> Floats:
    """What each node's training rows pay, in tests and mistakes, if it is a leaf."""
    feature_costs = context.training.feature_costs
    assert feature_costs is not None
    return unpruned.label_costs + unpruned.tree.weights.sum(axis=1) * feature_costs.path_costs(
        unpruned.tree
    )


def cuts_for_budget(tree: Tree, merits: Floats, most_leaves: int) -> Flags:
    """The nodes to collapse so that the splits that stay have the largest total merit.

    This is a knapsack over the tree. Of subtrees that tie, the smallest is taken.
    """
    # best[node][i] is the most merit below a node with i + 1 leaves.
    best: dict[int, Floats] = {leaf: np.zeros(1) for leaf in tree.leaves.tolist()}
    choices: dict[int, list[Integers]] = {}
    for node in tree.bottom_up():
        first, *others = tree.children(node)
        joint, choices[node] = best.pop(first), []
        for child in others:
            joint, given = _combined(joint, best.pop(child), most_leaves)
            choices[node].append(given)
        best[node] = joint + merits[node]
        best[node][0] = 0.0

    cut = np.zeros(len(tree), dtype=bool)
    top = best[0].max()
    pending = [(0, 1 + int(np.argmax(best[0] >= top - TIE * abs(top))))]
    for node, leaves in pending:
        if leaves == 1:
            cut[node] = tree.splits[node] is not None
            continue
        first, *others = tree.children(node)
        for child, given in zip(others[::-1], choices[node][::-1], strict=True):
            pending.append((child, int(given[leaves - 1])))
            leaves -= pending[-1][1]
        pending.append((first, leaves))
    return cut


def _combined(first: Floats, second: Floats, most_leaves: int) -> tuple[Floats, Integers]:
    """The best total for each number of leaves, and how many of them the second part gets."""
    size = min(len(first) + len(second), most_leaves)
    totals, given = np.full(size, -np.inf), np.zeros(size, dtype=np.int64)
    for leaves, merit in enumerate(second[: size - 1].tolist(), start=1):
        joint = first[: size - leaves] + merit
        span = slice(leaves, leaves + len(joint))
        better = joint > totals[span]
        totals[span][better], given[span][better] = joint[better], leaves
    return totals, given


def kept_in_order(unpruned: UnprunedTree, monotone_signs: Integers, reason: str) -> UnprunedTree:
    """The tree, pruned from the bottom up until it meets the monotone constraints."""
    while (cut := out_of_order(unpruned.tree, monotone_signs) & ~unpruned.fixed).any():
        unpruned = unpruned.collapsed(cut, reason)
    return unpruned


def out_of_order(tree: Tree, monotone_signs: Integers) -> Flags:
    """For each split whose sides overlap, the parent of the deeper of the two leaves at fault."""
    value = tree.values[:, -1].tolist().__getitem__
    lowest, highest = list(range(len(tree))), list(range(len(tree)))
    cut = np.zeros(len(tree), dtype=bool)
    for node in tree.bottom_up():
        split, children = tree.splits[node], tree.children(node)
        assert split is not None
        lowest[node] = min((lowest[child] for child in children), key=value)
        highest[node] = max((highest[child] for child in children), key=value)
        if (sign := monotone_signs[split.columns[0]]) and split.orders_values:
            low, high = children[::sign]
            if value(highest[low]) > value(lowest[high]):
                cut[tree.parent[max(highest[low], lowest[high])]] = True
    return cut
