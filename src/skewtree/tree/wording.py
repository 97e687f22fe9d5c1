"""Conditions in words. Every view of a tree starts from `branch_words`."""

import datetime
import json
import re

import numpy as np

from skewtree.data.schema import CLOCK, UNSEEN, Column, Schema, spelling
from skewtree.data.units import TIMES
from skewtree.runtime.errors import counted
from skewtree.tree.regions import (
    TOTAL,
    Clause,
    Conjunction,
    Region,
    Subject,
    SurrogateRule,
    columns_of,
    condition_regions,
    is_everything,
)
from skewtree.tree.structure import Condition, IsMissing, Levels, Split

OTHERWISE = "otherwise"
#: Ends a condition that also takes values which it does not name. A footnote says which.
STAR = " *"
#: A list of levels that is longer than this is written as "not in" the rest, if that is shorter.
SHORT_LIST = 4
_PLAIN = re.compile(r'[^\s,{}"]([^,{}"]*[^\s,{}"])?')


def quoted(name: object) -> str:
    """A name, level or label as it is, or in quotes where it could be misread."""
    text = spelling(name)
    if (
        text.isprintable()
        and _PLAIN.fullmatch(text)
        and not text.endswith(("missing", "unseen", STAR))
    ):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def printable(text: str) -> str:
    """Text whose control characters cannot act on a terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def number(value: float) -> str:
    """The shortest text that reads back as exactly this float."""
    return repr(float(value)).removesuffix(".0")


def threshold_words(value: float, column: Column) -> str:
    if column.unit in TIMES and abs(value) < 1e12 and round(value, 6) == value:
        return _time_words(value, column.unit == CLOCK)
    if column.kind != "date":
        return number(value) + " s" * (column.unit in TIMES)
    whole = int(value // 1)
    text = str(np.datetime64(whole, "us")).replace("T", " ")
    if nanoseconds := round((value - whole) * 1000):
        text += f"{nanoseconds:03}"
    text = text.removesuffix(".000000").removesuffix(":00")
    return f"{text} UTC" if column.zoned else text.removesuffix(" 00:00")


def _time_words(seconds: float, is_clock: bool) -> str:
    """`20:03`, or `30 days 13:20:00`."""
    span = datetime.timedelta(seconds=abs(seconds))
    clock = (datetime.datetime.min + span % datetime.timedelta(1)).time().isoformat()
    if is_clock and not span.days:
        return "-" * (seconds < 0) + clock.removesuffix(":00")
    days = [counted(span.days, "day")] if span.days else []
    return "-" * (seconds < 0) + " ".join(days if days and clock == "00:00:00" else [*days, clock])


def subject_words(subject: Subject, schema: Schema) -> str:
    if isinstance(subject, int):
        return quoted(schema.columns[subject].name)
    if subject == TOTAL:
        return "total"
    terms = (_term(factor, schema.columns[column].name) for factor, column in subject)
    return " ".join(terms).removeprefix("+ ")


def region_words(region: Region, schema: Schema) -> str:
    subject, low, high, levels = region
    name = subject_words(subject, schema)
    column = schema.columns[subject] if isinstance(subject, int) else Column(name, "numeric")
    if is_everything(region, schema):
        return f"{name} is not missing"
    if levels is not None:
        return f"{name} {_set_words(levels, column)}"
    if column.kind == "boolean":
        return f"{name} is {'false' if low is None else 'true'}"
    above, up_to = (None if at is None else threshold_words(at, column) for at in (low, high))
    if above and up_to:
        return f"{above} < {name} <= {up_to}"
    return f"{name} > {above}" if above else f"{name} <= {up_to}"


def condition_words(condition: Condition, branch: int, schema: Schema) -> str:
    """What is true of the rows that have a value and take this branch."""
    region = condition_regions(condition, schema)[branch]
    return clause_words(Clause(region, region.is_empty), schema)


def _term(factor: float, name: str) -> str:
    times = "" if abs(factor) == 1 else f"{number(abs(factor))} * "
    return f"{'-' if factor < 0 else '+'} {times}{quoted(name)}"


def _set_words(levels: frozenset[int], column: Column) -> str:
    known = tuple(sorted(levels - {UNSEEN}))
    others = [quoted(level) for code, level in enumerate(column.levels) if code not in levels]
    if UNSEEN not in levels:
        is_long = column.kind == "nominal" and len(known) > max(len(others), SHORT_LIST)
        return _not_in([*others, "unseen"]) if is_long else _level_words(known, column)
    if len(others) < len(known) or not known:
        return _not_in(others)
    return f"{_level_words(known, column)} or unseen"


def _not_in(levels: list[str]) -> str:
    return f"not in {{{', '.join(levels)}}}"


def _level_words(group: tuple[int, ...], column: Column) -> str:
    levels = [quoted(column.levels[level]) for level in group]
    if len(levels) == 1:
        return f"= {levels[0]}"
    if column.kind == "ordinal" and len(levels) > 3 and group[-1] - group[0] == len(group) - 1:
        return f"from {levels[0]} to {levels[-1]}"
    return f"in {{{', '.join(levels)}}}"


def branch_words(split: Split, branch: int, schema: Schema, heaviest: int | None = None) -> str:
    """The condition of a branch, with "or missing" where training sent missing values there.

    The `heaviest` branch, if it is known, takes the levels that the split does not name.
    """
    condition = split.condition
    if isinstance(condition, Levels) and not condition.groups[branch]:
        return condition_words(IsMissing(condition.column), 1, schema)
    words = condition_words(split.condition, branch, schema)
    if isinstance(condition, Levels) and heaviest in (branch, None):
        column, own = schema.columns[condition.column], condition.groups[branch]
        others = sorted({level for group in condition.groups for level in group} - set(own))
        is_long = column.kind == "nominal" and len(own) > max(len(others), SHORT_LIST)
        listed = _level_words(own, column)
        if is_long and others and heaviest == branch:
            listed = _not_in([quoted(column.levels[level]) for level in others])
        words = f"{quoted(column.name)} {listed}"
    takes_missing = split.missing == branch and not split.surrogates
    return f"{words} or missing" if takes_missing else words


def clause_words(clause: Clause, schema: Schema) -> str:
    """Which values pass, with missing ones and levels that training never saw spelt out."""
    lacking = "missing" + " (in part)" * clause.in_part
    lacking += "".join(
        f" [{_surrogate_words(surrogate_rule, schema)}]"
        for surrogate_rule in clause.surrogate_rules
    )
    if clause.region.is_empty:
        name = subject_words(clause.region.subject, schema)
        return f"{name} is {lacking if clause.missing else 'impossible'}"
    if clause.missing and is_everything(clause.region, schema):
        return f"{subject_words(clause.region.subject, schema)} has any value or is {lacking}"
    return region_words(clause.region, schema) + f" or {lacking}" * clause.missing


def clause_parts(clause: Clause, schema: Schema) -> tuple[str, str]:
    """A rule's clause in words, and their ending about missing and unseen values.

    Values that training never had get only a `STAR`: new levels, and gaps in a complete column.
    """
    words, region = clause_words(clause, schema), clause.region
    main = words.removesuffix(" or missing").removesuffix(" or unseen")
    if region.is_empty or is_everything(region, schema) or clause.surrogate_rules or clause.in_part:
        return main, words[len(main) :]
    unseen = clause.missing if region.levels is None else UNSEEN in region.levels
    if region.subject == TOTAL:
        return words, ""
    if any(schema.columns[column].missing_share != 0 for column in columns_of(region.subject)):
        return main, " or missing" * clause.missing + STAR * bool(unseen and region.levels)
    return main, STAR * unseen if unseen == clause.missing else words[len(main) :]


def value_words(clause: Clause, schema: Schema) -> str:
    """The clause for a row with an ordinary value, if there is one that passes."""
    if clause.region.is_empty:
        return clause_words(clause, schema)
    return region_words(clause.region, schema).removesuffix(" or unseen")


def _surrogate_words(surrogate_rule: SurrogateRule, schema: Schema) -> str:
    cases = (
        f"{'yes' if passes else 'no'} if {region_words(region, schema)}"
        for region, passes in surrogate_rule.cases
    )
    return f"{'; '.join(cases)}; else {'yes' if surrogate_rule.otherwise else 'no'}"


def path_words(path: Conjunction, schema: Schema, ordered: bool = False) -> str:
    """A rule's left-hand side. Among `ordered` rules, one without conditions is the default."""
    clauses = ["".join(clause_parts(clause, schema)) for clause in path.values()]
    bracketed = (f"({words})" if " or " in words and clauses[1:] else words for words in clauses)
    return " and ".join(bracketed) or (OTHERWISE if ordered else "all rows")
