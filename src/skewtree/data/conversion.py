"""One raw column to float64, under the meaning that the schema gives it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from skewtree.data.schema import UNSEEN, Column, spelling
from skewtree.data.sources import Raw
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, rows_named

TRUTH = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
_EXACT_INTEGERS = 2.0**53


def convert(raw: Raw, column: Column) -> Floats:
    if column.has_levels:
        return _level_codes(as_levels(raw), column)
    if raw.form == "levels":
        return _parsed(raw, column)
    values = _microseconds(raw.values) if raw.form == "date" else _floats(raw)
    if (raw.form == "date") != (column.kind == "date"):
        _refuse_rows(~np.isnan(values), raw, column)
    elif raw.zoned != column.zoned and not np.isnan(values).all():
        raise _zone_mismatch(column)
    elif column.kind == "boolean" and raw.form != "boolean":
        _refuse_rows((values != 0) & (values != 1) & ~np.isnan(values), raw, column)
    return values


def may_merge(raw: Raw, values: Floats) -> bool:
    """Whether integers or timestamps are too fine for their floats to be sure to differ."""
    if raw.form == "levels" or raw.values.dtype.kind not in "iuM" or raw.values.itemsize < 8:
        return False
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    nanoseconds = raw.values.dtype == "M8[ns]" and (raw.values.view(np.int64) % 1000).any()
    return bool(largest >= _EXACT_INTEGERS or nanoseconds)


def check_nothing_merged(raw: Raw, values: Floats, name: str) -> None:
    """Refuse integers or timestamps that differ but have become the same float."""
    if not may_merge(raw, values):
        return
    known = ~np.isnan(values)
    if len(np.unique(values[known])) < len(np.unique(raw.values[known])):
        cure = "Round them to microseconds" if raw.form == "date" else "Subtract an offset"
        raise SkewtreeError(
            f"Column {name!r} has values that differ by less than a 64-bit float can hold. "
            f"{cure}, or give the column the kind 'nominal' or 'ignore'."
        )


def as_levels(raw: Raw) -> Raw:
    """Any column as positions in a list of its distinct values."""
    if raw.form == "levels":
        return raw
    import pandas as pd

    codes, found = pd.factorize(raw.values, size_hint=64)
    if raw.missing is not None:
        codes[raw.missing] = -1
    if raw.form == "date":
        levels = [str(pd.Timestamp(value)).removesuffix(" 00:00:00") for value in found]
    else:
        levels = (found.astype(bool) if raw.form == "boolean" else found).tolist()
    return Raw("levels", codes, levels=levels)


def levels_present(raw: Raw) -> list[Any]:
    seen = np.zeros(len(raw.levels) + 1, dtype=bool)
    seen[raw.values] = True
    return [level for level, found in zip(raw.levels, seen.tolist(), strict=False) if found]


def _floats(raw: Raw) -> Floats:
    values = np.require(raw.values, np.float64, "A")
    return values if raw.missing is None else np.where(raw.missing, np.nan, values)


def _microseconds(dates: Array) -> Floats:
    whole = dates.astype("M8[us]")
    values = whole.view(np.int64).astype(np.float64)
    if dates.dtype == "M8[ns]":
        values += dates.view(np.int64) % 1000 / 1000
    values[np.isnat(whole)] = np.nan
    return values


def _looked_up(raw: Raw, by_level: Sequence[float]) -> Floats:
    return np.array([*by_level, np.nan]).take(raw.values)


def _spellings(levels: Sequence[Any]) -> Iterable[str]:
    return levels if set(map(type, levels)) == {str} else map(spelling, levels)


def _level_codes(raw: Raw, column: Column) -> Floats:
    position: dict[object, float] = dict(zip(_spellings(column.levels), count(), strict=False))
    codes = [position.get(level, UNSEEN) for level in _spellings(raw.levels)]
    if column.levels and not isinstance(column.levels[0], str):  # so that "1.0" finds level 1
        read = _truth if isinstance(column.levels[0], bool) else _number
        position = {level: float(code) for code, level in enumerate(column.levels)}
        codes = [
            position.get(read(level), UNSEEN) if code == UNSEEN else code
            for level, code in zip(raw.levels, codes, strict=True)
        ]
    return _looked_up(raw, codes)


def _number(level: object) -> float | None:
    try:
        return float(level)  # type: ignore[arg-type]
    except ValueError:
        return None


def _truth(level: object) -> float | None:
    return TRUTH.get(spelling(level).strip().lower())


def _parsed(raw: Raw, column: Column) -> Floats:
    """Text in a column of numbers, booleans or ISO dates."""
    read: Callable[[object], float | None] = _truth if column.kind == "boolean" else _number
    values = _iso_dates(raw, column) if column.kind == "date" else [read(v) for v in raw.levels]
    _refuse_rows(np.array([value is None for value in values] + [False])[raw.values], raw, column)
    return _looked_up(raw, [np.nan if value is None else value for value in values])


def _iso_dates(raw: Raw, column: Column) -> list[float | None]:
    import pandas as pd

    text = pd.Series(raw.levels, dtype=str)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if (has_zone(text) != column.zoned)[dates.notna()].any():
        raise _zone_mismatch(column)
    values = _microseconds(dates.dt.tz_convert(None).to_numpy())
    return [None if value != value else value for value in values.tolist()]


def has_zone(text: Any) -> Any:
    """Which ISO dates in a pandas series end in a time zone."""
    return text.str.contains(r"[T ]\d.*(?:Z|[+-]\d\d(?::?\d\d)?)\s*$")


def _zone_mismatch(column: Column) -> SkewtreeError:
    wanted = "with" if column.zoned else "without"
    return SkewtreeError(
        f"Column {column.name!r} must hold dates {wanted} a time zone, as in training. "
        "Convert them, so that the same instant is meant."
    )


def _refuse_rows(wrong: Array, raw: Raw, column: Column) -> None:
    if wrong.any():
        rows = np.flatnonzero(wrong)
        first = raw.values[rows[0]]
        example = raw.levels[first] if raw.form == "levels" else first
        wanted = {"numeric": "numbers", "boolean": "true or false", "date": "dates"}[column.kind]
        raise SkewtreeError(
            f"Column {column.name!r} must hold {wanted}, but has other values, such as "
            f"'{example}', in {rows_named(rows)}. Correct them or leave them empty."
        )
