"""From the student's splits to an ordinary tree, with real counts, probabilities and decisions."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewtree.auto.sample import TEACHERS_ROWS
from skewtree.auto.support import supported
from skewtree.costs.decisions import MinCost
from skewtree.data.table import Table
from skewtree.growth.grower import Grower
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.leaf_values import label_estimates, labelling_for
from skewtree.search.row_sums import SumLayout
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import Router
from skewtree.tree.structure import DecisionRule, Split, Tree

#: A probability stays in the 90% likelihood interval of a node's counts, if it has so many rows.
#: With fewer, the search's luck is in the counts, and the interval widens.
_DEVIANCE, _WELL_FILLED = 2.7, 30


class SoftLabels(NamedTuple):
    """The teacher's real and synthetic rows, each with its share of each class."""

    table: Table
    shares: Floats


class CountedTree(NamedTuple):
    """A tree with its probabilities, and the sums from which any rule can decide its nodes."""

    tree: Tree
    sums: Integers
    layout: SumLayout

    def collapsed(self, cut: Flags) -> CountedTree:
        """With these nodes as leaves."""
        tree, origins = self.tree.collapsed(cut)
        return CountedTree(tree, self.sums[origins], self.layout)


class Finisher:
    def __init__(
        self, training: TrainingSet, settings: Settings, soft: SoftLabels | None, threads: Threads
    ) -> None:
        """Without `soft` labels, the probabilities are smoothed as a greedy tree's are."""
        self.training, self._soft, self._threads = training, soft, threads
        self.settings = dataclasses.replace(settings, guard=False, max_split_columns=1)

    def counted(
        self, splits: Sequence[Split | None], gains: Floats, heaviest: Sequence[int] | Integers
    ) -> CountedTree:
        settings, training = self.settings.before_deciding(), self.training
        grower = Grower.from_splits(splits, gains, heaviest, training, settings, self._threads)
        return self.read(grower)

    def read(self, grower: Grower) -> CountedTree:
        """The tree of a grower that has followed its splits."""
        settings, training = self.settings.before_deciding(), self.training
        tree = grower.unpruned_tree(grower.children, settings).tree
        layout, sums = grower.task.layout, grower.store.sums[: len(tree)].copy()
        if self._soft is not None:
            squares = layout.squared_weights.read(sums)
            values = _blended(tree, squares[0], self._soft)
            n_rows = tree.weights.sum(axis=1) ** 2 / np.maximum(squares.sum(axis=1), 1e-300)
            n_rows /= training.design_effect
            allowed = _DEVIANCE * np.maximum(_WELL_FILLED / np.maximum(n_rows, 1e-9), 1) ** 2
            values = supported(values, tree.weights, n_rows, allowed)
            if training.monotone_signs is not None:
                values = _in_order(tree, values, training.monotone_signs)
            tree = dataclasses.replace(tree, values=values)
        return CountedTree(tree, sums, layout)

    def provisional(self, counted: CountedTree) -> Tree:
        """The tree from whose probabilities a tuned threshold or a policy is set."""
        return self.decided(counted, MinCost().rule(self.training.costs), merge=False)

    def decided(self, counted: CountedTree, rule: DecisionRule | None, merge: bool) -> Tree:
        """Under `rule`, or the settings' own. With `merge`, a branch of one decision is a leaf."""
        (tree, sums, layout), signs = counted, self.training.monotone_signs
        by_cost = rule is None and self.settings.decision == MinCost()
        rule = rule or self.settings.decision.rule(self.training.costs)
        labelling = labelling_for(layout, rule, by_cost)
        values, labels = label_estimates(labelling, sums, tree.values, signs is not None)
        if signs is not None and by_cost and layout.regrets:
            labels = _ordered_labels(tree, labels, layout.regrets.read(sums), signs)
        tree = dataclasses.replace(tree, values=values, labels=labels)
        return merged(tree, signs is not None)[0] if merge else tree


def _blended(tree: Tree, squares: Floats, soft: SoftLabels) -> Floats:
    """How each class spreads over the nodes: by real rows and teacher, each at its worth."""
    leaves, weights = Router(tree).descend(soft.table), tree.weights
    taught = np.column_stack([np.bincount(leaves, each, len(tree)) for each in soft.shares.T])
    rows = weights[0] ** 2 / np.maximum(squares, 1e-300)
    own = rows / (rows + TEACHERS_ROWS)
    blended = own * weights + (1 - own) * tree.summed_up(taught) * weights[0]
    totals = blended.sum(axis=1, keepdims=True)
    return np.divide(blended, totals, out=tree.values.copy(), where=totals > 0)


def _sign_of(tree: Tree, node: int, signs: Integers) -> int:
    split = tree.splits[node]
    return int(signs[split.columns[0]]) if split and split.orders_values else 0


def _leaf_means(tree: Tree, values: Floats) -> Floats:
    """For each node, the mean of its leaves' values, by weight."""
    weights = (tree.weights.sum(axis=1) * (tree.n_children == 0))[:, None] + 1e-300
    return tree.summed_up(values * weights) / tree.summed_up(weights)


def _in_order(tree: Tree, values: Floats, signs: Integers) -> Floats:
    """Below a constrained split, each side stays on its own side of the midpoint of their means."""
    means = _leaf_means(tree, values)[:, 1]
    low, high = np.zeros(len(tree)), np.ones(len(tree))
    for node in np.flatnonzero(tree.n_children).tolist():
        children = list(tree.children(node))
        low[children], high[children] = low[node], high[node]
        if sign := _sign_of(tree, node, signs):
            lower, upper = children[::sign]
            high[lower] = low[upper] = means[children].mean().clip(low[node], high[node])
    second = values[:, 1].clip(low, high)
    return np.column_stack([1 - second, second])


def _ordered_labels(tree: Tree, labels: Integers, regrets: Floats, signs: Integers) -> Integers:
    """The cheapest labels in which, below a constrained split, one side has a single decision.

    Either its lower side decides the first class throughout, or its upper side the second.
    """
    best, forced = regrets[np.arange(len(tree)), labels], {}
    for node in tree.bottom_up():
        children = list(tree.children(node))
        best[node] = best[children].sum()
        if sign := _sign_of(tree, node, signs):
            lower, upper = children[::sign]
            ways = (
                (regrets[lower, 0] + best[upper], lower, 0),
                (best[lower] + regrets[upper, 1], upper, 1),
            )
            best[node], side, label = min(ways)
            forced[side] = label
    labels = labels.copy()
    for node in range(1, len(tree)):
        if (parent := int(tree.parent[node])) in forced:
            forced[node] = forced[parent]
        labels[node] = forced.get(node, labels[node])
    return labels


def merged(tree: Tree, keep_order: bool, may_merge: Flags | bool = True) -> tuple[Tree, Integers]:
    """The tree with each branch of one decision made a leaf, and its nodes' old numbers.

    A merged leaf keeps its own probabilities, unless they would change its decision or order.
    """
    agreed = tree.agreed_labels
    cut = (agreed >= 0) & (tree.n_children > 0) & may_merge
    if not cut.any():
        return tree, np.arange(len(tree))
    averaged = cut & ((agreed != tree.labels) | keep_order)
    values = np.where(averaged[:, None], _leaf_means(tree, tree.values), tree.values)
    labels = np.where(cut, agreed, tree.labels)
    return dataclasses.replace(tree, values=values, labels=labels).collapsed(cut)
