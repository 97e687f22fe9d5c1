"""Parquet files for the workers to read, each piece as `read_table` would."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd

from skewtree.cluster.client import mapped
from skewtree.cluster.partitions import Partition
from skewtree.data.changes import Changes, changes_gathered
from skewtree.data.dask_tables import ORIGIN
from skewtree.io.parquet import Folder
from skewtree.io.read import read_table, reading


def read_lazily(path: Path, **options: Any) -> Any:
    """A folder of Parquet files, or one file, as a Dask frame. See `read_table` for the options."""
    with reading(path):
        folder = Folder.found(path)
    meta = read_table(folder.without_rows(), **options)
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            partial(_read, options), folder.pieces(), meta=meta, enforce_metadata=False
        )


def _read(options: dict[str, Any], piece: Folder) -> Any:
    frame = read_table(piece, **options)
    frame.attrs[ORIGIN] = piece.origin
    return frame


def each_piece(
    client: Any, path: Path, frames_of: Callable[[Folder], Iterator[Any]], progress: bool | None
) -> Iterator[Any]:
    """The frames that the workers make of each piece of the files, in the order of the table."""
    with reading(path):
        folder = Folder.found(path)
    list(frames_of(folder.without_rows()))  # so that a bad option is not blamed on a piece
    partitions = [dask.delayed(Partition)(piece) for piece in folder.pieces()]
    work = partial(_frames, frames_of)
    for frames, changes in mapped(client, work, partitions, "Scoring", progress, few=True):
        changes.report(strict=False)
        yield from frames


def _frames(
    frames_of: Callable[[Folder], Iterator[Any]], partition: Partition
) -> tuple[list[Any], Changes]:
    with changes_gathered() as changes:
        return list(frames_of(partition.X)), changes
