"""Numbers as people write them. Arrow does the conversion, which is correctly rounded."""

import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.schema import UNKNOWN_UNIT
from skewtree.data.text_cells import cast_all
from skewtree.data.words import MISSING_VALUES

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₽₩₺₪₫₴]|EUR|USD|GBP|CHF|PLN|SEK|NOK|DKK|JPY|zł|Kč|kr\.?)"
_UNIT = rf"{_CURRENCY}|%"
_DRESSED = (
    rf"^(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+(])?"
    rf"(?P<digits>[.,]?\d[\d.,'’ ]*?(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
    rf"(?P<end>[-)])? ?(?P<after>{_UNIT})?(?P<close>\))?$"
)
_MEASURED = r"^-?\d[\d.,]* ?(?P<unit>[^\d\s.,:+\\-]{1,8})$"
#: Codes with a point are looked for in so many rows of a column that is otherwise all numbers.
_SCREENED = 20_000
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_SHAPES = str.maketrans("23456789", "11111111")
_IS_NUMBER = re.compile(
    rf"[-+−(]?(?:{_CURRENCY} ?)?[-(]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[-)]?\s?(?:{_UNIT})?\)?"
)


def _grammar(decimal: str, groups: str) -> str:
    """Thousands come in threes, or in India's twos before the last three."""
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in groups)
    whole = rf"\d+|{grouped}" + (r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else "")
    number = rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return rf"^(?:{number}|(?i:inf|infinity))$"


_GRAMMARS = {".": _grammar(".", ", '’"), ",": _grammar(",", ". '’")}


def looks_like_number(cell: str) -> bool:
    return len(cell) < 64 and _IS_NUMBER.fullmatch(cell) is not None


def mark_shown(rows: Sequence[Sequence[str]]) -> str | None:
    """The decimal mark, if the numeric columns among these rows prove one and not the other."""
    width, shown = max(map(len, rows[len(rows) // 2 :]), default=0), set()
    for column in zip(*(row for row in rows if len(row) == width), strict=True):
        cells = {cell for cell in column if cell not in MISSING_VALUES}
        numbers = [cell for cell in cells if looks_like_number(cell)]
        if 2 * len(numbers) >= len(cells):
            digits = set(re.sub(r"[^\d.,\n]", "", "\n".join(numbers).translate(_SHAPES)).split())
            for each in digits:
                fits = [mark for mark, rule in _GRAMMARS.items() if re.match(rule, each.strip("."))]
                shown |= set(fits) if len(fits) == 1 else set()
    return shown.pop() if len(shown) == 1 else None


def plain_numbers(cells: Any) -> Any | None:
    """Integers or floats if every cell is a bare number, and otherwise None."""
    integers = cast_all(cells, pa.int64())
    return cast_all(cells, pa.float64()) if integers is None else integers


class NumberParts:
    """Distinct cells, split into sign, digits and unit. A cell that is no number has no digits."""

    def __init__(self, words: Any, measure: str = "") -> None:
        """`measure` is a unit such as "kg", which may end a cell."""
        bare = pc.replace_substring_regex(words, rf" ?\Q{measure}\E$", "") if measure else words
        measured = pc.if_else(pc.equal(bare, words), "", measure)
        words = pc.replace_substring(pc.utf8_normalize(bare, "NFKC"), "−", "-")
        found = pc.extract_regex(words, _DRESSED)

        def parts(*names: str) -> Any:
            return pc.binary_join_element_wise(*(pc.struct_field(found, n) for n in names), "")

        signs = pc.index_in(parts("open", "sign", "inner", "end", "close"), pa.array(list(_SIGNS)))
        self._signs = pa.array(list(_SIGNS.values())).take(signs)
        self._digits = pc.utf8_rtrim(parts("digits"), " ")
        #: A currency, `%`, the measure or nothing.
        self.units = pc.binary_join_element_wise(parts("before", "after"), measured, "")

    def values(self, decimal: str) -> Any:
        """The numbers under one decimal mark, with null where it cannot read them."""
        fits = pc.match_substring_regex(self._digits, _GRAMMARS[decimal])
        bare = pc.replace_substring_regex(
            self._digits, r"[ '’.]" if decimal == "," else "[ '’,]", ""
        )
        bare = pc.replace_substring(bare, ",", ".")
        # A shifted exponent is exact, where a division by 100 would round twice.
        percent = pc.equal(self.units, "%")
        fits = pc.and_not(fits, pc.and_(percent, pc.match_substring_regex(bare, "[a-zA-Z]")))
        text = pc.binary_join_element_wise(self._signs, bare, pc.if_else(percent, "e-2", ""), "")
        return plain_numbers(pc.if_else(fits, text, None))


def measure_in(words: Any) -> str:
    """The unit, such as "kg", that all these cells end in, unless it is one that any number may."""
    found = pc.unique(pc.struct_field(pc.extract_regex(words.drop_null(), _MEASURED), "unit"))
    return measure(found[0].as_py() or "") if len(found) == 1 else ""


def measure(unit: str) -> str:
    return "" if re.fullmatch(_UNIT, unit) or unit == UNKNOWN_UNIT else unit


def looks_like_codes(cells: Any, numbers: Any) -> bool:
    """Numbers that would lose something as such: leading zeros, or digits past 64 bits.

    Measurements that are padded with zeros all have one number of decimals, as codes need not.
    """
    some = cells if pa.types.is_integer(numbers.type) else cells[:_SCREENED]
    zeros = pc.unique(some.filter(pc.and_not(*(pc.starts_with(some, x) for x in ("0", "0.")))))
    zeros = zeros.filter(pc.match_substring_regex(zeros, "^0[0-9xX]"))
    if len(zeros) and pa.types.is_integer(numbers.type):
        return bool(pc.any(pc.match_substring_regex(zeros, r"^0(\d+$|[xX])")).as_py())
    if len(zeros):
        decimals = pc.replace_substring_regex(pc.unique(cells).drop_null(), r"^[-+]?\d*", "")
        return len(pc.unique(pc.utf8_length(decimals))) > 1
    if pa.types.is_integer(numbers.type):
        return False
    if not pc.all(pc.ascii_is_decimal(cells[:64]), min_count=0).as_py():
        return False
    largest = pc.max(numbers).as_py() or 0
    return bool(largest >= 2.0**63 and pc.all(pc.ascii_is_decimal(cells)).as_py())
