"""The training rows of a growing tree, held in this process's memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import MOST_BINS, Bins
from skewtree.search.histogram import fill_histogram
from skewtree.search.ledger import Layout, Ledger, sums_of
from skewtree.search.partition import partition
from skewtree.search.searcher import Found, Request, Searcher
from skewtree.search.spreading import spread_missing
from skewtree.tree.conditions import Split
from skewtree.tree.routing import pack

#: Below this many rows, counting a node afresh is quicker than keeping its histogram.
_LEAST_KEPT = 2048


class RowStore:
    """Nodes are numbered as they are made; the root is 0 and siblings are consecutive.

    `width` is how many of the channels the search reads.
    """

    def __init__(
        self, bins: Bins, ledger: Ledger, layout: Layout, width: int, threads: Threads
    ) -> None:
        self.bins, self.layout, self.threads = bins, layout, threads
        self._searcher = Searcher(bins, width, threads)
        self._use(ledger)
        n_entries, lines = len(ledger.rows), int(bins.n_bins.max()) + 1
        self._shape = (len(bins.kinds), lines, width)
        # A histogram is kept for subtraction where it takes at most 2 bytes per value of its node.
        self._kept_from = max(4 * lines * width, _LEAST_KEPT)
        self._histograms: dict[int, Integers] = {}

        self.parents = [-1]
        self._spans = np.zeros((64, 2), dtype=np.int64)
        self._sums = np.zeros((64, layout.width), dtype=np.int64)
        self._spans[0, 1] = n_entries
        self._sums[0] = sums_of(ledger, 0, n_entries, layout.width)
        if n_entries >= self._kept_from:
            self._fill_histograms([(None, [0])])

    def _use(self, ledger: Ledger) -> None:
        self.ledger, self._spare = ledger, Ledger(*map(np.empty_like, ledger))
        self._branches = np.empty(len(ledger.rows), dtype=np.int32)

    @property
    def sums(self) -> Integers:
        """A line of channels for each node."""
        return self._sums[: len(self.parents)]

    def rows_of(self, node: int) -> Array:
        """A node's rows in the table. Once rows have been spread, only leaves have them."""
        return self.ledger.rows[slice(*self._spans[node].tolist())]

    def search(
        self, nodes: Sequence[int], request: Request, other: Bins | None = None
    ) -> Iterator[Found]:
        """Search the table's columns, or `other` columns for the same rows."""
        listed = np.array(nodes, dtype=np.int64)
        spans = np.zeros((len(listed), 3), dtype=np.int64)
        spans[:, :2] = self._spans[listed]
        if self._histograms and other is None:
            spans[:, 2] = [
                0 if kept is None else kept.ctypes.data for kept in map(self._histograms.get, nodes)
            ]
        searcher = (
            self._searcher if other is None else Searcher(other, self._shape[2], self.threads)
        )
        return searcher.search(self.ledger, listed, spans, self._sums[listed], request)

    def split(self, splits: dict[int, Split], to_search: bool) -> range:
        """Divide each node's rows among new children. `to_search` prepares their histograms."""
        first_new, families, jobs, lines = len(self.parents), [], [], 0
        for node, split in splits.items():
            families.append((node, range(len(self.parents), len(self.parents) + split.n_branches)))
            self.parents += [node] * split.n_branches
            # Rows that are to be spread gather in a last line of their own.
            jobs.append((node, lines, split.n_branches + split.spread))
            lines += jobs[-1][2]
        if len(self.parents) > len(self._spans):
            more = ((0, len(self.parents)), (0, 0))
            self._spans, self._sums = np.pad(self._spans, more), np.pad(self._sums, more)
        made, table = range(first_new, len(self.parents)), np.array(jobs)
        if lines == len(made):
            self._partition(splits, table, self._spans[first_new:], self._sums[first_new:])
        else:
            self._partition_and_spread(splits, table, made)
        if self._histograms:
            kept = [
                (self._histograms.pop(node), list(below))
                for node, below in families
                if node in self._histograms
            ]
            self._fill_histograms(kept if to_search else [])
        return made

    def _partition(
        self, splits: dict[int, Split], jobs: Integers, spans: Integers, sums: Integers
    ) -> None:
        unused, parents = [0] * len(jobs), self._spans[jobs[:, 0]]
        routes, sizes = pack(list(splits.values()), unused, unused), parents[:, 1] - parents[:, 0]
        n_rows = int(sizes.sum())

        def task(_: int, start: int, stop: int) -> None:
            # A thread takes the nodes whose middle falls in its share of the rows.
            first, last = 0, len(jobs)
            if stop - start < n_rows:
                first, last = np.searchsorted(sizes.cumsum() - sizes / 2, [start, stop])
            by_code = np.empty(MOST_BINS + 1, dtype=np.int64)
            partition(
                routes, self.bins, self.ledger, jobs, parents, first, last,
                spans, sums, self._spare, self._branches, by_code,
            )  # fmt: skip

        self.threads.share(task, n_rows, 8 * n_rows)

    def _partition_and_spread(self, splits: dict[int, Split], jobs: Integers, made: range) -> None:
        lines = int(jobs[:, 2].sum())
        spans, sums = (
            np.zeros((lines, 2), dtype=np.int64),
            np.zeros((lines, self.layout.width), dtype=np.int64),
        )
        self._partition(splits, jobs, spans, sums)
        spreads = np.array([split.spread for split in splits.values()])
        gathered = (jobs[:, 1] + jobs[:, 2] - 1)[spreads]
        new = slice(made.start, made.stop)
        self._spans[new], self._sums[new] = (
            np.delete(spans, gathered, 0),
            np.delete(sums, gathered, 0),
        )
        # Each leaf's own entries, and those that it shares with its siblings.
        parents, shared = np.array(self.parents), np.zeros((len(self.parents), 2), dtype=np.int64)
        shared[jobs[spreads, 0]] = spans[gathered]
        if not (holding := shared[:, 1] > shared[:, 0]).any():
            return
        leaves = np.setdiff1d(np.arange(len(parents)), parents)
        weights = self.layout.weights.read(self._sums[leaves]).sum(axis=1)
        shares = weights / np.bincount(parents[leaves], weights)[parents[leaves]]
        ledger, self._spans[leaves], self._sums[leaves] = spread_missing(
            self.ledger, self._spans[leaves], self._sums[leaves], shared[parents[leaves]], shares
        )
        self._use(ledger)
        self.release(np.flatnonzero(holding).tolist())  # rounded shares do not subtract exactly

    def release(self, nodes: Sequence[int]) -> None:
        """Give up these nodes' histograms."""
        for node in nodes if self._histograms else ():
            self._histograms.pop(node, None)

    def _fill_histograms(self, families: Sequence[tuple[Integers | None, list[int]]]) -> None:
        """Count the smaller children; the largest gets what is left of its parent's histogram."""
        jobs: list[tuple[int, int, Integers, Integers | None]] = []
        for parent, children in families:
            if parent is not None:
                largest = max(children, key=lambda child: len(self.rows_of(child)))
                if len(self.rows_of(largest)) < self._kept_from or len(children) > 8:
                    continue
                self._histograms[largest] = parent
                children.remove(largest)
            for child in children:
                self._histograms[child] = np.zeros(self._shape, dtype=np.int64)
                start, stop = self._spans[child].tolist()
                jobs.append((start, stop, self._histograms[child], parent))
        n_columns, n_terms = self._shape[0], int(self.ledger.channels.searchsorted(self._shape[2]))

        def task(_: int, first: int, last: int) -> None:
            for start, stop, own, parent in jobs:
                part = own[first:last]
                fill_histogram(self.bins, self.ledger, n_terms, start, stop, first, part)
                if parent is not None:
                    parent[first:last] -= part

        steps = n_columns * max(n_terms, 1) * sum(job[1] - job[0] for job in jobs)
        self.threads.share(task, n_columns, steps)
