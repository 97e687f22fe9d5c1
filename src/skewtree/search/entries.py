"""A ledger whose entries are kept together by node, as splits move them."""

import numpy as np

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import MOST_BINS, Bins
from skewtree.search.ledger import RowSums, SumLayout, sums_of
from skewtree.search.nodes import Nodes, with_room
from skewtree.search.partition import partition
from skewtree.search.spreading import spread_missing
from skewtree.tree.conditions import Split
from skewtree.tree.routing import pack


class Entries(Nodes):
    """`ends` says where the entries of each of several roots stop."""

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
        #: Room to move entries through. It is made when it is needed.
        self.scratch: tuple[RowSums, Array] | None = None
        #: The ranges of the entries that wait to be spread, by node.
        self.waiting: dict[int, Integers] = {}

    def rows_of(self, node: int) -> Array:
        return self.row_sums.rows[slice(*self.spans[node].tolist())]

    def divide(self, splits: dict[int, Split]) -> dict[int, range]:
        """Give each node's entries to new children, but for those that wait for `spread`."""
        first, families = len(self.parents), self._add_children(splits)
        self.spans, jobs, lines = with_room(self.spans, len(self.parents)), [], 0
        for node, split in splits.items():
            # Rows that are to be spread gather in a last line of their own.
            jobs.append((node, lines, split.n_branches + split.spread))
            lines += jobs[-1][2]
        new, table = slice(first, len(self.parents)), np.array(jobs)
        if lines == new.stop - first:
            self._partition(splits, table, self.spans[new], self._sums[new])
            return families
        spans, sums = (np.zeros((lines, width), np.int64) for width in (2, self.layout.width))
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
