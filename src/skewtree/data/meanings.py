"""A column's kind and levels: as the user gives them, or as its values imply."""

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
from skewtree.data.limits import check_levels
from skewtree.data.schema import UNKNOWN_UNIT, Column, Kind, Level, spelling
from skewtree.data.sources import RawColumn
from skewtree.data.units import time_unit
from skewtree.runtime.errors import SkewtreeError, listing, rows_named

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")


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
