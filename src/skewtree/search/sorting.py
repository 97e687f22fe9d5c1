"""Gathering a node's values of one column, and sorting them."""

from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.runtime.jit import float_at, inlined, step, will_read
from skewtree.search.binning import MISSING, Bins
from skewtree.search.row_sums import RowSums, add_entry

_FEW = 24
_BUCKETS = 2048
_MAGNITUDE = 2**63 - 1
#: Returned when the sorter's capacity is too small.
NO_ROOM = -1
#: A large table's values are far apart in memory, so each is prefetched this many steps early.
_AHEAD = 24
#: An item has a bin's code above an entry, which is `WHOLE` for all of a bin of one value.
_ENTRY_BITS = 40
WHOLE = 2**_ENTRY_BITS - 1


class Sorter(NamedTuple):
    #: Shape (4, capacity): the keys, their items, and a buffer for each.
    pairs: Integers
    counts: Integers
    pending: Integers


def new_sorter(capacity: int) -> Sorter:
    return Sorter(
        np.empty((4, capacity), dtype=np.int64),
        np.empty(_BUCKETS + 1, dtype=np.int64),
        np.empty((capacity // _FEW + 1, 2), dtype=np.int64),
    )


@inlined
def key_of(value: float) -> int:
    """An integer in the same order as the float, and the same for 0.0 and -0.0."""
    bits = np.float64(value + 0.0).view(np.int64)
    return bits ^ ((bits >> 63) & _MAGNITUDE)  # type: ignore[return-value]


@inlined
def value_of(key: int) -> float:
    return np.int64(key ^ ((key >> 63) & _MAGNITUDE)).view(np.float64)


@inlined
def item_of(code: int, entry: int) -> int:
    return (np.int64(code) << _ENTRY_BITS) + entry  # type: ignore[return-value]


@inlined
def code_of(item: int) -> int:
    return item >> _ENTRY_BITS


@inlined
def entry_of(item: int) -> int:
    return item & WHOLE


@step
def sort_pairs(sorter: Sorter, size: int) -> None:
    """Spread long ranges over buckets by their leading bits, then finish by insertion."""
    pairs, counts, pending = sorter
    keys, items = pairs[0], pairs[1]
    pending[0, 0], pending[0, 1] = 0, size
    waiting = int(size > _FEW)
    while waiting:
        waiting -= 1
        start, stop = pending[waiting, 0], pending[waiting, 1]
        low = high = keys[start]
        for i in range(start, stop):
            low, high = min(low, keys[i]), max(high, keys[i])
        if low == high:
            continue
        shift = 0
        while not 0 <= (high >> shift) - (low >> shift) < min(stop - start, _BUCKETS):
            shift += 1
        low >>= shift
        n_buckets = (high >> shift) - low + 1
        for bucket in range(n_buckets):
            counts[bucket] = 0
        for i in range(start, stop):
            pairs[2, i], pairs[3, i] = keys[i], items[i]
            counts[(keys[i] >> shift) - low] += 1
        at = start
        for bucket in range(n_buckets):
            count, counts[bucket] = counts[bucket], at
            if count > _FEW:
                pending[waiting, 0], pending[waiting, 1] = at, at + count
                waiting += 1
            at += count
        for i in range(start, stop):
            bucket = (pairs[2, i] >> shift) - low
            keys[counts[bucket]], items[counts[bucket]] = pairs[2, i], pairs[3, i]
            counts[bucket] += 1
    for i in range(1, size):
        key, item, at = keys[i], items[i], i
        while at > 0 and keys[at - 1] > key:
            keys[at], items[at] = keys[at - 1], items[at - 1]
            at -= 1
        keys[at], items[at] = key, item


@step
def want_bins(
    bins: Bins, column: int, ceilings: Floats, floor: float, wanted: Flags, sorter: Sorter
) -> tuple[int, bool]:
    """Mark the bins whose ceiling reaches the floor, so that their rows get sorted.

    A bin of one value goes straight to the sorter, as one item. Returns the number of
    those, and whether any bin is marked.
    """
    size, any_wanted = 0, False
    wanted[MISSING] = False
    for code in range(1, bins.n_bins[column] + 1):
        value, reaches = bins.only_value[column, code], ceilings[code] >= floor
        wanted[code] = reaches and value != value
        any_wanted |= wanted[code]
        if reaches and value == value:
            sorter.pairs[0, size], sorter.pairs[1, size] = key_of(value), item_of(code, WHOLE)
            size += 1
    return size, any_wanted


@step
def gather(
    bins: Bins,
    row_sums: RowSums,
    n_terms: int,
    column: int,
    start: int,
    stop: int,
    wanted: Flags,
    size: int,
    sorter: Sorter,
    missing: Integers,
) -> int:
    """Add the entries `start:stop` of the `wanted` bins to the sorter's `size` pairs. Count all.

    With an empty `wanted` every entry is taken, and those without a value are added to `missing[0]`
    instead.
    """
    first = size
    pairs, codes, rows = sorter.pairs, bins.codes[column], row_sums.rows[start:stop]
    if len(wanted) == 0:
        if len(rows) > pairs.shape[1]:
            return NO_ROOM
        for i in range(len(rows)):
            pairs[1, i] = start + i
        size = len(rows)
    else:
        for i in range(len(rows)):  # without a branch that depends on the row
            if size == pairs.shape[1]:
                return NO_ROOM
            code = codes[rows[i]]
            pairs[1, np.uint64(size)] = item_of(code, start + i)
            size += wanted[code]
    known, address, stride = first, bins.locations[column, 0], bins.locations[column, 1]
    for i in range(first, size):
        item, later = pairs[1, i], pairs[1, np.uint64(min(i + _AHEAD, size - 1))]
        will_read(address + stride * np.int64(row_sums.rows[np.uint64(entry_of(later))]))
        value = float_at(address + stride * np.int64(row_sums.rows[np.uint64(entry_of(item))]))
        if value == value:
            pairs[0, np.uint64(known)], pairs[1, np.uint64(known)] = key_of(value), item
            known += 1
        else:
            add_entry(row_sums, n_terms, entry_of(item), missing, 0)
    return known
