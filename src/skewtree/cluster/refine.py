"""On the client: from histograms to exact cuts, by refining the bins that might hold the best.

A node's column is a sequence of *intervals* with their sums: at first its bins. The ordinary search
runs on these. It tries the cuts between intervals of one value, and gives every other interval a
ceiling on its scores. Those whose ceiling reaches the best score are *open*: the workers replace
each by a finer histogram, or by its values if they are few. When none is open, the search has seen
all that it would in memory.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from skewtree.cluster.histograms import RANGE, RangeContents, merged_contents
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.search.binning import IGNORED, MOST_BINS, NOMINAL, ORDERED, Bins
from skewtree.search.leaf_values import label_each
from skewtree.search.row_sums import MASSES, ROWS, class_row_sums
from skewtree.search.scoring import SCORE_TIE, SplitParams
from skewtree.search.split_kernels import search_columns
from skewtree.search.splitter import BestCuts, SearchRequest, Splitter
from skewtree.search.workspace import COLUMN_BLOCK, Batch, new_workspace

#: Far above rounding, so that no allowed cut is ever ruled out.
_MARGIN = 1e-7
#: `_sure_labels` tries `2 ** n_classes` corners, so it gives up beyond this many classes.
_MOST_CLASSES = 6
#: One round trip brings about this many numbers, as cells or as values.
_TRIP_NUMBERS = 1 << 18
_LEAST_CELLS, _MOST_CELLS = 8, 1024
#: The bins of a finer histogram, its *cells*, should hold at least this many rows. An interval with
#: up to twice as many always has its values listed.
_CELL_ROWS = 16
#: After this many rounds on a column, every other round divides by rank among all floats. That at
#: least halves the bits in which an interval's values differ, however they are spread.
_EVEN_ROUNDS = 3


class _Intervals(NamedTuple):
    """One column of a node: its missing values, then ascending intervals.

    An interval that can no longer hold the best cut is *settled*, and has NaN ends.
    """

    sums: Integers
    low: Floats
    high: Floats
    codes: Integers


class _Open(NamedTuple):
    """A column of a node with the `indices` of its open intervals, after so many `rounds`."""

    #: The node's place in the batch.
    place: int
    column: int
    intervals: _Intervals
    indices: Integers
    rounds: int


def histogram_offsets(bins: Bins) -> Integers:
    """Where each column starts in a node's histogram, which has its missing values and its bins."""
    by_level = np.diff(bins.first_level) * (bins.kinds == NOMINAL)
    return np.append(0, np.where(bins.kinds == ORDERED, bins.n_bins + 1, by_level).cumsum())


