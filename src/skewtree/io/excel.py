"""The sheets of an xlsx or xls workbook as grids of cells."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from skewtree.data.read_options import Doubt, ReadOptions, option
from skewtree.data.schema import MOST_SHEET_CELLS, check_unpacked
from skewtree.data.text_cells import DecimalHints
from skewtree.data.text_numbers import looks_like_number, mark_shown
from skewtree.data.words import find_name
from skewtree.io.grid import TOP_ROWS, Cells, Grid, from_rows, top_of
from skewtree.io.streams import first_bytes, size_of
from skewtree.io.table_bounds import looks_like_table
from skewtree.runtime.errors import SkewtreeError, listing, notify, suggestion

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>')
#: The end of a formula's cell that has no value, unless its result is empty text.
_UNSAVED = re.compile(
    rb'<c (?![^<>]*t="str")[^<>]*><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_CELLS_AT_A_TIME = 500_000


def is_workbook(stream: IO[bytes]) -> bool:
    return first_bytes(stream, 4) in (_ZIP, _OLE)


def sheet_names(stream: IO[bytes]) -> list[str]:
    """Those of the worksheets that a spreadsheet program shows."""
    with _damage_reported():
        return _visible(CalamineWorkbook.from_filelike(stream))


def _visible(book: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def workbook_grids(stream: IO[bytes], options: ReadOptions) -> list[Grid]:
    """The sheets that were asked for, or else the only one that holds a table."""
    with _damage_reported():
        if first_bytes(stream, 4) == _ZIP:
            _check_cells(stream)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
    if options.sheet:
        names = [_sheet_name(sheet, book.sheet_names) for sheet in options.sheet]
        return [_grid(book, name, options) for name in dict.fromkeys(names)]
    grids = {name: _grid(book, name, options) for name in _visible(book)}
    filled = [name for name, grid in grids.items() if any(map(any, grid.top))]
    tables = [name for name in filled if looks_like_table(grids[name].top)] or filled
    if not tables:
        raise SkewtreeError("The workbook's visible sheets are empty.")
    if len(tables) > 1:
        raise Doubt(
            f"The sheets {listing(tables)} could each be the table. Choose one, as in "
            f"{option('sheet', tables[0])}, or give several to join their rows.",
            sheet=tables[:1],
        )
    if len(filled) > 1:
        notify(f"The table is read from the sheet {tables[0]!r}. The others look like notes.")
    return [grids[tables[0]]]


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except SkewtreeError, MemoryError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in the reader is not an `Exception`
        raise SkewtreeError(
            f"The file is damaged, locked by a password or not a workbook ({error}). Save the "
            "table as xlsx or CSV; unpack a zip archive first."
        ) from error


def _check_cells(stream: IO[bytes]) -> None:
    """The reader ends the process when it lacks memory, and says nothing of unsaved formulas."""
    packed = size_of(stream)
    with zipfile.ZipFile(stream) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), packed)
        for member in archive.infolist():
            letters, height, rest, unsaved = b"", 0, b"", None
            with archive.open(member) as content:  # to its end, which checks the stated size
                while block := content.read(2**22):
                    if found := _FILLED_CELL.findall(rest + block):
                        columns, rows = map(set, zip(*found, strict=True))
                        letters = max(letters, *columns, key=lambda name: (len(name), name))
                        height = max(height, *map(int, rows))
                    unsaved, rest = unsaved or _UNSAVED.search(rest + block), block[-256:]
            if unsaved:
                notify(
                    "Some formulas have no saved value, so their cells are missing. Open the file "
                    "in a spreadsheet program, and save it again."
                )
            width = sum((code - 64) * 26**power for power, code in enumerate(letters[::-1]))
            if width * height > MOST_SHEET_CELLS:
                raise SkewtreeError(
                    f"A sheet reaches to column {letters.decode()} and row {height}, past the "
                    f"limit of {MOST_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _sheet_name(sheet: str | int, names: Sequence[str]) -> str:
    if (name := find_name(str(sheet), names)) is not None:
        return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise SkewtreeError(
        f"There is no sheet {sheet!r}.{suggestion(sheet, names)} The sheets are {listing(names)}."
    )


def _grid(book: CalamineWorkbook, name: str, options: ReadOptions) -> Grid:
    with _damage_reported():
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        values = sheet.to_python(skip_empty_area=False)
        # A value that is merged down some rows belongs to each. A title merged across does not.
        for (first, column), (last, right) in sheet.merged_cell_ranges:
            for row in values[first + 1 : last + 1] if column == right < len(values[0]) else ():
                row[column] = values[first][column]
    # Cells that hold numbers are written with the decimal mark of those that hold them as text.
    typed = [[cell if isinstance(cell, str) else "" for cell in row] for row in values[:TOP_ROWS]]
    shown = options.decimal or mark_shown(typed)

    def as_text(row: Sequence[Any]) -> list[str]:
        return [cell if isinstance(cell, str) else _text(cell, shown or ".") for cell in row]

    def body(skipped: int, width: int) -> Iterator[Cells]:
        step = _CELLS_AT_A_TIME // width + 1
        for start in range(skipped, len(values), step):
            yield from_rows(list(map(as_text, values[start : start + step])), start, width)

    columns = enumerate(zip(*typed, strict=True))
    stored = {i for i, cells in columns if not any(map(looks_like_number, set(cells[1:])))}
    return Grid(
        top_of(map(as_text, values)), body, DecimalHints(shown, shown == ","), stored=stored
    )


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return str(value)
