"""The kernel that finds the best cut of each column of a node.

For a node with a histogram, the edges of every column's bins are scored first. The best score so
far is the *floor*, and a bin's *ceiling* is an upper bound on the score of any cut inside it. Only
bins whose ceiling reaches the floor are sorted, so the result is exact. If they hold many rows, the
same is first done with finer `cells`. A small node sorts everything.
"""

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import array_at, inlined, kernel, step
from skewtree.search.binning import IGNORED, MISSING, NOMINAL, ORDERED, Bins
from skewtree.search.cells import count_cells, keep_open, lay_cells, want_cells
from skewtree.search.level_order import order_levels
from skewtree.search.row_sums import ROWS, RowSums, add_entry, fill_histogram
from skewtree.search.scoring import SCORE_TIE, SplitParams, mass_of
from skewtree.search.sorting import (
    NO_ROOM,
    WHOLE,
    code_of,
    entry_of,
    gather,
    sort_pairs,
    value_of,
    want_bins,
)
from skewtree.search.sweep import Cuts, sweep
from skewtree.search.workspace import ABSENT, NOTHING, PRESENT, RUN, Batch, Workspace

#: What a sequence of running sums is. The first two start from the sums of the missing values.
_EDGES, _VALUES, _LEVELS = range(3)
#: With this many rows per column, it is cheap to take a floor from the edges of all columns.
_WORTH_A_FLOOR = 100


@inlined
def _copy(source: Integers, index: int, target: Integers, place: int) -> None:
    for channel in range(target.shape[1]):
        target[place, channel] = source[index, channel]


@inlined
def _least_rows(split_params: SplitParams, present: int) -> int:
    """The fewest rows in each child of a cut through `present` rows of an ordered column."""
    return max(
        split_params.least_rows,
        min(int(np.ceil(split_params.least_share * present)), split_params.least_cap),
    )


@step
def _try(
    split_params: SplitParams,
    batch: Batch,
    node: int,
    column: int,
    sums: Integers,
    kind: int,
    ceilings: Floats,
    work: Workspace,
) -> int:
    """Sweep a sequence, with missing values on either side, and raise the floor to its best cut.

    Except on edges, record that cut if it beats the column's best, and give its index.
    """
    cut, group, held, chosen = batch.cuts[node, column], batch.groups[column], work.held, 0
    total, worth, any_missing = batch.totals[node], 1.0, held[ABSENT, ROWS] > 0
    if split_params.known_only and any_missing:
        for channel in range(held.shape[1]):
            held[PRESENT, channel] = total[channel] - held[ABSENT, channel]
        total, worth = (
            held[PRESENT],
            mass_of(split_params, held[PRESENT]) / mass_of(split_params, total),
        )
    two_ways = any_missing and kind != _LEVELS
    least = split_params.least_rows if kind == _LEVELS else _least_rows(split_params, total[ROWS])
    sign = (
        split_params.monotone_signs[column]
        if kind != _LEVELS and len(split_params.monotone_signs)
        else 0
    )
    for side in range(int(two_ways and split_params.known_only), 1 + two_ways if worth > 0 else 0):
        cuts = Cuts(
            sums, len(sums) - 1, held[ABSENT if side else NOTHING], total, node, least, sign
        )
        at, score, gain = sweep(
            split_params, cuts, batch.floors[node, group] / worth, ceilings, work.sweep
        )
        score *= worth
        batch.floors[node, group] = max(batch.floors[node, group], score)
        lower_tie = at < chosen and score >= cut.score * (1 - SCORE_TIE)
        if kind != _EDGES and at and (score > cut.score * (1 + SCORE_TIE) or lower_tie):
            chosen = at
            cut.score, cut.gain, cut.missing = score, gain * worth, side if two_ways else -1
            cut.low, cut.high = work.values[at], work.values[at + 1]
            for channel in range(held.shape[1]):
                batch.children[node, column, 0, channel] = sums[at, channel] - cuts.held[channel]
                batch.children[node, column, 1, channel] = (
                    total[channel] - sums[at, channel] + cuts.held[channel]
                )
    for code in range(len(ceilings) if worth < 1 else 0):
        ceilings[code] = ceilings[code] * worth if ceilings[code] > 0 else -1.0
    return chosen


