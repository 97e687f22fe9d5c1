"""Writing a table as CSV, TSV, xlsx or Parquet, so that the file is complete or untouched."""

import codecs
import datetime
import io
import itertools
import math
import os
import re
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError, listing, notify
from skewtree.runtime.output import replacing

Frames = Iterator[pd.DataFrame]
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767
_ROWS_AT_ONCE = 100_000
#: What a spreadsheet would run. Labels such as `+`, `-1` and `+44 20` are harmless and stay.
_FORMULA = re.compile(r"(?s)\s*(?:=.|[-+@].*(?:[A-Za-z][\w.]*\s*\(|[|!]))")


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """Write a frame, or the frames that are its parts, in the format that the suffix names.

    The index is not written, and text never becomes a formula.

    Parameters
    ----------
    table : DataFrame or iterable of DataFrame
        Several frames must have the same columns.
    path : str or path
        It ends in .csv, .tsv, .txt, .xlsx or .parquet. Without a suffix it is CSV.

    Examples
    --------
    >>> st.write_table(X, "credit.parquet")
    >>> st.read_table("credit.parquet").shape
    (1000, 20)
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise SkewtreeError(
            f"Cannot write {path}: its name must end in one of {listing(filter(None, _WRITERS))}."
        )
    with replacing(path) as stream:
        _WRITERS[suffix](iter([table] if isinstance(table, pd.DataFrame) else table), stream)


def _spelt(column: pd.Series) -> tuple[Array, list[str]]:
    """Each cell's place among the column's different values, or -1 if empty, and those as text.

    A tree gives few different values, and spelling one is the slow part of writing.
    """
    cells: Any = column
    if column.dtype == np.float64:  # by its bits, so that 0 and -0 stay apart
        cells = column.to_numpy().view(np.int64)
    elif column.dtype == object:  # and so do 1, 1.0 and True
        cells = column.map(str)
    places, distinct = pd.factorize(cells)
    distinct = distinct.view(np.float64) if column.dtype == np.float64 else distinct
    words = pd.Series(distinct).astype(str).fillna("").tolist()
    return np.where(column.isna().to_numpy(), -1, places), words


def write_csv(
    frames: Iterable[pd.DataFrame], stream: IO[str] | codecs.StreamWriter, delimiter: str = ","
) -> None:
    """Quoted only where RFC 4180 needs it, which Arrow's own writer cannot do."""
    marked, special = False, re.compile(f'[{delimiter}"\r\n]')

    def fields(column: pd.Series, is_alone: bool) -> pa.Array:
        nonlocal marked
        places, words = _spelt(column)
        if column.dtype.kind in "OU":
            inert = [f"'{word}" if _FORMULA.match(word) else word for word in words]
            words, marked = inert, marked or inert != words
        if column.dtype.kind not in "iufb" and special.search("".join(words)):
            words = ['"' + w.replace('"', '""') + '"' if special.search(w) else w for w in words]
        words = [word or '""' for word in [*words, ""]] if is_alone else [*words, ""]
        return pa.array(words, pa.large_string()).take(places % len(words))

    def write(columns: list[pd.Series]) -> None:
        between = pa.scalar(delimiter, pa.large_string())
        cells = (fields(column, len(columns) == 1) for column in columns)
        lines = pc.binary_join_element_wise(*cells, between).to_pylist() if columns else []
        stream.write("\n".join([*lines, ""]))

    for number, frame in enumerate(frames):
        if number == 0:
            write([pd.Series([name], dtype=object) for name in frame.columns])
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            write([column for _, column in frame.iloc[start : start + _ROWS_AT_ONCE].items()])
    if marked:
        notify(
            "Text that a spreadsheet would run as a formula is written after an apostrophe. "
            "xlsx and Parquet keep it as it is."
        )


def _write_text(frames: Frames, stream: IO[bytes], delimiter: str = ",") -> None:
    write_csv(frames, codecs.getwriter("utf-8")(stream), delimiter)


def _write_parquet(frames: Frames, stream: IO[bytes]) -> None:
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_xlsx(frames: Frames, stream: IO[bytes]) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory() as scratch:
        settings = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
        # A sheet is small enough to pack in memory, and the packer copes badly with a full disk.
        book = xlsxwriter.Workbook(packed := io.BytesIO(), settings | {"tmpdir": scratch})
        sheet, row = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        # Only a successful `book.close()` closes this file, and an open one cannot be deleted on
        # Windows. The name is not public, so pyproject.toml bounds the version.
        with closing(sheet.row_data_fh):
            for frame in frames:
                lines = frame.itertuples(index=False, name=None)
                if max(row, 1) + len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
                    raise SkewtreeError(
                        f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and "
                        "this table has more. Write it as CSV or Parquet."
                    )
                for line in lines if row else itertools.chain([frame.columns], lines):
                    for column, value in enumerate(line):
                        write_cell(sheet, row, column, value)
                    row += 1
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                cause = error.args[0]
                traceback.clear_frames(cause.__traceback__)  # closes the archive that it left open
                raise cause from None
    stream.write(packed.getbuffer())


def write_cell(sheet: Any, row: int, column: int, value: Any, *style: Any) -> None:
    """What a cell cannot hold exactly as a number or a date is written as text."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if pd.isna(value) is True:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, *style)
    elif (isinstance(value, float) and math.isfinite(value)) or (
        isinstance(value, int) and abs(value) < 10**15
    ):
        sheet.write_number(row, column, value, *style)
    elif isinstance(value, datetime.date) and value.year > 1900 and not getattr(value, "tzinfo", 0):
        sheet.write_datetime(row, column, value, *style)
    elif len(text := str(value)) > _CELL_LENGTH:
        raise SkewtreeError(
            f"Row {row + 1} has text longer than the {_CELL_LENGTH:,} characters that a cell "
            "holds. Write the table as CSV or Parquet."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):  # the writer takes this for markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


_WRITERS: dict[str, Callable[[Frames, IO[bytes]], None]] = {
    ".csv": _write_text,
    ".tsv": partial(_write_text, delimiter="\t"),
    ".txt": _write_text,
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
    "": _write_text,
}
