"""What a tree says about rows, whether each reaches one leaf or is spread over several."""

from typing import NamedTuple

import numpy as np

from skewtree.costs.decisions import Rule
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.tree.routing import Router
from skewtree.tree.structure import TIE, Tree


class Reach(NamedTuple):
    """The leaves that rows reach."""

    #: For each row, the leaf that takes most of it.
    leaves: Integers
    #: The rows that are spread, and for each of their parts its row among those, leaf and share.
    spread: Integers
    owners: Integers
    ends: Integers
    shares: Floats

    def mean_of(self, by_node: Floats) -> Floats:
        """Each row's line of `by_node`, averaged over its leaves."""
        found = by_node.take(self.leaves, axis=0)
        if len(self.spread):
            found[self.spread] = self._blended(by_node)
        return found

    def _blended(self, by_node: Floats) -> Floats:
        blended = np.zeros((len(self.spread), *by_node.shape[1:]))
        np.add.at(blended, self.owners, (by_node[self.ends].T * self.shares).T)
        return blended

    def labels(self, tree: Tree, rule: Rule) -> Integers:
        """A spread row gets the decision of its blended probabilities."""
        labels = tree.labels.take(self.leaves)
        if len(self.spread):
            labels[self.spread] = _decide(self._blended(tree.values), rule)
        return labels

    def parts(self) -> tuple[Integers, Integers, Floats]:
        """The row, leaf and share of every part of every row."""
        whole = np.delete(np.arange(len(self.leaves)), self.spread)
        return (
            np.concatenate([whole, self.spread[self.owners]]),
            np.concatenate([self.leaves[whole], self.ends]),
            np.concatenate([np.ones(len(whole)), self.shares]),
        )


def _decide(probabilities: Floats, rule: Rule) -> Integers:
    losses = probabilities @ rule.loss
    if rule.flagged >= 0:
        losses[:, rule.flagged] = np.inf
    least = losses.min(axis=1, keepdims=True)
    labels = np.where(losses <= least + TIE * np.abs(least), probabilities, -1).argmax(axis=1)
    if rule.flagged >= 0:
        labels[probabilities[:, rule.flagged] >= rule.threshold] = rule.flagged
    return labels


_NONE = np.empty(0, dtype=np.int64)


def reach(router: Router, table: Table, n_jobs: int | None = 1, rows: Array | None = None) -> Reach:
    tree, nodes = router.tree, router.descend(table, n_jobs, rows)
    spread = np.flatnonzero(tree.n_children[nodes]) if tree.spreads else _NONE
    if not len(spread):
        return Reach(nodes, _NONE, _NONE, _NONE, _NONE)
    table_rows = spread if rows is None else rows[spread]
    owners, ends, shares = np.arange(len(spread)), nodes[spread], np.ones(len(spread))
    done = []
    while len(owners):
        counts = tree.n_children[ends]
        done.append((owners[counts == 0], ends[counts == 0], shares[counts == 0]))
        branch = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        ends, owners = tree.first_child[ends].repeat(counts) + branch, owners.repeat(counts)
        shares = shares.repeat(counts) * tree.shares[ends]
        ends = router.descend(table, n_jobs, table_rows[owners], start=ends)
    owners, ends, shares = map(np.concatenate, zip(*done, strict=True))
    order = np.lexsort((ends, -shares.round(12), owners))
    nodes[spread] = ends[order[np.searchsorted(owners[order], np.arange(len(spread)))]]
    return Reach(nodes, spread, owners, ends, shares)
