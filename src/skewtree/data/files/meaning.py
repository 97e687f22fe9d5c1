"""What a column of text means: as a user, a model or the file says, or else as its cells show."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.files import dates
from skewtree.data.files.cells import Grid, flags
from skewtree.data.files.levels import KnownLevels, new_levels
from skewtree.data.files.numbers import looks_like_codes
from skewtree.data.files.options import ReadOptions, kind_option
from skewtree.data.files.values import Dates, Numbers, Truths, Values, distinct, emptied
from skewtree.data.schema import Column
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.errors import SkewtreeError, notify

_WITH_UNIT = r"^-?\d[\d.,]* ?[^\d\s.,:/+-]{1,8}$"
#: With up to this many different numbers, a column that also has words may be a scale: 1, 2, more.
_FEW = 10


def series(values: Any) -> Any:
    """An Arrow column for pandas. Integers with gaps become floats only if that loses nothing."""
    if pa.types.is_integer(values.type) and values.null_count:
        low, high = pc.min_max(values).as_py().values()
        if low is not None and max(high, -low) > 2**53:
            wide = pd.Int64Dtype() if high < 2**63 else pd.UInt64Dtype()
            return values.to_pandas(types_mapper=lambda _: wide)
    if pa.types.is_boolean(values.type) and values.null_count:
        return values.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    return values.to_pandas(date_as_object=False)


def reader_for(column: Column, grid: Grid, options: ReadOptions) -> Values | KnownLevels:
    """What reads a column whose kind is known."""
    name = column.name
    if column.kind == "numeric":
        return Numbers(name, options.decimal, grid.marks, options.na)
    if column.kind == "date":
        return Dates(name, grid.date_orders.get(name, options.date_order), options.na)
    if column.kind == "boolean":
        return Truths(name, options.na)
    return KnownLevels(name, column.levels, options)


def remembered_column(
    column: Column, cells: Any, rows: Array, grid: Grid, options: ReadOptions
) -> Any:
    """A whole column, read as a model's was in training."""
    reader = reader_for(column, grid, options)
    return series(_settled(reader, reader.read(cells, rows), cells, rows))


def new_column(
    name: str,
    kind: str | Sequence[Any] | Column | None,
    cells: Any,
    rows: Array,
    grid: Grid,
    options: ReadOptions,
) -> Any:
    """A whole column, with a type that carries its kind: the user's, the declared one or none."""
    declared = kind.levels if isinstance(kind, Column) else ()
    kind = kind.kind if isinstance(kind, Column) else kind
    if declared or not isinstance(kind, str | None):
        reader = KnownLevels(name, declared or kind or (), options, closed=True)
        values = _settled(reader, reader.read(cells, rows), cells, rows)
        return reader.categories(values, ordered=not declared)
    if kind in ("numeric", "date", "boolean"):
        return remembered_column(Column(name, kind), cells, rows, grid, options)  # type: ignore[arg-type]
    if kind == "ignore":
        return series(emptied(cells, [""]))
    if kind == "nominal":
        return series(new_levels(name, *distinct(cells, ()), options)).astype("category")
    values = series(_inferred(name, cells, rows, grid, options))
    if kind == "ordinal" and values.dtype.kind in "if":
        return pd.Categorical(values, ordered=True)
    return values


def _settled(reader: Values | KnownLevels, values: Any, cells: Any, rows: Array) -> Any:
    """What was read, or a second reading if the first took the wrong one of two notations."""
    reader.settle()
    return reader.read(cells, rows) if isinstance(reader, Values) and reader.doubt else values


def _inferred(name: str, cells: Any, rows: Array, grid: Grid, options: ReadOptions) -> Any:
    numbers = Numbers(name, options.decimal, grid.marks, options.na)
    if (values := numbers.plain(cells)) is not None and not looks_like_codes(cells, values):
        return values if values.null_count < len(values) else values.cast(pa.float64())
    moments = Dates(name, options.date_order, options.na)
    if (values := moments.plain(cells)) is not None:
        return values

    written, places = distinct(cells, ())
    words = emptied(written, numbers.missing)
    known, counts = flags(words.is_valid()), np.bincount(places, minlength=len(words))
    if not known.any():
        levels = new_levels(name, written, places, options)
        return levels if levels.null_count < len(levels) else levels.cast(pa.float64())
    truths = flags(pc.is_in(pc.utf8_lower(words), pa.array(["true", "false"])))
    shaped = flags(pc.match_substring_regex(words, dates.SHAPE))
    reader: Values = numbers
    if _mostly(truths, known, counts):
        reader = Truths(name, options.na)
    elif _mostly(shaped, known, counts):
        reader = moments
    readings = reader.readings(words)
    read = np.any([flags(values.is_valid()) for values in readings.values()], axis=0)
    reader.inferred = True
    if _mostly(read, known, counts) and not _words_belong(read, known, counts):
        values = reader.read_distinct(words, readings, places, rows)
        if reader is not numbers or not looks_like_codes(words, readings[reader.notations[0]]):
            return _settled(reader, values, cells, rows)
        notify(
            f"Column {name!r} has leading zeros or very long numbers, so it is read as codes. "
            f"For numbers, give {kind_option(name, 'numeric')}."
        )
    elif reader is moments or read.sum() > _FEW or _mostly(read, known, counts):
        other = words[int((known & ~read).argmax())].as_py()
        notify(f"Column {name!r} is read as text, because of cells such as {other[:60]!r}.")
    else:
        _refuse_units(name, words, known, counts)
    return new_levels(name, written, places, options)


def _mostly(some: Flags, known: Flags, counts: Array) -> bool:
    """Whether `some` of the distinct cells make up most rows, or most of many different cells."""
    by_rows = 2 * counts[some].sum() > counts[known].sum()
    return bool(by_rows or (some.sum() > _FEW and 2 * some.sum() > known.sum()))


def _words_belong(read: Flags, known: Flags, counts: Array) -> bool:
    """Whether the words among values are too common to be slips: grades, or ticket numbers."""
    words = known & ~read
    common = counts[words].sum() > max(0.1 * counts[known].sum(), 2)
    return bool(common and (read.sum() <= _FEW or words.sum() > 2 * _FEW))


def _refuse_units(name: str, words: Any, known: Flags, counts: Array) -> None:
    measures = flags(pc.match_substring_regex(words, _WITH_UNIT))
    if measures.sum() > _FEW and _mostly(measures, known, counts):
        units = pc.replace_substring_regex(words.filter(measures), r"^[-\d., ]+", "")
        if len(pc.unique(units)) <= 3:
            raise SkewtreeError(
                f"Column {name!r} holds numbers with a unit, such as "
                f"{words[int(measures.argmax())].as_py()!r}. Take the unit out of the cells, or "
                f"read them as text with {kind_option(name, 'nominal')}."
            )
