"""What every text format and workbook is turned into: a grid of cells that hold text."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from skewtree.data.schema import Column
from skewtree.data.text_cells import (
    PADDING,
    DecimalHints,
)
from skewtree.runtime.arrays import Array, Flags

#: The header is sought in the top of a file: this many rows, but not many more cells than this.
TOP_ROWS, TOP_CELLS = 1000, 50_000


class Cells(NamedTuple):
    """Some rows. An empty cell is null or has no characters."""

    table: pa.Table
    #: Each row's number, as a spreadsheet would show it.
    rows: Array
    #: How many cells each row had in the file, without blank ones beyond the table.
    lengths: Array

    def where(self, kept: Flags) -> Cells:
        if kept.all():
            return self
        return Cells(self.table.filter(kept), self.rows[kept], self.lengths[kept])

    def part(self, start: int, stop: int | None = None) -> Cells:
        return Cells(self.table[start:stop], self.rows[start:stop], self.lengths[start:stop])

    def as_rows(self) -> list[list[str]]:
        rows = zip(*(column.to_pylist() for column in self.table.columns), strict=True)
        return [[(cell or "").strip(PADDING) for cell in row] for row in rows]


@dataclasses.dataclass
class Grid:
    #: The first rows, without padding.
    top: list[list[str]]
    #: `body(skipped, width)`: all the rows after the first `skipped`, some at a time.
    body: Callable[[int, int], Iterator[Cells]]
    marks: DecimalHints = dataclasses.field(default_factory=DecimalHints)
    #: The columns, where the format declares them. The grid then has no header.
    declared: Sequence[Column] = ()
    target: str | None = None
    #: The column that the format declares to be the rows' weights.
    weight: str | None = None
    #: The positions of the columns whose numbers are stored as such.
    stored: Collection[int] = ()

    def marks_at(self, position: int) -> DecimalHints:
        return (
            DecimalHints(self.marks.shown or ".", stored=True)
            if position in self.stored
            else self.marks
        )


def top_of(rows: Iterator[list[str]]) -> list[list[str]]:
    top, n_cells = [], 0
    for row in rows:
        top.append([cell.strip(PADDING) for cell in row])
        n_cells += len(row)
        if len(top) == TOP_ROWS or (n_cells > TOP_CELLS and len(top) >= 12):
            break
    return top


def from_rows(rows: Sequence[Sequence[str]], skipped: int, width: int) -> Cells:
    """Rows of any length, which follow the first `skipped` of the file, as `width` columns."""
    even = [
        row if len(row) == width else [*row[:width], *[""] * (width - len(row))] for row in rows
    ]
    lengths = (len(r) if "".join(r[width:]).strip(PADDING) else min(len(r), width) for r in rows)
    columns = zip(*even, strict=True) if even else [()] * width
    table = pa.table([pa.array(column, pa.string()) for column in columns], numbered(width))
    return Cells(table, np.arange(len(rows)) + skipped + 1, np.fromiter(lengths, np.int32))


def numbered(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def joined(parts: Sequence[Cells]) -> Cells:
    tables, rows, lengths = zip(*parts, strict=True)
    return Cells(pa.concat_tables(tables), np.concatenate(rows), np.concatenate(lengths))


def excerpt(row: Sequence[str]) -> str:
    text = ", ".join(cell for cell in row[:40] if cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")
