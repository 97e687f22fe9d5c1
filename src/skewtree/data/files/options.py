"""What a user can say about a file, and how messages name those options."""

import dataclasses
import io
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from skewtree.data.schema import Kind
from skewtree.runtime.errors import SkewtreeError, listing

_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy"), "spellings": ("merge", "keep")}
_LISTS = ("sheet", "skip_rows", "na", "not_na", "columns", "optional_columns", "drop")
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclasses.dataclass(kw_only=True)
class ReadOptions:
    """The keywords of `read_table`, checked. They are described there."""

    sheet: Sequence[str | int] = ()
    header: int | bool | None = None
    skip_rows: Sequence[int] = ()
    keep_footer: bool = False
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    na: Sequence[str] = ()
    not_na: Sequence[str] = ()
    spellings: str | None = None
    kinds: Mapping[str, str | Sequence[Any]] = dataclasses.field(default_factory=dict)
    columns: Sequence[str] | None = None
    optional_columns: Sequence[str] = ()
    drop: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in _LISTS:
            if isinstance(value := getattr(self, name), str | int):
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
        for word in self.na:
            if not str(word).strip("+-.,0123456789") and any(map(str.isdigit, str(word))):
                raise SkewtreeError(
                    f"na cannot be the number {word}: a model would take it for a value in every "
                    "other table. Empty those cells, or leave them for the tree to split off."
                )
        for name, kind in self.kinds.items():
            if isinstance(kind, str) and kind not in get_args(Kind):
                raise SkewtreeError(
                    f"Column {name!r} cannot have the kind {kind!r}. "
                    f"Choose from {listing(get_args(Kind))}."
                )


def option(name: str, value: object) -> str:
    """`--date-order dmy (date_order='dmy')`: an option for the command line and for Python."""
    return f"--{name.replace('_', '-')} {_typed(value)} ({name}={value!r})"


def kind_option(column: str, kind: str) -> str:
    return f"--kind {_typed(column)} {kind} (kinds={ {column: kind}!r})"


def _typed(value: object) -> str:
    text = str(value)
    return text if text.replace("_", "").isalnum() else repr(text)


NO_HEADER = "--header none (header=False)"
