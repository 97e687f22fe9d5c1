"""What a column of text means: as a user, a model or the file says, or else as its cells show."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.files import dates
from skewtree.data.files.cells import Distinct, Grid, emptied, flags
from skewtree.data.files.levels import KnownLevels, new_levels
from skewtree.data.files.numbers import looks_like_codes
from skewtree.data.files.options import ReadOptions, kind_option
from skewtree.data.files.values import Dates, Numbers, Truths, Values
from skewtree.data.schema import Column, Kind, Level
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.errors import SkewtreeError

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0)?")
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


@dataclasses.dataclass
class WholeColumn:
    """Reads all of a column. It keeps its notices, so that columns can be read side by side."""

    name: str
    cells: Any
    rows: Array
    grid: Grid
    options: ReadOptions
    notices: list[str] = dataclasses.field(default_factory=list)

    def as_known(self, column: Column) -> Any:
        """As a model's column was read in training."""
        return series(self._read(reader_for(column, self.grid, self.options)))

    def as_declared(self, column: Column) -> Any:
        return self._as_levels(column.levels, False) if column.levels else self.as_kind(column.kind)

    def as_kind(self, kind: Any) -> Any:
        """With a type that carries the kind, the order of a list of levels, or what cells show."""
        if not isinstance(kind, str | None):
            return self._as_levels(kind, True)
        if kind in ("numeric", "date", "boolean"):
            return self.as_known(Column(self.name, cast(Kind, kind)))
        if kind == "ignore":
            return series(emptied(self.cells, [""]))
        if kind == "nominal":
            levels = new_levels(self.name, Distinct(self.cells), self.options)
            return _numbered(pd.Categorical(series(levels)))
        values = self._inferred()
        values = series(values if values.null_count < len(values) else values.cast(pa.float64()))
        if kind == "ordinal" and values.dtype.kind in "if":
            return pd.Categorical(values, ordered=True)
        return values

    def _as_levels(self, levels: Sequence[Level], ordered: bool) -> Any:
        reader = KnownLevels(self.name, levels, self.options, closed=True)
        return _numbered(reader.categories(self._read(reader), ordered))

    def _read(self, reader: Values | KnownLevels, values: Any = None) -> Any:
        values = reader.read(self.cells, self.rows) if values is None else values
        if notice := reader.settle():
            self.notices.append(notice)
        if isinstance(reader, Values) and reader.doubt:  # the first notation may not have won
            return reader.read(self.cells, self.rows)
        return values

    def _inferred(self) -> Any:
        name, cells, options = self.name, self.cells, self.options
        numbers = Numbers(name, options.decimal, self.grid.marks, options.na)
        if (values := numbers.plain(cells)) is not None and not looks_like_codes(cells, values):
            return values
        moments = Dates(name, options.date_order, options.na)
        if values is None and (values := moments.plain(cells)) is not None:
            return values

        found = Distinct(cells)
        words = emptied(found.words, numbers.missing)
        known, counts = flags(words.is_valid()), found.counts
        truths = flags(pc.is_in(pc.utf8_lower(words), pa.array(["true", "false"])))
        reader: Values = numbers
        if _mostly(truths, known, counts):
            reader = Truths(name, options.na)
        elif _mostly(flags(pc.match_substring_regex(words, dates.SHAPE)), known, counts):
            reader = moments
        reader.inferred = True
        readings = reader.readings(words)
        read = np.any([flags(each.is_valid()) for each in readings.values()], axis=0)
        if _mostly(read, known, counts) and not _words_belong(read, known, counts):
            values = reader.read_distinct(found, readings, self.rows)
            if reader is not numbers or not looks_like_codes(words, readings[reader.notations[0]]):
                return self._read(reader, values)
            self.notices.append(
                f"Column {name!r} has leading zeros or very long numbers, so it is read as codes. "
                f"For numbers, give {kind_option(name, 'numeric')}."
            )
        elif reader is moments or read.sum() > _FEW or _mostly(read, known, counts):
            other = found.first(known & ~read)[1][:60]
            self.notices.append(f"Column {name!r} is read as text, because of {other!r}.")
        else:
            _refuse_units(name, words, known, counts)
        return new_levels(name, found, options)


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
