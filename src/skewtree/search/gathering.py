"""A node's values of one column, inside chosen bins or all of them, in ascending order."""

import numpy as np

from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.runtime.compiling import cell, merged, step, will_read
from skewtree.search.binning import MISSING, Bins
from skewtree.search.ledger import RowSums, add_entry
from skewtree.search.sorting import Sorter, key_of, sort_pairs

#: Returned when the sorter has too little room.
NO_ROOM = -1
#: A large table's values are far apart, so each is asked for this many steps early.
_AHEAD = 24


@step
def want_bins(
    bins: Bins, column: int, ceilings: Floats, floor: float, wanted: Flags, sorter: Sorter
) -> tuple[int, bool]:
    """Mark the bins to sort. Those of one value go straight to the sorter; give their number."""
    size, any_wanted = 0, False
    wanted[MISSING] = False
    for code in range(1, bins.n_bins[column] + 1):
        value, reaches = bins.only_value[column, code], ceilings[code] >= floor
        wanted[code] = reaches and value != value
        any_wanted |= wanted[code]
        if reaches and value == value:
            sorter.pairs[0, size], sorter.pairs[1, size] = key_of(value), -code
            size += 1
    return size, any_wanted


@merged
def gather(
    bins: Bins,
    row_sums: RowSums,
    n_terms: int,
    column: int,
    span: Integers,
    wanted: Flags,
    size: int,
    sorter: Sorter,
    missing: Integers,
) -> int:
    """Add entries to the `size` pairs in the sorter, sort them all and give their number.

    With an empty `wanted` every entry is taken, and those without a value are added to
    `missing[0]` instead.
    """
    start, first = span[0], size
    pairs, codes, rows = sorter.pairs, bins.codes[column], row_sums.rows[start : span[1]]
    if len(wanted) == 0:
        if len(rows) > pairs.shape[1]:
            return NO_ROOM
        for i in range(len(rows)):
            pairs[1, i] = start + i
        size = len(rows)
    else:
        for i in range(len(rows)):  # without a jump that depends on the row
            if size == pairs.shape[1]:
                return NO_ROOM
            pairs[1, np.uint64(size)] = start + i
            size += wanted[codes[rows[i]]]
    known, address, stride = first, bins.locations[column, 0], bins.locations[column, 1]
    for i in range(first, size):
        entry = pairs[1, i]
        will_read(address + stride * np.int64(row_sums.rows[pairs[1, min(i + _AHEAD, size - 1)]]))
        value = cell(bins.locations, column, row_sums.rows[entry])
        if value == value:
            pairs[0, known], pairs[1, known] = key_of(value), entry
            known += 1
        else:
            add_entry(row_sums, n_terms, entry, missing, 0)
    sort_pairs(sorter, known)
    return known
