"""What a model remembers about the table that it was fitted on, and the limits on that table."""

from typing import Annotated, Literal

import msgspec

from skewtree.runtime.errors import SkewtreeError

Kind = Literal["numeric", "ordinal", "nominal", "boolean", "date", "ignore"]
Level = str | int | float | bool


#: Units of numbers that are held as seconds: a length of time, and a time of day.
DURATION, CLOCK = "duration", "clock"
#: The unit in a model file of format 1, which recorded none. Any unit is accepted for it.
UNKNOWN_UNIT = "unknown"
#: Each pair is yes and no, in lower case.
TRUTH_PAIRS = (("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"), ("1", "0"))
TRUTHS = {word: word == pair[0] for pair in TRUTH_PAIRS for word in pair}
#: The code of a level that training never saw.
UNSEEN = -1.0
#: Floats hold every integer up to this.
EXACT_INTEGERS = 2**53
MOST_ROWS = 2**31 - 1
#: The most that `counts` may add up to. Up to here, a float holds every whole number.
MOST_CASES = 10**15
MOST_COLUMNS = 100_000
MOST_LEVELS = 100_000
#: Characters in a line of a text file.
LONGEST_LINE = 16 * 2**20
#: Cells from a sheet's first to its last, filled or not: the workbook reader holds them all.
MOST_SHEET_CELLS = 100_000_000
#: A compressed file may always unpack to this many bytes, and beyond that by this factor.
FREE_UNPACKED, MOST_EXPANSION = 256 * 2**20, 200


class Notation(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How the training file wrote a column. It settles what is ambiguous in the next file."""

    #: Words that meant a missing value: those that the file had, and any that the user named.
    na: tuple[str, ...] = ()
    #: Numbers, or dates as microseconds, that the user named as missing, such as -999.
    codes: tuple[float, ...] = ()
    decimal: Literal[".", ","] | None = None
    #: What the numbers held beside digits, if any was not a bare number: "$,." for $5,680.00.
    symbols: str = ""
    #: Whether the numbers were all whole.
    whole: bool = False
    #: For percentages, a power of ten that none exceeded. It tells 12 from the 0.12 that is meant.
    largest: float | None = None
    #: Whether the numbers were all 0 or 1, so that words for yes and no can stand for them.
    binary: bool = False
    date_order: Literal["dmy", "mdy"] | None = None
    #: A two-digit year is one of the hundred from this one.
    first_year: Annotated[int, msgspec.Meta(ge=1000, le=9899)] | None = None
    #: The forms of dates that were not ISO 8601, with 9 for a digit and a for a letter: 99/99/9999.
    date_shapes: tuple[str, ...] = ()
    #: Other spellings that were read as a level, each beside that level.
    aliases: tuple[tuple[str, str], ...] = ()
    #: Whether levels that differ in case or spacing are kept apart. Padding never counts.
    exact: bool = False


class Column(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One column's name and meaning.

    Every kind is held as float64 with NaN for missing: a level as its position in `levels`,
    a boolean as 0 or 1, and a date as microseconds since 1970.
    """

    name: str
    kind: Kind
    #: In their own order for an ordinal column, and sorted for a nominal one.
    levels: tuple[Level, ...] = ()
    #: Whether dates carried a time zone, in which case they are held in UTC.
    zoned: bool = False
    #: Of numbers: a currency, `DURATION`, `CLOCK`, or "%", for which 12% is held as 0.12.
    unit: Annotated[str, msgspec.Meta(pattern=r"^[^\\\s]{0,16}\Z")] = ""
    #: The share of the training rows that had no value. None if that is not known.
    missing_share: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = 0.0
    #: None unless the column came from a file of text cells, or had words or codes for missing.
    notation: Notation | None = None

    @property
    def has_levels(self) -> bool:
        return self.kind in ("nominal", "ordinal")

    @property
    def truth_levels(self) -> dict[bool, int]:
        """The positions of the levels that mean yes and no, which any of `TRUTHS` then finds.

        Other levels may stand beside them, such as "unknown", but not other codes.
        """
        words = [spelling(level).lower() for level in self.levels[:8]]
        pair = tuple(sorted(filter(TRUTHS.__contains__, words), key=TRUTHS.__getitem__))[::-1]
        others = (word for word in words if word not in TRUTHS)
        if self.levels[8:] or pair not in TRUTH_PAIRS:
            return {}
        if any(len(word) < 3 or word[-1].isdigit() for word in others):
            return {}
        return {TRUTHS[word]: words.index(word) for word in pair}

    @property
    def numbered_levels(self) -> dict[int, int]:
        """The position of each code such as "007" by its number, where no other level has that."""
        found: dict[int, list[int]] = {}
        for position, level in enumerate(self.levels):
            if isinstance(level, str) and level.isascii() and level.isdigit() and len(level) < 19:
                found.setdefault(int(level), []).append(position)
        return {number: own[0] for number, own in found.items() if len(own) == 1}


class Schema(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    columns: tuple[Column, ...]
    #: False when the table had no names, so that columns are `x0`, `x1`, ... by position.
    named: bool = True

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def usable(self) -> list[int]:
        """The positions of the columns that are not ignored."""
        return [i for i, column in enumerate(self.columns) if column.kind != "ignore"]


def spelling(level: object) -> str:
    """The text by which levels and labels are matched, so that 1, 1.0 and "1" agree."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level)


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise SkewtreeError(
            f"The table has {count:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Are its rows and columns swapped?"
        )


def check_levels(count: int, name: str) -> None:
    if count > MOST_LEVELS:
        raise SkewtreeError(
            f"Column {name!r} has {count:,} levels, and the limit is {MOST_LEVELS:,}. "
            "Drop it, or group its levels."
        )


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_UNPACKED, MOST_EXPANSION * packed):
        raise SkewtreeError(
            f"The file unpacks to more than {FREE_UNPACKED >> 20} MB and more than "
            f"{MOST_EXPANSION} times its size, which is the limit. If you trust it, save it as "
            "plain CSV."
        )
