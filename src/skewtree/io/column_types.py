"""Typing a column of text: as a user, a model or the file says, or else as its cells show."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from skewtree.data import text_dates
from skewtree.data.read_options import ReadOptions, kind_option
from skewtree.data.schema import EXACT_INTEGERS, TRUTHS, UNKNOWN_UNIT, Column, Level, Notation
from skewtree.data.text_cells import DecimalHints, DistinctCells, emptied, flags
from skewtree.data.text_levels import LevelReader, new_levels
from skewtree.data.text_numbers import looks_like_codes, measure_in
from skewtree.data.text_values import NumberReader, ValueReader, reader_of_values
from skewtree.runtime.arrays import Array, Flags

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0)?")
#: A code with a letter, such as the diagnosis V57 or the invoice C5363, among ones without.
_CODE = r"^(?:[A-Z]{1,3}-?\d[\w.]*|\d+[A-Z]{1,2})$"
#: With up to this many different numbers, a column that also has words may be a scale: 1, 2, more.
_FEW = 10


def series(values: Any) -> Any:
    """An Arrow column for pandas. Integers with gaps become floats only if that loses nothing."""
    if pa.types.is_integer(values.type) and values.null_count:
        low, high = pc.min_max(values).as_py().values()
        if low is not None and max(high, -low) > EXACT_INTEGERS:
            wide = pd.Int64Dtype() if high < 2**63 else pd.UInt64Dtype()
            return values.to_pandas(types_mapper=lambda _: wide)
    if pa.types.is_decimal(values.type):  # as Python objects, Dask would take them for text
        return values.to_pandas(types_mapper=pd.ArrowDtype)
    if pa.types.is_boolean(values.type) and values.null_count:
        return values.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    return values.to_pandas(date_as_object=False)


def without_missing(name: str, values: Any, na: list[str]) -> tuple[Any, Column]:
    """A typed column less the words or codes in `na`, and the record of that."""
    form = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    if pa.types.is_string(form) or pa.types.is_large_string(form):
        notation = Notation(tuple(sorted(na)), exact=True)
        return emptied(values.cast(pa.string()), na), Column(name, "nominal", notation=notation)
    is_date = pa.types.is_date(form) or pa.types.is_timestamp(form)
    column = Column(name, "date" if is_date else "numeric", unit=UNKNOWN_UNIT)
    if not (
        is_date
        or pa.types.is_integer(form)
        or pa.types.is_floating(form)
        or pa.types.is_decimal(form)
    ):
        return values, column
    reader = reader_of_values(
        column, ReadOptions(na=na), DecimalHints(".", stored=True), is_new=True
    )
    notation = Notation(tuple(sorted(na)), reader.codes())
    return reader.without_codes(values), replace(column, notation=notation)


def reader_for(
    column: Column, options: ReadOptions, marks: DecimalHints
) -> ValueReader | LevelReader:
    """The reader for a model's column."""
    if column.has_levels or column.kind == "ignore":
        return LevelReader(column, options)
    return reader_of_values(column, options, marks, is_new=False)


def reader_for_other(
    column: Column, cells: Any, options: ReadOptions, marks: DecimalHints
) -> ValueReader | LevelReader:
    """The reader for a column that a model does not use, from some of its first `cells`.

    One of the kind "ignore" is read as dates if those mostly are, and otherwise as text.
    """
    if column.kind == "ignore":
        found = DistinctCells(cells)
        reader = reader_of_values(replace(column, kind="date"), options, marks, is_new=True)
        words = emptied(found.words, reader.missing)
        shaped = flags(pc.match_substring_regex(words, text_dates.SHAPE))
        if _mostly(shaped, flags(words.is_valid()), found.counts):
            return reader
    if column.kind == "numeric":
        return reader_of_values(column, options, marks, is_new=True)
    return reader_for(column, options, marks)


