"""The training rows of a growing tree, kept together by node."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import MOST_BINS, Bins
from skewtree.search.partition import partition, spread_missing
from skewtree.search.row_sums import RowSums, SumLayout, fill_histogram, sums_of
from skewtree.search.splitter import BestCuts, SearchRequest, Splitter
from skewtree.tree.routing import pack
from skewtree.tree.structure import Split

#: With more children than this, counting them all is quicker than subtracting their histograms.
MOST_SUBTRACTED = 8
#: Below this many rows, counting a node afresh is quicker than keeping its histogram.
_LEAST_KEPT = 2048


class Store(Protocol):
    """What a grower needs of its rows, whether they are in memory or on a cluster.

    Nodes are numbered as they are made; the root is 0 and siblings are consecutive.
    """

    layout: SumLayout
    threads: Threads
    parents: list[int]

    @property
    def sums(self) -> Integers:
        """Shape (n_nodes, n_channels)."""

    def rows_of(self, node: int) -> Array:
        """A node's rows in the table. Once rows have been spread, only leaves have them.

        Like a result of `TrainingSet.per_part`, they stay where the data is.
        """

    def search(
        self, nodes: Sequence[int], request: SearchRequest, other: Bins | None = None
    ) -> Iterator[BestCuts]:
        """Search the table's columns, or `other` columns for the same rows."""

    def split(self, splits: dict[int, Split], to_search: bool) -> range:
        """Divide each node's rows among new children. `to_search` prepares their histograms."""

    def release(self, nodes: Sequence[int]) -> None:
        """Give up these nodes' histograms."""


class NodeSums:
    """The parents and sums of a store's nodes. It starts with the sums of one root, or several."""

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


class Entries(NodeSums):
    """A `RowSums` partitioned by node. With several roots, `ends` says where each one's stop."""

    def __init__(
        self,
        bins: Bins,
        row_sums: RowSums,
        layout: SumLayout,
        threads: Threads,
        ends: list[int] | None = None,
    ) -> None:
        ends = ends or [len(row_sums.rows)]
        spans = list(zip([0, *ends], ends, strict=False))
        super().__init__(layout, np.array([sums_of(row_sums, *own, layout.width) for own in spans]))
        self.bins, self.row_sums, self.threads = bins, row_sums, threads
        #: Each node's range of entries.
        self.spans = with_room(np.array(spans), len(spans))
        #: A buffer for partitioning, made on first use.
        self.scratch: tuple[RowSums, Array] | None = None
        #: The ranges of the entries that wait to be spread, by node.
        self.waiting: dict[int, Integers] = {}

    def rows_of(self, node: int) -> Array:
        return self.row_sums.rows[slice(*self.spans[node].tolist())]

    def divide(self, splits: dict[int, Split]) -> dict[int, range]:
        """Give each node's entries to new children, but for those that wait for `spread`."""
        first, families = len(self.parents), self._add_children(splits)
        self.spans, jobs, n_slots = with_room(self.spans, len(self.parents)), [], 0
        for node, split in splits.items():
            # Rows that are to be spread gather in an extra, last slot.
            jobs.append((node, n_slots, split.n_branches + split.spread))
            n_slots += jobs[-1][2]
        new, table = slice(first, len(self.parents)), np.array(jobs)
        if n_slots == new.stop - first:
            self._partition(splits, table, self.spans[new], self._sums[new])
            return families
        spans, sums = (np.zeros((n_slots, width), np.int64) for width in (2, self.layout.width))
        self._partition(splits, table, spans, sums)
        gathered = {node: at + count - 1 for node, at, count in jobs if splits[node].spread}
        self.spans[new] = np.delete(spans, list(gathered.values()), 0)
        self._sums[new] = np.delete(sums, list(gathered.values()), 0)
        self.waiting = {n: spans[at] for n, at in gathered.items() if spans[at, 1] > spans[at, 0]}
        return families

    def _partition(
        self, splits: dict[int, Split], jobs: Integers, spans: Integers, sums: Integers
    ) -> None:
        row_sums, unused, parents = (
            self.row_sums,
            [0] * len(jobs),
            self.spans.take(jobs[:, 0], axis=0),
        )
        routes, sizes = pack(list(splits.values()), unused, unused), parents[:, 1] - parents[:, 0]
        totals = self._sums.take(jobs[:, 0], axis=0)
        n_rows = sum(sizes.tolist())
        spare, branches = self.scratch = self.scratch or (
            RowSums(*map(np.empty_like, row_sums)),
            np.empty(len(row_sums.rows), dtype=np.int32),
        )

        def task(_: int, start: int, stop: int) -> None:
            # A thread takes the nodes whose middle falls in its share of the rows.
            first, last = 0, len(jobs)
            if stop - start < n_rows:
                first, last = np.searchsorted(sizes.cumsum() - sizes / 2, [start, stop])
            by_code = np.empty(MOST_BINS + 1, dtype=np.int64)
            own = np.zeros((8, self.layout.width), dtype=np.int64)
            partition(
                routes, self.bins, row_sums, jobs, parents, totals, first, last,
                spans, sums, spare, branches, by_code, own,
            )  # fmt: skip

        self.threads.share(task, n_rows, 8 * n_rows)

    def spread(self, leaves: Integers, shares: Floats) -> None:
        """Give each leaf its share of the entries that wait in its parent."""
        shared = np.zeros((len(self.parents), 2), dtype=np.int64)
        for node, span in self.waiting.items():
            shared[node] = span
        above = np.array(self.parents)[leaves]
        self.row_sums, self.spans[leaves], self._sums[leaves] = spread_missing(
            self.row_sums, self.spans[leaves], self._sums[leaves], shared[above], shares
        )
        self.scratch, self.waiting = None, {}


