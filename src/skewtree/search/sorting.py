"""A stable sort of integer keys that carry an item each, in linear time and given scratch space."""

from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Integers
from skewtree.runtime.compiling import inlined, step

_FEW = 24
_BUCKETS = 2048
_MAGNITUDE = 2**63 - 1


class Sorter(NamedTuple):
    #: Lines: keys, items, and a spare for each.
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
