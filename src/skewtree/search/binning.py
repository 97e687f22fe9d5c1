"""Binning each column once, into at most 255 bins, so that a value's code takes one byte.

Bins decide only how much of a column the search must sort. They never change the tree.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.data.schema import Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.jit import cell, float_at, inlined, kernel
from skewtree.runtime.threads import Threads

#: How a column is searched.
IGNORED, ORDERED, NOMINAL = range(3)
#: The code of a missing value. Bins are numbered from 1.
MISSING = 0
MOST_BINS = 255
_SAMPLE = 8192
_BLOCK = 512
_CELLS_A_BIN = 8


class Bins(NamedTuple):
    """A binned table. `locations` gives the raw values, as in `Table`."""

    locations: Integers
    kinds: Integers
    #: Shape (n_columns, n_rows).
    codes: Array
    #: 0 for a column that is always searched by its values.
    n_bins: Integers
    #: For each column and code, the one value that the bin can hold, or NaN.
    only_value: Floats
    #: For an ordered column, a value's code is the number of its edges below the value, plus one.
    edges: Floats
    #: Where each nominal column's levels start when all are laid end to end. After its levels, each
    #: has a place for "missing".
    first_level: Integers


def bin_table(table: Table, schema: Schema, threads: Threads) -> Bins:
    few = table.n_rows <= _SAMPLE
    sample = np.array(table.columns, order="C") if few else table.take(rows_to_sample(table.n_rows))
    return with_codes(choose_bins(sample, schema, table.n_rows), table, threads)


def rows_to_sample(n_rows: int) -> Integers:
    size = min(n_rows, _SAMPLE)
    return np.arange(size) * n_rows // size


def choose_bins(sample: Floats, schema: Schema, n_rows: int) -> Bins:
    """Bin edges, without codes. `sample` has shape (n_columns, n_rows), and is sorted in place."""
    n_columns = len(schema.columns)
    by_name = {"ignore": IGNORED, "nominal": NOMINAL}
    kinds = np.array([by_name.get(column.kind, ORDERED) for column in schema.columns])
    n_levels = np.array([len(column.levels) + 1 for column in schema.columns]) * (kinds == NOMINAL)
    bins = Bins(
        np.zeros((n_columns, 2), dtype=np.int64),
        kinds,
        np.empty((n_columns, 0), dtype=np.uint8),
        np.zeros(n_columns, dtype=np.int64),
        np.full((n_columns, MOST_BINS + 1), np.nan),
        np.full((n_columns, MOST_BINS + 1), np.inf),
        np.concatenate(([0], n_levels.cumsum())),
    )
    sample.sort(axis=1)
    # Few rows get few bins: an almost empty histogram costs more than the sorting that it saves.
    _choose_edges(bins, sample, min(max(n_rows // 16, 4), MOST_BINS), sample.shape[1] == n_rows)
    return bins


def with_codes(chosen: Bins, table: Table, threads: Threads) -> Bins:
    """The chosen bins, with the codes of a table's rows."""
    n_rows, n_columns = table.n_rows, len(chosen.kinds)
    codes = np.empty((n_columns, n_rows), dtype=np.uint8)
    bins = Bins(table.locations, chosen.kinds, codes, *chosen[3:])
    guides = np.zeros((n_columns, _CELLS_A_BIN * max(int(bins.n_bins.max()), 1)), dtype=np.uint8)
    grids = np.zeros((n_columns, 2))
    _lay_grids(bins, grids, guides)

    def task(_: int, start: int, stop: int) -> None:
        _assign_codes(bins, grids, guides, start, stop)

    threads.share(task, n_rows, 2 * n_rows * n_columns)
    return bins


def unbinned(table: Table) -> Bins:
    """Numeric columns that are searched only once, and so are sorted outright."""
    n_columns = len(table.columns)
    none, zeros = np.empty((n_columns, 0)), np.zeros(n_columns + 1, dtype=np.int64)
    return Bins(
        table.locations, zeros[1:] + ORDERED, none.astype(np.uint8), zeros[1:], none, none, zeros
    )


