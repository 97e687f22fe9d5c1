"""What a user can say about a file, and how messages name those options."""

import copy
import dataclasses
import io
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, get_args

from skewtree.data.schema import Kind, spelling
from skewtree.data.words import column_named
from skewtree.runtime.errors import SkewtreeError, listing

_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy"), "spellings": ("merge", "keep")}
_LISTS = (
    *("sheet", "skip_rows", "na", "not_na"),
    *("same_unit", "columns", "optional_columns", "drop"),
)
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
NO_HEADER = "--header none (header=False)"


@dataclasses.dataclass(kw_only=True)
class ReadOptions:
    """The keywords of `read_table`, checked. They are described there."""

    sheet: Sequence[str | int] = ()
    header: int | bool | None = None
    skip_rows: Sequence[int] = ()
    skip_uneven: bool = False
    keep_footer: bool = False
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    na: Any = ()
    not_na: Sequence[str] = ()
    same_unit: Sequence[str] = ()
    spellings: str | None = None
    kinds: Mapping[str, str | Sequence[Any]] = dataclasses.field(default_factory=dict)
    columns: Sequence[str] | None = None
    optional_columns: Sequence[str] = ()
    drop: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in _LISTS:
            if isinstance(value := getattr(self, name), str | int | float):
                setattr(self, name, [value])
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise SkewtreeError(f"{name} must be one of {listing(choices)}, not {value!r}.")
        if not (self.header is None or isinstance(self.header, bool)) and not (
            isinstance(self.header, int) and self.header > 0
        ):
            raise SkewtreeError(
                f"header must be a row number, counting from 1, not {self.header!r}. "
                f"If there is none, give {NO_HEADER}."
            )
        if self.delimiter is not None:
            self.delimiter = _DELIMITERS.get(self.delimiter, self.delimiter)
            if len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n\0':
                raise SkewtreeError(
                    f"delimiter must be one character, 'tab' or 'space', not {self.delimiter!r}."
                )
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise SkewtreeError(
                f"The encoding {self.encoding!r} is not known. Try utf-8, utf-16 or cp1252."
            ) from None
        if self.first_year is not None and self.first_year not in range(1000, 9900):
            raise SkewtreeError(
                f"first_year must be a year of four digits, not {self.first_year!r}."
            )
        for name, kind in self.kinds.items():
            if isinstance(kind, str) and kind not in get_args(Kind):
                raise SkewtreeError(
                    f"Column {name!r} cannot have the kind {kind!r}. "
                    f"Choose from {listing(get_args(Kind))}."
                )

    def by_column(self, names: Sequence[str]) -> Callable[[str], ReadOptions]:
        """A function from a column's name to the options with only its `na` and `same_unit`."""
        words: dict[str | None, list[str]] = defaultdict(list)
        pairs = (
            self.na.items()
            if isinstance(self.na, Mapping)
            else (_column_and_word(each, names) for each in self.na)
        )
        for name, given in pairs:
            key = name and column_named(name, names, "--na (na=)")
            words[key] += map(spelling, [given] if isinstance(given, str | Real) else given)
        same = {column_named(name, names, "--same-unit (same_unit=)") for name in self.same_unit}

        def own(name: str) -> ReadOptions:
            options = copy.copy(self)
            options.na, options.same_unit = words[None] + words[name], [name] * (name in same)
            return options

        return own


def _column_and_word(given: Any, names: Sequence[str]) -> tuple[str | None, Any]:
    """Of `income=-999`. The name may hold an equals sign too."""
    text = str(given)
    name = next((each for each in names if text.startswith(f"{each}=")), text.partition("=")[0])
    is_named = name in names or any(map(str.isalpha, name))
    return (name, text[len(name) + 1 :]) if "=" in text and is_named else (None, given)


class Doubt(SkewtreeError):
    """A file is ambiguous or faulty. The options in `cure` are one way to read it all the same."""

    def __init__(self, message: str, **cure: Any) -> None:
        super().__init__(message)
        self.cure = cure


def option(name: str, value: object) -> str:
    """`--date-order dmy (date_order='dmy')`: an option for the command line and for Python."""
    typed = "" if value is True else f" {_typed(value)}"
    return f"--{name.replace('_', '-')}{typed} ({name}={value!r})"


def skip_option(row: int) -> str:
    return f"--skip-row {row} (skip_rows=[{row}])"


def kind_option(column: str, kind: str) -> str:
    return f"--kind {_typed(column)} {kind} (kinds={ {column: kind}!r})"


def _typed(value: object) -> str:
    text = str(value)
    return text if text.replace("_", "").isalnum() else "'" + text.replace("'", "'\\''") + "'"
