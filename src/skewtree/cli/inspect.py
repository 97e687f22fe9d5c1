"""`skewtree inspect`."""

import dataclasses
from pathlib import Path

import skewtree
from skewtree.cli.tables import ColumnOptions, FileOptions, read_columns


def inspect(
    data: Path,
    /,
    *,
    target: str | None = None,
    file: FileOptions | None = None,
    columns: ColumnOptions | None = None,
) -> None:
    """Show how a table was understood: kinds, missing values, classes, IDs and likely leaks.

    Parameters
    ----------
    data
        The table, or `-` for standard input.
    target
        The column to predict, to see its classes and the columns that give it away.
    """
    doubts: list[str] = []
    needed = [target] if target else []
    table, kinds = read_columns(data, file or FileOptions(), columns, needed, doubts=doubts)
    found = skewtree.inspect_table(table, target or table.attrs.get("target"), kinds)
    print(dataclasses.replace(found, doubts=(*doubts, *found.doubts)).summary())
