"""How a column's values may be written, as plain tables that every export can look up."""

import re

from skewtree.data.schema import EXACT_INTEGERS, Column, Notation, spelling
from skewtree.data.words import MISSING, MISSING_VALUES

#: Where each part of a date starts and stops in its text.
Layout = dict[str, tuple[int, int]]

_GROUP_MARKS = ",. '’\xa0\u202f"
_DATE_SHAPE = re.compile(
    r"(9+|a+)[-/., ]*(9+|a+)[-/., ]*(9+)(?:(?:a|,? +)(?P<hour>99?):(?P<minute>99)"
    r"(?::(?P<second>99(?:\.9{1,6})?))?(?: ?(?P<half>aa))?)?"
)
_ORDERS = {"ymd": "year month day", "dmy": "day month year", "mdy": "month day year"}


def notation_of(column: Column) -> Notation:
    return column.notation or Notation()


def holds_text(column: Column) -> bool:
    """Whether its levels are matched by their spelling. Floats would confuse large integers."""
    return any(
        isinstance(level, str) or (isinstance(level, int) and abs(level) >= EXACT_INTEGERS)
        for level in column.levels
    )


def takes_truths(column: Column) -> bool:
    """Whether words for yes and no stand for 1 and 0 in this numeric column."""
    return notation_of(column).binary or (column.has_levels and set(column.levels) <= {0, 1})


def level_spellings(column: Column) -> list[list[str]]:
    """For each level, every text that means it, with its own spelling first."""
    found = [[spelling(level)] for level in column.levels]
    positions = {own[0]: position for position, own in enumerate(found)}
    aliases = {alias: positions.get(level) for alias, level in notation_of(column).aliases}
    numbers = {str(number): position for number, position in column.numbered_levels.items()}
    for text, position in (numbers | aliases).items():
        if position is not None and text not in positions:
            found[position].append(text)
    return found


def missing_words(column: Column, *, usual: bool) -> list[str]:
    """The texts that mean missing: those of the training file, and if asked the `usual` ones."""
    if column.notation is None:
        return []
    words = {"", *column.notation.na}
    if holds_text(column):
        words.update(map(spelling, column.notation.codes))
    if usual:
        words |= MISSING if column.has_levels else MISSING_VALUES
    return sorted(words.difference(*level_spellings(column)))


def group_marks(column: Column) -> list[str]:
    """What separated thousands in the training file."""
    notation = notation_of(column)
    return [m for m in _GROUP_MARKS if m in notation.symbols and m != (notation.decimal or ".")]


def date_layouts(column: Column) -> dict[str, Layout]:
    """The layout of each of `Notation.date_shapes` whose parts are at fixed positions."""
    notation, layouts = notation_of(column), {}
    for shape in notation.date_shapes:
        if month := re.fullmatch("(a+)[- ](9999)", shape):
            layouts[shape] = {"month": month.span(1), "year": month.span(2)}
        if month or (found := _DATE_SHAPE.fullmatch(shape)) is None:
            continue
        named = "mdy" if "a" in found[1] else "dmy" if "a" in found[2] else None
        order = "ymd" if found[1] == "9999" else named or notation.date_order
        if order is None:
            continue
        layout = {part: found.span(i) for i, part in enumerate(_ORDERS[order].split(), 1)}
        layout |= {part: found.span(part) for part, text in found.groupdict().items() if text}
        if "9999" in shape[slice(*layout["year"])] or notation.first_year is not None:
            layouts[shape] = layout
    return layouts
