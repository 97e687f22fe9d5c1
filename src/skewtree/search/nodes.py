"""What growth asks of a row store, wherever its rows are."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import Bins
from skewtree.search.ledger import SumLayout
from skewtree.search.searcher import BestCuts, SearchRequest
from skewtree.tree.conditions import Split

#: With more children than this, counting them all is quicker than subtracting their histograms.
MOST_SUBTRACTED = 8


class Store(Protocol):
    """Nodes are numbered as they are made; the root is 0 and siblings are consecutive."""

    layout: SumLayout
    threads: Threads
    parents: list[int]

    @property
    def sums(self) -> Integers:
        """A line of channels for each node."""

    def rows_of(self, node: int) -> Array:
        """A node's rows in the table. Once rows have been spread, only leaves have them.

        Like a result of `Training.per_part`, they stay with the rows.
        """

    def search(
        self, nodes: Sequence[int], request: SearchRequest, other: Bins | None = None
    ) -> Iterator[BestCuts]:
        """Search the table's columns, or `other` columns for the same rows."""

    def split(self, splits: dict[int, Split], to_search: bool) -> range:
        """Divide each node's rows among new children. `to_search` prepares their histograms."""

    def release(self, nodes: Sequence[int]) -> None:
        """Give up these nodes' histograms."""


class Nodes:
    """The numbers and sums of a store's nodes. It starts with the sums of one root, or several."""

    def __init__(self, layout: SumLayout, sums: Integers) -> None:
        self.layout, self.parents = layout, [-1] * len(sums)
        self._sums = with_room(sums, len(sums))

    @property
    def sums(self) -> Integers:
        return self._sums[: len(self.parents)]

    def _add_children(self, splits: dict[int, Split]) -> dict[int, range]:
        """Number each node's children. Their sums start at zero."""
        families = {}
        for node, split in splits.items():
            first = len(self.parents)
            self.parents += [node] * split.n_branches
            families[node] = range(first, len(self.parents))
        self._sums = with_room(self._sums, len(self.parents))
        return families

    def leaf_shares(self) -> tuple[Integers, Floats]:
        """The leaves, and each one's share of the weight of the leaves with its parent."""
        parents = np.array(self.parents)
        leaves = np.setdiff1d(np.arange(len(parents)), parents)
        weights = self.layout.weights.read(self._sums[leaves]).sum(axis=1)
        families = np.bincount(parents[leaves], weights)[parents[leaves]]
        return leaves, np.divide(weights, families, out=np.zeros(len(leaves)), where=families > 0)


def with_room(lines: Integers, count: int) -> Integers:
    """The array if it has more than `count` lines, or else a copy that zeros make longer."""
    if len(lines) > count:
        return lines
    longer = np.zeros((2 * count + 64, lines.shape[1]), dtype=np.int64)
    longer[: len(lines)] = lines
    return longer
