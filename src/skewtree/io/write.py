"""Writing a table as CSV, TSV, xlsx or Parquet, so that the file is complete or untouched."""

import datetime
import io
import itertools
import math
import os
import re
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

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


class _Spelt(NamedTuple):
    """A column as text. A tree gives few different values, and spelling one is the slow part."""

    words: list[str]
    #: Each cell's place among the words. The last of them, at -1, is for an empty cell.
    places: Array


def _spelt(column: pd.Series) -> _Spelt:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, codes = column.array.categories, column.array.codes.astype(np.int64) + 1
        used, at = np.flatnonzero(np.bincount(codes)[1:]), np.full(len(levels) + 1, -1)
        words, at[used + 1] = _spelt(pd.Series(levels[used]))
        return _Spelt(words, at.take(codes))
    if column.dtype == np.float64:  # by its bits, so that 0 and -0 stay apart
        places, bits = pd.factorize(column.to_numpy().view(np.int64))
        values = bits.view(np.float64).tolist()
        return _Spelt([*(repr(value) if value == value else "" for value in values), ""], places)
    # And so do 1, 1.0 and True.
    places, distinct = pd.factorize(column.map(str) if column.dtype == object else column)
    words = pd.Series(distinct).astype(str).tolist()
    return _Spelt([*words, ""], np.where(column.isna().to_numpy(), -1, places))


def _csv_blocks(frames: Iterable[pd.DataFrame], delimiter: str) -> Iterator[Callable[[], Any]]:
    """For each run of lines, a function that joins them as UTF-8, which any thread may call.

    Fields are quoted only where RFC 4180 needs it, which Arrow's own writer cannot do.
    """
    marked, special = False, re.compile(f'[{delimiter}"\r\n]')

    def fields(column: pd.Series, is_alone: bool, end: str) -> tuple[pa.Array, Array]:
        nonlocal marked
        words, places = _spelt(column)
        if column.dtype.kind in "OU":
            inert = [f"'{word}" if _FORMULA.match(word) else word for word in words]
            words, marked = inert, marked or inert != words
        if column.dtype.kind not in "iufb" and special.search("".join(words)):
            words = ['"' + w.replace('"', '""') + '"' if special.search(w) else w for w in words]
        words = [word or '""' for word in words] if is_alone else words
        return pa.array([word + end for word in words] if end else words, pa.large_string()), places

    def block(columns: list[pd.Series]) -> Callable[[], Any]:
        last = len(columns) - 1
        spelt = [fields(each, not last, "\n" * (at == last)) for at, each in enumerate(columns)]
        return partial(_joined, spelt, delimiter) if columns else bytes

    for number, frame in enumerate(frames):
        if number == 0:
            yield block([pd.Series([name], dtype=object) for name in frame.columns])
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            yield block([column for _, column in frame.iloc[start : start + _ROWS_AT_ONCE].items()])
    if marked:
        notify(
            "Text that a spreadsheet would run as a formula is written after an apostrophe. "
            "xlsx and Parquet keep it as it is."
        )


def _joined(columns: list[tuple[pa.Array, Array]], delimiter: str) -> pa.Buffer:
    cells = (words.take(np.where(at < 0, len(words) - 1, at)) for words, at in columns)
    lines = pc.binary_join_element_wise(*cells, pa.scalar(delimiter, pa.large_string()))
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def write_csv(frames: Iterable[pd.DataFrame], stream: IO[str], delimiter: str = ",") -> None:
    for block in _csv_blocks(frames, delimiter):
        stream.write(str(block(), "utf-8"))


def _write_text(frames: Frames, stream: IO[bytes], delimiter: str = ",") -> None:
    """One block is joined and written while the next is being made."""
    with ThreadPoolExecutor(1) as writer:
        written = writer.submit(int)
        for block in _csv_blocks(frames, delimiter):
            written.result()
            written = writer.submit(lambda block=block: stream.write(block()))
        written.result()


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
