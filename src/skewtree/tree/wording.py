"""Conditions in words. Every view of a tree starts from `branch_words`."""

import json
import re

import numpy as np

from skewtree.data.schema import Column, Schema, spelling
from skewtree.tree.conditions import Condition, IsMissing, Levels, Linear, Split

_PLAIN = re.compile(r'[^\s,{}"]([^,{}"]*[^\s,{}"])?')


def quoted(name: object) -> str:
    """A name, level or label as it is, or in quotes where it could be misread."""
    text = spelling(name)
    if text.isprintable() and _PLAIN.fullmatch(text) and not text.endswith(("missing", " *")):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def printable(text: str) -> str:
    """Text whose control characters cannot act on a terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def number(value: float) -> str:
    """The shortest text that reads back as exactly this float."""
    return repr(float(value)).removesuffix(".0")


def threshold_words(value: float, column: Column) -> str:
    if column.kind != "date":
        return number(value)
    whole = int(value // 1)
    text = str(np.datetime64(whole, "us")).replace("T", " ")
    if nanoseconds := round((value - whole) * 1000):
        text += f"{nanoseconds:03}"
    text = text.removesuffix(".000000").removesuffix(":00")
    return f"{text} UTC" if column.zoned else text.removesuffix(" 00:00")


def condition_words(condition: Condition, branch: int, schema: Schema) -> str:
    """What is true of the rows that have a value and take this branch."""
    sign = ">" if branch else "<="
    if isinstance(condition, Linear):
        terms = zip(condition.coefficients, condition.columns, strict=True)
        text = " ".join(_term(factor, schema.columns[column].name) for factor, column in terms)
        return f"{text.removeprefix('+ ')} {sign} {number(condition.value)}"
    column = schema.columns[condition.column]
    name = quoted(column.name)
    if isinstance(condition, IsMissing):
        return f"{name} is {'missing' if branch else 'not missing'}"
    if isinstance(condition, Levels):
        return f"{name} {_level_words(condition.groups[branch], column)}"
    if column.kind == "boolean":
        return f"{name} is {'true' if branch else 'false'}"
    return f"{name} {sign} {threshold_words(condition.value, column)}"


def _term(factor: float, name: str) -> str:
    times = "" if abs(factor) == 1 else f"{number(abs(factor))} * "
    return f"{'-' if factor < 0 else '+'} {times}{quoted(name)}"


def _level_words(group: tuple[int, ...], column: Column) -> str:
    levels = [quoted(column.levels[level]) for level in group]
    if len(levels) == 1:
        return f"= {levels[0]}"
    if column.kind == "ordinal" and len(levels) > 3 and group[-1] - group[0] == len(group) - 1:
        return f"from {levels[0]} to {levels[-1]}"
    return f"in {{{', '.join(levels)}}}"


def branch_words(split: Split, branch: int, schema: Schema) -> str:
    """The condition of a branch, with "or missing" where training sent missing values there."""
    condition = split.condition
    if isinstance(condition, Levels) and not condition.groups[branch]:
        return condition_words(IsMissing(condition.column), 1, schema)
    words = condition_words(split.condition, branch, schema)
    takes_missing = split.missing == branch and not split.surrogates
    return f"{words} or missing" if takes_missing else words
