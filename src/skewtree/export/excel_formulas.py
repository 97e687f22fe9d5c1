"""The formulas of a workbook: reading a pasted cell, and testing a condition on what was read.

A cell is read as a number, a date as whole milliseconds, and a level as its position from 1, with 0
for a new one. A missing value is "". No formula holds a user's text: that stays in cells.
"""

from collections.abc import Callable, Iterable
from typing import Any

from skewtree.data.schema import TRUTHS, UNSEEN, Column, Schema, spelling
from skewtree.data.units import TIMES
from skewtree.export.spellings import level_spellings, missing_words, notation_of, takes_truths
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.regions import Clause, Region, Subject, SurrogateRule, is_everything
from skewtree.tree.wording import number

UNREADABLE = '"unreadable"'
#: What a spelling that means "missing" has in place of a level's position.
MISSING = -1
#: A sheet counts days from the end of 1899, and rightly only from March 1900.
EPOCH, FIRST_DAY, DAY = 25569, 61, 86_400_000
_DIGITS = 15
#: Two spellings that differ only in these, or in case, may be one level to `predict`.
_IGNORED = " _-.\xa0"


def refusal(cause: str, cure: str = "Export it as SQL or Python") -> SkewtreeError:
    return SkewtreeError(f"This model cannot be exported exactly as a workbook: {cause}. {cure}.")


def literal(value: float, name: str) -> str:
    if float(f"{value:.{_DIGITS}g}") != value or not (value == 0 or 1e-307 < abs(value) < 1e307):
        raise refusal(f"a sheet holds {_DIGITS} digits, too few for {number(value)} in {name!r}")
    return number(value).upper()


def cut(value: float, column: Column) -> str:
    """A threshold in the units that cells are read in."""
    if column.kind == "date":
        value = value / 1000 + EPOCH * DAY
        if value % 1 or value < FIRST_DAY * DAY:
            raise refusal(f"a cut of {column.name!r} is before March 1900, or not in milliseconds")
    elif column.unit in TIMES:
        value = float(f"{value * 1000:.{_DIGITS}g}")
    return literal(value, column.name)


def spellings(column: Column) -> dict[Any, int]:
    """What a cell may hold that is not an ordinary value, with its code.

    Of a column without levels, false is 1 and true is 2.
    """
    if column.zoned:
        raise refusal(f"a sheet has no time zones, and {column.name!r} has one")
    if "" in column.levels:
        raise refusal(f"an empty cell is a missing value, and {column.name!r} has the level ''")
    codes: dict[Any, int] = dict.fromkeys(missing_words(column, usual=True), MISSING)
    truths = {truth: code + 1 for truth, code in column.truth_levels.items()}
    if not truths and (column.kind == "boolean" or takes_truths(column)):
        levels = column.levels or (0, 1)
        truths = {bool(level): code for code, level in enumerate(levels, 1)}
    for word, truth in TRUTHS.items():
        forms = (word, word.title(), word.upper()) if truth in truths else ()
        codes |= dict.fromkeys(forms, truths.get(truth, 0))
    for code, own in enumerate(level_spellings(column), 1):
        codes |= dict.fromkeys(own, code)
    for code, level in enumerate(column.levels, 1):
        if isinstance(level, float):  # as a number too, since its text depends on the language
            literal(level, column.name)
            codes[level] = code
    codes.pop("", None)
    return codes


def outline(text: Any) -> str:
    """What `_outline` makes of a cell."""
    return "".join(c for c in spelling(text) if c not in _IGNORED).lower()


def _outline(cell: str) -> str:
    for character in _IGNORED:
        cell = f'SUBSTITUTE({cell},"{character}","")'
    return f"LOWER({cell})"


