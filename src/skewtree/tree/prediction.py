"""A tree's predictions for rows, whether each reaches one leaf or is spread over several."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.tree.routing import Router
from skewtree.tree.structure import TIE, DecisionRule, Tree

#: Spread rows are followed in batches that cannot have more parts than this.
_MOST_PARTS = 1_000_000


class _Batch(NamedTuple):
    """Rows that are spread, and for each fraction of one: its index in `rows`, leaf and share."""

    rows: Integers
    owners: Integers
    ends: Integers
    shares: Floats


class Reach(NamedTuple):
    """The leaves that rows reach."""

    #: For each row, the leaf that takes most of it.
    leaves: Integers
    #: The rows that are spread over several leaves.
    spread: Integers
    batches: Callable[[], Iterable[_Batch]]
    #: On a scorecard, each row's total.
    totals: Integers | None = None

    def mean_of(self, by_node: Floats) -> Floats:
        """For each row, `by_node` at its leaf, or the weighted mean over its leaves."""
        found = by_node.take(self.leaves, axis=0)
        if len(self.spread):
            found[self.spread] = self._blended(by_node)
        return found

    def _blended(self, by_node: Floats) -> Floats:
        blends = []
        for rows, owners, ends, shares in self.batches():
            blends.append(np.zeros((len(rows), *by_node.shape[1:])))
            np.add.at(blends[-1], owners, (by_node[ends].T * shares).T)
        return np.concatenate(blends)

    def labels(self, tree: Tree, rule: DecisionRule) -> Integers:
        """A spread row gets the decision of its blended probabilities."""
        labels = tree.labels.take(self.leaves)
        if len(self.spread):
            labels[self.spread] = decide(self._blended(tree.values), rule)
        return labels

    def parts(self) -> tuple[Integers, Integers, Floats]:
        """The row, leaf and share of every part of every row."""
        whole = np.delete(np.arange(len(self.leaves)), self.spread)
        found = [(whole, self.leaves[whole], np.ones(len(whole)))]
        found += [(batch.rows[batch.owners], batch.ends, batch.shares) for batch in self.batches()]
        rows, leaves, shares = map(np.concatenate, zip(*found, strict=True))
        return rows, leaves, shares


def decide(probabilities: Floats, rule: DecisionRule) -> Integers:
    """The label for each row of probabilities."""
    losses = probabilities @ rule.loss
    if rule.flagged >= 0:
        losses[:, rule.flagged] = np.inf
    labels = cheapest(losses, probabilities)
    if rule.flagged >= 0:
        labels[probabilities[:, rule.flagged] >= rule.threshold] = rule.flagged
    return labels


def cheapest(losses: Floats, shares: Floats) -> Integers:
    """Of labels that tie, the one with the largest share wins, and then the first."""
    least = losses.min(axis=1, keepdims=True)
    return np.where(losses <= least + TIE * np.abs(least), shares, -1).argmax(axis=1)


def reach(router: Router, table: Table, n_jobs: int | None = 1, rows: Array | None = None) -> Reach:
    if router.scorer is not None:
        totals = router.scorer.totals(table, rows, n_jobs)
        return Reach(router.leaves_of(totals), totals[:0], tuple, totals)
    tree, nodes = router.tree, router.descend(table, n_jobs, rows)
    spread = np.flatnonzero(tree.n_children[nodes]) if tree.spreads else nodes[:0]
    if not len(spread):
        return Reach(nodes, spread, tuple)
    stops, step = nodes[spread], max(1, _MOST_PARTS // len(tree.leaves))

    def follow() -> Iterator[_Batch]:
        for start in range(0, len(spread), step):
            own = spread[start : start + step]
            in_table = own if rows is None else rows[own]
            yield _Batch(own, *_parts(router, table, in_table, stops[start : start + step], n_jobs))

    # Few parts are kept. Many are found again at each use, so that memory follows the rows.
    kept: list[_Batch] = []
    n_parts = 0
    for batch in follow():
        order = np.lexsort((batch.ends, -batch.shares.round(12), batch.owners))
        largest = order[np.searchsorted(batch.owners[order], np.arange(len(batch.rows)))]
        nodes[batch.rows] = batch.ends[largest]
        n_parts += len(order)
        if n_parts <= _MOST_PARTS + 8 * len(nodes):
            kept.append(batch)
    return Reach(nodes, spread, kept.copy if kept and kept[-1] is batch else follow)


def _parts(
    router: Router, table: Table, rows: Array, ends: Integers, n_jobs: int | None
) -> Iterator[Array]:
    """The owners, leaves and shares of the parts of rows that have stopped at `ends`."""
    tree, owners, shares = router.tree, np.arange(len(rows)), np.ones(len(rows))
    done = []
    while len(owners):
        counts = tree.n_children[ends]
        done.append((owners[counts == 0], ends[counts == 0], shares[counts == 0]))
        branch = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        ends, owners = tree.first_child[ends].repeat(counts) + branch, owners.repeat(counts)
        shares = shares.repeat(counts) * tree.shares[ends]
        ends = router.descend(table, n_jobs, rows[owners], start=ends)
    return map(np.concatenate, zip(*done, strict=True))
