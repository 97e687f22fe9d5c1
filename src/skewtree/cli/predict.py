"""`skewtree predict`."""

from pathlib import Path

import skewtree
from skewtree.cli.scoring import write_scored
from skewtree.cli.tables import FileOptions, check_output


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
    check_output(out, model, data)
    loaded = skewtree.load(model)
    write_scored(loaded, loaded.predict_frame, data, file, keep, out)