def reading(column: Column, cell: str, keys: str, codes: str, outlines: str) -> str:
    """What a pasted `cell` means. The three ranges hold the column's `spellings`, if it has any."""
    notation = notation_of(column)
    text = f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),{cell})'

    def looked_up(key: str, found: Callable[[str], str], otherwise: str) -> str:
        if not keys:
            return otherwise
        code = f"INDEX({codes},MATCH(1,INDEX(1*EXACT({keys},{key}),0),0))"
        return f'IFERROR(IF({code}={MISSING},"",{found(code)}),{otherwise})'

    if column.has_levels:
        new = "0"
        if any(_may_be_changed(spelling(level)) for level in column.levels):
            new = f"IF(ISNUMBER({cell}),{UNREADABLE},0)"
        if not any(isinstance(level, str) for level in column.levels):
            new = f"IF(ISNUMBER({cell}),{new},{UNREADABLE})"
        if column.notation:
            new = f"IF(SUMPRODUCT(1*EXACT({outlines},{_outline(cell)}))>0,{UNREADABLE},{new})"
        if column.notation and not notation.exact:
            new = looked_up(f"TRIM({cell})", str, new)
        value = looked_up(text, str, new)
    else:
        value = looked_up(f"TRIM({text})", "{}-1".format, UNREADABLE)
        if column.kind != "boolean":
            is_number = f"AND(ISNUMBER({cell}),NOT(ISLOGICAL({cell})))"
            value = f"IF({is_number},{_number(column, cell)},{value})"
    for code in notation.codes:
        same = f"{cell}={literal(code, column.name)}"
        if column.kind == "date" or column.unit in TIMES:
            same = f"IF(ISNUMBER({cell}),{_number(column, cell)}={cut(code, column)},FALSE)"
        value = f'IF({same},"",{value})'
    is_empty = f'TRIM({cell})=""' if column.notation or not column.has_levels else f'{cell}=""'
    return f'IFERROR(IF({is_empty},"",{value}),{UNREADABLE})'


def _may_be_changed(level: str) -> bool:
    """Whether a sheet may turn it into another number when it is pasted, as 1-2 into a date."""
    if level.replace(".", "", 1).removeprefix("-").isdigit():
        return len(level) > _DIGITS or ("." in level and spelling(float(level)) != level)
    return level[:1].isdigit() or (level[-1:].isdigit() and any(c in level for c in "-/ $€£"))


def _number(column: Column, cell: str) -> str:
    if column.kind == "date" or column.unit in TIMES:
        return f"ROUND({cell}*{DAY},0)"
    if (largest := notation_of(column).largest) is not None:  # 12, where 12% was meant
        return f"IF(ABS({cell})>{number(largest)},{UNREADABLE},{cell})"
    return cell


def weighted_sum(terms: list[tuple[float, str]], cuts: Iterable[float]) -> str:
    """A sheet rounds as it adds and compares, so a sum too close to a cut gets no answer."""
    products = [f"{literal(factor, 'a weighted sum')}*{cell}" for factor, cell in terms]
    total, size = "+".join(products), "+".join(f"ABS({each})" for each in products)
    gaps = ",".join(f"ABS({total}-{literal(at, 'a weighted sum')})" for at in cuts) or "1E+300"
    known = f"COUNT({','.join(cell for _, cell in terms)})={len(terms)}"
    return f'IF({known},IF(MIN({gaps})<1E-13*({size}),{UNREADABLE},{total}),"")'


class Conditions:
    """Formulas for conditions. `cells` holds the cell in which each subject has been read."""

    def __init__(self, schema: Schema, cells: dict[Subject, str]) -> None:
        self._schema, self._cells = schema, cells

    def all_of(self, clauses: Iterable[Clause]) -> str:
        return _joined("AND", list(map(self._passes, clauses)))

    def _passes(self, clause: Clause) -> str:
        lacking = _joined("AND", list(map(self._stands_in, clause.surrogate_rules)))
        return self._holds(clause.region, lacking if clause.missing else "FALSE")

    def _stands_in(self, rule: SurrogateRule) -> str:
        found = str(rule.otherwise).upper()
        for region, passes in reversed(rule.cases):
            found = f"IF({self._holds(region, 'FALSE')},{str(passes).upper()},{found})"
        return found

    def _holds(self, region: Region, if_missing: str) -> str:
        (subject, low, high, levels), cell = region, self._cells[region.subject]
        is_column = isinstance(subject, int)
        column = (
            self._schema.columns[subject]
            if isinstance(subject, int)
            else Column("a weighted sum", "numeric")
        )
        if region.is_empty or is_everything(region, self._schema):
            inside = str(not region.is_empty).upper()
        elif levels is not None and is_column:
            others = set(range(int(UNSEEN), len(column.levels))) - levels
            test, listed = ("ISNUMBER", levels) if len(levels) <= len(others) else ("ISNA", others)
            codes = ",".join(str(code + 1) for code in sorted(listed))
            inside = f"{test}(MATCH({cell},{{{codes}}},0))"
        else:
            bounds = {">": low, "<=": high}
            inside = _joined(
                "AND",
                [f"{cell}{how}{cut(at, column)}" for how, at in bounds.items() if at is not None],
            )
        return f'IF({cell}="",{if_missing},{inside})'


def _joined(function: str, tests: list[str]) -> str:
    return f"{function}({','.join(tests)})" if tests[1:] else tests[0] if tests else "TRUE"
