"""Columns of text cells in Arrow: their padding, their distinct values and quick casts."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.runtime.arrays import Array, Flags

#: What pads a cell: white space, and the NULs of fixed-width exports.
PADDING = " \t\n\r\0\xa0\u2007\u202f\u3000\u200b\ufeff"


class DecimalHints(NamedTuple):
    """What a whole file suggests about numbers that can be read in two ways."""

    #: The decimal mark that other numbers in the file show.
    shown: str | None = None
    #: Whether `1.234` might be a whole number.
    points_group: bool = False
    #: Whether the file stores numbers as such: `shown` is then certain, and no unit is written.
    stored: bool = False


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
