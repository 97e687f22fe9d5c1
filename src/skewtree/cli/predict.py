"""`skewtree predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import skewtree
from skewtree.cli.tables import FileOptions, check_output
from skewtree.runtime.errors import SkewtreeError, listing


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: list[str] | None = None,
    file: FileOptions | None = None,
) -> None:
    """Write each row's decision, leaf and probabilities, in the order of the table.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table with the columns that the tree uses, or `-` for standard input.
    out
        A .csv, .tsv, .xlsx or .parquet file; CSV on standard output by default.
    keep
        A column to copy to the output, such as an ID.
    """
    from skewtree.data.reading import read_chunks
    from skewtree.data.unseen import one_unseen_notice
    from skewtree.data.writing import write_csv, write_table

    check_output(out, model, data)
    loaded = skewtree.load(model)
    schema, options = loaded.schema, (file or FileOptions()).given()
    used = list(loaded.tree.used_columns if schema.named else range(len(schema.columns)))

    def scored() -> Iterator[Any]:
        for features, kept in read_chunks(data, schema, used, keep or (), **options):
            results = loaded.predict_frame(features)
            if clashes := [name for name in kept if name in results]:
                raise SkewtreeError(
                    f"--keep {listing(clashes)} would clash with the output's own columns. "
                    "Rename it in the table."
                )
            yield kept.join(results) if keep else results

    with one_unseen_notice():
        if out is None:
            write_csv(scored(), sys.stdout)
        else:
            write_table(scored(), out)
