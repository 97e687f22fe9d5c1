"""The training rows of a growing tree, held in this process's memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import MOST_BINS, Bins
from skewtree.search.columns import (
    COLUMN_BLOCK,
    CUT,
    Batch,
    Workspace,
    new_workspace,
    search_columns,
)
from skewtree.search.histogram import fill_histogram
from skewtree.search.ledger import ROWS, Layout, Ledger
from skewtree.search.partition import partition
from skewtree.search.sweep import Judge
from skewtree.tree.conditions import Split
from skewtree.tree.routing import pack

#: The results of one batch of nodes take at most this many bytes.
_BATCH_BYTES = 1 << 23
_CALL_STEPS = 1 << 21
_FIRST_SORTER = 1 << 16
#: Below this many rows, counting a node afresh is quicker than keeping its histogram.
_LEAST_KEPT = 2048


class Found(NamedTuple):
    """The best cut of each column of some nodes. See `Batch` for the arrays."""

    nodes: Integers
    cuts: Array
    lefts: Integers
    sides: Array


class RowStore:
    """Nodes are numbered as they are made; the root is 0 and siblings are consecutive.

    `width` is how many of the channels the search reads.
    """

    def __init__(
        self, bins: Bins, ledger: Ledger, layout: Layout, width: int, threads: Threads
    ) -> None:
        self.bins, self.ledger, self.layout, self.threads = bins, ledger, layout, threads
        self._width = width
        self._n_terms = int(np.searchsorted(ledger.channels, width))
        self._n_classes = len(layout.masses.units)
        n_entries, lines = len(ledger.rows), int(bins.n_bins.max()) + 1
        self._spare = Ledger(*map(np.empty_like, ledger))
        self._branches = np.empty(n_entries, dtype=np.int32)
        self._workspaces: dict[int, Workspace] = {}
        self._sortable = min(n_entries, _FIRST_SORTER)

        self._shape = (len(bins.kinds), lines, width)
        self._binned_from = lines * (width + 2) // (width + 20)
        # A histogram is kept for subtraction where it takes at most 2 bytes per value of its node.
        self._kept_from = max(4 * lines * width, _LEAST_KEPT)
        self._histograms: dict[int, Integers] = {}

        self.parents = [-1]
        self._spans = np.zeros((64, 2), dtype=np.int64)
        self._sums = np.zeros((64, layout.width), dtype=np.int64)
        self._spans[0, 1] = n_entries
        self._sums[0] = _root_sums(ledger, layout.width)
        if n_entries >= self._kept_from:
            self._fill_histograms([(None, [0])])

    @property
    def sums(self) -> Integers:
        """A line of channels for each node."""
        return self._sums[: len(self.parents)]

    def rows_of(self, node: int) -> tuple[Array, Array]:
        """A node's rows in the table, and their labels."""
        entries = slice(*self._spans[node].tolist())
        return self.ledger.rows[entries], self.ledger.labels[entries]

    def search(
        self, nodes: Sequence[int], judge: Judge, groups: Integers, floors: Floats | None = None
    ) -> Iterator[Found]:
        """The best cut in each group of columns, for a batch of the nodes at a time.

        Cuts that score below a node's entry in `floors` are not looked for.
        """
        n_columns, n_levels = len(groups), int(self.bins.first_level[-1])
        size = max(1, _BATCH_BYTES // (n_columns * (CUT.itemsize + 8 * self._width) + n_levels))
        for first in range(0, len(nodes), size):
            some = np.array(nodes[first : first + size])
            spans = np.zeros((len(some), 3), dtype=np.int64)
            spans[:, :2] = self._spans[some]
            if self._histograms:
                kept = map(self._histograms.get, some.tolist())
                spans[:, 2] = [0 if found is None else found.ctypes.data for found in kept]
            batch = Batch(
                self._n_terms,
                spans,
                self._sums[some],
                self._binned_from,
                groups,
                np.zeros((len(some), n_columns)),
                np.zeros((len(some), n_columns), dtype=CUT),
                np.zeros((len(some), n_columns, self._width), dtype=np.int64),
                np.zeros((len(some), n_levels), dtype=np.int8),
            )
            if floors is not None:
                batch.floors[:] = floors[first : first + size, None]
            self._search(judge._replace(priors=judge.priors[some]) if judge.avoid else judge, batch)
            yield Found(some, batch.cuts, batch.lefts, batch.sides)

    def _search(self, judge: Judge, batch: Batch) -> None:
        per_node = 500 * self._n_classes * (10 if judge.bound else 1)
        steps = int(batch.totals[:, ROWS].sum()) + per_node * len(batch.spans)
        # Ctrl-C is heard only between calls, so a call that must score every row gets few columns.
        block = min(max((_CALL_STEPS << 5 * judge.convex) // steps, 1), COLUMN_BLOCK)

        def task(thread: int, first: int, stop: int) -> None:
            for start in range(first, stop, block):
                if self.threads.stopping:
                    return
                end = min(start + block, stop)
                work = self._workspace(thread, self._sortable)
                while not search_columns(judge, batch, self.bins, self.ledger, start, end, work):
                    work = self._workspace(thread, 4 * work.sorter.pairs.shape[1])
                    batch.cuts[:, start:end] = 0

        self.threads.share(task, len(batch.groups), steps * len(batch.groups))

    def _workspace(self, thread: int, sortable: int) -> Workspace:
        work = self._workspaces.get(thread)
        if work is None or work.sorter.pairs.shape[1] < sortable:
            sortable = min(sortable, len(self.ledger.rows))
            work = new_workspace(self.bins, self._n_classes, self._width, sortable)
            self._workspaces[thread] = work
        return work

    def split(self, splits: dict[int, Split], to_search: bool) -> range:
        """Divide each node's rows among new children. `to_search` prepares their histograms."""
        first_new, jobs = len(self.parents), []
        for node, split in splits.items():
            jobs.append((node, len(self.parents), split.n_branches))
            self.parents += [node] * split.n_branches
        if len(self.parents) > len(self._spans):
            more = ((0, len(self.parents)), (0, 0))
            self._spans, self._sums = np.pad(self._spans, more), np.pad(self._sums, more)
        unused = [0] * len(jobs)
        routes, table = pack(list(splits.values()), unused, unused), np.array(jobs)
        ends = self._sums[table[:, 0], ROWS].cumsum()

        def task(_: int, start: int, stop: int) -> None:
            # A thread takes the nodes whose middle falls in its share of the rows.
            first, last = 0, len(jobs)
            if stop - start < ends[-1]:
                first, last = np.searchsorted(ends - np.diff(ends, prepend=0) / 2, [start, stop])
            by_code = np.empty(MOST_BINS + 1, dtype=np.int64)
            partition(
                routes, self.bins, self.ledger, table, first, last,
                self._spans, self._sums, self._spare, self._branches, by_code,
            )  # fmt: skip

        self.threads.share(task, int(ends[-1]), 8 * int(ends[-1]))
        if self._histograms:
            families = [
                (self._histograms.pop(node), list(range(child, child + count)))
                for node, child, count in jobs
                if node in self._histograms
            ]
            self._fill_histograms(families if to_search else [])
        return range(first_new, len(self.parents))

    def release(self, nodes: Sequence[int]) -> None:
        """Say that these nodes will be neither searched nor split."""
        for node in nodes if self._histograms else ():
            self._histograms.pop(node, None)

    def _fill_histograms(self, families: Sequence[tuple[Integers | None, list[int]]]) -> None:
        """Count the smaller children; the largest gets what is left of its parent's histogram."""
        jobs: list[tuple[int, int, Integers, Integers | None]] = []
        for parent, children in families:
            if parent is not None:
                largest = max(children, key=lambda child: self._sums[child, ROWS])
                if self._sums[largest, ROWS] < self._kept_from or len(children) > 8:
                    continue
                self._histograms[largest] = parent
                children.remove(largest)
            for child in children:
                self._histograms[child] = np.zeros(self._shape, dtype=np.int64)
                start, stop = self._spans[child].tolist()
                jobs.append((start, stop, self._histograms[child], parent))

        def task(_: int, first: int, last: int) -> None:
            for start, stop, own, parent in jobs:
                part = own[first:last]
                fill_histogram(self.bins, self.ledger, self._n_terms, start, stop, first, part)
                if parent is not None:
                    parent[first:last] -= part

        n_columns = self._shape[0]
        self.threads.share(task, n_columns, n_columns * sum(job[1] - job[0] for job in jobs))


def _root_sums(ledger: Ledger, width: int) -> Integers:
    sums = np.zeros(width, dtype=np.int64)
    if len(ledger.amounts) == 0:
        sums[ROWS], sums[1:] = len(ledger.rows), np.bincount(ledger.labels, minlength=width - 1)
    for amounts, channel, by_class in zip(*ledger[2:], strict=True):
        np.add.at(sums, channel + ledger.labels * by_class, amounts)
    return sums
