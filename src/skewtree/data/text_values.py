"""A column of text as numbers, times, dates or truth values, in one notation from top to bottom."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from skewtree.data import text_dates
from skewtree.data.read_options import ReadOptions, kind_option, option, skip_option
from skewtree.data.schema import TRUTHS, UNKNOWN_UNIT, Column, Notation
from skewtree.data.text_cells import DecimalHints, DistinctCells, cast_all, emptied, flags
from skewtree.data.text_numbers import NumberParts, measure, plain_numbers
from skewtree.data.units import TIMES, are_one_unit, seconds_in, unit_changed, unit_words
from skewtree.data.words import MISSING_VALUES
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError

#: Amounts in these are written with a decimal point.
_WITH_POINT = {"$", "US$", "£", "¥", "₹"}


class Unreadable(SkewtreeError):
    #: All the cells that are not of the column's kind.
    words: list[str]


class ValueReader:
    """Reads one column, some rows at a time, and drops each notation that fails on a cell.

    Until `settle` has been called, what `read` gives is final only if one notation is left.
    `column` is a model's, or if `is_new` just a name and a kind. `options` are the column's own.
    """

    wanted: ClassVar[str]

    def __init__(
        self, column: Column, options: ReadOptions, marks: DecimalHints, is_new: bool
    ) -> None:
        self.column, self.name, self.options = column, column.name, options
        self.marks, self.is_new, self.before = marks, is_new, column.notation or Notation()
        self.notations = list(self._notations())
        self.missing = MISSING_VALUES.union(options.na, self.before.na)
        self.na = set(options.na)
        #: A cell that the notations read differently.
        self.doubt: str | None = None

    def read(self, cells: Any, rows: Array) -> Any:
        if (values := self.plain(cells)) is not None:
            return values
        found = DistinctCells(cells)
        return self.read_distinct(found, self.readings(emptied(found.words, self.missing)), rows)

    def read_distinct(self, found: DistinctCells, readings: dict[str, Any], rows: Array) -> Any:
        words = self._emptied(found.words)
        known = flags(words.is_valid())
        failed = {name: known & flags(values.is_null()) for name, values in readings.items()}
        self.notations = [name for name in readings if not failed[name].any()]
        if not self.notations:
            raise self._unreadable(found, min(failed.values(), key=np.sum), rows)
        first, *others = (readings[name] for name in self.notations)
        for other in others:
            differ = known & (_comparable(first) != _comparable(other))
            if differ.any() and self.doubt is None:
                self.doubt = words[int(differ.argmax())].as_py()
        self._note(words.drop_null())
        return found.spread(first)

    def settle(self) -> str | None:
        """Choose among the notations that read every row, or ask the user to. Gives a notice."""
        return None

    def readings(self, words: Any) -> dict[str, Any]:
        """Distinct cells under each notation that is left, with null where it fails."""
        raise NotImplementedError

    def plain(self, cells: Any) -> Any | None:
        """A quick reading of a clean column."""
        return None

    def written(self, values: Any) -> Column:
        """The column with the unit and notation of the cells that gave these values."""
        notation = Notation(tuple(sorted(self.na - {""})), self.codes())
        return replace(self.column, notation=notation) if self.is_new else self.column

    def codes(self) -> tuple[float, ...]:
        """The missing-value markers that are valid numbers or dates, such as -999."""
        if not self.options.na:
            return self.before.codes
        found = self.readings(pa.array(self.options.na, pa.string()))[self.notations[0]]
        return tuple(sorted({*self.before.codes, *_encoded(found.drop_null()).to_pylist()}))

    def without_codes(self, values: Any) -> Any:
        if not (codes := self.codes()):
            return values
        return pc.if_else(pc.is_in(_encoded(values), pa.array(codes)), None, values)

    def _notations(self) -> Iterable[str]:
        return ["the only one"]

    def _emptied(self, cells: Any) -> Any:
        values = emptied(cells, self.missing)
        self.na.update(pc.unique(cells.filter(values.is_null())).drop_null().to_pylist())
        return values

    def _note(self, words: Any) -> None:
        """Keep what `settle` and `written` need to know about cells that have been read."""

    def _or_as_text(self) -> str:
        return (
            f", or read the column as text with {kind_option(self.name, 'nominal')}" * self.is_new
        )

    def _unreadable(self, found: DistinctCells, failed: Array, rows: Array) -> Unreadable:
        at, word = found.first(failed)
        error = Unreadable(
            f"Column {self.name!r} holds {self.wanted}, but row {rows[at]} has {word[:60]!r}, "
            "which is not one or is written in another way. Correct it, take it for missing with "
            f"{option('na', f'{self.name}={word}' if '=' in word else word)}, or leave the row out "
            f"with {skip_option(rows[at])}{self._or_as_text()}."
        )
        error.words = found.words.filter(failed).to_pylist()
        return error


def _comparable(values: Any) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def _encoded(values: Any) -> Any:
    """Numbers, or dates as microseconds, as floats."""
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    elif pa.types.is_decimal(values.type):
        values = values.cast(pa.string())
    return values.cast(pa.float64(), safe=False)


def _truths(words: Any) -> Any:
    spelled = pc.replace_substring_regex(pc.utf8_lower(words), r"^([01])\.0$", r"\1")
    return pa.array(list(TRUTHS.values())).take(pc.index_in(spelled, pa.array(list(TRUTHS))))


class BooleanReader(ValueReader):
    wanted = "truth values"

    def readings(self, words: Any) -> dict[str, Any]:
        return {self.notations[0]: _truths(words)}

    def codes(self) -> tuple[float, ...]:
        return ()


class TimeReader(ValueReader):
    """For a model's durations or times of day. Typed numbers, or `same_unit` ones, are seconds."""

    wanted = "times such as 20:03"

    def readings(self, words: Any) -> dict[str, Any]:
        seconds = pa.array([word and seconds_in(word) for word in words.to_pylist()], pa.float64())
        if (bare := NumberParts(words).values(self.marks.shown or ".")).null_count < len(bare):
            if not (self.marks.stored or self.options.same_unit):
                cure = f"If they are seconds, give {option('same_unit', self.name)}."
                raise unit_changed(self.column, "", cure)
            seconds = pc.coalesce(seconds, bare.cast(pa.float64()))
        whole = pc.round(pc.multiply(seconds, 1e6)).cast(pa.int64())
        return {self.notations[0]: whole.cast(pa.duration("us"))}

    def codes(self) -> tuple[float, ...]:
        return ()


