"""Telling the formats apart, by content, and finding the table in each."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from skewtree.data.read_options import ReadOptions
from skewtree.data.words import find_name
from skewtree.io.companions import names_file
from skewtree.io.declared import arff_grid, c45_grid
from skewtree.io.delimited import CsvDialect, delimited_grid, find_delimiter
from skewtree.io.excel import is_workbook, workbook_grids
from skewtree.io.grid import Cells, Grid
from skewtree.io.streams import Text
from skewtree.io.table_bounds import TableBounds, data_rows, find_bounds
from skewtree.runtime.errors import SkewtreeError, listing


class TextTable:
    """The table in a text file, or in sheets of a workbook that have the same columns."""

    def __init__(
        self, stream: IO[bytes], path: Path, options: ReadOptions, expected: Sequence[str]
    ) -> None:
        if is_workbook(stream):
            grids = workbook_grids(stream, options)
        elif options.sheet:
            raise SkewtreeError("It is not a workbook, so it has no sheets to choose from.")
        else:
            grids = [_text_grid(Text(stream, options.encoding), path, options, expected)]
        self._parts = [(grid, _bounds(grid, options, expected)) for grid in grids]
        self._options = options
        self._read_before = False
        self.grid, self.bounds = self._parts[0]
        self.names = self.bounds.names
        for grid, bounds in self._parts[1:]:
            if bounds.names != self.names or grid.marks != self.grid.marks:
                raise SkewtreeError(
                    "Sheets can be joined only if they have the same columns and decimal mark. One "
                    f"has {listing(self.names)} and another {listing(bounds.names)}."
                )

    def cells(self) -> Iterator[Cells]:
        quiet, self._read_before = self._read_before, True
        for grid, bounds in self._parts:
            yield from data_rows(grid, bounds, self._options, quiet)


def _text_grid(text: Text, path: Path, options: ReadOptions, expected: Sequence[str]) -> Grid:
    first = text.block(0).strip()
    if first.lower().startswith(("<?xml", "<!doctype", "<html", "<table", "[{", '{"', "%pdf")):
        raise SkewtreeError("It is HTML, XML, JSON or PDF. Save the table as CSV, xlsx or Parquet.")
    grid = arff_grid(text)
    if grid is None and (names := names_file(path)):
        grid = c45_grid(text, names, options.encoding)
    if grid:
        return grid
    delimiter = options.delimiter
    if delimiter is None and find_name(first.strip('"'), expected):
        delimiter = "\t"  # one column, whose commas and spaces belong to its cells
    spaced = not {".data", ".dat"}.isdisjoint(path.suffixes)
    return delimited_grid(text, CsvDialect(delimiter or find_delimiter(text, spaced)))


def _bounds(grid: Grid, options: ReadOptions, expected: Sequence[str]) -> TableBounds:
    if not grid.declared:
        return find_bounds(grid.top, options, expected)
    names = [column.name for column in grid.declared]
    if len(set(names)) < len(names):
        raise SkewtreeError(f"The declared names repeat: {listing(names, 30)}.")
    return TableBounds(0, names, [])
