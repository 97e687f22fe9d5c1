"""Columns that name rows rather than describe them."""

import re

import numpy as np

from skewtree.data.conversion import levels_present
from skewtree.data.sources import Raw
from skewtree.runtime.arrays import Array, Flags

#: With fewer rows, real measurements are often all different and close together.
_LEAST_ROWS = 30
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|row|rownum|rowid)$|^id[\W_]|^unnamed: \d+$|^$)|[a-z]I[dD]$"
)


def may_number_rows(head: Array) -> Flags:
    """A quick screen, on the first rows of a matrix: which columns hold only whole numbers."""
    return np.asarray((head[:_LEAST_ROWS] == np.round(head[:_LEAST_ROWS])).all(axis=0))


def is_identifier(raw: Raw, name: str) -> bool:
    """Text that nearly never repeats, or whole numbers that never do and look like a count."""
    values = raw.values
    if len(values) < _LEAST_ROWS:
        return False
    if raw.form == "levels":
        if raw.ordered or len(raw.levels) < _LEAST_ROWS:
            return False
        return nearly_all_differ(len(levels_present(raw)), int(np.count_nonzero(values >= 0)))
    return (
        starts_like_a_count(raw)
        and spans_like_a_count(float(values.min()), float(values.max()), len(values), name)
        and whole_and_different(values)
    )


def nearly_all_differ(n_levels: int, n_known: int) -> bool:
    return n_levels >= max(0.95 * n_known, _LEAST_ROWS)


def starts_like_a_count(raw: Raw) -> bool:
    head = raw.values[:_LEAST_ROWS]
    differ = raw.form == "numeric" and len(set(head.tolist())) == len(head)
    return differ and bool(may_number_rows(head))


def spans_like_a_count(low: float, high: float, n_rows: int, name: str) -> bool:
    # Chance would repeat a value long before it filled half of a range.
    return n_rows >= _LEAST_ROWS and bool(high - low < 2 * n_rows or _ID_NAME.search(name))


def whole_and_different(values: Array) -> bool:
    return bool((values == np.round(values)).all() and np.diff(np.sort(values)).all())


def identifier_notice(name: str) -> str:
    return (
        f"Column {name!r} looks like a row number or an ID, so the tree does not use it. To use "
        "it, give it a kind."
    )
