"""Running the split search for batches of nodes, on threads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads, give_up_if_abandoned
from skewtree.search.binning import MOST_BINS, Bins
from skewtree.search.categorical import (
    Grouping,
    Multiway,
    Ordered,
    Subset,
    try_multiway,
    try_subsets,
)
from skewtree.search.row_sums import RowSums
from skewtree.search.scoring import SplitParams
from skewtree.search.split_kernels import search_columns
from skewtree.search.workspace import (
    COLUMN_BLOCK,
    CUT,
    Batch,
    Workspace,
    new_workspace,
)

#: The results of one batch of nodes take at most this many bytes.
_BATCH_BYTES = 1 << 23
_CALL_STEPS = 1 << 21
_FIRST_SORTER = 1 << 16


class SearchRequest(NamedTuple):
    """What to search a set of nodes for."""

    split_params: SplitParams
    groups: Integers
    nominal: Grouping = Ordered()
    #: A multiway split may have no more children than this.
    most_children: int = 2**31
    #: For each node, the score below which cuts are not looked for.
    floors: Floats | None = None

    def for_nodes(self, indices: slice | Integers) -> SearchRequest:
        """The request for some of its nodes."""
        split_params = self.split_params
        if split_params.avoid:
            split_params = split_params._replace(priors=split_params.priors[indices])
        if len(split_params.monotone_signs):
            split_params = split_params._replace(limits=split_params.limits[indices])
        if split_params is self.split_params and self.floors is None:
            return self
        return self._replace(
            split_params=split_params, floors=None if self.floors is None else self.floors[indices]
        )


class BestCuts(NamedTuple):
    """The best cut of each column of some nodes. `Batch` describes the arrays."""

    nodes: Integers
    cuts: Array
    children: Integers
    sides: Array
    tables: Integers


class Splitter:
    """Finds each column's best cut in nodes. It reads the first `width` channels of their sums."""

    def __init__(self, bins: Bins, width: int, threads: Threads) -> None:
        self.bins, self.width, self._threads = bins, width, threads
        self._workspaces: dict[int, Workspace] = {}
        self._n_levels = int(bins.first_level[-1])
        self._binned_from = (int(bins.n_bins.max()) + 1) * (width + 2) // (width + 20)

    def search(
        self,
        row_sums: RowSums,
        nodes: Integers,
        spans: Integers,
        totals: Integers,
        request: SearchRequest,
    ) -> Iterator[BestCuts]:
        """The best cut in each group of columns, for a batch of the nodes at a time."""
        size, n_terms = self.batch_size(request), row_sums.terms_below(self.width)
        for first in range(0, len(nodes), size):
            part = slice(first, first + size)
            own = request.for_nodes(part)
            batch = self.new_batch(n_terms, spans[part], totals[part], own)
            self._search(row_sums, batch, own)
            yield BestCuts(nodes[part], batch.cuts, batch.children, batch.sides, batch.tables)

    def _tabulated(self, request: SearchRequest) -> int:
        return 0 if isinstance(request.nominal, Ordered) else self._n_levels

    def batch_size(self, request: SearchRequest) -> int:
        each = len(request.groups) * (CUT.itemsize + 16 * self.width) + self._n_levels
        return max(1, _BATCH_BYTES // (each + 8 * self.width * self._tabulated(request)))

    def new_batch(
        self, n_terms: int, spans: Integers, totals: Integers, request: SearchRequest
    ) -> Batch:
        n_nodes, n_columns = len(spans), len(request.groups)
        batch = Batch(
            n_terms,
            spans,
            totals,
            self._binned_from,
            request.groups,
            np.zeros((n_nodes, n_columns)),
            np.zeros((n_nodes, n_columns), dtype=CUT),
            np.zeros((n_nodes, n_columns, 2, self.width), dtype=np.int64),
            np.zeros((n_nodes, self._n_levels), dtype=np.int8),
            np.zeros((n_nodes, self._tabulated(request), self.width), dtype=np.int64),
            not isinstance(request.nominal, Multiway),
        )
        if request.floors is not None:
            batch.floors[:] = request.floors[:, None]
        return batch

    def _search(self, row_sums: RowSums, batch: Batch, request: SearchRequest) -> None:
        split_params, sizes = (
            request.split_params,
            [stop - start for start, stop, _ in batch.spans.tolist()],
        )
        per_class = 1500 if split_params.bound else 200 if split_params.entropy_table.logs else 500
        steps = sum(sizes) + per_class * len(split_params.mass_units) * len(sizes)
        # Ctrl-C is heard only between calls, so a call that must sort every row gets few columns.
        sorts_all = not split_params.convex or split_params.counts_cuts
        block = min(max((_CALL_STEPS if sorts_all else 32 * _CALL_STEPS) // steps, 1), COLUMN_BLOCK)

        def task(thread: int, first: int, stop: int) -> None:
            for start in range(first, stop, block):
                give_up_if_abandoned()
                end = min(start + block, stop)
                work = self._workspace(thread, split_params, min(len(row_sums.rows), _FIRST_SORTER))
                while not search_columns(
                    split_params, batch, self.bins, row_sums, start, end, work
                ):
                    work = self._workspace(
                        thread, split_params, min(4 * work.sorter.pairs.shape[1], max(sizes))
                    )
                    batch.cuts[:, start:end] = 0
                if batch.tables.shape[1]:
                    self.group_levels(batch, request, start, end, work)

        self._threads.share(task, len(batch.groups), steps * len(batch.groups))

    def group_levels(
        self, batch: Batch, request: SearchRequest, first: int, stop: int, work: Workspace
    ) -> None:
        """Try the groupings that start from the level sums in `batch.tables`."""
        split_params, nominal = request.split_params, request.nominal
        if isinstance(nominal, Subset):
            try_subsets(split_params, batch, self.bins, first, stop, nominal.levels, work)
        elif isinstance(nominal, Multiway):
            listed = np.empty(1 + len(work.levels) * len(split_params.mass_units))
            all_filled = nominal.filled == "all"
            try_multiway(
                split_params,
                batch,
                self.bins,
                first,
                stop,
                request.most_children,
                all_filled,
                listed,
                work,
            )

    def _workspace(self, thread: int, split_params: SplitParams, sortable: int) -> Workspace:
        work = self._workspaces.get(thread)
        if work is None or work.sorter.pairs.shape[1] < sortable + MOST_BINS:
            work = new_workspace(self.bins, len(split_params.mass_units), self.width, sortable)
            self._workspaces[thread] = work
        return work