class NumberReader(ValueReader):
    wanted = "numbers"

    def __init__(
        self, column: Column, options: ReadOptions, marks: DecimalHints, is_new: bool
    ) -> None:
        super().__init__(column, options, marks, is_new)
        self._units: set[str] = set()
        self._symbols: set[str] = set()
        #: Whether some cells end in a 0 after their mark, and whether some have no mark.
        self._padded = self._unmarked = False

    def _notations(self) -> Iterable[str]:
        return (self.marks.stored and self.marks.shown) or self.options.decimal or ".,"

    def plain(self, cells: Any) -> Any | None:
        if (values := plain_numbers(cells)) is None and len(cells):
            if plain_numbers(emptied(cells[:64], self.missing)) is None:
                return None
            values = plain_numbers(cells := self._emptied(cells))
        if values is None or values.null_count == len(values):
            return values
        if pa.types.is_floating(values.type):
            if "." not in self.notations or not any(map(_shows_a_point, (cells[:64], cells))):
                return None
            self.notations = ["."]
        if self.without_codes(values).null_count < len(values):
            self._units.add("")
        return values

    def readings(self, words: Any) -> dict[str, Any]:
        if self.before.binary:
            words = pc.coalesce(_truths(words).cast(pa.int8()).cast(pa.string()), words)
        self._parts = NumberParts(words, measure(self.column.unit))
        return {mark: self._parts.values(mark) for mark in self.notations}

    def _note(self, words: Any) -> None:
        self._units.update(pc.unique(self._parts.units.drop_null()).to_pylist())
        self._padded |= flags(pc.match_substring_regex(words, r"[.,]\d\d0")).any().item()
        self._unmarked |= (
            flags(pc.match_substring_regex(words, r"^[^.,]*[1-9][^.,]*$")).any().item()
        )
        if self.is_new:
            symbols = pc.unique(pc.replace_substring_regex(words, r"\d+", ""))
            self._symbols.update("".join(symbols.to_pylist()))

    def settle(self) -> str | None:
        cure = f"If they mean the same, give {option('same_unit', self.name)}"
        if not self.options.same_unit and not are_one_unit(self._units):
            mixed = " and ".join(map(unit_words, sorted(self._units)))
            raise SkewtreeError(f"Column {self.name!r} mixes {mixed}. {cure}{self._or_as_text()}.")
        if not (self.is_new or are_one_unit([self.column.unit, self._unit])):
            raise unit_changed(self.column, self._unit, f"{cure}. Then 12% is taken as 0.12.")
        if len(self.notations) > 1 and self.doubt:
            if not (mark := self._likely_mark(self.doubt)):
                raise SkewtreeError(
                    f"Column {self.name!r} has numbers such as {self.doubt!r}, whose mark could "
                    "set off decimals or thousands. Name the decimal mark with "
                    f"{option('decimal', '.')} or {option('decimal', ',')}."
                )
            self.notations = [mark]
        return None

    @property
    def _unit(self) -> str:
        is_open = self.options.same_unit or (self.marks.stored and not self.is_new)
        return UNKNOWN_UNIT if is_open or not self._units else max(self._units)

    def _likely_mark(self, doubt: str) -> str | None:
        """The decimal mark for an ambiguous cell: as in training, or else as the file suggests."""
        if self.column.notation:
            is_fraction = self.before.decimal is not None and self.before.decimal in doubt
            return None if self.before.whole and is_fraction else self.before.decimal
        if self.marks.shown:
            return self.marks.shown
        if "," in doubt:
            return "." if self._units & _WITH_POINT else None
        # Whoever writes 7.670 for 7.67 also writes 950.000, and not 950.
        is_odd = (self._padded and self._unmarked) or self._units - _WITH_POINT - {"", "%"}
        return None if self.marks.points_group or is_odd else "."

    def written(self, values: Any) -> Column:
        column = replace(super().written(values), unit=self._unit)
        if not self.is_new or column.notation is None or values.null_count == len(values):
            return column
        sure = self.notations[0] if len(self.notations) == 1 and not self.marks.stored else None
        is_bare = self._symbols <= {"-", "."} and sure != ","
        notation = replace(
            column.notation,
            decimal=sure or self.marks.shown,
            symbols="" if is_bare else "".join(sorted(self._symbols)),
            whole=pa.types.is_integer(values.type),
            binary=all(
                set(pc.unique(v).to_pylist()) <= {0, 1, None} for v in (values[:64], values)
            ),
        )
        if column.unit == "%" and math.isfinite(largest := max(pc.max(pc.abs(values)).as_py(), 1)):
            notation = replace(notation, largest=10.0 ** math.ceil(math.log10(largest)))
        return replace(column, notation=notation)


