"""Where the table is in a grid of cells: its header, its data rows and its footer."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from skewtree.data.read_options import NO_HEADER, Doubt, ReadOptions, option, skip_option
from skewtree.data.text_cells import flags, trimmed
from skewtree.data.text_dates import looks_like_date
from skewtree.data.text_numbers import looks_like_number
from skewtree.data.words import MISSING_VALUES, composed, folded
from skewtree.io.grid import Cells, Grid, excerpt, from_rows, joined
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify

Row = list[str]
BY_POSITION = re.compile(r"column_(\d+)")
_MOST_TITLES = 50
#: A footer has at most this many rows, and is judged against the last rows of the file.
_FOOTER, _TAIL = 10, 60
_TOTAL = re.compile(
    r"(?i)(grand |sub-?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt(summe)?|razem|итого"
    r"|合計|合计|average|mean):?"
)
_KEEP = "To read it as data, give --keep-footer (keep_footer=True)."


class TableBounds(NamedTuple):
    #: How many rows of the grid come before the data.
    skipped: int
    names: list[str]
    #: The header's cells as they are written, or nothing if there is no header.
    header: Row


def is_value(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell) or cell.lower() in ("true", "false")


def n_filled(row: Row) -> int:
    return sum(map(bool, row))


class _Top:
    """The first rows of a grid, and what each column mostly holds."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        filled = [row for row in rows if any(row)]
        self.lower = filled[len(filled) // 2 :]
        self.width = statistics.mode(map(len, self.lower))
        self.usual = statistics.median_high(map(n_filled, self.lower))
        self.counts = [Counter(cells) for cells in itertools.zip_longest(*filled, fillvalue="")]
        self.of_values = set()
        for position, cells in enumerate(itertools.zip_longest(*self.lower, fillvalue="")):
            known = [cell for cell in cells if cell not in MISSING_VALUES]
            if 2 * sum(map(is_value, known)) > len(known):
                self.of_values.add(position)

    def is_title(self, row: Row) -> bool:
        """Blank, or words that fill too little of the table's width."""
        short = len(row) < self.width - 1 or 2 * n_filled(row) <= self.usual
        fitting = (is_value(cell) or self.counts[i][cell] > 1 for i, cell in enumerate(row) if cell)
        return not any(row) or (short and not all(fitting))

    def classify(self, row: Row) -> Literal["names", "data", "unsure"]:
        # Joined files repeat their header, but only now and then.
        copies = min(self.rows.count(row), 1 + len(self.rows) // 20)
        cells = {i: cell for i, cell in enumerate(row) if cell not in MISSING_VALUES}
        values = [cell for cell in cells.values() if is_value(cell)]
        words = {i: cell for i, cell in cells.items() if not is_value(cell)}
        over_values = sum(i in self.of_values for i in words)
        recurring = sum(self.counts[i][cell] > copies for i, cell in words.items())
        if over_values > len(values) or (over_values and _count_up(values)):
            return "names"
        if over_values:
            return "unsure"
        if not values:
            return "names" if 2 * recurring < len(words) else "data"
        # Numbers over numbers are data, unless each column of levels starts with a new word.
        if not recurring and any(self.repeats(i) for i in words):
            return "names" if len(values) > 1 and _count_up(values) else "unsure"
        return "unsure" if len(values) > 2 and _count_up(values) and not recurring else "data"

    def is_units(self, row: Row, na: Sequence[str]) -> bool:
        """Whether a row has only words that occur nowhere else, some in columns of values."""
        cells = {i: c for i, c in enumerate(row) if c not in MISSING_VALUES and c not in na}
        alien = all(not is_value(c) and self.counts[i][c] == 1 for i, c in cells.items())
        return alien and not self.of_values.isdisjoint(cells)

    def repeats(self, position: int) -> bool:
        counts = [n for cell, n in self.counts[position].items() if cell]
        return 2 * len(counts) <= sum(counts)


def _count_up(values: Row) -> bool:
    """Whether these could be the names of numbered columns, years or months."""
    if all(map(looks_like_date, values)):
        return True
    whole = [int(cell) for cell in values if cell.isdecimal()]
    return bool(whole) and whole == list(range(whole[0], whole[0] + len(values)))


def looks_like_table(rows: list[Row]) -> bool:
    """Whether a sheet has several well-filled columns, not all of them prose."""
    top = _Top(rows)
    dense = [
        position
        for position in range(top.width)
        if 2 * sum(bool(row[position]) for row in top.lower) > len(top.lower)
    ]
    return len(dense) > 1 and any(i in top.of_values or top.repeats(i) for i in dense)


def find_bounds(rows: list[Row], options: ReadOptions, expected: Sequence[str]) -> TableBounds:
    """`expected` holds a model's columns, which settle where the header is."""
    rows = [[] if number in options.skip_rows else row for number, row in enumerate(rows, 1)]
    if not any(map(any, rows)):
        raise SkewtreeError("It is empty.")
    top = _Top(rows)
    first = next(i for i, row in enumerate(rows) if not top.is_title(row) or row is top.lower[-1])
    at: int | None
    if isinstance(options.header, bool):
        at = first if options.header else None
    elif options.header:
        at = options.header - 1
        if at >= len(rows) or not any(rows[at]):
            raise SkewtreeError(f"Row {at + 1} cannot be the header: it is blank or too far down.")
    else:
        at = _known_header(rows, expected)
        at = _likely_header(top, first) if at is None else at
    above = [row for row in rows[: first if at is None else at] if any(row)]
    if above and isinstance(options.header, bool | None):
        notify(
            f"Left out {counted(len(above), 'row')} above the table, starting {excerpt(above[0])}. "
            f"To choose the header row, give for example {option('header', 1)}."
        )
    if at is not None:
        na = [] if isinstance(options.na, Mapping) else options.na
        if options.header is None and any(top.is_units(row, na) for row in rows[at + 1 :][:1]):
            raise Doubt(
                f"Row {at + 2} ({excerpt(rows[at + 1])}) has words where the rows below have "
                f"numbers, like a row of units. Leave it out with {skip_option(at + 2)}, or read "
                f"it as data with {option('header', at + 1)}.",
                skip_rows=[*options.skip_rows, at + 2],
            )
        return TableBounds(at + 1, _names(_padded(rows[at], rows[at + 1 :], top)), rows[at])
    names = [f"column_{position + 1}" for position in range(top.width)]
    if options.header is None and not expected:
        notify(
            f"There seems to be no header, so the columns are {names[0]} to {names[-1]}. "
            f"If there is one, give {option('header', first + 1)}."
        )
    return TableBounds(first, names, [])


def _known_header(rows: list[Row], expected: Sequence[str]) -> int | None:
    known = set(map(folded, expected))
    if not known:
        return None
    found = [
        len(known.intersection(map(folded, row))) if not all(map(is_value, row)) else 0
        for row in rows[:_MOST_TITLES]
    ]
    best = found.index(max(found))
    return best if 2 * found[best] >= min(len(known), n_filled(rows[best])) > 0 else None


def _likely_header(top: _Top, first: int) -> int | None:
    """Of the rows above the data, the one with the most names."""
    ranks, n_data = {}, 0
    for at, row in enumerate(top.rows[: first + _MOST_TITLES]):
        if not any(row) or 2 * n_filled(row) <= min(top.usual, len(row)):
            continue
        if top.classify(row) == "names":
            before_gap = any(map(top.is_title, top.rows[at + 1 : at + 2]))
            ranks[at] = len(set(row) - {""}), not before_gap, -at
            if not top.of_values and ranks[at][0] >= max(top.usual - 1, 2):
                break  # among text alone, a later row of rare words is no better a header
        elif (n_data := n_data + (n_filled(row) >= top.usual)) == 2 or (ranks and n_data):
            break
    if ranks and (best := max(ranks, key=ranks.__getitem__)) >= first:
        return best
    if top.classify(top.rows[first]) != "data":
        raise Doubt(
            f"Row {first + 1} ({excerpt(top.rows[first])}) could be the header or data. "
            f"Give {option('header', first + 1)} or {NO_HEADER}.",
            header=first + 1,
        )
    return None


def _padded(header: Row, below: list[Row], top: _Top) -> Row:
    """The header, with room for blank columns on the right or for R's row numbers on the left."""
    below = [row for row in below if any(row)]
    if not any(any(row[len(header) :]) for row in below):
        return header + [""] * (top.width - len(header))
    counting = all(row[0] == str(number) for number, row in enumerate(below, 1))
    return ["", *header] if counting and len(below) > 2 else header


def _names(header: Row) -> list[str]:
    """Blank and repeated names are filled in as pandas does, so that its frames match."""
    written = [composed(cell) or f"Unnamed: {i}" for i, cell in enumerate(header)]
    taken, names, renamed = set(written), [], []
    seen: Counter[str] = Counter()
    for name in written:
        new = name
        while seen[name] and new in taken:
            new = f"{name}.{seen[name]}"
            seen[name] += new in taken
        seen[name] += 1
        taken.add(new)
        names.append(new)
        renamed += [new] if new != name else []
    if renamed:
        notify(f"Column names repeat, so the later ones are called {listing(renamed)}.")
    return names


def data_rows(
    grid: Grid, bounds: TableBounds, options: ReadOptions, quiet: bool
) -> Iterator[Cells]:
    """The rows that hold data. The last batch always comes, even if it is empty."""
    width = len(bounds.names)
    held = from_rows([], 0, width)
    worded = bounds.header and not any(map(is_value, bounds.header))
    n_skipped, last_row = 0, bounds.skipped
    uneven: list[int] | None = [] if options.skip_uneven else None
    for cells in grid.body(bounds.skipped, width):
        junk = np.isin(cells.rows, options.skip_rows)
        if width > 1 or not bounds.header:  # under one name, a blank line is a missing value
            junk |= _equal_rows(cells, [""] * width)
        if width > 1 and worded:  # joined files repeat their header
            junk |= _equal_rows(cells, bounds.header[:width])
        held = joined([held, cells.where(~junk)])
        if len(held.rows) > _TAIL:
            yield _even(held.part(0, -_TAIL), bounds, uneven)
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
    yield _even(held.part(0, end), bounds, uneven)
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


def _even(cells: Cells, bounds: TableBounds, skipped: list[int] | None) -> Cells:
    """Refuse rows that go past the table or end before its last name, or add them to `skipped`."""
    width = len(bounds.names)
    least = max((i + 1 for i, cell in enumerate(bounds.header) if cell), default=width)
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


def idle_columns(cells: Cells, bounds: TableBounds) -> set[int]:
    """Blank columns without a name, and the notes that stand to the right of one."""

    def filled(position: int) -> Flags:
        return flags(pc.not_equal(trimmed(cells.table.column(position)), ""))

    width = len(bounds.names)
    unnamed = [i for i, name in enumerate(bounds.names) if name == f"Unnamed: {i}"]
    blank = {i for i in (unnamed if bounds.header else range(width)) if not filled(i).any()}
    if not bounds.header:  # inner columns are known by their position
        return blank & {width - 1}
    notes: list[int] = []
    further_down = cells.rows > bounds.skipped + min(len(cells.rows) // 2, 50)
    for gap in sorted(blank, reverse=True):
        beside = [i for i in range(gap + 1, width) if i not in blank]
        inside = sum(i not in blank for i in range(gap))
        if inside <= len(beside) or any(filled(i)[further_down].any() for i in beside):
            break
        notes = beside
    if notes:
        notify(f"Left out the notes beside the table: {listing(bounds.names[i] for i in notes)}.")
    return blank | set(notes)
