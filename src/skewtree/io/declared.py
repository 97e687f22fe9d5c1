"""Formats that declare their columns: ARFF, KEEL, and C4.5's `.names` beside its `.data`."""

import dataclasses
import datetime
import itertools
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from skewtree.data.schema import Column, Kind, check_columns
from skewtree.data.text_cells import DecimalHints
from skewtree.io.delimited import CsvDialect, delimited_grid, split_line
from skewtree.io.grid import Cells, Grid, from_rows
from skewtree.io.streams import Text, open_bytes
from skewtree.runtime.errors import SkewtreeError, notify

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*"
    r"(?:\{(?P<levels>.*)\}|(?P<type>[a-z]+)(?P<format>.*))",
    re.IGNORECASE,
)
_KINDS: dict[str, Kind] = {"string": "nominal", "date": "date"}
_KINDS |= dict.fromkeys(("numeric", "real", "integer"), "numeric")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_VALUE = re.compile(rf"{_QUOTED}|[^,\s](?:[^,\t]*[^,\s])?")
_SPECIAL = re.compile(r"""['"\t{%]""")
_WEIGHT = re.compile(r"[,\s]\{ *([-+.\deE]+) *\}\s*$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
#: The letters of Java's date formats, as `strptime` has them.
_JAVA = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_JAVA |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "EEEE": "%A", "E": "%a"}
_JAVA |= {"Z": "%z", "X": "%z", "z": "%Z"}
_ROWS_AT_A_TIME = 20_000


def arff_grid(text: Text) -> Grid | None:
    """The table of an ARFF or KEEL file, or None for any other text."""
    text.rewind()
    columns: list[Column] = []
    formats: dict[int, str] = {}
    target, n_lines, begun = None, 0, False
    for n_lines, whole in enumerate(text, 1):
        if not (line := _without_comment(whole)):
            if begun or n_lines < 10_000:
                continue
            return None
        word, rest = (*line.split(maxsplit=1), "")[:2]
        if not (begun := begun or word.lower() in ("@relation", "@attribute")):
            return None
        if word.lower() == "@data":
            break
        if word.lower() in ("@output", "@outputs"):
            target = rest
        elif word.lower() not in ("@relation", "@input", "@inputs"):
            column, form = _attribute(line, n_lines)
            formats |= {len(columns): form} if form else {}
            columns.append(column)
            check_columns(len(columns))
    else:
        if not begun:
            return None
        raise SkewtreeError("The ARFF or KEEL header is not followed by @data.")
    if not (width := len(columns)):
        raise SkewtreeError("The ARFF or KEEL header has no @attribute lines.")
    weight = None
    if any("{" in line and _WEIGHT.search(_without_comment(line)) for line in text):
        weight = "weight" if all(column.name != "weight" for column in columns) else "row weight"
        columns.append(Column(weight, "numeric"))
        notify(f"The rows' weights are in the column {weight!r}.")

    def body(*_: int) -> Iterator[Cells]:
        text.rewind()
        lines, skipped = itertools.islice(text, n_lines, None), n_lines
        while batch := list(itertools.islice(lines, _ROWS_AT_A_TIME)):
            rows = [_row(line, width, formats, bool(weight)) for line in batch]
            yield from_rows(rows, skipped, len(columns))
            skipped += len(rows)

    return Grid([], body, DecimalHints("."), columns, target, weight, stored=range(len(columns)))


def _without_comment(line: str) -> str:
    return (_BEFORE_COMMENT.match(line)[0] if "%" in line else line).strip()  # type: ignore[index]


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])


def _row(line: str, width: int, formats: dict[int, str], weighted: bool) -> list[str]:
    """Commas or tabs part the values, and several in a row count as one."""
    row, weight = line.split(","), None
    if len(row) != width or _SPECIAL.search(line):
        if (line := _without_comment(line)).startswith("{"):
            raise SkewtreeError("Sparse ARFF is not supported. Save the table with every value.")
        if weight := _WEIGHT.search(line):
            line = line[: weight.start()]
        row = list(map(_unquoted, _VALUE.findall(line)))
    for position, form in formats.items() if len(row) == width else ():
        row[position] = _date(row[position].strip(), form)
    return [*row, weight[1] if weight else "1"] if weighted and any(row) else row