def _shows_a_point(cells: Any) -> bool:
    """Whether a bare number has a point that cannot set off thousands."""
    marked = cells.filter(pc.match_substring(cells, "."))
    return not flags(pc.match_substring_regex(marked, r"^[-+]?[1-9]\d{0,2}\.\d{3}$")).all()


class DateReader(ValueReader):
    wanted = "dates"

    def __init__(
        self, column: Column, options: ReadOptions, marks: DecimalHints, is_new: bool
    ) -> None:
        super().__init__(column, options, marks, is_new)
        self._zones: set[bool] = set()
        self._shapes: set[str] = set()
        self._has_short_years = False
        self._first_year = options.first_year or self.before.first_year

    def _notations(self) -> Iterable[str]:
        return ("ymd", order) if (order := self.options.date_order) else text_dates.ORDERS

    def plain(self, cells: Any) -> Any | None:
        values = cast_all(cells, pa.timestamp("us")) if "ymd" in self.notations else None
        if values is not None and values.null_count < len(values):
            self.notations = ["ymd"]
            self._zones.add(False)
        return values

    def read_distinct(self, found: DistinctCells, readings: dict[str, Any], rows: Array) -> Any:
        values = super().read_distinct(found, readings, rows)
        return values.cast(pa.timestamp(values.type.unit, "UTC")) if True in self._zones else values

    def readings(self, words: Any) -> dict[str, Any]:
        if years := pc.unique(text_dates.short_years(words)).drop_null().to_pylist():
            if self._first_year is None:
                usual = text_dates.USUAL_FIRST_YEAR
                self._first_year = text_dates.first_year_for(years) if self.is_new else usual
            words, self._has_short_years = text_dates.with_century(words, self._first_year), True
        return {order: text_dates.dates_in_order(words, order) for order in self.notations}

    def _note(self, words: Any) -> None:
        self._zones.update(pc.unique(text_dates.zoned(words)).to_pylist())
        self._shapes.update(text_dates.shapes(words) if self.is_new else ())

    def settle(self) -> str | None:
        if len(self._zones) > 1:
            raise SkewtreeError(
                f"Column {self.name!r} mixes dates with and without a time zone. "
                f"Write them all in one way{self._or_as_text()}."
            )
        if len(self.notations) > 1 and self.doubt:
            if self.before.date_order is None:
                raise SkewtreeError(
                    f"Column {self.name!r} has dates such as {self.doubt!r}, which could have the "
                    f"day or the month first. Give {option('date_order', 'dmy')} or "
                    f"{option('date_order', 'mdy')}."
                )
            self.notations = [self.before.date_order]
        if self._has_short_years and not (self.options.first_year or self.before.first_year):
            first = self._first_year or 0
            return (
                f"The two-digit years in column {self.name!r} are read as {first} to {first + 99}. "
                f"For others, give for example {option('first_year', 1920)}."
            )
        return None

    def written(self, values: Any) -> Column:
        column = super().written(values)
        if not self.is_new or column.notation is None or values.null_count == len(values):
            return column
        sure = self.notations[0] if self.notations in (["dmy"], ["mdy"]) else None
        years = pc.year(pc.unique(values.cast(pa.date32(), safe=False)).drop_null())
        middle, (low, high) = (
            int(pc.approximate_median(years).as_py()),
            pc.min_max(years).as_py().values(),
        )
        around = min(max(middle - 50, high - 99), low) if high - low < 100 else middle - 50
        notation = replace(
            column.notation,
            date_order=sure or self.options.date_order,
            first_year=self._first_year or min(max(around, 1000), 9899),
            date_shapes=tuple(sorted(self._shapes)),
        )
        return replace(column, notation=notation)


def reader_of_values(
    column: Column, options: ReadOptions, marks: DecimalHints, is_new: bool
) -> ValueReader:
    kind = (
        TimeReader
        if column.unit in TIMES
        else {"date": DateReader, "boolean": BooleanReader}.get(column.kind)
    )
    return (kind or NumberReader)(column, options, marks, is_new)
