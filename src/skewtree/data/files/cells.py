"""What every text format and workbook is turned into: a grid of cells that hold text."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.files.options import option
from skewtree.data.schema import Column
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.errors import SkewtreeError

#: What pads a cell: white space, and the NULs of fixed-width exports.
PADDING = " \t\n\r\0\xa0\u2007\u202f\u3000\u200b\ufeff"
#: The layout is judged on the top of a file: this many rows, but not many more cells than this.
TOP_ROWS, TOP_CELLS = 1000, 50_000


class Cells(NamedTuple):
    """Some rows. A cell is null only where its row ended early."""

    table: pa.Table
    #: Each row's number, as a spreadsheet would show it.
    rows: Array

    def where(self, kept: Flags) -> "Cells":
        return self if kept.all() else Cells(self.table.filter(kept), self.rows[kept])

    def part(self, start: int, stop: int | None = None) -> "Cells":
        return Cells(self.table[start:stop], self.rows[start:stop])


class Marks(NamedTuple):
    """What a whole file suggests about numbers that can be read in two ways."""

    #: The decimal mark that other numbers in the file show.
    shown: str | None = None
    #: Whether `1.234` might be a whole number.
    points_group: bool = False


@dataclasses.dataclass
class Grid:
    #: The first rows, without padding.
    top: list[list[str]]
    #: `body(skipped, width)`: all the rows after the first `skipped`, some at a time.
    body: Callable[[int, int], Iterator[Cells]]
    marks: Marks = dataclasses.field(default_factory=Marks)
    #: The columns, where the format declares them. The grid then has no header.
    declared: Sequence[Column] = ()
    target: str | None = None
    date_orders: Mapping[str, str] = dataclasses.field(default_factory=dict)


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
    even: list[Sequence[str | None]] = []
    for number, row in enumerate(rows, skipped + 1):
        if len(row) > width and "".join(row[width:]).strip(PADDING):
            raise uneven_row(number, row, width)
        even.append(row if len(row) == width else [*row[:width], *[None] * (width - len(row))])
    columns = zip(*even, strict=True) if even else [()] * width
    table = pa.table([pa.array(column, pa.string()) for column in columns], numbered(width))
    return Cells(table, np.arange(len(rows)) + skipped + 1)


def numbered(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def joined(parts: Sequence[Cells]) -> Cells:
    tables, rows = zip(*parts, strict=True)
    return Cells(pa.concat_tables(tables), np.concatenate(rows))


def trimmed(column: Any) -> Any:
    return pc.utf8_trim(column, PADDING)


def flags(condition: Any) -> Flags:
    """An Arrow condition, with null as false."""
    return np.array(pc.fill_null(condition, False), dtype=bool)


def excerpt(row: Sequence[str | None]) -> str:
    text = ", ".join(cell for cell in row[:40] if cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def uneven_row(number: int, row: Sequence[str | None], width: int) -> SkewtreeError:
    count = sum(cell is not None for cell in row)
    cause = "Is a cell that holds the delimiter not in quotes?"
    return SkewtreeError(
        f"Row {number} ({excerpt(row)}) has {count:,} cells, but the table has {width:,} columns. "
        f"{cause if count > width else 'Was the file cut short?'} Correct the row, or name the "
        f"delimiter, as in {option('delimiter', ';')}."
    )
