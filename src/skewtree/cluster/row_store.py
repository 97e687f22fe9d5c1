"""The row store whose rows are on the workers."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from operator import attrgetter
from typing import Any

import numpy as np

from skewtree.cluster.histograms import (
    RangeContents,
    add_histograms,
    add_range_contents,
    merged_contents,
)
from skewtree.cluster.protocol import SPILL, Lazy
from skewtree.cluster.refine import Refiner, histogram_offsets
from skewtree.cluster.shards import Remote, Shards
from skewtree.cluster.spill import ROW_SUMS, SpillStore
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Flags, Floats, Integers, batches
from skewtree.runtime.errors import counted
from skewtree.runtime.threads import Threads
from skewtree.search.binning import Bins
from skewtree.search.row_store import MOST_SUBTRACTED, Entries, NodeSums
from skewtree.search.row_sums import MASSES, ROWS, RowSums, SumLayout
from skewtree.search.splitter import BestCuts, SearchRequest, Splitter
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import Split

#: A node with no more rows than this sends them, which is less than its histograms.
_FEW_ROWS = 512
#: The client holds histograms or rows of this many bytes for one batch of nodes.
_BATCH_BYTES = 1 << 25
#: It keeps histograms of this many bytes for subtraction.
_KEPT_BYTES = 1 << 27


class OtherColumns(Bins):
    """Bins of columns that are not the table's, with what the workers hold of them."""

    table: Remote
    held: Remote


class ClusterStore(NodeSums):
    """A `Store`. Each partition has `Entries` with the same nodes; the client has their sums."""

    def __init__(
        self, shards: Shards, parts: Remote, bins: Bins, built: Any, layout: SumLayout, width: int,
        ends: Any,
    ) -> None:  # fmt: skip
        self._shards, self._parts, self._width = shards, parts, width
        self._entries = shards.keep(_new_entries, parts, built, ends)
        super().__init__(layout, shards.summed(_sums_from, self._entries, 0))
        #: Fits that share the workers take turns.
        self.threads = Threads()
        self._own = OtherColumns(*bins)
        self._own.table, self._own.held = (_field(parts, name) for name in ("table", "bins"))
        self._histograms: dict[int, Integers] = {}
        #: For a family's largest child: its parent's histogram, and its siblings.
        self._inherited: dict[int, tuple[Integers, list[int]]] = {}
        self._leaves = len(self.parents)

    def rows_of(self, node: int) -> Any:
        return Lazy(Entries.rows_of, (self._entries, node))

    def split(self, splits: dict[int, Split], to_search: bool) -> range:
        first, families = len(self.parents), self._add_children(splits)
        self._leaves += len(self.parents) - first - len(splits)
        self._shards.change(_divide, self._entries, splits)
        self.sums[first:] = self._shards.summed(_sums_from, self._entries, first)
        rows = self.sums[:, ROWS]
        if waiting := [node for node, below in families.items() if rows[below].sum() < rows[node]]:
            self.release(waiting)  # rounded shares do not subtract exactly
            self._shards.change(_spread, SPILL, self._entries, *self.leaf_shares())
            self.sums[first:] = self._shards.summed(_sums_from, self._entries, first)
        for node, below in families.items():
            parent = self._histograms.pop(node, None)
            if parent is not None and to_search and len(below) <= MOST_SUBTRACTED:
                largest = below[rows[below].argmax()]
                self._inherited[largest] = parent, [child for child in below if child != largest]
        return range(first, len(self.parents))

    def release(self, nodes: Sequence[int]) -> None:
        for node in nodes:
            self._histograms.pop(node, None)
            self._inherited.pop(node, None)

    def search(
        self, nodes: Sequence[int], request: SearchRequest, other: Bins | None = None
    ) -> Iterator[BestCuts]:
        bins = self._own if other is None else other
        assert isinstance(bins, OtherColumns)
        listed, width = np.array(nodes, dtype=np.int64), self._width
        by_values = Bins(*bins)._replace(n_bins=np.zeros_like(bins.n_bins))
        splitter = Splitter(by_values, width, self.threads)
        n_rows = self.sums[listed, ROWS] // self.layout.row
        few = n_rows <= _FEW_ROWS
        numbers = np.where(
            few, n_rows * (len(bins.kinds) + width), histogram_offsets(bins)[-1] * width
        )
        room = 8 * numbers / _BATCH_BYTES + 1 / splitter.batch_size(request)
        title = f"Searching {len(listed):,} of {counted(self._leaves, 'leaf', 'leaves')}"
        for chunk in starmap(slice, batches(room, 1)):
            self._shards.status.show(title, chunk.start, len(listed))
            some, own, small = listed[chunk], request.for_nodes(chunk), few[chunk]
            batch = splitter.new_batch(0, np.zeros((len(some), 3), np.int64), self.sums[some], own)
            found = BestCuts(some, batch.cuts, batch.children, batch.sides, batch.tables)
            large = ~small & ~self._constant(some, ~small, request)
            for marked, search in ((small, self._by_rows), (large, self._by_histograms)):
                if len(places := np.flatnonzero(marked)):
                    results = search(some[places], own.for_nodes(places), bins, splitter)
                    for whole, part in zip(found[1:], results[1:], strict=True):
                        whole[places] = part
            yield found

    def _constant(self, nodes: Integers, asked: Flags, request: SearchRequest) -> Flags:
        """The nodes whose target is constant. Rounding would have all their bins refined."""
        constant = np.zeros(len(nodes), dtype=bool)
        if request.split_params.regression:
            weight, total, squares = self.layout.masses.read(self.sums[nodes]).T
            if (asked := asked & (total * total >= weight * squares * (1 - 1e-6))).any():
                rows = list(map(self.rows_of, nodes[asked].tolist()))
                ends = self._shards.summed(_target_range, self._parts, rows, combine=_lowest)
                constant[asked] = ends[:, 0] == -ends[:, 1]
        return constant

    def _by_rows(
        self, nodes: Integers, request: SearchRequest, bins: OtherColumns, splitter: Splitter
    ) -> BestCuts:
        """Fetch the nodes' entries, and search them as in memory."""
        owners, values, row_sums = self._shards.summed(
            _entries_of, self._entries, bins.table, nodes, self._width, combine=_all_entries
        )
        order, table = owners.argsort(kind="stable"), Table(values, len(owners))
        row_sums = row_sums._replace(
            rows=order.astype(np.uint32),
            labels=row_sums.labels[order],
            amounts=row_sums.amounts.take(order, axis=1),
        )
        ends = np.bincount(owners, minlength=len(nodes)).cumsum()
        spans = np.column_stack([np.append(0, ends[:-1]), ends, 0 * ends])
        here = Splitter(
            splitter.bins._replace(locations=table.locations), self._width, self.threads
        )
        batches = here.search(row_sums, nodes, spans, self.sums[nodes], request)
        return BestCuts(*map(np.concatenate, zip(*batches, strict=True)))

    def _by_histograms(
        self, nodes: Integers, request: SearchRequest, bins: OtherColumns, splitter: Splitter
    ) -> BestCuts:
        def fetch(jobs: Integers, ranges: Array) -> RangeContents:
            arguments = self._entries, bins.held, jobs, ranges, self._width
            return self._shards.summed(
                add_range_contents, *arguments, combine=merged_contents, accumulates=True
            )

        if bins is self._own:
            histograms = self._kept_histograms(nodes.tolist())
        else:
            histograms = list(self._counted(nodes.tolist(), bins))
        refiner = Refiner(Bins(*bins), splitter, request, nodes, self.sums[nodes], self.layout.row)
        return refiner.found(histograms, fetch)

    def _counted(self, nodes: list[int], bins: OtherColumns) -> Integers:
        arguments = self._entries, bins.held, np.array(nodes), histogram_offsets(bins), self._width
        histograms = self._shards.summed(add_histograms, *arguments, accumulates=True)
        if not len(self.layout.totals):  # plain counts
            histograms[..., ROWS] = histograms[..., MASSES:].sum(axis=-1)
        return histograms

    def _kept_histograms(self, nodes: list[int]) -> list[Integers]:
        """Count the smaller children; the largest gets what is left of its parent's histogram."""
        kept = self._histograms
        heirs = {node: self._inherited.pop(node) for node in nodes if node in self._inherited}
        siblings = (child for _, others in heirs.values() for child in others)
        if new := sorted({*nodes, *siblings}.difference(heirs, kept)):
            kept |= zip(new, map(np.copy, self._counted(new, self._own)), strict=True)
        for node, (parent, others) in heirs.items():
            for child in others:
                parent -= kept[child]
            kept[node] = parent
        found = [kept[node] for node in nodes]
        if (len(kept) + len(self._inherited)) * found[0].nbytes > _KEPT_BYTES:
            self.release([*new, *heirs])
        return found


