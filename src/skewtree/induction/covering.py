"""PRISM's inner loop: grow one rule for a class on the rows that no rule of it covers yet.

Each column's values are a run of codes, with missing first, so a condition is a range of codes.
Masses are integers, so the top histogram can be kept up by subtraction and equal ratios tie.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from skewtree.runtime.arrays import Array, Flags, Integers
from skewtree.runtime.compiling import inlined, kernel, step

#: What a histogram holds for each code.
_MASS, _OWN_MASS, _OWN_ROWS, _ROWS = range(4)


class Coded(NamedTuple):
    #: A line per row, and where each column's codes start.
    codes: Array
    first_code: Integers
    #: Whether a column is asked about by ranges of codes, rather than by single ones.
    ordered: Flags
    #: The rows of every code in turn, and where each code's start.
    rows_by_code: Array
    first_row: Integers


def coded(columns: list[Integers], sizes: list[int], ordered: list[bool]) -> Coded:
    """From each column's codes, which count from 0 up to its size."""
    first_code = np.cumsum([0, *sizes])
    codes = np.empty((len(columns[0]), len(columns)), dtype=np.uint32)
    by_code, counts = np.empty(codes.shape[::-1], dtype=np.uint32), []
    for i, (own, size) in enumerate(zip(columns, sizes, strict=True)):
        codes[:, i] = own + first_code[i]
        by_code[i] = np.argsort(own.astype(np.min_scalar_type(size)), kind="stable")
        counts.append(np.bincount(own, minlength=size))
    first_row = np.concatenate([[0], *counts]).cumsum()
    return Coded(codes, first_code, np.array(ordered), by_code.ravel(), first_row)


class Cover(NamedTuple):
    """The state of one class's covering."""

    #: For each row, what it adds to a histogram. Its `_ROWS` is 0 once it is covered.
    amounts: Integers
    #: The histogram of the rows that are not covered.
    top: Integers
    #: Scratch: the growing rule's histogram and rows, and the columns that it is done with.
    histogram: Integers
    rows: Array
    spent: Flags
    #: The rule: a line per condition, with its column and its first and last code.
    conditions: Integers


def cover_for(table: Coded, masses: Integers, own: Flags) -> Cover:
    (n_rows, n_columns), n_codes = table.codes.shape, table.first_code[-1]
    cover = Cover(
        np.column_stack([masses, masses * own, own, np.ones(n_rows, dtype=np.int64)]),
        np.zeros((n_codes, 4), dtype=np.int64),
        np.empty((n_codes, 4), dtype=np.int64),
        np.arange(n_rows, dtype=np.uint32),
        np.empty(n_columns, dtype=np.bool_),
        np.empty((n_codes, 3), dtype=np.int64),
    )
    _add_rows(table, cover.amounts, cover.rows, 1, cover.top)
    return cover


@kernel
def _add_rows(table: Coded, amounts: Integers, rows: Array, sign: int, histogram: Integers) -> None:
    for row in rows:
        mass, own_mass = sign * amounts[row, _MASS], sign * amounts[row, _OWN_MASS]
        own = sign * amounts[row, _OWN_ROWS]
        for column in range(table.codes.shape[1]):
            code = table.codes[row, uint64(column)]
            histogram[code, _MASS] += mass
            histogram[code, _OWN_MASS] += own_mass
            histogram[code, _OWN_ROWS] += own
            histogram[code, _ROWS] += sign


class _Choice(NamedTuple):
    precision: float
    own_mass: int
    column: int
    first: int
    last: int


@inlined
def _better(best: _Choice, mass: int, own_mass: int, column: int, first: int, last: int) -> _Choice:
    precision = own_mass / mass
    if precision > best.precision or (precision == best.precision and own_mass > best.own_mass):
        return _Choice(precision, own_mass, column, first, last)
    return best


@step
def _best(table: Coded, histogram: Integers, spent: Flags, least: int, n_rows: int) -> _Choice:
    """The most precise condition, then the widest, then the first. Its column is -1 if none.

    As published, a nominal condition need not exclude any of the `n_rows`. Others must.
    """
    best = _Choice(0.0, 0, -1, 0, 0)
    for column in range(len(spent)):
        if spent[column]:
            continue
        start, stop = table.first_code[column], table.first_code[column + 1]
        most = n_rows - (table.ordered[column] or least > 1)
        for code in range(start, start + 1 if table.ordered[column] else stop):
            if histogram[code, _OWN_ROWS] >= least and histogram[code, _ROWS] <= most:
                best = _better(
                    best, histogram[code, _MASS], histogram[code, _OWN_MASS], column, code, code
                )
        for falling in range(2 * table.ordered[column]):
            mass = own_mass = own_rows = rows = 0
            for taken in range(1, stop - start):
                code = stop - taken if falling else start + taken
                mass, own_mass = (
                    mass + histogram[code, _MASS],
                    own_mass + histogram[code, _OWN_MASS],
                )
                own_rows, rows = (
                    own_rows + histogram[code, _OWN_ROWS],
                    rows + histogram[code, _ROWS],
                )
                if own_rows >= least and rows <= most:
                    first, last = (code, stop - 1) if falling else (start + 1, code)
                    best = _better(best, mass, own_mass, column, first, last)
    return best


@kernel
def next_rule(table: Coded, cover: Cover, least: int) -> int:
    """Grow a rule with at least `least` rows of the class, and cover its rows.

    Gives its number of conditions, which is 0 when there is no such rule.
    """
    amounts, rows, histogram, n_conditions, n_rows = cover.amounts, cover.rows, cover.top, 0, 0
    for column in range(len(cover.spent)):
        cover.spent[column] = False
    for code in range(table.first_code[1]):
        n_rows += histogram[code, _ROWS]
    while True:
        precision, _, column, first, last = _best(table, histogram, cover.spent, least, n_rows)
        if column < 0:
            break
        line = cover.conditions[n_conditions]
        line[0], line[1], line[2] = column, first, last
        cover.spent[column] = not table.ordered[column]
        kept = uint64(0)
        if n_conditions == 0:
            for row in table.rows_by_code[table.first_row[first] : table.first_row[last + 1]]:
                rows[kept] = row
                kept += uint64(amounts[row, _ROWS])
        else:
            for row in rows[:n_rows]:
                rows[kept] = row
                code = table.codes[row, uint64(column)]
                kept += uint64((first <= code) & (code <= last))
        n_rows, n_conditions = int64(kept), n_conditions + 1
        if precision == 1:
            break
        histogram = cover.histogram
        for code in range(len(histogram)):
            for part in range(4):
                histogram[code, part] = 0
        _add_rows(table, amounts, rows[:n_rows], 1, histogram)
    if n_conditions:
        _add_rows(table, amounts, rows[:n_rows], -1, cover.top)
        for row in rows[:n_rows]:
            amounts[row, _ROWS] = 0
    return n_conditions
