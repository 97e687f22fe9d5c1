"""Whether a column's values repeat from one partition to another.

Equal values hash alike, so the client can look at one slice of the hashes at a time, and never
holds more than a slice.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from pandas.util import hash_array

from skewtree.cluster.messages import OPENED, SHELF
from skewtree.cluster.opening import Opened
from skewtree.cluster.shards import Shards
from skewtree.cluster.spilling import VALUES, Shelf
from skewtree.data import conversion
from skewtree.data.identifiers import whole_and_different
from skewtree.data.schema import Column
from skewtree.data.sources import Raw
from skewtree.runtime.arrays import Array, Integers

#: About this many values are in a slice.
_SLICE = 1 << 20


def count_levels(shards: Shards, position: int, n_rows: int) -> int:
    """For a column with more levels than a tree may use. Beyond one slice, it is an estimate."""
    n_slices = -(-n_rows // _SLICE)
    return n_slices * len(shards.summed(_level_hashes, OPENED, position, n_slices, combine=_union))


def _level_hashes(opened: Opened, position: int, n_slices: int) -> Array:
    raw = opened.column(position)
    present = conversion.levels_present(raw) if raw.form == "levels" else []
    hashes = hash_array(np.array(list(map(str, present)), dtype=object), categorize=False)
    return hashes[hashes % np.uint64(n_slices) == 0]


def _union(parts: list[Array]) -> Array:
    return np.unique(np.concatenate(parts))


def all_differ(shards: Shards, position: int, n_rows: int) -> bool:
    """Whether a numeric column holds whole numbers, none of them twice."""
    facts = list(filter(None, shards.gathered(_span_if_different, OPENED, position)))
    if not all(differ for *_, differ in facts):
        return False
    if all(first[1] < second[0] for first, second in pairwise(sorted(facts))):
        return True  # row numbers: the partitions do not overlap
    slices = _slices(shards, position, Column("", "numeric"), n_rows)
    return all(whole_and_different(raw.values) for raw in slices)


def _span_if_different(opened: Opened, position: int) -> tuple[float, float, bool] | None:
    values = opened.column(position).values
    if not len(values):
        return None
    return values.min().item(), values.max().item(), whole_and_different(values)


def check_nothing_merged(shards: Shards, position: int, column: Column, n_rows: int) -> None:
    for raw in _slices(shards, position, column, n_rows, known_only=True):
        if len(raw.values):
            conversion.check_nothing_merged(raw, conversion.convert(raw, column), column.name)


def _slices(
    shards: Shards, position: int, column: Column, n_rows: int, known_only: bool = False
) -> Iterator[Raw]:
    """The column's own values. Those that are the same as floats are in one slice."""
    n_slices = -(-n_rows // _SLICE)
    sliced = shards.keep(_sliced, SHELF, OPENED, position, column, n_slices, known_only)
    for number in range(n_slices):
        parts = [own for own in shards.gathered(_slice, sliced, number) if len(own)]
        values = np.concatenate(parts) if parts else np.empty(0)
        yield Raw("date" if column.kind == "date" else "numeric", values, zoned=column.zoned)


def _sliced(
    shelf: Shelf, opened: Opened, position: int, column: Column, n_slices: int, known_only: bool
) -> tuple[Array, Integers]:
    raw = opened.column(position)
    if raw.form == "levels":
        return np.empty(0), np.zeros(n_slices + 1, dtype=np.int64)
    numbers = conversion.convert(raw if known_only else raw._replace(missing=None), column) + 0.0
    known = ~np.isnan(numbers)
    slices = hash_array(numbers[known]) % np.uint64(n_slices)
    order = np.argsort(slices := slices.astype(np.min_scalar_type(n_slices)), kind="stable")
    starts = slices[order].searchsorted(np.arange(n_slices + 1))
    return shelf.kept(raw.values[known][order], VALUES), starts


def _slice(sliced: tuple[Array, Integers], number: int) -> Array:
    values, starts = sliced
    return values[starts[number] : starts[number + 1]]