@kernel
def _choose_edges(bins: Bins, sample: Floats, most_bins: int, has_every_row: bool) -> None:
    edges = bins.edges
    for column in range(len(sample)):
        if bins.kinds[column] == NOMINAL:
            n_levels = bins.first_level[column + 1] - bins.first_level[column] - 1
            bins.n_bins[column] = n_levels if n_levels <= MOST_BINS else 0
        if bins.kinds[column] != ORDERED:
            continue
        values, known = sample[column], sample.shape[1]
        while known and values[known - 1] != values[known - 1]:
            known -= 1
        count, isolated = 0, False
        for i in range(1, known if has_every_row else 0):
            count += values[i] != values[i - 1]
        if has_every_row and known and count < min(2 * most_bins, MOST_BINS):
            count = 0  # few values get a bin each, and the column is never sorted
            for i in range(known):
                if i == known - 1 or values[i] != values[i + 1]:
                    edges[column, count] = values[i] if i < known - 1 else np.inf
                    bins.only_value[column, count + 1] = values[i]
                    count += 1
            bins.n_bins[column] = count
            continue
        count = 0
        for pick in range(1, most_bins if known else 0):
            value = values[pick * known // most_bins]
            if count == 0 or value > edges[column, count - 1]:
                edges[column, count] = value
                count, isolated = count + 1, False
            elif not isolated and value > -np.inf:
                # A value that fills a quantile gets a bin to itself, which is never sorted.
                edges[column, count - 1] = np.nextafter(value, -np.inf)
                edges[column, count] = value
                bins.only_value[column, count + 1] = value
                count, isolated = count + 1, True
        bins.n_bins[column] = count + 1


@inlined
def _grid_cell(value: float, origin: float, scale: float, n_cells: int) -> int:
    place = (value - origin) * scale
    return uint64(min(place, n_cells - 1.0) if place > 0 else 0.0)


@kernel
def _lay_grids(bins: Bins, grids: Floats, guides: Array) -> None:
    """Lay equal cells over each column's edges, and count the edges that come before each cell."""
    n_cells = guides.shape[1]
    for column in range(len(grids)):
        edges, count = bins.edges[column], bins.n_bins[column] - 1
        if bins.kinds[column] == ORDERED and count:
            origin, scale = edges[0], n_cells / (edges[count - 1] - edges[0])
            grids[column, 0], grids[column, 1] = origin, scale if scale < np.inf else 0.0
            before = 0
            for place in range(n_cells):
                while (
                    before < count
                    and _grid_cell(edges[before], origin, grids[column, 1], n_cells) < place
                ):
                    before += 1
                guides[column, place] = before


@kernel
def _assign_codes(bins: Bins, grids: Floats, guides: Array, first: int, last: int) -> None:
    one = uint64(1)
    for start in range(first, last, _BLOCK):  # a block of a row-major table stays in the cache
        for column in range(len(grids)):
            codes = bins.codes[column, start : min(start + _BLOCK, last)]
            if bins.n_bins[column] == 0:
                continue
            if bins.kinds[column] == NOMINAL:
                for i in range(len(codes)):
                    level = cell(bins.locations, column, start + i)
                    codes[i] = int(level) + 1 if level == level else MISSING
                continue
            edges, guide = bins.edges[column], guides[column]
            origin, scale = grids[column, 0], grids[column, 1]
            address, stride = bins.locations[column, 0], bins.locations[column, 1]
            for i in range(len(codes)):
                value = float_at(address + stride * (start + i))
                below = uint64(guide[_grid_cell(value, origin, scale, len(guide))])
                below += uint64(edges[below] < value)
                if edges[below] < value:  # a crowded cell, as heavy tails make: search all edges
                    below = uint64(0)
                    for bit in range(8):
                        half = uint64(128 >> bit)
                        below += half * uint64(edges[below + half - one] < value)
                codes[i] = below + one if value == value else uint64(MISSING)