@dataclasses.dataclass
class ColumnReader:
    """Reads all of a column. It keeps its notices, so that columns can be read side by side."""

    name: str
    cells: Any
    rows: Array
    marks: DecimalHints
    options: ReadOptions
    notices: list[str] = dataclasses.field(default_factory=list)
    #: Its unit and notation, once it has been read.
    written: Column | None = None

    def as_known(self, column: Column) -> Any:
        """As a model's column was read in training."""
        return series(self._read(reader_for(column, self.options, self.marks)))

    def as_declared(self, column: Column) -> Any:
        return self._as_levels(column.levels, False) if column.levels else self.as_kind(column.kind)

    def as_kind(self, kind: Any) -> Any:
        """The column as a kind, as ordered levels if `kind` lists them, or inferred for None."""
        if not isinstance(kind, str | None):
            return self._as_levels(kind, True)
        if kind in ("numeric", "date", "boolean"):
            return series(self._read(self._new_reader(kind)))
        if kind == "ignore":
            return series(emptied(self.cells, [""]))
        if kind == "nominal":
            return _numbered(pd.Categorical(series(self._as_text(DistinctCells(self.cells)))))
        values = self._inferred()
        values = series(values if values.null_count < len(values) else values.cast(pa.float64()))
        if kind == "ordinal" and values.dtype.kind in "if":
            return pd.Categorical(values, ordered=True)
        return values

    def _new_reader(self, kind: Any, unit: str = "") -> ValueReader:
        return reader_of_values(Column(self.name, kind, unit=unit), self.options, self.marks, True)

    def _as_levels(self, levels: Sequence[Level], ordered: bool) -> Any:
        reader = LevelReader(Column(self.name, "nominal", tuple(levels)), self.options, closed=True)
        return _numbered(reader.categories(self._read(reader), ordered))

    def _as_text(self, found: DistinctCells) -> Any:
        values, notation, notices = new_levels(self.name, found, self.options)
        self.written = Column(self.name, "nominal", notation=notation)
        self.notices += notices
        return values

    def _read(self, reader: ValueReader | LevelReader, values: Any = None) -> Any:
        values = reader.read(self.cells, self.rows) if values is None else values
        if notice := reader.settle():
            self.notices.append(notice)
        if isinstance(reader, ValueReader) and reader.doubt:  # the first notation may not have won
            values = reader.read(self.cells, self.rows)
        self.written = reader.written(values := reader.without_codes(values))
        return values

    def _inferred(self) -> Any:
        name, cells = self.name, self.cells
        reader = self._new_reader("numeric")
        if (values := reader.plain(cells)) is not None and not looks_like_codes(cells, values):
            return self._read(reader, values)
        moments = self._new_reader("date")
        if values is None and (values := moments.plain(cells)) is not None:
            return self._read(moments, values)

        found = DistinctCells(cells)
        words = emptied(found.words, reader.missing)
        known, counts, lower = flags(words.is_valid()), found.counts, pc.utf8_lower(words)
        if _mostly(flags(pc.is_in(lower, pa.array(["true", "false"]))), known, counts):
            reader = self._new_reader("boolean")
        elif _mostly(flags(pc.match_substring_regex(words, text_dates.SHAPE)), known, counts):
            reader = moments
        else:
            reader = self._new_reader("numeric", measure_in(words) if known.sum() > _FEW else "")
        readings = reader.readings(words)
        read = np.any([flags(each.is_valid()) for each in readings.values()], axis=0)
        others = words.filter(known & ~read)
        are_truths = pc.all(pc.is_in(lower.drop_null(), pa.array(list(TRUTHS)))).as_py()
        are_codes = (
            counts[known & ~read].sum() > 2
            and pc.all(pc.match_substring_regex(others, _CODE)).as_py()
        )
        belong = len(others) and (are_truths or are_codes or _words_belong(read, known, counts))
        if _mostly(read, known, counts) and not belong:
            values = reader.read_distinct(found, readings, self.rows)
            if not (isinstance(reader, NumberReader) and looks_like_codes(words, values)):
                return self._read(reader, values)
            self.notices.append(
                f"Column {name!r} has leading zeros or very long numbers, so it is read as codes. "
                f"For numbers, give {kind_option(name, 'numeric')}."
            )
        elif not are_truths and (
            reader is moments or read.sum() > _FEW or _mostly(read, known, counts)
        ):
            other = found.first(known & ~read)[1][:60]
            self.notices.append(f"Column {name!r} is read as text, because of {other!r}.")
        return self._as_text(found)


def _numbered(levels: pd.Categorical) -> pd.Categorical:
    """Levels that are plain whole numbers become integers, as they would be in a database."""
    names = levels.categories.tolist()
    if all(map(_WHOLE.fullmatch, names)):
        numbers = [int(name.removesuffix(".0")) for name in names]
        if len(set(numbers)) == len(numbers):
            return levels.rename_categories(numbers)
    return levels


def _mostly(some: Flags, known: Flags, counts: Array) -> bool:
    """Whether `some` of the distinct cells make up most rows, or most of many different cells."""
    by_rows = 2 * counts[some].sum() > counts[known].sum()
    return bool(by_rows or (some.sum() > _FEW and 2 * some.sum() > known.sum()))


def _words_belong(read: Flags, known: Flags, counts: Array) -> bool:
    """Whether the words among values are too common to be slips: grades, or ticket numbers."""
    words = known & ~read
    common = counts[words].sum() > max(0.1 * counts[known].sum(), 2)
    return bool(common and (read.sum() <= _FEW or words.sum() > 2 * _FEW))
