"""Whether a column's values repeat from one partition to another.

Equal values hash alike, so the client can look at one slice of the hashes at a time, and never
holds more than a slice.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from pandas.util import hash_array

from skewtree.cluster.messages import OPENED, SHELF
from skewtree.cluster.opening import OpenPartition
from skewtree.cluster.shards import Shards
from skewtree.cluster.spilling import VALUES, SpillStore
from skewtree.data import conversion
from skewtree.data.identifiers import count_whole, known_values, numbers_the_rows
from skewtree.data.schema import Column
from skewtree.data.sources import RawColumn
from skewtree.runtime.arrays import Array, Integers

#: About this many values are in a slice.
_SLICE = 1 << 20


def count_levels(shards: Shards, position: int, n_rows: int) -> int:
    """For a column with more levels than a tree may use. Beyond one slice, it is an estimate."""
    n_slices = -(-n_rows // _SLICE)
    return n_slices * len(shards.summed(_level_hashes, OPENED, position, n_slices, combine=_union))


def _level_hashes(opened: OpenPartition, position: int, n_slices: int) -> Array:
    raw = opened.column(position)
    present = conversion.levels_present(raw) if raw.form == "levels" else []
    hashes = hash_array(np.array(list(map(str, present)), dtype=object), categorize=False)
    return hashes[hashes % np.uint64(n_slices) == 0]


def _union(parts: list[Array]) -> Array:
    return np.unique(np.concatenate(parts))


def count_different(shards: Shards, position: int, n_rows: int) -> int:
    """How many different values a numeric column holds, or 0 unless they are all whole."""
    facts = sorted(filter(None, shards.gathered(_span_and_count, OPENED, position)))
    counts = [count for *_, count in facts]
    if not all(counts) or not numbers_the_rows(sum(counts), n_rows):
        return 0
    if all(first[1] < second[0] for first, second in pairwise(facts)):
        return sum(counts)  # row numbers: the partitions do not overlap
    return sum(
        count_whole(raw.values) for raw in _slices(shards, position, Column("", "numeric"), n_rows)
    )


def _span_and_count(opened: OpenPartition, position: int) -> tuple[float, float, int] | None:
    if not opened.n_rows or not len(values := known_values(opened.column(position))):
        return None
    return values.min().item(), values.max().item(), count_whole(values)


def check_nothing_merged(shards: Shards, position: int, column: Column, n_rows: int) -> None:
    for raw in _slices(shards, position, column, n_rows):
        if len(raw.values):
            conversion.check_nothing_merged(raw, conversion.convert(raw, column), column.name)


def _slices(shards: Shards, position: int, column: Column, n_rows: int) -> Iterator[RawColumn]:
    """The column's own values. Those that are the same as floats are in one slice."""
    n_slices = -(-n_rows // _SLICE)
    sliced = shards.keep(_sliced, SHELF, OPENED, position, column, n_slices)
    for number in range(n_slices):
        parts = [own for own in shards.gathered(_slice, sliced, number) if len(own)]
        values = np.concatenate(parts) if parts else np.empty(0)
        yield RawColumn("date" if column.kind == "date" else "numeric", values, zoned=column.zoned)


def _sliced(
    shelf: SpillStore, opened: OpenPartition, position: int, column: Column, n_slices: int
) -> tuple[Array, Integers]:
    raw = opened.column(position)
    if raw.form == "levels":
        return np.empty(0), np.zeros(n_slices + 1, dtype=np.int64)
    numbers = conversion.convert(raw, column) + 0.0
    known = ~np.isnan(numbers)
    slices = hash_array(numbers[known]) % np.uint64(n_slices)
    order = np.argsort(slices := slices.astype(np.min_scalar_type(n_slices)), kind="stable")
    starts = slices[order].searchsorted(np.arange(n_slices + 1))
    return shelf.kept(raw.values[known][order], VALUES), starts


def _slice(sliced: tuple[Array, Integers], number: int) -> Array:
    values, starts = sliced
    return values[starts[number] : starts[number + 1]]
