"""A finer histogram inside the bins that might hold the best cut, so that less must be sorted.

A bin's ceiling lies above its edges' scores by an amount that grows with its rows, while the scores
of chance cuts grow only with their root. So on a large, noisy table no bin is ruled out. Cells of
about that root are, and counting rows into cells is many times quicker than sorting them.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.runtime.jit import inlined
from skewtree.search.binning import MOST_BINS, Bins
from skewtree.search.row_sums import ROWS, RowSums, add_entry
from skewtree.search.sorting import Sorter, code_of, entry_of, gather, item_of, value_of

#: A cell should hold this share of the root of its node's rows, and at least so many rows.
_ROOT_SHARE, _LEAST_ROWS = 0.25, 12
#: The finer histogram has at most this many sums, which keeps it in the processor's cache.
_MOST_SUMS = 1 << 16
#: Cells cost one more look at every row, which pays if the open bins hold this share of them.
_LEAST_OPEN = 1 / 32
_BLOCK = 2048


class Cells(NamedTuple):
    """Scratch space. An open bin is cut into equally wide cells; any other is one cell."""

    #: Each bin's first cell, and after them the number of cells.
    first: Integers
    #: How many cells a unit of the column spans, in each bin.
    scales: Floats
    #: Cumulative, like any histogram.
    sums: Integers
    ceilings: Floats


def new_cells(width: int, n_rows: int) -> Cells:
    room = MOST_BINS + 1 + min(_MOST_SUMS // width, int(sqrt(n_rows) / _ROOT_SHARE))
    return Cells(
        np.empty(MOST_BINS + 2, dtype=np.int64),
        np.empty(MOST_BINS + 1),
        np.empty((room, width), dtype=np.int64),
        np.empty(room),
    )


@inlined
def lay_cells(
    bins: Bins, column: int, sums: Integers, wanted: Flags, n_rows: int, cells: Cells
) -> int:
    """Divide the `wanted` bins of a node's histogram. Count the cells, or give 0 for no gain."""
    spare = len(cells.sums) - len(sums)
    least = max(_LEAST_ROWS + sums.shape[1], _ROOT_SHARE * sqrt(n_rows), n_rows / max(spare, 1))
    if n_rows < 16 * least:
        return 0
    cells_a_unit = n_rows / least / sums[-1, ROWS]  # a row may stand for many cases, or for a part
    edges, count = bins.edges[column], 0
    for code in range(len(sums)):
        cells.first[code], cells.scales[code], own = count, 0.0, 1
        if 1 < code < len(sums) - 1 and wanted[code]:  # the outer bins have no end
            own = int(min((sums[code, ROWS] - sums[code - 1, ROWS]) * cells_a_unit, spare))
            scale = own / (edges[code - 1] - edges[code - 2])
            own = own if own > 1 and 0 < scale < np.inf else 1
            cells.scales[code], spare = scale if own > 1 else 0.0, spare - own + 1
        count += own
    cells.first[len(sums)] = count
    return count if count - len(sums) > max(_LEAST_OPEN * n_rows / least, 8) else 0


@inlined
def _cell_of(cells: Cells, edges: Floats, key: int, item: int) -> int:
    code = uint64(code_of(item))
    if cells.scales[code] == 0:
        return cells.first[code]
    further = int((value_of(key) - edges[code - uint64(2)]) * cells.scales[code])
    return min(cells.first[code] + further, cells.first[code + uint64(1)] - 1)


@inlined
def count_cells(
    bins: Bins,
    row_sums: RowSums,
    n_terms: int,
    column: int,
    span: Integers,
    sums: Integers,
    wanted: Flags,
    size: int,
    sorter: Sorter,
    cells: Cells,
) -> None:
    """Fill the cells' histogram. Rows pass through the sorter, behind its `size` pairs."""
    first, fine, edges, pairs = cells.first, cells.sums, bins.edges[column], sorter.pairs
    for i in range(first[len(sums)] * fine.shape[1]):
        fine.flat[i] = 0
    block = min(_BLOCK, pairs.shape[1] - size)
    for start in range(span[0], span[1], block):
        stop = min(start + block, span[1])
        end = gather(bins, row_sums, n_terms, column, start, stop, wanted, size, sorter, fine)
        for i in range(uint64(size), uint64(end)):
            place = uint64(_cell_of(cells, edges, pairs[0, i], pairs[1, i]))
            add_entry(row_sums, n_terms, uint64(entry_of(pairs[1, i])), fine, place)
    for code in range(len(sums)):
        last = first[code + 1] - 1
        for channel in range(fine.shape[1]):
            for place in range(first[code], last):
                fine[place, channel] += fine[place - 1, channel]
            fine[last, channel] = sums[code, channel]
    for place in range(first[len(sums)]):
        cells.ceilings[place] = -1.0


@inlined
def want_cells(cells: Cells, floor: float, wanted: Flags) -> None:
    """Leave only those bins wanted in which some cell's ceiling reaches the floor."""
    for code in range(len(wanted)):
        highest = -1.0
        for place in range(cells.first[code], cells.first[code + 1]):
            highest = max(highest, cells.ceilings[place])
        wanted[code] &= highest >= floor


@inlined
def keep_open(cells: Cells, edges: Floats, floor: float, pairs: Integers, size: int) -> int:
    """Keep the pairs in cells that reach the floor, with their cell as their code. Count them."""
    kept = 0
    for i in range(size):
        place = _cell_of(cells, edges, pairs[0, i], pairs[1, i])
        if cells.ceilings[place] >= floor:
            pairs[0, kept], pairs[1, kept] = pairs[0, i], item_of(place, entry_of(pairs[1, i]))
            kept += 1
    return kept