class RowStore(Entries):
    """The `Store` in memory, with histogram subtraction. The search reads `width` channels."""

    def __init__(
        self,
        bins: Bins,
        row_sums: RowSums,
        layout: SumLayout,
        width: int,
        threads: Threads,
        ends: list[int] | None = None,
    ) -> None:
        super().__init__(bins, row_sums, layout, threads, ends)
        self._splitter = Splitter(bins, width, threads)
        n_slots = int(bins.n_bins.max()) + 1
        self._shape = (len(bins.kinds), n_slots, width)
        # A histogram is kept for subtraction where it takes at most 2 bytes per value of its node.
        self._kept_from = max(4 * n_slots * width, _LEAST_KEPT)
        self._histograms: dict[int, Integers] = {}
        if ends is None and len(row_sums.rows) >= self._kept_from:
            self._fill_histograms([(None, [0])])

    def search(
        self, nodes: Sequence[int], request: SearchRequest, other: Bins | None = None
    ) -> Iterator[BestCuts]:
        listed = np.array(nodes, dtype=np.int64)
        spans = np.zeros((len(listed), 3), dtype=np.int64)
        spans[:, :2] = self.spans[listed]
        if self._histograms and other is None:
            spans[:, 2] = [
                0 if kept is None else kept.ctypes.data for kept in map(self._histograms.get, nodes)
            ]
        splitter = (
            self._splitter if other is None else Splitter(other, self._shape[2], self.threads)
        )
        return splitter.search(self.row_sums, listed, spans, self._sums[listed], request)

    def split(self, splits: dict[int, Split], to_search: bool) -> range:
        first, families = len(self.parents), self.divide(splits)
        if self.waiting:
            self.release(list(self.waiting))  # rounded shares do not subtract exactly
            self.spread(*self.leaf_shares())
        if self._histograms:
            kept = [
                (self._histograms.pop(node), list(below))
                for node, below in families.items()
                if node in self._histograms
            ]
            self._fill_histograms(kept if to_search else [])
        return range(first, len(self.parents))

    def release(self, nodes: Sequence[int]) -> None:
        for node in nodes if self._histograms else ():
            self._histograms.pop(node, None)

    def _fill_histograms(self, families: Sequence[tuple[Integers | None, list[int]]]) -> None:
        """Count the smaller children; the largest gets what is left of its parent's histogram."""
        jobs: list[tuple[int, int, Integers, Integers | None]] = []
        for parent, children in families:
            if parent is not None:
                largest = max(children, key=lambda child: len(self.rows_of(child)))
                if len(self.rows_of(largest)) < self._kept_from or len(children) > MOST_SUBTRACTED:
                    continue
                self._histograms[largest] = parent
                children.remove(largest)
            for child in children:
                self._histograms[child] = np.zeros(self._shape, dtype=np.int64)
                start, stop = self.spans[child].tolist()
                jobs.append((start, stop, self._histograms[child], parent))
        n_columns, n_terms = self._shape[0], self.row_sums.terms_below(self._shape[2])

        def task(_: int, first: int, last: int) -> None:
            for start, stop, own, parent in jobs:
                part = own[first:last]
                fill_histogram(self.bins, self.row_sums, n_terms, start, stop, first, part)
                if parent is not None:
                    parent[first:last] -= part

        steps = n_columns * max(n_terms, 1) * sum(job[1] - job[0] for job in jobs)
        self.threads.share(task, n_columns, steps)


def with_room(array: Integers, count: int) -> Integers:
    """The array if it is longer than `count`, or else a longer copy, padded with zeros."""
    if len(array) > count:
        return array
    longer = np.zeros((2 * count + 64, array.shape[1]), dtype=np.int64)
    longer[: len(array)] = array
    return longer