class Refiner:
    """The search of one batch of nodes. `row` is what a whole row adds to `ROWS`."""

    def __init__(
        self,
        bins: Bins,
        splitter: Splitter,
        request: SearchRequest,
        nodes: Integers,
        totals: Integers,
        row: int,
    ) -> None:
        self._bins, self._splitter, self._request = bins, splitter, request
        self._nodes, self._row = nodes, row
        self._batch = splitter.new_batch(0, np.zeros((len(nodes), 3), np.int64), totals, request)
        self._no_rows = class_row_sums(np.empty(0), np.empty(0), np.ones(1), None, None)[0]
        self._budget = max(_TRIP_NUMBERS // (splitter.width + 1), 2 * _LEAST_CELLS)
        self._make_room(MOST_BINS + 1)

    def _make_room(self, n_intervals: int) -> None:
        n_columns, n_classes = len(self._bins.kinds), len(self._request.split_params.mass_units)
        self._seen = self._bins._replace(
            kinds=np.empty(n_columns, dtype=np.int64),
            n_bins=np.full(n_columns, n_intervals),
            only_value=np.empty((n_columns, n_intervals + 1)),
        )
        self._work = new_workspace(self._seen, n_classes, self._splitter.width, n_intervals)

    def found(
        self, histograms: list[Integers], fetch: Callable[[Integers, Array], RangeContents]
    ) -> BestCuts:
        """The best cuts. `fetch(jobs, ranges)` is one round trip; see `add_range_contents`."""
        waiting, batch, bounds = deque[_Open](), self._batch, list(self._bounds())
        for place, histogram in enumerate(histograms):
            by_column = {
                column: _Intervals(histogram[indices], *rest) for column, indices, *rest in bounds
            }
            waiting += self._swept(place, by_column, dict.fromkeys(by_column, 0))
        while waiting:
            taken = self._take(waiting)
            jobs, ranges = self._ranges(taken)
            by_node: dict[int, dict[int, _Intervals]] = {}
            for own, intervals in zip(
                taken, _refined(taken, jobs, ranges, fetch(jobs, ranges)), strict=True
            ):
                by_node.setdefault(own.place, {})[own.column] = intervals
            rounds = {(own.place, own.column): own.rounds + 1 for own in taken}
            for place, by_column in by_node.items():
                waiting += self._swept(place, by_column, {c: rounds[place, c] for c in by_column})
        if batch.tables.shape[1]:
            self._splitter.group_levels(batch, self._request, 0, len(batch.groups), self._work)
        return BestCuts(self._nodes, batch.cuts, batch.children, batch.sides, batch.tables)

    def _bounds(self) -> Iterator[tuple[int, slice, Floats, Floats, Integers]]:
        """For each column, its slice of a histogram, and its bins' ends and codes."""
        starts = histogram_offsets(self._bins)
        for column in np.flatnonzero(np.diff(starts)).tolist():
            codes = np.arange(starts[column + 1] - starts[column])
            low, high = np.full((2, len(codes)), np.nan)
            if self._bins.kinds[column] == ORDERED:
                high[1:] = self._bins.edges[column, : len(codes) - 1]
                with np.errstate(over="ignore"):
                    low[1], low[2:] = -np.inf, np.nextafter(high[1:-1], np.inf)
            yield column, slice(*starts[column : column + 2]), low, high, codes

    def _swept(
        self, place: int, by_column: dict[int, _Intervals], rounds: dict[int, int]
    ) -> list[_Open]:
        """Search these columns of a node afresh, and give those that have open intervals."""
        longest = max((len(intervals.sums) for intervals in by_column.values()), default=0)
        if longest > self._work.histogram.shape[1]:
            self._make_room(2 * longest)
        own, seen, work = slice(place, place + 1), self._seen, self._work
        by_node = ("spans", "totals", "floors", "cuts", "children", "sides", "tables")
        batch: Batch = self._batch._replace(**{n: getattr(self._batch, n)[own] for n in by_node})
        split_params, ceilings = self._request.for_nodes(own).split_params, {}
        seen.kinds[:] = IGNORED
        for first in sorted({column - column % COLUMN_BLOCK for column in by_column}):
            stop = min(first + COLUMN_BLOCK, len(seen.kinds))
            columns = [column for column in range(first, stop) if column in by_column]
            for column in columns:
                sums, low, high, _ = by_column[column]
                seen.kinds[column], seen.n_bins[column] = self._bins.kinds[column], len(sums) - 1
                seen.only_value[column, : len(sums)] = np.where(low == high, low, np.nan)
                sums.cumsum(axis=0, out=work.histogram[column - first, : len(sums)])
            # The kernel takes the address at which the histogram of column 0 would be.
            batch.spans[0, 2] = work.histogram.ctypes.data - first * work.histogram.strides[0]
            batch.cuts[0, columns] = 0
            search_columns(split_params, batch, seen, self._no_rows, first, stop, work)
            for column in (column for column in columns if seen.kinds[column] == ORDERED):
                ceilings[column] = work.ceilings[
                    column - first, : len(by_column[column].sums)
                ].copy()
        opened = []
        for column, ceiling in ceilings.items():
            intervals, floor = by_column[column], batch.floors[0, batch.groups[column]]
            is_open = (ceiling >= floor * (1 - 2 * SCORE_TIE)) & (intervals.low < intervals.high)
            if is_open.any() and (split_params.avoid or len(split_params.monotone_signs)):
                is_open[is_open] = ~forbidden(
                    split_params, column, intervals.sums, np.flatnonzero(is_open)
                )
            if is_open.any():
                narrowed = _narrowed(intervals, is_open, batch.cuts[0, column])
                opened.append(_Open(place, column, *narrowed, rounds[column]))
        return opened

    def _take(self, waiting: deque[_Open]) -> list[_Open]:
        """The columns for the next round trip, newest first, so that few are half done."""
        taken: list[_Open] = []
        room = self._budget // _LEAST_CELLS
        while waiting and (not taken or len(waiting[-1].indices) <= room):
            own = waiting.pop()
            if len(own.indices) > room:  # bounds do not help here, so go through its values in turn
                rows = own.intervals.sums[own.indices, ROWS].cumsum() // self._row
                own = own._replace(indices=own.indices[: max(rows.searchsorted(self._budget), 1)])
                return [own]
            taken.append(own)
            room -= len(own.indices)
        return taken

    def _ranges(self, taken: list[_Open]) -> tuple[Integers, Array]:
        counts = np.array([len(own.indices) for own in taken])
        places, columns, rounds = np.array([(own.place, own.column, own.rounds) for own in taken]).T
        jobs = np.column_stack(
            [self._nodes[places], columns, counts.cumsum() - counts, counts.cumsum()]
        )
        sums, low, high, codes = (
            np.concatenate([own.intervals[field][own.indices] for own in taken])
            for field in range(4)
        )
        rows = sums[:, ROWS] / self._row
        counted = (rows > 2 * _CELL_ROWS) & (rows.sum() > self._budget)
        most = min(self._budget // max(int(counted.sum()), 1), _MOST_CELLS)
        n_cells = np.maximum(np.minimum(rows // _CELL_ROWS, most), _LEAST_CELLS) * counted

        ranges = np.zeros(len(rows), dtype=RANGE)
        ranges["low"], ranges["high"], ranges["code"] = low, high, codes
        ranges["n_cells"], ranges["first"] = n_cells, n_cells.cumsum() - n_cells
        edges, last = self._bins.edges, np.maximum(self._bins.n_bins[columns] - 2, 0)
        with np.errstate(all="ignore"):
            # An outermost bin has no end, so its cells reach out by a part of the column's range.
            reach = ((edges[columns, last] - edges[columns, 0]) / 4).repeat(counts)
            origin = np.where(np.isinf(low), high - reach, low)
            scale = n_cells / (np.where(np.isinf(high), low + reach, high) - origin)
        by_rank = ((rounds >= _EVEN_ROUNDS) & (rounds % 2 == 1)).repeat(counts)
        ranges["origin"], ranges["scale"] = (
            origin,
            np.where(np.isfinite(scale) & ~by_rank, scale, 0),
        )
        return jobs, ranges


def _narrowed(intervals: _Intervals, is_open: Flags, best: Array) -> tuple[_Intervals, Integers]:
    """The intervals with each settled stretch merged, and the indices of the open ones.

    A cut needs the intervals on both its sides. So those beside an open one stay, as do the two of
    the best cut so far.
    """
    filled = intervals.sums[:, ROWS] > 0
    filled[0] = True
    (sums, low, high, codes), is_open = (each[filled] for each in intervals), is_open[filled]
    stays = is_open | (low == best["low"]) | (low == best["high"])
    stays[1:] |= is_open[:-1]
    stays[:-1] |= is_open[1:]
    stays[0] = True
    starts = np.flatnonzero(stays | np.append(True, stays[:-1]))
    low, high = (np.where(stays, ends, np.nan)[starts] for ends in (low, high))
    narrowed = _Intervals(np.add.reduceat(sums, starts), low, high, codes[starts])
    return narrowed, np.flatnonzero(is_open[starts])


def _refined(
    taken: list[_Open], jobs: Integers, ranges: Array, contents: RangeContents
) -> Iterator[_Intervals]:
    """Each column, with the intervals that were fetched replaced by their cells or values."""
    cells, extremes, [(owners, values, sums)] = merged_contents([contents])
    order = np.lexsort((values, owners))
    owners, values = owners[order], values[order]
    differ = (owners[1:] != owners[:-1]) | (values[1:] != values[:-1])
    firsts = np.flatnonzero(np.append(True, differ)[: len(order)])
    filled = cells[:, ROWS] > 0
    owners = np.append(owners[firsts], np.arange(len(ranges)).repeat(ranges["n_cells"])[filled])
    sums = np.vstack([np.add.reduceat(sums[order], firsts), cells[filled]])
    low = np.append(values[firsts], extremes[filled, 0])
    high = np.append(values[firsts], -extremes[filled, 1])
    order = owners.argsort(kind="stable")
    new = _Intervals(sums[order], low[order], high[order], ranges["code"][owners[order]])
    owners = owners[order]
    for own, (first, stop) in zip(taken, jobs[:, 2:].tolist(), strict=True):
        indices = slice(*owners.searchsorted([first, stop]))
        old = np.delete(np.arange(len(own.intervals.sums)), own.indices)
        order = np.append(old, own.indices[owners[indices] - first]).argsort(kind="stable")
        pairs = zip(own.intervals, new, strict=True)
        yield _Intervals(
            *(np.concatenate([kept[old], more[indices]])[order] for kept, more in pairs)
        )


def forbidden(split_params: SplitParams, column: int, sums: Integers, indices: Integers) -> Flags:
    """The intervals in which `avoid` or a monotone constraint forbids every cut.

    A ceiling knows only the criterion. Without this, a column whose best cuts are all forbidden
    would stay open down to its single values, and all of them would travel to the client.

    `split_params` is for one node. `sums` has the missing values, and then each interval's own.
    """
    running, inside = sums.cumsum(axis=0), sums[indices]
    everywhere = np.ones(len(indices), dtype=bool)
    for moved in (0, sums[0]) if sums[0, ROWS] else (0,):  # missing values go left, or right
        # The least that each child has. It may also have any of the interval's rows.
        children = running[indices - 1] - moved, running[-1] - running[indices] + moved
        here = np.zeros(len(indices), dtype=bool)
        with np.errstate(all="ignore"):  # an empty child has NaN, which forbids nothing
            if len(split_params.monotone_signs):
                here |= _out_of_order(split_params, column, children, inside)
            if split_params.avoid:
                left, right = (_sure_labels(split_params, least, inside) for least in children)
                here |= (left >= 0) & (left == right)
        everywhere &= here
    return everywhere


def _out_of_order(
    split_params: SplitParams, column: int, children: tuple[Integers, Integers], inside: Integers
) -> Flags:
    (lowest, highest), sign = split_params.limits[0], split_params.monotone_signs[column]
    left, right = (_range_of_means(split_params, least, inside) for least in children)
    outside = (np.minimum(left[1], right[1]) < lowest) | (np.maximum(left[0], right[0]) > highest)
    return outside | (sign > 0) & (right[1] < left[0]) | (sign < 0) & (left[1] < right[0])


def _range_of_means(
    split_params: SplitParams, least: Integers, inside: Integers
) -> tuple[Floats, Floats]:
    if split_params.regression:
        own, added = (
            each[:, MASSES : MASSES + 3] * split_params.mass_units for each in (least, inside)
        )
        # Some of the interval's rows stray this far at most from their share of its sum.
        reach = np.sqrt(np.abs(added[:, 0] * added[:, 2] * (1 + _MARGIN) - added[:, 1] ** 2)) / 2
        ends = [
            (each[:, 1] + stray) / each[:, 0]
            for each in (own, own + added)
            for stray in (-reach, reach)
        ]
    else:
        at, units = split_params.labelling.weights_at, split_params.labelling.weight_units
        (first, second), added = ((each[:, at : at + 2] * units).T for each in (least, inside))
        ends = [second / (first + second + added[0]), 1 - first / (first + second + added[1])]
    low, high = np.min(ends, axis=0), np.max(ends, axis=0)
    margin = _MARGIN * (np.abs(low) + np.abs(high))
    return low - margin, high + margin


def _sure_labels(split_params: SplitParams, least: Integers, inside: Integers) -> Integers:
    """The label that a child has whichever of the interval's rows it takes, or -1."""
    labelling, k, indices = (
        split_params.labelling,
        len(split_params.labelling.loss),
        np.arange(len(least)),
    )
    if (at := labelling.regrets_at) >= 0:
        regrets = least[:, at : at + k]
        labels = regrets.argmin(axis=1)
        most = regrets[indices, labels] + inside[indices, at + labels]
        return np.where(most * (1 + _MARGIN) < np.sort(regrets, axis=1)[:, 1], labels, -1)
    if k > _MOST_CLASSES:
        return np.full(len(least), -1)
    # The weights that get one label are a convex set, so the corners of their box decide. That
    # holds only if smoothing is never halved, which flagging the nonexistent class `k` ensures.
    at, plain = labelling.weights_at, labelling._replace(flagged=k)
    corners = np.repeat(least[:, None], 2**k, axis=1)
    corners[..., at : at + k] += inside[:, None, at : at + k] * (
        np.arange(2**k)[:, None] >> np.arange(k) & 1
    )
    corners = corners.reshape(-1, least.shape[1])
    labels = label_each(plain, corners, split_params.priors.repeat(len(corners), 0)).reshape(
        len(least), -1
    )
    sure = (labels == labels[:, :1]).all(axis=1) & (least[indices, at + labels[:, 0]] > 0)
    return np.where(sure, labels[:, 0], -1)
