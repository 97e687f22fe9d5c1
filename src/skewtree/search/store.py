"""The training rows of a growing tree, held in this process's memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from skewtree.runtime.arrays import Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import Bins
from skewtree.search.entries import Entries
from skewtree.search.histogram import fill_histogram
from skewtree.search.ledger import RowSums, SumLayout
from skewtree.search.nodes import MOST_SUBTRACTED
from skewtree.search.searcher import BestCuts, SearchRequest, Splitter
from skewtree.tree.conditions import Split

#: Below this many rows, counting a node afresh is quicker than keeping its histogram.
_LEAST_KEPT = 2048


class RowStore(Entries):
    """A `Store`. `width` is how many of the channels the search reads."""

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
        self._searcher = Splitter(bins, width, threads)
        lines = int(bins.n_bins.max()) + 1
        self._shape = (len(bins.kinds), lines, width)
        # A histogram is kept for subtraction where it takes at most 2 bytes per value of its node.
        self._kept_from = max(4 * lines * width, _LEAST_KEPT)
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
        searcher = (
            self._searcher if other is None else Splitter(other, self._shape[2], self.threads)
        )
        return searcher.search(self.row_sums, listed, spans, self._sums[listed], request)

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
