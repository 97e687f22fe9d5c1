"""Reading a table for a saved model, and writing what comes of it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import skewtree
from skewtree.cli.tables import FileOptions, TableOptions, read_rows
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.extras import dask_backend


def feature_chunks(
    model: "skewtree.Model", data: Path, file: FileOptions | None, keep: Iterable[str] = ()
) -> Iterator[Any]:
    """The columns that a model reads and those to `keep`, some rows at a time."""
    from skewtree.data.reading import read_chunks

    schema, options = model.schema, (file or FileOptions()).given()
    used = list(model.tree.used_columns if schema.named else range(len(schema.columns)))
    return read_chunks(data, schema, used, list(keep), **options)


def write_scored(
    model: "skewtree.Model",
    score: Callable[[Any], Any],
    data: Path,
    file: FileOptions | None,
    keep: list[str] | None,
    out: Path | None,
    client: Any = None,
) -> None:
    """With a Dask `client`, its workers read and score the rows."""
    from skewtree.data.changes import one_notice_of_changes

    scored = partial(_scored, model, score, file, keep or [])
    with one_notice_of_changes():
        if client is None:
            write_frames(scored(data), out)
        else:
            in_the_way = out is None and sys.stdout.isatty()
            write_frames(
                dask_backend().each_piece(client, data, scored, False if in_the_way else None), out
            )


def _scored(
    model: "skewtree.Model",
    score: Callable[[Any], Any],
    file: FileOptions | None,
    keep: list[str],
    data: Any,
) -> Iterator[Any]:
    for features, kept in feature_chunks(model, data, file, keep):
        results = score(features)
        if clashes := [name for name in kept if name in results]:
            raise SkewtreeError(
                f"--keep {listing(clashes)} would clash with the output's own columns. "
                "Rename it in the table."
            )
        yield kept.join(results) if keep else results


def write_frames(frames: Iterable[Any], out: Path | None) -> None:
    from skewtree.data.writing import write_csv, write_table

    if out is None:
        write_csv(frames, sys.stdout)
    else:
        write_table(frames, out)


def features(model: "skewtree.Model", data: Path, file: FileOptions | None) -> Any:
    import pandas as pd

    return pd.concat([chunk for chunk, _ in feature_chunks(model, data, file)], ignore_index=True)


def rows_to_count(
    model: "skewtree.Model", data: Path | None, table: TableOptions | None, labelled: bool
) -> tuple[Any, Any, Any, Any]:
    """X, y, the weights and the counts, each None where there is none."""
    if data is None:
        return None, None, None, None
    if not labelled:
        return features(model, data, table), None, None, None
    rows = read_rows(data, table or TableOptions(), model=model)
    return rows.X, rows.y, rows.roles.get("sample_weight"), rows.roles.get("counts")
