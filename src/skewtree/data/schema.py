"""What a model remembers about the table that it was fitted on."""

from typing import Literal

import msgspec

Kind = Literal["numeric", "ordinal", "nominal", "boolean", "date", "ignore"]
Level = str | int | float | bool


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

    @property
    def has_levels(self) -> bool:
        return self.kind in ("nominal", "ordinal")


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


#: The code of a level that training never saw.
UNSEEN = -1.0


def spelling(level: object) -> str:
    """The text by which levels and labels are matched, so that 1, 1.0 and "1" agree."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level)