@inlined
def _cut_ordered(
    split_params: SplitParams,
    batch: Batch,
    row_sums: RowSums,
    node: int,
    column: int,
    size: int,
    sums: Integers,
    work: Workspace,
) -> None:
    """Try the cuts between the sorted pairs. Some items are whole bins of one value.

    `sums` is the column's histogram, or empty if the pairs are all of the node's values.
    """
    keys, items, run, held = work.sorter.pairs[0], work.sorter.pairs[1], work.run, work.held
    least = _least_rows(split_params, batch.totals[node, ROWS] - held[ABSENT, ROWS])
    fewest, most = held[ABSENT, ROWS] + least, batch.totals[node, ROWS] - least
    _copy(held, ABSENT, run, 0)
    last, previous, n_cuts = 0, 0, 0
    for i in range(size + 1):
        if i == size or i == 0 or keys[i] != keys[i - 1]:
            n_cuts += fewest <= run[last, ROWS] <= most
            code = code_of(items[i]) if i < size else previous
            skipped = code != previous and sums[code - 1, ROWS] != run[last, ROWS]
            if i == size or skipped or last == RUN:
                if last > 1:
                    _try(
                        split_params,
                        batch,
                        node,
                        column,
                        run[: last + 1],
                        _VALUES,
                        work.values[:0],
                        work,
                    )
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
        if entry_of(items[i]) == WHOLE:
            _copy(sums, code_of(items[i]), run, last)
        else:
            add_entry(row_sums, batch.n_terms, entry_of(items[i]), run, last)
    batch.cuts[node, column].tried = n_cuts
    if (
        held[ABSENT, ROWS] > 0 and not split_params.known_only
    ):  # rows with a value against those without
        for channel in range(run.shape[1]):
            run[0, channel], run[2, channel] = 0, batch.totals[node, channel]
            run[1, channel] = run[2, channel] - held[ABSENT, channel]
        work.values[2] = np.nan
        _try(split_params, batch, node, column, run[:3], _LEVELS, work.values[:0], work)


@inlined
def _cut_nominal(
    split_params: SplitParams,
    batch: Batch,
    bins: Bins,
    row_sums: RowSums,
    node: int,
    column: int,
    size: int,
    sums: Integers,
    work: Workspace,
) -> None:
    """Order the levels, with missing as one more, and try each prefix."""
    keys, items, levels, run = work.sorter.pairs[0], work.sorter.pairs[1], work.levels, work.run
    first, count = bins.first_level[column], 0
    for code in range(1, len(sums)):
        if sums[code, ROWS] != sums[code - 1, ROWS]:
            for channel in range(levels.shape[1]):
                levels[count, channel] = sums[code, channel] - sums[code - 1, channel]
            work.values[count] = code - 1
            count += 1
    for i in range(size):
        if i == 0 or keys[i] != keys[i - 1]:
            _copy(work.held, NOTHING, levels, count)
            work.values[count] = value_of(keys[i])
            count += 1
        add_entry(row_sums, batch.n_terms, items[i], levels, count - 1)
    if work.held[ABSENT, ROWS] > 0 and not split_params.known_only:
        _copy(work.held, ABSENT, levels, count)
        work.values[count] = bins.first_level[column + 1] - 1 - first
        count += 1
    batch.cuts[node, column].tried = count
    for i in range(count if batch.tables.shape[1] else 0):
        _copy(levels, i, batch.tables[node], first + int(work.values[i]))
    if count < 2 or not batch.cuts_levels:
        return
    order_levels(
        levels, count, split_params.mass_units, split_params.regression, work.sorter, work.ordering
    )
    _copy(work.held, NOTHING, run, 0)
    for i in range(count):
        for channel in range(run.shape[1]):
            run[i + 1, channel] = run[i, channel] + levels[items[i], channel]
    prefix = _try(
        split_params, batch, node, column, run[: count + 1], _LEVELS, work.values[:0], work
    )
    for i in range(count if prefix else 0):
        batch.sides[node, first + int(work.values[items[i]])] = 1 + int(i >= prefix)


@inlined
def _floor(batch: Batch, node: int, column: int) -> float:
    """The score that a ceiling must reach, ties included."""
    return batch.floors[node, batch.groups[column]] * (1 - 2 * SCORE_TIE)


