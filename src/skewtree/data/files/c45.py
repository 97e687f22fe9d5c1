"""C4.5's tables, whose `.names` file declares the columns of the `.data` beside it."""

import dataclasses
import re
from pathlib import Path

from skewtree.data.files.cells import DecimalHints, Grid
from skewtree.data.files.delimited import CsvDialect, delimited_grid, split_line
from skewtree.data.files.opening import Text, open_bytes
from skewtree.data.schema import Column, Kind
from skewtree.runtime.errors import notify

_KINDS: dict[str, Kind] = {"ignore": "ignore", "label": "ignore", "date": "date"}
_KINDS |= dict.fromkeys(("continuous", "numeric", "real", "integer"), "numeric")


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
            columns.append(Column(name, _KINDS.get(word, "nominal")))
    return []
