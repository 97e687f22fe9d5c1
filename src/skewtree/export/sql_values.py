"""How a query reads one column: from the database's own type, or as the training file spelt it.

A "doubt" is a SQL condition that holds where a value cannot be read for sure. The query tests those
first, and gives NULL for such a row.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from skewtree.data.schema import CLOCK, DURATION, TRUTHS, UNKNOWN_UNIT, Column
from skewtree.data.words import folded
from skewtree.export.dialects import SqlDialect, all_of, any_of
from skewtree.export.spellings import (
    Layout,
    date_layouts,
    group_marks,
    holds_text,
    level_spellings,
    missing_words,
    notation_of,
    takes_truths,
)
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.tree.wording import threshold_words

#: By truth value. Databases print the numbers 0 and 1 with decimals too.
_TRUTH_WORDS = {
    truth: [*(w for w in TRUTHS if TRUTHS[w] == truth), f"{truth:d}.0", f"{truth:d}.00"]
    for truth in (True, False)
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
#: Text that a loader may take for a number, a date or a time, and then print in its own way.
_TYPABLE = re.compile(r"[-+]?\.?\d[-+\d.,:/ eETZ]*")
_ISO, _ZONED = "????-??-??*", "????-??-??*[-+ZU]*"
_DIGIT = "[0-9]"


class ColumnSql(NamedTuple):
    """The SQL that reads one column."""

    #: An expression that is NULL exactly where the value is missing.
    value: str
    #: What the column must hold, in words.
    wanted: str
    #: Tests that hold where `value` might differ from what `predict` reads.
    doubts: Sequence[str] = ()
    #: For each level, the literals that `value` may be.
    levels: Sequence[Sequence[str]] = ()


def reading(column: Column, dialect: SqlDialect, short: Callable[[str], str]) -> ColumnSql:
    """The SQL that reads a column. `short` may alias a long expression, and is called once."""
    reader = _Reader(column, dialect, short)
    if holds_text(column):
        found = reader.text()
    elif column.kind == "boolean" or isinstance(next(iter(column.levels), None), bool):
        found = reader.truth()
    elif column.kind == "date":
        found = reader.date()
    elif column.unit in (DURATION, CLOCK):
        found = reader.seconds()
    else:
        found = reader.number()
    missing = [repr(word) for word in missing_words(column, usual=False) if word]
    if not holds_text(column):
        value = _without_codes(found.value, column, dialect)
        codes = (threshold_words(code, column) for code in notation_of(column).codes)
        missing += [code for code in codes if repr(code) not in missing]
        levels = [[dialect.number(float(level))] for level in column.levels]
        found = found._replace(value=value, levels=levels)
    also = f"; missing is also {', '.join(missing)}" if missing else ""
    return found._replace(wanted=found.wanted + also)


def constant(value: float, column: Column, dialect: SqlDialect, *, last: bool = True) -> str:
    """A literal to compare with the column's reading.

    Far from 1970 floats are over a microsecond apart. A cut needs the `last` that rounds to it.
    """
    if column.kind != "date":
        return dialect.number(float(value))
    at = int(value) + last * int(math.nextafter(value, math.inf) - value) // 2
    text = str(np.datetime64(at - (float(at) > value), "us")).replace("T", " ")
    if value % 1 or not re.match(r"(?!0000)\d{4}-", text):
        raise SkewtreeError(
            f"This tree cannot be exported exactly as SQL: it cuts column {column.name!r} at "
            f"{threshold_words(value, column)}, and databases hold whole microseconds of the "
            "years 1 to 9999. Round or correct those dates, and fit again."
        )
    return dialect.instants[column.zoned].format(text)


def narrow_doubts(column: Column, cuts: Iterable[float], dialect: SqlDialect) -> list[str]:
    """Doubts for 32-bit floats, where 0.1 may mean 0.1 or 0.100000001 and a cut separates them."""
    if dialect.is_narrow is None or column.kind == "date" or column.unit in (DURATION, CLOCK):
        return []
    if holds_text(column):
        return []
    with np.errstate(over="ignore"):
        exact = [*notation_of(column).codes, *map(float, column.levels)]
        torn = {n for at in cuts if (float(n := np.float32(at)) <= at) != (float(str(n)) <= at)}
        torn |= {n for at in exact if float(n := np.float32(at)) != at and float(str(n)) == at}
    if not torn:
        return []
    name, listed = (
        f"t.{dialect.name(column.name)}",
        (dialect.number(float(n)) for n in sorted(torn)),
    )
    narrow = dialect.is_narrow.format(name)
    return [f"CASE WHEN {narrow} THEN {dialect.double.format(name)} END IN ({', '.join(listed)})"]


def _without_codes(value: str, column: Column, dialect: SqlDialect) -> str:
    for code in notation_of(column).codes:
        value = f"NULLIF({value}, {constant(code, column, dialect, last=False)})"
    return value


def _case(arms: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
    if not arms and otherwise:
        return otherwise
    ending = f" ELSE {otherwise}" if otherwise else ""
    return f"CASE {' '.join(f'WHEN {test} THEN {then}' for test, then in arms)}{ending} END"


class _Reader:
    """Builds a column's `ColumnSql`, with a method for each kind of column."""

    def __init__(self, column: Column, dialect: SqlDialect, short: Callable[[str], str]) -> None:
        self._column, self._dialect, self._short = column, dialect, short
        self._notation = notation_of(column)
        self._name = f"t.{dialect.name(column.name)}"
        self._string = dialect.string.format(self._name)
        self._trimmed = f"TRIM({self._string})"
        self._is_text = dialect.is_text.format(self._name)
        #: Among anything but text, an empty cell is missing whatever the training table was.
        self._blanks = sorted({"", *missing_words(column, usual=False)})

    def _literals(self, words: Iterable[str]) -> list[str]:
        return [self._dialect.level.format(self._dialect.quoted(word)) for word in words]

    def _among(self, text: str, words: Iterable[str], *literals: str, no: bool = False) -> str:
        listed = ", ".join([*self._literals(words), *literals])
        return f"{self._dialect.exact.format(text)} {'NOT IN' if no else 'IN'} ({listed})"

    def _filled(self) -> str:
        return self._among(self._trimmed, self._blanks, no=True)

    def _replaced(self, text: str, changes: dict[str, str]) -> str:
        for old, new in changes.items():
            text = f"REPLACE({text}, {self._dialect.quoted(old)}, {self._dialect.quoted(new)})"
        return text

    def _truth_arms(self, yes: str, no: str) -> list[tuple[str, str]]:
        word, bits = f"LOWER({self._trimmed})", self._dialect.bits
        return [
            (self._among(word, _TRUTH_WORDS[truth], *([bits[truth]] if bits else [])), then)
            for truth, then in ((True, yes), (False, no))
        ]

    def truth(self) -> ColumnSql:
        value = self._short(_case(self._truth_arms("1", "0")))
        doubt = all_of([f"{value} IS NULL", self._filled()])
        return ColumnSql(value, "a boolean, 0 and 1, or words for yes and no", [doubt])

    def number(self) -> ColumnSql:
        dialect, notation, unit = self._dialect, self._notation, self._column.unit
        plain, wanted, arms = dialect.double.format(self._name), "numbers", []
        faults = [dialect.not_number.format(self._name)] if dialect.not_number else []
        dressed = notation.symbols or notation.decimal == "," or unit not in ("", UNKNOWN_UNIT)
        if dressed or self._blanks[1:]:
            arms.append((self._among(self._trimmed, self._blanks), "NULL"))
        if takes_truths(self._column):
            arms += self._truth_arms("1", "0")
            wanted = "numbers, a boolean, or words for yes and no"
        settled = [test for test, _ in arms]
        limits = ""
        if notation.whole and "." in group_marks(self._column):  # a loader makes 4.5 of 4.500
            faults.append(dialect.matches(self._string, ["*.*[1-9]*"]))
            limits = " that are whole"
        if notation.largest is not None:  # 12 where 0.12 is meant
            limits = f" up to {notation.largest:g}, with 0.12 for 12%"
            uncoded = _without_codes(dialect.no_nan.format(plain), self._column, dialect)
            faults.append(f"ABS({uncoded}) > {dialect.number(notation.largest)}")
        if dressed:
            written, misspelt, example = self._dressed_number()
            arms.append((self._is_text, written))
            tests = [(all_of([self._is_text, misspelt]), "1"), (self._is_text, "0")]
            faults = [_case([*tests, *((fault, "1") for fault in faults)]) + " = 1"]
            wanted = f"numbers{limits}, or text such as {example}"
            wanted += " (a loader must be told of that decimal mark)" * (notation.decimal == ",")
        doubts = [all_of([*(f"NOT {test}" for test in settled), any_of(faults)])] if faults else []
        return ColumnSql(self._short(dialect.no_nan.format(_case(arms, plain))), wanted, doubts)

    def _dressed_number(self) -> tuple[str, str, str]:
        """For text with a unit or separators: its number, the test for invalid text, an example."""
        dialect, notation, marks = self._dialect, self._notation, group_marks(self._column)
        unit, point = self._column.unit.removeprefix(UNKNOWN_UNIT), notation.decimal or "."
        spaces = [mark for mark in marks if mark.isspace()]
        changes = {unit: ""} if unit else {}
        changes |= {space: " " for space in spaces if space != " "}
        signs = {"−": "-", "(": "-", ")": ""}
        changes |= {old: new for old, new in signs.items() if old in notation.symbols}
        digits = f"TRIM({self._replaced(self._string, changes)})"
        marks = [mark for mark in marks if mark not in spaces] + [" "] * bool(spaces)
        bare = self._replaced(
            digits, dict.fromkeys(marks, "") | ({",": "."} if point == "," else {})
        )

        # Thousands come in threes, or India's twos before those. Otherwise 5,68 would be 568.
        wrong = ["*.*"] if point == "," and "." not in marks else []
        if marks:
            mark = f"[{''.join(marks)}]"
            after = [
                "?[^0-9]*",
                f"??[^0-9{',' * (point == '.')}]*",
                "",
                "?",
                "??",
                _DIGIT * 4 + "*",
            ]
            wrong += [f"*{mark}{each}" for each in after]
            wrong += [f"*{_DIGIT * 4}{mark}*", f"*{point}*{mark}*", f"0{mark}*", f"-0{mark}*"]
        faults = [dialect.matches(digits, wrong)] if wrong else []
        faults.append(f"{digits} = {dialect.quoted('')}")
        if unit == "%":  # a shifted exponent is exact, where a division by 100 would round twice
            bare = dialect.joined(bare, dialect.quoted("e-2"))
            faults.append(f"NOT {dialect.matches(self._trimmed, ['*%', '*%)'])}")
        if dialect.not_number:
            faults.append(dialect.not_number.format(bare))
        example = f"1{''.join(marks[:1])}234{point}5{' ' * (unit not in ('', '%'))}{unit}"
        return dialect.double.format(bare), any_of(faults), repr(example)

    def seconds(self) -> ColumnSql:
        dialect, text = self._dialect, self._trimmed
        clock = f"*{_DIGIT}:[0-5]{_DIGIT}"
        right = [clock, f"{clock}.*", "* day", "* days"]
        wrong = [
            "*[^-+0-9:. days]*",
            "*:*:*:*",
            "*.*:*",
            "*[^ ]-*",
            f"*{_DIGIT} [^d]*",
            "*:*[^0-9]",
        ]
        sound = all_of([dialect.matches(text, right), f"NOT {dialect.matches(text, wrong)}"])
        arms = [(self._among(text, self._blanks), "NULL")] if self._blanks[1:] else []
        arms.append((sound, dialect.seconds.format(text)))
        if self._column.unit == CLOCK and self._column.notation:
            bare = f"TRIM({self._replaced(f'LOWER({text})', {'am': '', 'pm': ''})})"
            shifts = {"12:*[Aa]?": "-43200", "12:*": "0", "*[Pp]?": "43200"}
            shift = _case([(dialect.matches(text, [p]), by) for p, by in shifts.items()], "0")
            halved = dialect.matches(text, [f"{clock}[AaPp][Mm]", f"{clock} [AaPp][Mm]"])
            arms.append((halved, f"{dialect.seconds.format(bare)} + {shift}"))
        value = self._short(_case(arms))
        wanted = "a time, an interval without months, or text such as '20:03'"
        return ColumnSql(value, wanted, [all_of([f"{value} IS NULL", self._filled()])])

    def date(self) -> ColumnSql:
        dialect, zoned = self._dialect, self._column.zoned
        wanted = f"dates or timestamps {'with' if zoned else 'without'} a time zone"
        if dialect.iso is None:
            value = self._short(dialect.dates[zoned].format(self._name))
            doubts = [f"{self._name} IS NOT NULL AND {value} IS NULL"]
            return ColumnSql(
                value, wanted, doubts + [self._is_text] * bool(self._notation.date_shapes)
            )
        text = f"TRIM({dialect.iso.format(self._name)})"
        has_zone = dialect.matches(text, [_ZONED])
        sound = [dialect.matches(text, [_ISO])]
        if not zoned or dialect.shows_zone is not None:
            sound.append(has_zone if zoned and dialect.shows_zone else f"NOT {has_zone}")
        layouts = {} if zoned else date_layouts(self._column)
        arms = [(all_of(sound), text)]
        arms += [self._rearranged(text, shape, layout) for shape, layout in layouts.items()]
        if codes := [word for word in self._blanks if any(map(str.isdigit, word))]:
            arms.insert(0, (self._among(text, codes), "NULL"))
        value = self._short(dialect.dates[zoned].format(f"({_case(arms)})"))
        if zoned and dialect.shows_zone is False:
            wanted = "TIMESTAMP, or DATETIME in the session's time zone"
        else:
            wanted += ", or ISO 8601 text"
        if layouts:
            order = self._notation.date_order
            wanted += f", or text shaped as {listing(layouts)}"
            wanted += f" (a loader must be told that it is {order})" if order else ""
        return ColumnSql(value, wanted, [all_of([f"{value} IS NULL", self._filled()])])

    def _rearranged(self, text: str, shape: str, layout: Layout) -> tuple[str, str]:
        """The test for a date of one shape, and that date as ISO 8601 text."""
        dialect, quoted = self._dialect, self._dialect.quoted

        def cut(part: str, most: int = 9) -> str:
            start, stop = layout[part]
            return f"SUBSTRING({text}, {start + 1}, {min(stop - start, most)})"

        def form(part: str) -> str:
            return shape[slice(*layout[part])]

        def padded(part: str) -> list[str]:
            if part not in layout:
                return [quoted("01" if part == "day" else "00")]
            return [*([quoted("0")] if form(part) == "9" else []), cut(part)]

        year, month, hour = [cut("year")], padded("month"), padded("hour")
        if form("year") == "99":
            century, first = divmod(self._notation.first_year or 0, 100)
            early = (f"{cut('year')} < '{first:02}'", f"'{century + 1}'")
            year.insert(0, _case([early], f"'{century}'"))
        if "a" in form("month"):
            arms = (f"WHEN '{name}' THEN '{i:02}'" for i, name in enumerate(_MONTHS, 1))
            month = [f"CASE LOWER({cut('month', 3)}) {' '.join(arms)} END"]
        if "half" in layout:
            past = f"COALESCE(NULLIF(CAST({cut('hour')} AS DECIMAL), 12), 0)"
            half = f"CASE LOWER({cut('half')}) WHEN 'am' THEN 100 WHEN 'pm' THEN 112 END"
            hour = [f"SUBSTRING({dialect.string.format(f'({past} + {half})')}, 2, 2)"]
        parts = [*year, "'-'", *month, "'-'", *padded("day")]
        if "hour" in layout:
            parts += ["' '", *hour, "':'", cut("minute"), "':'", *padded("second")]
        pattern = re.sub("[9a]", lambda m: _DIGIT if m[0] == "9" else "[A-Za-z]", shape)
        return dialect.matches(text, [pattern]), dialect.joined(*parts)

    def text(self) -> ColumnSql:
        column, dialect, spellings = self._column, self._dialect, level_spellings(self._column)
        known = [text for own in spellings for text in own]
        text, arms = self._trimmed if column.notation else self._string, []
        if words := missing_words(column, usual=False):
            arms.append((self._among(text, words), "NULL"))
        if truths := column.truth_levels:
            yes, no = (dialect.quoted(spellings[truths[truth]][0]) for truth in (True, False))
            arms += self._truth_arms(yes, no)
        if dialect.padded and (spaced := [each for each in known if each.endswith(" ")]):
            padded = dialect.padded.format(self._name)
            arms.append((self._among(padded, spaced), padded))
        if not arms[1:] and words == [""]:
            value = f"NULLIF({dialect.exact.format(text)}, {self._literals(words)[0]})"
        else:
            value = dialect.exact.format(_case(arms, text))
        value, levels = self._short(value), [*map(self._literals, spellings)]

        doubts, wanted = [], "text, spelt as in the rules"
        wanted += ", or a boolean" * bool(truths)
        if near := [*self._near_misses(text, known), *self._retyped(known)]:
            new = f"{value} NOT IN ({', '.join(each for own in levels for each in own)})"
            doubts.append(all_of([new, any_of(near)]))
        if _alike_as_numbers(column):
            doubts.append(f"{value} IS NOT NULL AND NOT {self._is_text}")
            wanted += ", and never loaded as numbers"
        if dialect.loads_empty and not column.notation and "" not in known:
            doubts.append(f"{value} = {self._literals([''])[0]}")
            wanted += "; missing is NULL and not ''"
        return ColumnSql(value, wanted, doubts, levels)

    def _near_misses(self, text: str, known: list[str]) -> list[str]:
        """Conditions for a text that matches no level exactly, but that `predict` might match.

        SQL cannot fold Unicode as `folded` does, so these catch more than that would match.
        """
        column, dialect = self._column, self._dialect
        numerals = [f"0{_DIGIT}*", f"{_DIGIT}*[.eE _]*", "[+ ]*"]  # 07, 7.0 and +7 are 7
        patterns = numerals if column.numbered_levels else []
        if column.notation is None:
            return [dialect.matches(text, patterns)] if patterns else []
        patterns.append("*[^ -~]*")
        words = [word for word in missing_words(column, usual=True) if word]
        if column.notation.exact:
            return [self._among(text, words), dialect.matches(text, patterns)]
        keys = {re.sub("[-_ ]", "", each) for each in (*map(folded, known), *map(str.lower, words))}
        key = self._replaced(f"LOWER({text})", dict.fromkeys("-_ ", ""))
        endings = ["*.", f"*{_DIGIT}[.,]0"]
        return [self._among(key, sorted(keys)), dialect.matches(text, patterns + endings)]

    def _retyped(self, known: list[str]) -> list[str]:
        """The test for a level that a loader gave another type, as 20:03 becomes 20:03:00."""
        typable = [each for each in known if _TYPABLE.fullmatch(each)]
        if not self._column.truth_levels:
            typable += [each for each in known if each.lower() in TRUTHS and not each.isdigit()]
        if not typable:
            return []
        tests = [f"NOT {self._is_text}"]
        if all(re.fullmatch(r"\d+|-[1-9]\d*", each) for each in typable):  # integers keep digits
            tests.append(self._dialect.matches(self._string, ["*[^-0-9]*"]))
        return [all_of(tests)]


def _alike_as_numbers(column: Column) -> bool:
    """Whether two levels would be one in a column of numbers, as 250.1 and 250.10 would."""
    numerals = (level for level in column.levels if isinstance(level, str))
    numbers = [Decimal(each) for each in numerals if re.fullmatch(r"[-+]?\d*\.?\d+", each)]
    return len(set(numbers)) < len(numbers)
