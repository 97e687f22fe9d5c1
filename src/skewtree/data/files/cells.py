"""What every text format and workbook is turned into: a grid of cells that hold text."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.schema import Column
from skewtree.runtime.arrays import Array, Flags

#: What pads a cell: white space, and the NULs of fixed-width exports.
PADDING = " \t\n\r\0\xa0\u2007\u202f\u3000\u200b\ufeff"
#: The layout is judged on the top of a file: this many rows, but not many more cells than this.
TOP_ROWS, TOP_CELLS = 1000, 50_000


class Cells(NamedTuple):
    """Some rows. An empty cell is null or has no characters."""

    table: pa.Table
    #: Each row's number, as a spreadsheet would show it.
    rows: Array
    #: How many cells each row had in the file, without blank ones beyond the table.
    lengths: Array

    def where(self, kept: Flags) -> "Cells":
        if kept.all():
            return self
        return Cells(self.table.filter(kept), self.rows[kept], self.lengths[kept])

    def part(self, start: int, stop: int | None = None) -> "Cells":
        return Cells(self.table[start:stop], self.rows[start:stop], self.lengths[start:stop])

    def as_rows(self) -> list[list[str]]:
        rows = zip(*(column.to_pylist() for column in self.table.columns), strict=True)
        return [[(cell or "").strip(PADDING) for cell in row] for row in rows]


class DecimalHints(NamedTuple):
    """What a whole file suggests about numbers that can be read in two ways."""

    #: The decimal mark that other numbers in the file show.
    shown: str | None = None
    #: Whether `1.234` might be a whole number.
    points_group: bool = False
    #: Whether the file stores numbers as such: `shown` is then certain, and no unit is written.
    stored: bool = False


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


def trimmed(column: Any) -> Any:
    return pc.utf8_trim(column, PADDING)


def cast_all(cells: Any, to: pa.DataType) -> Any | None:
    """The cells as that type, or None if one of them is not."""
    try:
        pc.cast(cells[:64], to)  # a failing cast is slow, so try a few, and then stop at a chunk
        if isinstance(cells, pa.Array):
            return cells.cast(to)
        return pa.chunked_array([chunk.cast(to) for chunk in cells.chunks], to)
    except pa.ArrowInvalid:
        return None


def emptied(cells: Any, missing: Collection[str]) -> Any:
    return pc.if_else(pc.is_in(cells, pa.array(list(missing), pa.string())), None, cells)


class DistinctCells:
    """The different cells of a column, so that each is interpreted once."""

    def __init__(self, cells: Any) -> None:
        self._cells = cells
        encoded = pc.dictionary_encode(cells, null_encoding="encode")
        self._places = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
        self._found = encoded.chunk(0).dictionary if encoded.num_chunks else pa.nulls(0, "string")
        #: Without padding.
        self.words = trimmed(self._found)

    @cached_property
    def counts(self) -> Array:
        counts = np.zeros(len(self.words), dtype=np.int64)
        for chunk in self._places.chunks:
            some = np.bincount(chunk)
            counts[: len(some)] += some
        return counts

    def spread(self, values: Any) -> Any:
        """The column, given a value for each word."""
        return self._cells if values.equals(self._found) else values.take(self._places)

    def first(self, marked: Flags) -> tuple[int, str]:
        """The position and the word of the first cell whose word is marked."""
        at = int(marked[np.asarray(self._places)].argmax())
        return at, self.words[self._places[at].as_py()].as_py()


def flags(condition: Any) -> Flags:
    """An Arrow condition, with null as false."""
    return np.array(pc.fill_null(condition, False), dtype=bool)


def excerpt(row: Sequence[str]) -> str:
    text = ", ".join(cell for cell in row[:40] if cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")
