"""One raw column to float64, under the meaning that the schema gives it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from skewtree.data.schema import EXACT_INTEGERS, TRUTHS, UNSEEN, Column, spelling
from skewtree.data.sources import RawColumn, open_vector
from skewtree.data.units import TIMES, unit_words
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing, rows_named


def convert(raw: RawColumn, column: Column) -> Floats:
    if column.has_levels:
        return _level_codes(as_levels(raw), column)
    if raw.form == "levels":
        return _parsed(raw, column)
    values = _microseconds(raw.values) if raw.form == "date" else _floats(raw)
    if column.notation and column.notation.codes:
        values = np.where(np.isin(values, column.notation.codes), np.nan, values)
    if (raw.form == "date") != (column.kind == "date"):
        refuse_rows(~np.isnan(values), raw, column)
    elif raw.zoned != column.zoned and not np.isnan(values).all():
        raise _zone_mismatch(column)
    elif column.kind == "boolean" and raw.form != "boolean":
        refuse_rows((values != 0) & (values != 1) & ~np.isnan(values), raw, column)
    return values


def may_merge(raw: RawColumn, values: Floats) -> bool:
    """Whether integers or timestamps are too fine for their floats to be sure to differ."""
    if raw.form == "levels" or raw.values.dtype.kind not in "iuM" or raw.values.itemsize < 8:
        return False
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    nanoseconds = raw.values.dtype == "M8[ns]" and (raw.values.view(np.int64) % 1000).any()
    return bool(largest >= EXACT_INTEGERS or nanoseconds)


def check_nothing_merged(raw: RawColumn, values: Floats, name: str) -> None:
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


def as_levels(raw: RawColumn) -> RawColumn:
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
    return RawColumn("levels", codes, levels=levels, notation=raw.notation)


def levels_present(raw: RawColumn) -> list[Any]:
    seen = np.zeros(len(raw.levels) + 1, dtype=bool)
    seen[raw.values.astype(np.intp, copy=False)] = True  # which is quicker than NumPy's own cast
    return [level for level, found in zip(raw.levels, seen.tolist(), strict=False) if found]


def _floats(raw: RawColumn) -> Floats:
    values = np.require(raw.values, np.float64, "A")
    return values if raw.missing is None else np.where(raw.missing, np.nan, values)


def _microseconds(dates: Array) -> Floats:
    whole = dates.astype("M8[us]")
    values = whole.view(np.int64).astype(np.float64)
    if dates.dtype == "M8[ns]":
        values += dates.view(np.int64) % 1000 / 1000
    values[np.isnat(whole)] = np.nan
    return values


def _looked_up(raw: RawColumn, by_level: Sequence[float]) -> Floats:
    return np.array([*by_level, np.nan]).take(raw.values)


def _spellings(levels: Sequence[Any]) -> Iterable[str]:
    return levels if set(map(type, levels)) == {str} else map(spelling, levels)


def level_finder(column: Column) -> Callable[[Any], int | None]:
    """A function from another spelling to its level: TRUE for yes, 7 for 007, or 1.0 for 1."""

    @cache
    def positions() -> tuple[dict[bool, int], dict[Any, int]]:
        numbers = {level: i for i, level in enumerate(column.levels) if not isinstance(level, str)}
        only_one = {bool(level): i for level, i in numbers.items() if set(numbers) <= {0, 1}}
        return column.truth_levels or only_one, numbers or column.numbered_levels

    def find(level: Any) -> int | None:
        (truths, numbers), word = positions(), spelling(level).strip().lower()
        if truths and (truth := TRUTHS.get(word.removesuffix(".0"))) is not None:
            return truths.get(truth)
        is_whole = word.isascii() and word.isdigit() and len(word) < 20
        return numbers.get(int(word) if is_whole else number_in(word))

    return find


def respelled(raw: RawColumn, column: Column) -> RawColumn:
    """Levels as a model's column spells them. Its words for missing become missing values."""
    known, find = set(_spellings(column.levels)), level_finder(column)
    if known.issuperset(_spellings(raw.levels)):
        return raw
    as_in_a_file = None
    if column.notation:
        from skewtree.data.read_options import ReadOptions
        from skewtree.data.text_levels import LevelReader

        as_in_a_file = LevelReader(column, ReadOptions()).level

    def own(level: Any) -> Any:
        if spelling(level) in known:
            return level
        if as_in_a_file and isinstance(level, str):
            return as_in_a_file(level.strip())
        if as_in_a_file and as_in_a_file(spelling(level)) is None:
            return None
        return level if (position := find(level)) is None else column.levels[position]

    levels = list(map(own, raw.levels))
    codes = np.array([*(-1 if level is None else i for i, level in enumerate(levels)), -1])
    return raw._replace(values=codes[raw.values], levels=["" if v is None else v for v in levels])


