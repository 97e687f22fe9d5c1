"""The cells of a model's reference distributions: their words, and counting rows in them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.data.schema import Column, spelling
from skewtree.data.table import Table
from skewtree.model.fitted_model import FittedModel
from skewtree.model.format import MOST_EDGES, Distribution
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import float_at, kernel
from skewtree.runtime.threads import Threads
from skewtree.tree.wording import quoted, threshold_words

_BLOCK = 512
#: Each thread counts in its own array, unless that has more numbers than this.
_MOST_COPIED = 1_000_000


class Watched(NamedTuple):
    """A column that the model uses. Its last cell is for missing values.

    With levels, the two before that are for rare levels and for those that training never saw.
    """

    position: int
    column: Column
    #: None if the model does not record it.
    reference: Distribution | None
    #: Where its cells are among those of all the columns.
    cells: slice

    @property
    def words(self) -> list[str]:
        """What is true of the rows in each cell."""
        name, reference = quoted(self.column.name), self.reference
        assert reference is not None
        if self.column.has_levels:
            found = [f"{name} = {quoted(level)}" for level in reference.levels]
            found += [f"{name} has a rare level", f"{name} has a level that training never saw"]
        elif self.column.kind == "boolean" and reference.edges:
            found = [f"{name} is false", f"{name} is true"]
        else:
            found = [self._between(*ends) for ends in pairwise([None, *reference.edges, None])]
        return [*found, f"{name} is missing"]

    def _between(self, low: float | None, high: float | None) -> str:
        words = quoted(self.column.name)
        if high is not None:
            number, is_open = self._edge(high)
            words = f"{words} {'<' if is_open else '<='} {number}"
        if low is None:
            return words if high is not None else f"{words} has a value"
        number, is_open = self._edge(low)
        if high is None:
            return f"{words} {'>=' if is_open else '>'} {number}"
        return f"{number} {'<=' if is_open else '<'} {words}"

    def _edge(self, edge: float) -> tuple[str, bool]:
        """An edge may be the float just below a common value, which then lies above it."""
        above = float(np.nextafter(edge, np.inf)) + 0.0 if edge < 1e308 else edge
        is_open = above == 0 or (above == float(f"{above:.12g}") and edge != float(f"{edge:.12g}"))
        value = above if is_open else edge
        value = value if self.column.kind == "date" else float(f"{value:.6g}")
        return threshold_words(value, self.column), is_open


def watched_columns(model: FittedModel) -> list[Watched]:
    known = {each.column: each for each in model.reference.columns} if model.reference else {}
    found, start = [], 0
    for position in model.tree.used_columns:
        reference = known.get((column := model.schema.columns[position]).name)
        size = len(reference.shares) if reference else 3 if column.has_levels else 2
        found.append(Watched(position, column, reference, slice(start, start := start + size)))
    return found


class _Layout(NamedTuple):
    """An entry for each watched column."""

    positions: Integers
    #: Padded with infinity.
    edges: Floats
    first_cell: Integers
    missing_cell: Integers
    #: Where a column's levels start in `level_cells`, after the unseen one; 0 if it has none.
    first_level: Integers
    level_cells: Integers


def _layout(columns: list[Watched]) -> _Layout:
    edges, firsts = np.full((len(columns), MOST_EDGES), np.inf), np.zeros(len(columns), np.int64)
    level_cells: list[int] = []
    for i, (_, column, reference, cells) in enumerate(columns):
        if column.has_levels:
            listed = reference.levels if reference else []
            own = {spelling(level): cell for cell, level in enumerate(listed, cells.start)}
            level_cells.append(cells.stop - 2)
            firsts[i] = len(level_cells)
            level_cells += [own.get(spelling(level), cells.stop - 3) for level in column.levels]
        elif reference:
            edges[i, : len(reference.edges)] = reference.edges
    positions, starts, ends = (
        np.array(each, np.int64)
        for each in zip(
            *((c.position, c.cells.start, c.cells.stop - 1) for c in columns), strict=True
        )
    )
    return _Layout(positions, edges, starts, ends, firsts, np.array(level_cells, np.int64))


def count_cells(
    columns: list[Watched],
    table: Table,
    periods: Integers,
    n_periods: int,
    weights: Floats | None,
    threads: Threads,
) -> Floats:
    """The weight in each cell, in shape (n_periods, n_cells)."""
    if not columns:
        return np.zeros((n_periods, 0))
    layout, shape = _layout(columns), (n_periods, columns[-1].cells.stop)
    copies = threads.count if shape[0] * shape[1] <= _MOST_COPIED else 1
    sums, given = np.zeros((copies, *shape)), np.array([]) if weights is None else weights.copy()

    def task(thread: int, start: int, stop: int) -> None:
        _count(table.locations, layout, periods, given, start, stop, sums[thread])

    threads.share(task, table.n_rows, 4 * table.n_rows * len(columns) * (copies > 1))
    return sums.sum(axis=0)


@kernel
def _count(
    locations: Integers,
    layout: _Layout,
    periods: Integers,
    weights: Floats,
    first: int,
    last: int,
    sums: Floats,
) -> None:
    for start in range(first, last, _BLOCK):  # a block of a row-major table stays in the cache
        for i in range(len(layout.positions)):
            address, stride = locations[layout.positions[i], 0], locations[layout.positions[i], 1]
            edges, first_level = layout.edges[i], layout.first_level[i]
            first_cell, missing_cell = layout.first_cell[i], layout.missing_cell[i]
            for row in range(start, min(start + _BLOCK, last)):
                value, cell = float_at(address + stride * row), first_cell
                if value != value:
                    cell = missing_cell
                elif first_level:
                    cell = layout.level_cells[uint64(first_level + int(value))]
                else:
                    for edge in range(MOST_EDGES):
                        cell += edges[edge] < value
                weight = weights[uint64(row)] if len(weights) else 1.0
                sums[uint64(periods[uint64(row)]), uint64(cell)] += weight
