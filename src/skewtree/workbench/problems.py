"""The library's messages rewritten for the page, where command-line options become buttons."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skewtree.parameters import PARAMETERS
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError
from skewtree.workbench.records import ReadSettings

#: Matches an option as the file reader's messages write it: `--date-order dmy (date_order='dmy')`.
_OPTION = re.compile(r"--[a-z-]+ .{0,300}?\((\w+)=('.*?'|\".*?\"|\{.*?\}|\[\d+\]|\w+)\)")
_KIND_WANTED = re.compile(r"Column ('.*?'|\".*?\") .*?give the column the kind (.*)\.$")
_KINDS = {"nominal": "a category", "numeric": "a number"}
_BUTTONS: dict[str, Callable[[Any], str]] = {
    "header": lambda row: f"Header in row {row}" if row else "No header",
    "skip_rows": lambda rows: f"Skip row {rows[0]}",
    "skip_uneven": lambda _: "Skip uneven rows",
    "keep_footer": lambda _: "Keep the last rows",
    "date_order": lambda order: "Day first" if order == "dmy" else "Month first",
    "first_year": lambda year: f"Years from {year}",
    "na": lambda word: f"{word} means missing",
    "not_na": lambda word: f"{word} is a value",
    "same_unit": lambda name: f"Take {name} as it stands",
    "spellings": lambda way: f"{way.capitalize()} spellings",
    "kinds": lambda kinds: _kind_button(*next(iter(kinds.items()))),
}
_LABELS = {name: each.label for name, each in PARAMETERS.items() if each.label} | {
    "sample_weight": "Weight of each row",
    "groups": "Group of each row",
    "times": "Time of each row",
    "counts": "Cases in each row",
    "row_costs": "Costs in columns",
    "test_costs": "Prices of tests",
    "held_out": "Held out",
    "against": "Present policy",
    "first_year": "Two-digit years from",
}
_QUOTED = r"(?<![\w])'[^']*'|\"[^\"]*\"|“[^”]*”"
#: A name that is also a word counts only with a value, or where a sentence is about it.
_NAME = re.compile(
    rf"{_QUOTED}|\b(?P<set>{'|'.join(_LABELS)})=(?P<value>'[^']*'|[\w.]*\w)"
    rf"|\b(?P<plain>{'|'.join(name for name in _LABELS if '_' in name)})\b"
    rf"|(?:^|(?<=used with ))(?P<word>{'|'.join(_LABELS)})"
    r"(?= must| cannot| limits| is missing| has no| and the|:)"
)
_PHRASES = {
    r" \(--[a-z-]+\)|, 1 or --rising(?= means)": "",
    r"TreeClassifier, or --method tree": "“By a method”",
    r" Costs are cost\[.*| Each column is the cost of predicting.*": "",
    r"held_out and test are shares, and must": "The parts that are set aside must",
    r"Give(?= (for example )?“)": "Choose",
    r"give(?= (for example )?“)": "choose",
}
_POSITIONS = re.compile(r"(rows?) ((?:\d+, )*\d+)( and [\d,]+ more)? \(counting from 0\)")


def in_plain_words(message: str, folder: Path | None = None) -> dict[str, Any]:
    """The message as `text` without the project's paths, and the `fixes` that it suggests."""
    fixes = []

    def button(name: str, value: Any) -> str:
        label = _BUTTONS.get(name, lambda value: f"{name.capitalize()} {value}")(value)
        if name in ReadSettings.__struct_fields__:
            fixes.append({"label": label, "name": name, "value": value})
        return f"“{label}”"

    def as_button(found: re.Match[str]) -> str:
        try:
            return button(found[1], ast.literal_eval(found[2]))
        except ValueError, SyntaxError, TypeError, LookupError, AttributeError, StopIteration:
            return found[0]  # a cell's text that only looks like an option

    def with_kinds(found: re.Match[str]) -> str:
        name, kinds = ast.literal_eval(found[1]), re.findall(r"'(\w+)'", found[2])
        buttons = " or ".join(button("kinds", {name: kind}) for kind in kinds)
        return f"{found[0].partition('give the column the kind')[0]}choose {buttons}."

    text = message
    if folder:
        text = re.sub(re.escape(str(folder)) + r"[/\\]\w+[/\\]\w+[/\\]", "", text)
    text = _KIND_WANTED.sub(with_kinds, _OPTION.sub(as_button, renumbered(text)))
    for pattern, words in _PHRASES.items():
        text = re.sub(pattern, words, text)
    return {"text": _NAME.sub(_by_label, text), "fixes": fixes}


def _kind_button(name: str, kind: str) -> str:
    return f"Do not use {name}" if kind == "ignore" else f"Read {name} as {_KINDS.get(kind, kind)}"


def _by_label(found: re.Match[str]) -> str:
    if found["set"]:
        return "“{}: {}”".format(_LABELS[found["set"]], found["value"].strip("'"))
    name = found["plain"] or found["word"]
    return f"“{_LABELS[name]}”" if name else found[0]


def renumbered(message: str, positions: Array | None = None) -> str:
    """With rows numbered as the page does. The message is about the table's rows at `positions`."""

    def numbers(found: re.Match[str]) -> str:
        given = map(int, found[2].split(", "))
        rows = (1 + (row if positions is None else positions[row]) for row in given)
        return f"{found[1]} {', '.join(map(str, rows))}{found[3] or ''} below the header"

    return _POSITIONS.sub(numbers, message)


@contextmanager
def rows_counted_in(positions: Array) -> Iterator[None]:
    """The block works on the table's rows at `positions`. Its errors name them as the page does."""
    try:
        yield
    except SkewtreeError as error:
        raise SkewtreeError(renumbered(str(error), positions)) from error


def failure_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this job."
    if isinstance(error, SkewtreeError):
        return str(error)
    if isinstance(error, OSError):
        return f"The workbench cannot use its folder: {error.strerror or error}."
    return "skewtree met a fault of its own. The terminal has the details, and your work is kept."
