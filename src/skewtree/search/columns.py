"""The best split of each column of a node: the compiled heart of the search.

For a node with a histogram, the edges of every column's bins are scored first. That sets a floor,
and only bins that might hold a cut above it are sorted. A small node sorts everything.
"""

from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.compiling import array_at, inlined, kernel, merged, step
from skewtree.search.binning import IGNORED, MISSING, MOST_BINS, NOMINAL, ORDERED, Bins
from skewtree.search.gathering import NO_ROOM, gather
from skewtree.search.histogram import fill_histogram
from skewtree.search.ledger import ROWS, Ledger, add_entry
from skewtree.search.level_order import LevelScratch, new_level_scratch, order_levels
from skewtree.search.sorting import Sorter, key_of, new_sorter, value_of
from skewtree.search.sweep import SCORE_TIE, Judge, Scratch, new_scratch, sweep

#: The best cut of a column lies between `low` and `high`. `high` is NaN for a split into rows
#: with and without a value. `missing` is the branch of missing values, or -1 if there were none.
CUT = np.dtype(
    [(name, np.float64) for name in ("score", "gain", "low", "high", "missing", "levels")]
)
#: Columns whose histograms a thread holds at once.
COLUMN_BLOCK = 32
_RUN = 1024


class Batch(NamedTuple):
    """Nodes to search, with a line each, and the room for what is found."""

    n_terms: int
    #: Each node's range of ledger entries, and the address of its histogram or 0.
    spans: Integers
    totals: Integers
    #: A node with fewer rows is sorted outright.
    binned_from: int
    #: Columns of one group compete: only the group's best is sure to be found.
    groups: Integers
    #: The best score so far, by node and group. Threads race on it, which can only cost time.
    floors: Floats
    cuts: Array
    #: The sums of each cut's left child.
    lefts: Integers
    #: The branch of each level of each nominal column, plus one; 0 where the node has none.
    sides: Array


class Workspace(NamedTuple):
    """One thread's scratch space."""

    histogram: Integers
    ceilings: Floats
    wanted: Flags
    #: Running sums of values or levels, and the value or level of each line.
    run: Integers
    values: Floats
    levels: Integers
    #: Lines: the sums of missing values; zeros.
    held: Integers
    sorter: Sorter
    sweep: Scratch
    ordering: LevelScratch


def new_workspace(bins: Bins, n_classes: int, width: int, sortable: int) -> Workspace:
    n_levels = int((bins.first_level[1:] - bins.first_level[:-1]).max()) + 1
    lines, block = max(_RUN, n_levels) + 1, min(COLUMN_BLOCK, len(bins.kinds))
    return Workspace(
        np.empty((block, int(bins.n_bins.max()) + 1, width), dtype=np.int64),
        np.empty((block, MOST_BINS + 1)),
        np.empty(MOST_BINS + 1, dtype=np.bool_),
        np.empty((lines, width), dtype=np.int64),
        np.empty(lines),
        np.empty((n_levels, width), dtype=np.int64),
        np.zeros((2, width), dtype=np.int64),
        new_sorter(max(sortable + MOST_BINS, n_levels)),
        new_scratch(n_classes, width, lines),
        new_level_scratch(n_classes, n_levels),
    )


@inlined
def _copy(source: Integers, line: int, target: Integers, place: int) -> None:
    for channel in range(target.shape[1]):
        target[place, channel] = source[line, channel]


