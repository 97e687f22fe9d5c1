"""Which rows and columns under the header are data."""

import re
import statistics
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from skewtree.data.files.cells import (
    Cells,
    Grid,
    excerpt,
    flags,
    from_rows,
    joined,
    trimmed,
)
from skewtree.data.files.header import Row, TableBounds, is_value, n_filled
from skewtree.data.files.options import Doubt, ReadOptions, option, skip_option
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.errors import counted, listing, notify

#: A footer has at most this many rows, and is judged against the last rows of the file.
_FOOTER, _TAIL = 10, 60
_TOTAL = re.compile(
    r"(?i)(grand |sub-?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt(summe)?|razem|итого"
    r"|合計|合计|average|mean):?"
)
_KEEP = "To read it as data, give --keep-footer (keep_footer=True)."


def data_rows(
    grid: Grid, layout: TableBounds, options: ReadOptions, quiet: bool
) -> Iterator[Cells]:
    """The rows that hold data. The last batch always comes, even if it is empty."""
    width = len(layout.names)
    held = from_rows([], 0, width)
    worded = layout.header and not any(map(is_value, layout.header))
    n_skipped, last_row = 0, layout.skipped
    uneven: list[int] | None = [] if options.skip_uneven else None
    for cells in grid.body(layout.skipped, width):
        junk = np.isin(cells.rows, options.skip_rows)
        if width > 1 or not layout.header:  # under one name, a blank line is a missing value
            junk |= _equal_rows(cells, [""] * width)
        if width > 1 and worded:  # joined files repeat their header
            junk |= _equal_rows(cells, layout.header[:width])
        held = joined([held, cells.where(~junk)])
        if len(held.rows) > _TAIL:
            yield _even(held.part(0, -_TAIL), layout, uneven)
            n_skipped += held.rows[-_TAIL - 1] - last_row - (len(held.rows) - _TAIL)
            held, last_row = held.part(-_TAIL), held.rows[-_TAIL - 1]
    tail = held.as_rows()
    while tail and not any(tail[-1]):
        tail.pop()
    end = len(tail)
    if not (options.keep_footer or grid.declared):
        end = _footer_start(tail, held.rows, held.lengths)
    if end:
        n_skipped += held.rows[end - 1] - last_row - end
    n_skipped -= len(options.skip_rows)
    if n_skipped > 0 and not (quiet or grid.declared):
        notify(f"Left out {counted(int(n_skipped), 'blank or repeated header row')} in the table.")
    if end < len(tail) and not quiet:
        notify(
            f"Left out a footer of {counted(len(tail) - end, 'row')} from row {held.rows[end]} "
            f"({excerpt(tail[end])}). {_KEEP}"
        )
    yield _even(held.part(0, end), layout, uneven)
    if uneven and not quiet:
        notify(f"Left out {counted(len(uneven), 'row')} of another length: {listing(uneven)}.")


def _equal_rows(cells: Cells, row: Sequence[str]) -> Flags:
    """Each column is looked at only in the rows that matched so far, which are soon none."""
    equal = np.ones(len(cells.rows), dtype=bool)
    for position, cell in enumerate(row):
        column = cells.table.column(position)
        left = column.filter(equal) if position else column
        equal[equal] = np.asarray(pc.equal(trimmed(left), cell).fill_null(not cell))
        if not equal.any():
            break
    return equal


def _even(cells: Cells, layout: TableBounds, skipped: list[int] | None) -> Cells:
    """Refuse rows that go past the table or end before its last name, or add them to `skipped`."""
    width = len(layout.names)
    least = max((i + 1 for i, cell in enumerate(layout.header) if cell), default=width)
    uneven = (cells.lengths > width) | ((cells.lengths < least) & (least > 1))
    if skipped is not None:
        skipped += cells.rows[uneven].tolist()
    elif uneven.any():
        at = int(uneven.argmax())
        number, count = int(cells.rows[at]), int(cells.lengths[at])
        cause = "Is a cell that holds the delimiter not in quotes?"
        raise Doubt(
            f"Row {number} ({excerpt(cells.part(at, at + 1).as_rows()[0])}) has "
            f"{counted(count, 'cell')}, but the table has {width if count > width else least:,}. "
            f"{cause if count > width else 'Was the file cut short?'} Correct the row, or leave "
            f"it out with {skip_option(number)}, or all like it with "
            f"{option('skip_uneven', True)}.",
            skip_uneven=True,
        )
    return cells.where(~uneven)


