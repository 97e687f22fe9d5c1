"""Inferring a column's kind and levels, and whether it is an ID."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np

from skewtree.data.conversion import (
    convert,
    has_zone,
    levels_present,
)
from skewtree.data.schema import UNKNOWN_UNIT, Column, Kind, Level, check_levels, spelling
from skewtree.data.sources import RawColumn
from skewtree.data.units import TIMES, time_unit
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.errors import SkewtreeError, listing, rows_named

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
#: With fewer rows, real measurements are often all different and close together.
_LEAST_ROWS = 30
_YEARS = (1700, 2200)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|row|rownum|rowid)$|^id[\W_]|^unnamed: \d+$|^$)|[a-z]I[dD]$"
)


def wants_levels(kind: object) -> bool:
    """Whether a column of this given kind must reach `column_for` through `as_levels`."""
    return isinstance(kind, str) and kind in ("nominal", "ordinal")


def implied_by_text(raw: RawColumn) -> tuple[Kind, str] | None:
    """The kind and unit of plain text that holds nothing but ISO dates, or nothing but times."""
    if raw.form != "levels" or raw.categorical or raw.ordered:
        return None
    if not any(isinstance(each, str) and each[:2].strip("-:").isdigit() for each in raw.levels[:8]):
        return None
    levels = levels_present(raw)
    if unit := time_unit(levels):
        return "numeric", unit
    if levels and all(isinstance(each, str) and _ISO_DATE.fullmatch(each) for each in levels):
        with suppress(SkewtreeError):  # such as 2024-13-01, or zones on only some
            convert(raw, Column("", "date", zoned=_is_zoned(raw)))
            return "date", ""
    return None


def column_for(raw: RawColumn, name: str, kind: str | Sequence[Level] | None) -> Column:
    """A column's meaning: the given `kind`, or the one that its type or its text implies."""
    unit = "" if raw.unit == UNKNOWN_UNIT else raw.unit
    if kind in (None, "numeric") and (implied := implied_by_text(raw)):
        kind, unit = kind or implied[0], implied[1]
    if kind is None:
        kind = raw.form if raw.form != "levels" else "ordinal" if raw.ordered else "nominal"
        if kind == "nominal":
            _refuse_stray_text(raw, name)
    if not isinstance(kind, str):
        return Column(name, "ordinal", _checked_levels(list(kind), name), notation=raw.notation)
    levels = _levels(raw, name, kind == "ordinal") if wants_levels(kind) else ()
    zoned, unit = kind == "date" and _is_zoned(raw), unit if kind == "numeric" else ""
    return Column(name, cast(Kind, kind), levels, zoned, unit, notation=raw.notation)


def _is_zoned(raw: RawColumn) -> bool:
    import pandas as pd

    return raw.zoned or bool(
        has_zone(pd.Series(levels_present(raw)[:1] if raw.levels else [], dtype=str)).any()
    )


def _refuse_stray_text(raw: RawColumn, name: str) -> None:
    is_text = [isinstance(level, str) for level in raw.levels]
    if any(is_text) and not all(is_text):
        rows = np.flatnonzero(np.array([*is_text, False])[raw.values])
        raise SkewtreeError(
            f"Column {name!r} mixes numbers with text, such as "
            f"{raw.levels[is_text.index(True)]!r}, in {rows_named(rows)}. Correct those cells, or "
            "give the column the kind 'nominal'."
        )


def _levels(raw: RawColumn, name: str, ordinal: bool) -> tuple[Level, ...]:
    if ordinal and raw.ordered:
        return _checked_levels(list(raw.levels), name)
    levels = levels_present(raw)
    check_levels(len(levels), name)
    if not any(isinstance(level, str) for level in levels):
        return _checked_levels(sorted(levels), name)
    if ordinal:
        raise SkewtreeError(
            f"Column {name!r} is text, so 'ordinal' does not say how it is ordered. "
            f"List its levels in order instead: {listing(sorted(map(str, levels)))}."
        )
    return tuple(sorted({spelling(level) for level in levels}))


def _checked_levels(levels: list[Any], name: str) -> tuple[Level, ...]:
    plain = [level.item() if isinstance(level, np.generic) else level for level in levels]
    if len(set(map(spelling, plain))) < len(plain):
        raise SkewtreeError(f"The levels of column {name!r} repeat: {listing(plain)}.")
    if all(isinstance(level, int | float) and abs(level) < 2**63 for level in plain):
        return tuple(map(_whole_if_possible, plain))
    return tuple(map(spelling, plain))


def _whole_if_possible(level: float) -> Level:
    return int(level) if isinstance(level, float) and level.is_integer() else level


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
    """Whether there is a different value in each row, but for a few blank or repeated ones."""
    return n_different >= n_rows - max(1, n_rows // 50)


def identifier_notice(name: str) -> str:
    return (
        f"Column {name!r} looks like a row number or an ID, so the tree does not use it. To use "
        "it, give it a kind."
    )
