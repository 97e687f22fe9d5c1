"""Words that mean a missing value, and when two spellings are one word."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from skewtree.runtime.errors import SkewtreeError, listing, suggestion

_SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
#: Missing in any column.
MISSING = frozenset(
    ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<null>", "<NA>", "\\N",
     *_SHEET_ERRORS)
)  # fmt: skip
#: Missing among numbers and dates, though they may be levels among text.
MISSING_VALUES = MISSING | {"-", "--", "–", "—", ".", "na", "n.a.", "None", "none", "NaT", "NAN"}

_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])|\s+")
_IDLE_ENDING = re.compile(r"(?<=\d)[.,]0$|(?<=\w)\.$")


def composed(text: str) -> str:
    """The one form of text that looks the same whichever system saved it."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """What `Very Low`, `very_low` and `VERY LOW.` have in common, as do `1` and `1.0`."""
    text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT).casefold().strip()
    return _IDLE_ENDING.sub("", _BETWEEN_WORDS.sub(" ", text))


class Vocabulary:
    """Known words, found by their own spelling or else by one that only they come close to."""

    def __init__(self, words: Iterable[str]) -> None:
        self._exact = set(words)
        self._close: dict[str, str | None] = {}
        for word in self._exact:
            key = folded(word)
            self._close[key] = None if key in self._close else word

    def find(self, word: str) -> str | None:
        return word if word in self._exact else self._close.get(folded(word))


def find_name(name: str, names: Collection[str]) -> str | None:
    return name if name in names else Vocabulary(names).find(name)


def column_named(name: str, names: Collection[str], asker: str) -> str:
    """The column that a user means, in whatever case they typed it."""
    if (found := find_name(name, names)) is None:
        raise SkewtreeError(
            f"{asker} names the column {name!r}, which the table lacks.{suggestion(name, names)} "
            f"Its columns are {listing(names, 30)}."
        )
    return found
