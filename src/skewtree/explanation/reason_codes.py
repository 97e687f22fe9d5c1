"""A user's own codes and wording for reasons, by column or by condition."""

from collections.abc import Iterable, Mapping
from typing import Any

from skewtree.data.schema import Schema, spelling
from skewtree.runtime.errors import SkewtreeError, listing, notify, suggestion

_KEYS = ("column", "condition")


class ReasonCodes:
    """From a table with `code`, `wording`, and `column` or `condition`, or else a mapping.

    A mapping takes a column or a condition to a code, or to a code and its wording.
    """

    def __init__(self, given: Any, schema: Schema) -> None:
        self._names, self._entries = schema.names, dict[str, tuple[str, str | None]]()
        for key, own in given.items() if isinstance(given, Mapping) else _lines(given, schema):
            code, wording = own if isinstance(own, tuple | list) and len(own) == 2 else (own, None)
            if (key := str(key).strip()) in self._entries:
                raise SkewtreeError(f"The reason codes list {key!r} twice.")
            self._entries[key] = spelling(code), None if wording is None else str(wording)

    def of(self, words: str, columns: list[int]) -> tuple[str | None, str]:
        """A reason's code and wording: those of its condition, or else of one of its columns."""
        keys = (words, *(self._names[column] for column in reversed(columns)))
        code, wording = next((self._entries[k] for k in keys if k in self._entries), (None, None))
        return code, wording or words

    def check(self, reasons: Iterable[tuple[str, list[int]]]) -> None:
        """Tell of entries that fit none of a model's reasons, and of reasons that have no code."""
        known = dict(reasons)
        # A table may serve many models, so the fixed words for any column's gaps are never unused.
        usual = {name + end for name in self._names for end in ("", " is missing", " is unseen")}
        if unused := [key for key in self._entries if key not in known and key not in usual]:
            notify(
                f"The reason codes name {listing(unused)}: no column, and no reason that this "
                f"model "
                f"gives.{suggestion(unused[0], [*known, *self._names])}"
            )
        lacking = (own for words, own in known.items() if self.of(words, own)[0] is None)
        if names := sorted({self._names[column] for own in lacking for column in own}):
            notify(f"Some reasons on {listing(names)} have no code, and keep their own words.")


def _lines(table: Any, schema: Schema) -> Iterable[tuple[str, tuple[Any, Any]]]:
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise SkewtreeError(
            f"codes must be a pandas frame or a mapping, not {type(table).__name__}."
        )
    table = table.rename(columns=lambda name: str(name).strip().lower())
    if "code" not in table or not set(_KEYS) & set(table):
        raise SkewtreeError(
            "A table of reason codes needs the columns code, wording, and column or condition. It "
            f"has {listing(table.columns)}."
        )
    for number, line in enumerate(
        table.astype(object).where(table.notna(), None).to_dict("records")
    ):
        key = line.get("condition") or line.get("column")
        if key is None or line["code"] is None:
            raise SkewtreeError(
                f"Line {number + 1} of the reason codes lacks its code or its column."
            )
        if not line.get("condition") and str(key).strip() not in schema.names:
            raise SkewtreeError(
                f"The reason codes name the column {key!r}, which the model was not fitted on."
                f"{suggestion(key, schema.names)}"
            )
        yield key, (line["code"], line.get("wording"))
