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
        return len(levels_present(raw)) >= max(0.95 * np.count_nonzero(values >= 0), _LEAST_ROWS)
    if raw.form != "numeric" or len(set(values[:_LEAST_ROWS].tolist())) < _LEAST_ROWS:
        return False
    if not may_number_rows(values):
        return False
    # Chance would repeat a value long before it filled half of a range.
    dense = float(values.max()) - float(values.min()) < 2 * len(values)
    if not (dense or _ID_NAME.search(name)):
        return False
    return bool((values == np.round(values)).all() and np.diff(np.sort(values)).all())
