"""A node's values of one column, inside chosen bins or all of them, in ascending order."""

from skewtree.runtime.arrays import Flags, Integers
from skewtree.runtime.compiling import cell, merged
from skewtree.search.binning import Bins
from skewtree.search.ledger import Ledger, add_entry
from skewtree.search.sorting import Sorter, key_of, sort_pairs

#: Returned when the sorter has too little room.
NO_ROOM = -1


@merged
def gather(
    bins: Bins,
    ledger: Ledger,
    n_terms: int,
    column: int,
    start: int,
    stop: int,
    wanted: Flags,
    size: int,
    sorter: Sorter,
    missing: Integers,
) -> int:
    """Add entries to the `size` pairs in the sorter, sort them all and give their number.

    With an empty `wanted` every entry is taken, and those without a value are added to
    `missing[0]` instead.
    """
    pairs, codes, rows = sorter.pairs, bins.codes[column], ledger.rows[start:stop]
    first = size
    if len(wanted) == 0:
        if len(rows) > pairs.shape[1]:
            return NO_ROOM
        for i in range(len(rows)):
            pairs[1, i] = start + i
        size = len(rows)
    else:
        for i in range(len(rows)):
            if wanted[codes[rows[i]]]:
                if size == pairs.shape[1]:
                    return NO_ROOM
                pairs[1, size] = start + i
                size += 1
    known = first
    for i in range(first, size):
        entry = pairs[1, i]
        value = cell(bins.locations, column, ledger.rows[entry])
        if value == value:
            pairs[0, known], pairs[1, known] = key_of(value), entry
            known += 1
        else:
            add_entry(ledger, n_terms, entry, missing, 0)
    sort_pairs(sorter, known)
    return known
