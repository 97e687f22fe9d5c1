"""Where a table starts in a grid, and what its columns are called."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from skewtree.data.files.cells import excerpt
from skewtree.data.files.dates import looks_like_date
from skewtree.data.files.numbers import looks_like_number
from skewtree.data.files.options import NO_HEADER, Doubt, ReadOptions, option, skip_option
from skewtree.data.files.words import MISSING_VALUES, composed, folded
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify

Row = list[str]
BY_POSITION = re.compile(r"column_(\d+)")
_MOST_TITLES = 50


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
        """Words of its own throughout, some of them over values."""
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
