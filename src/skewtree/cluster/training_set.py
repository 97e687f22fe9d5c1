"""Training rows that stay on the workers, with a `TrainingSet` for each partition."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from skewtree.cluster.partition_encoding import binned, stored_part
from skewtree.cluster.protocol import SPILL, Lazy
from skewtree.cluster.row_store import ClusterStore, OtherColumns, stored_row_sums
from skewtree.cluster.shards import Remote, Shards
from skewtree.cluster.spill import VALUES, SpillStore
from skewtree.costs.feature_costs import FeatureCosts
from skewtree.costs.matrix import NO_COSTS, Costs
from skewtree.data.schema import Column, Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import Bins, choose_bins, rows_to_sample
from skewtree.search.row_store import Store
from skewtree.search.row_sums import RowSums, SumLayout
from skewtree.training.folds import Selection
from skewtree.training.training_set import ByPart, TrainingSet

_DIGIT_BITS = 16
_SIGN = 1 << 63


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class ClusterTrainingSet(TrainingSet):
    """Its own table and arrays are empty. An array is None if the parts lack it too."""

    shards: Shards
    parts: Remote
    #: The rows of each part's table, whether or not they are in use.
    table_sizes: list[int]

    def _arguments(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        prices = NO_COSTS if self.prices.kind == "balanced" else self.prices
        part = Lazy(_priced, (self.parts, prices, self.feature_costs))
        return part, *(self.shards.each(a.items) if type(a) is ByPart else a for a in given)

    def per_part(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """It is computed wherever it is used, so that it takes no memory in between."""
        return Lazy(function, self._arguments(arguments))

    def gathered[Result](self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self.shards.gathered(function, *self._arguments(arguments))

    def summed[Result](
        self,
        function: Callable[..., Result],
        *arguments: Any,
        combine: Callable[[list[Any]], Any] = sum,
    ) -> Result:
        return self.shards.summed(function, *self._arguments(arguments), combine=combine)

    def row_sums(
        self, build: Callable[..., tuple[RowSums, SumLayout]], *arguments: Any
    ) -> tuple[RowSums, SumLayout]:
        whole = self.shards.summed(_totals, self.per_part(build, None, *arguments))
        built = self.shards.keep(_stored_sums, SPILL, self.per_part(build, whole, *arguments))
        return built, self.shards.summed(_layout, built, combine=_first)

    def store(
        self,
        row_sums: RowSums,
        layout: SumLayout,
        width: int,
        threads: Threads,
        ends: list[int] | None = None,
    ) -> Store:
        return ClusterStore(self.shards, self.parts, self.bins, row_sums, layout, width, ends)

    def other_columns(self, table: Table, n_columns: int) -> Bins:
        kept = self.shards.keep(_stored_table, SPILL, table)
        schema = Schema((Column("", "numeric"),) * n_columns)
        bins = OtherColumns(*chosen_bins(self.shards, kept, schema, self.table_sizes))
        bins.table, bins.held = kept, self.shards.keep(binned, SPILL, kept, Bins(*bins))
        return bins

    def subset(self, chosen: Array | Selection) -> TrainingSet:
        parts = Lazy(TrainingSet.subset, (self.parts, chosen))
        return dataclasses.replace(self, parts=self.shards.keep(stored_part, SPILL, parts))

    @property
    def n_rows(self) -> int:
        return int(self.class_counts.sum())

    def middle_target(self) -> float:
        """The median, by radix selection on the targets' bits."""
        rank, found = self.n_rows // 2, 0
        for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
            running = np.append(0, self.summed(_count_digits, found, shift).cumsum())
            digit = int(running.searchsorted(rank, side="right")) - 1
            rank, found = rank - int(running[digit]), found << _DIGIT_BITS | digit
        bits = found ^ _SIGN if found & _SIGN else found ^ (2 * _SIGN - 1)
        return float(np.uint64(bits).view(np.float64))


def chosen_bins(shards: Shards, table: Remote, schema: Schema, sizes: list[int]) -> Bins:
    """The bins that the whole table would get in memory."""
    rows, starts = rows_to_sample(sum(sizes)), np.cumsum([0, *sizes])
    by_part = np.split(rows, rows.searchsorted(starts[1:-1]))
    own = shards.each(each - start for each, start in zip(by_part, starts, strict=False))
    return choose_bins(np.hstack(shards.gathered(Table.take, table, own)), schema, sum(sizes))


def _priced(part: TrainingSet, prices: Costs, feature_costs: FeatureCosts | None) -> TrainingSet:
    """A new object each time, so that nothing that it caches stays in the worker's memory."""
    return dataclasses.replace(part, prices=prices, feature_costs=feature_costs)


def _totals(built: tuple[RowSums, SumLayout]) -> Floats:
    return built[1].totals


def _layout(built: tuple[RowSums, SumLayout]) -> SumLayout:
    return built[1]


def _first(parts: list[Any]) -> Any:
    return parts[0]


def _stored_sums(spill: SpillStore, built: tuple[RowSums, SumLayout]) -> tuple[RowSums, SumLayout]:
    return stored_row_sums(spill, built[0]), built[1]


def _stored_table(spill: SpillStore, table: Table) -> Table:
    return Table([spill.kept(values, VALUES) for values in table.columns], table.n_rows)


def _count_digits(part: TrainingSet, start: int, shift: int) -> Integers:
    """Of the targets whose higher bits are `start`, how many have each digit at `shift`."""
    assert part.targets is not None
    bits = (part.targets + 0.0).view(np.int64)
    digits = (bits ^ (bits >> 63 | -_SIGN)).view(np.uint64) >> np.uint64(shift)  # in their order
    alike = digits[digits >> np.uint64(_DIGIT_BITS) == start]
    return np.bincount(alike.astype(np.uint16), minlength=1 << _DIGIT_BITS)