@lru_cache(2**16)
def _date(cell: str, form: str) -> str:
    """In a form that can be read in one way only. A two-digit year stays one."""
    if cell in ("?", ""):
        return cell

    def translated(found: re.Match[str]) -> str:
        letters = found[0]
        return letters[1:-1] if letters[0] == "'" else _JAVA.get(letters) or _JAVA[letters[0]]

    try:
        ours = re.sub(r"'[^']*'|([a-zA-Z])\1*", translated, form)
        date = datetime.datetime.strptime(cell, ours)
    except KeyError, ValueError, re.error:
        raise SkewtreeError(f"The date {cell!r} does not fit its format, {form!r}.") from None
    return f"{date:%d %b %y %H:%M:%S}" if "%y" in ours else date.isoformat()


def _attribute(line: str, number: int) -> tuple[Column, str]:
    """A column, and its format if it is a date that has one."""
    found = _ATTRIBUTE.match(line)
    if not found or (found["levels"] is None and found["type"].lower() not in _KINDS):
        raise SkewtreeError(
            f"Line {number}, {line[:60]!r}, does not declare a numeric, nominal, string or date "
            "attribute. Correct it or remove it."
        )
    name = _unquoted(found["name"])
    if found["levels"] is not None:
        levels = (_unquoted(level).strip() for level in _VALUE.findall(found["levels"]))
        return Column(name, "nominal", tuple(dict.fromkeys(levels))), ""
    kind = _KINDS[found["type"].lower()]
    return Column(name, kind), _unquoted(found["format"].strip()) if kind == "date" else ""


_C45_KINDS: dict[str, Kind] = {"ignore": "ignore", "label": "ignore", "date": "date"}
_C45_KINDS |= dict.fromkeys(("continuous", "numeric", "real", "integer"), "numeric")


def c45_grid(text: Text, names: Path, encoding: str | None) -> Grid | None:
    """The table that `names` describes, or None where that is prose, as many are."""
    with open_bytes(names) as stream:
        described = Text(stream, encoding)
        columns = _c45_columns(described.block(2**20))
    dialect = CsvDialect(",", escape="\\", cleaned=lambda line: _uncommented(line).rstrip(" .\t\n"))
    grid = delimited_grid(text, dialect)
    width = next((len(row) for row in grid.top if row), 0)
    if width == len(columns) - 1:  # new rows, without their class
        columns.pop()
    if not columns or width != len(columns):
        notify(f"{names.name} does not declare the columns in C4.5's form, so it is not used.")
        return None
    return dataclasses.replace(grid, marks=DecimalHints("."), declared=columns, target="class")


def _uncommented(line: str) -> str:
    return re.split(r"(?<!\\)\|", line, maxsplit=1)[0]


def _c45_columns(content: str) -> list[Column]:
    """Entries end in a full stop: first the classes, then `name: values` for each attribute."""
    content = "\n".join(map(_uncommented, content.split("\n")))
    entries = re.split(r"(?<!\\)\.(?=\s|$)", content)
    columns: list[Column] = []
    for entry in reversed([entry.strip() for entry in entries if entry.strip()]):
        name, *values = re.split(r"(?<!\\):", entry, maxsplit=1)
        words = split_line(" ".join((values or [name])[0].split()), CsvDialect(",", escape="\\"))
        if not values:  # whatever stands above the classes is prose
            if len(words) < 2 or not columns:
                break
            return [*reversed(columns), Column("class", "nominal", tuple(dict.fromkeys(words)))]
        name = name.strip().replace("\\", "")
        if len(words) > 1:
            columns.append(Column(name, "nominal", tuple(dict.fromkeys(words))))
        else:
            word = "".join(words).split(" ")[0]
            columns.append(Column(name, _C45_KINDS.get(word, "nominal")))
    return []