@step
def _try_run(
    judge: Judge, batch: Batch, node: int, column: int, last: int, either_way: bool, work: Workspace
) -> int:
    """Record the best cut of `work.run` if it beats the column's best, and give its line.

    The run's sums include the missing values. With `either_way` they are also tried on the right.
    """
    cut, group, chosen = batch.cuts[node, column], batch.groups[column], 0
    for side in range(2 if either_way else 1):
        held, floor = work.held[1 - side], batch.floors[node, group]
        at, score, gain = sweep(
            judge,
            node,
            work.run,
            last,
            held,
            batch.totals[node],
            floor,
            work.values[:0],
            work.sweep,
        )
        lower_tie = at < chosen and score >= cut.score * (1 - SCORE_TIE)
        if at and (score > cut.score * (1 + SCORE_TIE) or lower_tie):
            chosen = at
            cut.score, cut.gain, cut.missing = score, gain, side if either_way else -1
            cut.low, cut.high = work.values[at], work.values[at + 1]
            for channel in range(len(held)):
                batch.lefts[node, column, channel] = work.run[at, channel] - held[channel]
            batch.floors[node, group] = max(batch.floors[node, group], score)
    return chosen


@merged
def _cut_ordered(
    judge: Judge,
    batch: Batch,
    bins: Bins,
    ledger: Ledger,
    node: int,
    column: int,
    size: int,
    sums: Integers,
    work: Workspace,
) -> None:
    """Try the cuts between the sorted pairs. Items below 0 are whole bins of one value.

    `sums` is the column's histogram, or empty if the pairs are all of the node's values.
    """
    keys, items, run, held = work.sorter.pairs[0], work.sorter.pairs[1], work.run, work.held
    any_missing = held[0, ROWS] > 0
    _copy(held, 0, run, 0)
    last, previous = 0, 0
    for i in range(size + 1):
        if i == size or i == 0 or keys[i] != keys[i - 1]:
            code = previous
            if i < size and len(sums):
                code = -items[i] if items[i] < 0 else bins.codes[column, ledger.rows[items[i]]]
            skipped = code != previous and sums[code - 1, ROWS] != run[last, ROWS]
            if i == size or skipped or last == _RUN:
                if last > 1:
                    _try_run(judge, batch, node, column, last, any_missing, work)
                if i == size:
                    break
                if skipped:
                    _copy(sums, code - 1, run, 0)
                else:  # the last value starts the next run, so that the cut after it is tried
                    _copy(run, last - 1, run, 0)
                    _copy(run, last, run, 1)
                    work.values[1] = work.values[last]
                last = int(not skipped)
            _copy(run, last, run, last + 1)
            last, previous = last + 1, code
            work.values[last] = value_of(keys[i])
        if items[i] < 0:
            _copy(sums, -items[i], run, last)
        else:
            add_entry(ledger, batch.n_terms, items[i], run, last)
    if any_missing:
        for channel in range(run.shape[1]):
            run[0, channel], run[2, channel] = 0, batch.totals[node, channel]
            run[1, channel] = run[2, channel] - held[0, channel]
        work.values[2] = np.nan
        _try_run(judge, batch, node, column, 2, False, work)


@merged
def _cut_nominal(
    judge: Judge,
    batch: Batch,
    bins: Bins,
    ledger: Ledger,
    node: int,
    column: int,
    size: int,
    sums: Integers,
    work: Workspace,
) -> None:
    """Order the levels, with missing as one more, and try each prefix."""
    keys, items, levels, run = work.sorter.pairs[0], work.sorter.pairs[1], work.levels, work.run
    count = 0
    for code in range(1, len(sums)):
        if sums[code, ROWS] != sums[code - 1, ROWS]:
            for channel in range(levels.shape[1]):
                levels[count, channel] = sums[code, channel] - sums[code - 1, channel]
            work.values[count] = code - 1
            count += 1
    for i in range(size):
        if i == 0 or keys[i] != keys[i - 1]:
            _copy(work.held, 1, levels, count)
            work.values[count] = value_of(keys[i])
            count += 1
        add_entry(ledger, batch.n_terms, items[i], levels, count - 1)
    known = count
    if work.held[0, ROWS] > 0:
        _copy(work.held, 0, levels, count)
        count += 1
    if count < 2:
        return
    order_levels(levels, count, batch.totals[node], judge.mass_units, work.sorter, work.ordering)
    _copy(work.held, 1, run, 0)
    for i in range(count):
        for channel in range(run.shape[1]):
            run[i + 1, channel] = run[i, channel] + levels[items[i], channel]
    prefix = _try_run(judge, batch, node, column, count, False, work)
    cut = batch.cuts[node, column]
    cut.levels = count
    for i in range(count if prefix else 0):
        if items[i] == known:
            cut.missing = int(i >= prefix)
        else:
            level = bins.first_level[column] + int(work.values[items[i]])
            batch.sides[node, level] = 1 + int(i >= prefix)


