"""A column of text as numbers, dates or truth values, under one notation from top to bottom."""

from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.conversion import TRUTH
from skewtree.data.files import dates
from skewtree.data.files.cells import Distinct, Marks, cast_all, emptied, flags
from skewtree.data.files.numbers import Dressed, plain_numbers
from skewtree.data.files.options import kind_option, option
from skewtree.data.files.words import MISSING_VALUES
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError


class Values:
    """Reads one column, some rows at a time, and drops each notation that fails on a cell.

    Until `settle` has been called, what `read` gives holds only if one notation is left.
    """

    wanted: ClassVar[str]

    def __init__(self, name: str, notations: Collection[str], na: Collection[str]) -> None:
        self.name = name
        self.notations = list(notations)
        self.missing = MISSING_VALUES.union(na)
        #: A cell that the notations read differently.
        self.doubt: str | None = None
        #: Whether the user can give the column another kind.
        self.inferred = False

    def read(self, cells: Any, rows: Array) -> Any:
        if (values := self.plain(cells)) is not None:
            return values
        found = Distinct(cells)
        return self.read_distinct(found, self.readings(emptied(found.words, self.missing)), rows)

    def read_distinct(self, found: Distinct, readings: dict[str, Any], rows: Array) -> Any:
        words = emptied(found.words, self.missing)
        known = flags(words.is_valid())
        failed = {name: known & flags(values.is_null()) for name, values in readings.items()}
        self.notations = [name for name in readings if not failed[name].any()]
        if not self.notations:
            at, word = found.first(min(failed.values(), key=np.sum))
            raise self._unreadable(word, rows[at])
        first, *others = (readings[name] for name in self.notations)
        for other in others:
            differ = known & (_comparable(first) != _comparable(other))
            if differ.any() and self.doubt is None:
                self.doubt = words[int(differ.argmax())].as_py()
        self._note(words)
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

    def _note(self, words: Any) -> None:
        """Keep what `settle` needs to know about cells that have been read."""

    def _unreadable(self, word: str, row: int) -> SkewtreeError:
        cures = ["Correct it"]
        if not any(map(str.isdigit, word)):
            cures.append(f"read it as missing with {option('na', word[:60])}")
        cures.append(f"leave the row out with --skip-row {row} (skip_rows=[{row}])")
        if self.inferred:
            cures.append(f"read the column as text with {kind_option(self.name, 'nominal')}")
        return SkewtreeError(
            f"Column {self.name!r} holds {self.wanted}, but row {row} has {word[:60]!r}, "
            "which is not one or is written in another way. "
            f"{', '.join(cures[:-1])}, or {cures[-1]}."
        )


def _comparable(values: Any) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))


class Numbers(Values):
    wanted = "numbers"

    def __init__(self, name: str, decimal: str | None, marks: Marks, na: Collection[str]) -> None:
        super().__init__(name, decimal or ".,", na)
        self._marks = Marks(decimal, decimal == ",") if decimal else marks
        self._units: set[str] = set()

    def plain(self, cells: Any) -> Any | None:
        if (values := plain_numbers(cells)) is None and len(cells):
            if plain_numbers(emptied(cells[:64], self.missing)) is None:
                return None
            values = plain_numbers(cells := emptied(cells, self.missing))
        if values is None or values.null_count == len(values):
            return values
        if pa.types.is_floating(values.type):
            if self._marks.points_group or "." not in self.notations:
                return None
            if any(flags(pc.match_substring(part, ".")).any() for part in (cells[:64], cells)):
                self.notations = ["."]
        self._units.add("")
        return values

    def readings(self, words: Any) -> dict[str, Any]:
        self._dressed = Dressed(words)
        return {
            mark: self._dressed.values(mark, self._marks.points_group) for mark in self.notations
        }

    def _note(self, words: Any) -> None:
        self._units.update(pc.unique(self._dressed.units.drop_null()).to_pylist())

    def settle(self) -> str | None:
        if len(self._units if "%" in self._units else self._units - {""}) > 1:
            units = " and ".join(f"in {unit}" if unit else "bare" for unit in sorted(self._units))
            raise SkewtreeError(
                f"Column {self.name!r} mixes numbers that are {units}. Write them all in one way."
            )
        if len(self.notations) > 1 and self.doubt:
            if not self._marks.shown:
                raise SkewtreeError(
                    f"Column {self.name!r} has numbers such as {self.doubt!r}, whose mark could "
                    "set off decimals or thousands. Name the decimal mark with "
                    f"{option('decimal', '.')} or {option('decimal', ',')}."
                )
            self.notations = [self._marks.shown]
        return None


class Dates(Values):
    wanted = "dates"

    def __init__(self, name: str, order: str | None, na: Collection[str]) -> None:
        super().__init__(name, ("ymd", order) if order else dates.ORDERS, na)
        self._zones: set[bool] = set()
        self._short_years = False

    def plain(self, cells: Any) -> Any | None:
        values = cast_all(cells, pa.timestamp("us")) if "ymd" in self.notations else None
        if values is not None and values.null_count < len(values):
            self.notations = ["ymd"]
            self._zones.add(False)
        return values

    def read_distinct(self, found: Distinct, readings: dict[str, Any], rows: Array) -> Any:
        values = super().read_distinct(found, readings, rows)
        return values.cast(pa.timestamp(values.type.unit, "UTC")) if True in self._zones else values

    def readings(self, words: Any) -> dict[str, Any]:
        return {order: dates.dates_in_order(words, order) for order in self.notations}

    def _note(self, words: Any) -> None:
        self._zones.update(pc.unique(dates.zoned(words.drop_null())).to_pylist())
        self._short_years |= flags(pc.match_substring_regex(words, dates.SHORT_YEAR)).any().item()

    def settle(self) -> str | None:
        if len(self._zones) > 1:
            raise SkewtreeError(
                f"Column {self.name!r} mixes dates with and without a time zone. "
                "Write them all in one way."
            )
        if len(self.notations) > 1 and self.doubt:
            raise SkewtreeError(
                f"Column {self.name!r} has dates such as {self.doubt!r}, where the day or the "
                f"month could come first. Give {option('date_order', 'dmy')} or "
                f"{option('date_order', 'mdy')}."
            )
        if self._short_years:
            return f"The two-digit years in column {self.name!r} are read as 1969 to 2068."
        return None


class Truths(Values):
    wanted = "truth values"

    def __init__(self, name: str, na: Collection[str]) -> None:
        super().__init__(name, ["words"], na)

    def readings(self, words: Any) -> dict[str, Any]:
        spelled = pc.replace_substring_regex(pc.utf8_lower(words), r"^([01])\.0$", r"\1")
        truths = pa.array([bool(value) for value in TRUTH.values()])
        return {"words": truths.take(pc.index_in(spelled, pa.array(list(TRUTH))))}
