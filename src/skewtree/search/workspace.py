"""What the search kernels are given: nodes to search, room for the results, and scratch space."""

from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.search.binning import MOST_BINS, Bins
from skewtree.search.cells import Cells, new_cells
from skewtree.search.level_order import LevelScratch, new_level_scratch
from skewtree.search.sorting import Sorter, new_sorter
from skewtree.search.sweep import SweepScratch, new_scratch

#: The best cut of a column lies between `low` and `high`. `high` is NaN for a split into rows with
#: and without a value. `missing` is the branch of missing values, or -1 if there were none. `tried`
#: counts a nominal column's levels, or with `SplitParams.counts_cuts` an ordered one's cuts.
CUT = np.dtype(
    [(name, np.float64) for name in ("score", "gain", "low", "high", "missing", "tried")]
)
#: Columns whose histograms a thread holds at once.
COLUMN_BLOCK = 32
#: Sorted values are swept this many at a time.
RUN = 1024
#: The indices of `Workspace.held`.
ABSENT, NOTHING, PRESENT = range(3)


class Batch(NamedTuple):
    """Nodes to search, and the arrays for the results. The first axis of most is the node."""

    n_terms: int
    #: Each node's range of `RowSums` entries, and the address of its histogram or 0.
    spans: Integers
    totals: Integers
    #: A node with fewer rows is sorted outright.
    binned_from: int
    #: Columns of one group compete: only the group's best is sure to be found.
    groups: Integers
    #: The best score so far, by node and group. Threads race on it, which can only cost time.
    floors: Floats
    cuts: Array
    #: The sums of the two children of each column's cut.
    children: Integers
    #: The branch of each level of each nominal column, plus one; 0 where the node has none.
    sides: Array
    #: If asked for, the sums of each level. In both, a column's levels are followed by "missing".
    tables: Integers
    #: Whether nominal columns are cut along their ordered levels, or only tabulated.
    cuts_levels: bool


class Workspace(NamedTuple):
    """One thread's scratch space."""

    histogram: Integers
    ceilings: Floats
    wanted: Flags
    #: Running sums of values or levels, and the value or level at each step.
    run: Integers
    values: Floats
    levels: Integers
    #: The sums of the rows without a value, zeros, and the sums of the rows with one.
    held: Integers
    sorter: Sorter
    cells: Cells
    sweep: SweepScratch
    ordering: LevelScratch


def new_workspace(bins: Bins, n_classes: int, width: int, sortable: int) -> Workspace:
    n_levels = int((bins.first_level[1:] - bins.first_level[:-1]).max()) + 1
    n_bins, block = int(bins.n_bins.max()), min(COLUMN_BLOCK, len(bins.kinds))
    length, codes = max(RUN, n_levels, n_bins) + 1, max(n_bins, MOST_BINS) + 1
    cells = new_cells(width, bins.codes.shape[1])
    return Workspace(
        np.empty((block, n_bins + 1, width), dtype=np.int64),
        np.empty((block, codes)),
        np.empty(codes, dtype=np.bool_),
        np.empty((length, width), dtype=np.int64),
        np.empty(length),
        np.empty((n_levels, width), dtype=np.int64),
        np.zeros((3, width), dtype=np.int64),
        new_sorter(max(sortable + MOST_BINS, n_levels)),
        cells,
        new_scratch(n_classes, width, max(length, len(cells.sums))),
        new_level_scratch(n_classes, n_levels),
    )