def _field(parts: Remote, name: str) -> Any:
    return Lazy(attrgetter(name), (parts,))


def stored_row_sums(spill: SpillStore, row_sums: RowSums) -> RowSums:
    return RowSums(*(spill.kept(array, ROW_SUMS) for array in row_sums))


def _new_entries(
    part: TrainingSet, built: tuple[RowSums, SumLayout], ends: list[int] | None
) -> Entries:
    return Entries(part.bins, *built, Threads(), ends)


def _sums_from(entries: Entries, first: int) -> Integers:
    return entries.sums[first:]


def _divide(entries: Entries, splits: dict[int, Split]) -> None:
    entries.divide(splits)
    entries.scratch = None


def _spread(spill: SpillStore, entries: Entries, leaves: Integers, shares: Floats) -> None:
    if entries.waiting:
        entries.spread(leaves, shares)
        entries.row_sums = stored_row_sums(spill, entries.row_sums)


def _target_range(part: TrainingSet, rows: list[Array]) -> Floats:
    """Each node's lowest target, and the negative of its highest."""
    assert part.targets is not None
    targets = (part.targets[part.positions(own)] for own in rows)
    return np.array([(own.min(initial=np.inf), -own.max(initial=-np.inf)) for own in targets])


def _lowest(parts: list[Floats]) -> Floats:
    return np.min(parts, axis=0)


def _entries_of(
    entries: Entries, table: Table, nodes: Integers, width: int
) -> tuple[Integers, Floats, RowSums]:
    """Each entry's place among the nodes, its values, and what it adds to the first channels."""
    (starts, stops), row_sums = entries.spans[nodes].T, entries.row_sums
    sizes, terms = stops - starts, slice(row_sums.terms_below(width))
    own = np.arange(sizes.sum()) + (stops - sizes.cumsum()).repeat(sizes)
    arrays = row_sums.labels[own], row_sums.amounts[terms].take(own, axis=1)
    sent = RowSums(row_sums.rows[:0], *arrays, row_sums.channels[terms], row_sums.by_class[terms])
    return np.arange(len(nodes)).repeat(sizes), table.take(row_sums.rows[own]), sent


def _all_entries(parts: list[tuple[Integers, Floats, RowSums]]) -> tuple[Integers, Floats, RowSums]:
    owners, values, row_sums = zip(*parts, strict=True)
    labels, amounts = (np.hstack(each) for each in list(zip(*row_sums, strict=True))[1:3])
    return (
        np.hstack(owners),
        np.hstack(values),
        row_sums[0]._replace(labels=labels, amounts=amounts),
    )