@merged
def _score_edges(
    judge: Judge,
    batch: Batch,
    node: int,
    column: int,
    sums: Integers,
    ceilings: Floats,
    work: Workspace,
) -> None:
    """Raise the floor to the best edge between bins, and note how high each bin could go."""
    group, last = batch.groups[column], len(sums) - 1
    for code in range(last + 1):
        ceilings[code] = -1.0
    for side in range(2 if sums[MISSING, ROWS] > 0 else 1):
        held, floor = sums[MISSING] if side else work.held[1], batch.floors[node, group]
        found = sweep(
            judge, node, sums, last, held, batch.totals[node], floor, ceilings, work.sweep
        )
        batch.floors[node, group] = max(batch.floors[node, group], found[1])


@step
def _want_bins(
    bins: Bins, column: int, ceilings: Floats, floor: float, work: Workspace
) -> tuple[int, bool]:
    """Mark the bins to sort. Those of one value go straight to the sorter; give their number."""
    size, any_wanted = 0, False
    work.wanted[MISSING] = False
    for code in range(1, bins.n_bins[column] + 1):
        value = bins.only_value[column, code]
        reaches = ceilings[code] >= floor * (1 - 2 * SCORE_TIE)
        work.wanted[code] = reaches and value != value
        any_wanted |= work.wanted[code]
        if reaches and value == value:
            work.sorter.pairs[0, size], work.sorter.pairs[1, size] = key_of(value), -code
            size += 1
    return size, any_wanted


@kernel
def search_columns(
    judge: Judge, batch: Batch, bins: Bins, ledger: Ledger, first: int, stop: int, work: Workspace
) -> bool:
    """Search the columns `first:stop`, at most a block, of every node. False if out of room."""
    for node in range(len(batch.spans)):
        start, end, address = batch.spans[node, 0], batch.spans[node, 1], batch.spans[node, 2]
        histogram = work.histogram[: stop - first]
        binned = address != 0 or end - start >= batch.binned_from
        if address:
            histogram = array_at(histogram, address + first * histogram.strides[0])
        elif binned:
            fill_histogram(bins, ledger, batch.n_terms, start, end, first, histogram)
        for column in range(first, stop if binned else first):
            if bins.kinds[column] == ORDERED:
                sums = histogram[column - first, : bins.n_bins[column] + 1]
                _score_edges(judge, batch, node, column, sums, work.ceilings[column - first], work)

        for column in range(first, stop):
            if bins.kinds[column] == IGNORED:
                continue
            has_bins = binned and bins.n_bins[column] > 0
            sums = histogram[column - first, : bins.n_bins[column] + 1 if has_bins else 0]
            _copy(sums if has_bins else work.held, MISSING if has_bins else 1, work.held, 0)
            size, unsorted = 0, not has_bins
            if has_bins and bins.kinds[column] == ORDERED:
                floor = batch.floors[node, batch.groups[column]]
                size, unsorted = _want_bins(
                    bins, column, work.ceilings[column - first], floor, work
                )
            if unsorted:
                wanted = work.wanted[: len(sums)]
                size = gather(
                    bins,
                    ledger,
                    batch.n_terms,
                    column,
                    start,
                    end,
                    wanted,
                    size,
                    work.sorter,
                    work.held,
                )
                if size == NO_ROOM:
                    return False
            if bins.kinds[column] == NOMINAL:
                _cut_nominal(judge, batch, bins, ledger, node, column, size, sums, work)
            elif size or work.held[0, ROWS]:
                _cut_ordered(judge, batch, bins, ledger, node, column, size, sums, work)
    return True