@inlined
def _sort_open_bins(
    split_params: SplitParams,
    batch: Batch,
    bins: Bins,
    row_sums: RowSums,
    node: int,
    column: int,
    size: int,
    sums: Integers,
    work: Workspace,
) -> tuple[Integers, int]:
    """Sort the rows that could lie beside the best cut, together with the sorter's `size` pairs.

    Gives the histogram to which their codes refer, and their number or `NO_ROOM`.
    """
    cells, sorter, wanted, span = (
        work.cells,
        work.sorter,
        work.wanted[: len(sums)],
        batch.spans[node],
    )
    n_terms, n_cells = batch.n_terms, 0
    if len(sums) and split_params.convex and not split_params.counts_cuts:
        n_cells = lay_cells(bins, column, sums, wanted, span[1] - span[0], cells)
    if n_cells:
        count_cells(bins, row_sums, n_terms, column, span, sums, wanted, size, sorter, cells)
        sums = cells.sums[:n_cells]
        _try(split_params, batch, node, column, sums, _EDGES, cells.ceilings[:n_cells], work)
    floor = _floor(batch, node, column)
    if n_cells:
        want_cells(cells, floor, wanted)
    size = gather(
        bins, row_sums, n_terms, column, span[0], span[1], wanted, size, sorter, work.held
    )
    if size != NO_ROOM:
        size = keep_open(cells, bins.edges[column], floor, sorter.pairs, size) if n_cells else size
        sort_pairs(sorter, size)
    return sums, size


@kernel
def search_columns(
    split_params: SplitParams,
    batch: Batch,
    bins: Bins,
    row_sums: RowSums,
    first: int,
    stop: int,
    work: Workspace,
) -> bool:
    """Search the columns `first:stop`, at most `COLUMN_BLOCK`, of every node.

    Returns False if the sorter is too small.
    """
    for node in range(len(batch.spans)):
        start, end, address = batch.spans[node, 0], batch.spans[node, 1], batch.spans[node, 2]
        histogram = work.histogram[: stop - first]
        binned = address != 0 or end - start >= batch.binned_from
        if address:
            histogram = array_at(histogram, address + first * histogram.strides[0])
        elif binned:
            fill_histogram(bins, row_sums, batch.n_terms, start, end, first, histogram)
        # A large node is worth a floor from all columns, including those of other calls.
        n_columns = len(bins.kinds)
        large = address != 0 and end - start > _WORTH_A_FLOOR * n_columns
        large &= batch.floors[node, batch.groups[first]] == 0
        for column in range(n_columns if large and not split_params.counts_cuts else 0):
            if bins.kinds[column] == ORDERED and bins.n_bins[column] and not first <= column < stop:
                sums = array_at(histogram[0], address + column * histogram.strides[0])
                sums = sums[: bins.n_bins[column] + 1]
                _copy(sums, MISSING, work.held, ABSENT)
                _try(split_params, batch, node, column, sums, _EDGES, work.values[:0], work)
        for column in range(first, stop if binned else first):
            if bins.kinds[column] == ORDERED and bins.n_bins[column]:
                sums = histogram[column - first, : bins.n_bins[column] + 1]
                ceilings = work.ceilings[column - first, : len(sums)]
                # Every bin is opened to count a column's cuts, or if none needs sorting.
                opens_all = True
                for code in range(1, len(sums)):
                    value, empty = (
                        bins.only_value[column, code],
                        sums[code, ROWS] == sums[code - 1, ROWS],
                    )
                    opens_all &= empty | (value == value)
                    ceilings[code] = -1.0 if empty else np.inf
                if not (opens_all or split_params.counts_cuts):
                    for code in range(len(sums)):
                        ceilings[code] = -1.0
                    _copy(sums, MISSING, work.held, ABSENT)
                    _try(split_params, batch, node, column, sums, _EDGES, ceilings, work)

        for column in range(first, stop):
            if bins.kinds[column] == IGNORED:
                continue
            has_bins = binned and bins.n_bins[column] > 0
            sums = histogram[column - first, : bins.n_bins[column] + 1 if has_bins else 0]
            _copy(
                sums if has_bins else work.held, MISSING if has_bins else NOTHING, work.held, ABSENT
            )
            size, unsorted = 0, not has_bins
            if has_bins and bins.kinds[column] == ORDERED:
                floor, ceilings = _floor(batch, node, column), work.ceilings[column - first]
                size, unsorted = want_bins(bins, column, ceilings, floor, work.wanted, work.sorter)
            if unsorted:
                sums, size = _sort_open_bins(
                    split_params, batch, bins, row_sums, node, column, size, sums, work
                )
                if size == NO_ROOM:
                    return False
            if bins.kinds[column] == NOMINAL:
                _cut_nominal(split_params, batch, bins, row_sums, node, column, size, sums, work)
            elif size or work.held[ABSENT, ROWS]:
                _cut_ordered(split_params, batch, row_sums, node, column, size, sums, work)
    return True