def _footer_start(tail: list[Row], numbers: Array, lengths: Array) -> int:
    """Totals, lines of prose, and sparse rows that a blank row sets apart."""
    end, least = len(tail), max(len(tail) - _FOOTER, 1)
    for start in range(least, len(tail)):
        apart = numbers[start] - numbers[start - 1] > 1
        only_gap = start > 2 and numbers[start - 1] - numbers[start - 3] == 2
        if apart and only_gap:
            usual = statistics.median(map(n_filled, tail[:start]))
            if all(
                2 * n_filled(row) <= usual or _is_total(row, tail[:start]) for row in tail[start:]
            ):
                end = start
                break
    for last in reversed(range(least, end)):
        if not (_is_prose(tail[last], lengths[last]) or _is_total(tail[last], tail[:last])):
            break
        end = last
    return end


def _is_prose(row: Row, length: int) -> bool:
    """A line without delimiters. A lone word or number is more likely a row that was cut short."""
    return length == 1 < len(row) and not is_value(row[0]) and not row[0].isalnum()


def _is_total(row: Row, above: list[Row]) -> bool:
    """A word such as Total beside numbers, in a row that does not fit the columns above it."""
    words = [(i, cell) for i, cell in enumerate(row) if cell and not is_value(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1]):
        return False
    at, word = words[0]
    if any(other[at] == word for other in above):
        return False
    among_values = 2 * sum(is_value(other[at]) for other in above) > len(above)
    return (
        among_values
        or n_filled(row) < min(map(n_filled, above[:_FOOTER]))
        or any(not cell and all(other[i] for other in above[:-1]) for i, cell in enumerate(row))
    )


def without_sums(table: pd.DataFrame) -> pd.DataFrame:
    """The table without a last row that holds nothing but the sums of its columns."""
    n_sums = 0
    for _, column in table.items() if len(table) > 3 else ():
        last = column.iloc[-1]
        if pd.isna(last) or (isinstance(last, str) and _TOTAL.fullmatch(last)):
            continue
        above = column.iloc[:-1]
        if column.dtype.kind not in "if":
            return table
        with np.errstate(over="ignore", invalid="ignore"):
            if not abs(above.astype(float).sum() - last) <= 1e-9 * abs(last) < np.inf:
                return table
        n_sums += (above > 0).sum() > 4 and above.min() >= 0
    if not n_sums:
        return table
    notify(f"Left out the last row, which holds the sums of the columns. {_KEEP}")
    return table.iloc[:-1]


def idle_columns(cells: Cells, layout: TableBounds) -> set[int]:
    """Blank columns without a name, and the notes that stand to the right of one."""

    def filled(position: int) -> Flags:
        return flags(pc.not_equal(trimmed(cells.table.column(position)), ""))

    width = len(layout.names)
    unnamed = [i for i, name in enumerate(layout.names) if name == f"Unnamed: {i}"]
    blank = {i for i in (unnamed if layout.header else range(width)) if not filled(i).any()}
    if not layout.header:  # inner columns are known by their position
        return blank & {width - 1}
    notes: list[int] = []
    further_down = cells.rows > layout.skipped + min(len(cells.rows) // 2, 50)
    for gap in sorted(blank, reverse=True):
        beside = [i for i in range(gap + 1, width) if i not in blank]
        inside = sum(i not in blank for i in range(gap))
        if inside <= len(beside) or any(filled(i)[further_down].any() for i in beside):
            break
        notes = beside
    if notes:
        notify(f"Left out the notes beside the table: {listing(layout.names[i] for i in notes)}.")
    return blank | set(notes)