def _level_codes(raw: RawColumn, column: Column) -> Floats:
    position: dict[object, float] = dict(zip(_spellings(column.levels), count(), strict=False))
    codes = [position.get(level, UNSEEN) for level in _spellings(raw.levels)]
    if UNSEEN in codes:
        raw = respelled(raw, column)
        codes = [position.get(level, UNSEEN) for level in _spellings(raw.levels)]
    return _looked_up(raw, codes)


def number_in(level: object) -> float | None:
    try:
        return float(level)  # type: ignore[arg-type]
    except ValueError:
        return None


def _parsed(raw: RawColumn, column: Column) -> Floats:
    """Text in a column of numbers, times, booleans or dates is read as it would be in a file."""
    import pyarrow as pa

    from skewtree.data.read_options import ReadOptions
    from skewtree.data.text_cells import DecimalHints
    from skewtree.data.text_values import Unreadable, reader_of_values

    present = set(levels_present(raw))
    words = [level if isinstance(level, str) and level in present else None for level in raw.levels]
    cells, rows = pa.chunked_array([pa.array(words, pa.string())]), np.arange(len(words))
    reader = reader_of_values(column, ReadOptions(), DecimalHints(), is_new=False)
    try:
        values = reader.read(cells, rows)
    except Unreadable as error:
        failed = set(error.words)
        wrong = [word is not None and word.strip() in failed for word in words]
        refuse_rows(np.array([*wrong, False])[raw.values], raw, column)
        raise
    reader.settle()
    read = open_vector(reader.read(cells, rows) if reader.doubt else values, column.name)
    by_level = convert(read, column).tolist()
    for i, level in enumerate(raw.levels):
        if not isinstance(level, str) and level in present:
            by_level[i] = convert(open_vector([level], column.name), column)[0]
    return _looked_up(raw, by_level)


def has_zone(text: Any) -> Any:
    """Which ISO dates in a pandas series end in a time zone."""
    return text.str.contains(r"[T ]\d.*(?:Z|[+-]\d\d(?::?\d\d)?)\s*$")


def _zone_mismatch(column: Column) -> SkewtreeError:
    wanted = "with" if column.zoned else "without"
    return SkewtreeError(
        f"Column {column.name!r} must hold dates {wanted} a time zone, as in training. "
        "Convert them, so that the same instant is meant."
    )


def refuse_rows(wrong: Array, raw: RawColumn, column: Column) -> None:
    if wrong.any():
        rows = np.flatnonzero(wrong)
        first = raw.values[rows[0]]
        example = raw.levels[first] if raw.form == "levels" else first
        kinds = {"numeric": "numbers", "boolean": "true or false", "date": "dates"}
        wanted = kinds.get(column.kind) or f"levels such as {listing(column.levels[:3])}"
        wanted = unit_words(column.unit) if column.unit in TIMES else wanted
        raise SkewtreeError(
            f"Column {column.name!r} must hold {wanted}, but has other values, such as "
            f"'{example}', in {rows_named(rows)}. Correct them or leave them empty."
        )
