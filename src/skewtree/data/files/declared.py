"""Formats that declare their columns: ARFF, KEEL, and C4.5's `.names` beside its `.data`."""

import dataclasses
import re
from pathlib import Path

from skewtree.data.files.cells import Grid, Marks
from skewtree.data.files.delimited import Dialect, delimited_grid, split_line
from skewtree.data.files.opening import Text, open_bytes
from skewtree.data.limits import check_columns
from skewtree.data.schema import Column, Kind
from skewtree.runtime.errors import SkewtreeError, notify

_ATTRIBUTE = re.compile(
    r"""@attribute\s+(?P<name>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*"""
    r"""(?:\{(?P<levels>.*)\}|(?P<type>[a-z]+)(?P<format>.*))""",
    re.IGNORECASE,
)
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("numeric", "real", "integer", "continuous"), "numeric"),
    **dict.fromkeys(("string", "discrete"), "nominal"),
    "date": "date",
}
_DOUBLE_QUOTED = re.compile(r'(?:^|,)[ \t]*"', re.MULTILINE)
_BEFORE_COMMENT = re.compile(r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^%])*+""")


def arff_grid(text: Text) -> Grid | None:
    """The table of an ARFF or KEEL file, or None for any other text."""
    text.rewind()
    columns: list[Column] = []
    orders: dict[str, str] = {}
    target, n_lines, begun = None, 0, False
    for n_lines, whole in enumerate(text, 1):
        if not (line := _without_comment(whole).strip()):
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
            column, order = _attribute(line, n_lines)
            columns.append(column)
            orders |= {column.name: order} if order else {}
            check_columns(len(columns))
    else:
        if not begun:
            return None
        raise SkewtreeError("The ARFF or KEEL header is not followed by @data.")
    if not columns:
        raise SkewtreeError("The ARFF or KEEL header has no @attribute lines.")
    grid = delimited_grid(text, _arff_dialect(text.block(2**20)))
    return Grid([], lambda _, width: grid.body(n_lines, width), Marks("."), columns, target, orders)


def _without_comment(line: str) -> str:
    return _BEFORE_COMMENT.match(line)[0] if "%" in line else line  # type: ignore[index]


def _arff_dialect(sample: str) -> Dialect:
    def cleaned(line: str) -> str:
        if line.lstrip().startswith("{") and re.match(r"\s*\{\s*(\d+\s|\})", line):
            raise SkewtreeError("Sparse ARFF is not supported. Save the table with every value.")
        return _without_comment(line)

    return Dialect(",", '"' if _DOUBLE_QUOTED.search(sample) else "'", "\\", cleaned)


def _attribute(line: str, number: int) -> tuple[Column, str | None]:
    """A column, and the order of day and month if it is a date with a format."""
    found = _ATTRIBUTE.match(line)
    if not found or (found["levels"] is None and found["type"].lower() not in _KINDS):
        raise SkewtreeError(
            f"Line {number}, {line[:60]!r}, does not declare a numeric, nominal, string or date "
            "attribute. Correct it or remove it."
        )
    name = found["name"]
    if name[0] in "'\"":
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    if found["levels"] is not None:
        levels = split_line(found["levels"], _arff_dialect(found["levels"]))
        return Column(name, "nominal", tuple(dict.fromkeys(levels))), None
    order = {"d": "dmy", "M": "mdy"}.get(found["format"].strip(" \t'\"")[:1])
    return Column(name, _KINDS[found["type"].lower()]), order


def c45_grid(text: Text, names: Path, encoding: str | None) -> Grid | None:
    """The table that `names` describes, or None where that is prose, as many are."""
    with open_bytes(names) as stream:
        described = Text(stream, encoding)
        columns = _c45_columns(described.block(2**20))
    dialect = Dialect(",", escape="\\", cleaned=lambda line: _uncommented(line).rstrip(" .\t\n"))
    grid = delimited_grid(text, dialect)
    width = next((len(row) for row in grid.top if row), 0)
    if width == len(columns) - 1:  # new rows, without their class
        columns.pop()
    if not columns or width != len(columns):
        notify(f"{names.name} does not declare the columns in C4.5's form, so it is not used.")
        return None
    return dataclasses.replace(grid, marks=Marks("."), declared=columns, target="class")


def _uncommented(line: str) -> str:
    return re.split(r"(?<!\\)\|", line, maxsplit=1)[0]


def _c45_columns(content: str) -> list[Column]:
    """Entries end in a full stop: first the classes, then `name: values` for each attribute."""
    content = "\n".join(map(_uncommented, content.split("\n")))
    entries = re.split(r"(?<!\\)\.(?=\s|$)", content)
    columns: list[Column] = []
    for entry in reversed([entry.strip() for entry in entries if entry.strip()]):
        name, *values = re.split(r"(?<!\\):", entry, maxsplit=1)
        words = split_line(" ".join((values or [name])[0].split()), Dialect(",", escape="\\"))
        if not values:  # whatever stands above the classes is prose
            if len(words) < 2 or not columns:
                break
            return [*reversed(columns), Column("class", "nominal", tuple(dict.fromkeys(words)))]
        name = name.strip().replace("\\", "")
        if len(words) > 1:
            columns.append(Column(name, "nominal", tuple(dict.fromkeys(words))))
        else:
            word = "".join(words).split(" ")[0]
            kind: Kind = "ignore" if word in ("ignore", "label") else _KINDS.get(word, "nominal")
            columns.append(Column(name, kind))
    return []
