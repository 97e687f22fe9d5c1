"""Delimited text as a grid of cells."""

import csv
import io
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from skewtree.data.schema import check_columns
from skewtree.data.text_cells import DecimalHints
from skewtree.data.text_numbers import mark_shown
from skewtree.io.grid import Cells, Grid, from_rows, numbered, top_of
from skewtree.io.streams import Text
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import thread_count

#: Characters read at a time.
BLOCK = 4 * 2**20
_SAMPLE = 2**16
_MOST_THREADS = 8


class CsvDialect(NamedTuple):
    #: A space stands for any run of spaces and tabs.
    delimiter: str
    escape: str | None = None
    #: Takes a format's comments out of a line.
    cleaned: Callable[[str], str] | None = None


def find_delimiter(text: Text, spaced: bool) -> str:
    """The delimiter that gives most rows one length. `spaced` files may mix tabs with spaces.

    `csv.Sniffer` is misled by titles and by decimal commas.
    """
    text.rewind()
    lines = io.StringIO(text.block(_SAMPLE) + text.block(0)).readlines()
    lines = [line for line in lines if line.strip()]

    def even_rows(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        try:
            for row in _rows(lines, CsvDialect(delimiter)):
                widths[len(row)] += 1
        except SkewtreeError as error:  # the sample may end inside quotes
            if not isinstance(error.__cause__, csv.Error):
                raise
        single = widths.pop(1, 0)
        most = max(widths.values(), default=0)
        return most if single <= max(most, 2 * most - 2) or most > 20 else 0

    # Commas also occur inside numbers and text, so they lose a tie.
    scores = {delimiter: even_rows(delimiter) for delimiter in "\t;|, "}
    best = max("\t;|,", key=scores.__getitem__)
    if scores[" "] > 2 * scores[best] or (spaced and best == "\t" and scores[" "] >= scores[best]):
        return " "
    return best


def delimited_grid(text: Text, dialect: CsvDialect) -> Grid:
    text.rewind()
    top = top_of(_rows(text, dialect))
    shown = mark_shown(top)
    marks = DecimalHints(shown, shown == "," or (shown is None and dialect.delimiter == ";"))
    if shown == dialect.delimiter:  # "1,5" in quotes may as well be a list
        marks = DecimalHints(None, True)
    return Grid(top, lambda skipped, width: _body(text, dialect, skipped, width), marks)


def _body(text: Text, dialect: CsvDialect, skipped: int, width: int) -> Iterator[Cells]:
    text.rewind()
    for _ in itertools.islice(_rows(text, dialect), skipped):
        pass
    blocks = _parsed_ahead(text, dialect, width)
    for block, table in blocks:
        if table is None:
            texts = itertools.chain([block], (later for later, _ in blocks))
            cells = from_rows(_irregular(texts, dialect, skipped), skipped, width)
        else:
            lengths = np.full(len(table), width, np.int32)
            cells = Cells(table, np.arange(len(table)) + skipped + 1, lengths)
        skipped += len(cells.rows)
        yield cells


def _parsed_ahead(text: Text, dialect: CsvDialect, width: int) -> Iterator[tuple[str, Any]]:
    """Blocks of lines in order, each with its `_regular` reading, a few in hand at a time."""
    n_threads = min(thread_count(None), _MOST_THREADS)
    waiting: deque[tuple[str, Future[Any]]] = deque()
    with ThreadPoolExecutor(n_threads) as pool:
        while (block := text.block(BLOCK)) or waiting:
            if block:
                waiting.append((block, pool.submit(_regular, block, dialect, width)))
            if not block or len(waiting) > n_threads:
                done, parsing = waiting.popleft()
                yield done, parsing.result()


def _irregular(blocks: Iterator[str], dialect: CsvDialect, skipped: int) -> list[list[str]]:
    """The rows of one block, and of more if it ends inside quotes."""
    at_end = False

    def lines() -> Iterator[str]:
        nonlocal at_end
        for block in blocks:
            for line in (source := io.StringIO(block)):
                at_end = source.tell() == len(block)
                yield line

    rows = []
    for row in _rows(lines(), dialect, skipped):
        rows.append(row)
        if at_end:
            break
    return rows


def _regular(block: str, dialect: CsvDialect, width: int) -> pa.Table | None:
    """Arrow's much faster reading, if each line of the block is one whole row."""
    quoted = '"' in block
    if dialect.cleaned or dialect.delimiter == " " or (quoted and ' "' in block):
        return None
    names = numbered(width)
    if quoted:  # a last line of our own shows whether a quote is left open at the end
        block = block.removesuffix("\n") + "\n" + dialect.delimiter * (width - 1) + "\n"
    content = block.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(content), use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if not quoted:
        return table
    n_lines = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
    return table[:-1] if len(table) == n_lines else None


def _rows(lines: Iterable[str], dialect: CsvDialect, skipped: int = 0) -> Iterator[list[str]]:
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            line = dialect.cleaned(line) if dialect.cleaned else line
            if dialect.delimiter == " ":
                line = line.replace("\t", " ").strip() + "\n"
            taken.append(line)
            yield line

    def reader(source: Iterable[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            source, delimiter=dialect.delimiter, escapechar=dialect.escape,
            skipinitialspace=True, strict=strict,
        )  # fmt: skip

    try:
        for row in reader(feed(), strict=False):
            if len(taken) > 1:  # a stray quote must not swallow the rows below it
                next(reader(taken, strict=True))
            check_columns(len(row))
            taken.clear()
            skipped += 1
            yield row
    except csv.Error as error:
        raise SkewtreeError(
            f"Row {skipped + 1} cannot be split into cells: {error}. Is a quote left open there?"
        ) from error


def split_line(line: str, dialect: CsvDialect) -> list[str]:
    return [cell.strip() for cell in next(_rows([line], dialect))]
