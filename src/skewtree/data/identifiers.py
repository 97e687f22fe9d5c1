"""Columns that name rows rather than describe them."""

import re

import numpy as np

from skewtree.data.conversion import levels_present
from skewtree.data.meanings import implied_by_text
from skewtree.data.sources import RawColumn
from skewtree.data.units import TIMES
from skewtree.runtime.arrays import Array, Flags

#: With fewer rows, real measurements are often all different and close together.
_LEAST_ROWS = 30
_YEARS = (1700, 2200)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|row|rownum|rowid)$|^id[\W_]|^unnamed: \d+$|^$)|[a-z]I[dD]$"
)


def may_number_rows(head: Array) -> Flags:
    """A quick screen, on the first rows of a matrix: which columns hold no fraction."""
    with np.errstate(invalid="ignore"):
        return np.asarray(~(head[:_LEAST_ROWS] % 1 > 0).any(axis=0))


def is_identifier(raw: RawColumn, name: str) -> bool:
    """Text that nearly never repeats, or whole numbers that hardly do and look like a count."""
    if (n_rows := len(raw.values)) < _LEAST_ROWS:
        return False
    if raw.form == "levels":
        if raw.ordered or len(raw.levels) < _LEAST_ROWS:
            return False
        n_known = int(np.count_nonzero(raw.values >= 0))
        return nearly_all_differ(len(levels_present(raw)), n_known) and not implied_by_text(raw)
    return (
        starts_like_a_count(raw)
        and len(values := known_values(raw)) > 0
        and spans_like_a_count(float(values.min()), float(values.max()), n_rows, name)
        and numbers_the_rows(count_whole(values), n_rows)
    )


def nearly_all_differ(n_levels: int, n_known: int) -> bool:
    return n_levels >= max(0.95 * n_known, _LEAST_ROWS)


def starts_like_a_count(raw: RawColumn) -> bool:
    if raw.form != "numeric" or raw.unit in TIMES:
        return False
    head = raw.values[:_LEAST_ROWS]
    return len(set(head.tolist())) >= len(head) - 3 and bool(may_number_rows(head))


def known_values(raw: RawColumn) -> Array:
    return raw.values[raw.values == raw.values if raw.missing is None else ~raw.missing]


def spans_like_a_count(low: float, high: float, n_rows: int, name: str) -> bool:
    # Chance would repeat many values before it filled half of a range. Years fill theirs too.
    is_dense = high - low < 2 * n_rows and not _YEARS[0] <= low <= high <= _YEARS[1]
    return n_rows >= _LEAST_ROWS and bool(is_dense or _ID_NAME.search(name))


def count_whole(values: Array) -> int:
    """How many different values there are, or 0 unless they are all whole."""
    is_whole = len(values) and np.isfinite(values).all() and (values == np.round(values)).all()
    return 1 + int(np.count_nonzero(np.diff(np.sort(values)))) if is_whole else 0


def numbers_the_rows(n_different: int, n_rows: int) -> bool:
    """A few may be blank or repeated."""
    return n_different >= n_rows - max(1, n_rows // 50)


def identifier_notice(name: str) -> str:
    return (
        f"Column {name!r} looks like a row number or an ID, so the tree does not use it. To use "
        "it, give it a kind."
    )
