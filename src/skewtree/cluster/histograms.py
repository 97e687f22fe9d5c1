"""On a worker: histograms of nodes, and finer histograms or lists of some ranges of their values.

Each function adds one partition to what the worker's earlier ones gave.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import cell, inlined, kernel
from skewtree.search.binning import MISSING, MOST_BINS, Bins
from skewtree.search.row_store import Entries
from skewtree.search.row_sums import RowSums, add_entry, count_codes
from skewtree.search.sorting import key_of

#: The values from `low` to `high`, both included, of a node's column, all in the bin `code`. They
#: are counted in `n_cells` cells from `first` on, or with no cells they are listed. A value's cell
#: is `(value - origin) * scale`. With a scale of 0 it goes by the value's rank among all floats.
RANGE = np.dtype(
    [(name, np.float64) for name in ("low", "high", "origin", "scale")]
    + [(name, np.int32) for name in ("code", "first", "n_cells")],
    align=True,
)


def add_histograms(
    so_far: Integers | None,
    entries: Entries,
    bins: Bins,
    nodes: Integers,
    offsets: Integers,
    width: int,
) -> Integers:
    """Shape (n_nodes, n_bins, n_channels). Column `c` has the bins from `offsets[c]` on."""
    if so_far is None:
        so_far = np.zeros((len(nodes), offsets[-1], width), dtype=np.int64)
    row_sums = entries.row_sums
    _count(bins, row_sums, row_sums.terms_below(width), entries.spans[nodes], offsets, so_far)
    return so_far


@kernel
def _count(
    bins: Bins,
    row_sums: RowSums,
    n_terms: int,
    spans: Integers,
    offsets: Integers,
    sums: Integers,
) -> None:
    for column in range(len(offsets) - 1):
        for node in range(len(spans) if offsets[column + 1] > offsets[column] else 0):
            start, stop = spans[node, 0], spans[node, 1]
            histogram = sums[node][offsets[column] : offsets[column + 1]]
            if bins.n_bins[column]:
                count_codes(bins.codes[column], row_sums, n_terms, start, stop, histogram)
                continue
            for entry in range(start, stop):  # more levels than a code can tell apart
                level = cell(bins.locations, column, row_sums.rows[entry])
                index = int(level) + 1 if level == level else MISSING
                add_entry(row_sums, n_terms, entry, histogram, index)


class RangeContents(NamedTuple):
    """The rows in some `RANGE`s: counted in cells, or listed."""

    #: Each cell's sums, its lowest value and the negative of its highest.
    sums: Integers
    extremes: Floats
    #: For some entries at a time: the range, the value and the sums of each.
    listed: list[tuple[Integers, Floats, Integers]]


def add_range_contents(
    so_far: RangeContents | None,
    entries: Entries,
    bins: Bins,
    jobs: Integers,
    ranges: Array,
    width: int,
) -> RangeContents:
    """Each job is a node, a column, and where its ascending `ranges` start and stop."""
    if so_far is None:
        n_cells = int(ranges["n_cells"].sum())
        so_far = RangeContents(
            np.zeros((n_cells, width), np.int64), np.full((n_cells, 2), np.inf), []
        )
    row_sums, spans, done = entries.row_sums, entries.spans[jobs[:, 0]], 0
    n_terms, room = row_sums.terms_below(width), 2 * int((spans[:, 1] - spans[:, 0]).max())
    picked, values = np.empty((2, room), dtype=np.int64), np.empty(room)
    wanted = np.empty(MOST_BINS + 1, dtype=np.bool_)
    while done < len(jobs):
        more, count = _scan_ranges(
            bins, row_sums, n_terms, spans[done:], jobs[done:], ranges,
            so_far.sums, so_far.extremes, wanted, picked, values,
        )  # fmt: skip
        done, sums = done + more, np.zeros((count, width), dtype=np.int64)
        _add_each(row_sums, n_terms, picked[0], sums)
        so_far.listed.append((picked[1, :count].copy(), values[:count].copy(), sums))
    return so_far


def merged_contents(parts: list[RangeContents]) -> RangeContents:
    ranges, values, sums = map(
        np.concatenate, zip(*(some for part in parts for some in part.listed), strict=True)
    )
    return RangeContents(
        np.sum([part.sums for part in parts], axis=0),
        np.min([part.extremes for part in parts], axis=0),
        [(ranges, values, sums)],
    )


@inlined
def _cell_of(value: float, ranges: Array, at: int) -> int:
    """It never falls as the value rises, which is all that exactness needs."""
    own = ranges[at]
    if own.scale > 0:
        place = (value - own.origin) * own.scale
    else:
        start = uint64(key_of(own.low))
        place = (uint64(key_of(value)) - start) / (uint64(key_of(own.high)) - start) * own.n_cells
    return int(own.first + int(min(place, own.n_cells - 1.0) if place > 0 else 0.0))


@kernel
def _scan_ranges(
    bins: Bins,
    row_sums: RowSums,
    n_terms: int,
    spans: Integers,
    jobs: Integers,
    ranges: Array,
    sums: Integers,
    extremes: Floats,
    wanted: Flags,
    picked: Integers,
    values: Floats,
) -> tuple[int, int]:
    """Do jobs while `picked` has room to list entries and their ranges. Give both counts."""
    count = 0
    for job in range(len(jobs)):
        start, column, first, stop = spans[job, 0], jobs[job, 1], jobs[job, 2], jobs[job, 3]
        rows, codes, chosen = row_sums.rows[start : spans[job, 1]], bins.codes[column], picked[0]
        if count + len(rows) > len(values):
            return job, count
        for code in range(len(wanted)):
            wanted[code] = False
        for at in range(first, stop):
            wanted[ranges[at].code] = True
        end = count
        for i in range(len(rows)):
            if wanted[codes[rows[i]]]:
                chosen[end] = start + i
                end += 1
        # In a loop of their own, the reads of values that are not in the cache overlap.
        for i in range(count, end):
            values[i] = cell(bins.locations, column, row_sums.rows[chosen[i]]) + 0.0
        for i in range(count, end):
            entry, value, at, size = chosen[i], values[i], first, stop - first
            while size > 1:
                half = size >> 1
                at += half * (ranges[at + half].low <= value)
                size -= half
            if not ranges[at].low <= value <= ranges[at].high:
                continue
            if ranges[at].n_cells:
                place = _cell_of(value, ranges, at)
                add_entry(row_sums, n_terms, entry, sums, place)
                extremes[place, 0] = min(extremes[place, 0], value)
                extremes[place, 1] = min(extremes[place, 1], -value)
            else:
                chosen[count], picked[1, count], values[count] = entry, at, value
                count += 1
    return len(jobs), count


@kernel
def _add_each(row_sums: RowSums, n_terms: int, entries: Integers, sums: Integers) -> None:
    for index in range(len(sums)):
        add_entry(row_sums, n_terms, entries[index], sums, index)
